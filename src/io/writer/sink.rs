//! The destination of a table's rows: a TSV file, a Parquet file or memory.

use std::borrow::Cow;
use std::sync::Arc;

use super::decimal::DecimalColumn;
use super::file::{OutputContent, OutputFile};
use super::memory::MemoryTable;
use super::rows::{ColumnValues, RowBuffer, RowStorage};
use super::schema::Schema;
use super::tsv::TsvBuffer;
use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
enum SinkFormat {
    /// Each chunk of rows is formatted and written at once.
    Tsv,
    /// Columns are collected, and encoded at the end.
    #[cfg(feature = "parquet")]
    Parquet,
    /// Columns are collected and retained. If the run writes files too, they are formatted at the end.
    Memory,
}

/// A table that is being written. Create it with [`Outputs::create_table`](super::Outputs::create_table).
pub struct TableSink<'a> {
    format: SinkFormat,
    file: OutputFile,
    /// Stays empty in a TSV sink.
    table: MemoryTable<'a>,
}

impl<'a> TableSink<'a> {
    pub(super) fn new(mut file: OutputFile, schema: Schema) -> Result<Self> {
        let format = match file.retained {
            #[cfg(feature = "parquet")]
            _ if file.suffix.ends_with(".parquet") => SinkFormat::Parquet,
            Some(_) => SinkFormat::Memory,
            None => SinkFormat::Tsv,
        };
        if format == SinkFormat::Tsv {
            file.write(schema.format_header().bytes())?;
        }
        let table = MemoryTable { columns: ColumnValues::from_schema(&schema), schema: Arc::new(schema) };
        Ok(Self { format, file, table })
    }

    /// An empty buffer, which any thread may fill for [`Self::append`].
    pub fn create_buffer(&self) -> RowBuffer {
        let storage = match self.format {
            SinkFormat::Tsv => RowStorage::Tsv(TsvBuffer::default()),
            _ => RowStorage::Columns(ColumnValues::from_schema(&self.table.schema)),
        };
        RowBuffer::new(&self.table.schema, storage)
    }

    /// Appends the rows of a buffer from [`Self::create_buffer`].
    pub fn append(&mut self, rows: &RowBuffer) -> Result<()> {
        match &rows.storage {
            RowStorage::Tsv(tsv) => self.file.write(tsv.bytes())?,
            RowStorage::Columns(columns) => {
                for (column, values) in self.table.columns.iter_mut().zip(columns) {
                    column.append(values);
                }
            }
        }
        Ok(())
    }

    /// Writes all `row_count` rows. `matrix` has the last columns, and `write_row` pushes the cells before
    /// them.
    pub(super) fn write_rows(
        &mut self,
        row_count: usize,
        write_row: impl Fn(&mut RowBuffer, usize) + Sync,
        matrix: &[DecimalColumn<'a>],
    ) -> Result<()> {
        self.create_buffer().fill_chunks(row_count, write_row, matrix, |chunk| self.append(&chunk))?;
        for (values, column) in self.table.columns.iter_mut().rev().zip(matrix.iter().rev()) {
            *values = ColumnValues::Float(Cow::Borrowed(&column.values[..row_count]));
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<OutputFile> {
        let Self { format, mut file, table } = self;
        match format {
            SinkFormat::Tsv => {}
            #[cfg(feature = "parquet")]
            SinkFormat::Parquet => {
                let name = file.suffix.trim_end_matches(".parquet").to_owned();
                let result = super::parquet::write_parquet(&mut file, &name, &table);
                result.map_err(std::io::Error::other).map_err(crate::Error::io("write", &file.path))?;
            }
            SinkFormat::Memory => {
                file.retained = None;
                if file.temporary.is_some() {
                    table.write_tsv(|chunk| file.write(chunk))?;
                }
                file.retained = Some(OutputContent::Table(table.into_owned()));
            }
        }
        Ok(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::writer::FloatFormat::*;
    use crate::io::writer::{ColumnType, FloatFormat, Outputs};

    const FORMATS: [FloatFormat; 8] = [
        Exact,
        SixDigits,
        FastSixDigits,
        DecimalPlaces(Some(3)),
        DecimalPlaces(Some(20)),
        SinglePrecision,
        LnP,
        FastLnP,
    ];

    /// Negative, so that each is also a valid ln p, and enough of them for several chunks.
    fn generate_values() -> Vec<f64> {
        let values = (0..5000).map(|index| -f64::from(index).sin().abs() * 10f64.powi(index % 30 - 25));
        values.chain([f64::NAN, -1e-300, -0.0005]).collect()
    }

    fn write_example(outputs: &mut Outputs, suffix: &str) {
        let values = generate_values();
        let schema = Schema::default().text("ID").integer("N");
        let schema = FORMATS
            .into_iter()
            .fold(schema, |schema, format| schema.columns(ColumnType::Float(format), ["=X Y"]));
        let write_row = |row: &mut RowBuffer, index: usize| {
            row.push([Some("007"), Some("a\t\"b"), Some("NA"), None][index % 4]).push(index.checked_sub(1));
            row.push_all([values[index]; FORMATS.len()]);
        };
        let matrix = [DecimalColumn { name: "S", values: &values, decimal_places: Some(7) }];
        outputs.write_matrix(suffix, schema, values.len(), write_row, &matrix).unwrap();
    }

    #[test]
    fn memory_sink_renders_the_bytes_of_tsv_sink() {
        let directory = tempfile::tempdir().unwrap();
        let create_outputs = |name| Outputs::new(&directory.path().join(name), []).unwrap();
        let mut contents = Vec::new();
        for mut outputs in
            [create_outputs("a"), create_outputs("b").with_retained_content(), Outputs::in_memory([])]
        {
            write_example(&mut outputs, "tsv");
            contents.extend(
                outputs.take_retained().iter().map(|output| output.content.to_bytes().unwrap().to_vec()),
            );
            contents.extend(outputs.commit().unwrap().iter().map(|path| std::fs::read(path).unwrap()));
        }
        assert_eq!(contents.len(), 4);
        assert!(contents.iter().all(|content| *content == contents[0]));
    }

    #[test]
    fn round_values_equals_parsed_tsv_fields() {
        let values = generate_values();
        for format in FORMATS {
            for (&value, actual) in values.iter().zip(format.round_values(&values)) {
                let text = format.format_value(value);
                let expected: f64 = text.parse().unwrap_or(f64::NAN);
                assert!(actual == expected || (actual.is_nan() && text == "NA"), "{format:?} of {value:e}");
            }
        }
    }

    #[cfg(feature = "parquet")]
    #[test]
    fn parquet_sink_keeps_types_nulls_and_every_digit() {
        use parquet::file::reader::SerializedFileReader;
        use parquet::record::Field;

        let directory = tempfile::tempdir().unwrap();
        let mut outputs = Outputs::new(&directory.path().join("out"), []).unwrap();
        write_example(&mut outputs, "table.parquet");
        let reader = SerializedFileReader::try_from(&*outputs.commit().unwrap()[0]).unwrap();
        let rows: Vec<_> = reader.into_iter().map(|row| row.unwrap().into_columns()).collect();
        let values = generate_values();
        assert_eq!(rows.len(), values.len());
        assert_eq!([&rows[0][0].1, &rows[0][1].1], [&Field::Str("007".to_owned()), &Field::Null]);
        assert_eq!([&rows[3][0].1, &rows[3][1].1], [&Field::Null, &Field::Long(2)]);
        assert!(rows[3][2..].iter().all(|(_, field)| *field == Field::Double(values[3])));
    }

    #[test]
    #[should_panic = "column N"]
    fn push_panics_on_value_of_another_type() {
        let table = Outputs::in_memory([]).create_table("tsv", Schema::default().integer("N")).unwrap();
        table.create_buffer().push(0.5);
    }
}
