//! Random trees, moves, bins and grants. No answer to a narrow token names anything outside its scope.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::support::*;

const RIGHTS: [&str; 6] =
    ["read", "read write delete purge", "read add", "add", "write delete", "read write share"];

/// No name holds another, and none is ever changed.
struct Node {
    name: String,
    /// The last that it had. Empty at the root.
    parent: String,
    file: Option<String>,
}

struct World<'a> {
    server: &'a Client,
    rng: Rng,
    nodes: BTreeMap<String, Node>,
    /// In the order made, so that a seed picks the same ones again.
    ids: Vec<String>,
}

impl World<'_> {
    fn pick(&mut self, is_folder: bool) -> String {
        let fitting: Vec<_> =
            self.ids.iter().filter(|id| !is_folder || self.nodes[*id].file.is_none()).collect();
        self.rng.choice(fitting).filter(|_| !is_folder || self.rng.u8(..8) > 0).cloned().unwrap_or_default()
    }

    fn is_within(&self, id: &str, top: &str) -> bool {
        id == top || self.nodes.get(id).is_some_and(|node| self.is_within(&node.parent, top))
    }

    /// Returns the answer, and the ids and names that the client itself has sent or made.
    fn change(&mut self, client: &Client, kind: u8) -> (Reply, Vec<String>) {
        let name = format!("name{:04}-{}x", self.rng.u16(..10_000), self.ids.len());
        let (entry, folder) = (self.pick(false), self.pick(true));
        let reply = match kind {
            0..=2 => client.try_folder(&folder, &name),
            3 | 4 => client.try_document(&folder, &name, &*name),
            5 | 6 => client.move_to(&entry, &folder),
            7 => client.delete(&format!("{A}/entries/{entry}")),
            8 => client.restore(&entry),
            _ => client.delete(&format!("{A}/bin/{entry}")),
        };
        let mut sent = vec![name.clone(), entry.clone(), folder];
        if reply.status < 300 && !matches!(kind, 7 | 9) {
            let answer: Value = serde_json::from_slice(&reply.body).unwrap();
            let id = text(&answer.get("items").map_or(&answer, |items| &items[0])["id"]);
            let now = self.server.entry(&id);
            let (parent, file) = (
                now["parent"].as_str().unwrap_or_default().to_owned(),
                now["file"]["id"].as_str().map(str::to_owned),
            );
            if self
                .nodes
                .insert(id.clone(), Node { name: text(&now["name"]), parent, file: file.clone() })
                .is_none()
            {
                self.ids.push(id.clone());
                sent.extend(file.into_iter().chain([id]));
            }
        }
        (reply, sent)
    }

    /// The ids and names of all that lies in none of `tops`.
    fn outside(&self, tops: &[&String]) -> BTreeSet<String> {
        let beyond = self.nodes.iter().filter(|(id, _)| !tops.iter().any(|top| self.is_within(id, top)));
        beyond
            .flat_map(|(id, node)| [Some(id), Some(&node.name), node.file.as_ref()])
            .flatten()
            .cloned()
            .collect()
    }

    /// What it can read comes with the id of its folder, if it has some other right there.
    fn secrets(&self, readable: &[&String], named: &[String]) -> BTreeSet<String> {
        let parents = readable.iter().map(|top| &self.nodes[*top].parent);
        let told = parents.filter(|parent| named.iter().any(|top| self.is_within(parent, top)));
        &self.outside(readable) - &told.cloned().collect()
    }
}

#[track_caller]
fn assert_silent(reply: &Reply, secrets: &BTreeSet<String>, sent: &[String], context: &str) {
    let told = format!("{:?} {}", reply.headers, reply.text());
    assert!(reply.status < 500, "{context}: {told}");
    let leak = secrets.iter().find(|secret| told.contains(*secret) && !sent.contains(secret));
    assert_eq!(leak, None, "{context}: {told}");
}

/// Returns how many names it was rightly told.
fn play(server: &Client, seed: u64) -> usize {
    server.delete(A).is(204);
    let mut world = World { server, rng: Rng::with_seed(seed), nodes: BTreeMap::new(), ids: Vec::new() };
    (0..20).for_each(|step| drop(world.change(server, step % 5)));
    let grants: Vec<(String, &str)> = (0..=seed % 3)
        .map(|grant| {
            (world.ids[world.rng.usize(..8)].clone(), RIGHTS[(seed + 2 * grant) as usize % RIGHTS.len()])
        })
        .collect();
    let scopes: Vec<_> = grants.iter().map(|(id, _)| scope_of(id)).collect();
    let token = server.granted(
        "u1",
        &scopes.iter().zip(&grants).map(|(scope, (_, can))| (&**scope, *can)).collect::<Vec<_>>(),
    );
    let readable: Vec<_> = grants.iter().filter(|(_, can)| can.contains("read")).map(|(id, _)| id).collect();
    let named: Vec<_> = grants.iter().map(|(id, _)| id.clone()).collect();

    let (mut told, mut its_own) = (0, named.clone());
    for step in 0..25 {
        let (start, known_before) = (server.now(), &world.outside(&[]) - &world.secrets(&readable, &named));
        let (by_token, kind) = (world.rng.bool(), world.rng.u8(..10));
        let (reply, sent) = world.change(if by_token { &token } else { server }, kind);
        let (context, secrets) =
            (format!("seed {seed}, step {step}, kind {kind}"), world.secrets(&readable, &named));
        // What has just moved was known on one side of its move.
        let all_along = &secrets - &known_before;
        if by_token {
            its_own.extend(sent);
            assert_silent(&reply, &all_along, &its_own, &context);
        }
        assert_silent(&token.get(&format!("{T}/events?after={start}")), &all_along, &[], &context);

        let entry = world.pick(false);
        let reads = [
            "",
            "/entries",
            "/entries?q=name",
            "/bin",
            "/archive",
            "/entries/ID",
            "/entries/ID/content",
            "/entries?parent=ID",
            "/bin?parent=ID",
            "/archive?entry=ID",
            "/entries?recursive=true",
            "/entries?search=name&parent=ID&recursive=true",
            "/entries/ID/versions",
        ];
        for read in reads {
            let reply = token.get(&format!("{A}{}", read.replace("ID", &entry)));
            assert_silent(&reply, &secrets, &[], &format!("{context}, {read}"));
            told += reply.text().matches(r#""name":"name"#).count();
            if read.contains("ID")
                && !grants.iter().any(|(top, _)| world.is_within(&entry, top))
                && !readable.is_empty()
            {
                let unknown =
                    token.get(&format!("{A}{}", read.replace("ID", &uuid::Uuid::nil().to_string())));
                assert_eq!(reply.text(), unknown.text(), "{context}, {read}");
            }
        }
        if !world.outside(&readable).contains(&entry) {
            let url = format!("{A}/entries/{entry}");
            assert_eq!(token.get(&url).status, server.get(&url).status, "{context}");
        }
    }
    told
}

on_both!(
    fn a_narrow_token_hears_of_nothing_outside_its_scope(d: Deployment) {
        let server = d.serve();
        assert!((0..d.rounds(6)).map(|seed| play(&server, seed) as u64).sum::<u64>() > d.rounds(100));
    }
);

#[test]
#[ignore = "takes minutes: scripts/prove simulation"]
fn long_many_more_trees_and_grants() {
    let server = Deployment::local().serve();
    assert!((6..300).map(|seed| play(&server, seed)).sum::<usize>() > 100);
}
