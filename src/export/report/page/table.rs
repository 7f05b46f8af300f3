//! A table in a report.

use minijinja::{Value, context};

use crate::export::report::format::{format_count, sanitize_text};

struct HtmlColumn {
    name: String,
    is_numeric: bool,
    cells: Vec<Option<String>>,
}

pub struct HtmlTable {
    title: &'static str,
    caption: String,
    columns: Vec<HtmlColumn>,
    /// The link target of each row's first cell. A table with links is also sortable and searchable.
    pub links: Vec<String>,
}

/// Builds an [`HtmlTable`] column by column, with a row per item. A column without any value is omitted.
pub struct TableBuilder<T> {
    items: Vec<T>,
    columns: Vec<HtmlColumn>,
}

impl<T: Copy> TableBuilder<T> {
    pub fn new(items: impl IntoIterator<Item = T>) -> Self {
        Self { items: items.into_iter().collect(), columns: Vec::new() }
    }

    pub fn text<S: Into<String>>(self, name: &str, get_text: impl Fn(T) -> Option<S>) -> Self {
        self.add_column(name, false, |item| get_text(item).map(S::into))
    }

    pub fn number<N>(self, name: &str, format: fn(N) -> String, get_number: impl Fn(T) -> Option<N>) -> Self {
        self.add_column(name, true, |item| get_number(item).map(format))
    }

    pub fn count<N: TryInto<u64>>(self, name: &str, get_count: impl Fn(T) -> Option<N>) -> Self {
        self.number(name, format_count, get_count)
    }

    fn add_column(mut self, name: &str, is_numeric: bool, get_cell: impl Fn(T) -> Option<String>) -> Self {
        let cells: Vec<_> = self.items.iter().copied().map(get_cell).collect();
        if cells.iter().any(Option::is_some) {
            self.columns.push(HtmlColumn { name: name.to_owned(), is_numeric, cells });
        }
        self
    }

    pub fn build(self, title: &'static str, caption: impl Into<String>) -> HtmlTable {
        HtmlTable { title, caption: caption.into(), columns: self.columns, links: Vec::new() }
    }
}

impl HtmlTable {
    /// The table's variables in the template, or `None` if it has no columns.
    pub(super) fn to_template_value(&self) -> Option<Value> {
        let get_row = |row_index: usize| {
            let cells = self.columns.iter().map(|column| column.cells[row_index].as_deref().unwrap_or(""));
            Value::from_iter(cells.map(sanitize_text))
        };
        let classes = self.columns.iter().map(|column| if column.is_numeric { "n" } else { "t" });
        Some(context! {
            title => self.title,
            caption => sanitize_text(&self.caption),
            names => Value::from_iter(self.columns.iter().map(|column| &column.name)),
            classes => Value::from_iter(classes),
            rows => Value::from_iter((0..self.columns.first()?.cells.len()).map(get_row)),
            links => Value::from_iter(&self.links),
        })
    }
}
