#![no_main]

use genoscore::partial::{MAGIC, PartialKind, PartialSet, VERSION};
use genoscore::{Context, grid, score};
use genoscore_fuzz::{FuzzDirectory, split_files};

// The input is one or two files' records. They are compressed here, so that mutations pass the checksum.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for version in 1..=VERSION {
        merge_files(data, version);
    }
});

fn merge_files(data: &[u8], version: u32) {
    let directory = FuzzDirectory::new(&[]);
    let context = Context::default();
    let write = |(name, records): (&str, &[u8])| {
        let frame = zstd::bulk::compress(records, 1).expect("compression in memory");
        std::fs::write(directory.path(name), [&MAGIC[..], &version.to_le_bytes(), &frame].concat())
            .expect("a writable directory");
        directory.path(name)
    };
    let paths: Vec<_> = split_files(data, &["1", "2"]).into_iter().map(write).collect();
    let Ok(partials) = PartialSet::open(&paths) else { return };
    match partials.kind() {
        PartialKind::Score => _ = score::merge(&partials, None, false, &context),
        PartialKind::Grid => _ = grid::merge_shards(&partials, false, &context),
    }
}
