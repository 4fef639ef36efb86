//! Paths beneath the store's root. Every open refuses links by itself, so no earlier look can go stale.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, fsync, mkdirat, openat, statat};
use rustix::io::Errno;

/// The cache of synced directories starts afresh at this size.
const REMEMBERED_DIRECTORIES: usize = 4096;
const DIRECTORY: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

pub(super) struct Root {
    path: PathBuf,
    fd: OwnedFd,
    /// Directories whose own names this process has made durable.
    synced: Mutex<HashSet<String>>,
}

impl Root {
    /// The root itself may be a link or a mount.
    pub fn open(path: &Path) -> io::Result<Self> {
        let fd = rustix::fs::open(path, DIRECTORY, Mode::empty())?;
        Ok(Self { path: path.to_owned(), fd, synced: Mutex::default() })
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
        path.split('/').try_fold(Some(self.fd.try_clone()?), |parent, name| match parent {
            Some(parent) => subdirectory(&parent, name),
            None => Ok(None),
        })
    }

    /// Opens a directory, first making it and syncing each ancestor unless this process has done so.
    pub fn durable_directory(&self, path: &str) -> io::Result<OwnedFd> {
        let known = self.synced.lock().contains(path);
        if known && let Some(directory) = self.directory(path)? {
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
        synced.insert(path.to_owned());
        Ok(directory)
    }

    /// Opens a plain file for reading, with its size.
    pub fn file(&self, path: &str) -> io::Result<Option<(File, u64)>> {
        // Without NONBLOCK, opening a named pipe would wait for ever.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let Some(file) = self.open_beneath(path, flags)?.map(File::from) else { return Ok(None) };
        let metadata = file.metadata()?;
        if metadata.is_file() { Ok(Some((file, metadata.len()))) } else { Err(UNSAFE.into()) }
    }

    fn open_beneath(&self, path: &str, flags: OFlags) -> io::Result<Option<OwnedFd>> {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{ResolveFlags, openat2};
            match openat2(
                &self.fd,
                path,
                flags,
                Mode::empty(),
                ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS,
            ) {
                // An old kernel or a sandbox: one step per component gives the same guarantee.
                Err(Errno::NOSYS | Errno::PERM) => {}
                opened => return optional(opened),
            }
        }
        let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
        let Some(parent) = self.directory(parent)? else { return Ok(None) };
        optional(openat(parent, name, flags, Mode::empty()))
    }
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

/// The one sequence that makes a new file durable: its content, then its name.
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
