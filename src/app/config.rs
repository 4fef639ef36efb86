//! How a deployment is set up.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ipnet::IpNet;

use crate::error::{Code, Result};
use crate::ingest::Clamd;

#[derive(Clone)]
pub(crate) struct Config {
    /// The TOML file that was read.
    pub file: Option<PathBuf>,
    /// Holds `admin.key`, and the database and the store unless they are elsewhere.
    pub data: PathBuf,
    pub listen: SocketAddr,
    pub database: Option<DatabaseLocation>,
    pub store: Option<StoreLocation>,
    /// Without a trailing slash.
    pub public_url: Option<String>,
    pub cors_origins: Vec<String>,
    pub import_allow: Vec<IpNet>,
    pub webhook_allow: Vec<IpNet>,
    pub sends_webhooks: bool,
    pub clamd: Option<Clamd>,
    pub s3_instance_credentials: bool,
    /// The largest file, in bytes, whose whole download is checked against its hash.
    pub check_downloads_up_to: u64,
    /// How often the background jobs look for work. `None` leaves them to the commands.
    pub job_interval: Option<Duration>,
    pub header_timeout: Duration,
    pub idle_timeout: Duration,
    pub decode_timeout: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            file: None,
            data: "attache-data".into(),
            listen: (Ipv4Addr::LOCALHOST, 7070).into(),
            database: None,
            store: None,
            public_url: None,
            cors_origins: Vec::new(),
            import_allow: Vec::new(),
            webhook_allow: Vec::new(),
            sends_webhooks: true,
            clamd: None,
            s3_instance_credentials: false,
            check_downloads_up_to: u64::MAX,
            job_interval: Some(Duration::from_secs(30)),
            header_timeout: Duration::from_secs(30),
            idle_timeout: Duration::from_secs(60),
            decode_timeout: Duration::from_secs(30),
        }
    }
}

impl Config {
    /// What leads a command to this deployment from any directory, for a shell.
    pub fn command_options(&self) -> String {
        let database = self.database.as_ref().and_then(|database| match database {
            DatabaseLocation::Sqlite(path) => Some(shell_word(&format!("sqlite://{}", in_full(path)))),
            // The URL may hold a password.
            DatabaseLocation::Postgres(_) => self.file.is_none().then(|| "\"$ATTACHE_DATABASE\"".to_owned()),
        });
        let store = self.store.as_ref().map(|store| match store {
            StoreLocation::Disk(path) => shell_word(&in_full(path)),
            StoreLocation::S3 { bucket, prefix } => shell_word(&format!("s3://{bucket}/{prefix}")),
        });
        let options = [
            ("--config", self.file.as_deref().map(|file| shell_word(&in_full(file)))),
            ("--data", Some(shell_word(&in_full(&self.data)))),
            ("--database", database),
            ("--store", store),
            ("--s3-instance-credentials", self.s3_instance_credentials.then(String::new)),
        ];
        let given = options.into_iter().filter_map(|(flag, value)| Some(format!("{flag} {}", value?)));
        given.collect::<Vec<_>>().join(" ").trim_end().to_owned()
    }

    pub(super) fn database(&self) -> DatabaseLocation {
        self.database.clone().unwrap_or_else(|| DatabaseLocation::Sqlite(self.data.join("attache.db")))
    }

    pub(super) fn store(&self) -> StoreLocation {
        self.store.clone().unwrap_or_else(|| StoreLocation::Disk(self.data.join("files")))
    }
}

fn in_full(path: &Path) -> String {
    std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

pub(crate) fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || "/:._-".contains(it));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[derive(Clone)]
pub(crate) enum DatabaseLocation {
    Sqlite(PathBuf),
    Postgres(String),
}

impl DatabaseLocation {
    pub fn parse(text: &str) -> Result<Self> {
        match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(text.to_owned())),
            Some(("sqlite", path)) => Ok(Self::Sqlite(path.into())),
            // The text is not repeated, since it may hold a password.
            _ => Err(Code::Misconfigured
                .because("The database is postgres://USER:PASSWORD@HOST/NAME or sqlite://PATH.")),
        }
    }
}

#[derive(Clone)]
pub(crate) enum StoreLocation {
    Disk(PathBuf),
    S3 { bucket: String, prefix: String },
}

impl StoreLocation {
    pub fn parse(text: &str) -> Result<Self> {
        match text.split_once("://") {
            Some(("s3", rest)) if !rest.is_empty() => {
                let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                Ok(Self::S3 { bucket: bucket.to_owned(), prefix: prefix.trim_matches('/').to_owned() })
            }
            Some(("file", path)) => Ok(Self::Disk(path.into())),
            None if !text.is_empty() && !text.starts_with("s3:") => Ok(Self::Disk(text.into())),
            _ => {
                Err(Code::Misconfigured
                    .because("The store is s3://BUCKET/PREFIX or the path of a directory."))
            }
        }
    }
}

/// A range, or one address.
pub(crate) fn parse_range(text: &str) -> Result<IpNet> {
    let range = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
    range.map_err(|_| {
        Code::Misconfigured.because(format!("`{text}` is no range of addresses. Write one like 10.1.0.0/16."))
    })
}
