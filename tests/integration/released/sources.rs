//! What no running server lists: the text of the migrations, and the error codes.

use ring::digest::{SHA256, digest};

use super::answers::differences;
use super::*;

#[test]
fn no_released_migration_has_changed() {
    let migrations = files_in(&Path::new(PROJECT).join("migrations"));
    let hash = |bytes| digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    for release in releases() {
        let schema = release.json("release.json")["schema"].as_u64().unwrap();
        let is_released = |path: &str| {
            let number = path.split(['/', '_']).nth(1).and_then(|number| number.parse::<u64>().ok());
            number.is_some_and(|number| number <= schema)
        };
        let today: BTreeMap<&String, String> = migrations
            .iter()
            .filter(|(path, _)| is_released(path))
            .map(|(path, it)| (path, hash(it)))
            .collect();
        let list = release.text("surface/migrations.sha256");
        let released: BTreeMap<&str, &str> = list
            .lines()
            .map(|line| line.split_once("  ").unwrap())
            .map(|(hash, path)| (path, hash))
            .collect();
        release.assert_kept("A migration", &differences("sha256", &json!(released), &json!(today)));
        assert_eq!(today.len(), released.len(), "a released migration has gained a file");
    }
}

#[test]
fn every_error_code_has_its_status_in_the_code_and_the_manual() {
    let source = files_in(&Path::new(PROJECT).join("src")).into_values().flatten().collect();
    let (source, manual) = (String::from_utf8(source).unwrap(), include_str!("../../../docs/errors.md"));
    for release in releases() {
        let is_gone = |error: &&str| {
            let (status, code) = error.split_once(' ').unwrap();
            !source.contains(&format!("= {status} \"{code}\""))
                || !manual.contains(&format!("| {status} | `{code}` |"))
        };
        let errors = release.text("surface/errors.txt");
        assert!(!errors.is_empty());
        let gone: Vec<_> = errors.lines().filter(is_gone).map(|error| format!("{error} is gone")).collect();
        release.assert_kept("The table of errors", &gone);
    }
}
