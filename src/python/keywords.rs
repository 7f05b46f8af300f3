//! Converts keyword arguments to the values of a request's options.

use std::path::PathBuf;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyRange, PyTuple};

use super::genotypes::{Genotypes, create_numbered_samples};
use super::tables_in::{Frame, has_named_index, is_array, is_frame};
use crate::command::deserialize::{OptionKind, OptionMap, OptionValue};
use crate::io::genotype::Supplied;

/// Options for which an array is a list of IDs.
const ID_LIST_OPTIONS: [&str; 6] = ["keep", "remove", "extract", "exclude", "test", "priority"];
/// Options for which an array has a row for each sample.
const PER_SAMPLE_OPTIONS: [&str; 4] = ["scores", "pheno", "covar", "pcs"];
const COMMAND_LINE_OPTIONS: [&str; 2] = ["quiet", "pfile"];

pub struct KeywordConverter<'a, 'py> {
    keywords: &'a Bound<'py, PyDict>,
    /// The genotypes of `geno`, if they are in memory.
    cohort: Option<Supplied>,
    /// The row count of the arrays whose samples are numbered by position.
    row_count: Option<usize>,
    /// Whether `weights` is an array, whose alleles are therefore those of `cohort`.
    has_aligned_weights: bool,
}

impl<'a, 'py> KeywordConverter<'a, 'py> {
    pub fn new(keywords: &'a Bound<'py, PyDict>) -> Self {
        Self { keywords, cohort: None, row_count: None, has_aligned_weights: false }
    }

    /// Inserts the keywords into `options`, and returns the equivalent command line, for `run.json`.
    pub fn convert_into(mut self, options: &mut OptionMap, command: &str) -> PyResult<Vec<String>> {
        let mut arguments = vec!["genoscore".to_owned(), command.to_owned()];
        let mut items: Vec<(String, Bound<'py, PyAny>)> = self.keywords.items().extract()?;
        // An array takes its IDs from the genotypes, so they are converted first.
        items.sort_by_key(|(keyword, _)| keyword != "geno");
        for (keyword, object) in &items {
            let kind = options.get_kind(keyword).filter(|_| !COMMAND_LINE_OPTIONS.contains(&&**keyword));
            let kind =
                kind.ok_or_else(|| PyTypeError::new_err(format!("{command}() has no keyword '{keyword}'")))?;
            let flag = format!("--{}", keyword.replace('_', "-"));
            if kind == OptionKind::Flag {
                if object.is_truthy()? {
                    options.insert(keyword, vec![OptionValue::Text("true".into())]);
                    arguments.push(flag);
                }
            } else if !object.is_none() {
                let values = self.convert_values(keyword, kind, object)?;
                arguments.extend(values.iter().map(|value| match value {
                    OptionValue::Text(text) => format!("{flag}={}", text.display()),
                    OptionValue::Table(table) => format!("{flag}={}", table.path().display()),
                    OptionValue::Genotypes(_) => format!("{flag}=<{keyword}>"),
                }));
                options.insert(keyword, values);
            }
        }
        // Alleles that come from the genotypes have no strand ambiguity.
        if self.has_aligned_weights && self.get_keyword("ambiguous")?.is_none() {
            options.insert("ambiguous", vec![OptionValue::Text("keep".into())]);
            arguments.push("--ambiguous=keep".to_owned());
        }
        Ok(arguments)
    }

    fn get_keyword(&self, keyword: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(self.keywords.get_item(keyword)?.filter(|value| !value.is_none()))
    }

    fn convert_values(
        &mut self,
        keyword: &str,
        kind: OptionKind,
        object: &Bound<'py, PyAny>,
    ) -> PyResult<Vec<OptionValue>> {
        let kind = if ID_LIST_OPTIONS.contains(&keyword) { OptionKind::Table } else { kind };
        let is_list = object.is_instance_of::<PyList>()
            || object.is_instance_of::<PyTuple>()
            || object.is_instance_of::<PyRange>()
            || (kind == OptionKind::Scalar && is_array(object)?);
        let items: Vec<_> =
            if is_list { object.try_iter()?.collect::<PyResult<_>>()? } else { vec![object.clone()] };
        if items.is_empty() {
            return Err(PyValueError::new_err(format!("`{keyword}` is an empty list; pass None to omit it")));
        }
        let mut values = Vec::new();
        for (number, item) in (1..).zip(&items) {
            let name = if items.len() > 1 { format!("{keyword}{number}") } else { keyword.to_owned() };
            values.push(match (item.extract::<PathBuf>(), kind) {
                (Ok(path), _) => OptionValue::Text(path.into()),
                (_, OptionKind::Genotypes) => {
                    OptionValue::Genotypes(self.convert_genotypes(&name, item)?.into())
                }
                (_, OptionKind::Table) => {
                    OptionValue::Table(self.convert_table(keyword, &name, item)?.into_input(&name)?)
                }
                // Python's own formatting keeps a float32 of 0.1 at 0.1, which widening to f64 would not.
                _ => OptionValue::Text(item.str()?.to_string().into()),
            });
        }
        Ok(values)
    }

    fn convert_genotypes(&mut self, name: &str, object: &Bound<'py, PyAny>) -> PyResult<Supplied> {
        let genotypes = if let Ok(genotypes) = object.cast::<Genotypes>() {
            genotypes.get().0.clone()
        } else {
            let thread_count = self.get_keyword("threads")?.map(|count| count.extract()).transpose()?;
            Genotypes::new(object, None, None, thread_count)?.0
        };
        if name == "geno" {
            self.cohort = Some(genotypes.clone());
        }
        Ok(genotypes)
    }

    /// `name` is `keyword`, with a number if `object` is one of several values.
    fn convert_table(&mut self, keyword: &str, name: &str, object: &Bound<'py, PyAny>) -> PyResult<Frame> {
        let is_id_list = ID_LIST_OPTIONS.contains(&keyword);
        if is_frame(object)? || (!is_id_list && has_named_index(object)?) {
            Frame::from_frame(object)
        } else if !is_array(object)? {
            Err(PyTypeError::new_err(format!("`{keyword}` takes a path, a data frame or an array")))
        } else if is_id_list {
            Frame::from_ids(object)
        } else if name != keyword {
            Err(PyTypeError::new_err(format!(
                "`{keyword}` takes an array only by itself; stack arrays as columns"
            )))
        } else {
            self.add_row_ids(keyword, Frame::from_array(name, object)?)
        }
    }

    /// Adds ID columns to an array, if the order of its rows is unambiguous.
    fn add_row_ids(&mut self, keyword: &str, frame: Frame) -> PyResult<Frame> {
        let row_count = frame.row_count();
        let check_row_count = |expected: usize| {
            let message = format!("`{keyword}` has {row_count} rows, but needs {expected}");
            (row_count == expected).ok_or_else(|| PyValueError::new_err(message))
        };
        let is_per_sample = PER_SAMPLE_OPTIONS.contains(&keyword);
        match self.cohort.as_ref().and_then(|cohort| Some((cohort.samples(), cohort.matrix()?.variants()))) {
            Some((_, variants)) if keyword == "weights" => {
                check_row_count(variants.len())?;
                self.has_aligned_weights = true;
                Ok(frame.with_variants(variants))
            }
            Some((samples, _)) if is_per_sample => {
                check_row_count(samples.len())?;
                Ok(frame.with_samples(samples))
            }
            None if is_per_sample && !self.has_sample_ids()? => {
                check_row_count(*self.row_count.get_or_insert(row_count))?;
                Ok(frame.with_samples(&create_numbered_samples(row_count)))
            }
            _ => Err(PyTypeError::new_err(format!(
                "`{keyword}` is an array, and no other input determines the IDs of its rows; pass a data frame with IDs"
            ))),
        }
    }

    /// Whether some input has sample IDs, which rows that are numbered by position would not match.
    fn has_sample_ids(&self) -> PyResult<bool> {
        for keyword in PER_SAMPLE_OPTIONS {
            if let Some(object) = self.get_keyword(keyword)?
                && (!is_array(&object)? || is_frame(&object)? || has_named_index(&object)?)
            {
                return Ok(true);
            }
        }
        Ok(self.get_keyword("geno")?.is_some())
    }
}
