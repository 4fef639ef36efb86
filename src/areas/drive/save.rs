//! Making one version of the several requests in which a client saves.
//!
//! Each step leaves a mark on an entry, which only the same credential can go on from, and only for a
//! while. Otherwise a rename and an upload that happen to follow it would hand a document's shares on.

use std::time::Duration;

use uuid::Uuid;

use super::hidden::{CLUTTER, TEMPORARY};
use super::names::{is_clutter, is_temporary_in};
use super::properties::merged;
use crate::access::Right;
use crate::areas::change::EntryChange;
use crate::areas::edit::Edit;
use crate::areas::entry::{self, Entry};
use crate::areas::replace::add_version;
use crate::areas::scoped::Scoped;
use crate::areas::tree::Lineage;
use crate::clock::{DAY, MINUTE};
use crate::db::params;
use crate::error::{Error, Result};
use crate::events::{EventType, Previous};
use crate::files::{self, Rules};
use crate::media::FileName;
use crate::media::name::folded;

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    /// It has sent a file with no bytes, and the content is to follow.
    Reserved,
    /// It has written a temporary file.
    Drafted,
    /// It has moved the document from this folder and name to a temporary one.
    SetAside(Option<Uuid>, &'a str),
}

impl Step<'_> {
    fn lasts(self) -> Duration {
        // The content is on its way for all of this time, and an empty file has nothing to hand on.
        if matches!(self, Self::Reserved) { DAY } else { MINUTE }
    }
}

impl Scoped<'_> {
    fn mark_for(&self, step: Step<'_>) -> Result<Uuid> {
        let step = match step {
            Step::Reserved => "reserved".to_owned(),
            Step::Drafted => "drafted".to_owned(),
            Step::SetAside(folder, name) => format!("{}/{}", self.key(folder), folded(name)),
        };
        let mut hash = [0; 16];
        blake3::Hasher::new_keyed(&self.permit.fingerprint()?)
            .update(step.as_bytes())
            .finalize_xof()
            .fill(&mut hash);
        Ok(Uuid::from_bytes(hash))
    }

    pub(super) fn mark(&self, entry: &mut Entry, step: Option<Step<'_>>) -> Result<()> {
        entry.drive.mark =
            step.map(|it| self.mark_for(it).map(|mark| (mark, self.tx.now + it.lasts()))).transpose()?;
        Ok(())
    }

    pub(super) fn has_taken(&self, step: Step<'_>, entry: &Entry) -> Result<bool> {
        entry
            .drive
            .mark
            .map_or(Ok(false), |(mark, until)| Ok(until > self.tx.now && mark == self.mark_for(step)?))
    }

    /// Filling what one has reserved is part of adding it.
    pub(super) fn require_right_to_renew(&self, document: &Entry, folder: &Lineage) -> Result<()> {
        let chain = [folder.chain(), vec![document.id]].concat();
        let right = if self.has_taken(Step::Reserved, document)? { Right::Add } else { Right::Write };
        self.permit.at_entry(&chain).require(right)?;
        self.require_unlocked(&chain)
    }

    pub(super) fn set_aside_from(&self, folder: &Lineage, name: &str) -> Result<Option<Entry>> {
        let sql = format!(
            "{} WHERE e.mark = ?1 AND e.mark IS NOT NULL AND e.marked_until > ?2 ORDER BY e.marked_until DESC",
            entry::select()
        );
        let marked: Option<Entry> =
            self.tx.first(&sql, params![self.mark_for(Step::SetAside(folder.id(), name))?, self.tx.now])?;
        Ok(marked.map(|it| self.if_live(it.id)).transpose()?.flatten().and_then(|mut it| it.0.pop()))
    }
}

/// A file that has come to a name, by an upload or from a hidden name. Its `entry` has that name.
pub(super) struct Arrival<'a> {
    pub entry: Entry,
    pub folder: &'a Lineage,
    pub rules: &'a Rules,
    /// The document that it is the next version of, if the client has moved that out of its way.
    pub set_aside: Option<Entry>,
}

impl Edit<'_> {
    /// Where no document has the name. The caller has checked the rights and the locks there.
    pub(super) fn settle(&self, Arrival { mut entry, folder, rules, set_aside }: Arrival<'_>) -> Result<()> {
        let file = entry.file.as_ref().ok_or_else(Error::not_found)?;
        let accepted = rules.accept.check((&entry.name, file.size), &file.media_type, &file.traits);
        let is_reserved = self.has_taken(Step::Reserved, &entry)?;
        let hidden_for = if is_clutter(&entry.name) {
            // No save goes on from it, and no copy of its folder takes it along.
            entry.drive.mark = None;
            CLUTTER
        } else if is_temporary_in(folder, &entry.name) || is_reserved && accepted.is_err() {
            TEMPORARY
        } else {
            accepted?;
            return match set_aside {
                Some(document) => self.bring_back(document, folder, entry),
                None => {
                    entry.drive.hidden_until = None;
                    self.mark(&mut entry, is_reserved.then_some(Step::Reserved))?;
                    self.store(&mut entry)?;
                    self.tell(EventType::EntryCreated, entry.event(&folder.chain(), None))
                }
            };
        };
        entry.drive.hidden_until = Some(self.tx.now + hidden_for);
        self.make_room(&entry)?;
        self.store(&mut entry)
    }

    /// Gives the document the content of `draft`, whose own row goes if it has one.
    pub(super) fn renew(
        &self,
        mut document: Entry,
        folder: &Lineage,
        draft: Entry,
        rules: &Rules,
    ) -> Result<()> {
        self.require_right_to_renew(&document, folder)?;
        let fills = self.has_taken(Step::Reserved, &document)?;
        let reserves = self.has_taken(Step::Reserved, &draft)?;
        self.mark(&mut document, reserves.then_some(Step::Reserved))?;
        if draft.is_hidden() {
            self.tx.submit("DELETE FROM entries WHERE id = ?1", params![draft.id])?;
        }
        let file = draft.file.ok_or_else(Error::not_found)?;
        rules.accept.check((&document.name, file.size), &file.media_type, &file.traits)?;
        document.drive.modified = draft.drive.modified;
        document.drive.properties = merged(document.drive.properties, draft.drive.properties)?;
        if !fills {
            return add_version(self, folder, document, file).map(drop);
        }
        let empty = document.file.replace(file).ok_or_else(Error::not_found)?.id;
        document.updated_at = self.tx.now;
        self.store(&mut document)?;
        files::set_version_of(self.tx, self.proof, empty, Some(document.id))?;
        files::detach_later(self.tx, &self.permit.actor(), &[empty], "its content came")?;
        self.tell(
            EventType::EntryReplaced,
            document.event(&folder.chain(), Some(Previous::Content { file: empty })),
        )
    }

    /// Moves the document to a temporary name, from which `bring_back` can fetch it. Its locks go with it.
    pub(super) fn set_aside(&self, document: &Entry, folder: &Lineage, change: &EntryChange) -> Result<()> {
        self.require_free_to_leave(&folder.with(document.clone()))?;
        let carry = "UPDATE locks SET is_carried = TRUE WHERE entry_id = ?1 AND held_by = ?2";
        self.tx.submit(carry, params![document.id, self.permit.actor()])?;
        self.change(document.id, change)?;
        let step = Step::SetAside(folder.id(), &document.name);
        self.tx.submit(
            "UPDATE entries SET mark = ?2, marked_until = ?3 WHERE id = ?1",
            params![document.id, self.mark_for(step)?, self.tx.now + step.lasts()],
        )
    }

    /// The client still expects the old content under its temporary name, and deletes it there.
    fn bring_back(&self, aside: Entry, folder: &Lineage, draft: Entry) -> Result<()> {
        self.change(aside.id, &EntryChange::to_place(folder.id(), &FileName::typed(&draft.name)?))?;
        let (document, _) = self.live(aside.id)?.split()?;
        self.renew(document, folder, draft, &Rules::default())?;
        self.leave_echo(&aside)
    }
}
