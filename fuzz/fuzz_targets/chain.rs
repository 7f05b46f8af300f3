#![no_main]

use genoscore::Context;
use genoscore::liftover::Chain;
use genoscore::table::{WeightColumnNames, Weights};
use genoscore_fuzz::FuzzDirectory;

const WEIGHTS: &str =
    "CHR POS A1 A2 W\n1 1 A G 1\n1 120 AC GT 1\n1 301 AT A 1\n1 400 A . 1\n1 4294967295 A G 1\n";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let directory = FuzzDirectory::new(&[("c", data), ("w", WEIGHTS.as_bytes())]);
    if let Ok(chain) = Chain::read(&directory.path("c")) {
        let names = WeightColumnNames::default();
        let (files, _) =
            Weights::read_each(&[directory.path("w")], &names, Some(&chain), &Context::default());
        assert_eq!(files[0].rows.len(), 5);
    }
});
