//! The weights of all candidates from one GWAS.
//!
//! The many cells of the threshold models are tuned from the grid's sums. The *base models* are the candidates
//! that are scored per sample, and so can be stacked: every score of the other methods, and a few cells.

use std::ops::Range;

use rayon::prelude::*;

use super::context::ComparisonContext;
use super::methods::{FitStage, MethodScores};
use super::{STACK, StackTerm, TunedSetting};
use crate::Result;
use crate::analysis::grid::{
    Cell, CellThresholds, FoldSums, Model, ModelCell, ModelSums, SearchData, ThresholdGrid,
};
use crate::compute::harmonize::WeightedMatch;
use crate::io::table::{Gwas, Score};
use crate::numeric::kernel::LANES;
use crate::numeric::linalg::DenseMatrix;

/// The thresholds that are stacked. Their scores nearly span those of the thresholds between them.
const STACKING_THRESHOLDS: [f64; 11] = [5e-8, 1e-6, 1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0];

pub enum Candidate {
    Cell(ModelCell),
    /// An index into the base models.
    BaseModel(usize),
    /// A coefficient for each base model's scaled score.
    Stack(Vec<f64>),
}

enum BaseModel {
    Score(Score),
    Cell(ModelCell),
}

/// A method other than the threshold models and the stack.
pub struct FittedMethod {
    pub base_models: Range<usize>,
    pub failure: Option<String>,
}

pub struct CandidateSet<'a> {
    pub comparison: &'a ComparisonContext<'a>,
    pub grid: ThresholdGrid,
    pub methods: Vec<FittedMethod>,
    base_models: Vec<BaseModel>,
    /// The divisor that makes each base model's score comparable between candidate sets. 0 for a constant score.
    pub scales: Vec<f64>,
}

impl<'a> CandidateSet<'a> {
    pub fn new(
        comparison: &'a ComparisonContext<'a>,
        gwas: &Gwas,
        grid: ThresholdGrid,
        stage: FitStage,
    ) -> Result<Self> {
        let mut methods = Vec::new();
        let mut base_models = Vec::new();
        for MethodScores { scores, failure } in
            comparison.fitter.fit_methods(gwas, stage, comparison.data.context)?
        {
            methods.push(FittedMethod {
                base_models: base_models.len()..base_models.len() + scores.len(),
                failure,
            });
            base_models.extend(scores.into_iter().map(BaseModel::Score));
        }
        for (model_index, model) in grid.models.iter().enumerate() {
            for index in model.thresholds.find_nearest(&STACKING_THRESHOLDS) {
                // A 1D score is the sum of both groups' scores, so a 2D model need vary only its priority group.
                let [high_index, low_index] = if model.set.is_some() { [index, 0] } else { [0, index] };
                base_models
                    .push(BaseModel::Cell(ModelCell { model_index, cell: Cell { high_index, low_index } }));
            }
        }
        let mut set = Self { comparison, grid, methods, base_models, scales: Vec::new() };
        let scales =
            set.base_models.par_iter().map(|base| comparison.compute_scale(&set.compute_base_weights(base)));
        set.scales = scales.collect();
        Ok(set)
    }

    /// The threshold models, the other methods and the stack: the order of every list of methods.
    pub fn list_method_names(&self) -> Vec<String> {
        let others = self.comparison.fitter.methods.iter().map(|method| method.name()).chain([STACK]);
        self.grid.models.iter().map(Model::full_name).chain(others.map(str::to_owned)).collect()
    }

    fn format_base_name(&self, index: usize) -> String {
        match self.base_models[index] {
            BaseModel::Score(ref score) => score.name.clone(),
            BaseModel::Cell(ModelCell { model_index, cell }) => {
                let model = &self.grid.models[model_index];
                let CellThresholds { low, high } = model.get_thresholds(cell);
                format!("{}:{low:?}{}", model.full_name(), high.map_or_default(|high| format!(":{high:?}")))
            }
        }
    }

    pub fn describe_setting(&self, candidate: &Candidate) -> TunedSetting {
        match *candidate {
            Candidate::Cell(ModelCell { model_index, cell }) => {
                TunedSetting::Thresholds(self.grid.models[model_index].get_thresholds(cell))
            }
            Candidate::BaseModel(index) => {
                let is_only_score =
                    self.methods.iter().any(|method| method.base_models == (index..index + 1));
                if is_only_score {
                    TunedSetting::Fixed
                } else {
                    TunedSetting::Score(self.format_base_name(index))
                }
            }
            Candidate::Stack(ref coefficients) => {
                let used = (0..coefficients.len()).filter(|&index| coefficients[index] != 0.0);
                let describe_term = |index| StackTerm {
                    name: self.format_base_name(index),
                    coefficient: coefficients[index] / self.scales[index],
                };
                TunedSetting::Stack(used.map(describe_term).collect())
            }
        }
    }

    /// The nonzero weights of `candidate`, in the cohort's order.
    pub fn compute_weights(&self, candidate: &Candidate) -> Vec<WeightedMatch> {
        match *candidate {
            Candidate::Cell(cell) => self.compute_base_weights(&BaseModel::Cell(cell)),
            Candidate::BaseModel(index) => self.compute_base_weights(&self.base_models[index]),
            Candidate::Stack(ref coefficients) => self.to_sparse(&self.combine_weights(coefficients)),
        }
    }

    fn compute_base_weights(&self, base: &BaseModel) -> Vec<WeightedMatch> {
        match *base {
            BaseModel::Score(ref score) => self.to_sparse(&score.weights),
            BaseModel::Cell(cell) => {
                self.grid.compute_weights(cell).into_iter().filter(|term| term.weight != 0.0).collect()
            }
        }
    }

    /// `weights` has one element per match of the fitter, or none.
    fn to_sparse(&self, weights: &[f64]) -> Vec<WeightedMatch> {
        let nonzero =
            self.comparison.fitter.matches.iter().zip(weights).filter(|(_, weight)| **weight != 0.0);
        nonzero.map(|(variant_match, &weight)| variant_match.with_weight(weight)).collect()
    }

    /// The weight per match of a linear combination of the base models' scaled scores.
    fn combine_weights(&self, coefficients: &[f64]) -> Vec<f64> {
        let matches = &self.comparison.fitter.matches;
        let mut sums = vec![0.0; matches.len()];
        for ((base, scale), &coefficient) in self.base_models.iter().zip(&self.scales).zip(coefficients) {
            if coefficient == 0.0 {
                continue;
            }
            let mut index = 0;
            for WeightedMatch { variant_match, weight } in self.compute_base_weights(base) {
                index +=
                    matches[index..].iter().take_while(|other| other.variant < variant_match.variant).count();
                sums[index] += weight * coefficient / scale;
            }
        }
        sums
    }

    /// One column per base model: its centered and scaled score over the study.
    pub fn score_base_models(&self) -> Result<DenseMatrix> {
        let SearchData { panel, study, context, .. } = self.comparison.data;
        let mut matrix = DenseMatrix::default();
        // Weights are large, so only as many lists exist at once as the widest kernel takes.
        for (batch, scales) in self.base_models.chunks(LANES).zip(self.scales.chunks(LANES)) {
            let weights: Vec<_> = batch.par_iter().map(|base| self.compute_base_weights(base)).collect();
            for (scores, &scale) in panel.compute_scores(&weights, context)?.iter().zip(scales) {
                let mut scores = study.select_values(scores);
                let mean = scores.iter().sum::<f64>() / scores.len() as f64;
                for score in &mut scores {
                    *score = if scale > 0.0 { (*score - mean) / scale } else { 0.0 };
                }
                matrix.push_column(&scores);
            }
        }
        Ok(matrix)
    }

    /// Appends to the `sums` of `fold` one score list per method, then one of all base models.
    pub fn append_base_model_sums(&self, scores: &DenseMatrix, fold: usize, sums: &mut FoldSums) {
        let SearchData { split, columns, context, .. } = self.comparison.data;
        let indices = split.find_indices(|other| other == fold);
        let all_sums = ModelSums::from_scores(scores, columns, &indices, context.level);
        for method in &self.methods {
            sums.models.push(all_sums.select_scores(method.base_models.clone(), columns.column_count()));
        }
        sums.models.push(all_sums);
    }

    /// The sums of all candidates on each of `folds`, which this set's GWAS must have excluded.
    pub fn compute_fold_sums(&self, scores: &DenseMatrix, folds: &[usize]) -> Result<Vec<FoldSums>> {
        let grid_sums = self.grid.compute_sums(self.comparison.data, folds)?;
        let complete_sums = |&fold: &usize| {
            let mut sums = grid_sums[fold].clone();
            self.append_base_model_sums(scores, fold, &mut sums);
            sums
        };
        Ok(folds.par_iter().map(complete_sums).collect())
    }
}
