//! Writes simulated genotypes as a PLINK 1 fileset or a VCF.

use bgzip::deflate::{Compress, Compression};
use rand::RngExt;

use super::{CohortDesign, RngStream, format_sample_id};
use crate::base::variant::Variants;
use crate::io::genotype::BED_HEADER;
use crate::io::writer::{OutputFile, Outputs, TsvBuffer};
use crate::numeric::kernel::get_code;
use crate::{Fault, Result};

/// The format of simulated genotypes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum SimulatedFormat {
    /// PREFIX.bed, .bim and .fam.
    #[default]
    Bed,
    /// PREFIX.vcf.
    Vcf,
    /// PREFIX.vcf.gz, in BGZF.
    #[cfg_attr(feature = "cli", value(name = "vcf.gz"))]
    VcfGz,
}

/// Consecutive variants, encoded for the output files.
pub struct EncodedRegion {
    calls: Vec<u8>,
    bim: TsvBuffer,
}

impl EncodedRegion {
    /// `rows` has the concatenated packed rows of `variants`.
    pub fn new(design: &CohortDesign, variants: &Variants, rows: Vec<u8>) -> Result<Self> {
        let calls = match design.format {
            SimulatedFormat::Bed => rows,
            _ => format_vcf_records(design, variants, &rows),
        };
        Ok(Self { calls: compress_if_needed(design.format, calls)?, bim: format_bim_rows(variants) })
    }
}

pub struct GenotypeFiles {
    format: SimulatedFormat,
    calls: OutputFile,
    bim: Option<OutputFile>,
}

impl GenotypeFiles {
    pub fn create(design: &CohortDesign, outputs: &mut Outputs) -> Result<Self> {
        let format = design.format;
        let mut calls = outputs.create(match format {
            SimulatedFormat::Bed => "bed",
            SimulatedFormat::Vcf => "vcf",
            SimulatedFormat::VcfGz => "vcf.gz",
        })?;
        let mut bim = None;
        if format == SimulatedFormat::Bed {
            calls.write(&BED_HEADER)?;
            outputs.write("fam", format_fam(design).bytes())?;
            bim = Some(outputs.create("bim")?);
        } else {
            calls.write(&compress_if_needed(format, format_vcf_header(design).into_bytes())?)?;
        }
        Ok(Self { format, calls, bim })
    }

    pub fn append(&mut self, region: &EncodedRegion) -> Result<()> {
        self.calls.write(&region.calls)?;
        self.bim.iter_mut().try_for_each(|bim| bim.write(region.bim.bytes()))
    }

    pub fn finish(mut self, outputs: &mut Outputs) -> Result<()> {
        if self.format == SimulatedFormat::VcfGz {
            self.calls.write(&bgzip::EOF_MARKER)?;
        }
        for file in std::iter::once(self.calls).chain(self.bim) {
            outputs.add(file);
        }
        Ok(())
    }
}

/// Compresses in memory, because the writers of `bgzip` panic if the disk is full.
fn compress_if_needed(format: SimulatedFormat, text: Vec<u8>) -> Result<Vec<u8>> {
    if format != SimulatedFormat::VcfGz {
        return Ok(text);
    }
    let mut blocks = Vec::new();
    let mut compressor = Compress::new(Compression::default());
    for content in text.chunks(bgzip::write::DEFAULT_COMPRESS_UNIT_SIZE) {
        bgzip::write::write_block(&mut blocks, content, &mut compressor)
            .map_err(|error| Fault::new(format!("compression failed ({error})"), "Use `format=vcf`"))?;
    }
    Ok(blocks)
}

fn format_fam(design: &CohortDesign) -> TsvBuffer {
    let mut text = TsvBuffer::default();
    let mut rng = design.create_rng(RngStream::Sexes, 0);
    for id in (0..design.sample_count).map(format_sample_id) {
        text.push(&*id).push(&*id).push("0").push("0").push(rng.random_range(1..=2u32)).push("-9").end_row();
    }
    text
}

fn format_bim_rows(variants: &Variants) -> TsvBuffer {
    let mut text = TsvBuffer::default();
    for variant in variants.iter() {
        text.push(variant.chrom.code()).push(variant.id).push("0").push(variant.pos);
        text.push(variant.alternate).push(variant.reference).end_row();
    }
    text
}

fn format_vcf_header(design: &CohortDesign) -> String {
    let contigs: String =
        (1..=design.chromosome_count).map(|number| format!("##contig=<ID={number}>\n")).collect();
    let samples: Vec<_> = (0..design.sample_count).map(format_sample_id).collect();
    format!(
        "##fileformat=VCFv4.3\n##source=genoscore\n{contigs}\
         ##FORMAT=<ID=GT,Number=1,Type=String,Description=\"Genotype\">\n\
         #CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{}\n",
        samples.join("\t"),
    )
}

fn format_vcf_records(design: &CohortDesign, variants: &Variants, rows: &[u8]) -> Vec<u8> {
    const TEXT_BY_CODE: [&[u8; 4]; 4] = [b"\t1/1", b"\t./.", b"\t0/1", b"\t0/0"];
    let mut bytes = Vec::with_capacity(variants.len() * (4 * design.sample_count + 64));
    for (variant, row) in variants.iter().zip(rows.chunks(design.count_row_bytes())) {
        let mut fixed = TsvBuffer::default();
        fixed.push(variant.chrom.code()).push(variant.pos).push(variant.id);
        fixed.push(variant.reference).push(variant.alternate).push(".").push(".").push(".").push("GT");
        bytes.extend_from_slice(fixed.bytes());
        for sample in 0..design.sample_count {
            bytes.extend_from_slice(TEXT_BY_CODE[usize::from(get_code(row, sample))]);
        }
        bytes.push(b'\n');
    }
    bytes
}
