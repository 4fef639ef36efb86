//! The admin key: from the environment, or made on the first start and kept in the data directory.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::access::random_secret;
use crate::clock::DAY;
use crate::error::{Code, Result};

const VARIABLE: &str = "ATTACHE_ADMIN_KEY";
/// In the data directory, from the first start until someone signs in by a link.
const INVITATION: &str = "sign-in.unused";
const SHORTEST: usize = 16;

pub(crate) struct AdminKey {
    pub secret: String,
    /// If it was made within a day, and no link has been used. Later logs need no code that opens the console.
    pub fresh: Option<Fresh>,
}

pub(crate) struct Fresh {
    pub file: PathBuf,
    /// Stands for the key in the link to the console.
    pub sign_in_code: String,
}

impl Fresh {
    fn of(key: &Path) -> Result<Option<Self>> {
        let made = std::fs::metadata(key.with_file_name(INVITATION)).and_then(|file| file.modified());
        if !made.is_ok_and(|made| made.elapsed().unwrap_or_default() < DAY) {
            return Ok(None);
        }
        let file = std::path::absolute(key).unwrap_or_else(|_| key.to_owned());
        Ok(Some(Self { file, sign_in_code: random_secret()? }))
    }

    /// No later start prints a link.
    pub fn use_up(data: &Path) {
        if let Err(cause) = std::fs::remove_file(data.join(INVITATION)) {
            tracing::warn!(%cause, "{INVITATION} was not removed");
        }
    }
}

impl AdminKey {
    pub fn obtain(data: &Path) -> Result<Self> {
        if let Some(secret) = std::env::var_os(VARIABLE) {
            return Self::checked(&secret.to_string_lossy(), VARIABLE);
        }
        let path = data.join("admin.key");
        let unusable =
            |error| Code::Misconfigured.because(format!("Cannot use {}: {error}.", path.display()));
        match std::fs::read_to_string(&path) {
            Ok(secret) => {
                Ok(Self { fresh: Fresh::of(&path)?, ..Self::checked(&secret, &path.to_string_lossy())? })
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                crate::private_directory::create(data)?;
                let secret = format!("ata_{}", random_secret()?);
                std::fs::write(data.join(INVITATION), "")
                    .and_then(|()| save(&path, &secret))
                    .map_err(unusable)?;
                Ok(Self { secret, fresh: Fresh::of(&path)? })
            }
            Err(error) => Err(unusable(error)),
        }
    }

    pub fn checked(secret: &str, source: &str) -> Result<Self> {
        let secret = secret.trim().to_owned();
        if secret.len() < SHORTEST || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Code::Misconfigured.because(format!(
                "The admin key in {source} must be at least {SHORTEST} ASCII characters, with no space."
            )));
        }
        Ok(Self { secret, fresh: None })
    }
}

/// Under another name first, so that a crash cannot leave half a key.
fn save(path: &Path, secret: &str) -> std::io::Result<()> {
    let draft = path.with_extension("key.new");
    let mut file =
        std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    writeln!(file, "{secret}")?;
    file.sync_all()?;
    std::fs::rename(&draft, path)?;
    std::fs::File::open(path.parent().unwrap_or(path))?.sync_all()
}
