//! Which areas there are, and what one holds and takes.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::scoped::{Scoped, Top};
use super::tree::Lineage;
use super::{Area, Areas, BIN_RETENTION_DAYS, rules};
use crate::access::{Caller, Reach, to};
use crate::db::{ReadTx, Tx, params};
use crate::error::Result;
use crate::files::BATCH;
use crate::files::usage::Usage;
use crate::page::{Page, Paging};
use crate::settings::Settings;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct AreaName {
    pub name: String,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Area)]
pub(crate) struct AreaView {
    name: String,
    /// Its bin included. For a token with less than the whole area, only the live documents in its scope.
    usage: Usage,
    rules: AreaRules,
}

#[derive(Debug, Serialize, ToSchema)]
struct AreaRules {
    /// Empty takes any.
    accept: Vec<String>,
    /// The largest document that this caller may add.
    max_bytes: u64,
    /// 0 keeps items indefinitely.
    bin_retention_days: u64,
}

impl Scoped<'_> {
    pub(super) fn usage(&self) -> Result<Usage> {
        let tops: Vec<_> = match self.top()? {
            Top::Folder(folder) => folder.id().into_iter().collect(),
            Top::Entries(tops) => tops.iter().filter_map(Lineage::id).collect(),
        };
        let beneath =
            "WITH RECURSIVE down (id, file_id, size) AS (
                 SELECT id, file_id, size FROM entries WHERE id IN rarray(?1)
                 UNION ALL
                 SELECT e.id, e.file_id, e.size FROM down JOIN entries e ON e.parent_id = down.id AND e.binned_at IS NULL
                 WHERE down.file_id IS NULL
             ) SELECT COUNT(file_id), CAST(COALESCE(SUM(size), 0) AS bigint) FROM down";
        let (files, bytes) = match self.permit.covers_whole() {
            true => self.tx.one(
                "SELECT CAST(COALESCE(SUM(files), 0) AS bigint), CAST(COALESCE(SUM(bytes), 0) AS bigint) FROM area_usage WHERE area_id = ?1",
                params![self.id],
            ),
            false => self.tx.one(beneath, params![tops]),
        }?;
        Ok(Usage { files, bytes })
    }
}

impl Areas {
    pub async fn names(&self, caller: Caller, paging: Paging) -> Result<Page<AreaName>> {
        let reach = caller.readable_under(&["areas"])?;
        let list = move |tx: &ReadTx<'_>| {
            let after = paging.after::<String>()?.unwrap_or_default();
            let names: Vec<String> = match reach {
                Reach::Only(names) => names.into_iter().filter(|name| *name > after).collect(),
                Reach::All => tx.all(
                    "SELECT name FROM areas WHERE tenant_id = ?1 AND name > ?2 ORDER BY name LIMIT ?3",
                    params![caller.tenant(), after, paging.rows_to_fetch()?],
                )?,
            };
            Ok(paging.page(names, String::clone)?.map(|name| AreaName { name }))
        };
        self.db.read(list).await
    }

    pub async fn describe(&self, area: Area) -> Result<AreaView> {
        let area = area.permit::<to::Read>()?;
        let describe = move |tx: &ReadTx<'_>| {
            let usage = Scoped::read(tx, &area)?.usage()?;
            let settings = Settings::load(tx, area.permit.tenant())?;
            let taken = rules(&settings)?;
            let rules = AreaRules {
                max_bytes: taken.size_limit(area.permit.max_bytes(), &settings),
                accept: taken.accept.into_patterns(),
                bin_retention_days: settings.integer(&BIN_RETENTION_DAYS),
            };
            Ok(AreaView { name: area.name, usage, rules })
        };
        self.db.read(describe).await
    }
}

/// Sums the changes of one batch of areas into a row each. Returns how many areas.
pub(crate) fn fold_usage(tx: &Tx<'_>) -> Result<u64> {
    tx.lock("area usage")?;
    let unfolded =
        "SELECT area_id FROM area_usage GROUP BY area_id HAVING COUNT(*) > 1 OR SUM(files) = 0 LIMIT ?1";
    let areas: Vec<Uuid> = tx.all(unfolded, params![BATCH])?;
    for area in &areas {
        let changes: Vec<(i64, i64)> =
            tx.returning("DELETE FROM area_usage WHERE area_id = ?1 RETURNING files, bytes", params![area])?;
        let (files, bytes) = changes.iter().fold((0, 0), |sum, change| (sum.0 + change.0, sum.1 + change.1));
        if files != 0 {
            tx.submit(
                "INSERT INTO area_usage (area_id, files, bytes) VALUES (?1, ?2, ?3)",
                params![area, files, bytes],
            )?;
        }
    }
    Ok(areas.len() as u64)
}
