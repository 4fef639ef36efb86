//! Many rows at once, and a look at all of them.

use super::*;

impl Deployment {
    /// Every value in every table, as one text.
    pub fn everything(&self) -> String {
        let tables = match self.postgres {
            Some(_) => self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'attache'"),
            None => self.sql("SELECT name FROM sqlite_schema WHERE type = 'table'"),
        };
        tables
            .iter()
            .map(|table| self.sql(&format!("SELECT * FROM {}", table[0])).concat().join(" "))
            .collect()
    }

    #[track_caller]
    pub fn count(&self, rows: &str) -> usize {
        self.sql(&format!("SELECT COUNT(*) FROM {rows}"))[0][0].parse().unwrap()
    }
}

impl Client {
    /// Documents called `0`, `1` and so on, in the folder at `path`. Returns their ids.
    pub fn many_documents(&self, path: &str, count: usize) -> Vec<String> {
        let names: Vec<String> = (0..count).map(|number| number.to_string()).collect();
        let send = |names: &[String]| {
            let parts: Vec<_> = names.iter().map(|name| ("f", name.as_str(), &b"x"[..])).collect();
            each(&self.send_form(&format!("{A}/documents?path={path}"), &parts).json(201)["items"], "id")
        };
        std::thread::scope(|scope| {
            let senders: Vec<_> = names.chunks(100).map(|names| scope.spawn(move || send(names))).collect();
            senders.into_iter().flat_map(|sender| sender.join().unwrap()).collect()
        })
    }
}
