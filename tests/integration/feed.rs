//! Reading events: cursors, filters, waiting, and what a token sees.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::*;

fn after(server: &Client, cursor: &str) -> Reply {
    server.get(&format!("{T}/events?after={cursor}"))
}

on_both! {
    fn pages_lead_on_in_both_directions_and_filters_narrow_them(d: Deployment) {
        let server = d.serve();
        let start = server.now();
        server.acting_for("u1").attach(R, "f", "1", "a");
        server.attach("/v1/tenants/other/records/job/42", "f", "other", "a");
        let second = server.acting_for("u2").attach(&format!("{R}0"), "f", "2", "a");
        server.acting_for("u1").bin(&server.document("", "3", "a"));
        let walk = |query: &str, mut cursor: String| {
            let mut names = String::new();
            loop {
                let page = server.get(&format!("{T}/events?limit=1&{query}&after={cursor}")).json(200);
                names.extend(page["items"].as_array().unwrap().iter().map(|it| text(&it["file"]["name"])));
                cursor = text(&page["next"]);
                if page["more"] == false {
                    return names;
                }
            }
        };
        assert_eq!(walk("", start), "1233");
        for (query, names) in [
            ("order=newest", "3321"), ("type=file.*", "12"), ("type=entry.binned,%20File.Attached", "123"),
            ("type=entry.created&type=key.*", "3"), ("holder=records/job/42", "1"), ("holder=records/job", "12"),
            ("holder=records/jo", ""), ("holder=areas", "33"), ("actor=u1", "13"), ("actor=u1&type=entry.*&order=newest", "3"),
            (&format!("file={second}"), "2"),
        ] {
            assert_eq!(walk(query, String::new()), names, "{query}");
        }
        assert_eq!(each(&server.get("/v1/events?type=file.attached").json(200)["items"], "tenant"), ["acme", "other", "acme"]);
        assert_eq!(server.get(&format!("/v1/tenants/other/events?file={second}")).json(200)["items"], json!([]));
        assert_eq!(after(&server, &server.now()).json(200), json!({"items": [], "next": server.now(), "more": false}));

        for (query, status, words) in [
            ("type=file.atached", 422, "`file.atached`"), ("type=files.*", 422, "`files.*`"), ("after=abc", 400, "`after`"),
            (&format!("after={second}"), 400, "`next`"), ("cursor=abc", 400, "as `after`"), ("wait=31", 400, "0 to 30"),
            ("wait=1&order=newest", 400, "`wait`"), ("limit=0", 400, "`limit`"), ("holder=job/42", 400, "`holder`"),
            ("order=up", 400, "`order`"), ("actor=%00", 422, "actor"), ("holder=records/%00", 400, "`holder`"),
        ] {
            let problem = server.get(&format!("{T}/events?{query}")).json(status);
            assert!(text(&problem["detail"]).contains(words), "{problem}");
        }
    }

    fn a_cursor_expires_only_when_it_has_missed_something(d: Deployment) {
        let server = d.serve();
        let other = "/v1/tenants/other";
        server.patch(&format!("{other}/settings"), json!({"events.retention_days": 0})).is(200);
        let everything = text(&server.get("/v1/events?after=now").json(200)["next"]);
        let before = server.now();
        server.attach(R, "f", "old", "a");
        let caught_up = server.now();
        d.advance(29 * DAY);
        server.cleanup();
        assert_eq!(server.story(&format!("after={before}")), ["file.attached old"]);
        server.attach(R, "f", "new", "a");
        d.advance(2 * DAY);
        server.cleanup();

        after(&server, &before).says(410, "cursor_expired", "events.retention_days");
        server.get(&format!("/v1/events?after={everything}")).problem(410, "cursor_expired");
        assert_eq!(server.story(&format!("after={caught_up}")), ["file.attached new"]);
        let first = server.get("/v1/events?limit=1").json(200);
        assert_eq!(each(&first["items"], "tenant"), ["other"]);
        assert_eq!(each(&server.get(&format!("/v1/events?after={}", text(&first["next"]))).json(200)["items"], "tenant"), ["acme"]);
        server.get(&format!("{other}/events?after={caught_up}")).says(410, "cursor_expired", "another tenant");
        assert_eq!(d.count("event_names"), 1);
    }

    fn a_long_poll_is_answered_by_a_change_on_any_replica_and_by_a_stop(d: Deployment) {
        let (server, other) = (d.serve(), d.serve());
        let wait = |client: &Client, query: &str| client.begin("GET", &format!("{T}/events?wait=30&{query}"), "Accept: */*");
        // Before the tenant exists, and more of them than there are connections.
        let query = format!("holder=areas/p1&after={}", server.now());
        let waiting: Vec<_> = (0..40).map(|_| wait(&other, &query)).collect();
        other.attach(R, "f", "elsewhere", "a");
        server.document("", "awaited", "a");
        for answer in waiting.into_iter().map(read_to_end) {
            assert!(answer.contains("awaited") && !answer.contains("elsewhere"), "{answer}");
        }
        assert_eq!(server.get(&format!("{T}/events?after=now&wait=1")).json(200)["items"], json!([]));

        let token = server.token("u7", &["areas"], &["read"]);
        let (revoked, stopped) = (wait(&token, &format!("after={}", server.now())), wait(&other, "type=key.*"));
        server.delete(&format!("{T}/tokens")).is(204);
        server.document("", "too-late", "a");
        assert!(read_to_end(revoked).starts_with("HTTP/1.1 401"));
        other.get("/readyz").is(200);
        other.stop();
        assert!(read_to_end(stopped).contains(r#""items":[]"#) && !d.log().contains("stopping without"));
    }

    fn a_token_sees_the_changes_inside_its_scope_and_only_the_inside_end_of_a_move(d: Deployment) {
        let server = d.serve();
        server.patch(&format!("{T}/settings"), json!({"audit.downloads": true})).is(200);
        let file = server.attach(R, "cv", "inside", "a");
        server.content(R, &file);
        server.patch(R, json!({"data": {"a": 1}, "files": {"cv": [], "notes": [{"keep": file, "name": "outside"}]}})).is(200);
        server.attach(&format!("{R}0"), "cv", "neighbour", "a");
        server.attach(&format!("{R}%2Ffields%2Fcv"), "cv", "lookalike", "a");
        server.document("", "plan", "a");
        server.key_for(T);
        let token = |scope: &[&str]| server.token("u7", scope, &["read"]);
        let (cv, notes) = (token(&["records/job/42/fields/cv"]), token(&["records/job/42/fields/notes"]));
        assert_eq!(cv.story(""), ["file.attached inside", "file.detached inside"]);
        assert_eq!(notes.story("type=file.attached"), ["file.attached outside"]);
        for (token, hidden) in [(&cv, ["outside", "notes", "/content"]), (&notes, ["inside", "cv", "previous"])] {
            let seen = json!(token.events("")).to_string();
            assert!(hidden.iter().all(|word| !seen.contains(word)), "{seen}");
        }
        assert_eq!(token(&["records/job/42"]).story(""), ["file.attached inside", "file.updated outside", "record.updated"]);
        assert_eq!(token(&["records/job/420", "areas"]).story(""), ["file.attached neighbour", "entry.created plan"]);
        assert_eq!(token(&["records", "areas"]).story("").len(), 6);
        for query in ["holder=records/job/42", "type=file.downloaded", "type=key.*", &format!("file={file}")] {
            assert!(token(&["areas/p1", "records/job/4"]).events(query).is_empty() && !server.events(query).is_empty());
        }
        assert!(token(&[]).events("").is_empty());
    }
}

#[test]
fn the_command_prints_what_is_there_and_follows_what_comes() {
    let d = Deployment::local();
    let server = d.serve();
    server.acting_for("u7").attach(R, "f", "a.txt", "a");
    let printed = d.run(&["events", "--tenant", "acme", "--type", "file.*"]);
    assert!(
        printed.stdout.ends_with("\tfile.attached\tacme\tu7\trecords/job/42\ta.txt\n"),
        "{}",
        printed.stdout
    );
    d.run(&["events", "--type", "nothing"]).refused(1, "no event type `nothing`");

    let cursor = printed.stderr.split_whitespace().last().unwrap();
    let follow = ["events", "--follow", "--json", "--tenant", "acme", "--after", cursor];
    let mut following = d.command(&follow).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(following.stdout.take().unwrap()).lines();
    for name in ["b", "c"] {
        server.document("", name, "a");
        assert_eq!(
            serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["entry"]["name"],
            name
        );
    }
    drop(lines);
    server.document("", "unheard", "a");
    assert!(following.wait().unwrap().success());
}
