//! Copying rows between any two databases of the same schema version.

use std::path::Path;

use tokio::sync::mpsc;

use super::{Db, ReadTx, Row, Tx, Value, params, sqlite};
use crate::error::{Error, Result};

/// Few, since one row may hold a megabyte of a record's data.
const ROWS_AT_ONCE: usize = 100;

#[derive(Debug, Clone)]
pub(crate) struct Table {
    pub name: String,
    pub columns: Vec<String>,
    /// The positions in `columns` of the primary key.
    key: Vec<usize>,
}

type Page = (usize, Vec<Vec<Value<'static>>>);

/// Read from a SQLite database, so that no list has to follow the migrations. Each table comes after
/// those that it refers to.
pub(crate) fn tables(tx: &ReadTx<'_>) -> Result<Vec<Table>> {
    let names: Vec<String> =
        tx.all("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY rowid", params![])?;
    let describe = |name: String| {
        let columns = tx.all("SELECT name FROM pragma_table_info(?1) ORDER BY cid", params![name])?;
        let key: Vec<u64> =
            tx.all("SELECT cid FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk", params![name])?;
        Ok(Table { name, columns, key: key.into_iter().map(|position| position as usize).collect() })
    };
    names.into_iter().map(describe).collect()
}

impl Table {
    fn page(&self, tx: &ReadTx<'_>, after: &[Value<'_>]) -> Result<Vec<Vec<Value<'static>>>> {
        let key = self.key.iter().map(|position| &*self.columns[*position]).collect::<Vec<_>>().join(", ");
        let rest = if after.is_empty() {
            String::new()
        } else {
            format!("WHERE ({key}) > ({})", slots(after.len()))
        };
        let (name, columns) = (&self.name, self.columns.join(", "));
        let sql = format!("SELECT {columns} FROM {name} {rest} ORDER BY {key} LIMIT {ROWS_AT_ONCE}");
        Ok(tx.connection.query(&sql, after)?.into_iter().map(Row::into_values).collect())
    }

    fn insert(&self, tx: &Tx<'_>, rows: &[Vec<Value<'_>>]) -> Result<()> {
        let (name, columns) = (&self.name, self.columns.join(", "));
        let sql = format!("INSERT INTO {name} ({columns}) VALUES ({})", slots(self.columns.len()));
        rows.iter().try_for_each(|row| tx.submit(&sql, row))
    }
}

fn slots(count: usize) -> String {
    (1..=count).map(|slot| format!("?{slot}")).collect::<Vec<_>>().join(", ")
}

impl Db {
    /// Copies the tables as they are at one moment, all or nothing. `last` ends the target's transaction.
    pub async fn copy_to(
        &self,
        target: &Db,
        tables: Vec<Table>,
        last: impl super::Writing<()>,
    ) -> Result<()> {
        // `None` is the end. Without it, the reader has failed.
        let (sender, mut pages) = mpsc::channel::<Option<Page>>(2);
        let same_tables = tables.clone();
        let read = self.snapshot(move |tx| {
            for (index, table) in tables.iter().enumerate() {
                let mut after = Vec::new();
                while let rows = table.page(tx, &after)?
                    && let Some(last) = rows.last()
                {
                    after = table.key.iter().map(|position| last[*position].to_static()).collect();
                    if sender.blocking_send(Some((index, rows))).is_err() {
                        // The writer has failed, and has the reason.
                        return Ok(());
                    }
                }
            }
            let _ = sender.blocking_send(None);
            Ok(())
        });
        let write = target.write(move |tx| {
            while let Some((index, rows)) =
                pages.blocking_recv().ok_or_else(|| Error::internal("a copy was cut short"))?
            {
                same_tables[index].insert(tx, &rows)?;
            }
            last(tx)
        });
        let (read, write) = tokio::join!(read, write);
        read.and(write)
    }
}

/// Writes a SQLite database to one new file, without its log and without traces of deleted rows.
pub(crate) fn compact_into(database: &Path, file: &Path) -> Result<()> {
    let connection = sqlite::connect(database, rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let file = file.to_str().ok_or_else(|| Error::internal("the path is not UTF-8"))?;
    Ok(connection.execute("VACUUM INTO ?1", [file]).map(drop)?)
}

/// One fact from a SQLite file, which stays as it is.
pub(crate) fn meta_of(file: &Path, key: &str) -> Result<Option<String>> {
    let connection = sqlite::connect(file, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let value = connection.query_row("SELECT value FROM meta WHERE key = ?1", [key], |row| row.get(0));
    Ok(rusqlite::OptionalExtension::optional(value)?)
}
