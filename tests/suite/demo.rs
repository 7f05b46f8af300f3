//! `genoscore demo`.

use crate::common::*;

#[test]
fn demo_equals_simulate_then_compare() {
    let directory = TestDirectory::new();
    let messages = directory.run("demo");
    assert!(messages.contains("Best method") && messages.contains("The report is demo.html"), "{messages}");
    assert!(
        directory.list_files().iter().all(|name| name.starts_with("demo.")),
        "{:?}",
        directory.list_files()
    );

    let commands =
        include_str!("../../docs/simulate.md").lines().filter(|line| line.contains(" --out manual"));
    for command in commands {
        directory.run(command.strip_prefix("genoscore ").unwrap());
    }
    assert_eq!(directory.read("demo.heldout.tsv"), directory.read("manual_compared.heldout.tsv"));

    // A rerun replaces its earlier outputs, unless one has changed since.
    let summary = directory.read("demo.summary.tsv");
    directory.run("demo --seed 2");
    assert_ne!(directory.read("demo.summary.tsv"), summary);
    directory.write("demo.html", "mine");
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    std::fs::File::options()
        .write(true)
        .open(directory.path("demo.html"))
        .unwrap()
        .set_modified(later)
        .unwrap();
    directory.assert_fails_with("demo", &["demo.html", "did not write"]);
    assert_eq!(directory.read("demo.html"), "mine");
}

#[test]
fn demo_keeps_outputs_of_other_commands() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 10 --variants 10 --out demo");
    let before = (directory.list_files(), directory.read("demo.weights.tsv"));
    directory.assert_fails_with("demo", &["demo.run.json", "did not write"]);
    assert_eq!((directory.list_files(), directory.read("demo.weights.tsv")), before);
}

#[test]
fn tutorial_commands_produce_predictive_scores() {
    let directory = TestDirectory::new();
    for command in
        include_str!("../../docs/tutorial.md").lines().filter_map(|line| line.strip_prefix("genoscore "))
    {
        directory.run(command);
    }
    let aucs = directory.read_numeric_column("measured.metrics.tsv", "AUC");
    assert!(aucs.len() == 2 && aucs.iter().all(|&auc| auc > 0.7), "{aucs:?}");
}
