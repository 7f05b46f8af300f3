//! The content of `run.json`.

use std::path::Path;
use std::sync::Mutex;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::Observer;
use crate::base::option_name::format_flags;
use crate::base::parallel::lock;

/// Formats `record` as the content of a JSON file.
pub fn format_json(record: &impl Serialize) -> String {
    serde_json::to_string_pretty(record).expect("a record has only string keys") + "\n"
}

/// A JSON object whose keys are chosen at run time. It keeps their order.
#[derive(Default, Serialize)]
pub struct JsonObject(Map<String, Value>);

impl JsonObject {
    pub fn insert(&mut self, key: impl Into<String>, value: impl Serialize) {
        self.0.insert(key.into(), serde_json::to_value(value).expect("a record has only string keys"));
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<K: Into<String>, V: Serialize> FromIterator<(K, V)> for JsonObject {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut object = Self::default();
        for (key, value) in entries {
            object.insert(key, value);
        }
        object
    }
}

#[derive(Default, Serialize)]
pub struct RunRecord {
    pub version: &'static str,
    pub arguments: Vec<String>,
    pub resources: ResourceRecord,
    /// `inputs`, and the sections that depend on the command.
    #[serde(flatten)]
    pub sections: JsonObject,
    #[serde(flatten)]
    pub events: EventRecord,
    /// The duration of each step.
    pub seconds: JsonObject,
    pub errors: Vec<String>,
    pub command: String,
    /// The manifest of the files under the prefix.
    pub outputs: Map<String, Value>,
}

#[derive(Default, Serialize)]
pub struct ResourceRecord {
    pub threads: usize,
    pub simd: &'static str,
    pub memory: u64,
}

#[derive(Serialize)]
pub struct InputRecord {
    path: String,
    bytes: Option<u64>,
}

impl InputRecord {
    pub fn new(path: &Path) -> Self {
        Self { path: path.display().to_string(), bytes: path.metadata().ok().map(|metadata| metadata.len()) }
    }
}

#[derive(Default, Serialize)]
pub struct EventRecord {
    #[serde(skip_serializing_if = "JsonObject::is_empty")]
    filters: JsonObject,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct FilterRecord {
    removed: u64,
    of: u64,
}

/// Forwards events to `observer`, and records the warnings and the counts of the quality filters.
pub struct RecordingObserver<'a> {
    pub observer: &'a dyn Observer,
    pub events: Mutex<EventRecord>,
}

impl Observer for RecordingObserver<'_> {
    fn note(&self, message: &str) {
        self.observer.note(message);
    }

    fn warn(&self, message: &str) {
        lock(&self.events).warnings.push(format_flags(message));
        self.observer.warn(message);
    }

    fn progress(&self, stage: &'static str, done: u64, total: u64) {
        self.observer.progress(stage, done, total);
    }

    fn filtered(&self, filter: &'static str, removed: u64, tested: u64) {
        lock(&self.events).filters.insert(filter.replace('-', "_"), FilterRecord { removed, of: tested });
    }
}
