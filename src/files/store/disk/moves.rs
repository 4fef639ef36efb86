//! Moving and removing many files, with one sync of each directory at the end. Everything here blocks.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use rustix::io::Errno;

use super::names::{rename_without_replacing, unlink};
use super::root::{Root, has_file};
use crate::files::store::{Key, Move, Place, THUMBNAIL_SLOTS};

/// A batch may span any number of tenants and hours, and descriptors are few.
const OPEN_DIRECTORIES: usize = 8;

pub(super) struct Moves<'a> {
    root: &'a Root,
    open: HashMap<String, Rc<OwnedFd>>,
    /// Synced before `lost_names`, so that a power cut leaves a moved file with two names and not none.
    gained_names: BTreeSet<String>,
    lost_names: BTreeSet<String>,
}

impl<'a> Moves<'a> {
    /// What `work` did is durable if this returns `Ok`.
    pub fn run<T>(root: &'a Root, work: impl FnOnce(&mut Self) -> io::Result<T>) -> io::Result<T> {
        let (open, gained_names, lost_names) = Default::default();
        let mut moves = Self { root, open, gained_names, lost_names };
        let outcome = work(&mut moves)?;
        let (gained, lost) = (std::mem::take(&mut moves.gained_names), std::mem::take(&mut moves.lost_names));
        for path in gained.iter().chain(lost.difference(&gained)) {
            moves.directory(path)?.map(|directory| root.sync_directory(&directory)).transpose()?;
        }
        Ok(outcome)
    }

    pub fn carry_out(&mut self, Move { key, to, purge_thumbnails }: Move) -> io::Result<bool> {
        if purge_thumbnails {
            self.purge_thumbnails(key)?;
        }
        match to {
            Some(place) => self.relocate(key, place),
            None => self.remove(key, &Place::ALL).map(|()| true),
        }
    }

    pub fn relocate(&mut self, key: Key, to: Place) -> io::Result<bool> {
        let (target_path, new_name) = (key.directory(to), key.file_name(to));
        // Twice, because another process may move the bytes past this search.
        for from in Place::ALL.into_iter().chain(Place::ALL) {
            let (source_path, old_name) = (key.directory(from), key.file_name(from));
            let source = match self.directory(&source_path)? {
                Some(source) if has_file(&source, &old_name)? => source,
                _ => continue,
            };
            if from != to {
                let target =
                    if source_path == target_path { source.clone() } else { self.target(&target_path)? };
                match rename_without_replacing(&source, &old_name, &target, &new_name) {
                    Err(Errno::NOENT) => continue,
                    Err(Errno::EXIST) => return has_file(&target, &new_name),
                    renamed => renamed?,
                }
            }
            // A promotion that a power cut undoes is made again from the row, so it is worth no sync.
            // A file that was in place already is synced: whoever moved it may have died before that.
            if (from, to) != (Place::Uploading, Place::Live) {
                self.gained_names.insert(target_path);
                self.lost_names.insert(source_path);
            }
            return Ok(true);
        }
        Ok(false)
    }

    pub fn remove(&mut self, key: Key, places: &[Place]) -> io::Result<()> {
        places.iter().try_for_each(|place| self.remove_from(key.directory(*place), [key.file_name(*place)]))
    }

    pub fn purge_thumbnails(&mut self, key: Key) -> io::Result<()> {
        self.remove_from(
            key.directory(Place::Live),
            (0..THUMBNAIL_SLOTS).map(|slot| key.thumbnail_name(slot)),
        )
    }

    fn remove_from(&mut self, path: String, names: impl IntoIterator<Item = String>) -> io::Result<()> {
        let Some(directory) = self.directory(&path)? else { return Ok(()) };
        // Also when nothing is there: whoever removed it may have died before syncing.
        self.lost_names.insert(path);
        names.into_iter().try_for_each(|name| unlink(&directory, &name))
    }

    fn directory(&mut self, path: &str) -> io::Result<Option<Rc<OwnedFd>>> {
        if let Some(directory) = self.open.get(path) {
            return Ok(Some(directory.clone()));
        }
        if self.open.len() >= OPEN_DIRECTORIES {
            self.open.clear();
        }
        let directory = self.root.directory(path)?.map(Rc::new);
        self.open.extend(directory.clone().map(|directory| (path.to_owned(), directory)));
        Ok(directory)
    }

    fn target(&mut self, path: &str) -> io::Result<Rc<OwnedFd>> {
        match self.directory(path)? {
            Some(directory) if self.root.has_synced(path) => Ok(directory),
            _ => self.root.durable_directory(path).map(Rc::new),
        }
    }
}
