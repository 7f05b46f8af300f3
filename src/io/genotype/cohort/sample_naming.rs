//! Joins a file of `CohortOptions::sample_files` to the IDs embedded in a genotype file.

use foldhash::HashMap;

use crate::base::error::quote_text;
use crate::base::sample::{Sample, Samples};
use crate::base::variant::parse_position;
use crate::{Context, Fault, FaultKind};

/// Returns the samples of `listed` in the order of `embedded`. They are joined by ID, or by index if
/// `by_order` is set or the genotype file has no real IDs.
pub fn name_samples(
    embedded: &Samples,
    listed: &Samples,
    by_order: bool,
    context: &Context<'_>,
) -> Result<Samples, Fault> {
    if is_same_order(embedded, listed) {
        return Ok(listed.clone());
    }
    let count = embedded.len();
    let count_matches = |indices: &Vec<Option<u32>>| indices.iter().flatten().count();
    let mut indices = Vec::new();
    if !by_order {
        indices = embedded.find_indices_in(listed).unwrap_or_default();
        if count_matches(&indices) < count {
            indices = std::cmp::max_by_key(find_by_joined_id(embedded, listed), indices, count_matches);
        }
        if count_matches(&indices) == count {
            let named: Samples = indices.iter().flatten().map(|&index| listed.get(index as usize)).collect();
            return named.check_unique().map(|()| named);
        }
    }
    let fail =
        |problem: String, remedy: &str| Err(Fault::new(problem, remedy).with_kind(FaultKind::IdMismatch));
    let remedy = "Pass the sample file that belongs to these genotypes";
    if listed.len() != count {
        let problem = format!("the file lists {} samples, but the genotypes have {count}", listed.len());
        return fail(problem, remedy);
    }
    let remedy = format!("{remedy}, or pass `sample_by_order` to rename the samples in order");
    for (index, list_index) in (0..).zip(&indices) {
        if let Some(list_index) = list_index.filter(|&list_index| list_index != index) {
            let id = quote_text(embedded.get(index as usize).iid);
            let numbers = format!("sample {} here and {} in the genotypes", list_index + 1, index + 1);
            return fail(format!("{id} is {numbers}, and other IDs are not in both"), &remedy);
        }
    }
    if !by_order && !has_placeholder_ids(embedded) {
        // A majority of IDs at equal indices establishes the order, as after withdrawn samples are renamed.
        let unmatched_count = count - count_matches(&indices);
        let id = quote_text(embedded.get(indices.iter().position(Option::is_none).unwrap_or(0)).iid);
        let problem =
            format!("the sample file omits {unmatched_count} of the {count} embedded IDs, such as {id}");
        if 2 * unmatched_count >= count {
            return fail(problem, &remedy);
        }
        context.observer.warn(&format!("Some samples are renamed in order: {problem}."));
    }
    Ok(listed.clone())
}

/// The common case, which needs no join: `embedded` has no IDs, or the IIDs or FID_IIDs of `listed` in order.
fn is_same_order(embedded: &Samples, listed: &Samples) -> bool {
    let is_all = |predicate: fn(&[u8], Sample<'_>) -> bool| {
        embedded.iter().zip(listed.iter()).all(|(a, b)| a.fid.is_empty() && predicate(a.iid, b))
    };
    let is_joined = |id: &[u8], listed: Sample<'_>| {
        id.strip_prefix(listed.fid).and_then(|suffix| suffix.strip_prefix(b"_")) == Some(listed.iid)
    };
    embedded.len() == listed.len()
        && (is_all(|id, listed| id.is_empty() || id == listed.iid) || is_all(is_joined))
}

/// Whether the IDs are empty, all equal, or the serial numbers that BGEN writers generate.
fn has_placeholder_ids(samples: &Samples) -> bool {
    let is_placeholder = |(index, sample): (usize, Sample<'_>)| {
        let number = sample.iid.strip_prefix(b"sample_").and_then(parse_position);
        sample.iid.is_empty()
            || sample.iid.starts_with(b"(anonymous_sample_")
            || number.is_some_and(|number| (index..=index + 1).contains(&(number as usize)))
    };
    samples.iter().enumerate().all(is_placeholder)
        || (samples.len() > 1 && samples.iter().all(|sample| sample == samples.get(0)))
}

/// Lists the single IDs that PLINK's exports form from a FID and an IID.
pub fn list_joined_ids(sample: Sample<'_>) -> [Vec<u8>; 2] {
    let join = |fid: &[u8], separator: &u8| [fid, sample.iid].join(separator);
    match sample.fid {
        b"" | b"0" => [join(b"0", &b'_'), join(sample.iid, &b'_')],
        fid => [join(fid, &b'_'), join(fid, &b' ')],
    }
}

/// Returns the index in `listed` of each of `embedded`, where either may write FID_IID for the other's two IDs.
fn find_by_joined_id(embedded: &Samples, listed: &Samples) -> Vec<Option<u32>> {
    // A key that two samples share maps to `None`.
    let mut by_joined = HashMap::default();
    let mut by_iid = HashMap::default();
    for (index, sample) in (0..).zip(listed.iter()) {
        by_iid.entry(sample.iid).and_modify(|entry| *entry = None).or_insert(Some(index));
        for id in list_joined_ids(sample) {
            by_joined.entry(id).or_insert(Some(index)).take_if(|first| *first != index);
        }
    }
    let find_sample = |sample: Sample<'_>| {
        let find_joined = || list_joined_ids(sample).iter().find_map(|id| by_iid.get(&id[..]));
        *by_joined.get(sample.iid).or_else(find_joined).or_else(|| by_iid.get(sample.iid))?
    };
    embedded.iter().map(find_sample).collect()
}
