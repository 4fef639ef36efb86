//! The options that every command takes: each is a flag, a variable and a key in the TOML file.

use std::net::ToSocketAddrs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};
use ipnet::IpNet;
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::app::Config;
use crate::app::config::{DatabaseLocation, StoreLocation, parse_range};
use crate::error::{Code, Error, Result};
use crate::ingest::Clamd;

#[derive(Clone, Copy, Default, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Args, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Options {
    /// A TOML file with these options as keys. Flags and variables override it
    #[arg(long, global = true, env = "ATTACHE_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,

    /// Where the database, the files and the admin key are kept [default: ./attache-data]
    #[arg(long, global = true, env = "ATTACHE_DATA", value_name = "DIR")]
    data: Option<PathBuf>,

    /// The address to listen on [default: 127.0.0.1:7070]
    #[arg(long, global = true, env = "ATTACHE_LISTEN", value_name = "ADDR")]
    listen: Option<String>,

    /// postgres://USER:PASSWORD@HOST/NAME, instead of SQLite in the data directory
    #[arg(long, global = true, env = "ATTACHE_DATABASE", hide_env_values = true, value_name = "URL")]
    database: Option<String>,

    /// s3://BUCKET/PREFIX or a directory, instead of files/ in the data directory
    #[arg(long, global = true, env = "ATTACHE_STORE", value_name = "URL")]
    store: Option<String>,

    /// Where clients reach the server. Without it, URLs in answers start at /v1
    #[arg(long, global = true, env = "ATTACHE_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,

    /// An origin whose pages may call the server. Repeat it for more
    #[arg(long, global = true, env = "ATTACHE_CORS_ORIGIN", value_delimiter = ',', value_name = "ORIGIN")]
    #[serde(deserialize_with = "one_or_many")]
    cors_origin: Vec<String>,

    /// A range that URL import may reach although it is not public, such as 10.1.0.0/16
    #[arg(long, global = true, env = "ATTACHE_IMPORT_ALLOW", value_delimiter = ',', value_name = "CIDR")]
    #[serde(deserialize_with = "one_or_many")]
    import_allow: Vec<String>,

    /// A range that webhooks may reach although it is not public, such as 127.0.0.1 or 10.1.0.0/16
    #[arg(long, global = true, env = "ATTACHE_WEBHOOK_ALLOW", value_delimiter = ',', value_name = "CIDR")]
    #[serde(deserialize_with = "one_or_many")]
    webhook_allow: Vec<String>,

    /// Scan every new file with the clamd at HOST:PORT, or at this socket
    #[arg(long, global = true, env = "ATTACHE_CLAMD", value_name = "ADDR")]
    clamd: Option<String>,

    /// Without AWS_* credentials, ask the machine's metadata service for some
    #[arg(long, global = true, env = "ATTACHE_S3_INSTANCE_CREDENTIALS", value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    s3_instance_credentials: Option<bool>,

    /// Serve larger files faster, without checking them against their hash [default: check all]
    #[arg(long, global = true, env = "ATTACHE_CHECK_DOWNLOADS_UP_TO", value_name = "BYTES")]
    check_downloads_up_to: Option<u64>,

    /// Seconds between rounds of the background jobs. 0 leaves them to the commands [default: 30]
    #[arg(long, global = true, env = "ATTACHE_JOB_INTERVAL", value_name = "SECONDS")]
    job_interval: Option<u32>,

    /// Seconds that a connection may take to send a request's headers [default: 30]
    #[arg(long, global = true, env = "ATTACHE_HEADER_TIMEOUT", value_name = "SECONDS")]
    header_timeout: Option<std::num::NonZeroU32>,

    /// Seconds that a client may stall in the middle of a body [default: 60]
    #[arg(long, global = true, env = "ATTACHE_IDLE_TIMEOUT", value_name = "SECONDS")]
    idle_timeout: Option<std::num::NonZeroU32>,

    /// Seconds that a file may wait for a decoder, and that the decoder may then take [default: 30]
    #[arg(long, global = true, env = "ATTACHE_DECODE_TIMEOUT", value_name = "SECONDS")]
    decode_timeout: Option<std::num::NonZeroU32>,
    /// How the log on standard error is written. ATTACHE_LOG sets its level [default: text]
    #[arg(long, global = true, env = "ATTACHE_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<LogFormat>,
}

impl Options {
    pub fn resolve(self) -> Result<(Config, LogFormat)> {
        let file = self.config.as_deref().map(Self::read).transpose()?.unwrap_or_default();
        let defaults = Config::default();
        let either = |given: Vec<String>, in_file| if given.is_empty() { in_file } else { given };
        let seconds = |seconds: u32| Duration::from_secs(seconds.into());
        let config = Config {
            file: self.config,
            data: self.data.or(file.data).unwrap_or(defaults.data),
            listen: self.listen.or(file.listen).map_or(Ok(defaults.listen), |text| address(&text))?,
            database: self.database.or(file.database).as_deref().map(DatabaseLocation::parse).transpose()?,
            store: self.store.or(file.store).as_deref().map(StoreLocation::parse).transpose()?,
            public_url: self.public_url.or(file.public_url).as_deref().map(public_url).transpose()?,
            cors_origins: either(self.cors_origin, file.cors_origin)
                .iter()
                .map(|text| origin(text))
                .collect::<Result<_>>()?,
            import_allow: ranges(&either(self.import_allow, file.import_allow))?,
            webhook_allow: ranges(&either(self.webhook_allow, file.webhook_allow))?,
            sends_webhooks: true,
            clamd: self.clamd.or(file.clamd).as_deref().map(Clamd::parse).transpose()?,
            s3_instance_credentials: self
                .s3_instance_credentials
                .or(file.s3_instance_credentials)
                .unwrap_or_default(),
            check_downloads_up_to: self
                .check_downloads_up_to
                .or(file.check_downloads_up_to)
                .unwrap_or(defaults.check_downloads_up_to),
            job_interval: self
                .job_interval
                .or(file.job_interval)
                .map_or(defaults.job_interval, |it| (it > 0).then(|| seconds(it))),
            header_timeout: self
                .header_timeout
                .or(file.header_timeout)
                .map_or(defaults.header_timeout, |it| seconds(it.get())),
            decode_timeout: self
                .decode_timeout
                .or(file.decode_timeout)
                .map_or(defaults.decode_timeout, |it| seconds(it.get())),
            idle_timeout: self
                .idle_timeout
                .or(file.idle_timeout)
                .map_or(defaults.idle_timeout, |it| seconds(it.get())),
        };
        Ok((config, self.log_format.or(file.log_format).unwrap_or_default()))
    }

    /// A key may be spelt as its flag or its variable is: `public-url`, `public_url` or `PUBLIC_URL`.
    fn read(path: &Path) -> Result<Self> {
        let fault = |cause: String| wrong(format!("Cannot use {}: {}.", path.display(), cause.trim_end()));
        let text = std::fs::read_to_string(path).map_err(|error| fault(error.to_string()))?;
        // The parser's own message would quote the line, and with it a password.
        let written: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            fault(format!("line {}: {}", before.matches('\n').count() + 1, error.message()))
        })?;
        let mut table = toml::Table::new();
        for (key, value) in written {
            if table.insert(key.to_ascii_lowercase().replace('-', "_"), value).is_some() {
                return Err(fault(format!("`{key}` is set twice")));
            }
        }
        table.try_into().map_err(|error| fault(error.to_string().replace('\n', " ")))
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(one) => Ok(one.split(',').map(str::to_owned).collect()),
        many => many.try_into().map_err(|error| serde::de::Error::custom(error.message())),
    }
}

fn address(text: &str) -> Result<std::net::SocketAddr> {
    let address = text.trim().to_socket_addrs().ok().and_then(|mut found| found.next());
    address.ok_or_else(|| {
        wrong(format!("`{text}` is no address to listen on. Write HOST:PORT, such as 0.0.0.0:7070."))
    })
}

fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none()
    })
}

fn public_url(text: &str) -> Result<String> {
    let url = web_url(text).ok_or_else(|| {
        wrong(format!("`{text}` is no public URL. Write one like https://files.example.com."))
    })?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

fn origin(text: &str) -> Result<String> {
    let url = web_url(text).filter(|url| url.path() == "/" && !text.contains('*'));
    let origin = url.map(|url| url.origin().ascii_serialization());
    origin.ok_or_else(|| {
        wrong(format!(
            "`{text}` is no origin. Write one like https://app.example.com, with no path or wildcard."
        ))
    })
}

fn ranges(texts: &[String]) -> Result<Vec<IpNet>> {
    texts.iter().map(|text| parse_range(text)).collect()
}

fn wrong(detail: String) -> Error {
    Code::Misconfigured.because(detail)
}
