//! Walking the whole store, with one open directory per level and one batch in memory.

use std::io;

use rustix::fs::{AtFlags, Dir, DirEntry, FileType, statat};

use super::root::{Root, optional, subdirectory};
use super::{LOCK, store_error};
use crate::files::store::{Found, is_own};

const BATCH: usize = 1000;

pub(super) struct Walk {
    /// Each open directory, with its path from the root and a closing slash.
    stack: Vec<(String, Dir)>,
}

impl Walk {
    pub fn new(root: &Root) -> io::Result<Self> {
        Ok(Self { stack: vec![(String::new(), Dir::read_from(root.fd())?)] })
    }

    /// Empty at the end.
    pub fn next_batch(&mut self) -> Vec<Found> {
        let mut batch = Vec::new();
        while batch.len() < BATCH {
            let Some((parent, directory)) = self.stack.last_mut() else { break };
            let entry = match directory.next() {
                Some(Ok(entry)) => entry,
                end => {
                    batch.extend(
                        end.and_then(Result::err)
                            .map(|error| Found::Unreadable(parent.clone(), store_error(error.into()))),
                    );
                    self.stack.pop();
                    continue;
                }
            };
            let name = entry.file_name().to_string_lossy();
            let path = format!("{parent}{name}");
            // `lost+found` is there whenever the root is a volume of its own.
            if name == "." || name == ".." || path == LOCK || path == "lost+found" || is_own(&path) {
                continue;
            }
            match inspect(directory, &entry) {
                Ok(Entry::Directory(child)) => self.stack.push((path + "/", child)),
                Ok(Entry::File) => batch.push(Found::at(path)),
                Ok(Entry::Special) => batch.push(Found::Unsafe(path)),
                Ok(Entry::Vanished) => {}
                Err(error) => batch.push(Found::Unreadable(path, store_error(error))),
            }
        }
        batch
    }
}

enum Entry {
    Directory(Dir),
    File,
    Special,
    Vanished,
}

fn inspect(parent: &Dir, entry: &DirEntry) -> io::Result<Entry> {
    let mut kind = entry.file_type();
    if kind == FileType::Unknown {
        match optional(statat(parent.fd()?, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW))? {
            Some(status) => kind = FileType::from_raw_mode(status.st_mode),
            None => return Ok(Entry::Vanished),
        }
    }
    Ok(match kind {
        FileType::RegularFile => Entry::File,
        FileType::Directory => match subdirectory(parent.fd()?, entry.file_name())? {
            Some(child) => Entry::Directory(Dir::new(child)?),
            None => Entry::Vanished,
        },
        _ => Entry::Special,
    })
}
