//! Encodes a table as Parquet: one row group, plain encoding, no compression.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, Type as PhysicalType};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::memory::MemoryTable;
use super::rows::{ColumnValues, Value};

/// Parquet's definition levels: 1 for a value and 0 for a null. `None` if no value is missing, in which case
/// the column is declared as required. A missing float stays NaN.
fn list_definition_levels(values: &ColumnValues<'_>) -> Option<Vec<i16>> {
    if let ColumnValues::Float(_) = values {
        return None;
    }
    let levels: Vec<i16> =
        (0..values.len()).map(|row| i16::from(values.get(row) != Value::Missing)).collect();
    levels.contains(&0).then_some(levels)
}

pub(super) fn write_parquet(output: impl Write + Send, name: &str, table: &MemoryTable<'_>) -> Result<()> {
    let definition_levels: Vec<_> = table.columns.iter().map(list_definition_levels).collect();
    let mut fields = Vec::new();
    for ((column, values), levels) in table.schema.columns.iter().zip(&table.columns).zip(&definition_levels)
    {
        let (physical_type, logical_type) = match values {
            ColumnValues::Text { .. } => (PhysicalType::BYTE_ARRAY, Some(LogicalType::String)),
            ColumnValues::Integer(_) => (PhysicalType::INT64, None),
            ColumnValues::Float(_) => (PhysicalType::DOUBLE, None),
        };
        let repetition = if levels.is_some() { Repetition::OPTIONAL } else { Repetition::REQUIRED };
        let field = Type::primitive_type_builder(&column.name, physical_type).with_repetition(repetition);
        fields.push(Arc::new(field.with_logical_type(logical_type).build()?));
    }
    let schema = Type::group_type_builder(name).with_fields(fields).build()?;
    let properties = WriterProperties::builder().set_dictionary_enabled(false).build();
    let mut writer = SerializedFileWriter::new(output, Arc::new(schema), Arc::new(properties))?;

    let mut row_group = writer.next_row_group()?;
    for (values, levels) in table.columns.iter().zip(&definition_levels) {
        let Some(mut column) = row_group.next_column()? else { break };
        let levels = levels.as_deref();
        match values {
            ColumnValues::Text { strings, is_missing } => {
                let to_utf8 = |row| ByteArray::from(&*String::from_utf8_lossy(strings.get(row)));
                let texts: Vec<_> = (0..strings.len()).filter(|&row| !is_missing[row]).map(to_utf8).collect();
                column.typed::<ByteArrayType>().write_batch(&texts, levels, None)?
            }
            ColumnValues::Integer(integers) => {
                let integers: Vec<_> = integers.iter().flatten().map(|&integer| integer as i64).collect();
                column.typed::<Int64Type>().write_batch(&integers, levels, None)?
            }
            ColumnValues::Float(floats) => column.typed::<DoubleType>().write_batch(floats, levels, None)?,
        };
        column.close()?;
    }
    row_group.close()?;
    writer.close().map(drop)
}
