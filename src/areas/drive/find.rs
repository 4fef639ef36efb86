//! What a path names. The root is the same whichever right a request needs.

use uuid::Uuid;

use crate::access::Right;
use crate::areas::entry::{self, Entry};
use crate::areas::scoped::Scoped;
use crate::areas::tree::Lineage;
use crate::db::params;
use crate::error::{Code, Error, Result};
use crate::media::FileName;
use crate::media::name::folded;

#[derive(Debug, Clone)]
pub(super) enum Found {
    /// An entry, a hidden file, or the area's root.
    At(Lineage),
    /// The root of a scope that is several entries, or one document.
    Tops(Vec<Lineage>),
    /// Nothing has this name in this folder.
    Free(Lineage, FileName),
    /// The caller cannot look into this folder, so the rest of the path may or may not be there.
    Unseen(Lineage, Vec<FileName>),
    /// It would lie among `Tops`, where nothing can be made.
    OutOfScope,
    NoFolder,
}

impl Found {
    pub fn existing(self) -> Result<Lineage> {
        match self {
            Self::At(lineage) => Ok(lineage),
            Self::Tops(_) => Err(root_stays()),
            _ => Err(Error::not_found()),
        }
    }

    /// An entry that can be renamed or deleted, with its folder.
    pub fn beneath_root(self) -> Result<(Entry, Lineage)> {
        self.existing()?.split().map_err(|_| root_stays())
    }

    /// Why nothing can be made here.
    pub fn refusal(&self) -> Error {
        match self {
            Self::At(_) | Self::Tops(_) => {
                Code::MethodNotAllowed.because("The name is taken by a folder or a file.")
            }
            Self::NoFolder => Code::Conflict.because("Its folder is not there. Make that first."),
            _ => Code::Forbidden.because("This credential cannot do that there."),
        }
    }
}

fn root_stays() -> Error {
    Code::Forbidden.because("This is the drive's root, which cannot be changed.")
}

/// An echo whose version has been purged shows nothing.
pub(super) fn select_shown() -> String {
    let select = entry::select_with("COALESCE(e.file_id, e.echo_of)");
    format!(
        "{select} WHERE e.parent_id = ?1 AND e.binned_at IS NULL AND (e.echo_of IS NULL OR f.state = 'attached')"
    )
}

impl Scoped<'_> {
    pub(super) fn find(&self, path: &[FileName]) -> Result<Found> {
        path.iter().try_fold(self.root()?, |found, name| self.step(found, name))
    }

    pub(super) fn step(&self, from: Found, name: &FileName) -> Result<Found> {
        Ok(match from {
            Found::At(document) if document.is_document() => Found::NoFolder,
            Found::At(folder) if !self.can(Right::Read, &folder.chain()) => {
                Found::Unseen(folder, vec![name.clone()])
            }
            Found::At(mut folder) => match self.shown_as(folder.id(), name)? {
                Some(entry) => {
                    folder.0.push(entry);
                    Found::At(folder)
                }
                None => Found::Free(folder, name.clone()),
            },
            Found::Tops(tops) => {
                let key = folded(name.as_str());
                let mut named =
                    tops.into_iter().filter(|top| top.0.last().is_some_and(|it| it.name_key == key));
                named.next().map_or(Found::OutOfScope, Found::At)
            }
            Found::Unseen(folder, mut rest) => {
                rest.push(name.clone());
                Found::Unseen(folder, rest)
            }
            Found::OutOfScope => Found::OutOfScope,
            Found::Free(..) | Found::NoFolder => Found::NoFolder,
        })
    }

    pub(super) fn can(&self, right: Right, chain: &[Uuid]) -> bool {
        self.permit.at_entry(chain).has(right)
    }

    /// The API can give an entry a name that a hidden file has. Then the entry is what the name means.
    fn shown_as(&self, folder: Option<Uuid>, name: &FileName) -> Result<Option<Entry>> {
        let sql =
            format!("{} AND e.kind IN ('folder', 'document', 'hidden') AND e.name_key = ?2", select_shown());
        let named: Vec<Entry> = self.tx.all(&sql, params![self.key(folder), folded(name.as_str())])?;
        Ok(named.into_iter().min_by_key(Entry::is_hidden))
    }

    /// It shows what can be read, and whatever else the scope names, such as a folder to hand files in to.
    fn root(&self) -> Result<Found> {
        let permit = self.permit;
        if permit.at_whole().has(Right::Read)
            || !permit.at_whole().is_empty() && permit.entries().next().is_none()
        {
            return Ok(Found::At(Lineage::default()));
        }
        let mut tops: Vec<Lineage> = Vec::new();
        for id in permit.entries() {
            let is_top = |chain: &[Uuid]| {
                let above = permit.at_entry(&chain[..chain.len() - 1]);
                !above.has(Right::Read) && permit.at_entry(chain) != above
            };
            let is_new = tops.iter().all(|top| top.id() != Some(id));
            tops.extend(self.if_live(id)?.filter(|lineage| is_new && is_top(&lineage.chain())));
        }
        match (permit.only_entry(), &tops[..]) {
            (Some(_), []) => Err(Error::not_found()),
            (Some(_), [only]) if !only.is_document() => Ok(Found::At(only.clone())),
            _ => Ok(Found::Tops(tops)),
        }
    }
}
