//! A catalog of studies as static pages, like the GWAS-ROCS database of Patron et al. (2019).

mod managed_directory;

use std::path::{Path, PathBuf};

use managed_directory::ManagedDirectory;
use rayon::prelude::*;

use super::page::{Link, Page, RenderedPage};
use super::roc;
use crate::analysis::forecast::{CodingScheme, Prediction};
use crate::export::output::forecast::{
    COEFFICIENTS, CURVES, METRICS, StudyTable, VARIANTS, create_genotype_schema, push_genotypes,
};
use crate::io::writer::{Outputs, render_tsv};
use crate::{Fault, FaultKind, Result};

const INDEX_PAGE: &str = "index.html";
const INDEX_STEM: &str = "all-studies";
const TITLE: &str = "Catalog of predicted ROC curves";

/// A directory that has been checked for writing a catalog.
pub struct Site(ManagedDirectory);

impl Site {
    /// Opens the directory `path`, and creates it if necessary.
    ///
    /// # Errors
    /// If it is not writable, or its index page conflicts with a user's file or with the report of `outputs`.
    pub fn open(path: &Path, outputs: &Outputs) -> Result<Self> {
        let directory = ManagedDirectory::open(path)?;
        directory.check_replaceable(INDEX_PAGE)?;
        let report = outputs.path("html");
        if report.ends_with(INDEX_PAGE)
            && report.with_file_name(".").canonicalize().ok() == path.canonicalize().ok()
        {
            let fault = Fault::new("the report would replace the site's index page", "Choose another `out`");
            return Err(fault.with_kind(FaultKind::OutputConflict).in_file(&report));
        }
        Ok(Self(directory))
    }

    /// Writes the pages and their downloads, replacing an earlier catalog. Returns the index page's path.
    pub fn write(
        self,
        predictions: &[Prediction],
        scheme: CodingScheme,
        includes_population: bool,
    ) -> Result<PathBuf> {
        let stage_study = |(index, prediction): (usize, &Prediction)| {
            let stem = format_file_stem(index + 1, &prediction.study.name);
            let mut page = roc::build_study_page(&prediction.study.name, prediction, scheme);
            page.home = Some(Link { url: INDEX_PAGE.to_owned(), label: "All studies".to_owned() });
            self.stage_study_tables(&mut page, &stem, std::slice::from_ref(prediction))?;
            if includes_population && let Some(text) = render_population(prediction) {
                self.stage_download(&mut page, format!("{stem}.population.tsv"), "population", &text)?;
            }
            let file_name = format!("{stem}.html");
            self.stage_page(page, &stem, &file_name).map(|()| file_name)
        };
        let mut list = roc::tabulate_studies("Studies", predictions, "");
        list.links = predictions.par_iter().enumerate().map(stage_study).collect::<Result<_>>()?;
        let mut page = roc::build_overview_page(TITLE, predictions, scheme);
        page.tables.push(list);
        self.stage_table(&mut page, INDEX_STEM, "list of studies", &METRICS, predictions)?;
        self.stage_study_tables(&mut page, INDEX_STEM, predictions)?;
        self.stage_page(page, INDEX_STEM, INDEX_PAGE)?;
        Ok(self.0.commit()?.join(INDEX_PAGE))
    }

    fn stage_study_tables(&self, page: &mut Page, stem: &str, predictions: &[Prediction]) -> Result<()> {
        self.stage_table(page, stem, "variants", &VARIANTS, predictions)?;
        self.stage_table(page, stem, "curve", &CURVES, predictions)?;
        if predictions.iter().any(|prediction| prediction.simulation.is_some()) {
            self.stage_table(page, stem, "coefficients", &COEFFICIENTS, predictions)?;
        }
        Ok(())
    }

    fn stage_table(
        &self,
        page: &mut Page,
        stem: &str,
        label: &str,
        table: &StudyTable,
        predictions: &[Prediction],
    ) -> Result<()> {
        let text = render_tsv(table.create_schema(), predictions, table.push_rows);
        self.stage_download(page, format!("{stem}.{}", table.suffix), label, &text)
    }

    fn stage_download(&self, page: &mut Page, file_name: String, label: &str, content: &[u8]) -> Result<()> {
        self.0.stage_file(&file_name, content)?;
        page.downloads.push(Link { url: file_name, label: format!("{label} (TSV)") });
        Ok(())
    }

    fn stage_page(&self, mut page: Page, stem: &str, file_name: &str) -> Result<()> {
        let plot_names: Vec<_> =
            page.figures.iter().map(|figure| format!("{stem}.{}.svg", figure.name)).collect();
        page.downloads
            .extend(plot_names.iter().map(|name| Link { url: name.clone(), label: "plot (SVG)".to_owned() }));
        let RenderedPage { html, plots } = page.render();
        for (plot_name, svg) in plot_names.iter().zip(plots) {
            self.0.stage_file(plot_name, svg.as_bytes())?;
        }
        self.0.stage_file(file_name, html.as_bytes())
    }
}

fn render_population(prediction: &Prediction) -> Option<Vec<u8>> {
    let population = prediction.generate_population()?;
    Some(render_tsv(create_genotype_schema(prediction), &[population], |rows, population| {
        for sample_index in 0..population.y.len() {
            push_genotypes(rows, population, sample_index);
            rows.end_row();
        }
    }))
}

/// The stem of a study's file names: its number, and the ASCII letters and digits of its name.
fn format_file_stem(number: usize, name: &str) -> String {
    let mut stem = format!("study-{number}");
    for word in
        name.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
    {
        stem += &format!("-{}", word.to_ascii_lowercase());
    }
    stem.truncate(60);
    stem
}
