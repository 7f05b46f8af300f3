//! Reads a list of studies, with one row per variant, in the input format of G-WIZ.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::study::{Coding, CodingScheme, GroupSizes, RiskStudy, RiskVariant};
use crate::base::error::quote_text;
use crate::io::table::{Header, Row, TableReader, get_file_stem};
use crate::{Context, Fault, Result};

pub(super) const RISK_FREQUENCY_NAMES: &str = "riskallelefreq riskallelefrequency raf";
pub(super) const FREQUENCY_NAMES: &str =
    "riskallelefreq riskallelefrequency raf effectallelefrequency eaf a1freq af1 afalt frequency freq frq af";
const ODDS_RATIO_NAMES: &str = "or oddsratio";
pub(super) const EFFECT_NAMES: &str = "or oddsratio logor lnor beta";

/// The index of each column of a list.
struct StudyColumns {
    phenotype: Option<usize>,
    dataset: Option<usize>,
    id: Option<usize>,
    control_count: Option<usize>,
    case_count: Option<usize>,
    frequency: usize,
    effect: usize,
    is_odds_ratio: bool,
    model: Option<usize>,
}

/// The names that identify a study. Either may be empty.
#[derive(Clone, PartialEq, Eq, Hash)]
struct StudyKey {
    dataset: String,
    phenotype: String,
}

struct StudyRow {
    key: StudyKey,
    sizes: Option<GroupSizes>,
    variant: RiskVariant,
    stated_coding: Option<Coding>,
    /// The index of the row's line in its chunk.
    line_index: u32,
}

impl StudyColumns {
    fn from_header(header: &Header) -> Result<Self, Fault> {
        let require_column = |keys, description: &str, name: &str| {
            header.find_column(keys).ok_or_else(|| {
                let remedy = format!("Name it {name}. The columns are: {}", header.format_names());
                Fault::new(format!("there is no column of {description}"), remedy)
            })
        };
        let effect = require_column(EFFECT_NAMES, "odds ratios", "OR")?;
        Ok(Self {
            phenotype: header.find_column("phenotype trait condition disease"),
            dataset: header.find_column("dataset study studyid"),
            id: header.find_column("accession rsid snp id variant"),
            control_count: header.find_column("controlsize controls ncontrols"),
            case_count: header.find_column("casesize cases ncases"),
            frequency: require_column(FREQUENCY_NAMES, "risk-allele frequency", "risk_allele_freq")?,
            effect,
            is_odds_ratio: header.has_key(effect, ODDS_RATIO_NAMES),
            model: header.find_column("model"),
        })
    }

    fn parse_row(&self, row: &Row<'_>) -> Result<StudyRow, Fault> {
        let read_text = |column| String::from_utf8_lossy(row.get_text(column)).into_owned();
        let effect = row.get_number(self.effect)?;
        let odds_ratio = if self.is_odds_ratio { effect } else { libm::exp(effect) };
        let control_count = parse_sample_count(row, self.control_count)?;
        let case_count = parse_sample_count(row, self.case_count)?;
        let is_stated =
            |coding: &Coding| row.get_text(self.model).eq_ignore_ascii_case(coding.name().as_bytes());
        Ok(StudyRow {
            key: StudyKey { dataset: read_text(self.dataset), phenotype: read_text(self.phenotype) },
            sizes: control_count.zip(case_count).map(|(controls, cases)| GroupSizes { controls, cases }),
            variant: RiskVariant::new(read_text(self.id), row.get_number(self.frequency)?, odds_ratio)?,
            stated_coding: Coding::ALL.into_iter().find(is_stated),
            line_index: row.line_index,
        })
    }
}

fn parse_sample_count(row: &Row<'_>, column: Option<usize>) -> Result<Option<u32>, Fault> {
    let Some(column) = column else { return Ok(None) };
    // The point in 25.000 can only be a thousands separator.
    let count = row.get_position(column).ok().filter(|_| !row.get(column).ends_with(b".000"));
    count.ok_or_else(|| row.invalid_value_fault(column, "a sample count"))
}

/// Removes differences of case, whitespace, apostrophes and final periods.
fn normalize_name(name: &str) -> String {
    let is_ignored = |character: char| character.is_whitespace() || "'‘’".contains(character);
    name.trim_end_matches('.').to_lowercase().replace(is_ignored, "")
}

/// The first row of a variant in a study.
struct FirstOccurrence {
    line: u64,
    frequency_and_odds_ratio: [f64; 2],
}

/// Groups rows into studies, in the order of their first rows.
#[derive(Default)]
struct StudyListBuilder {
    studies: Vec<RiskStudy>,
    /// The key of each of `studies`, as written.
    keys: Vec<StudyKey>,
    index_by_normalized_key: HashMap<StudyKey, usize>,
    /// By normalized dataset name.
    has_phenotype: HashMap<String, bool>,
    /// By study index and variant ID.
    first_occurrences: HashMap<(usize, String), FirstOccurrence>,
    duplicate_count: usize,
    has_nonadditive_model: bool,
}

impl StudyListBuilder {
    /// Returns the index of the study `key`. A typo would split a study in two, so a likely one is an error.
    fn find_or_insert_study(&mut self, key: StudyKey) -> Result<usize, Fault> {
        let dataset = normalize_name(&key.dataset);
        let normalized_key = StudyKey { dataset: dataset.clone(), phenotype: normalize_name(&key.phenotype) };
        let index = *self.index_by_normalized_key.entry(normalized_key).or_insert(self.keys.len());
        if let Some(existing) = self.keys.get(index) {
            check_spelling(&key.dataset, &existing.dataset)?;
            check_spelling(&key.phenotype, &existing.phenotype)?;
            return Ok(index);
        }
        // Merged cells of a spreadsheet are exported with the name on their first row only.
        let has_phenotype = !key.phenotype.is_empty();
        if self.keys.first().is_some_and(|first| first.dataset.is_empty() != key.dataset.is_empty())
            || *self.has_phenotype.entry(dataset).or_insert(has_phenotype) != has_phenotype
        {
            let remedy = "Fill in the dataset and phenotype on every row";
            return Err(Fault::new("only some rows name their study", remedy));
        }
        let name = if key.dataset.is_empty() { &key.phenotype } else { &key.dataset }.clone();
        let phenotype = has_phenotype.then(|| key.phenotype.clone());
        self.studies.push(RiskStudy { name, phenotype, ..RiskStudy::default() });
        self.keys.push(key);
        Ok(index)
    }

    fn add_row(&mut self, row: StudyRow, line: u64, scheme: CodingScheme) -> Result<(), Fault> {
        let StudyRow { key, sizes, mut variant, stated_coding, .. } = row;
        let index = self.find_or_insert_study(key)?;
        let frequency_and_odds_ratio = [variant.frequency, variant.odds_ratio];
        if variant.id.is_empty() {
            variant.id = format!("line{line}");
        }
        match self.first_occurrences.entry((index, variant.id.clone())) {
            Entry::Vacant(entry) => _ = entry.insert(FirstOccurrence { line, frequency_and_odds_ratio }),
            Entry::Occupied(first) if first.get().frequency_and_odds_ratio == frequency_and_odds_ratio => {
                self.duplicate_count += 1;
                return Ok(());
            }
            Entry::Occupied(first) => {
                let id = quote_text(variant.id.as_bytes());
                let problem =
                    format!("{id} has another frequency or odds ratio on line {}", first.get().line);
                let remedy = "Keep one row or, if they are from two studies, name each in a dataset column";
                return Err(Fault::new(problem, remedy));
            }
        }
        self.has_nonadditive_model |= stated_coding.is_some_and(|coding| coding != Coding::Additive);
        let study = &mut self.studies[index];
        study.sizes = study.sizes.or(sizes);
        study.push(variant, scheme, stated_coding)
    }

    /// Appends the phenotype to a name that several studies share, and a number if it is still not unique.
    fn deduplicate_names(&mut self) {
        let mut name_counts: HashMap<String, usize> = HashMap::default();
        for study in &self.studies {
            *name_counts.entry(study.name.clone()).or_default() += 1;
        }
        for (study, StudyKey { dataset, phenotype }) in self.studies.iter_mut().zip(&self.keys) {
            if name_counts[&study.name] > 1 {
                let base = format!("{dataset}: {phenotype}").trim_matches([':', ' ']).to_owned();
                let mut names =
                    [base.clone()].into_iter().chain((2..).map(|number| format!("{base} ({number})")));
                study.name = names.find(|name| !name_counts.contains_key(name)).unwrap_or_default();
                name_counts.insert(study.name.clone(), 1);
            }
        }
    }
}

fn check_spelling(name: &str, earlier_name: &str) -> Result<(), Fault> {
    (name == earlier_name).ok_or_else(|| {
        let [name, earlier_name] = [name, earlier_name].map(|name| quote_text(name.as_bytes()));
        let remedy =
            "Use one spelling or, for two studies, names that differ in more than case and punctuation";
        Fault::new(format!("{name} is spelled {earlier_name} on an earlier line"), remedy)
    })
}

pub(super) fn read_study_list(
    mut table: TableReader,
    scheme: CodingScheme,
    context: &Context<'_>,
) -> Result<Vec<RiskStudy>> {
    table.require_rows()?;
    let path = table.path().to_owned();
    let header = table.header().cloned().unwrap_or_default();
    let columns = StudyColumns::from_header(&header).map_err(|fault| fault.in_file(&path))?;
    let mut builder = StudyListBuilder::default();
    table.read_rows(
        |batch: &mut Vec<StudyRow>, row| columns.parse_row(row).map(|parsed| batch.push(parsed)),
        |batch, first_line| {
            for row in batch {
                let line = first_line + u64::from(row.line_index);
                builder.add_row(row, line, scheme).map_err(|fault| fault.at_line(&path, line))?;
            }
            Ok(())
        },
    )?;
    match &mut builder.studies[..] {
        [] => return Err(table.file_error("the file lists no variant", "Check that it is complete")),
        [single] if single.name.is_empty() => single.name = get_file_stem(&path),
        _ => builder.deduplicate_names(),
    }
    let StudyListBuilder { studies, duplicate_count, has_nonadditive_model, .. } = builder;
    if duplicate_count > 0 {
        context.observer.note(&format!("Ignored {duplicate_count} duplicate rows."));
    }
    if has_nonadditive_model && scheme != CodingScheme::File {
        let coding = scheme.description();
        let warning =
            format!("The model column is ignored, and the variants are {coding}; `model=file` uses it.");
        context.observer.warn(&warning);
    }
    Ok(studies)
}
