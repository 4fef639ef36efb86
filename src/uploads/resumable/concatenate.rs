//! Making one upload of partial ones, which a client has sent side by side.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde_json::Value;
use uuid::Uuid;

use super::streams::Joiner;
use super::{NewUpload, Progress, give_up_pieces, incomplete, is_for_good};
use crate::access::Caller;
use crate::db::{ReadTx, Tx, params};
use crate::error::{Code, Result};
use crate::files::{Batch, Destination, File, Incoming, Slot, Slots, Writer, the_one};
use crate::media::FileName;
use crate::settings::Settings;
use crate::uploads::Uploads;

impl Uploads {
    /// It uses the parts up. One may stand in several places.
    pub async fn concatenate(&self, caller: Caller, new: NewUpload, ids: Vec<Uuid>) -> Result<Progress> {
        let (writer, asking) = (Writer::staging(&caller)?, caller.clone());
        let find = move |tx: &ReadTx<'_>| ids.iter().map(|id| part(tx, &asking, *id, false)).collect();
        let in_order: Vec<Progress> = self.db.read(find).await?;
        let sizes: BTreeMap<Uuid, u64> = in_order.iter().map(|part| (part.id, part.received)).collect();
        let NewUpload { name, slot, concatenation } = new;
        let mut parts = Parts { uploads: self, caller: &caller, name, in_order, held: sizes.values().sum() };
        let whole = Whole {
            caller: caller.clone(),
            settings: Settings::default(),
            slot,
            concatenation,
            parts: sizes.keys().copied().collect(),
        };
        let written = self.files.write(writer, &mut parts, None, move |_, settings, _| {
            Ok(Whole { settings: settings.get()?.clone(), ..whole.clone() })
        });
        match written.await {
            Ok(written) => {
                let (id, pieces) = written.new_answer()?;
                self.files.purge_given_up(pieces).await;
                self.progress(caller, id).await
            }
            Err(error) if is_for_good(&error) => {
                for id in sizes.into_keys() {
                    let _ = self.cancel(caller.clone(), id).await;
                }
                Err(error)
            }
            Err(error) => Err(error),
        }
    }
}

/// A partial upload of the caller's own that has all its bytes.
fn part(tx: &ReadTx<'_>, caller: &Caller, id: Uuid, lock: bool) -> Result<Progress> {
    let refusal = match incomplete(tx, caller, id, lock)?.map(|upload| upload.progress) {
        Some(part) if part.is_partial() && part.has_every_byte() => return Ok(part),
        Some(part) if part.is_partial() => {
            Code::Malformed.because(format!("The partial upload {id} is not finished. Send the rest first."))
        }
        _ => Code::NotFound.because(format!(
            "There is no partial upload {id}: it was not begun as one, has expired, was used, or is another user's."
        )),
    };
    Err(refusal.at("Upload-Concat"))
}

struct Parts<'a> {
    uploads: &'a Uploads,
    caller: &'a Caller,
    name: FileName,
    in_order: Vec<Progress>,
    /// Their share of the quota, which they hand on.
    held: u64,
}

#[async_trait]
impl Incoming for Parts<'_> {
    async fn receive(&mut self, batch: &Batch, slots: &mut dyn Slots) -> Result<Vec<File>> {
        batch.credit(self.held);
        let pieces = Joiner::new(self.uploads, self.caller, &self.in_order, None);
        Ok(vec![pieces.join(batch, self.name.clone(), &slots.admit(None)?).await?])
    }

    /// A repeat finds no parts.
    async fn summary(&mut self, _: &Batch) -> Result<Value> {
        Ok(Value::Null)
    }
}

#[derive(Clone)]
struct Whole {
    caller: Caller,
    settings: Settings,
    slot: Slot,
    concatenation: Option<String>,
    /// Sorted, so that two requests lock them in one order.
    parts: Vec<Uuid>,
}

impl Slots for Whole {
    fn admit(&mut self, _: Option<&str>) -> Result<Slot> {
        Ok(self.slot.clone())
    }
}

impl Destination for Whole {
    /// The upload, and the pieces that are no longer needed.
    type Answer = (Uuid, Vec<Uuid>);

    fn commit(self, tx: &Tx<'_>, new: &[File]) -> Result<Self::Answer> {
        let (Self { caller, settings, concatenation, parts, .. }, whole) = (self, the_one(new)?);
        let mut pieces = Vec::new();
        for id in &parts {
            part(tx, &caller, *id, true)?;
            pieces.extend(give_up_pieces(tx, &caller, *id, &settings, "joined")?);
        }
        tx.submit("DELETE FROM resumables WHERE id IN rarray(?1)", params![parts])?;
        tx.submit(
            "INSERT INTO resumables (id, file_id, tenant_id, uploader, name, accept, length, received, expires_at, concatenation)
             VALUES (?1, ?1, ?2, ?3, '', '[]', ?4, ?4, ?5, ?6)",
            params![whole.id, caller.tenant(), caller.subject(), whole.size, whole.due_at, concatenation],
        )?;
        Ok((whole.id, pieces))
    }
}
