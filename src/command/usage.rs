//! Errors in the options themselves, which are detected before any input is read.

use std::fmt::Display;

/// Exit status 2 on the command line. Like a [`crate::Fault`], it names options in backticks.
#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    /// An option is missing, has the wrong type or number of values, or conflicts with another.
    #[error("{0}")]
    Options(String),
    #[error("invalid value for `{option}`: {reason}")]
    Value { option: String, reason: String },
}

impl serde::de::Error for UsageError {
    /// The deserializer fills in `option`.
    fn custom<T: Display>(reason: T) -> Self {
        Self::Value { option: String::new(), reason: reason.to_string() }
    }
}

/// A field of a request that the user may omit.
pub trait Optional {
    fn is_specified(&self) -> bool;
}

impl Optional for bool {
    fn is_specified(&self) -> bool {
        *self
    }
}

impl<T> Optional for Option<T> {
    fn is_specified(&self) -> bool {
        self.is_some()
    }
}

impl<T> Optional for Vec<T> {
    fn is_specified(&self) -> bool {
        !self.is_empty()
    }
}

/// Fails if `option` is `Some` and the option that it needs, `required`, is absent.
pub fn check_required(option: Option<&str>, required: &str, is_present: bool) -> Result<(), UsageError> {
    match option {
        Some(option) if !is_present => Err(UsageError::Options(format!("`{option}` requires `{required}`"))),
        _ => Ok(()),
    }
}

/// Fails if both options are `Some`.
pub fn check_exclusive(first: Option<&str>, second: Option<&str>) -> Result<(), UsageError> {
    let Some((first, second)) = first.zip(second) else { return Ok(()) };
    Err(UsageError::Options(format!("`{first}` cannot be used with `{second}`")))
}

/// `find_specified!(self: a, b)` is the name of the first of these fields that is specified, if any.
macro_rules! find_specified {
    ($options:ident: $($field:ident),+) => {
        None$(.or($crate::command::usage::Optional::is_specified(&$options.$field).then_some(stringify!($field))))+
    };
}

/// `require!(self: a, b => c)` fails if `a` or `b` is specified without `c`.
macro_rules! require {
    ($options:ident: $($field:ident),+ => $required:ident) => {{
        use $crate::command::usage::{Optional, check_required, find_specified};
        check_required(find_specified!($options: $($field),+), stringify!($required), $options.$required.is_specified())
    }};
}

/// `exclude!(self: a, b => c)` fails if `a` or `b` is specified together with `c`.
macro_rules! exclude {
    ($options:ident: $($field:ident),+ => $excluded:ident) => {{
        use $crate::command::usage::{check_exclusive, find_specified};
        check_exclusive(find_specified!($options: $($field),+), find_specified!($options: $excluded))
    }};
}

pub(super) use {exclude, find_specified, require};
