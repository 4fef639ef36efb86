//! Single facts about the deployment, such as the id it shares with its store.

use super::{ReadTx, Tx, params};
use crate::error::Result;

pub(crate) fn get(tx: &ReadTx<'_>, key: &str) -> Result<Option<String>> {
    tx.first("SELECT value FROM meta WHERE key = ?1", params![key])
}

/// Stores `value` unless another process came first, and returns what is stored.
pub(crate) fn get_or_insert(tx: &Tx<'_>, key: &str, value: &str) -> Result<String> {
    tx.submit("INSERT INTO meta (key, value) VALUES (?1, ?2) ON CONFLICT DO NOTHING", params![key, value])?;
    tx.one("SELECT value FROM meta WHERE key = ?1", params![key])
}

pub(crate) fn set(tx: &Tx<'_>, key: &str, value: &str) -> Result<()> {
    let sql = "INSERT INTO meta (key, value) VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = excluded.value";
    tx.submit(sql, params![key, value])
}

pub(crate) fn remove(tx: &Tx<'_>, key: &str) -> Result<()> {
    tx.submit("DELETE FROM meta WHERE key = ?1", params![key])
}
