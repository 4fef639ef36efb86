//! The directories of an export. Everything is made anew, one name at a time beneath an open directory,
//! so nothing is overwritten, no link is followed, and no name leads elsewhere.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, openat, renameat, unlinkat};

use crate::error::{Error, Result};
use crate::media::name::{Taken, portable};
use crate::private_directory;
use crate::transfer::beneath;

pub(super) struct Directory {
    handle: Arc<File>,
    /// Within the export.
    path: String,
    taken: Taken,
}

/// A name that has been set aside in a directory.
#[derive(Clone)]
pub(super) struct Spot {
    directory: Arc<File>,
    pub name: String,
    /// Within the export.
    pub path: String,
}

impl Directory {
    pub fn create_root(path: &Path) -> Result<Self> {
        private_directory::create(path)?;
        let unusable = |error| Error::unusable(path, error);
        if path.read_dir().map_err(unusable)?.next().is_some() {
            return Err(Error::unusable(
                path,
                "it is not empty. An export overwrites nothing, so name a new directory",
            ));
        }
        Ok(Self {
            handle: File::open(path).map_err(unusable)?.into(),
            path: String::new(),
            taken: Taken::default(),
        })
    }

    /// The name itself if every file system can hold it beside the others, and else the nearest such name.
    pub fn reserve(&mut self, name: &str, is_file: bool) -> Spot {
        let name = self.taken.claim_first_free(|number| portable(name, number, is_file));
        Spot { directory: self.handle.clone(), path: beneath(&self.path, &name), name }
    }

    /// One call for the whole export, which is far quicker than one for each file.
    pub fn sync_file_system(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(&self.handle)?;
        #[cfg(not(target_os = "linux"))]
        rustix::fs::sync();
        Ok(())
    }
}

impl Spot {
    pub fn create_directory(&self) -> io::Result<Directory> {
        mkdirat(&self.directory, &self.name, Mode::from_raw_mode(0o777))?;
        let handle = self.open(OFlags::RDONLY | OFlags::DIRECTORY)?.into();
        Ok(Directory { handle, path: self.path.clone(), taken: Taken::default() })
    }

    pub fn create_file(&self) -> io::Result<File> {
        self.open(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)
    }

    /// For a file that `create_file` made.
    pub fn remove_file(&self) -> io::Result<()> {
        Ok(unlinkat(&self.directory, &self.name, AtFlags::empty())?)
    }

    pub fn move_to(&self, other: &Self) -> io::Result<()> {
        // A rename replaces what has the name, so the name is made ours first.
        other.create_file()?;
        renameat(&self.directory, &self.name, &other.directory, &other.name)?;
        other.directory.sync_all()
    }

    fn open(&self, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(openat(&self.directory, &self.name, flags, Mode::from_raw_mode(0o666))?.into())
    }
}
