//! Numbered migrations, and the refusal of a database that this version cannot open.

use std::time::Duration;

use serde::Serialize;
use uuid::Uuid;

use super::{Connection, Db, Dialect, ReadTx, Tx, Value, params};
use crate::clock::Time;
use crate::collation;
use crate::error::{Code, Result};

struct Migration {
    sqlite: &'static str,
    postgres: &'static str,
    /// The oldest schema version whose code still works after this migration.
    oldest_reader: i64,
}

/// A migration's version is its position, from 1. A released one never changes.
const MIGRATIONS: &[Migration] = &[
    Migration {
        sqlite: include_str!("../../migrations/sqlite/0001_core.sql"),
        postgres: include_str!("../../migrations/postgres/0001_core.sql"),
        oldest_reader: 1,
    },
    Migration {
        sqlite: "",
        postgres: concat!(
            include_str!("../../migrations/postgres/0002_tracking/1_tables.sql"),
            include_str!("../../migrations/postgres/0002_tracking/2_triggers.sql"),
            include_str!("../../migrations/postgres/0002_tracking/3_checks.sql"),
            include_str!("../../migrations/postgres/0002_tracking/4_track.sql"),
        ),
        // An older cleanup would not look into the columns.
        oldest_reader: 2,
    },
    Migration {
        sqlite: include_str!("../../migrations/sqlite/0003_areas.sql"),
        postgres: include_str!("../../migrations/postgres/0003_areas.sql"),
        oldest_reader: 3,
    },
    Migration {
        sqlite: include_str!("../../migrations/sqlite/0004_resumable.sql"),
        postgres: include_str!("../../migrations/postgres/0004_resumable.sql"),
        // An older cleanup would leave thumbnails behind.
        oldest_reader: 4,
    },
    Migration {
        sqlite: concat!(
            include_str!("../../migrations/sqlite/0005_deployments/tables.sql"),
            include_str!("../../migrations/sqlite/0005_deployments/uploads.sql"),
        ),
        postgres: concat!(
            include_str!("../../migrations/postgres/0005_deployments/locks.sql"),
            include_str!("../../migrations/postgres/0005_deployments/tables.sql"),
            include_str!("../../migrations/postgres/0005_deployments/uploads.sql"),
            include_str!("../../migrations/postgres/0005_deployments/statistics.sql"),
        ),
        // An older server shows what is left of a large purge until a newer one has finished it.
        oldest_reader: 4,
    },
    Migration {
        sqlite: include_str!("../../migrations/sqlite/0006_events.sql"),
        postgres: concat!(
            include_str!("../../migrations/postgres/0006_events/tables.sql"),
            include_str!("../../migrations/postgres/0006_events/tracking.sql"),
        ),
        // An older server would make changes without their events.
        oldest_reader: 6,
    },
    Migration {
        sqlite: include_str!("../../migrations/sqlite/0007_sharing.sql"),
        postgres: include_str!("../../migrations/postgres/0007_sharing.sql"),
        // An older cleanup would destroy what a legal hold covers.
        oldest_reader: 7,
    },
    Migration {
        sqlite: include_str!("../../migrations/sqlite/0008_documents.sql"),
        postgres: include_str!("../../migrations/postgres/0008_documents.sql"),
        // An older server would take a version for a document.
        oldest_reader: 8,
    },
    Migration {
        sqlite: include_str!("../../migrations/sqlite/0009_previews.sql"),
        postgres: include_str!("../../migrations/postgres/0009_previews.sql"),
        // An older cleanup would leave the thumbnails of PDFs behind.
        oldest_reader: 9,
    },
    Migration {
        sqlite: "",
        postgres: concat!(
            include_str!("../../migrations/postgres/0010_models/tables.sql"),
            include_str!("../../migrations/postgres/0010_models/columns.sql"),
            include_str!("../../migrations/postgres/0010_models/writes.sql"),
        ),
        // An older server could not read the rules that SQL has set.
        oldest_reader: 10,
    },
    Migration {
        sqlite: include_str!("../../migrations/sqlite/0011_drives.sql"),
        postgres: include_str!("../../migrations/postgres/0011_drives.sql"),
        // An older server would change a locked document.
        oldest_reader: 11,
    },
    Migration {
        sqlite: include_str!("../../migrations/sqlite/0012_scale.sql"),
        postgres: include_str!("../../migrations/postgres/0012_scale.sql"),
        oldest_reader: 11,
    },
];

/// A server that has not been heard from for this long is taken for dead.
pub(crate) const SILENT_TOO_LONG: Duration = Duration::from_secs(60);

const LATEST: i64 = MIGRATIONS.len() as i64;

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Migrated {
    pub from: i64,
    pub to: i64,
}

impl Db {
    /// 0 for an empty database. It refuses one that this version cannot open.
    pub async fn installed_version(&self) -> Result<i64> {
        let dialect = self.dialect();
        self.read(move |tx| installed_version(tx.connection, dialect)).await
    }

    pub async fn is_migrated(&self) -> Result<bool> {
        Ok(self.installed_version().await? >= LATEST)
    }

    /// Applies what is missing in one transaction. Replicas that start together take turns.
    pub async fn migrate(&self) -> Result<Migrated> {
        let dialect = self.dialect();
        self.write(move |tx| {
            if dialect == Dialect::Postgres {
                tx.connection.script(
                    "SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock(hashtextextended('attache:migrate', 0))",
                )?;
            }
            let from = installed_version(tx.connection, dialect)?;
            if from > 0 && MIGRATIONS.iter().any(|migration| migration.oldest_reader > from) {
                require_no_live_server(tx, from)?;
            }
            for (version, migration) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > from) {
                tx.connection.script(match dialect {
                    Dialect::Sqlite => migration.sqlite,
                    Dialect::Postgres => migration.postgres,
                })?;
                tx.execute(
                    "INSERT INTO attache_migrations (version, oldest_reader, applied_at) VALUES (?1, ?2, ?3)",
                    params![version, migration.oldest_reader, tx.now],
                )?;
            }
            if from < 8 {
                fill_name_keys(tx)?;
            }
            Ok(Migrated { from, to: from.max(LATEST) })
        })
        .await
    }
}

/// The part of migration 8 that SQL cannot do.
fn fill_name_keys(tx: &Tx<'_>) -> Result<()> {
    let mut after = Uuid::nil();
    while let rows = tx.all::<(Uuid, String)>(
        "SELECT id, name FROM entries WHERE id > ?1 ORDER BY id LIMIT 1000",
        params![after],
    )? && let Some((last, _)) = rows.last()
    {
        after = *last;
        for (id, name) in &rows {
            let sql = "UPDATE entries SET plain_name = ?2, natural_key = ?3 WHERE id = ?1";
            tx.submit(sql, params![id, collation::plain(name), collation::natural_key(name)])?;
        }
    }
    Ok(())
}

fn require_no_live_server(tx: &ReadTx<'_>, schema: i64) -> Result<()> {
    let heard: Option<Time> = tx.one("SELECT MAX(seen_at) FROM replicas", params![])?;
    heard.filter(|heard| *heard + SILENT_TOO_LONG >= tx.now).map_or(Ok(()), |heard| {
        Err(Code::Conflict.because(format!(
            "A server of an older version is running on schema {schema}, and cannot work with schema {LATEST}. \
             It was last heard from {} s ago. Stop every such server first; one that was killed counts for a \
             minute. Nothing was changed.",
            (tx.now.0 - heard.0).max(0) / 1000
        )))
    })
}

/// 0 for an empty database. Reads only.
pub(super) fn installed_version(connection: &dyn Connection, dialect: Dialect) -> Result<i64> {
    let list_tables = match dialect {
        Dialect::Sqlite => "SELECT name FROM sqlite_schema WHERE type = 'table'",
        Dialect::Postgres => "SELECT tablename FROM pg_tables WHERE schemaname = 'attache'",
    };
    let no_params: &[Value<'_>] = &[];
    let tables: Vec<String> =
        connection.query(list_tables, no_params)?.iter_mut().map(|row| row.take()).collect::<Result<_>>()?;
    if tables.is_empty() {
        return Ok(0);
    }
    let foreign = || {
        Code::Misconfigured.because("The database holds tables that are not Attaché's. Nothing was changed.")
    };
    if !tables.iter().any(|table| table == "attache_migrations") {
        return Err(foreign());
    }
    let latest = "SELECT version, oldest_reader FROM attache_migrations ORDER BY version DESC LIMIT 1";
    let mut row = connection.query(latest, no_params)?.pop().ok_or_else(foreign)?;
    let (version, oldest_reader): (i64, i64) = (row.take()?, row.take()?);
    if oldest_reader > LATEST {
        return Err(Code::Misconfigured.because(format!(
            "The database has schema {version}, which needs a newer Attaché: one that knows schema \
             {oldest_reader}, and this one knows {LATEST}. Nothing was changed."
        )));
    }
    Ok(version)
}
