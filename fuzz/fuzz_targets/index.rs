#![no_main]

use std::io::Write;

use genoscore_fuzz::{FuzzDirectory, WEIGHTS};

// The input is an inflated .tbi or .csi of a file in `indexed`, whose BGZF blocks are very small.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut writer = noodles_bgzf::io::Writer::new(Vec::new());
    let index = writer.write_all(data).and_then(|()| writer.finish()).expect("compression in memory");
    let (name, genotypes): (_, &[u8]) = if data.starts_with(b"TBI") {
        ("g.tbi", include_bytes!("../indexed/g.vcf.gz"))
    } else {
        ("g.csi", include_bytes!("../indexed/g.bcf"))
    };
    _ = FuzzDirectory::new(&[("g", genotypes), (name, &index), ("w", WEIGHTS)]).score();
});
