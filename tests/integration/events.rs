//! Which change writes which event, and what an erasure leaves of them.

use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use fastrand::Rng;
use rustix::process::Signal;

use crate::support::follower::Follower;
use crate::support::*;

const HOLDERS: [&str; 3] = ["areas/p1", "records/job/42", "records/job/43"];

/// One change of any kind, to whatever the follower has heard of. `None` if the server died under it.
fn change_something(rng: &mut Rng, server: &Client, follower: &RwLock<Follower>) -> Option<Reply> {
    let holder = HOLDERS[rng.usize(..4).saturating_sub(1)];
    let (url, known) = (format!("{T}/{holder}"), follower.read().unwrap().of("acme", holder));
    let (name, field) = (rng.u8(..12), rng.choice(["a", "b"]).unwrap());
    let id = rng.choice(&known).map_or("none", |it| &it.id);
    let folders = known.iter().filter(|it| it.hash.is_none()).map(|it| it.id.as_str());
    let parent = rng.choice(folders.chain([""]).collect::<Vec<_>>()).unwrap();
    let (in_parent, permanent) = (Some(parent).filter(|it| !it.is_empty()), rng.u8(..4) == 0);
    let mut kept: Vec<Value> =
        known.iter().filter(|_| rng.u8(..6) > 0).map(|it| json!({"keep": it.id})).collect();
    rng.shuffle(&mut kept);
    let others = kept.split_off(rng.usize(..=kept.len()));
    let (line, body) = match (holder.starts_with("areas"), rng.u8(..40)) {
        (true, 0..10) => {
            (format!("POST /documents?name={name}&parent={parent}&path=f{name}"), json!(rng.u64(..)))
        }
        (true, 10..14) => {
            (format!("POST /documents?name=same&parent={parent}&on_conflict=replace"), json!(rng.u64(..)))
        }
        (true, 14..18) => ("POST /folders".into(), json!({"name": format!("f{name}"), "parent": in_parent})),
        (true, 18..25) => {
            (format!("PATCH /entries/{id}"), json!({"name": format!("n{name}"), "parent": in_parent}))
        }
        (true, 25..30) => (format!("DELETE /entries/{id}?permanent={permanent}"), Value::Null),
        (true, 30..36) => (format!("POST /bin/{id}/restore"), Value::Null),
        (true, 36..39) => (format!("DELETE /bin/{id}?permanent={permanent}"), Value::Null),
        (true, _) => ("DELETE /bin".into(), Value::Null),
        (false, 0..18) => (format!("POST /files?name={name}&field={field}"), json!(rng.u64(..))),
        (false, 18..28) => ("PATCH ".into(), json!({"files": {"a": kept, "b": others}})),
        (false, 28..33) => (format!("PATCH /files/{id}"), json!({"name": format!("n{name}")})),
        (false, 33..39) => (format!("DELETE /files/{id}?permanent={permanent}"), Value::Null),
        (false, _) => ("DELETE ".into(), Value::Null),
    };
    let (method, path) = line.split_once(' ').unwrap();
    server.request(method, &format!("{url}{path}")).json(body).try_send()
}

on_both! {
    fn a_reader_that_only_follows_next_rebuilds_everything_through_races_and_kills(d: Deployment) {
        let mut servers: Vec<Server> = (0..if d.postgres.is_some() { 2 } else { 1 }).map(|_| d.serve().unaudited()).collect();
        let clients = RwLock::new(servers.iter().map(|server| Client::clone(server)).collect::<Vec<_>>());
        let (follower, done, changes) = (RwLock::new(Follower::default()), AtomicBool::new(false), AtomicUsize::new(0));
        let any_server = |rng: &mut Rng| rng.choice(clients.read().unwrap().clone()).unwrap();
        std::thread::scope(|scope| {
            for seed in 0..5 {
                let (mut rng, follower, done, changes, any_server) = (Rng::with_seed(seed), &follower, &done, &changes, &any_server);
                scope.spawn(move || {
                    let _stop = StopOnDrop(done);
                    while !done.load(Ordering::Relaxed) {
                        let server = any_server(&mut rng);
                        let reply = if seed == 0 {
                            let url = format!("{T}/events?wait=1&limit={}&after={}", rng.u8(1..20), follower.read().unwrap().cursor);
                            server.request("GET", &url).try_send().map(|page| follower.write().unwrap().take(&page.json(200))).map(drop)
                        } else {
                            change_something(&mut rng, &server, follower).map(|reply| {
                                assert!(reply.status < 500, "{}", reply.text());
                                changes.fetch_add(usize::from(reply.status < 300), Ordering::Relaxed);
                            })
                        };
                        reply.unwrap_or_else(|| std::thread::sleep(std::time::Duration::from_millis(20)));
                    }
                });
            }
            let _stop = StopOnDrop(&done);
            for round in 1..=4 {
                eventually("more changes", || changes.load(Ordering::Relaxed) >= round * 70 || done.load(Ordering::Relaxed));
                let index = round % servers.len();
                servers[index].signal(Signal::KILL);
                servers[index] = d.serve().unaudited();
                clients.write().unwrap()[index] = Client::clone(&servers[index]);
            }
        });
        let mut late = Follower::default();
        servers[0].assert_told(&mut follower.into_inner().unwrap(), &HOLDERS);
        servers[0].assert_told(&mut late, &HOLDERS);
        assert!(late.of("acme", HOLDERS[0]).len() > 3);
    }

    fn a_record_tells_of_each_file_as_it_was_then(d: Deployment) {
        let server = d.serve();
        let user = server.token("u7", &["records/job/42"], &["read", "write", "delete"]);
        let [a, b, c] = ["a", "b", "c"].map(|name| user.attach(R, "f", name, name));
        user.patch(&format!("{R}/files/{a}"), json!({"name": "a2"})).is(200);
        user.patch(R, json!({"data": {"n": 1}, "files": {"f": [{"keep": c}], "g": [{"keep": a}]}})).is(200);
        user.patch(R, json!({"data": {"n": 1}, "files": {"f": [{"keep": c}]}})).is(200);
        user.delete(R).is(204);
        user.delete(R).is(204);
        assert_eq!(server.story("").join(", "), "file.attached a, file.attached b, file.attached c, file.updated a2, \
            file.detached b, file.updated a2, record.updated, file.detached c, file.detached a2, record.deleted");

        let events = server.events("");
        let (attached, moved) = (&events[1], &events[5]);
        assert_eq!([&attached["tenant"], &attached["actor"], &attached["holder"]], ["acme", "u7", "records/job/42"]);
        assert_eq!([&attached["revision"], &attached["position"], &attached["file"]["size"]], [2, 2, 1]);
        assert!(attached["file"]["id"] == b && attached["entry"].is_null());
        assert_eq!(events[3]["previous"]["name"], "a");
        assert_eq!(moved["previous"], json!({"name": "a2", "field": "f", "position": 1}));
        assert_eq!((&moved["file"]["field"], &moved["revision"]), (&json!("g"), &json!(5)));
    }

    fn a_folder_is_one_event_whatever_is_in_it(d: Deployment) {
        let server = d.serve();
        let added = server.send_bytes(&format!("{A}/documents?path=x/y&name=a"), "1").json(201)["items"][0].clone();
        let (document, y) = (text(&added["id"]), text(&added["parent"]));
        server.request("PUT", &format!("{A}/entries/{document}/content")).bytes("2").send().is(200);
        server.patch(&format!("{A}/entries/{y}"), json!({"name": "z", "parent": null})).is(200);
        server.bin(&y);
        server.folder("", "z");
        server.restore(&y).is(200);
        server.bin(&y);
        server.delete(&format!("{A}/bin/{y}")).is(204);
        server.delete(A).is(204);
        server.delete(A).is(204);
        assert_eq!(server.story("").join(", "), "entry.created x, entry.created y, entry.created a, entry.replaced a, version.binned a, \
            entry.updated z, entry.binned z, entry.created z, entry.restored z (2), entry.binned z (2), entry.purged z (2), area.removed");
        let events = server.events("");
        assert_eq!(events[3]["previous"]["file"], added["file"]["id"]);
        assert_eq!(events[5]["previous"], json!({"name": "y", "parent": events[0]["entry"]["id"]}));
        assert!(events[5]["file"].is_null() && events[5]["entry"]["kind"] == "folder");
    }

    fn what_did_not_commit_has_no_event(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"cv": {"accept": [".txt"]}}));
        let send = || server.request("POST", &format!("{R}/files?field=cv&name=a.txt")).header("Idempotency-Key", "k").bytes("a").send();
        assert_eq!(send().json(201), send().json(201));
        server.send_form(&format!("{R}/files"), &[("cv", "b.txt", b"b"), ("cv", "c.pdf", b"%PDF-1.4")]).is(422);
        server.stage("staged.txt", "s");
        // It is refused at the commit, after the first document and its folder have been written there.
        let twins: [(&str, &str, &[u8]); 2] = [("f", "twin", b"1"), ("f", "twin", b"2")];
        server.send_form(&format!("{A}/documents?on_conflict=fail&path=new"), &twins).is(409);
        server.patch(&format!("{T}/settings"), json!({"quota.bytes": 9, "audit.downloads": "yes"})).says(422, "invalid_value", "true or false");
        assert_eq!(server.story(""), ["file.attached a.txt"]);
    }

    fn changes_of_access_and_of_rules_are_events_and_an_erased_tenant_leaves_one(d: Deployment) {
        let server = d.serve();
        let key = server.acting_for("op").post(&format!("{T}/keys"), json!({"name": "ci"})).json(201);
        server.delete(&format!("{T}/keys/{}", text(&key["id"]))).is(204);
        server.patch(&format!("{T}/settings"), json!({"quota.bytes": 9})).is(200);
        server.set("files.max_bytes", 7);
        let events = server.events("");
        assert_eq!(each(&json!(events), "type"), ["key.created", "key.revoked", "settings.updated"]);
        assert_eq!((&events[0]["actor"], &events[1]["key"]), (&json!("op"), &json!({"id": key["id"], "name": "ci"})));
        assert_eq!(events[2]["settings"], json!({"quota.bytes": 9}));
        assert!(!json!(events).to_string().contains(&text(&key["key"])));

        server.document(&server.folder("", "secret-folder"), "secret-name", "a");
        let cursor = server.now();
        server.delete(T).is(202);
        let all = || server.get("/v1/events").json(200)["items"].as_array().unwrap().iter().map(|it| format!("{} {}", it["type"], it["tenant"])).collect::<Vec<_>>();
        for _ in ["closed", "emptied"] {
            assert_eq!(all(), [r#""settings.updated" null"#, r#""tenant.erased" "acme""#]);
            assert!(server.events("").is_empty());
            server.cleanup();
        }
        assert!(!d.everything().contains("secret-") && d.count("events") == 2);
        server.attach(R, "f", "new", "a");
        server.get(&format!("{T}/events?after={cursor}")).says(410, "cursor_expired", "erased");
        assert_eq!(server.story(""), ["file.attached new"]);
    }

    fn a_name_leaves_past_events_when_it_is_erased_or_expires(d: Deployment) {
        let server = d.serve();
        server.set("audit.downloads", true);
        server.set("events.retention_days", 0);
        let [erased, expired, kept] = ["secret-1", "expiring", "kept"].map(|name| server.attach(R, "f", name, "a"));
        server.content(R, &erased);
        server.patch(&format!("{R}/files/{erased}"), json!({"name": "secret-2"})).is(200);
        let [folder, purged] = ["secret-3", "earlier"].map(|name| server.folder("", name));
        server.bin(&purged);
        server.delete(&format!("{A}/bin")).is(204);
        let document = server.document(&server.folder(&folder, "secret-4"), "secret-5", "a");
        server.request("PUT", &format!("{A}/entries/{document}/content")).bytes("b").send().is(200);
        server.rename(&folder, "secret-6").is(200);
        let told = json!(server.events("")).to_string();
        assert!((1..=6).all(|number| told.contains(&format!("secret-{number}"))), "{told}");

        server.delete(&format!("{R}/files/{erased}?permanent=true")).is(204);
        server.delete(&format!("{A}/entries/{folder}?permanent=true")).is(204);
        let tables = d.everything();
        assert!(!tables.contains("secret-") && tables.contains("earlier"), "{tables}");
        server.delete(&format!("{A}?permanent=true")).is(204);
        assert!(!d.everything().contains("earlier"));
        let events = server.events(&format!("file={erased}"));
        assert_eq!(each(&json!(events), "type"), ["file.attached", "file.downloaded", "file.updated", "file.detached", "file.erased"]);
        assert!(events.iter().all(|it| it["file"]["id"] == erased && it["file"]["name"].is_null() && it["file"]["blake3"].is_null()));
        assert_eq!(server.events("type=file.erased&holder=areas").len(), 2);

        server.delete(&format!("{R}/files/{expired}")).is(204);
        for is_there in [true, false] {
            server.cleanup();
            assert_eq!(d.everything().contains("expiring"), is_there);
            d.advance(31 * DAY);
        }
        assert_eq!(server.story(&format!("file={kept}")), ["file.attached kept"]);
    }
}

struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
