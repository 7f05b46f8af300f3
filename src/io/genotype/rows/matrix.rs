//! Packs a caller's numeric genotype matrix into rows.

use std::ops::Range;

use super::stored::{RowWriter, StoredRows};
use crate::base::parallel::map_in_order;
use crate::base::simd_level::SimdLevel;
use crate::base::variant::{Variant, Variants};
use crate::numeric::kernel::codec::import::{self, DOSAGE_DENOMINATOR, DosageValue, INVALID};
use crate::numeric::kernel::{LANES, OwnedRow};
use crate::{Context, Fault, Result};

/// The memory layout of a genotype matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Variant-major: all samples of the first variant, then all of the second.
    ByVariant,
    /// Sample-major: all variants of the first sample, then all of the second.
    BySample,
}

/// Variants and their packed genotypes: two bits per hard call, or four bytes per dosage.
#[derive(Clone)]
pub struct Matrix {
    pub(crate) variants: Variants,
    pub(crate) rows: StoredRows,
}

impl Matrix {
    /// Packs `values`, the ALT allele dosage of each sample at each variant, in parallel.
    ///
    /// # Errors
    /// Fails if the length of `values` is not a positive multiple of the number of variants, a variant is
    /// multiallelic, or a value is neither from 0 to 2 nor missing (NaN or a negative integer).
    pub fn new<T: DosageValue>(
        variants: Variants,
        values: &[T],
        order: Order,
        context: &Context<'_>,
    ) -> Result<Self> {
        let variant_count = variants.len();
        let sample_count = values.len() / variant_count.max(1);
        if sample_count == 0 || sample_count * variant_count != values.len() {
            let problem =
                format!("{} genotypes do not form a matrix of {variant_count} variants", values.len());
            return Err(Fault::new(problem, "Provide one genotype per sample and variant").into());
        }
        let is_unsupported = |variant: &Variant<'_>| variant.is_multiallelic() || variant.counted_allele != 1;
        if let Some(variant) = variants.iter().find(is_unsupported) {
            let problem = format!("variant {} does not count a single ALT allele", variant.format_label());
            return Err(Fault::new(problem, "List one variant per ALT allele").into());
        }

        let variants_per_task = match order {
            Order::ByVariant => (1 << 20) / sample_count + 1,
            Order::BySample => 256 / size_of::<T>(),
        };
        let packer = MatrixPacker { values, variant_count, sample_count, order, level: context.level };
        let pack = |first: usize| {
            context.check_cancelled()?;
            let writer = packer.pack_rows(first..variant_count.min(first + variants_per_task));
            writer.ok_or_else(|| packer.describe_invalid_value(&variants).into())
        };
        let mut rows = StoredRows::new(sample_count);
        map_in_order((0..variant_count).step_by(variants_per_task).map(Ok), pack, |writer| {
            rows.append(writer, 0);
            Ok(())
        })?;
        Ok(Self { variants, rows })
    }

    /// The variants, in row order.
    pub fn variants(&self) -> &Variants {
        &self.variants
    }
}

struct MatrixPacker<'a, T> {
    values: &'a [T],
    variant_count: usize,
    sample_count: usize,
    order: Order,
    level: SimdLevel,
}

impl<T: DosageValue> MatrixPacker<'_, T> {
    /// Returns `None` if a value is not a valid genotype.
    fn pack_rows(&self, variants: Range<usize>) -> Option<RowWriter> {
        let transposed;
        let values = if self.order == Order::ByVariant {
            &self.values[variants.start * self.sample_count..]
        } else if let Some(writer) = self.pack_sample_major_calls(&variants) {
            return Some(writer);
        } else {
            transposed = self.transpose_columns(&variants);
            &transposed
        };
        let mut writer = RowWriter::default();
        let mut row = OwnedRow::default();
        for (variant, values) in variants.zip(values.chunks_exact(self.sample_count)) {
            let dosages = row.reset_to_dosages(self.sample_count, DOSAGE_DENOMINATOR);
            import::convert_dosages(self.level, values, dosages).then_some(())?;
            row.pack_if_integer(self.level);
            writer.push(variant, self.sample_count, row.get());
        }
        Some(writer)
    }

    /// Iterates over groups of [`LANES`] samples. Each group yields its samples' values for `variants`.
    fn iter_groups(
        &self,
        variants: &Range<usize>,
    ) -> impl Iterator<Item = impl Iterator<Item = &[T]> + Clone> {
        let groups = self.values.chunks(LANES * self.variant_count);
        groups.map(move |group| group.chunks(self.variant_count).map(move |sample| &sample[variants.clone()]))
    }

    /// Returns `None` unless every value is a hard call.
    fn pack_sample_major_calls(&self, variants: &Range<usize>) -> Option<RowWriter> {
        let mut writer = RowWriter::default();
        let mut words = vec![0; variants.len()];
        let packed = writer.push_call_rows(variants.clone(), self.sample_count);
        for (index, group) in self.iter_groups(variants).enumerate() {
            import::pack_sample_major_calls(self.level, group, &mut words).then_some(())?;
            for (row, word) in packed.chunks_exact_mut(self.sample_count.div_ceil(LANES)).zip(&words) {
                row[index] = word.to_le();
            }
        }
        Some(writer)
    }

    fn transpose_columns(&self, variants: &Range<usize>) -> Vec<T> {
        let mut transposed = vec![self.values[0]; variants.len() * self.sample_count];
        for (index, group) in self.iter_groups(variants).enumerate() {
            for (variant, row) in transposed.chunks_exact_mut(self.sample_count).enumerate() {
                for (target, sample) in row[LANES * index..].iter_mut().zip(group.clone()) {
                    *target = sample[variant];
                }
            }
        }
        transposed
    }

    #[cold]
    fn describe_invalid_value(&self, variants: &Variants) -> Fault {
        let index = self.values.iter().position(|value| value.to_dosage() == INVALID).unwrap_or(0);
        let (variant, sample) = match self.order {
            Order::ByVariant => (index / self.sample_count, index % self.sample_count),
            Order::BySample => (index % self.variant_count, index / self.variant_count),
        };
        let label = variants.get(variant).format_label();
        let problem =
            format!("the sample at index {sample} has {} copies of variant {label}", self.values[index]);
        Fault::new(problem, "Provide values from 0 to 2, with NaN or a negative integer for a missing call")
    }
}
