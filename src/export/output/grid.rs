//! The tables of a threshold search.

use super::evaluation;
use super::weights::{MatchedWeights, ScoringMetadata};
use crate::Result;
use crate::analysis::clumping::Clumping;
use crate::analysis::grid::{Cell, CellThresholds, Grid, Model};
use crate::base::sample::Samples;
use crate::io::table::Gwas;
use crate::io::writer::FloatFormat::{Exact, SixDigits};
use crate::io::writer::{Outputs, RowBuffer, Schema};

/// Writes `grid.tsv`, `summary.tsv`, `weights.tsv`, `scores.tsv`, and the evaluation of the held-out scores.
pub fn write_tables(
    outputs: &mut Outputs,
    metadata: &ScoringMetadata,
    samples: &Samples,
    gwas: &Gwas,
    clumping: &Clumping,
    grid: &Grid,
) -> Result<()> {
    write_cells(outputs, grid)?;
    write_summary(outputs, grid)?;
    let Grid { weights, frequencies, .. } = grid;
    let name = &grid.models[grid.best_index].model.full_name();
    let model = MatchedWeights { name, gwas, variants: &clumping.panel.variants, weights, frequencies };
    model.write_weights(outputs, metadata)?;
    model.write_scores(outputs, samples, &grid.scores)?;
    evaluation::write_all(outputs, &grid.evaluation)
}

fn create_cell_schema() -> Schema {
    Schema::default().text("MODEL").float(Exact, "THRESHOLD THRESHOLD_HIGH").integer("N_VARIANTS")
}

fn push_cell(row: &mut RowBuffer, model: &Model, cell: Cell) {
    let CellThresholds { low, high } = model.get_thresholds(cell);
    row.push(model.name()).push(low).push(high).push(model.count_variants(cell));
}

fn write_cells(outputs: &mut Outputs, grid: &Grid) -> Result<()> {
    let mut cells = Vec::new();
    for result in &grid.models {
        cells.extend((0..result.correlations.len()).map(|cell_index| (result, cell_index)));
    }
    let schema = create_cell_schema().float(SixDigits, "R2 R").text("SET");
    outputs.write_rows("grid.tsv", schema, cells.len(), |row, row_index| {
        let (result, cell_index) = cells[row_index];
        let r = Some(result.correlations[cell_index]).filter(|r| !r.is_nan()).unwrap_or(0.0);
        push_cell(row, &result.model, result.model.get_cell(cell_index));
        row.push(r * r).push(r).push(&result.model.set);
    })
}

fn write_summary(outputs: &mut Outputs, grid: &Grid) -> Result<()> {
    let schema = create_cell_schema().float(SixDigits, "R2 R2_TUNED R AUC AUC_TUNED SLOPE_TUNED");
    let schema = schema.integer("N").text("SET").integer("WINNER");
    outputs.write_rows("summary.tsv", schema, grid.models.len(), |row, index| {
        let result = &grid.models[index];
        push_cell(row, &result.model, result.cell);
        row.push(result.r2).push(result.get_max_r2()).push(result.held_out.r);
        row.push_all([result.held_out.auc, result.tuned.auc].map(|auc| auc.map(|auc| auc.value)));
        row.push(result.tuned.slope).push(result.held_out.sample_count);
        row.push(&result.model.set).push(index == grid.best_index);
    })
}
