use std::collections::BTreeMap;

use crate::support::walk;

/// From the bottom up. A module may import from its own layer and from those before it.
const LAYERS: &[&[&str]] = &[
    &["blocking", "clock", "db", "error", "failpoint", "json", "label", "page", "private_directory", "store"],
    &["access", "alarms", "media", "settings", "tenants"],
    &["files"],
    &["areas", "maintenance", "records", "tracking"],
    &["app"],
    &["transfer"],
    &["http"],
    &["cli", "library"],
    &["simulation"],
];
/// Its modules know nothing of each other.
const HOLDERS: usize = 3;

fn layer(module: &str) -> usize {
    LAYERS
        .iter()
        .position(|layer| layer.contains(&module))
        .unwrap_or_else(|| panic!("give `{module}` a layer"))
}

/// The top-level modules that a file names, through `crate::` or by climbing with `super::`.
fn imports(path: &str, source: &str) -> Vec<String> {
    let depth = path.trim_end_matches("/mod.rs").split('/').count();
    let product = source.split("#[cfg(test)]\nmod tests").next().unwrap();
    let starts = ["crate::".to_owned(), "super::".repeat(depth)];
    let first_word = |text: &str| {
        text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap().to_owned()
    };
    let after = starts.iter().flat_map(|start| product.split(start.as_str()).skip(1));
    after
        .flat_map(|rest| match rest.strip_prefix('{') {
            Some(group) => group.split_once('}').unwrap().0.split(',').map(first_word).collect(),
            None => vec![first_word(rest)],
        })
        .filter(|module| !module.is_empty())
        .collect()
}

fn violations(path: &str, source: &str) -> Vec<String> {
    let own = path.split(['/', '.']).next().unwrap();
    let forbidden = |other: &String| {
        other != own && (layer(other) > layer(own) || (layer(own), layer(other)) == (HOLDERS, HOLDERS))
    };
    imports(path, source).into_iter().filter(forbidden).collect()
}

#[test]
fn imports_point_down_only() {
    let mut sources = BTreeMap::new();
    walk(concat!(env!("CARGO_MANIFEST_DIR"), "/src").as_ref(), "", &mut sources);
    assert!(sources.len() > 50);
    for (path, source) in sources.iter().filter(|(path, _)| !matches!(path.as_str(), "lib.rs" | "main.rs")) {
        assert_eq!(violations(path, str::from_utf8(source).unwrap()), [""; 0], "{path}");
    }
}

#[test]
fn the_check_sees_an_upward_import_in_any_spelling() {
    assert_eq!(violations("files/read.rs", "use crate::records::Target; use crate::db::Db;"), ["records"]);
    assert_eq!(violations("db/mod.rs", "use crate::{error, http::App};"), ["http"]);
    assert_eq!(violations("files/read.rs", "super::super::app::Attache"), ["app"]);
    assert_eq!(violations("records/save.rs", "use crate::areas::Areas;"), ["areas"]);
}
