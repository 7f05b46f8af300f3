//! The tables of predicted ROC curves and of expected accuracy.

use rayon::prelude::*;

use super::evaluation::{add_roc_columns, push_roc_point};
use crate::Result;
use crate::analysis::forecast::power::ExpectedAccuracy;
use crate::analysis::forecast::{Population, Prediction};
use crate::io::writer::FloatFormat::{Exact, LnP, SixDigits};
use crate::io::writer::{ColumnType, Outputs, RowBuffer, Schema, Value};
use crate::numeric::stats::{AucTest, Caveat};

/// A table with any number of rows for each study.
pub(crate) struct StudyTable {
    pub suffix: &'static str,
    /// Adds the columns after `STUDY`.
    add_columns: fn(Schema) -> Schema,
    /// Pushes and ends one study's rows.
    pub push_rows: fn(&mut RowBuffer, &Prediction),
}

/// One row per study.
pub(crate) const METRICS: StudyTable =
    StudyTable { suffix: "metrics.tsv", add_columns: add_metrics_columns, push_rows: push_metrics };
/// One row per vertex of the predicted curve.
pub(crate) const CURVES: StudyTable =
    StudyTable { suffix: "roc.tsv", add_columns: add_roc_columns, push_rows: push_curve };
/// One row per variant. The table is itself a valid list of studies.
pub(crate) const VARIANTS: StudyTable =
    StudyTable { suffix: "variants.tsv", add_columns: add_variant_columns, push_rows: push_variants };
/// One row per term of a simulation's regression.
pub(crate) const COEFFICIENTS: StudyTable =
    StudyTable { suffix: "coefficients.tsv", add_columns: add_term_columns, push_rows: push_terms };
/// One row per observed score.
const COMPARISONS: StudyTable =
    StudyTable { suffix: "comparisons.tsv", add_columns: add_observed_columns, push_rows: push_observed };
/// One row per simulated sample. Studies have different variants, so all genotypes share one column.
const POPULATIONS: StudyTable = StudyTable {
    suffix: "population.tsv",
    add_columns: |schema| add_sample_columns(schema).text("GENOTYPES"),
    push_rows: push_joined_genotypes,
};

impl StudyTable {
    pub fn create_schema(&self) -> Schema {
        (self.add_columns)(Schema::default().text("STUDY"))
    }

    fn write(&self, outputs: &mut Outputs, predictions: &[Prediction]) -> Result<()> {
        let mut table = outputs.create_table(self.suffix, self.create_schema())?;
        let empty_buffer = table.create_buffer();
        let fill_buffer = |prediction| {
            let mut rows = empty_buffer.clone();
            (self.push_rows)(&mut rows, prediction);
            rows
        };
        // Generating a population uses rayon, which the tasks of `map_in_order` must not.
        for predictions in predictions.chunks(2 * rayon::current_num_threads()) {
            for rows in predictions.par_iter().map(fill_buffer).collect::<Vec<_>>() {
                table.append(&rows)?;
            }
        }
        outputs.add_table(table)
    }
}

/// Writes every table of `roc`. A table that does not apply is written without rows, so that it replaces that
/// of an earlier run.
pub fn write_all(outputs: &mut Outputs, predictions: &[Prediction], includes_population: bool) -> Result<()> {
    for table in [METRICS, CURVES, VARIANTS, COEFFICIENTS, COMPARISONS] {
        table.write(outputs, predictions)?;
    }
    let predictions = if includes_population { predictions } else { &[] };
    if let [single] = predictions
        && let Some(population) = single.generate_population()
    {
        let push_row = |row: &mut RowBuffer, index| push_genotypes(row, &population, index);
        return outputs.write_rows(
            POPULATIONS.suffix,
            create_genotype_schema(single),
            population.y.len(),
            push_row,
        );
    }
    POPULATIONS.write(outputs, predictions)
}

fn add_sample_columns(schema: Schema) -> Schema {
    schema.text("IID").integer("CASE").text("SPLIT")
}

fn push_simulated_sample(row: &mut RowBuffer, population: &Population, sample_index: usize) {
    let split = if population.test.binary_search(&(sample_index as u32)).is_ok() { "test" } else { "train" };
    row.push(itoa::Buffer::new().format(sample_index + 1))
        .push(population.y[sample_index] == 1.0)
        .push(split);
}

/// The schema of one study's simulated population, with a column per variant.
pub(crate) fn create_genotype_schema(prediction: &Prediction) -> Schema {
    let ids = prediction.study.variants.iter().map(|variant| &variant.id);
    add_sample_columns(Schema::default()).columns(ColumnType::Integer, ids)
}

/// Pushes the cells of [`create_genotype_schema`].
pub(crate) fn push_genotypes(row: &mut RowBuffer, population: &Population, sample_index: usize) {
    push_simulated_sample(row, population, sample_index);
    row.push_all(population.features.iter().map(|features| features[sample_index]));
}

fn push_joined_genotypes(rows: &mut RowBuffer, prediction: &Prediction) {
    let Some(population) = prediction.generate_population() else { return };
    let mut joined = vec![b','; (2 * population.features.len()).saturating_sub(1)];
    for sample_index in 0..population.y.len() {
        for (digit, features) in joined.iter_mut().step_by(2).zip(&population.features) {
            *digit = b'0' + features[sample_index];
        }
        push_simulated_sample(rows.push(&prediction.study.name), &population, sample_index);
        rows.push(&joined[..]).end_row();
    }
}

fn add_metrics_columns(schema: Schema) -> Schema {
    let schema = schema.float(SixDigits, "AUC H2_PAWITAN H2_AUC").text("PHENOTYPE");
    let schema = schema.integer("N_VARIANTS N_CASES N_CONTROLS").float(SixDigits, "VARIANCE").text("METHOD");
    schema.float(SixDigits, "AUC_EXACT AUC_LOW AUC_HIGH LAMBDA AUC_CV")
}

fn push_metrics(row: &mut RowBuffer, prediction: &Prediction) {
    let study = &prediction.study;
    let auc = prediction.curve().auc;
    let (method, ridge) = match prediction.simulation.as_ref().map(|simulation| simulation.classifier.ridge) {
        None => ("exact", None),
        Some(None) => ("logistic", None),
        Some(ridge) => ("ridge", ridge),
    };
    row.push(&study.name).push(auc.value).push(study.compute_h2_pawitan()).push(prediction.compute_h2_auc());
    row.push(&study.phenotype).push(study.variants.len());
    row.push(study.sizes.map(|sizes| sizes.cases)).push(study.sizes.map(|sizes| sizes.controls));
    row.push(study.compute_variance())
        .push(method)
        .push(prediction.exact.auc.value)
        .push_interval(auc.interval);
    row.push(ridge.map(|ridge| ridge.lambda)).push(ridge.map(|ridge| ridge.auc)).end_row();
}

fn push_curve(rows: &mut RowBuffer, prediction: &Prediction) {
    for point in &prediction.curve().points {
        push_roc_point(rows.push(&prediction.study.name), point);
        rows.end_row();
    }
}

fn add_variant_columns(schema: Schema) -> Schema {
    schema.text("ID").float(Exact, "RISK_ALLELE_FREQ OR").text("MODEL").float(SixDigits, "WEIGHT")
}

fn push_variants(rows: &mut RowBuffer, Prediction { study, .. }: &Prediction) {
    for variant in &study.variants {
        rows.push(&study.name).push(&variant.id).push(variant.frequency).push(variant.odds_ratio);
        rows.push(variant.coding.name()).push(variant.compute_weight()).end_row();
    }
}

fn add_term_columns(schema: Schema) -> Schema {
    let schema = schema.text("TERM").float(SixDigits, "COEFFICIENT");
    schema.integer("RISK_IN_CONTROLS OTHER_IN_CONTROLS RISK_IN_CASES OTHER_IN_CASES")
}

fn push_terms(rows: &mut RowBuffer, Prediction { study, simulation, .. }: &Prediction) {
    let Some((simulation, sizes)) = simulation.as_ref().zip(study.sizes) else { return };
    rows.push(&study.name).push("(intercept)").push(simulation.classifier.intercept);
    rows.push_all([Value::Missing; 4]).end_row();
    for (variant, coefficient) in study.variants.iter().zip(&simulation.classifier.coefficients) {
        let [controls, cases] = variant.compute_allele_counts(sizes);
        rows.push(&study.name).push(&variant.id).push(coefficient);
        rows.push_all([controls.risk, controls.other, cases.risk, cases.other]).end_row();
    }
}

fn add_observed_columns(schema: Schema) -> Schema {
    schema
        .text("SCORE")
        .integer("N_CASES N_CONTROLS")
        .float(SixDigits, "AUC_PREDICTED AUC_OBSERVED AUC_OBSERVED_LOW AUC_OBSERVED_HIGH")
        .float(SixDigits, "AUC_DIFF AUC_DIFF_LOW AUC_DIFF_HIGH AUC_DIFF_SE")
        .float(LnP, "P_DELONG")
        .text("NOTE")
}

fn push_observed(rows: &mut RowBuffer, prediction: &Prediction) {
    for observed in &prediction.observed {
        let AucTest { difference, se, p, .. } = observed.test;
        let caveat = if se.is_none() { Caveat::SingleCaseOrControl } else { Caveat::NoVariance };
        rows.push(&prediction.study.name).push(&observed.score_name);
        rows.push(observed.case_count).push(observed.control_count).push(prediction.curve().auc.value);
        rows.push_estimate(Some(observed.curve.auc)).push_estimate(Some(difference));
        rows.push(se).push(p).push(p.is_none().then(|| caveat.to_string())).end_row();
    }
}

/// Writes `power.tsv`.
pub fn write_power(outputs: &mut Outputs, forecasts: &[ExpectedAccuracy]) -> Result<()> {
    let schema = Schema::default().integer("N").text("MODEL").float(Exact, "ENRICHMENT");
    let schema = schema.float(SixDigits, "THRESHOLD THRESHOLD_HIGH N_VARIANTS R R2 AUC SLOPE");
    outputs.write_rows("power.tsv", schema, forecasts.len(), |row, index| {
        let expected = &forecasts[index];
        row.push(expected.sample_count).push(expected.design.name()).push(expected.design.enrichment);
        row.push(expected.threshold)
            .push(expected.threshold_high)
            .push(expected.variant_count)
            .push(expected.r);
        row.push(expected.auc.is_none().then_some(expected.r * expected.r))
            .push(expected.auc)
            .push(expected.slope);
    })
}
