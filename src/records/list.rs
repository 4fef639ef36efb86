//! Lists of records, and of the types in use.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::record::Record;
use super::types::Schema;
use super::{RecordView, Records};
use crate::access::{Caller, InScope, Owner, Reach, to};
use crate::db::{ReadTx, params};
use crate::error::{Code, Result};
use crate::label;
use crate::page::{Page, Paging};

const MAX_IDS: usize = 1000;
const MAX_FLAGS: usize = 20;
const RECORDS_AT_ONCE: usize = 10;
/// A page of large records ends early, once it has about this many bytes.
const PAGE_WEIGHT: usize = 4 * 1024 * 1024;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct RecordFilter {
    /// Only these records. One that was never written reads as empty.
    #[serde(default)]
    id: Vec<String>,
    /// Only records with a file in each of these fields.
    #[serde(default)]
    has: Vec<String>,
    /// Only records with no file in any of these fields.
    #[serde(default)]
    lacks: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct TypeInUse {
    pub r#type: String,
}

impl RecordFilter {
    pub fn only(id: Option<String>) -> Self {
        Self { id: Vec::from_iter(id), ..Self::default() }
    }

    fn check(&mut self) -> Result<()> {
        if self.id.len() > MAX_IDS || self.has.len() + self.lacks.len() > MAX_FLAGS {
            return Err(Code::Malformed
                .because(format!("Give at most {MAX_IDS} of `id`, and {MAX_FLAGS} of `has` and `lacks`.")));
        }
        for list in [&mut self.id, &mut self.has, &mut self.lacks] {
            list.sort();
            list.dedup();
        }
        self.has.iter().chain(&self.lacks).try_for_each(|field| label::check("field", field))
    }

    /// A field outside the permit counts as empty, so a filter tells nothing about it.
    fn matches(&self, permit: &InScope, record: &Record) -> bool {
        let present = |field: &String| permit.covers_field(field) && record.fields.contains_key(field);
        self.has.iter().all(present) && !self.lacks.iter().any(present)
    }
}

impl Records {
    pub async fn types_in_use(&self, caller: Caller, paging: Paging) -> Result<Page<TypeInUse>> {
        let reach = caller.readable_under(&["records"])?;
        let list = move |tx: &ReadTx<'_>| {
            let (mut types, mut after) = (Vec::new(), paging.after::<String>()?.unwrap_or_default());
            // One step along the index per type, however many records each has.
            while types.len() < paging.rows_to_fetch()?
                && let Some(next) = tx.one::<Option<String>>(
                    "SELECT MIN(type) FROM (SELECT MIN(type) AS type FROM records WHERE tenant_id = ?1 AND type > ?2
                     UNION ALL SELECT MIN(type) FROM record_files WHERE tenant_id = ?1 AND type > ?2) AS next",
                    params![caller.tenant(), after],
                )?
            {
                types.extend(reach.covers(&next).then(|| TypeInUse { r#type: next.clone() }));
                after = next;
            }
            paging.page(types, |kind| kind.r#type.clone())
        };
        self.db.read(list).await
    }

    pub async fn list(
        &self,
        caller: Caller,
        kind: String,
        mut filter: RecordFilter,
        paging: Paging,
    ) -> Result<Page<RecordView>> {
        let reach = caller.readable_under(&["records", &kind])?;
        filter.check()?;
        let list = move |tx: &ReadTx<'_>| {
            let (schema, after) = (Schema::load(tx, &kind)?, paging.after::<String>()?.unwrap_or_default());
            let mut ids = match &reach {
                _ if !filter.id.is_empty() => filter.id.clone(),
                Reach::Only(ids) => ids.clone(),
                Reach::All => matching_ids(tx, &caller, &kind, &filter, &after, paging.rows_to_fetch()?)?,
            };
            ids.retain(|id| *id > after && reach.covers(id));
            let (mut visible, mut weight, mut batches) = (Vec::new(), 0, ids.chunks(RECORDS_AT_ONCE));
            while weight < PAGE_WEIGHT
                && visible.len() < paging.rows_to_fetch()?
                && let Some(ids) = batches.next()
            {
                for record in Record::load_many(tx, caller.tenant(), &kind, ids)? {
                    let permit = caller.permit::<to::Read>(Owner::record(&kind, &record.id)?)?;
                    if filter.matches(&permit, &record) {
                        weight += record.weight();
                        visible.push((permit, record));
                    }
                }
            }
            paging
                .page_cut_short(visible, batches.len() > 0, |(_, record)| record.id.clone())?
                .try_map(|(permit, record)| record.view(&permit, &schema))
        };
        self.db.snapshot(list).await
    }
}

fn matching_ids(
    tx: &ReadTx<'_>,
    caller: &Caller,
    kind: &str,
    filter: &RecordFilter,
    after: &str,
    limit: usize,
) -> Result<Vec<String>> {
    let rarest = rarest_field(tx, caller, kind, &filter.has)?;
    let matching = |table: &str, id: &str, among: &str| {
        let fields =
            format!("FROM record_files x WHERE x.tenant_id = ?1 AND x.type = ?2 AND x.record_id = r.{id}");
        format!(
            "SELECT id FROM (SELECT DISTINCT r.{id} AS id FROM {table} r WHERE r.tenant_id = ?1 AND r.type = ?2 AND {among} AND r.{id} > ?3
             AND (SELECT COUNT(DISTINCT x.field) {fields} AND x.field IN rarray(?4)) = ?5
             AND (SELECT 1 {fields} AND x.field IN rarray(?6) LIMIT 1) IS NULL ORDER BY 1 LIMIT ?7) AS page"
        )
    };
    let all = "CAST(?8 AS text) IS NULL";
    let sql = match rarest {
        Some(_) => format!(
            "{} ORDER BY 1",
            matching("record_files", "record_id", "r.field = ?8 AND length(r.field) > 0")
        ),
        // A row of a tracked table has references, but no row in `records`.
        None => format!(
            "{} UNION {} ORDER BY 1 LIMIT ?7",
            matching("records", "id", all),
            matching("record_files", "record_id", all)
        ),
    };
    tx.all(
        &sql,
        params![
            caller.tenant(),
            kind,
            after,
            filter.has[..],
            filter.has.len(),
            filter.lacks[..],
            limit,
            rarest
        ],
    )
}

/// The one to walk along. Among those with many files, any will do.
fn rarest_field<'a>(
    tx: &ReadTx<'_>,
    caller: &Caller,
    kind: &str,
    fields: &'a [String],
) -> Result<Option<&'a String>> {
    if fields.len() < 2 {
        return Ok(fields.first());
    }
    let sql = "SELECT COUNT(*) FROM (SELECT 1 FROM record_files WHERE tenant_id = ?1 AND type = ?2 AND field = ?3 AND length(field) > 0 LIMIT 1000) AS first";
    let counts =
        fields.iter().map(|field| Ok((tx.one::<u64>(sql, params![caller.tenant(), kind, field])?, field)));
    Ok(counts.collect::<Result<Vec<_>>>()?.into_iter().min().map(|(_, field)| field))
}
