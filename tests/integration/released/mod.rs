//! Today's code against each release that `scripts/pin-release` has recorded in `tests/released/`.

mod answers;
mod commands;
mod exports;
mod library_4;
mod openapi;
mod replay;
mod sources;
mod sql;
mod statistics;
mod surface;
mod versions;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use object_store::ObjectStoreExt;

use crate::support::*;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

struct Release(PathBuf);

fn releases() -> Vec<Release> {
    let entries = fs::read_dir(Path::new(PROJECT).join("tests/released")).unwrap();
    let found: Vec<_> = entries.map(|it| it.unwrap().path()).filter(|it| it.is_dir()).map(Release).collect();
    assert!(!found.is_empty());
    found
}

fn files_in(directory: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut found = BTreeMap::new();
    walk(directory, "", &mut found);
    assert!(!found.is_empty(), "{} is empty", directory.display());
    found
}

impl Release {
    fn text(&self, path: &str) -> String {
        fs::read_to_string(self.0.join(path)).unwrap()
    }

    fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.text(path)).unwrap()
    }

    /// Puts a fixture in place, and moves the clock to just after the far-off day on which it was made.
    fn unpack(&self, fixture: &str, d: &Deployment) {
        for (path, bytes) in files_in(&self.0.join(fixture)) {
            if let Some(key) = path.strip_prefix("bucket/") {
                block_on(d.bucket().put(&format!("{}/{key}", d.name).into(), bytes.into())).unwrap();
            } else if path == "dump.sql" {
                d.connect().batch_execute(str::from_utf8(&bytes).unwrap()).unwrap();
            } else {
                fs::create_dir_all(d.path(&path).parent().unwrap()).unwrap();
                fs::write(d.path(&path), bytes).unwrap();
            }
        }
        let today = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let ahead = self.json("release.json")["now"].as_u64().unwrap() - today;
        fs::write(d.path("failpoints/clock"), ahead.to_string()).unwrap();
    }

    #[track_caller]
    fn assert_kept(&self, what: &str, broken: &[String]) {
        assert!(broken.is_empty(), "{what} breaks {}:\n{}", self.0.display(), broken.join("\n"));
    }
}
