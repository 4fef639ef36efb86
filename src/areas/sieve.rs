//! Filters on entries' names and metadata.

use uuid::Uuid;

use crate::collation::plain;
use crate::db::{ReadTx, ToValue, Value};
use crate::error::{Code, Result};
use crate::media::name::{MAX_CHARACTERS, folded};
use crate::metadata::MetadataFilter;

const MAX_WORDS: usize = 20;
const FEW: usize = 2000;

/// Columns, each with a pattern that it has to be `LIKE`.
#[derive(Default)]
pub(super) struct Sieve(Vec<(&'static str, String)>);

/// `%` and `_` in `text` mean themselves.
fn holding(text: &str) -> String {
    format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"))
}

impl Sieve {
    pub fn new(phrase: Option<&str>, words: Option<&str>, metadata: MetadataFilter) -> Result<Self> {
        for (parameter, text) in [("q", phrase), ("search", words)] {
            if text.is_some_and(|text| text.chars().count() > MAX_CHARACTERS || text.contains('\0')) {
                return Err(Code::Malformed
                    .because(format!("`{parameter}` is text of up to {MAX_CHARACTERS} characters."))
                    .at(parameter));
            }
        }
        let words: Vec<_> = plain(words.unwrap_or_default())
            .split_whitespace()
            .map(|word| ("plain_name", holding(word)))
            .collect();
        if words.len() > MAX_WORDS {
            return Err(Code::Malformed
                .because(format!("`search` has at most {MAX_WORDS} words."))
                .at("search"));
        }
        let phrase = phrase.map(|phrase| ("name_key", holding(&folded(phrase))));
        Ok(Self(
            words.into_iter().chain(phrase).chain(metadata.0.into_iter().map(|it| ("terms", it))).collect(),
        ))
    }

    /// On `entries e`, each after `AND`. It adds their parameters to `values`.
    pub fn conditions<'a>(&'a self, values: &mut Vec<Value<'a>>) -> String {
        let condition = |(column, pattern): &'a (_, String)| {
            values.push(pattern.to_value());
            format!(" AND e.{column} LIKE ?{} ESCAPE '!'", values.len())
        };
        self.0.iter().map(condition).collect()
    }

    /// All that pass among those `within`, unless they are many. Looking in no order is several times
    /// faster, and where many pass, a walk in order soon has its page.
    pub fn few<'a>(
        &'a self,
        tx: &ReadTx<'_>,
        within: &str,
        mut values: Vec<Value<'a>>,
    ) -> Result<Option<Vec<Uuid>>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let passes = self.conditions(&mut values);
        let ids = tx.all(
            &format!(
                "SELECT e.id FROM entries e WHERE {within} AND e.binned_at IS NULL {passes} LIMIT {FEW}"
            ),
            &values,
        )?;
        // The planner has no statistics of these columns, and would take the many for few.
        if ids.len() < FEW { Ok(Some(ids)) } else { tx.never_sort().map(|()| None) }
    }
}
