//! System failures: a full disk, a killed process, an input that changes or that an output would replace.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use crate::common::{TestDirectory, run_command, simulate_cohort};

const STUDY: &str = "--geno s --gwas s.gwas.tsv --pheno s.pheno.tsv --pheno-name CASE";

/// Returns each command that reads and writes files, after creating its inputs.
fn prepare_commands(directory: &TestDirectory) -> Vec<String> {
    directory.run("score --geno s --weights s.weights.tsv --out s");
    directory.run("score --geno s --weights s.weights.tsv --partial --out s");
    directory.write("s.studies", "OR RAF\n1.3 0.2\n1.1 0.4\n");
    let pcs = directory
        .read_text_column("s.scores.tsv", "IID")
        .into_iter()
        .zip(0..)
        .map(|(id, index)| format!("{id} {}\n", index % 7));
    directory.write("s.pcs", "IID PC1\n".to_owned() + &pcs.collect::<String>());
    [
        "score --geno s --weights s.weights.tsv --report --format sscore",
        "score --geno s --weights s.weights.tsv --format parquet",
        "score --geno s --weights s.weights.tsv --partial",
        "merge s.partial",
        "clump --geno s --gwas s.gwas.tsv",
        &format!("grid {STUDY} --bootstrap 0 --thresholds 0.01,1"),
        &format!("compare {STUDY} --bootstrap 0 --methods eb"),
        "weights --gwas s.gwas.tsv --method unadjusted",
        "gwas --geno s --pheno s.pheno.tsv --pheno-name Y",
        "evaluate --scores s.scores.tsv --pheno s.pheno.tsv --pheno-name CASE",
        "adjust --scores s.scores.tsv --pcs s.pcs",
        "qc --geno s",
        "roc --studies s.studies",
    ]
    .map(String::from)
    .into()
}

fn read_all_files(directory: &TestDirectory) -> BTreeMap<String, Vec<u8>> {
    let is_file = |name: &String| directory.path(name).is_file();
    directory
        .list_files()
        .into_iter()
        .filter(is_file)
        .map(|name| (name.clone(), directory.read_bytes(&name)))
        .collect()
}

fn list_outputs(directory: &TestDirectory) -> Vec<String> {
    directory.list_files().into_iter().filter(|name| name.starts_with("o.")).collect()
}

#[test]
fn full_disk_leaves_earlier_outputs_unchanged() {
    let directory = simulate_cohort("--samples 300 --variants 600");
    let simulations =
        ["bed", "vcf.gz"].map(|format| format!("simulate --samples 300 --variants 600 --format {format}"));
    for command in prepare_commands(&directory).into_iter().chain(simulations) {
        directory.run(&format!("{command} --out o"));
        let largest =
            list_outputs(&directory).iter().map(|name| directory.read_bytes(name).len()).max().unwrap();
        // `simulate` refuses to replace a file that has changed.
        if !command.starts_with("simulate") {
            for name in &list_outputs(&directory) {
                directory.write(name, "earlier");
            }
        }
        let before = read_all_files(&directory);
        // In blocks of 512 bytes: no file, half of the largest, and all but its end.
        for blocks in [0, largest / 1024, (largest - 100) / 512] {
            let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {command} --out o");
            run_command(directory.build_command("sh", "-c").arg(script).arg(env!("CARGO_BIN_EXE_genoscore")))
                .assert_failure(&["cannot write"]);
            assert!(read_all_files(&directory) == before, "{command} with {blocks} blocks");
        }
        for name in &list_outputs(&directory) {
            std::fs::remove_file(directory.path(name)).unwrap();
        }
    }
}

#[test]
fn commands_reject_output_symlinked_to_input() {
    let directory = simulate_cohort("--samples 300 --variants 600");
    for command in prepare_commands(&directory) {
        directory.run(&format!("{command} --out o"));
        let written = list_outputs(&directory);
        for name in written.iter() {
            std::fs::remove_file(directory.path(name)).unwrap();
        }
        let named = command.split(' ').flat_map(|argument| {
            if argument == "s" { vec!["s.bed", "s.bim", "s.fam"] } else { vec![argument] }
        });
        for (input, output) in named.filter(|argument| argument.starts_with("s.")).zip(written.iter().cycle())
        {
            let input = directory.path(input);
            let output = directory.path(output);
            std::fs::rename(&input, &output).unwrap();
            std::os::unix::fs::symlink(&output, &input).unwrap();
            let before = read_all_files(&directory);
            directory.assert_fails_with(&format!("{command} --out o"), &["would replace an input"]);
            assert!(read_all_files(&directory) == before, "{command}");
            std::fs::rename(&output, &input).unwrap();
        }
    }
}

/// Starts a command, and waits until it reads from the named pipe `pipe`.
fn spawn_blocked_on_pipe(directory: &TestDirectory, command: &str) -> (Child, File) {
    _ = std::fs::remove_file(directory.path("pipe"));
    directory.run_reference_tool("mkfifo", "pipe");
    let child = directory.build_genoscore_command(command).stderr(Stdio::piped()).spawn().unwrap();
    (child, File::create(directory.path("pipe")).unwrap())
}

#[test]
fn score_fails_if_mapped_input_changes() {
    let directory = simulate_cohort("--samples 300 --variants 600");
    directory.run("qc --geno s --out q");
    let (bed, rewritten) =
        (directory.read_bytes("s.bed"), |bed: &[u8]| [&bed[..3], &vec![0xff; bed.len() - 3]].concat());
    for changed in [rewritten(&bed), bed[..bed.len() - 1].to_vec(), bed[..3].to_vec()] {
        directory.write("s.bed", &bed);
        File::open(directory.path("s.bed")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let (child, mut pipe) = spawn_blocked_on_pipe(
            &directory,
            "score --geno s --weights s.weights.tsv --read-freq pipe --out o",
        );
        directory.write("s.bed", changed);
        pipe.write_all(&directory.read_bytes("q.afreq")).unwrap();
        drop(pipe);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("s.bed: the file changed during the run"));
        assert_eq!(list_outputs(&directory), [""; 0]);
    }
}

#[test]
fn signal_leaves_earlier_outputs_unchanged() {
    let directory = simulate_cohort("--samples 300 --variants 600");
    directory.run("qc --geno s --out o");
    let before = read_all_files(&directory);
    for (signal, number) in [("HUP", 1), ("INT", 2), ("TERM", 15), ("KILL", 9)] {
        let (mut child, mut pipe) = spawn_blocked_on_pipe(&directory, "qc --geno pipe --out o");
        let mut text = crate::common::format_vcf_header(&["a".to_owned()]);
        let mut positions = 1..;
        let mut is_sent = false;
        while pipe.write_all(text.as_bytes()).is_ok() {
            if !is_sent && directory.list_files().iter().filter(|name| name.starts_with('.')).count() > 1 {
                run_command(
                    directory.build_command("sh", "-c").arg(format!("kill -{signal} {}", child.id())),
                )
                .assert_success();
                is_sent = true;
            }
            text = positions
                .by_ref()
                .take(1000)
                .map(|pos| format!("1\t{pos}\t.\tA\tC\t.\t.\t.\tGT\t0/1\n"))
                .collect();
        }
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        let mut after = read_all_files(&directory);
        after.retain(|name, _| signal != "KILL" || !name.starts_with(".genoscore-"));
        assert!(after == before, "{signal}: {:?}", after.keys());
    }
}
