//! The records that the partial files of all commands have.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::base::sample::{Sample, Samples, Sex};
use crate::base::variant::{Chrom, Variant, Variants};
use crate::io::container::ContainerReader;
use crate::{Fault, Result};

/// Each sample's FID, IID, and sex as PLINK's ASCII code.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct SamplesRecord(Vec<(Vec<u8>, Vec<u8>, u8)>);

impl From<&Samples> for SamplesRecord {
    fn from(samples: &Samples) -> Self {
        let get_code = |sex| match sex {
            Sex::Male => b'1',
            Sex::Female => b'2',
            Sex::Unknown => b'0',
        };
        Self(samples.iter().map(|Sample { fid, iid, sex }| (fid.into(), iid.into(), get_code(sex))).collect())
    }
}

impl From<SamplesRecord> for Samples {
    fn from(record: SamplesRecord) -> Self {
        record.0.iter().map(|(fid, iid, sex)| Sample { fid, iid, sex: Sex::parse(&[*sex]) }).collect()
    }
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct VariantsRecord {
    /// The run-length encoded chromosomes: a name and a variant count.
    chromosome_runs: Vec<(String, u32)>,
    /// Each variant's position, counted allele, and lengths of ID, REF and ALT.
    fixed_fields: Vec<(u32, u16, [u32; 3])>,
    /// The concatenated ID, REF and ALT of all variants.
    text: Vec<u8>,
}

impl From<&Variants> for VariantsRecord {
    fn from(variants: &Variants) -> Self {
        let mut record = Self::default();
        for (index, Variant { chrom, pos, id, reference, alternate, counted_allele }) in
            variants.iter().enumerate()
        {
            match record.chromosome_runs.last_mut() {
                Some((_, count)) if variants.get_chrom(index - 1) == chrom => *count += 1,
                _ if chrom == Chrom::PAR => record.chromosome_runs.push(("XY".to_owned(), 1)),
                _ => record.chromosome_runs.push((variants.format_chrom(chrom), 1)),
            }
            let fields = [id, reference, alternate];
            record.fixed_fields.push((pos, counted_allele, fields.map(|field| field.len() as u32)));
            for field in fields {
                record.text.extend_from_slice(field);
            }
        }
        record
    }
}

impl VariantsRecord {
    /// `None` if the record is corrupt.
    pub fn to_variants(&self) -> Option<Variants> {
        let mut variants = Variants::default();
        let mut fixed_fields = &self.fixed_fields[..];
        let mut text = &self.text[..];
        for (name, count) in &self.chromosome_runs {
            let chrom = variants.parse_chrom(name.as_bytes());
            for &(pos, counted_allele, lengths) in fixed_fields.split_off(..*count as usize)? {
                let fields = lengths.map(|length| text.split_off(..length as usize));
                let [Some(id), Some(reference), Some(alternate)] = fields else { return None };
                variants.push(Variant { chrom, pos, id, reference, alternate, counted_allele });
            }
        }
        Some(variants)
    }
}

/// The index in `shard_samples` of each of `all_samples`. Fails, naming the file of `reader`, if the sets
/// differ.
pub fn find_sample_indices(
    all_samples: &Samples,
    shard_samples: &Samples,
    reader: &ContainerReader,
) -> Result<Vec<u32>> {
    if all_samples.len() == shard_samples.len()
        && let Ok(indices) = all_samples.find_indices_in(shard_samples)
        && let Some(indices) = indices.into_iter().collect()
    {
        return Ok(indices);
    }
    let problem = "the shard's samples differ from those of the other shards";
    Err(Fault::new(problem, "Give every shard the same `keep`").in_file(reader.path()))
}
