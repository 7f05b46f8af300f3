#![no_main]

use genoscore::Context;
use genoscore::table::{Gwas, GwasOptions};
use genoscore_fuzz::FuzzDirectory;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let directory = FuzzDirectory::new(&[("t", data)]);
    let options = GwasOptions { needs_effects: true, needs_sample_size: true, ..GwasOptions::default() };
    if let Ok(gwas) = Gwas::read(&directory.path("t"), &options, &Context::default()) {
        assert!((0..gwas.rows.len()).all(|row| gwas.get_beta(row).is_finite() && gwas.get_ln_p(row) <= 0.0));
        assert!([0, gwas.rows.len()].contains(&gwas.rows.frequencies.len()));
    }
});
