#![no_main]

use genoscore_fuzz::{FuzzDirectory, VCF};

libfuzzer_sys::fuzz_target!(|data: &[u8]| drop(FuzzDirectory::new(&[("g", VCF), ("w", data)]).score()));
