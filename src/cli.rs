//! The command line: it parses arguments into a request, runs it and prints. No other module prints.

mod console;
mod manual;
mod plink;
mod signals;

use std::ffi::OsString;
use std::time::Instant;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use console::{Console, copy_to_stdout};

use crate::Observer;
use crate::base::option_name::format_flags;
use crate::command::requests::*;
use crate::command::run::{CommonOptions, Frontend, Invocation, Request, execute_request};

/// Polygenic scores for biobank cohorts.
#[derive(Parser)]
#[command(version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compute polygenic scores from weights and genotypes
    Score(Box<Invocation<ScoreRequest>>),
    /// Compute quality metrics for each variant and sample
    Qc(Box<Invocation<QcRequest>>),
    /// Test each variant for association with a phenotype
    Gwas(Box<Invocation<GwasRequest>>),
    /// Clump GWAS variants by LD, keeping the most significant of each clump
    Clump(Box<Invocation<ClumpRequest>>),
    /// Select a p-value threshold by cross-validated clumping and thresholding (C+T)
    Grid(Box<Invocation<GridRequest>>),
    /// Estimate weights from GWAS summary statistics, by empirical Bayes or LDpred2
    Weights(Box<Invocation<WeightsRequest>>),
    /// Cross-validate every method on the same folds, and write the best score
    Compare(Box<Invocation<CompareRequest>>),
    /// Measure how accurately scores predict a phenotype
    Evaluate(Box<Invocation<EvaluateRequest>>),
    /// Convert scores to ancestry-adjusted Z-scores and percentiles
    Adjust(Box<Invocation<AdjustRequest>>),
    /// Predict a ROC curve from odds ratios and allele frequencies
    Roc(Box<Invocation<RocRequest>>),
    /// Forecast a score's accuracy as a function of the GWAS sample size
    Power(Box<Invocation<PowerRequest>>),
    /// Merge the partial files of score or grid
    Merge(Box<Invocation<MergeRequest>>),
    /// Measure this machine's read and scoring throughput
    #[command(mut_arg("out", |arg| arg.required(false).default_value("-")))]
    Bench(Box<Invocation<BenchRequest>>),
    /// Simulate a cohort with weights, a trait and a GWAS
    Simulate(Box<Invocation<SimulateRequest>>),
    /// Rerun the papers' simulation studies, and test their claims
    Reproduce(Box<Invocation<ReproduceRequest>>),
    /// Simulate a small study, compare every method on it, and write the report
    #[command(mut_arg("out", |arg| arg.required(false).default_value("demo")))]
    Demo(Box<Invocation<DemoRequest>>),
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

/// Builds the parser. Only some commands accept `--out -`, so only their help mentions it.
fn build_parser() -> clap::Command {
    const HELP: &str = "The prefix of every output path, or - to print the main output to standard output";
    Arguments::command().mut_subcommands(|command| match command.get_name() {
        "score" | "merge" | "bench" => {
            command.mut_args(|arg| if arg.get_id() == "out" { arg.help(HELP) } else { arg })
        }
        _ => command,
    })
}

/// Runs a command line, whose first argument is the program's name, and returns the exit status.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let mut parser = build_parser();
    let matches = parser.try_get_matches_from_mut(&arguments);
    let arguments: Vec<_> =
        arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect();
    // The parser has no options of its own, so a subcommand can only be the first argument.
    let name = arguments.get(1).cloned().unwrap_or_default();
    let command = match matches.and_then(|matches| Arguments::from_arg_matches(&matches)) {
        Ok(parsed) => parsed.command,
        Err(mut error) => {
            plink::suggest_equivalent(&mut error, &parser, &name);
            return print_clap_error(&error);
        }
    };
    let session = Session { parser, name, arguments };
    match command {
        Command::Score(invocation) => session.run(&invocation),
        Command::Qc(invocation) => session.run(&invocation),
        Command::Gwas(invocation) => session.run(&invocation),
        Command::Clump(invocation) => session.run(&invocation),
        Command::Grid(invocation) => session.run(&invocation),
        Command::Weights(invocation) => session.run(&invocation),
        Command::Compare(invocation) => session.run(&invocation),
        Command::Evaluate(invocation) => session.run(&invocation),
        Command::Adjust(invocation) => session.run(&invocation),
        Command::Roc(invocation) => session.run(&invocation),
        Command::Power(invocation) => session.run(&invocation),
        Command::Merge(invocation) => session.run(&invocation),
        Command::Bench(invocation) => session.run(&invocation),
        Command::Simulate(invocation) => session.run(&invocation),
        Command::Reproduce(invocation) => session.run(&invocation),
        Command::Demo(invocation) => session.run(&invocation),
        Command::Completions { shell } => manual::print_completions(shell, build_parser()),
        Command::Man => manual::print_man_page(build_parser()),
    }
}

/// Prints a usage error, the help or the version, and returns the exit status.
fn print_clap_error(error: &clap::Error) -> u8 {
    _ = error.print();
    error.exit_code() as u8
}

/// A parsed command line.
struct Session {
    parser: clap::Command,
    /// The subcommand.
    name: String,
    arguments: Vec<String>,
}

impl Session {
    fn run<R: Request + Args>(mut self, invocation: &Invocation<R>) -> u8 {
        if let Err(error) = invocation.request.validate() {
            let command = self.parser.find_subcommand_mut(&self.name).expect("the subcommand was parsed");
            return print_clap_error(
                &command.error(ErrorKind::ValueValidation, format_flags(&error.to_string())),
            );
        }
        let status = self.execute(&invocation.request, &invocation.common);
        signals::reraise_if_received();
        status
    }

    /// Temporary files are removed when this returns.
    fn execute(self, request: &dyn Request, common: &CommonOptions) -> u8 {
        let start_time = Instant::now();
        let console = Console::new(common.quiet);
        signals::spawn_handler([common.get_output_directory(), common.get_temp_directory()]);
        let frontend = Frontend {
            command: &self.name,
            arguments: self.arguments,
            observer: &console,
            is_cancelled: &signals::is_received,
            retains_outputs: false,
        };
        let mut result = execute_request(request, common, frontend);
        if let Some(path) = &result.stdout_path {
            result.failures.extend(copy_to_stdout(std::fs::File::open(path)).err());
        } else if !result.files.is_empty() && common.get_prefix().is_some() {
            let paths: Vec<_> = result.files.iter().map(|path| path.display().to_string()).collect();
            console.note(&format!(
                "Wrote {} in {:.2} s.",
                paths.join(", "),
                start_time.elapsed().as_secs_f64()
            ));
        }
        for failure in &result.failures {
            console.print_error(failure);
        }
        u8::from(!result.failures.is_empty())
    }
}

#[cfg(test)]
#[test]
fn parser_declarations_are_consistent() {
    build_parser().debug_assert();
}
