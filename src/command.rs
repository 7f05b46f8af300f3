//! The commands that the command line and Python share.
//!
//! Each command is a request struct in `requests`. Its `#[arg]` attributes declare the options and their defaults,
//! the field types check ranges, and `Request::validate` checks combinations. The command line fills a request
//! through clap, and Python through serde (see `deserialize`). `run::execute_request` then runs it.

mod arguments;
mod benchmark;
#[cfg_attr(not(feature = "python"), allow(dead_code))]
pub mod deserialize;
pub mod requests;
pub mod run;
mod studies;
pub mod usage;
mod values;
