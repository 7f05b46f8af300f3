//! Makes inputs, times commands and reads their tables.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const GENOSCORE: &str = env!("CARGO_BIN_EXE_genoscore");

pub struct Bench {
    directory: PathBuf,
    filters: Vec<String>,
    scale: f64,
    pub core_count: usize,
}

pub struct Measurement {
    pub seconds: f64,
    pub heap_megabytes: f64,
}

impl Bench {
    pub fn from_arguments() -> Result<Self> {
        let mut filters = Vec::new();
        let mut scale = 1.0;
        let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "--scale" => scale = arguments.next().ok_or("--scale needs a number")?.parse()?,
                _ => filters.push(argument),
            }
        }
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
        std::fs::create_dir_all(&directory)?;
        let core_count = std::thread::available_parallelism()?.get();
        println!("{core_count} cores, {}\n", genoscore::SimdLevel::from_environment()?.name());
        Ok(Self { directory, filters, scale, core_count })
    }

    pub fn is_selected(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter))
    }

    /// Returns whether `filter` was specified, for a workload that does not run by default.
    pub fn is_requested(&self, filter: &str) -> bool {
        self.filters.iter().any(|specified| specified == filter)
    }

    pub fn scale_count(&self, variant_count: usize) -> usize {
        (variant_count as f64 * self.scale) as usize
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// Returns the prefix of a simulated cohort, which is kept between runs.
    pub fn simulate_cohort(&self, sample_count: usize, variant_count: usize) -> Result<String> {
        self.simulate_with_options(
            format!("c{sample_count}x{variant_count}"),
            &format!("--samples {sample_count} --variants {variant_count}"),
        )
    }

    /// Runs `simulate` with `options` unless its outputs exist, and returns `prefix`.
    pub fn simulate_with_options(&self, prefix: String, options: &str) -> Result<String> {
        if !self.path(&format!("{prefix}.run.json")).exists() {
            self.run(GENOSCORE, &format!("simulate {options} --out {prefix}"))?;
        }
        Ok(prefix)
    }

    fn build_command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&self.directory).stdout(Stdio::null());
        // plink2 has its own threads, and an older OpenBLAS detects a new CPU as a very old one.
        command.env("OPENBLAS_NUM_THREADS", "1").env_remove("OPENBLAS_L2_SIZE");
        match genoscore::SimdLevel::detect_best().name() {
            "avx512" => command.env("OPENBLAS_CORETYPE", "SkylakeX"),
            "avx2" => command.env("OPENBLAS_CORETYPE", "Haswell"),
            _ => &mut command,
        };
        command
    }

    /// Runs a command and returns its wall time.
    pub fn run(&self, program: &str, arguments: &str) -> Result<f64> {
        let started = Instant::now();
        let output = self
            .build_command(program, arguments)
            .output()
            .map_err(|error| format!("cannot run {program}: {error}"))?;
        if !output.status.success() {
            return Err(
                format!("{program} {arguments} failed: {}", String::from_utf8_lossy(&output.stderr)).into()
            );
        }
        Ok(started.elapsed().as_secs_f64())
    }

    /// Returns the minimum wall time of several command lines.
    pub fn measure_min_time(&self, program: &str, attempts: impl IntoIterator<Item = String>) -> Result<f64> {
        attempts.into_iter().try_fold(f64::INFINITY, |min_seconds, arguments| {
            Ok(min_seconds.min(self.run(program, &arguments)?))
        })
    }

    /// Runs genoscore once to warm the page cache and sample the heap, then takes the best of three timed runs.
    pub fn measure_genoscore(&self, arguments: &str) -> Result<Measurement> {
        let heap_megabytes = self.run_sampling_heap(arguments)?.heap_megabytes;
        let seconds =
            self.measure_min_time(GENOSCORE, vec![format!("{arguments} --quiet --out genoscore"); 3])?;
        Ok(Measurement { seconds, heap_megabytes })
    }

    /// Removes the last run's outputs, since a command does not replace another command's tables.
    pub fn remove_outputs(&self) -> Result<()> {
        for entry in self.directory.read_dir()? {
            let path = entry?.path();
            if path.file_prefix() == Some("genoscore".as_ref()) {
                std::fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// Runs genoscore once, and samples its heap.
    pub fn run_sampling_heap(&self, arguments: &str) -> Result<Measurement> {
        self.remove_outputs()?;
        let started = Instant::now();
        let mut kilobytes = 0.0f64;
        let mut child =
            self.build_command(GENOSCORE, &format!("{arguments} --quiet --out genoscore")).spawn()?;
        while child.try_wait()?.is_none() {
            let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
            let anonymous = status
                .lines()
                .find_map(|line| line.strip_prefix("RssAnon:")?.trim_end_matches("kB").trim().parse().ok());
            kilobytes = kilobytes.max(anonymous.unwrap_or(0.0));
            std::thread::sleep(Duration::from_millis(2));
        }
        let measurement = Measurement {
            seconds: started.elapsed().as_secs_f64(),
            heap_megabytes: kilobytes * 1024.0 / 1e6,
        };
        if child.wait()?.success() {
            Ok(measurement)
        } else {
            Err(format!("genoscore {arguments} failed").into())
        }
    }

    /// The fields of each line of a file.
    pub fn read_rows(&self, name: &str) -> Result<Vec<Vec<String>>> {
        let text = std::fs::read_to_string(self.path(name))?;
        Ok(text.lines().map(|line| line.split_whitespace().map(Into::into).collect()).collect())
    }

    /// The last `count` columns under the header, row by row.
    pub fn read_last_columns(&self, name: &str, count: usize) -> Result<Vec<f64>> {
        let text = std::fs::read_to_string(self.path(name))?;
        Ok(text
            .lines()
            .skip(1)
            .flat_map(|line| line.rsplit('\t').take(count))
            .map(str::parse)
            .collect::<std::result::Result<_, _>>()?)
    }
}
