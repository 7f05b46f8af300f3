//! The tables of an evaluation. A table that does not apply is written without rows, so that it replaces that
//! of an earlier run.

use crate::Result;
use crate::analysis::evaluate::{Evaluation, ScoreComparison, ScoreEvaluation};
use crate::io::writer::FloatFormat::{Exact, LnP, SixDigits};
use crate::io::writer::{Outputs, RowBuffer, Schema};
use crate::numeric::stats::{Caveat, Estimate, Metrics, Quantile, RocPoint, Stratum, Tail, TailKind};

/// Writes `metrics.tsv`, `groups.tsv`, `roc.tsv`, `quantiles.tsv`, `tails.tsv` and `comparisons.tsv`.
pub fn write_all(outputs: &mut Outputs, evaluation: &Evaluation) -> Result<()> {
    let mut tables = ScoreTables { outputs, scores: &evaluation.scores };
    let start = || Schema::default().text("SCORE");

    let schema = add_metrics_columns(start());
    tables.write("metrics.tsv", schema, |score| std::slice::from_ref(&score.metrics), push_metrics)?;

    let push_group = |row: &mut RowBuffer, (group, metrics): &(String, Metrics)| {
        push_metrics(row.push(group), metrics);
    };
    tables.write(
        "groups.tsv",
        add_metrics_columns(start().text("GROUP")),
        |score| &score.groups,
        push_group,
    )?;
    tables.write("roc.tsv", add_roc_columns(start()), |score| &score.roc, push_roc_point)?;

    let schema = add_stratum_columns(start().integer("QUANTILE").float(Exact, "SCORE_MIN SCORE_MAX"));
    tables.write("quantiles.tsv", schema, |score| &score.quantiles, push_quantile)?;

    let schema = add_stratum_columns(start().text("TAIL").float(Exact, "CUTOFF"))
        .float(SixDigits, "MODEL_RELATIVE_RISK MODEL_SHARE_OF_PEOPLE MODEL_SHARE_OF_CASES");
    tables.write("tails.tsv", schema, |score| &score.tails, push_tail)?;

    let push_row = |row: &mut RowBuffer, comparison: &ScoreComparison| {
        push_comparison(row.push(&evaluation.baseline), comparison);
    };
    let schema = add_comparison_columns(start().text("BASELINE"));
    tables.write("comparisons.tsv", schema, |score| score.comparison.as_slice(), push_row)
}

struct ScoreTables<'a> {
    outputs: &'a mut Outputs,
    scores: &'a [ScoreEvaluation],
}

impl ScoreTables<'_> {
    /// Writes a row for each item of each score: the score's name, and then the cells of `push_item`.
    fn write<T: Sync>(
        &mut self,
        suffix: &str,
        schema: Schema,
        get_items: impl Fn(&ScoreEvaluation) -> &[T],
        push_item: impl Fn(&mut RowBuffer, &T) + Sync,
    ) -> Result<()> {
        let mut items = Vec::new();
        for score in self.scores {
            items.extend(get_items(score).iter().map(|item| (&score.name, item)));
        }
        self.outputs.write_rows(suffix, schema, items.len(), |row, index| {
            let (score_name, item) = items[index];
            push_item(row.push(score_name), item);
        })
    }
}

fn format_note(is_reversed: bool, caveats: &[Caveat]) -> Option<String> {
    let direction = is_reversed.then(|| "the score points the wrong way".to_owned());
    let notes: Vec<String> = direction.into_iter().chain(caveats.iter().map(Caveat::to_string)).collect();
    (!notes.is_empty()).then(|| notes.join("; "))
}

fn add_metrics_columns(schema: Schema) -> Schema {
    let schema = schema.integer("N").float(SixDigits, "R R2 AUC AUC_LOW AUC_HIGH").float(LnP, "P");
    schema
        .integer("N_CASES N_CONTROLS")
        .float(SixDigits, "R_UNADJUSTED R2_FULL R2_NULL R2_INCREMENTAL R2_PARTIAL")
        .float(SixDigits, "R2_NAGELKERKE_FULL R2_NAGELKERKE_NULL R2_NAGELKERKE R2_LIABILITY")
        .float(SixDigits, "OR_PER_SD OR_PER_SD_LOW OR_PER_SD_HIGH SLOPE SLOPE_SE")
        .text("NOTE")
        .float(SixDigits, "AUC_NULL AUC_FULL AUC_INCREMENTAL")
}

fn push_metrics(row: &mut RowBuffer, metrics: &Metrics) {
    row.push(metrics.sample_count)
        .push(metrics.r)
        .push(metrics.r2)
        .push_estimate(metrics.auc)
        .push(metrics.p);
    row.push(metrics.case_count).push(metrics.case_count.map(|case_count| metrics.sample_count - case_count));
    row.push(metrics.r_unadjusted).push(metrics.r2_full).push(metrics.r2_null);
    row.push(metrics.r2_incremental).push(metrics.r2_partial);
    row.push(metrics.nagelkerke_full).push(metrics.nagelkerke_null).push(metrics.nagelkerke_incremental);
    row.push(metrics.liability_r2).push_estimate(metrics.odds_ratio_per_sd);
    row.push(metrics.slope).push(metrics.slope_se);
    row.push(format_note(metrics.is_negatively_correlated(), &metrics.caveats));
    row.push_all(metrics.auc_models.map_or([f64::NAN; 3], |auc| [auc.null, auc.full, auc.get_increment()]));
}

pub(super) fn add_roc_columns(schema: Schema) -> Schema {
    schema.float(Exact, "THRESHOLD").float(SixDigits, "FPR TPR")
}

pub(super) fn push_roc_point(row: &mut RowBuffer, point: &RocPoint) {
    row.push(point.threshold).push(point.false_positive_rate).push(point.true_positive_rate);
}

fn add_stratum_columns(schema: Schema) -> Schema {
    let schema = schema.integer("N").float(SixDigits, "MEAN MEAN_SE").integer("N_CASES");
    schema.float(SixDigits, "SHARE_OF_CASES SHARE_OF_CONTROLS RISK OR OR_LOW OR_HIGH")
}

fn push_stratum(row: &mut RowBuffer, stratum: &Stratum) {
    row.push(stratum.sample_count).push(stratum.mean).push(stratum.mean_se).push(stratum.case_count);
    row.push(stratum.fraction_of_cases).push(stratum.fraction_of_controls).push(stratum.risk);
    row.push_estimate(stratum.odds_ratio);
}

fn push_quantile(row: &mut RowBuffer, quantile: &Quantile) {
    push_stratum(row.push(quantile.number).push_all(quantile.range), &quantile.observed);
}

fn push_tail(row: &mut RowBuffer, tail: &Tail) {
    row.push(match tail.kind {
        TailKind::TopPercent(percent) => format!("top_{percent}%"),
        TailKind::TimesMeanRisk(multiple) => format!("risk_{multiple}x"),
    });
    push_stratum(row.push(tail.cutoff), &tail.observed);
    row.push(tail.model.map(|model| model.relative_risk));
    row.push(tail.model.map(|model| model.fraction_of_population));
    row.push(tail.model.map(|model| model.fraction_of_cases));
}

fn add_comparison_columns(schema: Schema) -> Schema {
    let schema =
        schema.float(SixDigits, "R2_DIFF R2_DIFF_LOW R2_DIFF_HIGH R2_DIFF_SE").float(LnP, "P_BOOTSTRAP");
    let schema =
        schema.float(SixDigits, "AUC_DIFF AUC_DIFF_LOW AUC_DIFF_HIGH AUC_DIFF_SE").float(LnP, "P_DELONG");
    let schema = schema.float(SixDigits, "CHISQ_SCORE_ADDS").float(LnP, "P_SCORE_ADDS");
    let schema = schema.float(SixDigits, "CHISQ_BASELINE_ADDS").float(LnP, "P_BASELINE_ADDS");
    let schema = schema.float(SixDigits, "KFOLD_R2_DIFF KFOLD_T");
    schema.float(LnP, "P_KFOLD_ONE_SIDED P_KFOLD_TWO_SIDED").text("NOTE")
}

fn push_comparison(row: &mut RowBuffer, comparison: &ScoreComparison) {
    let ScoreComparison { bootstrap, auc, k_fold, .. } = *comparison;
    let interval = bootstrap.map(|test| test.interval);
    row.push_estimate(comparison.r2_difference.map(|value| Estimate { value, interval }));
    row.push(bootstrap.map(|test| test.se)).push(bootstrap.and_then(|test| test.p));
    row.push_estimate(auc.map(|test| test.difference));
    row.push(auc.and_then(|test| test.se)).push(auc.and_then(|test| test.p));
    for test in [comparison.score_adds, comparison.baseline_adds] {
        row.push(test.map(|test| test.chi_squared)).push(test.map(|test| test.p));
    }
    row.push(k_fold.map(|test| test.mean)).push(k_fold.map(|test| test.t));
    row.push(k_fold.map(|test| test.p_one_sided)).push(k_fold.map(|test| test.p_two_sided));
    row.push(format_note(false, &comparison.caveats));
}
