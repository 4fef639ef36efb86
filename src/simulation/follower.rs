//! What an application knows from the feed alone. The integration tests use it too.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// A record's file, or an area's entry.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Known {
    /// A field, or the id of a folder. The root's is empty.
    pub within: String,
    pub position: i64,
    pub id: String,
    pub name: String,
    pub hash: Option<String>,
    pub is_binned: bool,
    pub version: Option<u64>,
}

#[derive(Default)]
pub struct Follower {
    pub cursor: String,
    seen: BTreeSet<String>,
    /// By tenant and holder, then by id.
    holders: BTreeMap<(String, String), BTreeMap<String, Known>>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl Follower {
    /// Returns whether more may follow.
    pub fn take(&mut self, page: &Value) -> bool {
        for event in page["items"].as_array().unwrap() {
            assert!(self.seen.insert(text(&event["id"])), "seen twice: {event}");
            self.apply(event);
        }
        self.cursor = text(&page["next"]);
        page["more"].as_bool().unwrap()
    }

    /// Sorted by their places.
    pub fn of(&self, tenant: &str, holder: &str) -> Vec<Known> {
        let held = self.holders.get(&(tenant.to_owned(), holder.to_owned()));
        BTreeSet::from_iter(held.into_iter().flat_map(BTreeMap::values).cloned()).into_iter().collect()
    }

    fn apply(&mut self, event: &Value) {
        let (kind, tenant) = (text(&event["type"]), text(&event["tenant"]));
        if kind == "tenant.erased" {
            return self.holders.retain(|(other, _), _| *other != tenant);
        }
        let held = self.holders.entry((tenant, text(&event["holder"]))).or_default();
        let (item, within) = if event["entry"].is_object() { ("entry", "parent") } else { ("file", "field") };
        let now = Known {
            within: text(&event[item][within]),
            position: event["position"].as_i64().unwrap_or_default(),
            id: text(&event[item]["id"]),
            name: text(&event[item]["name"]),
            hash: event["file"]["blake3"].as_str().map(str::to_owned),
            is_binned: kind.ends_with(".binned"),
            version: event["entry"]["version"].as_u64(),
        };
        match kind.as_str() {
            "file.attached" | "entry.created" | "version.binned" => {
                assert_eq!(held.insert(now.id.clone(), now), None, "it was there already: {event}");
            }
            "file.updated" | "entry.updated" | "entry.binned" | "entry.restored" | "entry.replaced" => {
                assert!(held.insert(now.id.clone(), now).is_some(), "never heard of: {event}");
            }
            "file.detached" => assert!(held.remove(&now.id).is_some(), "never heard of: {event}"),
            "entry.purged" => {
                let mut gone = vec![now.id];
                while let Some(id) = gone.pop() {
                    held.remove(&id);
                    gone.extend(
                        held.values().filter(|it| it.within == id && !it.is_binned).map(|it| it.id.clone()),
                    );
                }
            }
            "area.removed" => held.clear(),
            _ => {}
        }
    }
}
