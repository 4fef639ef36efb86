//! Short ways to work in the area `A`. An empty parent is the root.

use super::*;

fn or_null(parent: &str) -> Value {
    if parent.is_empty() { Value::Null } else { parent.into() }
}

impl Client {
    pub fn try_folder(&self, parent: &str, name: &str) -> Reply {
        self.post(&format!("{A}/folders"), json!({"name": name, "parent": or_null(parent)}))
    }

    #[track_caller]
    pub fn folder(&self, parent: &str, name: &str) -> String {
        text(&self.try_folder(parent, name).json(201)["id"])
    }

    pub fn try_document(&self, parent: &str, name: &str, bytes: impl Into<Vec<u8>>) -> Reply {
        self.send_bytes(&format!("{A}/documents?parent={parent}&name={}", encode(name)), bytes)
    }

    #[track_caller]
    pub fn document(&self, parent: &str, name: &str, bytes: impl Into<Vec<u8>>) -> String {
        text(&self.try_document(parent, name, bytes).json(201)["items"][0]["id"])
    }

    #[track_caller]
    pub fn entry(&self, id: &str) -> Value {
        self.get(&format!("{A}/entries/{id}")).json(200)
    }

    pub fn move_to(&self, id: &str, parent: &str) -> Reply {
        self.patch(&format!("{A}/entries/{id}"), json!({"parent": or_null(parent)}))
    }

    pub fn rename(&self, id: &str, name: &str) -> Reply {
        self.patch(&format!("{A}/entries/{id}"), json!({"name": name}))
    }

    #[track_caller]
    pub fn bin(&self, id: &str) {
        self.delete(&format!("{A}/entries/{id}")).is(204);
    }

    pub fn restore(&self, id: &str) -> Reply {
        self.post(&format!("{A}/bin/{id}/restore"), json!({}))
    }

    pub fn replace(&self, id: &str, bytes: impl Into<Vec<u8>>) -> Reply {
        self.request("PUT", &format!("{A}/entries/{id}/content")).bytes(bytes).send()
    }

    pub fn batch(&self, action: &str, entries: &[impl AsRef<str>], parent: Option<&str>) -> Reply {
        let mut batch =
            json!({"action": action, "entries": entries.iter().map(AsRef::as_ref).collect::<Vec<_>>()});
        parent.into_iter().for_each(|parent| batch["parent"] = or_null(parent));
        self.post(&format!("{A}/batch"), batch)
    }

    pub fn versions(&self, id: &str) -> Vec<Value> {
        self.all(&format!("{A}/entries/{id}/versions?"), 2).as_array().unwrap().clone()
    }

    /// The contents of those that are not in the bin, newest first.
    pub fn served_versions(&self, id: &str) -> Vec<String> {
        self.versions(id)
            .iter()
            .filter_map(|it| Some(self.get(it["file"]["content_url"].as_str()?).is(200).text()))
            .collect()
    }

    /// Every item of a list, fetched a few at a time.
    #[track_caller]
    pub fn all(&self, url: &str, limit: usize) -> Value {
        let (mut items, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let page = self.get(&format!("{url}&limit={limit}&cursor={after}")).json(200);
            items.extend(page["items"].as_array().unwrap().iter().cloned());
            assert_ne!(page["next"], after);
            cursor = page["next"].as_str().map(str::to_owned);
        }
        items.into()
    }

    /// Every live entry, as `folder/` or `folder/name=content`, walked through the listings.
    pub fn tree(&self) -> Vec<String> {
        self.tree_under("", "")
    }

    fn tree_under(&self, parent: &str, above: &str) -> Vec<String> {
        let describe = |entry: &Value| {
            let path = format!("{above}{}", text(&entry["name"]));
            match entry["file"]["content_url"].as_str() {
                Some(url) => vec![format!("{path}={}", self.get(url).is(200).text())],
                None => [vec![format!("{path}/")], self.tree_under(&text(&entry["id"]), &format!("{path}/"))]
                    .concat(),
            }
        };
        self.all(&format!("{A}/entries?parent={parent}"), 100)
            .as_array()
            .unwrap()
            .iter()
            .flat_map(describe)
            .collect()
    }

    /// Where each item in the bin was, newest first.
    pub fn binned(&self) -> Vec<String> {
        each(&self.all(&format!("{A}/bin?"), 2), "path")
    }
}
