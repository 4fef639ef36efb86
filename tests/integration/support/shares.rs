//! Short ways to narrow access in `T`.

use super::*;

pub fn scope_of(entry: &str) -> String {
    format!("areas/p1/entries/{entry}")
}

impl Client {
    /// Each grant is a scope and its rights, with spaces between them.
    #[track_caller]
    pub fn granted(&self, subject: &str, grants: &[(&str, &str)]) -> Self {
        let grants: Vec<_> = grants
            .iter()
            .map(|(scope, can)| json!({"scope": [scope], "can": can.split(' ').collect::<Vec<_>>()}))
            .collect();
        self.with(&text(&self.post(&format!("{T}/tokens"), json!({"subject": subject, "grants": grants})).json(201)["token"]))
    }

    pub fn try_share(&self, scope: &str, can: &[&str], mut terms: Value) -> Reply {
        (terms["scope"], terms["can"]) = (scope.into(), can.into());
        self.post(&format!("{T}/shares"), terms)
    }

    #[track_caller]
    pub fn share(&self, scope: &str, can: &[&str], terms: Value) -> Value {
        self.try_share(scope, can, terms).json(201)
    }

    pub fn knock(&self, share: &Value, password: &str) -> Reply {
        self.with("").post(&format!("{}/token", text(&share["url"])), json!({"password": password}))
    }

    #[track_caller]
    pub fn visit(&self, share: &Value) -> Self {
        self.with(&text(&self.knock(share, "").json(201)["token"]))
    }

    #[track_caller]
    pub fn visitor(&self, scope: &str, can: &[&str]) -> Self {
        self.visit(&self.share(scope, can, json!({})))
    }

    pub fn read(&self, entry: &str) -> Reply {
        self.get(&format!("{A}/entries/{entry}/content"))
    }
}
