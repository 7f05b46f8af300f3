//! Builds a request from named values, for callers that have no command line.
//!
//! A request is a tree of structs, but its options have one flat namespace. `#[serde(flatten)]` would buffer the
//! values, which loses both the option's name in errors and in-memory inputs. This deserializer instead gives
//! every nested struct the same map. Names, defaults and list delimiters come from the `#[arg]` attributes.

use std::any::TypeId;
use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, Args, Command};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

use super::usage::UsageError;
use crate::io::genotype::CohortInput;
use crate::io::table::TableInput;

/// One value of an option.
#[derive(Clone)]
pub enum OptionValue {
    /// A number, a name or a path.
    Text(OsString),
    Table(TableInput),
    Genotypes(CohortInput),
}

/// What an option accepts besides [`OptionValue::Text`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OptionKind {
    /// Any value sets it.
    Flag,
    Scalar,
    Table,
    Genotypes,
}

/// The values of a request's options, by field name.
pub struct OptionMap {
    declarations: Command,
    values: HashMap<String, Vec<OptionValue>>,
}

/// Returns the name by which users know an option, which may differ from its field's.
fn get_public_name(arg: &Arg) -> String {
    arg.get_long().unwrap_or_default().replace('-', "_")
}

impl OptionMap {
    /// Starts with the default of each option of `T`.
    pub fn new<T: Args>() -> Self {
        let mut map = Self { declarations: T::augment_args(Command::new("")), values: HashMap::new() };
        for arg in map.declarations.clone().get_arguments() {
            let defaults = arg.get_default_values().iter().map(|text| OptionValue::Text(text.into()));
            map.insert(&get_public_name(arg), defaults.collect());
        }
        map
    }

    fn find_option(&self, name: &str) -> Option<&Arg> {
        self.declarations.get_arguments().find(|arg| get_public_name(arg) == name)
    }

    /// Returns `None` if there is no option `name`.
    pub fn get_kind(&self, name: &str) -> Option<OptionKind> {
        let arg = self.find_option(name)?;
        Some(match arg.get_value_parser().type_id() {
            id if id == TypeId::of::<bool>() => OptionKind::Flag,
            id if id == TypeId::of::<CohortInput>() => OptionKind::Genotypes,
            id if id == TypeId::of::<TableInput>() => OptionKind::Table,
            _ => OptionKind::Scalar,
        })
    }

    /// Replaces the values of the option `name`, if it exists.
    pub fn insert(&mut self, name: &str, values: Vec<OptionValue>) {
        let Some(arg) = self.find_option(name) else { return };
        let split = |value: OptionValue| match (&value, arg.get_value_delimiter()) {
            (OptionValue::Text(text), Some(delimiter)) => {
                text.to_string_lossy().split(delimiter).map(|item| OptionValue::Text(item.into())).collect()
            }
            _ => vec![value],
        };
        let values = values.into_iter().flat_map(split).collect();
        self.values.insert(arg.get_id().to_string(), values);
    }

    /// Builds `T`, which must be the type that was passed to [`Self::new`].
    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T, UsageError> {
        T::deserialize(self.get_field(""))
    }

    fn get_field<'a>(&'a self, name: &'a str) -> Field<'a> {
        Field { map: self, name, values: self.values.get(name).map_or(&[], Vec::as_slice) }
    }
}

/// A field of a request, or one element of a list.
#[derive(Clone, Copy)]
struct Field<'a> {
    map: &'a OptionMap,
    name: &'a str,
    values: &'a [OptionValue],
}

impl<'a> Field<'a> {
    fn get_option_name(self) -> String {
        self.map
            .declarations
            .get_arguments()
            .find(|arg| arg.get_id() == self.name)
            .map_or_default(get_public_name)
    }

    fn get_value(self) -> Result<&'a OptionValue, UsageError> {
        let problem = match self.values {
            [value] => return Ok(value),
            [] => "is required",
            _ => "takes one value",
        };
        Err(UsageError::Options(format!("`{}` {problem}", self.get_option_name())))
    }

    fn get_text(self) -> Result<&'a str, UsageError> {
        let OptionValue::Text(text) = self.get_value()? else {
            return Err(de::Error::custom("expected text"));
        };
        text.to_str().ok_or_else(|| de::Error::custom("the text is not valid UTF-8"))
    }
}

macro_rules! deserialize_numbers {
    ($($method:ident => $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, UsageError> {
            visitor.$visit(self.get_text()?.parse().map_err(de::Error::custom)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Field<'_> {
    type Error = UsageError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, UsageError> {
        visitor.visit_str(self.get_text()?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, UsageError> {
        visitor.visit_bool(!self.values.is_empty())
    }

    /// An optional struct is present if the option with its field's name is.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, UsageError> {
        if self.values.is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, UsageError> {
        visitor.visit_seq(Fields(self.values.chunks(1).map(|values| Self { values, ..self })))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, UsageError> {
        visitor.visit_seq(Fields(fields.iter().map(|name| self.map.get_field(name))))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, UsageError> {
        CURRENT_VALUE.set(Some(self.get_value()?.clone()));
        visitor.visit_unit()
    }

    deserialize_numbers!(deserialize_u32 => visit_u32, deserialize_u64 => visit_u64, deserialize_f64 => visit_f64);

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 char str string bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct
        map enum identifier
    }
}

struct Fields<I>(I);

impl<'de, 'a, I: Iterator<Item = Field<'a>>> SeqAccess<'de> for Fields<I> {
    type Error = UsageError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, UsageError> {
        let Some(field) = self.0.next() else { return Ok(None) };
        seed.deserialize(field).map(Some).map_err(|error| match error {
            UsageError::Value { option, reason } if option.is_empty() => {
                UsageError::Value { option: field.get_option_name(), reason }
            }
            error => error,
        })
    }
}

thread_local! {
    /// Passes a value from [`Field`] to [`take_value`], since serde's data model has no opaque type.
    static CURRENT_VALUE: Cell<Option<OptionValue>> = const { Cell::new(None) };
}

fn take_value<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<OptionValue>, D::Error> {
    IgnoredAny::deserialize(deserializer).map(|_| CURRENT_VALUE.take())
}

impl<'de> Deserialize<'de> for TableInput {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match take_value(deserializer)? {
            Some(OptionValue::Text(path)) => Ok(path.into()),
            Some(OptionValue::Table(table)) => Ok(table),
            _ => Err(de::Error::custom("expected a path or a table")),
        }
    }
}

impl<'de> Deserialize<'de> for CohortInput {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match take_value(deserializer)? {
            Some(OptionValue::Text(path)) => Ok(path.into()),
            Some(OptionValue::Genotypes(genotypes)) => Ok(genotypes),
            _ => Err(de::Error::custom("expected a path or genotypes")),
        }
    }
}

/// For `deserialize_with`. Unlike serde's implementation for `PathBuf`, it accepts paths that are not UTF-8.
pub fn deserialize_path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PathBuf>, D::Error> {
    Ok(Option::<TableInput>::deserialize(deserializer)?.map(|input| input.path().to_owned()))
}
