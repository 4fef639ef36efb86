//! Doing an operation through the product's own routes and jobs.

use base64::Engine;
use serde_json::{Map, Value, json};

use super::machine::{Answer, Process};
use super::model::bytes;
use super::operation::{Change, Number, Operation, Position, Source};
use super::world::World;
use crate::error::Code;
use crate::files;
use crate::files::reconcile::Options;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// With the status, and the id of an upload.
    Done(u16, Option<String>),
    Refused(String),
    /// It took effect wholly or not at all, and the caller cannot tell which.
    Unknown,
}

impl From<Answer> for Outcome {
    fn from(answer: Answer) -> Self {
        match answer.status {
            ..300 => Self::Done(answer.status, None),
            500 => panic!("{answer:?}"),
            501.. => Self::Unknown,
            _ => Self::Refused(format!("{answer:?}")),
        }
    }
}

impl World {
    pub async fn perform(&self, Operation { holder, change, key, by_drive }: &Operation) -> Outcome {
        if let Some((line, headers, body)) =
            self.on_drive(*holder, change).filter(|_| *by_drive || matches!(change, Change::Litter(_)))
        {
            let headers: Vec<_> = headers.iter().map(|to| ("Destination", to.as_str())).collect();
            return self.process.send(&line, &headers, body).await.into();
        }
        let (app, base) = (&self.process.app, holder.url());
        let key = key.map(|key| key.to_string());
        let mut headers: Vec<(&str, &str)> =
            key.iter().map(|key| ("Idempotency-Key", key.as_str())).collect();
        let id = |item: &Number| &self.ids[item].own;
        let url =
            |item| format!("{base}/{}/{}", if holder.is_area() { "entries" } else { "files" }, id(item));
        let parent = |position: &Position| {
            if let Position::In(folder) = position { json!(id(folder)) } else { Value::Null }
        };
        let add_url = |position: &Position| match position {
            Position::Field(field) => format!("{base}/files?field={field}"),
            _ => format!("{base}/documents?parent={}", parent(position).as_str().unwrap_or_default()),
        };
        let job = |succeeded| if succeeded { Outcome::Done(200, None) } else { Outcome::Unknown };

        let (line, body) = match change {
            Change::Add { position, files } => {
                headers.push(("Content-Type", "multipart/form-data; boundary=B"));
                (format!("POST {}", add_url(position)), form(files))
            }
            Change::AddFrom { position, new, source } => {
                let how = if source.from.is_some() { "copy" } else { "upload" };
                (format!("POST {}&{how}={}&name={new}", add_url(position), source.id), String::new())
            }
            Change::AddFolder { position, new } => (
                format!("POST {base}/folders"),
                json!({ "name": new.to_string(), "parent": parent(position) }).to_string(),
            ),
            Change::Stage { content, resumable } => {
                return stage(&self.process, holder.tenant, *content, *resumable).await;
            }
            Change::Save { data, field, keep, add } => {
                let kept = keep.iter().map(|item| json!({ "keep": id(item) }));
                let items = kept.chain(add.iter().map(|(name, source)| saved_as(*name, source))).collect();
                let files = Map::from_iter([((*field).to_owned(), items)]);
                (format!("PATCH {base}"), json!({ "data": { "number": data }, "files": files }).to_string())
            }
            Change::Rename { item, name } => {
                (format!("PATCH {}", url(item)), json!({ "name": name.to_string() }).to_string())
            }
            Change::Move { item, position } => {
                (format!("PATCH {}", url(item)), json!({ "parent": parent(position) }).to_string())
            }
            Change::Replace { item, new } => (format!("PUT {}/content", url(item)), bytes(*new)),
            Change::RestoreVersion { document, number, .. } => {
                (format!("POST {}/versions/{number}/restore", url(document)), String::new())
            }
            Change::BinVersion { document, version } => (
                format!("DELETE {}/versions/{}", url(document), self.model.items[version].version),
                String::new(),
            ),
            Change::Batch(changes) => {
                let mut batch = match &changes[0] {
                    Change::Move { position, .. } => json!({ "action": "move", "parent": parent(position) }),
                    Change::Bin { .. } => json!({ "action": "bin" }),
                    Change::Restore { .. } => json!({ "action": "restore" }),
                    _ => json!({ "action": "purge" }),
                };
                batch["entries"] = changes.iter().map(|change| json!(id(&change.batched_item()))).collect();
                (format!("POST {base}/batch"), batch.to_string())
            }
            Change::Bin { item } => (format!("DELETE {}", url(item)), String::new()),
            Change::Restore { item } => (format!("POST {base}/bin/{}/restore", id(item)), String::new()),
            Change::Delete { item, permanent } => {
                (format!("DELETE {}?permanent={permanent}", url(item)), String::new())
            }
            Change::Purge { item, permanent } => {
                (format!("DELETE {base}/bin/{}?permanent={permanent}", id(item)), String::new())
            }
            Change::DeleteHolder { permanent } => {
                (format!("DELETE {base}?permanent={permanent}"), String::new())
            }
            Change::EraseTenant => (format!("DELETE /v1/tenants/{}", holder.tenant), String::new()),
            Change::Trespass { item, by_copy: false } => {
                (format!("GET {}/content", url(item)), String::new())
            }
            Change::Trespass { item, by_copy: true } => {
                let copy = json!({ "copy": self.ids[item].file, "from": holder.path });
                (format!("PATCH {base}"), json!({ "files": { "loot": [copy] } }).to_string())
            }
            Change::Read { item } => {
                let answer = self.process.get(&format!("{}/content", url(item))).await;
                // A replacement beside it brings a content with a higher number than any in the model.
                let own = self
                    .model
                    .items
                    .iter()
                    .filter(|(number, it)| *number == item || it.version_of == Some(*item));
                let highest = self.model.items.values().filter_map(|it| it.content).max().unwrap_or(0);
                let known = own.filter_map(|(_, it)| it.content).chain(highest + 1..=self.numbers);
                assert!(
                    answer.status != 200 || known.map(bytes).any(|it| answer.body == it),
                    "wrong bytes: {answer:?}"
                );
                return answer.into();
            }
            Change::Mislabel { item } => {
                let file = self.ids[item].file.parse().unwrap();
                return job(app
                    .db
                    .write(move |tx| files::detach_later(tx, "attache", &[file], "mislabelled"))
                    .await
                    .is_ok());
            }
            Change::Hold(true) => {
                (format!("PUT {}", holder.hold_url()), json!({ "scope": holder.path }).to_string())
            }
            Change::Hold(false) => (format!("DELETE {}", holder.hold_url()), String::new()),
            Change::Litter(_) => unreachable!("only a drive has it"),
            Change::Cleanup => return job(app.cleanup().await.is_ok()),
            Change::PurgeBins => return job(app.purge_bin().await.is_ok()),
            Change::Reconcile => {
                // A run that died keeps the job for the length of its lease.
                let report = app.reconcile(Options::default(), &mut |_, _, _| {}).await;
                return job(report.map_or_else(|error| error.code == Code::Conflict, |_| true));
            }
        };
        self.process.send(&line, &headers, body).await.into()
    }
}

fn form(files: &[Number]) -> String {
    let part = |file: &Number| {
        format!(
            "--B\r\nContent-Disposition: form-data; name=\"f\"; filename=\"{file}\"\r\n\r\n{}\r\n",
            bytes(*file)
        )
    };
    files.iter().map(part).collect::<String>() + "--B--\r\n"
}

fn saved_as(name: Number, source: &Source) -> Value {
    match source.from {
        Some(from) => json!({ "copy": source.id, "from": from.path, "name": name.to_string() }),
        None => json!({ "upload": source.id, "name": name.to_string() }),
    }
}

async fn stage(process: &Process, tenant: &str, content: Number, resumable: bool) -> Outcome {
    let (uploads, bytes) = (format!("POST /v1/tenants/{tenant}/uploads"), bytes(content));
    if !resumable {
        let answer = process.send(&format!("{uploads}?name=staged"), &[], bytes).await;
        let id = (answer.status < 300).then(|| answer.json()["id"].as_str().unwrap().to_owned());
        return if id.is_some() { Outcome::Done(answer.status, id) } else { answer.into() };
    }

    let (tus, length) = (("Tus-Resumable", "1.0.0"), bytes.len().to_string());
    let name = format!("filename {}", base64::engine::general_purpose::STANDARD.encode("resumed"));
    let created =
        process.send(&uploads, &[tus, ("Upload-Length", &length), ("Upload-Metadata", &name)], "").await;
    let Some(url) = created.location.clone() else { return created.into() };
    for (offset, piece) in [("0", &bytes[..4]), ("4", &bytes[4..])] {
        let headers = [tus, ("Upload-Offset", offset), ("Content-Type", "application/offset+octet-stream")];
        let answer = process.send(&format!("PATCH {url}"), &headers, piece.to_owned()).await;
        if answer.status >= 300 {
            return answer.into();
        }
    }
    Outcome::Done(204, url.rsplit('/').next().map(str::to_owned))
}
