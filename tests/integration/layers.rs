//! The shape of `src/`: imports point down, and no two modules import each other.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::walk;

/// From the bottom up. A module may import from its own layer and from those before it.
const LAYERS: &[&[&str]] = &[
    &[
        "blocking",
        "clock",
        "collation",
        "db",
        "error",
        "failpoint",
        "json",
        "label",
        "metadata",
        "outbound",
        "page",
        "precondition",
        "private_directory",
        "turns",
    ],
    &["access", "alarms", "decode", "events", "jobs", "media", "settings", "tenants"],
    &["files"],
    &["delivery", "feed", "ingest", "uploads", "webhooks"],
    &["areas", "maintenance", "records", "tracking"],
    &["app"],
    &["transfer"],
    &["http"],
    &["cli", "library"],
    &["simulation"],
];
/// Its modules know nothing of each other.
const HOLDERS: usize = 4;

/// Such as `["files", "write", "Batch"]`.
type Path = Vec<String>;

fn layer(module: &str) -> usize {
    LAYERS
        .iter()
        .position(|layer| layer.contains(&module))
        .unwrap_or_else(|| panic!("give `{module}` a layer"))
}

fn sources() -> BTreeMap<String, String> {
    let mut sources = BTreeMap::new();
    walk(concat!(env!("CARGO_MANIFEST_DIR"), "/src").as_ref(), "", &mut sources);
    sources.retain(|file, _| !matches!(file.as_str(), "lib.rs" | "main.rs"));
    assert!(sources.len() > 50);
    sources.into_iter().map(|(file, source)| (file, String::from_utf8(source).unwrap())).collect()
}

fn module_of(file: &str) -> Path {
    file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(str::to_owned).collect()
}

/// Reads `a::{b, c::d}` from the start of `text`, and returns what follows it.
fn read_paths<'a>(mut at: Path, mut text: &'a str, found: &mut Vec<Path>) -> &'a str {
    loop {
        text = text.trim_start();
        if let Some(mut group) = text.strip_prefix('{') {
            while let rest = read_paths(at.clone(), group, found).trim_start()
                && !rest.starts_with('}')
            {
                group = rest.split_once(',').unwrap().1;
            }
            return read_paths(at, group, &mut Vec::new()).split_once('}').unwrap().1;
        }
        let (word, rest) =
            text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        match word {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" | "" => {}
            name => at.push(name.to_owned()),
        }
        let Some(rest) = rest.strip_prefix("::") else {
            found.extend((!word.is_empty()).then_some(at));
            return rest;
        };
        text = rest;
    }
}

/// What a file names through any of `starts`, outside its tests.
fn paths(file: &str, source: &str, starts: &[&str]) -> Vec<Path> {
    let (product, mut found) = (source.split("#[cfg(test)]\nmod tests {").next().unwrap(), Vec::new());
    for (index, _) in starts.iter().flat_map(|start| product.match_indices(start)) {
        if !product[..index].ends_with("::") {
            read_paths(module_of(file), &product[index..], &mut found);
        }
    }
    found
}

fn imports(file: &str, source: &str) -> Vec<Path> {
    paths(file, source, &["crate::", "super::"])
}

fn violations(file: &str, source: &str) -> Vec<String> {
    let own = &module_of(file)[0];
    let forbidden = |other: &String| {
        other != own && (layer(other) > layer(own) || (layer(own), layer(other)) == (HOLDERS, HOLDERS))
    };
    imports(file, source).into_iter().map(|path| path[0].clone()).filter(forbidden).collect()
}

/// The modules that can reach themselves through their siblings. A child may use its parent.
fn circles(sources: &BTreeMap<String, String>) -> Vec<String> {
    // `files::Batch` is `files::write::Batch`.
    let mut homes = BTreeMap::new();
    for (file, source) in sources {
        for path in paths(file, source, &["self::"]) {
            homes.insert([module_of(file), path[path.len() - 1..].to_vec()].concat(), path);
        }
    }
    let mut edges = BTreeSet::new();
    for (file, source) in sources {
        let own = module_of(file);
        for path in imports(file, source) {
            let path = homes.get(&path).unwrap_or(&path);
            if let Some(fork) = own.iter().zip(path).position(|(ours, theirs)| ours != theirs) {
                edges.insert((own[..=fork].join("/"), path[..=fork].join("/")));
            }
        }
    }
    // An edge to a module that imports nothing, or from one that nothing imports, is in no circle.
    while let Some(loose) = edges
        .iter()
        .find(|(from, to)| edges.iter().all(|it| it.0 != *to) || edges.iter().all(|it| it.1 != *from))
    {
        edges.remove(&loose.clone());
    }
    edges.into_iter().map(|(from, to)| format!("{from} > {to}")).collect()
}

#[test]
fn imports_point_down_only() {
    for (file, source) in sources() {
        assert_eq!(violations(&file, &source), [""; 0], "{file}");
    }
}

#[test]
fn the_check_sees_an_upward_import_in_any_spelling() {
    assert_eq!(violations("files/read.rs", "use crate::records::Target; use crate::db::Db;"), ["records"]);
    assert_eq!(violations("db/mod.rs", "use crate::{error, http::App};"), ["http"]);
    assert_eq!(violations("files/read.rs", "super::super::app::Attache"), ["app"]);
    assert_eq!(violations("records/save.rs", "use crate::areas::Areas;"), ["areas"]);
}

#[test]
fn no_modules_import_each_other() {
    assert_eq!(circles(&sources()), [""; 0]);
}

#[test]
fn the_check_sees_a_circle_through_a_parents_exports() {
    let with = |last: &str| {
        let files = [
            ("m/mod.rs", "pub use self::a::{A, Z};"),
            ("m/a.rs", "use super::{Parent, b::B};"),
            ("m/b.rs", last),
        ];
        circles(&files.into_iter().map(|(file, source)| (file.to_owned(), source.to_owned())).collect())
    };
    assert_eq!(with("use crate::m::Z;"), ["m/a > m/b", "m/b > m/a"]);
    assert_eq!(with("use crate::m::Parent;"), [""; 0]);
}
