//! Tokens for one folder or one document, and for different rights in different places.

use crate::support::*;

const ALL: [&str; 4] = ["read", "write", "delete", "purge"];

on_both!(
    fn to_its_token_a_folder_is_the_root(d: Deployment) {
        let server = d.serve();
        let above = server.folder("", "above");
        let (top, beside) = (server.folder(&above, "top"), server.document(&above, "a-beside.txt", "beside"));
        server.bin(&server.document(&above, "binned beside", "x"));
        let (token, start) = (server.token("u1", &[&scope_of(&top)], &ALL), server.now());
        let inner = token.folder("", "inner");
        let document = token.document(&inner, "a.txt", "abc");
        assert_eq!(token.tree(), ["inner/", "inner/a.txt=abc"]);
        assert_eq!(server.entry(&inner)["parent"], top);
        assert_eq!(token.entry(&inner)["parent"], Value::Null);
        assert_eq!(each(&token.entry(&document)["ancestors"], "name"), ["inner"]);
        assert_eq!(each(&token.all(&format!("{A}/entries?q=a"), 1), "path"), ["inner/a.txt"]);
        assert_eq!(token.get(A).json(200)["usage"], json!({"files": 1, "bytes": 3}));
        server.rename(&beside, "renamed").is(200);
        assert_eq!(token.story(&format!("after={start}")), ["entry.created inner", "entry.created a.txt"]);

        for refused in [
            token.rename(&top, "b"),
            token.move_to(&top, &inner),
            token.delete(&format!("{A}/entries/{top}")),
        ] {
            refused.says(403, "forbidden", "scope starts at");
        }
        token.move_to(&document, &above).is(404);
        token.bin(&document);
        token.bin(&inner);
        assert_eq!(token.binned(), ["inner", "inner/a.txt"]);
        token.delete(&format!("{A}/bin/{inner}")).is(204);
        assert_eq!(token.restore(&document).json(200)["restored_to_root"], true);
        assert_eq!(server.entry(&document)["parent"], top);
        token.bin(&document);
        token.delete(&format!("{A}/bin")).is(204);
        assert_eq!(server.binned(), ["above/binned beside"]);
    }

    fn what_moves_out_is_out_of_reach_at_once_and_for_links_too(d: Deployment) {
        let server = d.serve();
        let top = server.folder("", "top");
        let document = server.document(&top, "a.txt", "a");
        let (token, own) = (
            server.token("u1", &[&scope_of(&top)], &["read"]),
            server.token("u1", &[&scope_of(&document)], &["read"]),
        );
        let link = text(&token.post(&format!("{A}/entries/{document}/links"), json!({})).json(201)["url"]);
        let statuses = || {
            [token.read(&document), server.with("").get(&link), own.read(&document)].map(|reply| reply.status)
        };
        assert_eq!(statuses(), [200; 3]);
        server.move_to(&document, "").is(200);
        assert_eq!(statuses(), [404, 404, 200]);
        server.move_to(&document, &top).is(200);
        assert_eq!((statuses(), own.tree()), ([200; 3], vec!["a.txt=a".to_owned()]));
        server.bin(&top);
        assert_eq!(statuses(), [404; 3]);
    }

    fn grants_give_different_rights_in_different_places(d: Deployment) {
        let server = d.serve();
        let [own, second, foreign] = ["own", "second", "foreign"].map(|name| server.folder("", name));
        let plan = server.document(&foreign, "plan.txt", "plan");
        let token = server.granted(
            "u1",
            &[("areas/p1", "read"), (&scope_of(&own), "write"), (&scope_of(&second), "write")],
        );
        token.read(&plan).is(200);
        let document = token.document(&own, "a.txt", "a");
        for refused in
            [token.try_document("", "b", "b"), token.move_to(&plan, &own), token.move_to(&document, &foreign)]
        {
            refused.problem(403, "forbidden");
        }
        token.move_to(&document, &second).is(200);

        let mover = server.granted("u1", &[(&scope_of(&foreign), "write"), (&scope_of(&own), "read write")]);
        mover.move_to(&plan, &own).says(403, "forbidden", "read");
        assert_eq!(mover.tree(), ["own/"]);
        let deleter = server.granted("u1", &[("areas/p1", "read write"), (&scope_of(&own), "delete")]);
        deleter.move_to(&plan, &own).says(403, "forbidden", "delete");
        deleter.move_to(&plan, &second).is(200);
    }

    fn a_scope_that_names_nothing_is_refused(d: Deployment) {
        let server = d.serve();
        let (binned, live) = (server.folder("", "binned"), server.folder("", "live"));
        server.bin(&binned);
        let ask = |scope: &str| {
            server.post(&format!("{T}/tokens"), json!({"subject": "u", "scope": [scope], "can": ["read"]}))
        };
        for scope in [
            scope_of(&binned),
            scope_of(&uuid::Uuid::nil().to_string()),
            format!("areas/p2/entries/{live}"),
            scope_of("plans"),
        ] {
            assert_eq!(ask(&scope).says(422, "invalid_value", &scope)["field"], "scope");
        }
        server.with(&text(&ask(&scope_of(&live.to_uppercase())).json(201)["token"])).entry(&live);
        server.post(&format!("{T}/tokens"), json!({"subject": "u", "scope": ["areas"]})).says(
            400,
            "malformed",
            "`can`",
        );
    }
);

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_move_out_that_races_a_write_or_a_download_has_one_winner() {
    let d = Deployment::scaled();
    let (server, replica) = (d.serve(), d.serve().unaudited());
    let top = server.folder("", "top");
    let inner = server.folder(&top, "inner");
    let document = server.document(&inner, "a.txt", "inside");
    let token = replica.token("u1", &[&scope_of(&top)], &ALL);
    let place = |parent: &str| drop(server.move_to(&inner, parent).is(200));
    let replace = |client: &Client, bytes: &str| {
        client.request("PUT", &format!("{A}/entries/{document}/content")).bytes(bytes).send()
    };

    let writes: [(&str, &(dyn Fn() -> Reply + Sync)); 4] = [
        ("write.before_commit", &|| token.try_document(&inner, "late", "late")),
        ("write.before_commit", &|| replace(&token, "late")),
        ("area.before_change", &|| token.rename(&document, "late")),
        ("area.before_bin", &|| token.delete(&format!("{A}/entries/{document}"))),
    ];
    for (point, write) in writes {
        d.overtake(point, write, || place("")).0.is(404);
        assert_eq!(server.tree(), ["inner/", "inner/a.txt=inside", "top/"]);
        place(&top);
    }
    d.overtake("write.committed", || token.try_document(&inner, "early", "early"), || place("")).0.is(201);

    // Left to chance: the feed's order says who won, and what is written outside is never read.
    for round in 0..20 {
        replace(&server, "inside").is(200);
        place(&top);
        let start = server.now();
        let (written, read) = std::thread::scope(|scope| {
            let written = scope.spawn(|| token.try_folder(&inner, &round.to_string()).status);
            let read = scope.spawn(|| {
                std::iter::repeat_with(|| token.read(&document)).find(|reply| reply.body != b"inside")
            });
            place("");
            replace(&server, "outside").is(200);
            (written.join().unwrap(), read.join().unwrap())
        });
        read.unwrap().is(404);
        let won = (written == 201).then(|| format!("entry.created {round}"));
        let told: Vec<_> = won
            .into_iter()
            .chain([
                "entry.updated inner".into(),
                "entry.replaced a.txt".into(),
                "version.binned a.txt".into(),
            ])
            .collect();
        assert_eq!(server.story(&format!("after={start}")), told, "{written}");
    }
}
