#![no_main]

use genoscore_fuzz::{WEIGHTS, score_files};

// The input is the .fam, the .bim and the .bed, with a ~ between them.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let parts = data.splitn(3, |&byte| byte == b'~');
    let files: Vec<_> = ["g.fam", "g.bim", "g.bed"].into_iter().zip(parts).chain([("w", WEIGHTS)]).collect();
    _ = score_files(&files);
});
