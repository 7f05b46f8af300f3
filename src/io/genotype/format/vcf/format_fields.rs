//! Converts a sample's GT, DS, HDS or GP to the dosage of one allele, in text and BCF alike (VCF 4.3, 1.6.2).

use crate::Fault;
use crate::io::genotype::Field;
use crate::io::genotype::format::ploidy::{AlleleCountTables, count_genotypes};
use crate::numeric::kernel::{CODE_BY_DOSAGE, Dosages, MISSING};

/// In order of preference.
const FIELD_NAMES: [(Field, &str); 4] =
    [(Field::Ds, "DS"), (Field::Hds, "HDS"), (Field::Gp, "GP"), (Field::Gt, "GT")];

#[derive(Clone, Copy, Default)]
pub struct FieldSet(u8);

impl FieldSet {
    pub fn insert(&mut self, field: Field) {
        self.0 |= 1 << field as u8;
    }

    pub fn insert_all(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn format_names(self) -> Option<String> {
        let members = FIELD_NAMES.into_iter().filter(|&(field, _)| self.0 >> field as u8 & 1 == 1);
        (self.0 != 0).then(|| Vec::from_iter(members.map(|(_, name)| name)).join(" and "))
    }
}

/// The key of each genotype field that a record has: its index in FORMAT, or its BCF vectors.
#[derive(Clone, Copy)]
pub struct FormatFields<Key>([Option<Key>; FIELD_NAMES.len()]);

impl<Key: Copy> FormatFields<Key> {
    pub const EMPTY: Self = Self([None; _]);

    /// Ignores a `name` that is repeated or is not a genotype field.
    #[inline]
    pub fn insert(&mut self, name: &[u8], key: Key) {
        if let Some((field, _)) = FIELD_NAMES.iter().find(|(_, known)| known.as_bytes() == name) {
            self.0[*field as usize].get_or_insert(key);
        }
    }

    #[inline]
    pub fn get(&self, field: Field) -> Option<Key> {
        self.0[field as usize]
    }

    /// Returns `requested` if the record has it, and otherwise its preferred usable field.
    #[inline]
    pub fn choose_field(
        &self,
        requested: Option<Field>,
        allele_count: usize,
        is_gp_phred: bool,
    ) -> Option<(Field, Key)> {
        let is_usable = |field: &Field| match field {
            Field::Hds => allele_count == 2,
            Field::Gp => !is_gp_phred,
            _ => true,
        };
        let by_priority = requested.into_iter().chain(FIELD_NAMES.map(|(field, _)| field));
        by_priority.filter(is_usable).find_map(|field| Some((field, self.get(field)?)))
    }
}

/// A sample's GT.
#[derive(Clone, Copy, Default)]
pub struct GenotypeCall {
    /// 0 if unknown.
    pub ploidy: usize,
    dosage: usize,
    is_missing: bool,
    /// GT is `.`: a missing haploid call by the specification, but in practice one of any ploidy.
    is_lone_dot: bool,
}

impl GenotypeCall {
    pub const NONE: Self = Self { ploidy: 0, dosage: 0, is_missing: true, is_lone_dot: false };

    /// Returns the 2-bit code, or `None` if the call is polyploid and needs a dosage.
    #[inline]
    pub fn to_code(self) -> Option<u8> {
        match self.ploidy {
            _ if self.is_missing => Some(MISSING),
            1 => Some(CODE_BY_DOSAGE[2 * self.dosage]),
            2 => Some(CODE_BY_DOSAGE[self.dosage]),
            _ => None,
        }
    }
}

/// The allele that a row counts, and how to read its dosages.
#[derive(Clone, Copy)]
pub struct CountedAllele<Key> {
    pub index: usize,
    /// The number of alleles in the record.
    pub allele_count: usize,
    /// The field to read, its key, and the key of GT.
    pub field: Field,
    pub key: Key,
    pub gt: Option<Key>,
    /// The ploidy of a sample whose GT does not state it, or `None` if it cannot be assumed.
    pub default_ploidy: Option<usize>,
    /// The chromosome is X, Y or MT, where a dosage with a GT of `.` is haploid.
    pub may_be_haploid: bool,
    /// Some versions of PLINK 2 reverse a haploid GP on X in BCF, so it must agree with GT.
    pub checks_haploid_gp: bool,
}

pub enum FieldError {
    Genotype,
    Dosage,
    UnknownPloidy,
    ReversedGp,
}

/// One sample's genotype.
pub struct SampleDosage {
    /// The dosage, scaled to the diploid range and multiplied by the row's denominator.
    pub value: u32,
    pub is_haploid: bool,
}

impl SampleDosage {
    #[inline]
    fn new(dosage: f64, ploidy: usize, denominator: u32) -> Self {
        let value = ((2.0 * dosage / ploidy as f64).clamp(0.0, 2.0) * f64::from(denominator) + 0.5) as u32;
        Self { value, is_haploid: ploidy == 1 }
    }
}

impl<Key> CountedAllele<Key> {
    /// Counts this allele among the allele `indices` of a GT. A call with any missing allele is missing.
    #[inline]
    pub fn count_call(
        &self,
        indices: impl Iterator<Item = Option<usize>>,
    ) -> Result<GenotypeCall, FieldError> {
        let mut call = GenotypeCall::default();
        for index in indices {
            index.is_none_or(|index| index < self.allele_count).ok_or(FieldError::Genotype)?;
            call.ploidy += 1;
            call.dosage += usize::from(index == Some(self.index));
            call.is_missing |= index.is_none();
        }
        let is_lone_dot = call.ploidy == 1 && call.is_missing;
        let has_ploidy = call.ploidy > 0 && !is_lone_dot;
        Ok(if has_ploidy { call } else { GenotypeCall { is_lone_dot, ..GenotypeCall::NONE } })
    }

    /// Computes a sample's dosage from the `numbers` of its field. If any is NaN, or there are none, uses `call`.
    #[inline]
    pub fn compute_dosage(
        &self,
        call: GenotypeCall,
        numbers: &[f64],
        denominator: u32,
        tables: &mut AlleleCountTables,
    ) -> Result<SampleDosage, FieldError> {
        let numbers = if numbers.iter().any(|number| number.is_nan()) { &[] } else { numbers };
        let sum: f64 = numbers.iter().sum();
        let checks_gp = self.checks_haploid_gp && call.ploidy == 1 && numbers.len() == 2;
        let (dosage, ploidy, max_sum) = match self.field {
            Field::Ds if numbers.len() == self.allele_count - 1 => {
                let ploidy = match call.ploidy {
                    0 if call.is_lone_dot && self.may_be_haploid => 1,
                    0 => self.default_ploidy.ok_or(FieldError::UnknownPloidy)?,
                    ploidy => ploidy,
                };
                (if self.index == 0 { ploidy as f64 - sum } else { numbers[self.index - 1] }, ploidy, ploidy)
            }
            Field::Hds if !numbers.is_empty() => (sum, numbers.len(), numbers.len()),
            Field::Gp if checks_gp && numbers[call.dosage] < 0.5 => return Err(FieldError::ReversedGp),
            Field::Gp if numbers.len() > 1 && sum > 0.0 => {
                let is_match = |&ploidy: &usize| count_genotypes(self.allele_count, ploidy) == numbers.len();
                let ploidy = (1..64).find(is_match).ok_or(FieldError::Dosage)?;
                let terms = numbers.iter().zip(tables.get(self.allele_count, self.index, ploidy));
                (terms.map(|(probability, &count)| probability * f64::from(count)).sum(), ploidy, 1)
            }
            Field::Ds if call.is_missing && !numbers.is_empty() => return Err(FieldError::Dosage),
            _ if call.is_missing => return Ok(SampleDosage { value: Dosages::MISSING, is_haploid: false }),
            _ => return Ok(SampleDosage::new(call.dosage as f64, call.ploidy, denominator)),
        };
        let is_valid = numbers.iter().all(|&number| number >= -Dosages::ROUNDING_TOLERANCE)
            && sum <= max_sum as f64 + Dosages::ROUNDING_TOLERANCE;
        is_valid.ok_or(FieldError::Dosage).map(|()| SampleDosage::new(dosage, ploidy, denominator))
    }

    /// Describes `error` in the sample at index `sample`, whose field is shown as `text`.
    #[cold]
    pub fn create_fault(&self, error: FieldError, sample: usize, text: &str) -> Fault {
        let (reason, remedy) = match error {
            FieldError::Genotype => {
                ("which is not a genotype", "Correct it, or omit the variant with `exclude`")
            }
            FieldError::Dosage => (
                "which is not a dosage, or probabilities from 0 to 1,",
                "Correct it, choose another `field`, or omit the variant with `exclude`",
            ),
            FieldError::ReversedGp => (
                "a GP that contradicts its haploid GT, as some versions of PLINK 2 write it to BCF,",
                "Export as VCF or with vcf-dosage=DS, or pass the .pgen",
            ),
            FieldError::UnknownPloidy => (
                "which on X without GT may be for one copy or two",
                "Pass `field=ds` if males are coded from 0 to 2, or else use a file with GT",
            ),
        };
        let count = self.allele_count;
        let problem = format!("sample {} has {text}, {reason} of the record's {count} alleles", sample + 1);
        Fault::new(problem, remedy)
    }
}
