//! Random operations on an area and on a small tree in memory, which must agree after each one.

use std::collections::BTreeMap;

use crate::support::*;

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
        self.nodes
            .insert(text(&entry["id"]), Node { parent: parent.to_owned(), name, content, binned: None });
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
        match random.u8(..20) {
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
            _ => {
                if expect(server.delete(&format!("{A}/bin/{id}")), (!self.is_binned(&id)).then_some(404), 204)
                    .is_some()
                {
                    self.purge(&id);
                }
            }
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
            self.nodes.values().filter(|node| node.content.is_some()).count()
        );
    }
}

on_both!(
    fn an_area_agrees_with_a_tree_in_memory(d: Deployment) {
        let server = d.serve();
        for seed in 0..3 {
            let (mut model, mut random) = (Model::default(), fastrand::Rng::with_seed(seed));
            for step in 0..70 {
                println!("seed {seed}, step {step}");
                model.step(&server, &mut random, step);
                model.compare(&server);
            }
            server.delete(A).is(204);
        }
    }
);
