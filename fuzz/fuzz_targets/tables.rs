#![no_main]

use genoscore::Context;
use genoscore::forecast::{CodingScheme, StudyFile, StudyFileKind};
use genoscore::sample::{Sample, Samples};
use genoscore::study::{Study, StudyFiles};
use genoscore::table::{Components, Frequencies, IdSet, ScoreTable, VariantSet, read_sample_list};
use genoscore_fuzz::FuzzDirectory;

// The first byte chooses the kind of table.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((kind, table)) = data.split_first() else { return };
    let directory =
        FuzzDirectory::new(&[("t", table), ("p", b"IID Y\na 1\nb 2.5\nc 0\nd 4\ne 1\nf 7\ng 3\nh 2\n")]);
    let path = &directory.path("t");
    let context = &Context::default();
    let cohort: Samples = b"abcdefgh".chunks(1).map(|iid| Sample { iid, ..Sample::default() }).collect();
    let study = |files| {
        if let Ok(study) = Study::read(&cohort, None, &files, context) {
            assert!(
                study
                    .iter_covariates()
                    .flat_map(|(_, values)| values)
                    .chain(study.y())
                    .all(|value| value.is_finite())
            );
        }
    };
    let table = Some(path.into());
    let by = Some("site".to_owned());
    match kind {
        b'0' => study(StudyFiles { pheno: table, ..StudyFiles::default() }),
        b'1' => study(StudyFiles {
            pheno: Some(directory.path("p").into()),
            covar: table,
            by,
            ..StudyFiles::default()
        }),
        b'2' => _ = Frequencies::read(path, context),
        b'3' => _ = IdSet::default().read(path, context),
        b'4' => _ = read_sample_list(path, context),
        b'5' => _ = VariantSet::default().read(path, context),
        b'6' => _ = ScoreTable::read(path, &[], context),
        b'7' => _ = Components::read(path, &[], &cohort, context),
        b'8' => {
            _ = StudyFile::open(path, Some(StudyFileKind::List), context)
                .map(|s| s.read_list(CodingScheme::File, context))
        }
        _ => {}
    }
});
