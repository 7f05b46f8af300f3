//! With an index, only the requested records are read. The evidence is that corruption elsewhere is not detected.

use crate::common::*;
use crate::writers::*;

const SCORED_VARIANTS: [usize; 9] = [0, 1, 333, 700, 701, 1499, 1500, 2800, 2999];

/// Sites 20 bases apart, so that an index's smallest bin has many BGZF blocks.
struct DenseCohort {
    directory: TestDirectory,
    sites: Vec<TestVariant>,
    expected: Vec<f64>,
}

impl DenseCohort {
    /// Writes the weights of [`SCORED_VARIANTS`] by position to `w`, and by ID to `ids`.
    fn new() -> Self {
        let directory = TestDirectory::new();
        let (mut sites, _) = generate_cohort(1, 600, 3000, 0.0);
        for site in &mut sites {
            site.pos /= 50;
        }
        let rows = SCORED_VARIANTS.map(|i| format!("{} {} G A {}\n", sites[i].chrom, sites[i].pos, i + 1));
        directory.write("w", format!("CHR POS A1 A2 W\n{}1 7 G A 1\n2 900000 G A 1\n", rows.concat()));
        let rows = SCORED_VARIANTS.map(|index| format!("rs{index} G {}\n", index + 1));
        directory.write("ids", format!("SNP A1 W\n{}", rows.concat()));
        let expected = compute_naive_score(&sites, SCORED_VARIANTS.map(|i| (i, true, (i + 1) as f64)));
        Self { directory, sites, expected }
    }

    /// Returns the run's messages.
    #[track_caller]
    fn assert_scores(&self, name: &str, weights: &str) -> String {
        let messages = self.directory.run(&format!("score --geno {name} --weights {weights} --out o"));
        assert_close(&self.directory.read_numeric_column("o.scores.tsv", weights), &self.expected, 0.005);
        messages
    }

    fn assert_index_is_used(&self, name: &str, index: &str, weights: &str) {
        let directory = &self.directory;
        let command = format!("score --geno {name} --weights {weights} --out o");
        // A truncated index is ignored.
        let index_bytes = directory.read_bytes(index);
        let size = index_bytes.len();
        for length in [0, 17, size / 2, size - 28, size - 29, size.saturating_sub(200)] {
            directory.write(index, &index_bytes[..length]);
            self.assert_scores(name, weights);
        }
        directory.write(index, &index_bytes);

        // An index does not hide the truncation of its file.
        let mut bytes = directory.read_bytes(name);
        for length in [bytes.len() / 2, bytes.len() - 29, bytes.len() - 28, bytes.len() - 1] {
            directory.write(name, &bytes[..length]);
            directory.assert_fails_with(&command, &[name, "truncated"]);
        }

        let offset = bytes.len() * 38 / 100;
        for byte in &mut bytes[offset..][..if name.ends_with("bgen") { 2000 } else { 1 }] {
            *byte ^= 0x55;
        }
        directory.write(name, bytes);
        assert!(self.assert_scores(name, weights).contains("3000 variants"));
        std::fs::remove_file(directory.path(index)).unwrap();
        directory.assert_fails_with(&command, &[name, "corrupt"]);
        directory.write(index, index_bytes);
    }
}

fn write_indexed_vcf(directory: &TestDirectory, text: &str) {
    directory.write("g.vcf.gz", compress_bgzf(text.as_bytes()));
    let index = noodles::vcf::fs::index(directory.path("g.vcf.gz")).unwrap();
    let noodles::vcf::Index::Tabix(index) = index else { panic!("not tabix") };
    noodles::tabix::fs::write(directory.path("g.vcf.gz.tbi"), &index).unwrap();
}

#[test]
fn score_uses_a_tabix_index_unless_it_is_stale() {
    let cohort @ DenseCohort { directory, sites, .. } = &DenseCohort::new();
    write_indexed_vcf(directory, &format_vcf(&sites[..2000]));
    directory.write("g.vcf.gz", compress_bgzf(format_vcf(sites).as_bytes()));
    assert!(cohort.assert_scores("g.vcf.gz", "w").contains("g.vcf.gz.tbi is the index of another file"));
    write_indexed_vcf(directory, &format_vcf(sites));
    cohort.assert_index_is_used("g.vcf.gz", "g.vcf.gz.tbi", "w");
}

#[test]
fn score_uses_a_bgi_index_for_positions_and_ids() {
    let cohort @ DenseCohort { directory, sites, .. } = &DenseCohort::new();
    let mut bytes = bgen::encode_header(3000, 600, bgen::DEFAULT);
    let (records, _) = bgen::encode_records(sites, &to_dosage_matrix(sites), bgen::DEFAULT);
    let mut connection = rusqlite::Connection::open(directory.path("g.bgen.bgi")).unwrap();
    let index = connection.transaction().unwrap();
    let columns = "chromosome TEXT, position INT, rsid TEXT, file_start_position INT, size_in_bytes INT";
    index.execute(&format!("CREATE TABLE Variant ({columns})"), []).unwrap();
    for (site, record) in sites.iter().zip(records) {
        let values = (&site.chrom, site.pos, &site.id, bytes.len() as i64, record.len() as i64);
        index.execute("INSERT INTO Variant VALUES (?, ?, ?, ?, ?)", values).unwrap();
        bytes.extend(record);
    }
    index.commit().unwrap();
    for weights in ["w", "ids"] {
        directory.write("g.bgen", &bytes);
        cohort.assert_index_is_used("g.bgen", "g.bgen.bgi", weights);
    }
}

#[test]
fn score_ignores_a_bgi_with_a_recursive_view() {
    let directory = TestDirectory::new();
    let sites = [parse_variant("1 1 a A G", "012")];
    directory.write("g.bgen", bgen::encode_file(&sites, &to_dosage_matrix(&sites), bgen::DEFAULT).0);
    directory.write("w", "SNP A1 W\na G 1\n");
    let view = "CREATE VIEW Variant (file_start_position, size_in_bytes) AS \
        WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n FROM endless) SELECT n, n FROM endless";
    rusqlite::Connection::open(directory.path("g.bgen.bgi")).unwrap().execute(view, []).unwrap();
    assert!(directory.run("score --geno g.bgen --weights w --out o").contains("g.bgen.bgi cannot be read"));
    assert_close(&read_w_scores(&directory), &[0.0, 1.0, 2.0], 1e-6);
}

#[test]
#[ignore = "needs bcftools"]
fn score_uses_indexes_written_by_bcftools() {
    let cohort @ DenseCohort { directory, sites, .. } = &DenseCohort::new();
    let definitions =
        "##contig=<ID=2>\n##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1,Type=String,Description=\"\">\n#CHROM";
    directory.write("g.vcf", format_vcf(sites).replace("#CHROM", definitions));
    for (name, kind, option, index) in [
        ("g.bcf", "b", "-c", "g.bcf.csi"),
        ("c.vcf.gz", "z", "-c", "c.vcf.gz.csi"),
        ("t.vcf.gz", "z", "-t", "t.vcf.gz.tbi"),
    ] {
        directory.run_reference_tool("bcftools", &format!("view -O{kind} -o {name} g.vcf"));
        directory.run_reference_tool("bcftools", &format!("index {option} {name}"));
        cohort.assert_index_is_used(name, index, "w");
    }
}

#[test]
#[ignore = "needs bcftools"]
fn score_with_an_index_is_independent_of_thread_count() {
    let directory = TestDirectory::new();
    // With this many samples, the weighted sites span several blocks.
    let mut text = format_vcf_header(&generate_sample_names(300_000));
    let mut weights = "CHR POS A1 A2 W\n".to_owned();
    for site in 1..=160 {
        let calls = ["\t0/1\t1/1\t0/0", "\t0/0\t0/1\t1/1"][site % 2].repeat(100_000);
        text += &format!("1\t{site}000\t.\tA\tG\t.\t.\t.\tGT{calls}\n");
        weights += &format!("1 {site}000 G A {}\n", (site as f64).sin());
    }
    directory.write("g.vcf.gz", compress_bgzf(text.as_bytes()));
    directory.write("w", weights);
    directory.run_reference_tool("bcftools", "index --tbi g.vcf.gz");
    for threads in [2, 64] {
        directory.run(&format!("score --geno g.vcf.gz --weights w --threads {threads} --out o{threads}"));
    }
    assert!(directory.read_bytes("o2.scores.tsv") == directory.read_bytes("o64.scores.tsv"));
}
