//! A request that is repeated with the same key takes effect once and gets the same answer.

use serde::Serialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::access::Caller;
use crate::clock::DAY;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::label;

/// An `Idempotency-Key`, within its tenant, subject and route.
#[derive(Debug, Clone)]
pub(crate) struct IdempotencyKey {
    tenant: Uuid,
    hash: String,
    /// The request's options, sorted. They are part of what a repeat must equal.
    options: Vec<(String, String)>,
}

impl IdempotencyKey {
    pub fn new(caller: &Caller, route: &str, mut options: Vec<(String, String)>, key: &str) -> Result<Self> {
        options.sort();
        label::check_id("Idempotency-Key", key)?;
        Ok(Self { tenant: caller.tenant(), hash: digest(&(caller.subject(), route, key))?, options })
    }

    /// `request` is whatever must be equal for a repeat to be the same request.
    pub(super) fn with_request(self, request: &impl Serialize) -> Result<Attempt> {
        Ok(Attempt { fingerprint: digest(&(&self.options, request))?, key: self })
    }

    pub(super) fn is_used(&self, tx: &ReadTx<'_>) -> Result<bool> {
        self.stored(tx).map(|stored| stored.is_some())
    }

    fn stored(&self, tx: &ReadTx<'_>) -> Result<Option<(String, String)>> {
        tx.first(
            "SELECT fingerprint, answer FROM idempotency WHERE tenant_id = ?1 AND key_hash = ?2",
            params![self.tenant, self.hash],
        )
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
            Some((fingerprint, answer)) if fingerprint == self.fingerprint => {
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

    pub(super) fn remember(&self, tx: &Tx<'_>, answer: &impl Serialize) -> Result<()> {
        tx.submit(
            "INSERT INTO idempotency (tenant_id, key_hash, fingerprint, answer, created_at) VALUES (?1, ?2, ?3, ?4, ?5)",
            params![self.key.tenant, self.key.hash, self.fingerprint, serde_json::to_string(answer)?, tx.now],
        )
    }
}

fn digest(value: &impl Serialize) -> Result<String> {
    Ok(blake3::hash(&serde_json::to_vec(value)?).to_string())
}

pub(crate) fn forget_old(tx: &Tx<'_>) -> Result<()> {
    tx.submit("DELETE FROM idempotency WHERE created_at < ?1", params![tx.now - DAY])
}

pub(crate) fn forget_tenant(tx: &Tx<'_>, tenant: Uuid) -> Result<()> {
    tx.submit("DELETE FROM idempotency WHERE tenant_id = ?1", params![tenant])
}
