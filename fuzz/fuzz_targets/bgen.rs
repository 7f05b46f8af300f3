#![no_main]

use genoscore_fuzz::{read_cohort, split_files};

// Most seeds are not compressed, so that mutations reach the probabilities.
libfuzzer_sys::fuzz_target!(|data: &[u8]| read_cohort(&split_files(data, &["g.bgen", "g.sample"])));
