//! Operations on allele strings.

/// Two alleles without their common suffix and prefix, and the position at which they start.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TrimmedAlleles<'a> {
    pub pos: u32,
    pub first: &'a [u8],
    pub second: &'a [u8],
}

/// Removes the common suffix and then the common prefix. Each allele keeps at least one base, and alleles
/// with other characters than A, C, G and T are unchanged.
#[inline]
pub fn trim_alleles<'a>(mut pos: u32, mut first: &'a [u8], mut second: &'a [u8]) -> TrimmedAlleles<'a> {
    let can_trim = |a: &[u8], b: &[u8]| a.len() > 1 && b.len() > 1;
    if can_trim(first, second) && first.iter().chain(second).all(|&base| complement_base(base).is_some()) {
        while can_trim(first, second) && first.last() == second.last() {
            first = &first[..first.len() - 1];
            second = &second[..second.len() - 1];
        }
        while can_trim(first, second) && first[0] == second[0] {
            first = &first[1..];
            second = &second[1..];
            pos = pos.saturating_add(1);
        }
    }
    TrimmedAlleles { pos, first, second }
}

/// The complement of an uppercase A, C, G or T.
#[inline]
pub fn complement_base(base: u8) -> Option<u8> {
    const COMPLEMENTS: [u8; 256] = {
        let mut table = [0; 256];
        table[b'A' as usize] = b'T';
        table[b'C' as usize] = b'G';
        table[b'G' as usize] = b'C';
        table[b'T' as usize] = b'A';
        table
    };
    Some(COMPLEMENTS[usize::from(base)]).filter(|&complement| complement != 0)
}

/// Whether `allele` is PLINK's or VCF's code for an allele that was not observed.
#[inline]
pub fn is_placeholder(allele: &[u8]) -> bool {
    matches!(allele, b"." | b"0" | b"<*>" | b"<NON_REF>")
}
