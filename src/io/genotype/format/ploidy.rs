//! The order of unphased genotypes of any ploidy, which VCF and BGEN share.

/// Returns the number of unordered genotypes, or `usize::MAX` on overflow.
pub fn count_genotypes(allele_count: usize, ploidy: usize) -> usize {
    let multiply = |count: usize, k: usize| Some(count.checked_mul(allele_count + k - 1)? / k);
    (1..=ploidy).try_fold(1, multiply).unwrap_or(usize::MAX)
}

/// A cache, by ploidy, of the number of copies of one allele in each unordered genotype.
#[derive(Default)]
pub struct AlleleCountTables {
    allele_count: usize,
    counted: usize,
    by_ploidy: Vec<Vec<u8>>,
}

impl AlleleCountTables {
    /// Returns the table of allele `counted`. Genotypes are in colexicographic order: AA, AB, BB, AC.
    /// The caller must have parsed a value for each genotype, which bounds the table's size.
    #[inline]
    pub fn get(&mut self, allele_count: usize, counted: usize, ploidy: usize) -> &[u8] {
        if self.allele_count != allele_count || self.counted != counted {
            *self = Self { allele_count, counted, by_ploidy: Vec::new() };
        }
        if self.by_ploidy.get(ploidy).is_none_or(Vec::is_empty) {
            self.by_ploidy.resize(self.by_ploidy.len().max(ploidy + 1), Vec::new());
            fill_table(allele_count, counted, ploidy, 0, &mut self.by_ploidy[ploidy]);
        }
        &self.by_ploidy[ploidy]
    }
}

/// Appends the table for `ploidy`, with `dosage` added to each entry.
fn fill_table(allele_count: usize, counted: usize, ploidy: usize, dosage: u8, table: &mut Vec<u8>) {
    if ploidy == 0 {
        return table.push(dosage);
    }
    for last in 0..allele_count {
        fill_table(last + 1, counted, ploidy - 1, dosage + u8::from(last == counted), table);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The order that VCF 4.3 gives in section 1.6.2: 000, 001, 011, 111, 002, 012, 112, 022, 122, 222.
    #[test]
    fn get_orders_triploid_genotypes_as_specified() {
        assert_eq!(AlleleCountTables::default().get(3, 1, 3), [0, 1, 2, 3, 0, 1, 2, 0, 1, 0]);
        assert_eq!(count_genotypes(3, 3), 10);
    }
}
