//! Types of option values. Each checks its range as it is parsed, so all front ends have the same limits.

use std::fmt;
use std::str::FromStr;

use bytesize::ByteSize;
use clap::ValueEnum;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::analysis::adjust::Variance;
use crate::analysis::forecast::power::MixtureComponent;
use crate::analysis::forecast::{CodingScheme, StudyFileKind};
use crate::analysis::grid::{Thresholds, Validation};
use crate::analysis::method::{Correction, Method};
use crate::analysis::score::Missing;
use crate::compute::engine::HaploidX;
use crate::compute::harmonize::Ambiguous;
use crate::compute::ld::R2Method;
use crate::io::genotype::{ChromSet, Field, SampleJoin, Shard};
use crate::io::table::Trait;
use crate::numeric::stats::PValue;

/// Implements `Deserialize` through `FromStr`, which clap uses too.
macro_rules! deserialize_from_str {
    ($($name:ty),*) => {$(
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}
pub(super) use deserialize_from_str;

deserialize_from_str!(ChromSet, Shard, MemorySize, Probability);

/// Defines `f64` wrappers, each by a predicate and a description of the values that satisfy it.
macro_rules! define_bounded_numbers {
    ($($name:ident: $is_valid:expr, $description:literal;)*) => {$(
        #[doc = concat!("Holds ", $description, ".")]
        #[derive(Clone, Copy, Serialize)]
        pub struct $name(pub f64);

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let is_valid: fn(&f64) -> bool = $is_valid;
                text.trim().parse().ok().filter(is_valid).map(Self).ok_or(concat!("expected ", $description))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl From<$name> for f64 {
            fn from(number: $name) -> Self {
                number.0
            }
        }

        deserialize_from_str!($name);
    )*};
}

define_bounded_numbers! {
    Fraction: |x| (0.0..=1.0).contains(x), "a number from 0 to 1";
    PositiveFraction: |x| (1e-9..=1.0).contains(x), "a number from 1e-9 to 1";
    OpenFraction: |&x| 0.0 < x && x < 1.0, "a number above 0 and below 1, such as 0.05 for 5%";
    MinorFrequency: |x| (0.0..=0.5).contains(x), "a number from 0 to 0.5";
    Positive: |x| (1e-9..=1e6).contains(x), "a number from 1e-9 to 1e6";
    Kilobases: |x| (0.001..=4e6).contains(x), "a distance from 0.001 to 4000000 kb";
    SampleCount: |x| (1.0..1e10).contains(x), "a sample size of at least 1 and below 1e10";
    LargeCount: |x| (1.0..=1e12).contains(x) && x.fract() == 0.0, "an integer from 1 to 1e12, such as 5e4";
}

/// An integer from `MIN` to `MAX`, inclusive.
#[derive(Clone, Copy, Serialize)]
pub struct Count<const MIN: usize, const MAX: usize = { u32::MAX as usize }>(pub usize);

impl<const MIN: usize, const MAX: usize> FromStr for Count<MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let count = text.parse().ok().filter(|count| (MIN..=MAX).contains(count));
        count.map(Self).ok_or_else(|| format!("expected an integer from {MIN} to {MAX}"))
    }
}

impl<'de, const MIN: usize, const MAX: usize> Deserialize<'de> for Count<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// A number of bytes, written with a unit or as a bare number of MiB.
#[derive(Clone, Copy)]
pub struct MemorySize(pub u64);

impl FromStr for MemorySize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self(match text.parse::<u64>() {
            Ok(mebibytes) => mebibytes.saturating_mul(1 << 20),
            Err(_) => text.parse::<ByteSize>()?.0,
        }))
    }
}

/// A p-value. Its exponent is parsed separately, since 1e-400 underflows an `f64`.
#[derive(Clone, Copy)]
pub struct Probability(pub PValue);

impl FromStr for Probability {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let parts = mantissa.parse().ok().zip(exponent.parse::<i32>().ok());
        let ln = parts
            .map(|(mantissa, exponent)| libm::log(mantissa) + f64::from(exponent) * std::f64::consts::LN_10);
        let ln = ln.filter(|&ln| ln <= 0.0).ok_or("expected a number from 0 to 1, such as 1e-6")?;
        Ok(Self(PValue { ln }))
    }
}

/// Parses `VARIANT_FRACTION:VARIANCE_FRACTION`.
pub fn parse_mixture_component(text: &str) -> Result<MixtureComponent, &'static str> {
    let (variants, variance) =
        text.split_once(':').ok_or("expected two fractions, such as 0.1:0.2; one normal is 1:1")?;
    let variant_fraction = variants.parse::<Positive>()?.0;
    Ok(MixtureComponent { variant_fraction, variance_fraction: variance.parse::<Positive>()?.0 })
}

/// The thresholds are one value, which a front end may supply as a list.
impl<'de> Deserialize<'de> for Thresholds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<String>::deserialize(deserializer)?.join(",").parse().map_err(de::Error::custom)
    }
}

/// Returns the name by which a user selects `value`.
pub fn get_value_name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map_or_default(|value| value.get_name().to_owned())
}

pub fn deserialize_value_name<'de, T: ValueEnum, D: Deserializer<'de>>(
    deserializer: D,
    ignore_case: bool,
) -> Result<T, D::Error> {
    T::from_str(&String::deserialize(deserializer)?, ignore_case).map_err(|_| {
        let names: Vec<_> = T::value_variants().iter().map(get_value_name).collect();
        de::Error::custom(format!("expected one of {}", names.join(", ")))
    })
}

/// Implements `Serialize` and `Deserialize` with the variant names of `ValueEnum`.
macro_rules! serialize_by_value_name {
    (ignore_case = $ignore_case:literal: $($name:ty),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&$crate::command::values::get_value_name(self))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::command::values::deserialize_value_name(deserializer, $ignore_case)
            }
        }
    )*};
}
pub(super) use serialize_by_value_name;

serialize_by_value_name!(ignore_case = true: Field);
serialize_by_value_name!(
    ignore_case = false: Ambiguous, CodingScheme, Correction, HaploidX, Method, Missing, R2Method, SampleJoin,
    StudyFileKind, Trait, Validation, Variance
);
