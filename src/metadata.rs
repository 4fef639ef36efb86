//! The application's own JSON object on a file or an entry, and filters on it.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::error::{Code, Error, Result};
use crate::json;

const MAX_BYTES: usize = 16 * 1024;
const MAX_FILTERS: usize = 10;
/// What the name of a filter's parameter starts with.
pub(crate) const PREFIX: &str = "metadata.";

/// The application's own object, of up to 16 KiB.
#[derive(Debug, Clone, Default, PartialEq, Eq, ToSchema)]
#[schema(value_type = std::collections::HashMap<String, Value>)]
pub(crate) struct Metadata(
    /// As a row holds it. `None` is the empty object.
    pub Option<String>,
);

fn refuse(fault: impl std::fmt::Display) -> Error {
    Code::InvalidValue.because(format!("`metadata` {fault}.")).at("metadata")
}

/// A patch that came as text, in a query or a cell.
pub(crate) fn parse_patch(text: &str) -> Result<Value> {
    json::check_limits(text.as_bytes()).map_err(|error| error.at("metadata"))?;
    let patch = serde_json::from_str(text).map_err(|error| refuse(format!("is not JSON: {error}")))?;
    Metadata::default().patched(Some(&patch)).map(|_| patch)
}

impl Metadata {
    /// `patch` is a JSON Merge Patch, or `null` to empty it.
    pub fn patched(&self, patch: Option<&Value>) -> Result<Self> {
        let mut object = match patch {
            None => return Ok(self.clone()),
            Some(Value::Null) => return Ok(Self(None)),
            Some(Value::Object(_)) => self.object()?,
            Some(_) => return Err(refuse("is a JSON object, or null to empty it")),
        };
        patch.into_iter().for_each(|patch| json_patch::merge(&mut object, patch));
        let text = object.to_string();
        if text.len() > MAX_BYTES {
            return Err(refuse(format!("would be larger than {MAX_BYTES} bytes")));
        }
        if text.replace(r"\\", "").contains(r"\u0000") {
            return Err(refuse("cannot hold the character U+0000, which PostgreSQL's jsonb does not take"));
        }
        Ok(Self((text != "{}").then_some(text)))
    }

    fn object(&self) -> Result<Value> {
        Ok(serde_json::from_str(self.0.as_deref().unwrap_or("{}"))?)
    }

    /// What a filter looks through: one term for each value.
    pub fn terms(&self) -> Result<Option<String>> {
        fn collect(path: &str, value: &Value, terms: &mut BTreeSet<String>) {
            match value {
                Value::Object(members) => {
                    members.iter().for_each(|(key, it)| collect(&format!("{path}.{key}"), it, terms))
                }
                Value::Array(items) => items.iter().for_each(|item| collect(path, item, terms)),
                Value::String(text) => drop(terms.insert(term(path, text))),
                other => drop(terms.insert(term(path, &other.to_string()))),
            }
        }
        let Some(_) = self.0 else { return Ok(None) };
        let mut terms = BTreeSet::new();
        collect("metadata", &self.object()?, &mut terms);
        Ok(Some(String::from_iter(terms)))
    }
}

/// A hash, so that `LIKE` compares exactly on both databases and needs no escapes.
fn term(path: &str, value: &str) -> String {
    format!("{:.16} ", blake3::hash(format!("{}:{path}{value}", path.len()).as_bytes()).to_hex())
}

impl Serialize for Metadata {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue =
            serde_json::from_str(self.0.as_deref().unwrap_or("{}")).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

/// A pattern for each `metadata.KEY=VALUE` of a query. The column `terms` has to be `LIKE` all of them.
#[derive(Debug, Clone, Default)]
pub(crate) struct MetadataFilter(pub Vec<String>);

impl MetadataFilter {
    pub fn of(query: &str) -> Result<Self> {
        let wanted = form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name.starts_with(PREFIX));
        let patterns: Vec<_> = wanted.map(|(path, value)| format!("%{}%", term(&path, &value))).collect();
        if patterns.len() > MAX_FILTERS {
            return Err(Code::Malformed
                .because(format!("Give at most {MAX_FILTERS} filters on metadata."))
                .at("metadata"));
        }
        Ok(Self(patterns))
    }
}
