//! Links for people with no account.

use crate::support::*;

fn url_of(share: &Value) -> String {
    format!("{T}/shares/{}", text(&share["id"]))
}

fn in_days(days: i64) -> String {
    (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days)).to_string()
}

on_both!(
    fn a_share_is_opened_listed_changed_and_ended(d: Deployment) {
        let server = d.serve();
        let folder = server.folder("", "Drawings");
        let document = server.document(&folder, "plan.txt", "plan");
        let share = server.share(
            &scope_of(&folder),
            &["read"],
            json!({"password": "se\u{301}same", "label": "for Bo"}),
        );
        server.share("records/job/42", &["add"], json!({}));
        let page = server.with("").get(&text(&share["url"])).is(200);
        assert_eq!(
            [page.header("referrer-policy"), page.header("x-robots-tag"), page.header("cache-control")],
            ["no-referrer", "noindex, nofollow", "no-store"]
        );
        assert!(!page.text().contains("Drawings"));
        server.knock(&share, "").problem(401, "password_required");
        assert_eq!(
            server.knock(&share, "sesame").problem(401, "wrong_password")["detail"],
            "The password is wrong."
        );

        let enter = |password| server.with(&text(&server.knock(&share, password).json(201)["token"]));
        let visitor = enter("s\u{e9}same");
        assert_eq!(visitor.tree(), ["plan.txt=plan"]);
        let link = text(&visitor.post(&format!("{A}/entries/{document}/links"), json!({})).json(201)["url"]);
        let listed = server.all(&format!("{T}/shares?scope=areas/p1"), 1);
        assert_eq!(each(&listed, "label"), ["for Bo"]);
        assert_eq!([&listed[0]["visits"], &listed[0]["downloads"]], [1, 1]);
        assert!(listed[0]["last_used_at"].is_string() && listed[0]["url"] == share["url"]);

        visitor.try_document("", "a", "a").is(403);
        server.patch(&url_of(&share), json!({"can": ["read", "add"]})).is(200);
        visitor.document("", "a", "a");
        server.with("").get(&link).is(200);
        server.patch(&url_of(&share), json!({"password": "new"})).is(200);
        assert_eq!([visitor.read(&document).status, server.with("").get(&link).status], [401; 2]);
        let visitor = enter("new");
        server.delete(&url_of(&share)).is(204);
        visitor.read(&document).says(401, "unauthorized", "no longer available");

        assert_eq!(
            server.story("type=share.*"),
            ["share.created", "share.created", "share.updated", "share.updated", "share.ended"]
        );
        let secret = text(&share["url"]).replace("/s/", "");
        assert!(
            d.log().contains("/s/{secret}/token") && !d.log().contains(&secret) && !d.log().contains("same")
        );
    }

    fn every_way_to_be_gone_looks_the_same(d: Deployment) {
        let server = d.serve();
        let [binned, read] = ["binned", "read"].map(|name| server.document("", name, name));
        let key = server.key_for(T);
        let by = |subject| server.token(subject, &["areas"], &["read", "share"]);
        let share = |client: &Client, terms| client.share("areas/p1", &["read"], terms);
        let gone = [
            ("expired", share(&server, json!({"expires_at": in_days(1)}))),
            ("used_up", share(&server, json!({"max_downloads": 1}))),
            ("asleep", server.share(&scope_of(&binned), &["read"], json!({}))),
            ("revoked", share(&by("ann"), json!({}))),
            ("revoked", share(&server, json!({"subject": "ann"}))),
            ("revoked", share(&key, json!({}))),
        ];
        let lasting = share(&by("bob"), json!({}));
        gone.iter().for_each(|(_, share)| drop(server.visit(share)));
        server.visit(&gone[1].1).read(&read).is(200);
        server.bin(&binned);
        server.delete(&format!("{T}/tokens?subject=ann")).is(204);
        server
            .delete(&format!(
                "{T}/keys/{}",
                text(&server.get(&format!("{T}/keys")).json(200)["items"][0]["id"])
            ))
            .is(204);
        d.advance(2 * DAY);

        let never = json!({"url": "/s/never"});
        for (state, share) in &gone {
            assert_eq!(server.get(&url_of(share)).json(200)["state"], *state);
            assert_eq!(
                server.knock(share, "").json(404),
                server.knock(&never, "").says(404, "share_unavailable", "no longer available")
            );
        }
        assert!(server.with("").get(&text(&gone[0].1["url"])).is(404).text().contains("no longer available"));
        server.restore(&binned).is(200);
        server.visit(&gone[2].1).read(&binned).is(200);
        let visitor = server.visit(&lasting);
        server.set("shares.enabled", false);
        assert_eq!([visitor.read(&read).status, server.knock(&lasting, "").status], [401, 404]);
        server.try_share("areas/p1", &["read"], json!({})).says(403, "forbidden", "shares.enabled");
        server.set("shares.enabled", true);
        visitor.read(&read).is(200);
        server.delete(A).is(204);
        server.document("", "in a new area of that name", "a");
        server.knock(&lasting, "").is(404);
    }

    fn a_tokens_share_stays_within_its_makers_grants(d: Deployment) {
        let server = d.serve();
        let [own, foreign] = ["own", "foreign"].map(|name| server.folder("", name));
        let document = server.document(&own, "a.txt", "first");
        let maker =
            server.granted("ann", &[(&scope_of(&own), "read share"), (&scope_of(&foreign), "read write")]);
        maker.try_share(&scope_of(&own), &["write"], json!({})).says(403, "forbidden", "write");
        maker.try_share(&scope_of(&foreign), &["read"], json!({})).says(403, "forbidden", "share");
        maker.try_share("areas/p1", &["read"], json!({})).is(404);
        maker.try_share(&scope_of(&own), &["read"], json!({"subject": "bob"})).says(
            403,
            "forbidden",
            "subject",
        );
        let share = maker.share(&scope_of(&document), &["read"], json!({}));
        maker.patch(&url_of(&share), json!({"can": ["read", "delete"]})).says(403, "forbidden", "delete");
        server.share(&scope_of(&own), &["read"], json!({"subject": "bob"}));
        assert_eq!(each(&maker.all(&format!("{T}/shares?"), 1), "subject"), ["ann"]);

        let visitor = server.visit(&share);
        server.request("PUT", &format!("{A}/entries/{document}/content")).bytes("second").send().is(200);
        server.move_to(&document, &server.folder(&own, "deeper")).is(200);
        assert_eq!(visitor.read(&document).text(), "second");
        for beyond in ["", &foreign] {
            server.move_to(&document, beyond).is(200);
            assert_eq!([visitor.read(&document).status, server.knock(&share, "").status], [404; 2]);
        }
        server.bin(&document);
        assert_eq!(each(&maker.all(&format!("{T}/shares?"), 1), "state"), ["asleep"]);
        maker.delete(&url_of(&share)).is(204);
    }

    fn a_visitor_gets_a_records_files_and_not_its_data_or_its_users(d: Deployment) {
        let server = d.serve();
        server.acting_for("architect").attach(R, "file", "a.txt", "a");
        server.patch(R, json!({"data": {"salary": 5}})).is(200);
        let visitor = server.visitor("records/job/42", &["read", "write"]);
        let told = visitor
            .patch(R, json!({"files": {"extra": [{"upload": visitor.stage("b.txt", "b")}]}}))
            .is(200)
            .text();
        assert!(told.contains("a.txt") && !told.contains("salary") && !told.contains("architect"), "{told}");
        visitor.patch(R, json!({"data": {"salary": 9}})).says(403, "forbidden", "data");
    }

    fn bad_terms_are_refused_by_name(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"resume": {}}));
        let document = scope_of(&server.document("", "a", "a"));
        server
            .patch(&format!("{T}/settings"), json!({"shares.max_days": 7, "shares.require_password": true}))
            .is(200);
        for (scope, can, mut terms, field) in [
            ("areas", "read", json!({}), "scope"),
            (&scope_of(&uuid::Uuid::nil().to_string()), "read", json!({}), "scope"),
            ("records/job/42/fields/resmue", "read", json!({}), "scope"),
            ("areas/p1", "purge", json!({}), "can"),
            ("areas/p1", "delete", json!({}), "can"),
            ("areas/p1", "share", json!({}), "can"),
            (&document, "add", json!({}), "can"),
            ("areas/p1", "read", json!({"expires_at": in_days(-1)}), "expires_at"),
            ("areas/p1", "read", json!({"expires_at": in_days(8)}), "expires_at"),
            ("areas/p1", "read", json!({"max_downloads": 0}), "max_downloads"),
            ("areas/p1", "read", json!({"password": null}), "password"),
            ("areas/p1", "read", json!({"password": ""}), "password"),
        ] {
            terms.as_object_mut().unwrap().entry("password").or_insert("p".into());
            assert_eq!(
                server.try_share(scope, &[can], terms.clone()).json(422)["field"],
                field,
                "{scope} {terms}"
            );
        }
        let share = server.share("records/job/42/fields/resume", &["read"], json!({"password": "p"}));
        assert!((in_days(6)..in_days(8)).contains(&text(&share["expires_at"])));
        assert_eq!(server.all(&format!("{T}/shares?"), 9).as_array().unwrap().len(), 1);
    }

    fn a_download_counts_once_for_a_visit_and_one_visit_gets_the_last(d: Deployment) {
        let (server, replica) = (d.serve(), d.postgres.is_some().then(|| d.serve().unaudited()));
        let [a, b, c] = ["a", "b", "c"].map(|name| server.document("", name, "0123456789"));
        let share = server.share("areas/p1", &["read"], json!({"max_downloads": 2}));
        let first = server.visit(&share);
        let range = |client: &Client, entry: &str| {
            client
                .request("GET", &format!("{A}/entries/{entry}/content"))
                .header("Range", "bytes=2-3")
                .send()
                .status
        };
        first.request("HEAD", &format!("{A}/entries/{c}/content")).send().is(200);
        first.post(&format!("{A}/archive/links"), json!({})).says(403, "share_limit", "only 2 left");
        first.get(&format!("{A}/archive")).is(403);
        assert_eq!([range(&first, &a), range(&first, &a), first.read(&a).status], [206, 206, 200]);

        let rivals = [0, 1, 2, 3]
            .map(|index| replica.as_ref().filter(|_| index % 2 == 0).unwrap_or(&server).visit(&share));
        let mut statuses = std::thread::scope(|scope| {
            rivals.each_ref().map(|rival| scope.spawn(|| range(rival, &b))).map(|run| run.join().unwrap())
        });
        let winner = &rivals[statuses.iter().position(|status| *status == 206).unwrap()];
        statuses.sort();
        assert!(statuses[1] >= 400, "{statuses:?}");

        d.advance(HOUR);
        winner.read(&b).is(401);
        let renewed = winner.with(&text(
            &winner.post(&format!("{}/token", text(&share["url"])), json!({})).json(201)["token"],
        ));
        assert_eq!([renewed.read(&b).status, renewed.read(&c).status], [200, 403]);
        assert_eq!(server.get(&url_of(&share)).json(200)["downloads"], 2);
    }

    fn visitors_share_their_room_and_not_their_uploads(d: Deployment) {
        let server = d.serve();
        let share = server.share("areas/p1", &["add"], json!({"max_bytes": 6, "max_total_bytes": 10}));
        let (ann, bob) = (server.visit(&share), server.visit(&share));
        ann.try_document("", "large", "1234567").problem(413, "file_too_large");
        let upload = ann.stage("staged", "123456");
        bob.send_bytes(&format!("{A}/documents?upload={upload}"), "").is(404);
        bob.try_document("", "over", "12345").says(403, "share_limit", "10 bytes");
        bob.tus_creation("", "over", 5).send().problem(403, "share_limit");
        d.advance(HOUR);
        let ann = ann
            .with(&text(&ann.post(&format!("{}/token", text(&share["url"])), json!({})).json(201)["token"]));
        ann.send_bytes(&format!("{A}/documents?upload={upload}"), "").is(201);
        ann.document("", "fits", "1234");
        ann.try_document("", "full", "1").is(403);
        let counts = server.get(&url_of(&share)).json(200);
        assert_eq!([&counts["uploads"], &counts["uploaded_bytes"], &counts["visits"]], [2, 10, 2]);
        assert!(server.events("type=entry.created").iter().all(|event| event["share"]["id"] == share["id"]));

        d.sql("UPDATE shares SET entries = 9999");
        ann.folder("", "last");
        ann.try_folder("", "one more").says(403, "share_limit", "is full");

        let open = server.share("areas/p1", &["add"], json!({}));
        let late = server.visit(&open);
        d.overtake(
            "write.before_commit",
            || late.try_document("", "late", "x"),
            || server.delete(&url_of(&open)),
        )
        .0
        .is(404);
        assert_eq!(server.tree(), ["last/", "fits=1234", "staged=123456"]);
    }

    fn wrong_passwords_are_counted_across_replicas(d: Deployment) {
        let (server, replica) = (d.serve(), d.postgres.is_some().then(|| d.serve().unaudited()));
        let [share, other] =
            [0; 2].map(|_| server.share("areas/p1", &["read"], json!({"password": "right"})));
        let inside = server.with(&text(&server.knock(&share, "right").json(201)["token"]));
        for guess in 0..10 {
            replica.as_ref().filter(|_| guess % 2 == 0).unwrap_or(&server).knock(&share, "wrong").is(401);
        }
        let wait: u64 = server.knock(&share, "right").is(429).header("retry-after").parse().unwrap();
        server.knock(&other, "right").is(201);
        inside.post(&format!("{}/token", text(&share["url"])), json!({})).is(201);
        d.advance(wait);
        server.knock(&share, "right").is(201);
    }
);
