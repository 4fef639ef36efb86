//! The check that ends every test: once cleanup has had its time, rows and bytes agree exactly.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use object_store::signer::{SignedUrlOptions, Signer};

use super::{Client, DAY, Deployment, HOUR, block_on};

/// Each query lists what must not exist.
const CONTRADICTIONS: [&str; 8] = [
    "SELECT area_id FROM (SELECT area_id, -files AS files, -bytes AS bytes FROM area_usage UNION ALL SELECT area_id, 1, size FROM entries WHERE file_id IS NOT NULL) AS both_ways
     GROUP BY area_id HAVING SUM(files) <> 0 OR SUM(bytes) <> 0",
    "SELECT id FROM purges UNION SELECT id FROM erasures",
    "SELECT id FROM resumables UNION SELECT file_id FROM pieces",
    "SELECT id, state FROM files WHERE state NOT IN ('attached', 'retired', 'discarded')",
    "SELECT id FROM files WHERE state = 'attached' AND id NOT IN (SELECT file_id FROM record_files UNION SELECT file_id FROM entries WHERE file_id IS NOT NULL)",
    "SELECT id FROM entries WHERE kind <> 'folder' AND file_id NOT IN (SELECT id FROM files WHERE state = 'attached')",
    "SELECT id FROM entries WHERE binned_at IS NULL AND parent_id NOT IN (SELECT id FROM entries UNION SELECT id FROM areas)",
    "SELECT file_id FROM record_files WHERE file_id NOT IN (SELECT id FROM files WHERE state = 'attached')",
];

impl Deployment {
    pub fn audit(&self, admin: &Client) {
        // Uploads expire, and then their grace period ends.
        for span in [2 * DAY, 2 * HOUR] {
            self.advance(span);
            admin.cleanup();
        }
        for query in CONTRADICTIONS {
            assert_eq!(self.sql(query), Vec::<Vec<String>>::new(), "{query}");
        }
        let rows = self.sql("SELECT id, state, blake3 FROM files WHERE state <> 'discarded'");
        let prefix = |state: &str| if state == "retired" { "deleted" } else { "live" };
        let expected: BTreeMap<String, String> =
            rows.iter().map(|row| (format!("{}/{}", prefix(&row[1]), row[0]), row[2].clone())).collect();
        let mut stored = self.stored();
        let is_attached = |key: &str| rows.iter().any(|row| row[1] == "attached" && key.contains(&row[0]));
        stored.retain(|key, _| !(key.contains(".thumbnail") && is_attached(key)));
        let short =
            |key: &str| format!("{}/{}", key.split('/').next().unwrap(), key.rsplit('/').next().unwrap());
        let stored: BTreeMap<String, String> =
            stored.iter().map(|(key, bytes)| (short(key), blake3::hash(bytes).to_string())).collect();
        assert_eq!(stored, expected, "the store is not what the rows say");

        let counted = self.sql("SELECT COALESCE(SUM(files), 0), COALESCE(SUM(bytes), 0) FROM usage");
        assert_eq!(
            counted,
            self.sql("SELECT COUNT(*), COALESCE(SUM(size), 0) FROM files WHERE state = 'attached'"),
            "usage"
        );
        assert_eq!(self.open_multipart_uploads(), 0);
    }

    pub fn open_multipart_uploads(&self) -> usize {
        if self.s3.is_none() {
            return 0;
        }
        // MinIO's list for a whole bucket keeps an upload that has ended, if the sender hung up while it
        // completed. Its list for one key is right.
        let ours = |key: &String| key.starts_with(&format!("{}/", self.name));
        let keys: BTreeSet<String> = self.keys_with_uploads("").into_iter().filter(ours).collect();
        keys.iter().map(|key| self.keys_with_uploads(key).len()).sum()
    }

    fn keys_with_uploads(&self, prefix: &str) -> Vec<String> {
        let query = SignedUrlOptions::new().with_query([("uploads", ""), ("prefix", prefix)]);
        let url = block_on(self.bucket().signed_url_opts(
            reqwest::Method::GET,
            &"".into(),
            Duration::from_secs(60),
            &query,
        ))
        .unwrap();
        let listing = super::HTTP.get(url).send().unwrap().error_for_status().unwrap().text().unwrap();
        listing.split("<Key>").skip(1).map(|rest| rest.split('<').next().unwrap().to_owned()).collect()
    }
}
