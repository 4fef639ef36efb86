//! Linking and removing single names, and the store's own small files. Everything here blocks.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{AtFlags, Dir, Mode, OFlags, RenameFlags, linkat, openat, renameat_with, unlinkat};
use rustix::io::Errno;
use uuid::Uuid;

use super::root::{Root, create_file, has_file, optional, subdirectory, sync_new_file};
use crate::files::store::{COUNTER, IDENTITY, Key, PREFIXES, PROBE, Place};

pub(super) fn rename_without_replacing(
    source: impl AsFd,
    old: &str,
    target: impl AsFd,
    new: &str,
) -> Result<(), Errno> {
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
    let source = match root.directory(&from.directory(place))? {
        Some(source) if has_file(&source, &from.file_name(place))? => source,
        _ => return Ok(false),
    };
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

pub(super) fn unlink(directory: &OwnedFd, name: &str) -> io::Result<()> {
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

/// As far along `path` as there are directories, which is where a write would have to make the next.
pub(super) fn probe(root: &Root, path: &str) -> io::Result<()> {
    let mut directory = root.fd().try_clone_to_owned()?;
    for name in path.split_terminator('/') {
        let Some(child) = subdirectory(&directory, name)? else { break };
        directory = child;
    }
    let scrap = format!("{PROBE}.{}", Uuid::new_v4());
    let written = create_file(&directory, &scrap)?.write_all(b".");
    unlinkat(&directory, &scrap, AtFlags::empty())?;
    written
}

/// In place and of one width, so that it needs no room and fits one sector.
pub(super) fn set_counter(root: &Root, counter: u64) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file = File::from(openat(root.fd(), COUNTER, flags, Mode::RUSR | Mode::WUSR | Mode::RGRP)?);
    let is_new = file.metadata()?.len() == 0;
    file.write_all(format!("{counter:020}\n").as_bytes())?;
    if is_new { sync_new_file(&file, root.fd()) } else { file.sync_data() }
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
