//! Every test here starts the real `attache` binary and uses it as a client or an operator would.
//!
//! A test inside `on_both!` runs twice: as `local` on SQLite and a directory, and as `scaled` on
//! PostgreSQL and S3. The second needs `scripts/test`, and is ignored by a plain `cargo test`.

#[macro_use]
mod support;

mod access;
mod adding;
mod archives;
mod area_model;
mod areas;
mod audit_trail;
mod backups;
mod batches;
mod bin;
mod buckets;
mod cleanup;
mod command;
mod converters;
mod crashes;
mod downloads;
mod drive;
mod erasure;
mod events;
mod everyday;
mod feed;
mod files_by_id;
mod finding;
mod folder_scopes;
mod holds;
mod imports;
mod jobs;
mod layers;
mod library;
mod links;
mod locations;
mod manifests;
mod media;
mod metadata;
mod moving_in;
mod moving_out;
mod names;
mod neighbours;
mod offloading;
mod postgresql;
mod previews;
mod protocols;
mod purges;
mod races;
mod reconcile;
mod records;
mod refusals;
mod released;
mod replicas;
mod requests;
mod rewind;
mod routes;
mod saves;
mod scanning;
mod scope_model;
mod services;
mod settings;
mod shares;
mod store_health;
mod tenants;
mod thumbnails;
mod tracked_events;
mod tracked_models;
mod tracking;
mod tracking_faults;
mod tus;
mod verify;
mod versions;
mod webhooks;
