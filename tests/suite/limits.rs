//! Small files that declare or decompress to huge sizes are rejected within limits on memory and CPU time.
#![cfg(target_os = "linux")]

use genoscore::partial::MAGIC;

use crate::common::*;
use crate::writers::*;

const MIB: usize = 1 << 20;

fn write_cohort() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_bed("g", &[parse_variant("1 1 a A G", "012")]);
    directory.write("w", "CHR POS A1 A2 W\n1 1 G A 1\n");
    directory
}

fn run_with_resource_limits(directory: &TestDirectory, arguments: &str) -> ProcessOutput {
    let script =
        format!("ulimit -v {} && ulimit -t 30 && exec \"$0\" {arguments} --threads 2 --out o", 2 * MIB);
    run_command(directory.build_command("sh", "-c").arg(script).arg(env!("CARGO_BIN_EXE_genoscore")))
}

#[track_caller]
fn assert_genotypes_rejected(directory: &TestDirectory, name: &str, bytes: impl AsRef<[u8]>, cause: &str) {
    directory.write(name, bytes);
    run_with_resource_limits(directory, &format!("score --weights w --geno {name}"))
        .assert_failure(&[name, cause]);
}

fn compress_zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

/// Compresses `start`, followed by `unit` repeated for 4 GiB.
fn build_decompression_bomb(compress: fn(&[u8]) -> Vec<u8>, start: &[u8], unit: &[u8]) -> Vec<u8> {
    [compress(start), compress(&unit.repeat(MIB / unit.len())).repeat(4096)].concat()
}

fn replace_u32(mut bytes: Vec<u8>, offset: usize, value: u32) -> Vec<u8> {
    bytes[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
    bytes
}

#[test]
fn score_rejects_genotype_decompression_bombs() {
    let directory = write_cohort();
    let header = format_vcf_header(&generate_sample_names(3));
    let comment = format!("##{}\n", "a".repeat(MIB - 3));
    let record = "1\t5\t.\tA\tG\t.\t.\t.\tGT\t0/0\t0/0\t0/0\n";
    for (bytes, cause) in [
        (build_decompression_bomb(compress_gzip, b"", b"\0"), "not a genotype file"),
        (build_decompression_bomb(compress_zstd, b"##fileformat=VCFv4.2\n##", b"a"), "limit of 256 MiB"),
        (
            build_decompression_bomb(compress_zstd, b"##fileformat=VCFv4.2\n", comment.as_bytes()),
            "header is larger",
        ),
        (build_decompression_bomb(compress_zstd, b"##fileformat=VCFv4.2\n", b"\n"), "16 lines"),
        (build_decompression_bomb(compress_bgzf, header.as_bytes(), b"a"), "limit of 64 MiB"),
        (build_decompression_bomb(compress_gzip, header.as_bytes(), b"\n"), "16 lines"),
        (build_decompression_bomb(compress_zstd, header.as_bytes(), record.as_bytes()), "16 lines"),
    ] {
        assert_genotypes_rejected(&directory, "bomb", bytes, cause);
    }
    // The sixth byte is the window's size: here 1 GiB.
    assert_genotypes_rejected(&directory, "bomb", b"\x28\xb5\x2f\xfd\0\xa0\x01\0\0", "zstd window");
    let alleles = record.replace("\tG\t", &format!("\t{}G\t", "C,".repeat(4095)));
    assert_genotypes_rejected(&directory, "g.vcf", header + &alleles, "4096 alleles");
}

#[test]
fn score_rejects_table_decompression_bombs() {
    let directory = write_cohort();
    let header = b"SNP\tA1\tW\n";
    let long_row = format!("{}\tG\t1\n", "a".repeat(MIB - 5));
    let wide_row = format!("a\tG\t1{}\n", "\t1".repeat(2 * MIB));
    for (bytes, cause) in [
        (build_decompression_bomb(compress_gzip, header, b"a"), "limit of 64 MiB"),
        (build_decompression_bomb(compress_gzip, b"", b"#\n"), "16 lines"),
        (build_decompression_bomb(compress_zstd, header, b"a\tG\t1\n"), "16 lines"),
        (build_decompression_bomb(compress_zstd, header, long_row.as_bytes()), "2048 bytes"),
        ([header, wide_row.as_bytes()].concat(), "limit of 1000000"),
    ] {
        directory.write("bomb", bytes);
        run_with_resource_limits(&directory, "score --geno g --weights bomb --weight-cols W")
            .assert_failure(&["bomb", cause]);
    }
}

#[test]
fn score_rejects_records_over_allele_copy_limit() {
    let directory = write_cohort();
    let id = "a".repeat(MIB);
    let [alleles, zeros] = ["G", "0"].map(|allele| [allele; 9999].join(","));
    let long = format!("1\t1\t{id}\tA\t{}\t.\t.\t.\tGT\t0/0\t0/0\t0/0\n", ["G"; 4000].join(","));
    assert_genotypes_rejected(
        &directory,
        "g.vcf",
        format_vcf_header(&generate_sample_names(3)) + &long,
        "64 MiB",
    );
    let record = format!("1\t1\t{id}\tA\t{alleles}\t.\t.\t.\tES\t{zeros}\n");
    directory.write("t.vcf", format_vcf_header(&generate_sample_names(1)) + &record);
    directory.write("t.afreq", format!("ID\tREF\tALT\tALT_FREQS\n{id}\tA\t{alleles}\t{zeros}\n"));
    for tables in ["--weights t.vcf", "--weights w --read-freq t.afreq"] {
        run_with_resource_limits(&directory, &format!("score --geno g {tables}"))
            .assert_failure(&["9999 alleles"]);
    }
}

#[test]
fn score_rejects_oversized_header_counts_before_allocating() {
    let directory = write_cohort();
    let variants = generate_variants(1, 3, 900, 0.0);
    let matrix = to_dosage_matrix(&variants);

    let unnamed =
        bgen::encode_file(&variants, &matrix, bgen::BgenOptions { has_ids: false, ..bgen::DEFAULT }).0;
    let named = bgen::encode_file(&variants, &matrix, bgen::DEFAULT).0;
    let empty =
        [bgen::encode_header(0, 0, bgen::BgenOptions { has_ids: false, ..bgen::DEFAULT }), vec![0; 4096]]
            .concat();
    for (bytes, cause) in [
        (replace_u32(unnamed.clone(), 12, 1 << 29), "the limit is 67108864"),
        (replace_u32(unnamed, 12, 1 << 26), "corrupt"),
        (replace_u32(empty, 12, 1 << 26), "corrupt"),
        (replace_u32(named, 8, u32::MAX), "corrupt"),
    ] {
        assert_genotypes_rejected(&directory, "b.bgen", bytes, cause);
    }

    let (original, _) = bcf::encode_file(&variants, &matrix);
    let first_record = 9 + u32::from_le_bytes(original[5..9].try_into().unwrap()) as usize;
    for (offset, size, cause) in [
        (5, u32::MAX, "limit of 256 MiB"),
        (5, 1 << 27, "truncated"),
        (first_record, 1 << 29, "limit of 64 MiB"),
    ] {
        assert_genotypes_rejected(&directory, "b.bcf", replace_u32(original.clone(), offset, size), cause);
    }

    for mode in [0x03, 0x10] {
        pgen::write_fileset(&directory, "p", &variants, &matrix, mode, 1);
        let original = directory.read_bytes("p.pgen");
        assert_genotypes_rejected(
            &directory,
            "p.pgen",
            replace_u32(original.clone(), 3, u32::MAX),
            "truncated",
        );
        assert_genotypes_rejected(&directory, "p.pgen", replace_u32(original, 7, u32::MAX), "the limit is");
    }
}

#[test]
fn score_ignores_index_with_oversized_bin_count() {
    let directory = write_cohort();
    directory.write("g.vcf.gz", compress_bgzf(format_vcf(&[parse_variant("1 1 a A G", "012")]).as_bytes()));
    let words = |words: &[i32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let csi = [b"CSI\x01", &words(&[14, 5, 0, 1, i32::MAX])[..]].concat();
    let tbi = [b"TBI\x01", &words(&[1, 2, 1, 2, 0, 35, 0, 2])[..], b"1\0", &words(&[i32::MAX])].concat();
    for (name, index) in [("g.vcf.gz.csi", csi), ("g.vcf.gz.tbi", tbi)] {
        directory.write(name, compress_bgzf(&index));
        let messages =
            run_with_resource_limits(&directory, "score --weights w --geno g.vcf.gz").assert_success();
        assert!(messages.contains(&format!("{name} cannot be read")), "{messages}");
        assert_eq!(directory.read_numeric_column("o.scores.tsv", "w"), [0.0, 1.0, 2.0]);
    }
}

/// The magic and version of `p.partial`, and its inflated records.
fn decompress_partial(directory: &TestDirectory) -> (Vec<u8>, Vec<u8>) {
    let original = directory.read_bytes("p.partial");
    let (start, frame) = original.split_at(MAGIC.len() + 4);
    (start.to_vec(), zstd::decode_all(frame).unwrap())
}

#[test]
fn merge_rejects_oversized_shard_count() {
    let directory = write_cohort();
    directory.run("score --geno g --weights w --partial --shard 5/7 --out p");
    let (start, records) = decompress_partial(&directory);
    let shard = records.windows(8).position(|words| words == [5, 0, 0, 0, 7, 0, 0, 0]).unwrap();
    directory.write("p.partial", [start, compress_zstd(&replace_u32(records, shard + 4, u32::MAX))].concat());
    run_with_resource_limits(&directory, "merge p.partial").assert_failure(&["p.partial", "corrupt"]);
}

#[test]
fn partial_and_fasta_decompression_bombs_are_rejected() {
    let directory = write_cohort();
    directory.run("score --geno g --weights w --partial --out p");
    let (start, records) = decompress_partial(&directory);
    let path = records.windows(5).position(|bytes| bytes == b"\x01\0\0\0w").unwrap();
    let endless_path = [&records[..path], &u32::MAX.to_le_bytes()].concat();
    directory
        .write("p.partial", [start, build_decompression_bomb(compress_zstd, &endless_path, b"w")].concat());
    run_with_resource_limits(&directory, "merge p.partial").assert_failure(&["p.partial", "corrupt"]);

    directory.write("r.fa.zst", build_decompression_bomb(compress_zstd, b">1\n", b"A"));
    run_with_resource_limits(&directory, "score --geno g --weights w --absent-is-reference --fasta r.fa.zst")
        .assert_failure(&["r.fa.zst", "2048 bytes"]);
}
