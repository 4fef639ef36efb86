//! Attaché: the attachment service that never loses, leaks or strands a file.
//!
//! Most applications run the `attache` command and talk to it over HTTP. A Rust application can also
//! open a deployment itself, beside any number of servers on the same one:
//!
//! ```
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let data = tempfile::tempdir()?;
//! use tokio::io::AsyncReadExt;
//!
//! let attache = attache::Attache::builder(data.path()).open().await?;
//! let job = attache.record("acme", "job", "42");
//! let file = job.attach("notes", "hello.txt", &b"Hello"[..]).await?;
//! assert_eq!(file.media_type, "text/plain");
//!
//! let mut text = String::new();
//! job.read(file.id).await?.read_to_string(&mut text).await?;
//! assert_eq!(text, "Hello");
//!
//! let elsewhere = attache.record("other-tenant", "job", "42").read(file.id).await;
//! assert!(elsewhere.is_err_and(|error| error.code() == "not_found"));
//!
//! job.detach(file.id).await?;
//! assert_eq!(attache.cleanup().await?.consumed.dead_letters, 0);
//! # Ok(()) }
//! ```
//!
//! [`Area`] has folders and a bin, and [`Attache::router`] mounts the HTTP API in an axum application.

#![warn(missing_docs)]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod access;
mod alarms;
mod app;
mod areas;
mod blocking;
mod cli;
mod clock;
mod collation;
mod db;
mod decode;
mod delivery;
mod error;
mod events;
mod failpoint;
mod feed;
mod files;
mod http;
mod ingest;
mod jobs;
mod json;
mod label;
mod library;
mod maintenance;
mod media;
mod metadata;
mod outbound;
mod page;
mod precondition;
mod private_directory;
mod records;
mod settings;
#[cfg(test)]
mod simulation;

mod tenants;
mod tracking;
mod transfer;
mod turns;
mod uploads;
mod webhooks;

pub use uuid::Uuid;

pub use self::areas::retention::PurgeReport;
#[doc(hidden)]
pub use self::cli::main;
pub use self::files::Consumed;
pub use self::files::reconcile::ReconcileReport;
pub use self::library::{Area, Attache, Builder, Download, Entries, Entry, Error, File, Record};
pub use self::maintenance::cleanup::CleanupReport;
