//! Looking at a holder as its users would, and at the rows and bytes beneath.

use std::collections::BTreeMap;

use serde_json::Value;
use uuid::Uuid;

use super::machine::Process;
use super::model::Sight;
use super::operation::Holder;
use super::world::{Ids, World};
use crate::db::params;
use crate::files::reconcile::Options;
use crate::files::store::Place;
use crate::files::{self, File, State, usage};

pub type Seen = BTreeMap<Sight, Ids>;

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl Process {
    /// Downloads every file that is served, and compares it with its listed hash.
    pub async fn observe(&self, holder: Holder) -> Seen {
        let mut seen = Seen::new();
        if holder.is_area() {
            self.observe_tree(&format!("{}/entries", holder.url()), "root", &mut seen).await;
            self.observe_tree(&format!("{}/bin", holder.url()), "bin", &mut seen).await;
            return seen;
        }
        let record = self.get(&holder.url()).await.json();
        if let Some(number) = record["data"]["number"].as_u64() {
            seen.insert(
                Sight { within: "data".into(), name: number.to_string(), hash: None, version: None },
                Ids::default(),
            );
        }
        for (field, contents) in record["fields"].as_object().unwrap() {
            for file in contents["files"].as_array().unwrap() {
                self.note(field, file, file, &mut seen).await;
            }
        }
        seen
    }

    async fn observe_tree(&self, list: &str, top: &str, seen: &mut Seen) {
        let mut folders = vec![(top.to_owned(), String::new())];
        while let Some((name, id)) = folders.pop() {
            for entry in self.get(&format!("{list}?parent={id}")).await.json()["items"].as_array().unwrap() {
                self.note(&name, entry, &entry["file"], seen).await;
                if top == "root" && entry["version"].as_u64() > Some(1) {
                    let versions = self.get(&format!("{list}/{}/versions", text(&entry["id"]))).await.json();
                    for kept in versions["items"].as_array().unwrap()[1..]
                        .iter()
                        .filter(|it| it["binned_at"].is_null())
                    {
                        let item =
                            serde_json::json!({ "name": kept["file"]["name"], "version": kept["number"] });
                        self.note("versions", &item, &kept["file"], seen).await;
                    }
                }
                folders
                    .extend((entry["kind"] == "folder").then(|| (text(&entry["name"]), text(&entry["id"]))));
            }
        }
    }

    async fn note(&self, within: &str, item: &Value, file: &Value, seen: &mut Seen) {
        let hash = file["blake3"].as_str().map(str::to_owned);
        if let Some(url) = file["content_url"].as_str() {
            let answer = self.get(url).await;
            assert_eq!(Some(blake3::hash(&answer.body).to_string()), hash, "{item} is served as {answer:?}");
        }
        let sight = Sight {
            within: within.to_owned(),
            name: text(&item["name"]),
            hash,
            version: item["version"].as_u64(),
        };
        let twin = seen.insert(sight, Ids { own: text(&item["id"]), file: text(&file["id"]) });
        assert!(twin.is_none(), "{item} is there twice");
    }
}

impl World {
    pub async fn follow_the_feed(&mut self) {
        let page = async |cursor: &str| {
            self.process.get(&format!("/v1/events?limit=20&after={cursor}")).await.json()
        };
        while self.follower.take(&page(&self.follower.cursor.clone()).await) {}
    }

    /// A record's data is in no event, and a version is an entry only once it is in the bin.
    pub fn assert_the_feed_has_told(&self, holder: Holder, seen: &Seen) {
        let url = holder.url();
        let (tenant, holder) = url.trim_start_matches("/v1/tenants/").split_once('/').unwrap();
        let known = self.follower.of(tenant, holder);
        let told = known.iter().map(|item| {
            let within = match known.iter().find(|folder| folder.id == item.within) {
                _ if item.is_binned => "bin",
                Some(folder) => &folder.name,
                None if item.within.is_empty() => "root",
                None => &item.within,
            };
            (
                Sight {
                    within: within.to_owned(),
                    name: item.name.clone(),
                    hash: item.hash.clone(),
                    version: item.version,
                },
                &item.id,
            )
        });
        let listed = seen
            .iter()
            .filter(|(sight, _)| !matches!(&*sight.within, "data" | "versions"))
            .map(|(sight, ids)| (sight.clone(), &ids.own));
        assert_eq!(BTreeMap::from_iter(told), BTreeMap::from_iter(listed), "the feed of {url}");
    }

    async fn rows(&self) -> Vec<File> {
        self.process
            .app
            .db
            .read(|tx| files::load(tx, &tx.all("SELECT id FROM files", params![])?))
            .await
            .unwrap()
    }

    pub fn has_bytes_of(&self, file: &str) -> bool {
        self.machine.medium.lock().objects.keys().any(|(key, _)| key.file.to_string() == file)
    }

    /// This reaches what no route serves: the bin, uploads, and deleted files that are still kept.
    pub async fn assert_no_row_lacks_its_bytes(&self) {
        let rows = self.rows().await;
        let medium = self.machine.medium.lock();
        let in_use = [State::Ready, State::Attached, State::Detached, State::Retired];
        // On a bucket that name is an open multipart upload, which nobody can read.
        let readable = |place: &&Place| **place != Place::Uploading || self.process.app.files.is_on_disk();
        for file in rows.iter().filter(|file| in_use.contains(&file.state)) {
            let bytes = Place::ALL
                .iter()
                .filter(readable)
                .find_map(|place| medium.objects.get(&(file.key(), *place)));
            assert_eq!(
                bytes.map(|bytes| blake3::hash(bytes).to_string()).as_ref(),
                Some(&file.blake3),
                "{file:?}"
            );
        }
    }

    pub async fn assert_nothing_is_left_over(&self) {
        let (rows, app) = (self.rows().await, &self.process.app);
        let held: Vec<_> = self.model.items.iter().filter(|(_, item)| item.content.is_some()).collect();
        assert!(
            rows.len() == held.len() && rows.iter().all(|file| file.state == State::Attached),
            "{rows:#?} for {held:#?}"
        );

        let named = "SELECT COUNT(*) FROM events UNION ALL SELECT COUNT(*) FROM event_names UNION ALL SELECT COUNT(*) FROM outbox";
        assert_eq!(
            app.db.read(move |tx| tx.all::<u64>(named, params![])).await.unwrap(),
            [0; 3],
            "events outlived their time"
        );

        let mut expected: Vec<_> = rows.iter().map(|file| (file.key(), Place::Live)).collect();
        expected.sort();
        assert_eq!(self.machine.medium.lock().objects.keys().copied().collect::<Vec<_>>(), expected);

        let tenants: Vec<Uuid> = app.db.read(|tx| tx.all("SELECT id FROM tenants", params![])).await.unwrap();
        for tenant in tenants {
            let used = app.db.read(move |tx| usage::of(tx, tenant)).await.unwrap().bytes;
            assert_eq!(
                used,
                rows.iter().filter(|file| file.tenant == tenant).map(|file| file.size).sum::<u64>()
            );
        }
        app.reconcile(Options::default(), &mut |finding, path, cause| panic!("{finding:?} {path} {cause:?}"))
            .await
            .unwrap();
    }
}
