//! The content of a report, and its rendering as HTML.

mod table;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use minijinja::{Environment, Value, context};
use rayon::prelude::*;
pub(super) use table::{HtmlTable, TableBuilder};

use super::format::sanitize_text;
use super::plot::{Chart, SVG_SIGNATURE};
use crate::Result;
use crate::io::writer::Outputs;

/// The maximum number of scores or studies in a plot or a table.
pub(super) const MAX_ROWS: usize = 30;
/// The maximum number of warnings of one kind.
pub(super) const MAX_WARNINGS: usize = 5;
/// The name of every plot that a report may have. Each is written as `PREFIX.NAME.svg`.
const PLOT_NAMES: &str = "comparison difference thresholds heatmap qq roc quantiles calibration distribution \
    distribution2 distribution3 matching histogram power";

/// The extension `.html` makes minijinja escape every variable.
const TEMPLATE_NAME: &str = "page.html";
static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    let source = include_str!("page/templates/page.html");
    templates.add_template(TEMPLATE_NAME, source).expect("the template is valid");
    templates
});

pub(super) struct Figure {
    /// One of [`PLOT_NAMES`].
    pub name: &'static str,
    pub title: String,
    pub caption: String,
    pub chart: Chart,
}

impl Figure {
    pub fn new(
        name: &'static str,
        title: impl Into<String>,
        caption: impl Into<String>,
        chart: Chart,
    ) -> Self {
        assert!(PLOT_NAMES.split(' ').any(|known| known == name));
        Self { name, title: title.into(), caption: caption.into(), chart }
    }
}

pub(super) struct Link {
    /// Relative to the page.
    pub url: String,
    pub label: String,
}

pub(super) struct RenderedPage {
    pub html: String,
    /// The SVG of each figure.
    pub plots: Vec<String>,
}

/// A report.
#[derive(Default)]
pub struct Page {
    /// The main result, in one sentence.
    pub headline: String,
    /// Reasons why the headline may mislead.
    pub warnings: Vec<String>,
    /// Paragraphs on the method.
    pub notes: Vec<String>,
    pub(super) title: String,
    /// The link above the headline.
    pub(super) home: Option<Link>,
    pub(super) downloads: Vec<Link>,
    /// The table above the figures.
    pub(super) summary: Option<HtmlTable>,
    pub(super) figures: Vec<Figure>,
    pub(super) tables: Vec<HtmlTable>,
}

impl Page {
    pub(super) fn new(title: &str, headline: impl Into<String>) -> Self {
        Self { title: title.to_owned(), headline: headline.into(), ..Self::default() }
    }

    pub(super) fn render(&self) -> RenderedPage {
        let (plots, template) = rayon::join(
            || self.figures.par_iter().map(|figure| figure.chart.render_svg()).collect::<Vec<_>>(),
            || TEMPLATES.get_template(TEMPLATE_NAME),
        );
        let to_markup = |text: &str| Value::from_safe_string(text.to_owned());
        let to_link = |link: &Link| context! { url => link.url.clone(), label => link.label.clone() };
        let to_paragraphs = |texts: &[String]| Value::from_iter(texts.iter().map(|text| sanitize_text(text)));
        let figures = self.figures.iter().zip(&plots).map(|(figure, svg)| {
            let [title, caption] = [&figure.title, &figure.caption].map(|text| sanitize_text(text));
            context! { name => figure.name, title, caption, svg => to_markup(svg) }
        });
        let is_searchable = self.tables.iter().any(|table| !table.links.is_empty());
        let variables = context! {
            title => sanitize_text(&self.title),
            headline => sanitize_text(&self.headline),
            warnings => to_paragraphs(&self.warnings),
            notes => to_paragraphs(&self.notes),
            home => self.home.as_ref().map(to_link),
            downloads => Value::from_iter(self.downloads.iter().map(to_link)),
            summary => self.summary.as_ref().and_then(HtmlTable::to_template_value),
            figures => Value::from_iter(figures),
            tables => Value::from_iter(self.tables.iter().filter_map(HtmlTable::to_template_value)),
            style => to_markup(include_str!("page/templates/page.css")),
            script => is_searchable.then(|| to_markup(include_str!("page/templates/list.js"))),
            version => env!("CARGO_PKG_VERSION"),
        };
        let html =
            template.and_then(|template| template.render(variables)).expect("the variables are complete");
        RenderedPage { html, plots }
    }

    /// Writes `PREFIX.html` and the plots, and removes any other plot of an earlier report under that prefix.
    pub fn write(&self, outputs: &mut Outputs) -> Result<()> {
        let RenderedPage { html, plots } = self.render();
        for name in PLOT_NAMES.split(' ') {
            let suffix = format!("{name}.svg");
            if let Some(index) = self.figures.iter().position(|figure| figure.name == name) {
                outputs.write(&suffix, plots[index].as_bytes())?;
            } else if is_generated_plot(&outputs.path(&suffix)) {
                outputs.remove(&suffix);
            }
        }
        outputs.write("html", html.as_bytes())
    }
}

fn is_generated_plot(path: &Path) -> bool {
    let mut start = [0; SVG_SIGNATURE.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == SVG_SIGNATURE.as_bytes()
}
