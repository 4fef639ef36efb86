//! Webhooks, against endpoints that behave and endpoints that do not.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use rustix::process::Signal;

use crate::support::receiver::{ALLOW, Receiver};
use crate::support::*;

/// An endpoint whose answer the test can change.
fn switchable(status: u16) -> (Receiver, Arc<AtomicU16>) {
    let status = Arc::new(AtomicU16::new(status));
    let current = status.clone();
    (Receiver::with_status(move |_| current.load(Ordering::Relaxed)), status)
}

fn is_idle(webhook: &Value) -> bool {
    webhook["backlog"] == 0
}

fn has_failed(webhook: &Value) -> bool {
    webhook["last_error"].is_object()
}

/// The manual's handler as it stands there, printing into the deployment's `handled`.
struct Handler(Child);

impl Handler {
    fn start(d: &Deployment, server: &Client, port: u16, secret: &Value) -> Self {
        let code = include_str!("../../docs/webhooks.md")
            .split("```python\n")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap();
        let file = |name| fs::File::options().create(true).append(true).open(d.path(name)).unwrap();
        let variables = [
            ("WEBHOOK_SECRET", text(secret)),
            ("ATTACHE_URL", server.url.clone()),
            ("ATTACHE_KEY", ADMIN_KEY.into()),
            ("PORT", port.to_string()),
        ];
        let mut python = Command::new("python");
        Self(
            python
                .args(["-c", code])
                .envs(variables)
                .env("no_proxy", "*")
                .stdout(file("handled"))
                .stderr(file("handler.log"))
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn the_manuals_handler_gets_every_event_through_a_kill_and_its_own_outage() {
    for d in [Deployment::local(), Deployment::scaled()] {
        let server = d.serve_with(&ALLOW).unaudited();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (webhook, secret) = server.webhook(T, json!({"url": format!("http://127.0.0.1:{port}/")}));
        let handled = || fs::read_to_string(d.path("handled")).unwrap();
        let handler = Handler::start(&d, &server, port, &secret);
        server.attach(R, "f", "hello.txt", "Hello");
        eventually("the first", || {
            handled().contains("file.attached records/job/42 hello.txt starts with b'Hello'")
        });
        server.many_documents("x", 30);
        drop(handler);
        server.many_documents("y", 30);
        server.await_webhook(&webhook, has_failed);
        // It dies between a commit and its answer, with tries under way.
        d.arm("write.committed", "crash");
        assert!(server.request("POST", &format!("{R}/files?name=last")).bytes("a").try_send().is_none());
        d.disarm("write.committed");

        let server = d.serve_with(&ALLOW);
        // Past the leases of the dead process, and within what the library allows a timestamp.
        d.advance(MINUTE);
        server.post(&format!("{webhook}/secret"), json!({})).is(200);
        let _handler = Handler::start(&d, &server, port, &secret);
        server.await_webhook(&webhook, is_idle);
        let ids: BTreeSet<String> = handled().lines().map(|line| line[..36].to_owned()).collect();
        assert_eq!(ids, each(&json!(server.events("")), "id").into_iter().collect());
        assert_eq!(ids.len(), 64);
    }
}

on_both! {
    fn each_webhook_gets_its_own_events_as_the_feed_shows_them(d: Deployment) {
        let (server, _replica) = (d.serve_with(&ALLOW), d.serve_with(&ALLOW));
        server.attach(R, "f", "before", "a");
        let (own, all) = (Receiver::taking_all(), Receiver::taking_all());
        let (webhook, secret) = server.key_for(T).webhook(T, json!({"url": own.url, "types": ["file.*"]}));
        let (everything, other_secret) = server.webhook("/v1", json!({"url": all.url}));
        server.attach("/v1/tenants/other/records/job/42", "f", "other", "a");
        server.document("", "document", "a");
        server.attach(R, "f", "wanted", "a");
        let state = server.await_webhook(&webhook, |it| is_idle(it) && it["last_success_at"].is_string());
        server.await_webhook(&everything, is_idle);
        assert_eq!((own.posts().len(), all.posts().len()), (1, 3));
        let post = own.await_post(1);
        assert_eq!(Some(&post.event), server.events("").last());
        assert!(post.is_signed_with(&secret) && !post.is_signed_with(&other_secret) && post.event["id"] == post.headers["webhook-id"]);
        assert!(state.get("secret").is_none() && state["types"] == json!(["file.*"]));
        assert_eq!(server.get(&format!("{T}/webhooks")).json(200)["items"], json!([state]));
        server.get(&everything.replace("/v1", T)).is(404);

        let new = server.post(&format!("{webhook}/secret"), json!({})).json(200)["secret"].clone();
        for (count, signs_with_both) in [(2, true), (3, false)] {
            assert_eq!(server.post(&format!("{webhook}/test"), json!({})).json(200), json!({"delivered": true, "status": 204, "error": null}));
            let sample = own.await_post(count);
            assert!(sample.event["type"] == "webhook.test" && sample.is_signed_with(&new) && sample.is_signed_with(&secret) == signs_with_both);
            d.advance(DAY + MINUTE);
        }
        server.patch(&webhook, json!({"url": all.url, "types": ["entry.binned"]})).is(200);
        server.delete(&everything).is(204);
        server.bin(&server.document("", "binned", "a"));
        server.await_webhook(&webhook, is_idle);
        assert_eq!((all.posts().len(), &all.await_post(4).event["type"]), (4, &json!("entry.binned")));

        server.delete(T).is(202);
        server.cleanup();
        assert!(d.count("webhooks") == 0 && !d.log().contains("whsec_") && !d.log().contains(&own.url));
    }

    fn a_refused_event_holds_up_no_other_and_is_given_up_with_an_alarm(d: Deployment) {
        let server = d.serve_with(&ALLOW);
        server.set("events.retention_days", 1);
        let mended = Arc::new(AtomicU16::new(500));
        let status = mended.clone();
        let endpoint = Receiver::with_status(move |event| if event["holder"] == "records/job/42" { status.load(Ordering::Relaxed) } else { 200 });
        let (webhook, _) = server.webhook(T, json!({"url": endpoint.url}));
        let poison = server.attach(R, "f", "secret-name", "a");
        server.await_webhook(&webhook, has_failed);
        server.many_documents("", 40);
        let state = server.await_webhook(&webhook, |it| it["backlog"] == 1 && it["failed"] == 0);
        assert!(text(&state["last_error"]["detail"]).contains("500") && endpoint.names().len() == 41);

        // It outlives the retention while it is being tried.
        d.advance(2 * DAY);
        server.cleanup();
        assert_eq!((server.events("").len(), &server.status()["needs_review"]), (1, &json!(false)));
        server.set("events.retention_days", 30);
        d.advance(DAY + HOUR);
        server.await_webhook(&webhook, |it| it["failed"] == 1 && is_idle(it));
        assert_eq!(each(&server.status()["alarms"], "source"), ["webhooks"]);
        assert!(server.get("/metrics").text().contains("attache_webhook_failed 1"));
        let tries: Vec<_> = endpoint.posts().into_iter().filter(|post| post.event["file"]["id"] == poison).collect();
        assert!(tries.len() > 1 && tries.iter().all(|post| post.headers["webhook-id"] == tries[0].event["id"]));

        mended.store(200, Ordering::Relaxed);
        server.delete(&format!("{R}/files/{poison}?permanent=true")).is(204);
        server.await_webhook(&webhook, is_idle);
        let sent = endpoint.posts().len();
        assert_eq!(server.post(&format!("{webhook}/replay"), json!({})).json(202)["queued"], 1);
        let again = endpoint.await_post(sent + 1).event;
        assert!(again["id"] == tries[0].event["id"] && again["file"]["name"].is_null());
        server.await_webhook(&webhook, |it| it["failed"] == 0 && is_idle(it));
        assert_eq!(server.status()["alarms"], json!([]));
    }

    fn gone_switches_it_off_and_a_replay_goes_back_to_any_cursor(d: Deployment) {
        let server = d.serve_with(&ALLOW);
        let (cursor, (endpoint, status)) = (server.now(), switchable(410));
        server.attach(R, "f", "earlier", "a");
        let (webhook, _) = server.webhook(T, json!({"url": endpoint.url}));
        server.attach(R, "f", "refused", "a");
        server.await_webhook(&webhook, |it| it["enabled"] == false);
        server.attach(R, "f", "while-off", "a");
        let witness = Receiver::taking_all();
        server.webhook(T, json!({"url": witness.url}));
        server.attach(R, "f", "witnessed", "a");
        witness.await_post(1);
        assert_eq!((endpoint.posts().len(), &server.get(&webhook).json(200)["backlog"]), (1, &json!(3)));

        status.store(200, Ordering::Relaxed);
        server.patch(&webhook, json!({"enabled": true})).is(200);
        server.await_webhook(&webhook, is_idle);
        assert_eq!(Vec::from_iter(endpoint.names()), ["refused", "while-off", "witnessed"]);
        server.post(&format!("{webhook}/replay"), json!({"after": "x"})).says(400, "malformed", "`after`");
        assert_eq!(server.post(&format!("{webhook}/replay"), json!({"after": cursor})).json(202)["queued"], 4);
assert!(server.post(&format!("{webhook}/replay"), json!({"after": ""})).json(202)["queued"].as_u64() >= Some(4));
        server.await_webhook(&webhook, is_idle);
        assert!(endpoint.names().contains("earlier"));
    }

    fn a_restored_backup_keeps_its_events_and_sends_nothing_until_it_is_told_to(d: Deployment) {
        let (server, (endpoint, status)) = (d.serve_with(&ALLOW).unaudited(), switchable(503));
        let (webhook, secret) = server.webhook(T, json!({"url": endpoint.url}));
        server.attach(R, "f", "queued", "a");
        let cursor = server.now();
        d.arm("write.committed", "crash");
        assert!(server.request("POST", &format!("{R}/files?name=unnumbered")).bytes("a").try_send().is_none());
        let backup = d.path("backup").to_str().unwrap().to_owned();
        d.run(&["backup", &backup, "--json"]).json(0);
        let copy = d.fresh();
        copy.run(&["restore", &backup, "--json"]).json(0);
        status.store(200, Ordering::Relaxed);

        let restored = copy.serve_with(&ALLOW);
        copy.advance(MINUTE);
        restored.get(&format!("{T}/events?after={cursor}")).says(410, "cursor_expired", "restore");
        let witness = Receiver::taking_all();
        restored.webhook(T, json!({"url": witness.url}));
        restored.attach(R, "f", "since", "a");
        witness.await_post(1);
        assert_eq!(restored.story(""), ["file.attached queued", "file.attached unnumbered", "file.attached since"]);
        restored.post(&format!("{webhook}/test"), json!({})).says(409, "conflict", "resume-webhooks");
        let state = restored.get(&webhook).json(200);
        assert!(state["held"] == true && state["backlog"] == 3 && !endpoint.names().contains("since"));
        assert_eq!(each(&restored.status()["alarms"], "source"), ["restored webhooks"]);

        assert_eq!(copy.run(&["resume-webhooks", "--json"]).json(0)["resumed"], 1);
        restored.await_webhook(&webhook, is_idle);
        assert!(endpoint.names().len() == 3 && endpoint.posts().iter().all(|post| post.is_signed_with(&secret)));
        assert_eq!(restored.status()["alarms"], json!([]));
    }
}

#[test]
fn an_endpoint_that_hangs_streams_or_redirects_costs_one_try_and_holds_up_no_other() {
    let d = Deployment::local();
    let (server, sound, elsewhere) = (d.serve_with(&ALLOW), Receiver::taking_all(), Receiver::taking_all());
    let redirect = format!("307 X\r\nLocation: {}", elsewhere.url);
    let endpoints = [
        (
            Receiver::start(move |_, socket| origin::reply(socket, &redirect, b"")),
            "Redirects are not followed",
        ),
        (
            Receiver::start(|_, socket| {
                let _ = socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
                while socket.write_all(&[0; 65536]).is_ok() {}
            }),
            "longer than 1048576 bytes",
        ),
        (Receiver::start(|_, socket| drop(socket.read(&mut [0]))), "longer than 15 seconds"),
    ];
    let webhooks =
        endpoints.each_ref().map(|(endpoint, _)| server.webhook(T, json!({"url": endpoint.url})).0);
    let (working, _) = server.webhook(T, json!({"url": sound.url}));
    server.many_documents("", 20);
    server.await_webhook(&working, is_idle);
    for (webhook, (_, words)) in webhooks.iter().zip(&endpoints) {
        let state = server.await_webhook(webhook, has_failed);
        assert!(
            text(&state["last_error"]["detail"]).contains(words)
                && state["backlog"] == 20
                && state["enabled"] == true,
            "{state}"
        );
    }
    assert_eq!((sound.names().len(), elsewhere.posts().len()), (20, 0));
}

#[test]
fn an_address_is_checked_when_it_is_given_and_at_each_connection() {
    let (d, endpoint) = (Deployment::local(), Receiver::taking_all());
    let by_name = endpoint.url.replace("127.0.0.1", "localhost");
    let open = d.serve_with(&ALLOW).unaudited();
    let webhooks = [&endpoint.url, &by_name].map(|url| open.webhook(T, json!({"url": url})).0);
    open.attach(R, "f", "allowed", "a");
    webhooks.iter().for_each(|webhook| drop(open.await_webhook(webhook, is_idle)));
    let create = |server: &Client, request: Value| server.post(&format!("{T}/webhooks"), request);
    create(&open, json!({"url": endpoint.url, "types": ["file.*", "entry.made"]})).says(
        422,
        "invalid_value",
        "`entry.made`",
    );
    create(&open, json!({"url": endpoint.url, "types": []})).says(422, "invalid_value", "Leave it out");
    create(&open, json!({"url": "example"})).says(422, "invalid_value", "no URL");
    create(&open, json!({"url": format!("{}{}", endpoint.url, "a".repeat(2048))})).says(
        422,
        "invalid_value",
        "2048",
    );
    create(&open, json!({"url": endpoint.url.replace("http", "ftp")})).says(
        422,
        "address_refused",
        "https://",
    );
    (0..20).for_each(|_| drop(open.webhook("/v1", json!({"url": endpoint.url, "types": ["key.*"]}))));
    open.post("/v1/webhooks", json!({"url": endpoint.url})).says(422, "invalid_value", "20");
    open.signal(Signal::KILL);

    let closed = d.serve_with(&["--import-allow", "127.0.0.1"]);
    closed.attach(R, "f", "refused", "a");
    for (webhook, url) in webhooks.iter().zip([&endpoint.url, &by_name]) {
        create(&closed, json!({"url": url})).says(422, "address_refused", "--webhook-allow");
        closed.patch(webhook, json!({"url": url})).says(422, "address_refused", "--webhook-allow");
        assert!(
            text(&closed.await_webhook(webhook, has_failed)["last_error"]["detail"])
                .contains("--webhook-allow")
        );
    }
    assert_eq!(Vec::from_iter(endpoint.names()), ["allowed"]);
}
