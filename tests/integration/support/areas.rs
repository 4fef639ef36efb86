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

    /// Every item of a list, fetched a few at a time.
    #[track_caller]
    pub fn all(&self, url: &str, limit: usize) -> Value {
        let (mut items, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let page = self.get(&format!("{url}&limit={limit}&cursor={after}")).json(200);
            items.extend(page["items"].as_array().unwrap().iter().cloned());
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
