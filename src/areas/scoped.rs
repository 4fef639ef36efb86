//! A tree as one permit has it: which entries it reaches, where its root is, and what it is told of them.

use std::ops::Deref;

use uuid::Uuid;

use super::Allowed;
use super::entry::{Entry, EntryView};
use super::home::{Home, Homes};
use super::tree::{Lineage, Tree};
use crate::access::{InScope, Right};
use crate::db::ReadTx;
use crate::error::{Code, Error, Result};
use crate::metadata::Metadata;

pub(super) struct Scoped<'a> {
    pub permit: &'a InScope,
    /// The locks that the request says it holds.
    pub lock_tokens: Option<&'a [Uuid]>,
    tree: Tree<'a>,
}

/// What a caller finds who names no folder.
pub(super) enum Top {
    /// The area's root, or the one folder that is all of the scope.
    Folder(Lineage),
    /// The outermost entries in its scope, wherever each of them lies.
    Entries(Vec<Lineage>),
}

impl<'a> Deref for Scoped<'a> {
    type Target = Tree<'a>;

    fn deref(&self) -> &Tree<'a> {
        &self.tree
    }
}

impl<'a> Scoped<'a> {
    pub fn read<R>(tx: &'a ReadTx<'a>, area: &'a Allowed<R>) -> Result<Self> {
        Self::read_for(tx, area, None)
    }

    /// `entry` is the one that will be looked up next.
    pub fn read_for<R>(tx: &'a ReadTx<'a>, area: &'a Allowed<R>, entry: Option<Uuid>) -> Result<Self> {
        let tree = Tree::named_for(tx, area.permit.tenant(), &area.name, entry)?;
        Ok(Self { permit: &area.permit, lock_tokens: area.lock_tokens.as_deref(), tree })
    }

    pub fn live(&self, id: Uuid) -> Result<Lineage> {
        let lineage = self.if_live(id)?.ok_or_else(Error::not_found)?;
        self.permit.require_entry(&lineage.chain()).map(|()| lineage)
    }

    /// With its folder. A name and a place are the folder's, so changing them takes the right there.
    pub fn movable(&self, id: Uuid) -> Result<(Entry, Lineage)> {
        let (entry, folder) = self.live(id)?.split()?;
        if self.permit.covers_entry(&folder.chain()) {
            return Ok((entry, folder));
        }
        Err(Code::Forbidden
            .because("The token's scope starts at this entry, so it cannot rename, move or bin it."))
    }

    pub fn in_bin(&self, id: Uuid) -> Result<(Lineage, Home)> {
        let lineage = self.lineage(id)?.filter(|lineage| lineage.binned().is_some()).unwrap_or_default();
        let home = self.homes().of(lineage.0.first().ok_or_else(Error::not_found)?)?.clone();
        self.permit.require_entry(&home.live).map(|()| (lineage, home))
    }

    pub fn homes(&self) -> Homes<'a> {
        Homes::new(self.tx, self.id)
    }

    /// A live folder that a request names as `parent`, or the caller's root.
    pub fn folder(&self, id: Option<Uuid>) -> Result<Lineage> {
        let lineage = match id.or(self.permit.only_entry()) {
            Some(id) => self.live(id).map_err(|error| error.at("parent"))?,
            None if self.permit.covers_whole() => Lineage::default(),
            None => {
                let detail =
                    "This token cannot do that at the area's root. Name one of its folders as `parent`.";
                return Err(Code::Forbidden.because(detail).at("parent"));
            }
        };
        match (lineage.is_document(), id) {
            (false, _) => Ok(lineage),
            (true, Some(_)) => {
                Err(Code::InvalidValue.because("`parent` is a document. Name a folder.").at("parent"))
            }
            (true, None) => Err(Code::Forbidden
                .because("The token's scope is one document, and has no folder.")
                .at("parent")),
        }
    }

    pub fn top(&self) -> Result<Top> {
        if self.permit.covers_whole() {
            return Ok(Top::Folder(Lineage::default()));
        }
        if let Some(only) = self.permit.only_entry() {
            return self
                .live(only)
                .map(|only| if only.is_document() { Top::Entries(vec![only]) } else { Top::Folder(only) });
        }
        let mut tops: Vec<Lineage> = Vec::new();
        for id in self.permit.entries() {
            let is_top = |chain: &[Uuid]| {
                self.permit.covers_entry(chain) && !self.permit.covers_entry(&chain[..chain.len() - 1])
            };
            let is_new = tops.iter().all(|top| top.id() != Some(id));
            tops.extend(self.if_live(id)?.filter(|lineage| is_new && is_top(&lineage.chain())));
        }
        Ok(Top::Entries(tops))
    }

    /// How many of these folders, from the top, the caller is not shown: those that it cannot read, and its root.
    pub fn hidden_among(&self, above: &[Uuid]) -> usize {
        let is_shown = |depth: &usize| {
            self.permit.at_entry(&above[..=*depth]).has(Right::Read)
                && Some(above[*depth]) != self.permit.only_entry()
        };
        (0..above.len()).find(is_shown).unwrap_or(above.len())
    }

    /// The answer to a change. Who cannot read the entry gets back what they sent, since even the name
    /// `a (2).pdf` tells of another file.
    pub fn answer(&self, entry: &Entry, above: &[Uuid], sent: AsSent<'_>) -> EntryView {
        if self.can_read(entry, above) {
            return entry.view(self.permit, above);
        }
        let (now, name) = (self.tx.now, sent.name.unwrap_or_default().to_owned());
        let mut file = entry.file.clone().filter(|file| file.was_sent_by(self.permit));
        file.iter_mut().for_each(|file| file.name.clone_from(&name));
        let known = Entry {
            name,
            file,
            created_at: now,
            updated_at: now,
            metadata: Metadata::default(),
            ..entry.clone()
        };
        let mut view = known.view(self.permit, above);
        view.version = None;
        view.parent = sent.parent.filter(|parent| Some(*parent) != self.permit.only_entry());
        view
    }

    pub fn name_taken(&self, existing: &Entry, above: &[Uuid]) -> Error {
        if !self.can_read(existing, above) {
            return Code::NameTaken.because("The name is taken in this folder. Choose another.").at("name");
        }
        let (kind, name) = (existing.kind.name(), &existing.name);
        let detail = format!("The folder already has a {kind} called \"{name}\". Choose another name.");
        Error { existing_id: Some(existing.id), ..Code::NameTaken.because(detail).at("name") }
    }

    /// Whether a clash of names in this folder has to be settled without a word.
    pub fn is_blind_in(&self, folder: &Lineage) -> bool {
        self.permit.at_entry(&folder.chain()).sees_nothing()
    }

    pub fn can_read(&self, entry: &Entry, above: &[Uuid]) -> bool {
        self.permit.at_entry(&[above, &[entry.id]].concat()).has(Right::Read)
    }
}

/// What a request itself said of an entry.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct AsSent<'a> {
    pub name: Option<&'a str>,
    pub parent: Option<Uuid>,
}
