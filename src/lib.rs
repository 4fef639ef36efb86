//! Attaché: the attachment service that never loses, leaks or strands a file.
//!
//! The crate is the `attache` command. Applications talk to it over HTTP.

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod access;
mod alarms;
mod app;
mod areas;
mod cli;
mod clock;
mod db;
mod error;
mod failpoint;
mod files;
mod http;
mod json;
mod label;
mod maintenance;
mod media;
mod page;
mod records;
mod settings;
#[cfg(test)]
mod simulation;
mod store;
mod tenants;
mod tracking;
mod transfer;

pub use cli::main;
