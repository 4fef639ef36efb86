//! Which areas there are, and what one holds and takes.

use serde::Serialize;
use utoipa::ToSchema;

use super::tree::Tree;
use super::{Area, Areas, BIN_RETENTION_DAYS, rules};
use crate::access::{Caller, Reach, Right, to};
use crate::db::{ReadTx, params};
use crate::error::Result;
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
    /// Its bin included.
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

impl Areas {
    pub async fn names(&self, caller: Caller, paging: Paging) -> Result<Page<AreaName>> {
        let reach = caller.reach(&["areas"])?;
        caller.require(Right::Read)?;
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
            let (files, bytes) = tx.one(
                "SELECT COUNT(file_id), CAST(COALESCE(SUM(size), 0) AS bigint) FROM entries WHERE area_id = ?1",
                params![Tree::read(tx, &area)?.id],
            )?;
            let settings = Settings::load(tx, area.permit.tenant())?;
            let taken = rules(&settings)?;
            let rules = AreaRules {
                max_bytes: taken.size_limit(area.permit.max_bytes(), &settings),
                accept: taken.accept.into_patterns(),
                bin_retention_days: settings.integer(&BIN_RETENTION_DAYS),
            };
            Ok(AreaView { name: area.name, usage: Usage { files, bytes }, rules })
        };
        self.db.read(describe).await
    }
}
