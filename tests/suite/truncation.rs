//! A truncated file is rejected, unless no data was lost or its format has no end marker.

use std::io::Write;

use genoscore::Context;
use genoscore::genotype::{Cohort, CohortOptions};
use genoscore::liftover::Chain;
use genoscore::table::{IdSet, WeightColumnNames, Weights, read_sample_list};

use crate::common::*;
use crate::writers::*;

/// Returns BGZF with one block per line, and the end offset of each block. Truncation there leaves complete records.
fn compress_bgzf_by_line(bytes: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let mut writer = noodles::bgzf::io::Writer::new(Vec::new());
    let mut ends = Vec::new();
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        writer.write_all(line).and_then(|()| writer.flush()).unwrap();
        ends.push(writer.position() as usize);
    }
    (writer.finish().unwrap(), ends)
}

fn compress_in_each_format(bytes: &[u8]) -> [(&'static str, Vec<u8>); 3] {
    let (bgzf, _) = compress_bgzf_by_line(bytes);
    [("t.gz", compress_gzip(bytes)), ("t.bgz", bgzf), ("t.zst", zstd::encode_all(bytes, 1).unwrap())]
}

/// Returns each length of the file `name` at which `cohort` is still readable, with its row count. The rows must be a
/// prefix of `stored`.
fn find_readable_truncations(
    directory: &TestDirectory,
    cohort: &str,
    name: &str,
    stored: &DosageMatrix,
) -> Vec<(usize, usize)> {
    let complete = directory.read_bytes(name);
    let context = Context::default();
    let read = |length| {
        directory.write(name, &complete[..length]);
        let rows = read_rows(directory.path(cohort), CohortOptions::default(), &context).ok()?;
        let rows: DosageMatrix = rows.into_iter().map(|(_, row)| row).collect();
        assert_same_matrix(&rows, &stored[..rows.len()].to_vec(), 1e-6);
        let opened = Cohort::open(&[directory.path(cohort)], CohortOptions::default(), &context).unwrap();
        let ids: Vec<_> = opened.samples().iter().map(|sample| String::from_utf8_lossy(sample.iid)).collect();
        let expected_ids = generate_sample_names(stored[0].len());
        assert!(rows.is_empty() || ids == expected_ids, "{name} at {length}: {ids:?}");
        Some((length, rows.len()))
    };
    let mut truncations: Vec<_> = (0..=complete.len()).filter_map(read).collect();
    assert_eq!(truncations.pop(), Some((complete.len(), stored.len())));
    truncations
}

#[test]
fn truncated_fileset_is_rejected_unless_no_data_is_lost() {
    let (variants, matrix) = generate_cohort(3, 13, 4, 0.3);
    let names = generate_sample_names(13);
    let format_rows = |prefix| String::from_iter(names.iter().map(|id| format!("{prefix}{id}\t1\n")));
    for format in 4..=FORMAT_COUNT {
        let directory = TestDirectory::new();
        let (cohort, stored) = if format == FORMAT_COUNT {
            directory.write_bed("g", &variants);
            ("g.bed", to_dosage_matrix(&variants))
        } else {
            write_format(&directory, format, 3, &variants, &matrix)
        };
        if cohort == "g.pgen" {
            directory.write("g.psam", "#IID\tSEX\n".to_owned() + &format_rows(""));
        } else if format == 7 {
            let rows = format_rows("f ").replace('\t', " ");
            directory.write("g.sample", format!("ID_1 ID_2 sex\n0 0 D\n{rows}"));
        }
        if format == 4 {
            directory.write("g.pvar", zstd::decode_all(&directory.read_bytes("g.pvar.zst")[..]).unwrap());
            std::fs::remove_file(directory.path("g.pvar.zst")).unwrap();
        }
        for name in directory.list_files() {
            // Only the last line feed, and the end of the last phenotype, may be removed.
            let optional_bytes = match &name[2..] {
                "fam" => 2,
                "bim" | "pvar" | "psam" | "sample" => 1,
                _ => 0,
            };
            let byte_count = directory.read_bytes(&name).len();
            let expected: Vec<_> =
                (byte_count - optional_bytes..byte_count).map(|length| (length, 4)).collect();
            let actual = find_readable_truncations(&directory, cohort, &name, &stored);
            assert_eq!(actual, expected, "{name} of format {format}");
        }
    }
}

#[test]
fn truncated_stream_is_rejected_unless_uncompressed_at_record_boundary() {
    let directory = TestDirectory::new();
    let (variants, matrix) = generate_cohort(3, 5, 3, 0.9);
    type Writer<'a> = &'a dyn Fn(&[TestVariant], &DosageMatrix) -> (Vec<u8>, DosageMatrix);
    let with_dosages: Writer<'_> = &|variants, matrix| {
        let (text, stored) = encode_dosage_vcf(variants, matrix);
        (text.into_bytes(), stored)
    };
    let with_calls: Writer<'_> =
        &|variants, _| (format_vcf(variants).into_bytes(), to_dosage_matrix(variants));
    for (write, optional_bytes) in [(with_dosages, 0), (with_calls, 1), (&bcf::encode_file, 0)] {
        let (complete, stored) = write(&variants, &matrix);
        for (name, bytes) in compress_in_each_format(&complete) {
            directory.write(name, bytes);
            assert_eq!(find_readable_truncations(&directory, name, name, &stored), [], "{name}");
        }
        directory.write("g", &complete);
        let mut truncations = find_readable_truncations(&directory, "g", "g", &stored);
        truncations.retain(|&(_, row_count)| row_count > 0);
        let ends = (1..=3).map(|count| (write(&variants[..count], &matrix[..count].to_vec()).0.len(), count));
        let expected =
            ends.flat_map(|(end, count)| (end - optional_bytes..=end).map(move |length| (length, count)));
        assert_eq!(truncations, expected.filter(|&(length, _)| length < complete.len()).collect::<Vec<_>>());
    }
}

#[test]
fn score_detects_truncation_in_unused_record_and_pipe() {
    let directory = TestDirectory::new();
    let variants = generate_variants(1, 6, 3, 0.0);
    directory.write("w", "SNP A1 W\nrs0 G 1\n");
    let text = format_vcf(&variants).into_bytes();
    let (binary, _) = bcf::encode_file(&variants, &to_dosage_matrix(&variants));
    let mut truncations = Vec::new();
    for complete in [text, binary] {
        let (blocks, ends) = compress_bgzf_by_line(&complete);
        truncations.extend(ends.iter().rev().take(3).map(|&end| blocks[..end].to_vec()));
        let drop_last = |bytes: &[u8], count| bytes[..bytes.len() - count].to_vec();
        truncations.extend(compress_in_each_format(&complete).map(|(_, bytes)| drop_last(&bytes, 1)));
        truncations.extend([2, 5, 9].map(|count| drop_last(&complete, count)));
    }
    for truncated in truncations {
        directory.write("g.part", truncated);
        // With --mind, the pipe is first copied to a file.
        for (source, name) in
            [("g.part", "g.part"), ("-", "standard input"), ("- --mind 0.5", "standard input")]
        {
            let mut command =
                directory.build_genoscore_command(&format!("score --weights w --out o --geno {source}"));
            run_command(command.stdin(std::fs::File::open(directory.path("g.part")).unwrap()))
                .assert_failure(&[name]);
        }
    }
    assert_eq!(directory.list_files(), ["g.part", "w"]);
}

#[test]
fn score_rejects_or_warns_if_fam_row_is_missing() {
    let directory = TestDirectory::new();
    let command = "score --geno g --weights w --missing zero --out o";
    directory.write("w", "SNP A1 W\nrs0 G 1\n");
    let has_warning = || directory.run(command).contains(".fam");
    let remove_fam_row = || directory.write("g.fam", directory.read("g.fam").replace("S2 S2 0 0 0 -9\n", ""));
    directory.write_bed("g", &generate_variants(1, 7, 30, 0.0));
    assert!(!has_warning());
    remove_fam_row();
    assert!(has_warning());
    directory.write_bed("g", &generate_variants(1, 7, 200, 0.02));
    remove_fam_row();
    directory.assert_fails_with(command, &["g.bed", ".fam"]);

    // Noise in the unused bits changes no score.
    directory.write_bed("g", &generate_variants(1, 7, 200, 0.02));
    assert!(!has_warning());
    let expected = directory.read("o.scores.tsv");
    let mut bed = directory.read_bytes("g.bed");
    for (byte, noise) in bed.iter_mut().skip(4).step_by(2).zip(0u8..) {
        *byte |= noise << 6;
    }
    directory.write("g.bed", bed);
    assert!(has_warning());
    assert_eq!(directory.read("o.scores.tsv"), expected);
}

#[test]
fn truncated_compressed_table_is_rejected() {
    let directory = TestDirectory::new();
    let context = Context::default();
    type IsRead<'a> = &'a dyn Fn(&std::path::Path) -> bool;
    let tables: [(&str, IsRead<'_>); 4] = [
        ("SNP A1 W\na G 0.25\nb G 0.5\n", &|path| {
            Weights::read(path, &WeightColumnNames::default(), &context).is_ok()
        }),
        ("rs1\nrs22\n", &|path| IdSet::default().read(path, &context).is_ok()),
        ("a a\nb b\n", &|path| read_sample_list(path, &context).is_ok()),
        ("chain 9 1 90 + 0 5 1 90 + 0 5 1\n5\nchain 9 2 90 + 0 5 2 90 + 0 5 2\n5\n", &|path| {
            Chain::read(path).is_ok()
        }),
    ];
    for (text, is_read) in tables {
        for (name, complete) in compress_in_each_format(text.as_bytes()) {
            for length in 0..=complete.len() {
                directory.write(name, &complete[..length]);
                let is_complete = length == complete.len();
                assert_eq!(is_read(&directory.path(name)), is_complete, "{text} as {name}, at {length}");
            }
        }
    }
}

#[test]
fn score_rejects_unterminated_file_below_declared_row_count() {
    let directory = TestDirectory::new();
    directory.write_bed("g", &[parse_variant("1 1 a A G", "012")]);
    let text = "#variants_number=2\nrsID\teffect_allele\teffect_weight\na\tG\t0.1";
    let command = "score --geno g --weights w --out o";
    directory.write("w", text);
    directory.assert_fails_with(command, &["w, line 3", "truncated"]);
    for complete in [format!("{text}\n"), text.replace("=2", "=1")] {
        directory.write("w", complete);
        directory.run(command);
        assert_close(&directory.read_numeric_column("o.scores.tsv", "w"), &[0.0, 0.1, 0.2], 1e-7);
    }
}

#[test]
fn score_rejects_fasta_shorter_than_index() {
    let directory = TestDirectory::new();
    directory.write("g.vcf", format_vcf(&[parse_variant("1 1 a A G", "012")]));
    directory.write("w", "CHR POS A1 A2 W\n1 1 G A 1\n1 9 A G 1\n");
    directory.write("r.fa.fai", "1\t10\t3\t10\t11\n");
    let command = "score --geno g.vcf --weights w --absent-is-reference --fasta r.fa --out o";
    directory.write("r.fa", ">1\nAAAAAAAAAA\n");
    directory.run(command);
    assert_close(&directory.read_numeric_column("o.scores.tsv", "w"), &[2.0, 3.0, 4.0], 1e-6);
    directory.write("r.fa", ">1\nAAAA");
    directory.assert_fails_with(command, &["r.fa", "truncated"]);
}
