use crate::support::*;

fn found(server: &Client, query: &str, member: &str) -> Vec<String> {
    each(&server.all(&format!("{A}/entries?{query}"), 2), member)
}

on_both!(
    fn by_path(d: Deployment) {
        let server = d.serve();
        let site = text(
            &server
                .send_bytes(&format!("{A}/documents?path=plans/2026&name={}", encode("sité 1.pdf")), "x")
                .json(201)["items"][0]["id"],
        );
        let at = |client: &Client, path: &str| client.get(&format!("{A}/paths/{path}"));
        for path in ["plans/2026/sit%C3%A9%201.pdf", "PLANS%2F2026%2Fsite%CC%81%201.pdf"] {
            assert_eq!(at(&server, path).json(200), server.entry(&site));
        }
        for path in ["plans/2025", "plans/2026/sit%C3%A9%201.pdf/1", "plans/%00"] {
            assert_eq!(at(&server, path).json(404)["field"], "path");
        }
        assert_eq!(found(&server, "path=/plans/2026/", "id"), [&*site]);
        server.get(&format!("{A}/entries?path=plans/2026/sit%C3%A9%201.pdf")).says(
            422,
            "invalid_value",
            "document",
        );
        let token = server.token("u", &[&scope_of(&text(&at(&server, "plans/").json(200)["id"]))], &["read"]);
        assert_eq!([at(&token, "2026").status, at(&token, "plans").status], [200, 404]);
    }

    fn in_natural_order(d: Deployment) {
        let server = d.serve();
        let names = [
            "2.txt",
            "10.txt",
            "e",
            "École",
            "ez",
            "f.txt",
            "f (2).txt",
            "f (10).txt",
            "f1",
            "F2",
            "f007",
            "f10",
            "f99999999999999999999999",
            "Øre",
            "p",
        ];
        names.iter().rev().for_each(|name| drop(server.document("", name, "x")));
        assert_eq!(found(&server, "sort=natural", "name"), names);
        assert!(found(&server, "sort=-natural", "name").iter().rev().eq(names.iter()));
        for name in ["f02", &"\u{fdfa}".repeat(255)] {
            server.document("", name, "x");
        }
        assert_eq!(found(&server, "sort=natural", "name").len(), names.len() + 2);
    }

    fn by_words(d: Deployment) {
        let server = d.serve();
        for (path, name) in [
            ("", "Résumé final 2026.pdf"),
            ("hr", "resume 2025.pdf"),
            ("hr/old", "2026-RESUME.pdf"),
            ("hr", "100%_Straße.txt"),
        ] {
            server.send_bytes(&format!("{A}/documents?path={path}&name={}", encode(name)), "x").is(201);
        }
        assert_eq!(
            found(&server, "search=2026+resume", "path"),
            ["hr/old/2026-RESUME.pdf", "Résumé final 2026.pdf"]
        );
        assert_eq!(found(&server, "search=r%C3%A9sum%C3%A9&path=hr", "name"), ["resume 2025.pdf"]);
        assert_eq!(
            found(&server, "search=resume&path=hr&recursive=true", "path"),
            ["hr/old/2026-RESUME.pdf", "hr/resume 2025.pdf"]
        );
        assert_eq!(found(&server, "search=strasse+%25_", "name"), ["100%_Straße.txt"]);
        assert_eq!(found(&server, "q=2026+resume", "name"), [""; 0]);
        server.get(&format!("{A}/entries?search=a&sort=size")).says(400, "malformed", "`sort`");
    }

    fn among_more_hits_than_are_sorted_at_once(d: Deployment) {
        let server = d.serve();
        let folder = server.folder("", "many");
        d.sql(&format!(
            "INSERT INTO entries (id, area_id, parent_id, kind, name, name_key, plain_name, natural_key, size, created_at, updated_at)
             WITH RECURSIVE n (i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 5199)
             SELECT {}, area_id, id, 'folder', 'n' || i, 'n' || i, 'n' || i || ' ' || (i % 2) || 'x', 'n' || i, 0, 0, 0 FROM n, entries WHERE id = '{folder}'",
            if d.postgres.is_some() { "gen_random_uuid()" } else { "randomblob(16)" }
        ));
        let odd: Vec<_> = (1001..5200).step_by(2).map(|number| format!("n{number}")).collect();
        for query in ["path=many&sort=natural", "path=many&recursive=true", ""] {
            assert_eq!(each(&server.all(&format!("{A}/entries?search=1x&{query}"), 1000), "name"), odd);
        }
    }

    fn skip_leaves_what_is_there_and_says_so(d: Deployment) {
        let server = d.serve();
        let old = server.document("", "a.txt", "old");
        let send = |client: &Client| {
            client.send_form(
                &format!("{A}/documents?on_conflict=skip"),
                &[("f", "A.txt", b"new"), ("f", "b.txt", b"new")],
            )
        };
        let items = send(&server).json(201)["items"].clone();
        assert_eq!(
            [&items[0]["id"], &items[0]["skipped"], &items[1]["skipped"]],
            [&json!(old), &json!(true), &Value::Null]
        );
        assert_eq!((server.tree(), server.bytes_used()), (vec!["a.txt=old".into(), "b.txt=new".into()], 6));
        assert!(!send(&server.token("u", &["areas"], &["write"])).is(409).text().contains(&old));
    }
);

#[test]
fn a_read_names_the_parameters_that_it_ignored() {
    let server = Deployment::local().serve();
    let entry = server.document("", "a", "a");
    let ignored = |method, url: &str| {
        server.request(method, url).send().is(200).header("attache-ignored-parameters").to_owned()
    };
    assert_eq!(ignored("GET", &format!("{T}/events?since=1&limit=5&a%0Ab=")), "since, a%0Ab");
    assert_eq!(ignored("HEAD", &format!("{A}/paths/a?metadata.status=1")), "metadata.status");
    let link =
        text(&server.post(&format!("{A}/entries/{entry}/links"), json!({"inline": true})).json(201)["url"]);
    for url in [link, format!("{A}/entries?metadata.status=1&links=true&sort=size&parent=&")] {
        assert_eq!(ignored("GET", &url), "");
    }
}
