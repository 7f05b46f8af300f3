//! Reads a UCSC chain file into aligned blocks.

use std::path::Path;

use bstr::ByteSlice;
use chainfile::Line;
use chainfile::alignment::section::header::Sequence;

use super::{AlignedBlock, Build, Chain};
use crate::base::error::quote_text;
use crate::base::variant::Chrom;
use crate::io::input::{Input, LineReader};
use crate::{Fault, Result};

const MAX_LINE_BYTES: usize = 1 << 16;
/// The length of hg19's chrM, which is not the sequence that GRCh37 and GRCh38 share.
const HG19_MITOCHONDRION_LENGTH: u32 = 16571;

/// The source or the target sequence of a chain, and the `position` of its next block.
struct SequenceCursor {
    chrom: Chrom,
    length: u32,
    is_reverse: bool,
    position: u32,
    end: u32,
}

/// A chain whose last block has not been read.
struct OpenChain {
    from: SequenceCursor,
    to: SequenceCursor,
}

fn chain_fault(problem: impl Into<String>) -> Fault {
    Fault::new(problem, "Pass a complete UCSC chain file, such as hg19ToHg38.over.chain.gz")
}

impl SequenceCursor {
    fn new(sequence: &Sequence) -> Result<Self, Fault> {
        let to_u32 =
            |value| u32::try_from(value).map_err(|_| chain_fault(format!("{value} exceeds 32 bits")));
        Ok(Self {
            chrom: Chrom::parse(sequence.chromosome_name().as_bytes()),
            length: to_u32(sequence.chromosome_size())?,
            is_reverse: sequence.strand().to_string() == "-",
            position: to_u32(sequence.alignment_start())?,
            end: to_u32(sequence.alignment_end())?,
        })
    }

    /// Adds `base_count` to the position, and returns the previous position.
    fn advance_position(&mut self, base_count: u64) -> Result<u32, Fault> {
        let next = base_count.saturating_add(self.position.into());
        if next > self.end.into() {
            return Err(chain_fault(format!("the blocks extend past the end of their chain, {}", self.end)));
        }
        Ok(std::mem::replace(&mut self.position, next as u32))
    }

    fn is_hg19_mitochondrion(&self) -> bool {
        self.chrom == Chrom::MT && self.length == HG19_MITOCHONDRION_LENGTH
    }
}

/// Normalizes the whitespace, the score and the optional ID, because `chainfile` accepts only one form.
fn parse_line(text: &[u8]) -> Result<Line, Fault> {
    let mut fields: Vec<&[u8]> = text.fields_with(|c| c.is_ascii_whitespace()).collect();
    let is_header = fields.first() == Some(&&b"chain"[..]);
    if is_header && fields.len() >= 12 {
        fields[1] = b"0";
        fields.truncate(12);
        fields.push(b"0");
    }
    let line = fields.join(if is_header { &b' ' } else { &b'\t' }).to_str_lossy().parse();
    line.map_err(|_| chain_fault(format!("{} is neither a chain header nor a block", quote_text(text))))
}

impl Chain {
    /// Reads a chain file, compressed or not.
    pub fn read(path: &Path) -> Result<Self> {
        let mut lines = LineReader::new(Input::open_text(path)?, MAX_LINE_BYTES)?;
        let mut chain = Self::default();
        let mut open_chain = None;
        while let (line_number, Some(text)) = (lines.next_line_number(), lines.next_line()?) {
            if !text.starts_with(b"#") {
                let result = parse_line(text).and_then(|line| chain.add_line(line, &mut open_chain));
                result.map_err(|fault| fault.at_line(path, line_number))?;
            }
        }
        if open_chain.is_some() || chain.blocks.is_empty() {
            return Err(chain_fault("the file has no chain, or ends before its last block").in_file(path));
        }
        for blocks in chain.blocks.values_mut() {
            blocks.sort_unstable_by_key(|block| block.start);
            let mut max_end = 0;
            for block in blocks {
                max_end = block.end.max(max_end);
                block.max_end = max_end;
            }
        }
        if let [from, to] = Build::find_all_in(&path.file_name().unwrap_or_default().to_string_lossy())[..]
            && chain.from.is_none_or(|build| build == from)
            && chain.to.is_none_or(|build| build == to)
        {
            chain.from = Some(from);
            chain.to = Some(to);
        }
        Ok(chain)
    }

    fn add_line(&mut self, line: Line, open_chain: &mut Option<OpenChain>) -> Result<(), Fault> {
        match (line, &mut *open_chain) {
            (Line::Empty, _) => {}
            (Line::Header(_), Some(_)) => return Err(chain_fault("the previous chain has no last block")),
            (Line::AlignmentData(_), None) => return Err(chain_fault("a block is outside any chain")),
            (Line::Header(header), None) => {
                *open_chain = Some(self.start_chain(header.reference_sequence(), header.query_sequence())?);
            }
            (Line::AlignmentData(data), Some(OpenChain { from, to })) => {
                self.add_block(from, to, data.size())?;
                if let Some((source_gap, target_gap)) = data.dt().zip(data.dq()) {
                    from.advance_position(source_gap)?;
                    to.advance_position(target_gap)?;
                } else if from.position == from.end && to.position == to.end {
                    *open_chain = None;
                } else {
                    return Err(chain_fault("the blocks end before the end of their chain"));
                }
            }
        }
        Ok(())
    }

    fn start_chain(&mut self, source: &Sequence, target: &Sequence) -> Result<OpenChain, Fault> {
        let from = SequenceCursor::new(source)?;
        let to = SequenceCursor::new(target)?;
        if from.is_reverse {
            return Err(chain_fault("the source sequence of the chain is on the reverse strand"));
        }
        if to.chrom.is_hashed() {
            self.contig_names.insert(to.chrom, target.chromosome_name().to_owned());
        }
        self.from = self.from.or(Build::from_chrom_length(from.chrom, from.length));
        self.to = self.to.or(Build::from_chrom_length(to.chrom, to.length));
        self.keeps_mitochondrion |= from.is_hg19_mitochondrion() || to.is_hg19_mitochondrion();
        Ok(OpenChain { from, to })
    }

    fn add_block(
        &mut self,
        from: &mut SequenceCursor,
        to: &mut SequenceCursor,
        size: u64,
    ) -> Result<(), Fault> {
        let start = from.advance_position(size)?;
        let target_start = to.advance_position(size)?;
        self.blocks.entry(from.chrom.to_sequence()).or_default().push(AlignedBlock {
            start,
            end: from.position,
            max_end: 0,
            target_chrom: to.chrom,
            // Coordinates on the reverse strand count from the end of the sequence.
            target_start: if to.is_reverse { to.length - target_start } else { target_start },
            is_reverse: to.is_reverse,
        });
        Ok(())
    }
}
