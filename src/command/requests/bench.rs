//! `genoscore bench`.

use serde::Serialize;
use sysinfo::{CpuRefreshKind, System};

use crate::command::benchmark::Workload;
use crate::command::run::{Request, RunContext, build_thread_pool, format_json};
use crate::command::values::Count;
use crate::io::writer::Outputs;
use crate::{Context, Fault, Result, SimdLevel};

#[derive(clap::Args)]
pub struct BenchRequest {
    /// Print JSON. With --out PREFIX, both formats are written
    #[arg(long)]
    json: bool,
    /// The numbers of scores to time
    #[arg(long, num_args = 1.., value_delimiter = ',', default_value = "1,16,128", value_name = "LIST")]
    scores: Vec<Count<1, 1024>>,
    /// The number of samples in the synthetic cohort
    #[arg(long, default_value = "100000", value_name = "N")]
    samples: Count<1>,
    /// The number of variants in the synthetic cohort
    #[arg(long, default_value = "16384", value_name = "N")]
    variants: Count<1>,
}

/// The content of `bench.json`.
#[derive(Serialize)]
struct BenchRecord {
    cpu: String,
    features: Vec<&'static str>,
    kernel: &'static str,
    samples: usize,
    variants: usize,
    runs: Vec<Throughput>,
}

#[derive(Serialize)]
struct Throughput {
    threads: usize,
    read_bytes_per_second: f64,
    scoring: Vec<ScoringRate>,
}

#[derive(Serialize)]
struct ScoringRate {
    scores: usize,
    genotypes_per_second: f64,
}

impl Request for BenchRequest {
    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        run.stdout_suffix = Some(if self.json { "bench.json" } else { "bench.txt" });
        let mut outputs = run.create_outputs([])?;
        self.check_memory(run.context.memory)?;
        let workload = Workload::new(self.samples.0, self.variants.0);
        let max_threads = rayon::current_num_threads();
        let thread_counts = std::iter::successors(Some(1), |&count| {
            (count < max_threads).then(|| max_threads.min(2 * count))
        });
        let record = BenchRecord {
            cpu: detect_cpu_brand().unwrap_or_else(|| "unknown".to_owned()),
            features: SimdLevel::detect_cpu_features(),
            kernel: run.context.level.name(),
            samples: self.samples.0,
            variants: self.variants.0,
            runs: thread_counts
                .map(|count| self.measure(&workload, count, run.context))
                .collect::<Result<_>>()?,
        };
        outputs.write("bench.txt", self.format_table(&record, max_threads).as_bytes())?;
        outputs.write("bench.json", format_json(&record).as_bytes())?;
        Ok(outputs)
    }
}

impl BenchRequest {
    fn check_memory(&self, memory: u64) -> Result<(), Fault> {
        let [samples, variants] = [self.samples, self.variants].map(|count| count.0 as u64);
        let scores = self.scores.iter().map(|count| count.0 as u64).max().unwrap_or(1);
        let bytes = variants * (samples / 4 + 100) + scores * (16 * samples + 24 * variants);
        let problem = format!("the cohort does not fit in memory: it needs {} MB", bytes.div_ceil(1_000_000));
        (bytes <= memory)
            .ok_or_else(|| Fault::new(problem, "Decrease `variants` or `samples`, or increase `memory`"))
    }

    fn measure(&self, workload: &Workload, threads: usize, context: &Context<'_>) -> Result<Throughput> {
        build_thread_pool(threads)?.install(|| {
            let read_bytes_per_second = workload.measure_read_rate(context)?.round();
            let mut scoring = Vec::new();
            for &Count(scores) in &self.scores {
                let genotypes_per_second = workload.measure_scoring_rate(scores, context)?.round();
                scoring.push(ScoringRate { scores, genotypes_per_second });
            }
            Ok(Throughput { threads, read_bytes_per_second, scoring })
        })
    }

    fn format_table(&self, record: &BenchRecord, max_threads: usize) -> String {
        let BenchRecord { cpu, features, kernel, samples, variants, runs } = record;
        let mut text = format!(
            "CPU: {cpu}, {max_threads} threads\nFeatures: {}\nKernel: {kernel}\n\
             Billions a second, on {samples} samples x {variants} variants in memory:\n\nthreads  bytes read",
            features.join(" ")
        );
        text.extend(
            self.scores.iter().map(|count| format!("{:>24}", format!("genotypes, {} scores", count.0))),
        );
        for run in runs {
            text += &format!("\n{:>7}{:>12.1}", run.threads, run.read_bytes_per_second / 1e9);
            text.extend(run.scoring.iter().map(|rate| format!("{:>24.2}", rate.genotypes_per_second / 1e9)));
        }
        text + "\n"
    }
}

fn detect_cpu_brand() -> Option<String> {
    let mut system = System::new().ok()?;
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    Some(system.cpus().first()?.brand().trim().to_owned())
}
