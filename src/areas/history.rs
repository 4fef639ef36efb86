//! A document's earlier contents as rows: the newest stay beneath it, and the rest go to the bin.

use uuid::Uuid;

use super::VERSIONS_KEPT;
use super::entry::{self, Binned, Entry};
use super::home::{Home, Homes};
use super::tree::Tree;
use crate::clock::Time;
use crate::db::{Tx, params};
use crate::error::{Code, Result};
use crate::events::{Event, EventType};
use crate::settings::Settings;

impl Tree<'_> {
    /// Newest first, with the document itself and those in the bin.
    pub fn versions(&self, document: &Entry, before: Option<u64>, limit: usize) -> Result<Vec<Entry>> {
        let before = before.unwrap_or(u64::MAX).min(document.version + 1);
        let sql = format!(
            "{} WHERE e.version_of = ?1 AND e.version_of IS NOT NULL AND e.version < ?2
             AND (e.binned_at IS NULL OR e.binned_at > ?3) ORDER BY e.version DESC LIMIT ?4",
            entry::select()
        );
        let earlier = self.tx.all(&sql, params![document.id, before, self.emptied_until, limit])?;
        let current = Some(document).filter(|it| it.file.is_some() && it.version < before);
        Ok(current.cloned().into_iter().chain(earlier).take(limit).collect())
    }

    pub fn version(&self, document: &Entry, number: u64) -> Result<Entry> {
        let found = self
            .versions(document, Some(number.saturating_add(1)), 1)?
            .pop()
            .filter(|it| it.version == number);
        found.ok_or_else(|| {
            Code::NotFound.because(format!("This entry has no version {number}.")).at("number")
        })
    }

    pub fn earlier_version(&self, document: &Entry, number: u64) -> Result<Entry> {
        let is_current = || {
            Code::InvalidValue
                .because("This is the current version. Restore another first, or delete the document.")
                .at("number")
        };
        Some(self.version(document, number)?).filter(|it| it.id != document.id).ok_or_else(is_current)
    }
}

/// Who sends versions to the bin, under the lock of their area or their folder.
pub(super) struct Binner<'a, 'tx> {
    pub tx: &'a Tx<'a>,
    pub tree: &'a Tree<'tx>,
    pub tenant: Uuid,
    pub holder: &'a str,
    pub actor: String,
    pub at: Time,
}

impl Binner<'_, '_> {
    /// Those beyond `files.versions_kept`. Returns how many.
    pub fn bin_surplus(&self, document: &Entry) -> Result<usize> {
        let sql = format!(
            "{} WHERE e.area_id = ?1 AND e.version_of = ?2 AND e.version_of IS NOT NULL AND e.binned_at IS NULL
             ORDER BY e.version DESC LIMIT 1000000 OFFSET ?3",
            entry::select()
        );
        let kept = Settings::load(self.tx, self.tenant)?.integer(&VERSIONS_KEPT);
        let surplus: Vec<Entry> = self.tx.all(&sql, params![self.tree.id, document.id, kept])?;
        surplus
            .iter()
            .rev()
            .try_for_each(|version| self.bin(version.clone(), document))
            .map(|()| surplus.len())
    }

    /// It lands beside its document, and keeps the name that it had.
    pub fn bin(&self, mut version: Entry, document: &Entry) -> Result<()> {
        let Home { live: above, mut names } = Homes::new(self.tx, self.tree.id).of(document)?.clone();
        names.push(version.name.clone());
        let binned = Binned { at: self.at, by: self.actor.clone(), path: names.join("/") };
        self.tx.submit(
            "UPDATE entries SET parent_id = ?2, binned_at = ?3, binned_by = ?4, binned_path = ?5 WHERE id = ?1",
            params![version.id, self.tree.key(document.parent), binned.at, binned.by, binned.path],
        )?;
        (version.parent, version.binned) = (document.parent, Some(binned));

        Event { holder: Some(self.holder), ..version.event(&above, None) }.write(
            self.tx,
            EventType::VersionBinned,
            self.tenant,
            &self.actor,
        )
    }
}
