//! Paths beneath the store's root. Every open refuses links by itself, so no earlier look can go stale.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, fsync, mkdirat, openat, statat};
use rustix::io::Errno;

/// The cache of synced directories starts afresh at this size.
const REMEMBERED_DIRECTORIES: usize = 4096;
const DIRECTORY: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);
/// Without NONBLOCK, opening a named pipe would wait for ever.
const FILE: OFlags = OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub(super) struct Root {
    path: PathBuf,
    fd: OwnedFd,
    /// Directories whose own names this process has made durable, each with when its last sync began.
    synced: Mutex<HashMap<String, Option<Instant>>>,
    /// A sync that succeeds after a failed one says nothing of the names from before the failure.
    a_sync_has_failed: AtomicBool,
}

impl Root {
    /// The root itself may be a link or a mount.
    pub fn open(path: &Path) -> io::Result<Self> {
        let fd = rustix::fs::open(path, DIRECTORY, Mode::empty())?;
        Ok(Self { path: path.to_owned(), fd, synced: Mutex::default(), a_sync_has_failed: false.into() })
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }

    /// Makes the root's own name durable, for a root that was just created.
    pub fn sync_ancestors(&self) -> io::Result<()> {
        let path = self.path.canonicalize()?;
        path.ancestors()
            .filter_map(|ancestor| File::open(ancestor).ok())
            .take(3)
            .try_for_each(|it| it.sync_all())
    }

    pub fn directory(&self, path: &str) -> io::Result<Option<OwnedFd>> {
        match self.open_in_one_step(path, DIRECTORY, false) {
            Err(Errno::NOSYS | Errno::PERM) => {}
            Err(Errno::NOTDIR) => return Err(UNSAFE.into()),
            opened => return optional(opened),
        }
        path.split('/').try_fold(Some(self.fd.try_clone()?), |parent, name| match parent {
            Some(parent) => subdirectory(&parent, name),
            None => Ok(None),
        })
    }

    pub fn has_synced(&self, directory: &str) -> bool {
        self.synced.lock().contains_key(directory)
    }

    pub fn sync_directory(&self, directory: &OwnedFd) -> io::Result<()> {
        Ok(fsync(directory).inspect_err(|_| self.a_sync_has_failed.store(true, Ordering::SeqCst))?)
    }

    /// Makes the names from before `moment` durable. A sync that began later and has succeeded already did.
    pub fn sync_directory_since(&self, moment: Instant, path: &str, directory: &OwnedFd) -> io::Result<()> {
        let covered = self.synced.lock().get(path).is_some_and(|began| *began > Some(moment));
        if covered && !self.a_sync_has_failed.load(Ordering::SeqCst) {
            return Ok(());
        }
        let began = Some(Instant::now());
        self.sync_directory(directory)?;
        if let Some(last) = self.synced.lock().get_mut(path) {
            *last = began.max(*last);
        }
        Ok(())
    }

    /// Opens a directory, first making it and syncing each ancestor unless this process has done so.
    pub fn durable_directory(&self, path: &str) -> io::Result<OwnedFd> {
        if self.has_synced(path)
            && let Some(directory) = self.directory(path)?
        {
            return Ok(directory);
        }
        let mut directory = self.fd.try_clone()?;
        for name in path.split('/') {
            match mkdirat(&directory, name, Mode::RWXU | Mode::RGRP | Mode::XGRP) {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(error) => return Err(error.into()),
            }
            // Also when it was there: whoever made it may have died before syncing.
            fsync(&directory)?;
            directory = subdirectory(&directory, name)?.ok_or(Errno::NOENT)?;
        }
        let mut synced = self.synced.lock();
        if synced.len() >= REMEMBERED_DIRECTORIES {
            synced.clear();
        }
        synced.insert(path.to_owned(), None);
        Ok(directory)
    }

    /// Opens a plain file for reading, with its size.
    pub fn file(&self, path: &str) -> io::Result<Option<(File, u64)>> {
        let opened = match self.open_in_one_step(path, FILE, false) {
            Err(Errno::NOSYS | Errno::PERM) => {
                let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
                let Some(parent) = self.directory(parent)? else { return Ok(None) };
                openat(parent, name, FILE, Mode::empty())
            }
            opened => opened,
        };
        optional(opened)?.map(plain_file).transpose()
    }

    /// The same if it needs no disk, and so cannot block. `None` says nothing about the file.
    pub fn cached_file(&self, path: &str) -> Option<(File, u64)> {
        plain_file(self.open_in_one_step(path, FILE, true).ok()?).ok()
    }

    /// An old kernel or a sandbox says `NOSYS` or `PERM`. One step per component gives the same guarantee.
    #[cfg(target_os = "linux")]
    fn open_in_one_step(&self, path: &str, flags: OFlags, only_cached: bool) -> Result<OwnedFd, Errno> {
        use rustix::fs::{ResolveFlags, openat2};
        let mut resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        resolve.set(ResolveFlags::CACHED, only_cached);
        openat2(&self.fd, path, flags, Mode::empty(), resolve)
    }

    #[cfg(not(target_os = "linux"))]
    fn open_in_one_step(&self, _path: &str, _flags: OFlags, _only_cached: bool) -> Result<OwnedFd, Errno> {
        Err(Errno::NOSYS)
    }
}

fn plain_file(opened: OwnedFd) -> io::Result<(File, u64)> {
    let file = File::from(opened);
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata.len())) } else { Err(UNSAFE.into()) }
}

/// What the kernel answers for a link that it may not follow. Special files get the same answer.
pub(super) const UNSAFE: Errno = Errno::LOOP;

pub(super) fn subdirectory(parent: impl AsFd, name: impl rustix::path::Arg) -> io::Result<Option<OwnedFd>> {
    match openat(parent, name, DIRECTORY | OFlags::NOFOLLOW, Mode::empty()) {
        Err(Errno::NOTDIR) => Err(UNSAFE.into()),
        opened => optional(opened),
    }
}

/// Whether a plain file has this name. Anything else under it is an error, and is left alone.
pub(super) fn has_file(directory: impl AsFd, name: &str) -> io::Result<bool> {
    match optional(statat(directory, name, AtFlags::SYMLINK_NOFOLLOW))? {
        None => Ok(false),
        Some(status) if FileType::from_raw_mode(status.st_mode) == FileType::RegularFile => Ok(true),
        Some(_) => Err(UNSAFE.into()),
    }
}

pub(super) fn create_file(directory: impl AsFd, name: &str) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(directory, name, flags, Mode::RUSR | Mode::WUSR | Mode::RGRP)?.into())
}

/// Makes a new file durable: its content, then its name.
pub(super) fn sync_new_file(file: &File, directory: impl AsFd) -> io::Result<()> {
    file.sync_all()?;
    Ok(fsync(directory)?)
}

pub(super) fn optional<T>(result: Result<T, Errno>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Errno::NOENT) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
