#![no_main]

use genoscore_fuzz::{read_cohort, split_files};

libfuzzer_sys::fuzz_target!(|data: &[u8]| read_cohort(&split_files(
    data,
    &["g.psam", "g.pvar", "g.pgen", "g.pgen.pgi"]
)));
