//! `roc` against its time targets. G-WIZ quotes under 30 s for one simulated study of 50,000 samples.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};

use crate::harness::{Bench, Result};

/// The variant count of each study, the options, the row's label and the target time.
type Case = (Vec<usize>, &'static str, &'static str, &'static str);

pub fn run(bench: &Bench) -> Result<()> {
    if !bench.is_selected("roc") {
        return Ok(());
    }
    // As in the survey of Patron et al. (2019): 29% have one variant, the mean is 6, and six have 50.
    let survey = (0..569).map(|study| match study {
        ..165 => 1,
        563.. => 50,
        _ => 2 + study % 12,
    });
    let cases: [Case; 7] = [
        (survey.clone().collect(), "", "569 studies of 1 to 50 variants", "1 s"),
        (vec![50; 569], "", "569 studies of 50 variants", "1 s"),
        (survey.collect(), "--site site", "569 studies of 1 to 50 variants, with the site", "-"),
        (vec![100_000], "", "one study of 100,000 variants", "-"),
        (vec![18], "--simulate", "50,000 simulated samples, 18 variants", "0.3 s"),
        (vec![50], "--simulate", "50,000 simulated samples, 50 variants", "0.3 s"),
        (vec![18], "--simulate --ridge", "50,000 simulated samples, 18 variants, a tuned ridge", "-"),
    ];
    println!("\n| `roc` | genoscore | target | heap |\n|---|--:|--:|--:|");
    for (variant_counts, options, name, target) in cases {
        std::fs::write(bench.path("studies.csv"), format_studies(&variant_counts)?)?;
        let measurement = bench.measure_genoscore(&format!("roc --studies studies.csv {options}"))?;
        println!(
            "| {name} | {:.2} s | {target} | {:.0} MB |",
            measurement.seconds, measurement.heap_megabytes
        );
    }
    Ok(())
}

/// Effects shrink in studies of over 50 variants, so that no AUC is near 1.
fn format_studies(variant_counts: &[usize]) -> Result<String> {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    let mut text =
        "phenotype,dataset,accession,control_size,case_size,risk_allele_freq,OR,model\n".to_owned();
    for (study, &count) in variant_counts.iter().enumerate() {
        let scale = (50.0 / count as f64).sqrt().min(1.0);
        for variant in 0..count {
            let frequency = random.random_range(0.02..0.98);
            let effect = scale * random.random_range(0.03..0.45);
            let ratio = f64::exp(effect);
            writeln!(
                text,
                "trait {},S{study},rs{variant},25000,25000,{frequency:.3},{ratio:.6},dominant",
                study % 219
            )?;
        }
    }
    Ok(text)
}
