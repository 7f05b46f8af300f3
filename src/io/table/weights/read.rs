//! Reads one weights file, and validates its scores.

use foldhash::HashMap;
use rayon::prelude::*;

use super::columns::WeightColumnNames;
use super::parser::{WeightBatch, WeightColumn, WeightParser};
use super::{GeneticModel, Score, Weights};
use crate::base::variant::Chrom;
use crate::io::liftover::Chain;
use crate::io::table::reader::{
    Row, SCORE_ID_KEYS, TableInput, TableReader, get_file_stem, second_score_fault,
};
use crate::io::table::variants::{ScaleCheck, VariantTable};
use crate::{Context, Result};

/// The amount of text that is parsed before its row-major weights are transposed into the scores.
const BYTES_PER_TRANSPOSE: usize = 1 << 26;

impl Weights {
    /// Reads one table, with the errors of [`Self::read_all`].
    pub fn read(
        input: impl Into<TableInput>,
        names: &WeightColumnNames,
        context: &Context<'_>,
    ) -> Result<Self> {
        Self::read_lifted(&input.into(), names, None, context)
    }

    pub(super) fn read_lifted(
        input: &TableInput,
        names: &WeightColumnNames,
        chain: Option<&Chain>,
        context: &Context<'_>,
    ) -> Result<Self> {
        let reader = TableReader::open(input, context.level, |header| names.is_header(header))?;
        let specified = [names.weights.first(), names.variant.effect_allele.as_ref()];
        let mut table = VariantTable::new(reader, "`weight_cols`", names.weights.first(), &specified)?;
        let parser = WeightParser::new(&mut table, names, chain)?;
        if table.vcf.is_none() {
            table.reader.require_single_score();
        }
        let mut file = Self::from_columns(&table, &parser);
        file.read_rows(&mut table, &parser, context)?;
        // Per-genotype weights have no single scale.
        if !file.models.contains(&GeneticModel::PerGenotype) {
            file.check_scales(&table, &parser.weights, names, context)?;
        }
        let declared_count = table.reader.find_metadata("variantsnumber numberofvariants");
        if let Some(Ok(row_count)) = declared_count.map(|count| count.parse::<usize>())
            && row_count != file.rows.len()
        {
            // Users remove rows from these files, but an edited file still ends with a line feed.
            table.reader.check_last_row(|_| row_count < file.rows.len())?;
            file.description += &format!(". Its header says that it has {row_count} rows");
        }
        Ok(file)
    }

    /// Weights with their names and description, and no rows.
    fn from_columns(table: &VariantTable, parser: &WeightParser<'_>) -> Self {
        let VariantTable { reader, header, .. } = table;
        let to_score_name = |column: &WeightColumn| {
            let name = header.get_name(column.index);
            let name = name.strip_prefix("effect_weight_").unwrap_or(&name);
            if header.len() == 0 { name.replace("column ", "SCORE") } else { name.to_owned() }
        };
        let mut names: Vec<_> = parser.weights.iter().map(to_score_name).collect();
        let weights = match &parser.weights[..] {
            [single] if single.is_ratio => format!("the logarithm of {}", header.get_name(single.index)),
            [single] if header.has_key(single.index, "dosage0weight") => "by genotype".to_owned(),
            [single] => header.get_name(single.index),
            _ => format!("{} columns, {} to {}", names.len(), names[0], names[names.len() - 1]),
        };
        if let [name] = &mut names[..] {
            *name = reader.find_metadata(SCORE_ID_KEYS).unwrap_or_else(|| get_file_stem(reader.path()));
        }
        let columns = &parser.variant.columns;
        let format = table.describe_format();
        let effect = columns.describe_effect(header).unwrap_or_default();
        let key =
            columns.chrom.and(columns.pos).or(columns.id).map_or("ID".into(), |key| header.get_name(key));
        let liftover_note = &parser.variant.liftover_note;
        Self {
            path: reader.path().to_owned(),
            scores: names.into_iter().map(|name| Score { name, weights: Vec::new() }).collect(),
            build: parser.variant.build.clone(),
            description: format!("{format}{effect}, weights {weights}, matched by {key}{liftover_note}"),
            ..Self::default()
        }
    }

    fn read_rows(
        &mut self,
        table: &mut VariantTable,
        parser: &WeightParser<'_>,
        context: &Context<'_>,
    ) -> Result<()> {
        let mut section_starts = Vec::new();
        let mut ratio_rows = Vec::new();
        let mut has_more = true;
        while has_more {
            let mut weight_batches = Vec::new();
            let append = |batch: WeightBatch, first_line| {
                section_starts.extend(batch.section_starts.iter().map(|row| row + self.rows.len()));
                ratio_rows.extend(batch.ratio_rows.iter().map(|row| row + self.rows.len()));
                self.rows.append(&batch.rows, first_line);
                self.models.extend_from_slice(&batch.models);
                self.per_genotype.extend_from_slice(&batch.per_genotype);
                weight_batches.push(batch.weights);
            };
            let parse = |batch: &mut WeightBatch, row: &Row<'_>| parser.parse_row(batch, row);
            has_more = table.read_next_rows(BYTES_PER_TRANSPOSE, context, parse, append)?;
            self.append_weights(&weight_batches);
        }
        if !section_starts.is_empty() {
            self.check_sections(&section_starts)?;
        }
        self.log_transform_ratios(ratio_rows);
        Ok(())
    }

    /// Transposes row-major `batches` into the scores, in parallel.
    fn append_weights(&mut self, batches: &[Vec<f64>]) {
        /// One cache line of each row.
        const SCORES_PER_TASK: usize = 8;
        let score_count = self.scores.len();
        let row_count = batches.iter().map(Vec::len).sum::<usize>() / score_count;
        self.scores.par_chunks_mut(SCORES_PER_TASK).enumerate().for_each(|(task_index, scores)| {
            for score in &mut *scores {
                score.weights.reserve(row_count);
            }
            for batch in batches {
                for (column, score) in (task_index * SCORES_PER_TASK..).zip(&mut *scores) {
                    score.weights.extend(batch.chunks_exact(score_count).map(|row| row[column]));
                }
            }
        });
    }

    /// Fails if the sections that begin at the rows `starts`, after repeated headers, are not parts of one score.
    fn check_sections(&self, starts: &[usize]) -> Result<()> {
        let find_section = |row| starts.partition_point(|&start| start <= row);
        let mut first_rows = HashMap::default();
        let mut first_sections = HashMap::default();
        let mut shared_chroms = HashMap::default();
        for row in (0..self.rows.len()).filter(|&row| self.rows.get_unscorable_reason(row).is_none()) {
            let fail =
                |evidence| Err(second_score_fault(evidence).at_line(&self.path, self.rows.lines[row].into()));
            let section = find_section(row);
            let variant = self.rows.variants.get(row);
            let key = (self.rows.hash_key(row), variant.reference, variant.alternate);
            let first_row = *first_rows.entry(key).or_insert(row);
            let differs = |score: &Score| score.weights[first_row] != score.weights[row];
            if find_section(first_row) != section && self.scores.iter().any(differs) {
                return fail("after a repeated header, this variant has another weight");
            }
            // Consecutive parts of one sorted score share at most the chromosome at their boundary.
            let first_section = *first_sections.entry(variant.chrom).or_insert(section);
            if variant.chrom != Chrom::UNKNOWN
                && first_section != section
                && *shared_chroms.entry((first_section, section)).or_insert(variant.chrom) != variant.chrom
            {
                return fail("after a repeated header, the chromosomes start again");
            }
        }
        Ok(())
    }

    /// Authors label both ratios and their logarithms as "OR", so the values in the labeled `rows` decide: ratios are
    /// never negative, and most are not near 0.
    fn log_transform_ratios(&mut self, mut rows: Vec<usize>) {
        let weights = &mut self.scores[0].weights;
        rows.retain(|&row| weights[row] != 0.0);
        let large_count = rows.iter().filter(|&&row| weights[row] > 0.7).count();
        let is_unweighted = rows.iter().all(|&row| weights[row] == 1.0);
        if 2 * large_count > rows.len() && !is_unweighted && rows.iter().all(|&row| weights[row] > 0.0) {
            self.description +=
                &format!(". {} weights are odds or hazard ratios, and were logged", rows.len());
            for row in rows {
                weights[row] = libm::log(weights[row]);
            }
        }
    }

    /// Fails if a score contradicts the scale of its column. For an additive column that `names` specifies, it warns.
    fn check_scales(
        &self,
        table: &VariantTable,
        columns: &[WeightColumn],
        names: &WeightColumnNames,
        context: &Context<'_>,
    ) -> Result<()> {
        let header = &table.header;
        let verify = |(score, column): (&Score, &WeightColumn)| {
            let additive_remedy = if column.is_ratio {
                "rename the column to BETA"
            } else {
                "specify the column with `weight_cols`"
            };
            let check = ScaleCheck {
                name: &header.get_name(column.index),
                is_log_transformed: column.is_ratio,
                tested_scale: column.tested_scale,
                ratio_remedy: "rename the column to OR",
                additive_remedy,
            };
            Some((check.verify_effects(score.weights.iter().copied()).err()?, column.is_ratio))
        };
        let faults: Vec<_> = self.scores.par_iter().zip(columns).filter_map(verify).collect();
        for (fault, is_ratio) in faults {
            if is_ratio || !names.specifies_columns(table) {
                return Err(fault.in_file(&self.path));
            }
            let consequence = "They are used as written, because `weight_cols` specifies the column";
            context.observer.warn(&format!("{}: {}. {consequence}", self.path.display(), fault.problem));
        }
        Ok(())
    }
}
