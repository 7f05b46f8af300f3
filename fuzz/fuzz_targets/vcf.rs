#![no_main]

use genoscore_fuzz::{read_cohort, split};

libfuzzer_sys::fuzz_target!(|data: &[u8]| read_cohort(&split(data, &["g"])));
