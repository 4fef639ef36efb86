//! Random operations on an area and on a small tree in memory, which must agree after each one.

use std::collections::BTreeMap;

use crate::support::*;

const KEPT: usize = 1;
const NAMES: [&str; 4] = ["a", "A", "b", "c"];

#[derive(Clone)]
struct Node {
    /// Empty at the root.
    parent: String,
    name: String,
    /// `None` for a folder.
    content: Option<String>,
    /// Where it was, if it was itself binned.
    binned: Option<String>,
    /// The contents that it keeps, oldest first, each with its name then.
    earlier: Vec<(String, String)>,
}

#[derive(Default)]
struct Model {
    nodes: BTreeMap<String, Node>,
    /// Every id there ever was, in the order made, so that a seed picks the same ones again.
    ids: Vec<String>,
}

impl Model {
    fn is_live(&self, id: &str) -> bool {
        id.is_empty()
            || self.nodes.get(id).is_some_and(|node| node.binned.is_none() && self.is_live(&node.parent))
    }

    fn is_binned(&self, id: &str) -> bool {
        self.nodes.contains_key(id) && !self.is_live(id)
    }

    fn is_within(&self, id: &str, folder: &str) -> bool {
        id == folder
            || self
                .nodes
                .get(id)
                .is_some_and(|node| node.binned.is_none() && self.is_within(&node.parent, folder))
    }

    fn path(&self, id: &str) -> String {
        let node = &self.nodes[id];
        if node.parent.is_empty() {
            node.name.clone()
        } else {
            format!("{}/{}", self.path(&node.parent), node.name)
        }
    }

    fn clashes(&self, parent: &str, name: &str, except: &str) -> bool {
        self.nodes.iter().any(|(id, node)| {
            id != except
                && node.parent == parent
                && node.binned.is_none()
                && node.name.eq_ignore_ascii_case(name)
        })
    }

    /// The status with which `parent` is refused.
    fn bad_parent(&self, parent: &str) -> Option<u16> {
        if self.is_live(parent) {
            self.nodes.get(parent).and_then(|node| node.content.as_ref()).map(|_| 422)
        } else {
            Some(404)
        }
    }

    /// Any free number will do, so the server's choice is checked and not predicted.
    fn checked_name(&self, parent: &str, wanted: &str, given: &Value, except: &str) -> String {
        let given = text(given);
        assert!(if self.clashes(parent, wanted, except) {
            given.starts_with(&format!("{wanted} ("))
        } else {
            given == wanted
        });
        assert!(!self.clashes(parent, &given, except));
        given
    }

    fn add(&mut self, entry: &Value, parent: &str, name: String, content: Option<String>) {
        self.ids.push(text(&entry["id"]));
        self.nodes.insert(
            text(&entry["id"]),
            Node { parent: parent.to_owned(), name, content, binned: None, earlier: Vec::new() },
        );
    }

    fn purge(&mut self, top: &str) {
        let gone: Vec<String> = self.nodes.keys().filter(|id| self.is_within(id, top)).cloned().collect();
        self.nodes.retain(|id, _| !gone.contains(id));
    }

    fn step(&mut self, server: &Client, random: &mut fastrand::Rng, step: usize) {
        let recent = &self.ids[self.ids.len().saturating_sub(10)..];
        let id = random.choice(recent).cloned().unwrap_or_else(|| uuid::Uuid::nil().to_string());
        let parent = random.choice(recent).filter(|_| random.u8(..4) > 0).cloned().unwrap_or_default();
        let (name, missing) = (random.choice(NAMES).unwrap(), (!self.is_live(&id)).then_some(404));
        let expect = |reply: Reply, refusal: Option<u16>, success| {
            Some(reply.is(refusal.unwrap_or(success))).filter(|_| refusal.is_none())
        };
        match random.u8(..28) {
            20..24 => self.replace(server, &id, step, random.bool()),
            24.. => self.batch(server, random, &parent),
            0..4 => {
                let refusal = self.bad_parent(&parent).or(self.clashes(&parent, name, "").then_some(409));
                if let Some(reply) = expect(server.try_folder(&parent, name), refusal, 201) {
                    self.add(&reply.json(201), &parent, name.into(), None);
                }
            }
            4..6 => {
                if let Some(reply) = expect(
                    server.try_document(&parent, name, step.to_string()),
                    self.bad_parent(&parent),
                    201,
                ) {
                    let entry = &reply.json(201)["items"][0];
                    self.add(
                        entry,
                        &parent,
                        self.checked_name(&parent, name, &entry["name"], ""),
                        Some(step.to_string()),
                    );
                }
            }
            6..8 => {
                let refusal =
                    missing.or_else(|| self.clashes(&self.nodes[&id].parent, name, &id).then_some(409));
                if expect(server.rename(&id, name), refusal, 200).is_some() {
                    self.nodes.get_mut(&id).unwrap().name = name.into();
                }
            }
            8..12 => {
                let blocked = || {
                    (self.is_within(&parent, &id) || self.clashes(&parent, &self.nodes[&id].name, &id))
                        .then_some(409)
                };
                if expect(
                    server.move_to(&id, &parent),
                    missing.or(self.bad_parent(&parent)).or_else(blocked),
                    200,
                )
                .is_some()
                {
                    self.nodes.get_mut(&id).unwrap().parent = parent;
                }
            }
            12..15 => {
                if expect(server.delete(&format!("{A}/entries/{id}")), missing, 204).is_some() {
                    self.nodes.get_mut(&id).unwrap().binned = Some(self.path(&id));
                }
            }
            15..19 => {
                if let Some(reply) = expect(server.restore(&id), (!self.is_binned(&id)).then_some(404), 200) {
                    let (entry, node) = (reply.json(200), self.nodes[&id].clone());
                    let parent = if self.is_live(&node.parent) { node.parent.clone() } else { String::new() };
                    assert_eq!(entry["restored_to_root"], parent != node.parent);
                    let name = self.checked_name(&parent, &node.name, &entry["name"], &id);
                    self.nodes.insert(id, Node { parent, name, binned: None, ..node });
                }
            }
            19 => {
                if expect(server.delete(&format!("{A}/bin/{id}")), (!self.is_binned(&id)).then_some(404), 204)
                    .is_some()
                {
                    self.purge(&id);
                }
            }
        }
    }

    /// With new bytes, or with the oldest version that is kept.
    fn replace(&mut self, server: &Client, id: &str, step: usize, restores: bool) {
        let Some(mut node) =
            self.nodes.get(id).filter(|node| self.is_live(id) && node.content.is_some()).cloned()
        else {
            return;
        };
        let (url, number) = (format!("{A}/entries/{id}"), server.entry(id)["version"].as_u64().unwrap());
        let (reply, content) = match node.earlier.first().filter(|_| restores) {
            Some((_, old)) => (
                server.post(
                    &format!("{url}/versions/{}/restore", number - node.earlier.len() as u64),
                    json!({}),
                ),
                old.clone(),
            ),
            None => (server.replace(id, step.to_string()), step.to_string()),
        };
        assert_eq!(reply.json(200)["version"], number + 1);
        node.earlier.push((node.name.clone(), node.content.replace(content).unwrap()));
        if node.earlier.len() > KEPT {
            let (name, content) = node.earlier.remove(0);
            let item = &server.get(&format!("{A}/bin")).json(200)["items"][0];
            self.add(item, &node.parent, name, Some(content));
            self.nodes.get_mut(&text(&item["id"])).unwrap().binned = Some(self.path(&text(&item["id"])));
        }
        let kept = node.earlier.iter().rev().map(|(_, content)| content.clone());
        assert_eq!(server.served_versions(id), Vec::from_iter(node.content.clone().into_iter().chain(kept)));
        self.nodes.insert(id.to_owned(), node);
    }

    fn batch(&mut self, server: &Client, random: &mut fastrand::Rng, parent: &str) {
        let action = random.choice(["move", "bin", "purge"]).unwrap();
        let fits = |id: &String| if action == "purge" { self.is_binned(id) } else { self.is_live(id) };
        let ids: Vec<String> =
            self.ids.iter().filter(|id| random.u8(..if fits(id) { 3 } else { 40 }) == 0).cloned().collect();
        let is_top = |id: &&String| !ids.iter().any(|other| other != *id && self.is_within(id, other));
        let (tops, mut after) = (
            ids.iter().filter(is_top).collect::<Vec<_>>(),
            Self { nodes: self.nodes.clone(), ids: self.ids.clone() },
        );
        let mut refusal =
            self.bad_parent(parent).filter(|_| action == "move").or((!ids.iter().all(fits)).then_some(404));
        for id in if refusal.is_none() { tops } else { Vec::new() } {
            match action {
                "move" if self.is_within(parent, id) || after.clashes(parent, &self.nodes[id].name, id) => {
                    refusal = Some(409)
                }
                "move" => after.nodes.get_mut(id).unwrap().parent = parent.to_owned(),
                "bin" => after.nodes.get_mut(id).unwrap().binned = Some(self.path(id)),
                _ => after.purge(id),
            }
        }
        server.batch(action, &ids, Some(parent).filter(|_| action == "move")).is(refusal.unwrap_or(200));
        if refusal.is_none() {
            *self = after;
        }
    }

    fn compare(&self, server: &Client) {
        let sorted = |mut paths: Vec<String>| {
            paths.sort();
            paths
        };
        let line = |(id, node): (&String, &Node)| {
            self.path(id) + &node.content.as_ref().map_or("/".into(), |content| format!("={content}"))
        };
        assert_eq!(
            sorted(server.tree()),
            sorted(self.nodes.iter().filter(|(id, _)| self.is_live(id)).map(line).collect())
        );
        assert_eq!(
            sorted(server.binned()),
            sorted(self.nodes.values().filter_map(|node| node.binned.clone()).collect())
        );
        assert_eq!(
            server.get(A).json(200)["usage"]["files"],
            self.nodes.values().map(|node| node.content.iter().count() + node.earlier.len()).sum::<usize>()
        );
    }
}

on_both!(
    fn an_area_agrees_with_a_tree_in_memory(d: Deployment) {
        let server = d.serve();
        server.set("files.versions_kept", KEPT);
        for seed in 0..d.rounds(3) {
            let (mut model, mut random) = (Model::default(), fastrand::Rng::with_seed(seed));
            for step in 0..100 {
                println!("seed {seed}, step {step}");
                model.step(&server, &mut random, step);
                model.compare(&server);
            }
            server.delete(A).is(204);
        }
    }
);
