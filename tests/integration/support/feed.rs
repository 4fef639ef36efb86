//! Short ways to read the feed of `T`.

use super::follower::{Follower, Known};
use super::*;

impl Client {
    #[track_caller]
    pub fn now(&self) -> String {
        text(&self.get(&format!("{T}/events?after=now")).json(200)["next"])
    }

    #[track_caller]
    pub fn events(&self, query: &str) -> Vec<Value> {
        let page = self.get(&format!("{T}/events?limit=1000&{query}")).json(200);
        assert_eq!(page["more"], false);
        page["items"].as_array().unwrap().clone()
    }

    /// Each as its type and any name.
    #[track_caller]
    pub fn story(&self, query: &str) -> Vec<String> {
        let tell = |event: &Value| {
            let name = event["entry"]["name"].as_str().or(event["file"]["name"].as_str());
            format!("{} {}", text(&event["type"]), name.unwrap_or_default()).trim_end().to_owned()
        };
        self.events(query).iter().map(tell).collect()
    }

    /// Catches up, and compares what the feed has told with the listings.
    #[track_caller]
    pub fn assert_told(&self, follower: &mut Follower, holders: &[&str]) {
        while follower.take(&self.get(&format!("{T}/events?after={}", follower.cursor)).json(200)) {}
        for holder in holders {
            let told: Vec<_> =
                follower.of("acme", holder).into_iter().map(|it| Known { position: 0, ..it }).collect();
            assert_eq!(told, self.listed(holder), "{holder}");
        }
    }

    fn listed(&self, holder: &str) -> Vec<Known> {
        let known = |within: &Value, item: &Value, file: &Value, is_binned| Known {
            within: within.as_str().unwrap_or_default().to_owned(),
            position: 0,
            id: text(&item["id"]),
            name: text(&item["name"]),
            hash: file["blake3"].as_str().map(str::to_owned),
            is_binned,
            version: item["version"].as_u64(),
        };
        if holder.starts_with("records/") {
            let record = self.get(&format!("{T}/{holder}")).json(200);
            let files =
                record["fields"].as_object().unwrap().values().flat_map(|it| it["files"].as_array().unwrap());
            return files.map(|file| known(&file["field"], file, file, false)).collect();
        }
        let (mut found, mut folders) = (Vec::new(), vec![("entries", String::new()), ("bin", String::new())]);
        while let Some((list, parent)) = folders.pop() {
            for entry in self.all(&format!("{T}/{holder}/{list}?parent={parent}"), 1000).as_array().unwrap() {
                found.push(known(
                    &entry["parent"],
                    entry,
                    &entry["file"],
                    list == "bin" && parent.is_empty(),
                ));
                folders.extend((entry["kind"] == "folder").then(|| (list, text(&entry["id"]))));
            }
        }
        found.sort();
        found
    }
}
