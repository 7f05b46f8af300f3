#![no_main]

use genoscore_fuzz::read_cohort;

// The input is an uncompressed BCF after its magic number, so that it never turns into another format.
libfuzzer_sys::fuzz_target!(|data: &[u8]| read_cohort(&[("g", &[b"BCF", data].concat())]));
