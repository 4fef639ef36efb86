//! A request that is repeated with the same key takes effect once and gets the same answer.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::access::Caller;
use crate::clock::DAY;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::files::BATCH;
use crate::label;

/// In place of an answer that told of something erased. The key stays, or a retry would bring that back.
const BLANK: &str = "null";

/// An `Idempotency-Key`, within its tenant, subject and route.
#[derive(Debug, Clone)]
pub(crate) struct IdempotencyKey {
    tenant: Uuid,
    hash: String,
    /// The request's options, sorted. They are part of what a repeat must equal.
    options: Vec<(String, String)>,
    sight: Sight,
}

/// Which first answers a caller may be given again. One subject can have a key and tokens of any scope.
#[derive(Debug, Clone, Default)]
pub(super) struct Sight {
    /// It could read whatever an answer on this route holds.
    pub is_whole: bool,
    /// Otherwise, it gets only the answers that were given to the same powers.
    pub powers: Option<String>,
}

impl IdempotencyKey {
    pub fn new(caller: &Caller, route: &str, mut options: Vec<(String, String)>, key: &str) -> Result<Self> {
        options.sort();
        label::check_id("Idempotency-Key", key)?;
        Ok(Self {
            tenant: caller.tenant(),
            hash: digest(&(caller.subject(), route, key))?,
            options,
            sight: Sight::default(),
        })
    }

    pub(super) fn with_sight(self, sight: Sight) -> Self {
        Self { sight, ..self }
    }

    /// `request` is whatever must be equal for a repeat to be the same request.
    pub(super) fn with_request(self, request: &impl Serialize) -> Result<Attempt> {
        Ok(Attempt { fingerprint: digest(&(&self.options, request))?, key: self })
    }

    /// Not if its answer is beyond the caller, whose request then meets every check that a new one does.
    pub(super) fn is_used(&self, tx: &ReadTx<'_>) -> Result<bool> {
        self.stored(tx).map(|stored| stored.is_some_and(|(.., is_in_sight)| is_in_sight))
    }

    /// The request's fingerprint, its answer, and whether this caller may have that.
    fn stored(&self, tx: &ReadTx<'_>) -> Result<Option<(String, String, bool)>> {
        let row = tx.first::<(_, _, Option<String>)>(
            "SELECT fingerprint, answer, powers FROM idempotency WHERE tenant_id = ?1 AND key_hash = ?2",
            params![self.tenant, self.hash],
        )?;
        let Sight { is_whole, powers } = &self.sight;
        Ok(row.map(|(fingerprint, answer, theirs)| (fingerprint, answer, *is_whole || theirs == *powers)))
    }
}

#[derive(Debug, Clone)]
pub(super) struct Attempt {
    key: IdempotencyKey,
    fingerprint: String,
}

impl Attempt {
    /// The answer that the first attempt got, if it took effect.
    pub fn earlier_answer(&self, tx: &ReadTx<'_>) -> Result<Option<Box<RawValue>>> {
        match self.key.stored(tx)? {
            None => Ok(None),
            Some((.., false)) => Err(Code::IdempotencyKeyReused
                .because("This Idempotency-Key was used with a credential that has other rights. Use a new key.")),
            Some((fingerprint, answer, _)) if fingerprint == self.fingerprint && answer == BLANK => Err(Code::Erased
                .because("This request took effect earlier. Its answer is gone, because something in it has been erased since.")),
            Some((fingerprint, answer, _)) if fingerprint == self.fingerprint => {
                Ok(Some(RawValue::from_string(answer)?))
            }
            Some(_) => Err(Code::IdempotencyKeyReused.because(
                "This Idempotency-Key was used for a different request. Use a new key for each one.",
            )),
        }
    }

    /// Waits for an attempt with the same key that is committing now.
    pub(super) fn take_turn(&self, tx: &Tx<'_>) -> Result<Option<Box<RawValue>>> {
        tx.lock(&format!("idempotency/{}/{}", self.key.tenant, self.key.hash))?;
        self.earlier_answer(tx)
    }

    pub(super) fn remember(&self, tx: &Tx<'_>, holder: Option<&str>, answer: &impl Serialize) -> Result<()> {
        let (IdempotencyKey { tenant, hash, sight, .. }, answer) = (&self.key, serde_json::to_value(answer)?);
        tx.submit(
            "INSERT INTO idempotency (tenant_id, key_hash, fingerprint, answer, created_at, powers) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            params![tenant, hash, self.fingerprint, answer.to_string(), tx.now, sight.powers],
        )?;
        let mut subjects = BTreeSet::from_iter(holder.map(|holder| subject_of(*tenant, holder)));
        files_in(&answer, &mut subjects);
        let sql = "INSERT INTO mentions (subject, tenant_id, key_hash) VALUES (?1, ?2, ?3)";
        subjects.into_iter().try_for_each(|subject| tx.submit(sql, params![subject, tenant, hash]))
    }
}

/// Every file and upload is shown with its id and its media type, and every folder with its id and its kind.
fn files_in(answer: &Value, found: &mut BTreeSet<Uuid>) {
    match answer {
        Value::Object(file)
            if file.get("media_type").is_some_and(Value::is_string) || answer["kind"] == "folder" =>
        {
            found.extend(answer["id"].as_str().and_then(|id| id.parse::<Uuid>().ok()));
        }
        Value::Object(members) => members.values().for_each(|member| files_in(member, found)),
        Value::Array(items) => items.iter().for_each(|item| files_in(item, found)),
        _ => {}
    }
}

pub(crate) fn subject_of(tenant: Uuid, holder: &str) -> Uuid {
    let mut id = [0; 16];
    blake3::Hasher::new().update(tenant.as_bytes()).update(holder.as_bytes()).finalize_xof().fill(&mut id);
    Uuid::from_bytes(id)
}

/// What told of an upload tells of the file that it was saved as.
pub(super) fn pass_on_mentions(tx: &Tx<'_>, upload: Uuid, file: Uuid) -> Result<()> {
    let sql = "INSERT INTO mentions (subject, tenant_id, key_hash) SELECT ?2, tenant_id, key_hash FROM mentions WHERE subject = ?1";
    tx.submit(sql, params![upload, file])
}

/// Each subject is a file or a folder, or is from `subject_of`.
pub(crate) fn blank_answers_about(tx: &Tx<'_>, subjects: &[Uuid]) -> Result<()> {
    tx.submit(
        "UPDATE idempotency SET answer = ?2
         WHERE (tenant_id, key_hash) IN (SELECT tenant_id, key_hash FROM mentions WHERE subject IN rarray(?1))",
        params![subjects, BLANK],
    )
}

fn digest(value: &impl Serialize) -> Result<String> {
    Ok(blake3::hash(&serde_json::to_vec(value)?).to_string())
}

/// One batch. Returns how many.
pub(crate) fn forget_old(tx: &Tx<'_>) -> Result<u64> {
    tx.execute(
        "DELETE FROM idempotency WHERE (tenant_id, key_hash) IN (SELECT tenant_id, key_hash FROM idempotency WHERE created_at < ?1 LIMIT ?2)",
        params![tx.now - DAY, BATCH],
    )
}

/// One batch. Returns how many.
pub(crate) fn forget_tenant(tx: &Tx<'_>, tenant: Uuid) -> Result<u64> {
    tx.execute(
        "DELETE FROM idempotency WHERE tenant_id = ?1 AND key_hash IN (SELECT key_hash FROM idempotency WHERE tenant_id = ?1 LIMIT ?2)",
        params![tenant, BATCH],
    )
}
