//! Moving, linking and removing a file's names. Everything here blocks.

use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{AtFlags, Dir, RenameFlags, fsync, linkat, renameat_with, unlinkat};
use rustix::io::Errno;
use uuid::Uuid;

use super::root::{Root, create_file, has_file, optional, subdirectory, sync_new_file};
use crate::store::{IDENTITY, Key, PREFIXES, PROBE, Place};

/// The directory in which `key` has a plain file at `place`.
fn locate(root: &Root, key: Key, place: Place) -> io::Result<Option<OwnedFd>> {
    let Some(directory) = root.directory(&key.directory(place))? else { return Ok(None) };
    Ok(has_file(&directory, &key.file_name(place))?.then_some(directory))
}

pub(super) fn relocate(root: &Root, key: Key, to: Place) -> io::Result<bool> {
    // Twice, because another process may move the bytes past this search.
    for from in Place::ALL.into_iter().chain(Place::ALL) {
        let Some(source) = locate(root, key, from)? else { continue };
        if from == to {
            // Whoever moved it here may have died before syncing.
            fsync(&source)?;
            return Ok(true);
        }
        let target = root.durable_directory(&key.directory(to))?;
        match rename_without_replacing(&source, &key.file_name(from), &target, &key.file_name(to)) {
            Err(Errno::NOENT) => continue,
            Err(Errno::EXIST) => return has_file(&target, &key.file_name(to)),
            renamed => renamed?,
        }
        // A promotion that a power cut undoes is made again from the row, so it is worth no sync.
        if (from, to) != (Place::Uploading, Place::Live) {
            fsync(&target)?;
        }
        if from == Place::Retired || to == Place::Retired {
            fsync(&source)?;
        }
        return Ok(true);
    }
    Ok(false)
}

fn rename_without_replacing(source: impl AsFd, old: &str, target: impl AsFd, new: &str) -> Result<(), Errno> {
    match renameat_with(&source, old, &target, new, RenameFlags::NOREPLACE) {
        // NFS lacks the flag. A link refuses to replace as well.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
            linkat(&source, old, &target, new, AtFlags::empty())?;
            unlinkat(&source, old, AtFlags::empty())
        }
        renamed => renamed,
    }
}

pub(super) fn copy(root: &Root, from: Key, place: Place, to: Key) -> io::Result<bool> {
    let Some(source) = locate(root, from, place)? else { return Ok(false) };
    let target = root.durable_directory(&to.directory(Place::Uploading))?;
    let name = to.file_name(Place::Uploading);
    match linkat(&source, from.file_name(place), &target, &name, AtFlags::empty()) {
        Ok(()) => {
            let (file, _) = root.file(&to.path(Place::Uploading))?.ok_or(Errno::NOENT)?;
            sync_new_file(&file, &target)?;
        }
        Err(Errno::NOENT) => return Ok(false),
        // No hard links here, or the file has as many as it can.
        Err(Errno::XDEV | Errno::PERM | Errno::MLINK | Errno::NOTSUP) => {
            let Some((mut original, _)) = root.file(&from.path(place))? else { return Ok(false) };
            let mut file = create_file(&target, &name)?;
            io::copy(&mut original, &mut file)?;
            sync_new_file(&file, &target)?;
        }
        Err(error) => return Err(error.into()),
    }
    Ok(true)
}

pub(super) fn remove(root: &Root, key: Key, places: &[Place]) -> io::Result<()> {
    for neighbours in places.chunk_by(|a, b| (*a == Place::Retired) == (*b == Place::Retired)) {
        remove_from(
            root,
            &key.directory(neighbours[0]),
            neighbours.iter().map(|place| key.file_name(*place)),
        )?;
    }
    Ok(())
}

pub(super) fn remove_from(
    root: &Root,
    path: &str,
    mut names: impl Iterator<Item = String>,
) -> io::Result<()> {
    let Some(directory) = root.directory(path)? else { return Ok(()) };
    names.try_for_each(|name| unlink(&directory, &name))?;
    // Also when nothing was there: whoever removed it may have died before syncing.
    Ok(fsync(&directory)?)
}

fn unlink(directory: &OwnedFd, name: &str) -> io::Result<()> {
    if has_file(directory, name)? {
        optional(unlinkat(directory, name, AtFlags::empty()))?;
    }
    Ok(())
}

pub(super) fn write_thumbnail(root: &Root, key: Key, slot: u8, bytes: &[u8]) -> io::Result<()> {
    // If the directory has gone, so has the file.
    let Some(directory) = root.directory(&key.directory(Place::Live))? else { return Ok(()) };
    unlink(&directory, &key.thumbnail_name(slot))?;
    create_file(&directory, &key.thumbnail_name(slot))?.write_all(bytes)
}

pub(super) fn tidy(root: &Root, tenant: Uuid) -> io::Result<()> {
    for prefix in PREFIXES {
        if let Some(directory) = root.directory(prefix)? {
            remove_if_empty(&directory, &tenant.to_string(), 2)?;
        }
    }
    Ok(())
}

fn remove_if_empty(parent: &OwnedFd, name: &str, levels_below: u8) -> io::Result<()> {
    let Ok(Some(directory)) = subdirectory(parent, name) else { return Ok(()) };
    if levels_below > 0 {
        for entry in Dir::read_from(&directory)? {
            if let Some(child) = entry?.file_name().to_str().ok().filter(|child| !child.starts_with('.')) {
                remove_if_empty(&directory, child, levels_below - 1)?;
            }
        }
    }
    match unlinkat(parent, name, AtFlags::REMOVEDIR) {
        Err(Errno::NOTEMPTY | Errno::EXIST | Errno::NOENT) => Ok(()),
        removed => Ok(removed?),
    }
}

pub(super) fn probe(root: &Root) -> io::Result<()> {
    let scrap = format!("{PROBE}.{}", Uuid::new_v4());
    let written = create_file(root.fd(), &scrap)?.write_all(b".");
    unlinkat(root.fd(), &scrap, AtFlags::empty())?;
    written
}

/// Written under another name first, so that a crash cannot leave half an id.
pub(super) fn adopt(root: &Root, identity: &str) -> io::Result<()> {
    let draft = format!("{IDENTITY}.{}", Uuid::new_v4());
    let mut file = create_file(root.fd(), &draft)?;
    file.write_all(identity.as_bytes())?;
    file.sync_all()?;
    match rename_without_replacing(root.fd(), &draft, root.fd(), IDENTITY) {
        Err(Errno::EXIST) => unlinkat(root.fd(), &draft, AtFlags::empty())?,
        renamed => renamed?,
    }
    root.sync_ancestors()
}
