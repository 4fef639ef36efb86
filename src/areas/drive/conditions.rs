//! What a request expects of contents and locks. It is judged in the transaction of the change.

use uuid::Uuid;

use super::Path;
use super::find::Found;
use crate::access::Right;
use crate::areas::entry::Entry;
use crate::areas::scoped::Scoped;
use crate::clock::Time;
use crate::error::{Code, Result};
use crate::files::File;
use crate::precondition::Precondition;

#[derive(Debug, Clone, Default)]
pub(crate) struct Conditions {
    /// On the request's own path.
    pub tags: Precondition,
    pub unmodified_since: Option<Time>,
    /// If there are any, one has to be met.
    pub expectations: Vec<Expectation>,
}

#[derive(Debug, Clone)]
pub(crate) struct Expectation {
    /// `None` for an address outside this drive, which counts as empty and unlocked.
    pub about: Option<Path>,
    /// Each with whether it has to hold or to fail.
    pub terms: Vec<(Term, bool)>,
}

#[derive(Debug, Clone)]
pub(crate) enum Term {
    /// `None` for a token that is none of ours.
    Locked(Option<Uuid>),
    Tagged(String),
}

impl Conditions {
    pub fn lock_tokens(&self) -> Vec<Uuid> {
        let terms = self.expectations.iter().flat_map(|expectation| &expectation.terms);
        terms.filter_map(|(term, _)| if let Term::Locked(token) = term { *token } else { None }).collect()
    }

    /// `found` is what the request's path names.
    pub(super) fn check(&self, tree: &Scoped<'_>, found: &Found) -> Result<()> {
        let tag = tag_of(tree, found).unwrap_or("none");
        self.tags.check(tag, matches!(found, Found::At(_) | Found::Tops(_)))?;
        let modified =
            if let Found::At(lineage) = found { lineage.0.last().map(Entry::modified) } else { None };
        if modified.zip(self.unmodified_since).is_some_and(|(at, since)| at.0 / 1000 > since.0 / 1000) {
            return Err(Code::Stale.because("It has changed since If-Unmodified-Since."));
        }
        for expectation in &self.expectations {
            if expectation.is_met(tree)? {
                return Ok(());
            }
        }
        if self.expectations.is_empty() {
            return Ok(());
        }
        Err(Code::Stale
            .because("Nothing in the If header holds: a lock has ended, or the content has changed.")
            .at("If"))
    }
}

impl Expectation {
    fn is_met(&self, tree: &Scoped<'_>) -> Result<bool> {
        let found = self.about.as_ref().map_or(Ok(Found::NoFolder), |path| tree.find(path))?;
        let locks = match &found {
            Found::At(lineage) | Found::Free(lineage, _) => tree.locks_over(&lineage.chain())?,
            _ => Vec::new(),
        };
        for (term, is_wanted) in &self.terms {
            let holds = match term {
                Term::Tagged(tag) => tag_of(tree, &found) == Some(tag),
                Term::Locked(None) => false,
                // A carried lock is with its document, which for a moment has another name.
                Term::Locked(Some(token)) => {
                    locks.iter().any(|lock| lock.id == *token)
                        || tree.lock_with(*token)?.is_some_and(|it| it.is_carried)
                }
            };
            if holds != *is_wanted {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Half of its hash. With all of it, two tags and a token overflow the `If` header of some clients.
pub(crate) fn tag(file: &File) -> &str {
    file.blake3.get(..32).unwrap_or_default()
}

/// A condition is a way to test a guess at the content, so it takes the right to read.
fn tag_of<'a>(tree: &Scoped<'_>, found: &'a Found) -> Option<&'a str> {
    let Found::At(lineage) = found else { return None };
    Some(tag(lineage.0.last()?.file.as_ref()?)).filter(|_| tree.can(Right::Read, &lineage.chain()))
}
