//! Features for pipelines: pipes, Parquet, the node's benchmark, completions and the man page.

use std::fs::File;
use std::process::Stdio;

use crate::common::*;

const DESIGN: &str = "--variants 40 --scores 3 --format vcf";

#[track_caller]
fn capture_stdout(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn score_from_stdin_to_stdout_writes_no_file() {
    let directory = simulate_cohort(&format!("--samples 100 {DESIGN}"));
    directory.run("score --geno s.vcf --weights s.weights.tsv --out o");
    let before = directory.list_files();
    let mut command = directory.build_genoscore_command("score --geno - --weights s.weights.tsv --out -");
    assert_eq!(
        capture_stdout(command.stdin(File::open(directory.path("s.vcf")).unwrap())),
        directory.read("o.scores.tsv")
    );
    directory.assert_fails_with("clump --geno s.vcf --gwas s.gwas.tsv --out -", &["several files", "--out"]);
    assert_eq!(directory.list_files(), before);
}

#[test]
fn score_to_closed_stdout_exits_without_error() {
    let directory = simulate_cohort(&format!("--samples 20000 {DESIGN}"));
    let mut command =
        directory.build_genoscore_command("score --geno s.vcf --weights s.weights.tsv --quiet --out -");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
}

#[test]
#[ignore = "needs pyarrow in the Python of GENOSCORE_PYTHON"]
fn parquet_scores_equal_tsv_scores() {
    let directory = simulate_cohort(&format!("--samples 100 {DESIGN}"));
    let python = get_python_path();
    directory.run("score --geno s.vcf --weights s.weights.tsv --out text");
    directory.run("score --geno s.vcf --weights s.weights.tsv --format parquet --out o");
    assert!(!directory.path("o.scores.tsv").exists());
    let script = "import pyarrow.parquet as p; t = p.read_table('o.scores.parquet'); print(*t.column_names)\n\
        for row in t.to_pylist(): print(*row.values())";
    directory.write("read", capture_stdout(directory.build_command(&python, "-c").arg(script)));
    assert_eq!(
        directory.read_text_column("read", "IID"),
        directory.read_text_column("text.scores.tsv", "IID")
    );
    for name in directory.read_text_column("text.match.tsv", "SCORE") {
        assert_close(
            &directory.read_numeric_column("read", &name),
            &directory.read_numeric_column("text.scores.tsv", &name),
            1e-7,
        );
    }
}

#[test]
fn bench_reports_each_thread_count_and_score_count() {
    let directory = TestDirectory::new();
    let command = "bench --samples 999 --variants 300 --scores 9 --threads 3";
    let text = capture_stdout(directory.build_genoscore_command(command).env("GENOSCORE_SIMD", "portable"));
    assert!(text.contains("Kernel: portable") && text.contains("genotypes, 9 scores"), "{text}");
    let record: serde_json::Value = serde_json::from_str(&capture_stdout(
        &mut directory.build_genoscore_command(&format!("{command} --json")),
    ))
    .unwrap();
    let runs = record["runs"].as_array().unwrap();
    assert_eq!(runs.iter().map(|run| run["threads"].as_u64().unwrap()).collect::<Vec<_>>(), [1, 2, 3]);
    assert!(runs.iter().all(|run| run["scoring"][0]["genotypes_per_second"].as_f64() > Some(0.0)));
    assert!(directory.list_files().is_empty());
    directory.assert_fails_with("bench --samples 4000000000 --variants 4000000000", &["does not fit"]);
}

#[test]
fn completions_and_man_page_list_commands_and_options() {
    let directory = TestDirectory::new();
    for (command, fragments) in [
        ("completions bash", ["merge", "--min-overlap"]),
        ("man", [".SH \"genoscore merge\"", "min\\-overlap"]),
    ] {
        let text = capture_stdout(&mut directory.build_genoscore_command(command));
        assert!(fragments.iter().all(|fragment| text.contains(fragment)), "{command}");
    }
}

#[test]
#[ignore = "needs taskset"]
fn default_thread_count_follows_cpu_affinity() {
    let directory = simulate_cohort(&format!("--samples 60 {DESIGN}"));
    let allowed = std::fs::read_to_string("/proc/self/status").unwrap();
    let first = allowed
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:")?.trim().split(['-', ',']).next())
        .unwrap();
    run_command(
        directory
            .build_command("taskset", &format!("-c {first}"))
            .arg(env!("CARGO_BIN_EXE_genoscore"))
            .args("score --geno s.vcf --weights s.weights.tsv --out o".split(' ')),
    )
    .assert_success();
    assert!(directory.read("o.run.json").contains("\"threads\": 1,"));
}
