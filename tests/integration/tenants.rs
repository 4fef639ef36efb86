use crate::support::*;

const OTHER: &str = "/v1/tenants/other/records/job/42";

on_both!(
    fn tenants_are_found_by_a_part_of_their_names(d: Deployment) {
        let server = d.serve();
        for name in ["acme", "Müller & Co", "muller", "100%"] {
            server.key_for(&format!("/v1/tenants/{}", encode(name)));
        }
        let search = |query: &str| server.get(&format!("/v1/tenants?{query}")).json(200);
        assert_eq!(each(&search("q=%25")["items"], "name"), ["100%"]);
        assert_eq!(search("q=nobody"), json!({"items": [], "next": null}));
        let first = search("q=ULL&limit=1");
        let second = search(&format!("q=ULL&limit=1&cursor={}", text(&first["next"])));
        assert_eq!([&first["items"][0]["name"], &second["items"][0]["name"]], ["Müller & Co", "muller"]);
        assert_eq!(second["next"], Value::Null);

        let id = if d.postgres.is_some() { "gen_random_uuid()" } else { "randomblob(16)" };
        d.sql(&format!(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 10000)
             INSERT INTO tenants (id, name, created_at) SELECT {id}, 'b' || n, 0 FROM numbers"
        ));
        let first = search("q=muller");
        assert_eq!(each(&first["items"], "name"), ["Müller & Co"]);
        assert_eq!(
            each(&search(&format!("q=muller&cursor={}", text(&first["next"])))["items"], "name"),
            ["muller"]
        );
    }

    fn a_rehearsal_names_the_tenants_that_a_quota_would_stop(d: Deployment) {
        let server = d.serve();
        server.attach(R, "file", "a", "12345");
        server.attach(OTHER, "file", "a", "1234567");
        let over = |owner: &str, quota: u64| {
            server.patch(&format!("{owner}/settings?dry_run=true"), json!({"quota.bytes": quota})).json(200)["over_quota"].clone()
        };
        assert_eq!(over(T, 4), json!([{"tenant": "acme", "bytes": 5}]));
        assert_eq!([over(T, 5), over("/v1", 0)], [json!([]), json!([])]);
        assert_eq!(each(&over("/v1", 4), "tenant"), ["other", "acme"]);
        server.patch(&format!("{T}/settings"), json!({"quota.bytes": 100})).is(200);
        assert_eq!(each(&over("/v1", 4), "tenant"), ["other"]);
    }

    fn nothing_of_an_erased_tenant_is_left(d: Deployment) {
        let server = d.serve();
        let kept = server.attach(OTHER, "file", "kept.txt", "kept");
        let (key, token) = (server.key_for(T), server.token("secret-user", &["records"], &["read", "write"]));
        let [retired, detached, _] =
            [1, 2, 3].map(|number| token.attach(R, "file", &format!("secret-{number}"), "secret"));
        server.delete(&format!("{R}/files/{retired}")).is(204);
        server.cleanup();
        server.delete(&format!("{R}/files/{detached}")).is(204);
        token.stage("secret-upload", "secret");
        let resumable = token.begin_tus("secret-resumable", 9);
        token.tus_patch(&resumable, 0, b"secret").is(204);
        let folder = server.folder("", "secret-folder");
        server.document(&folder, "secret-document", "secret");
        server.bin(&folder);
        server
            .request("PATCH", R)
            .header("Idempotency-Key", "k")
            .json(json!({"data": {"secret-data": 1}}))
            .send()
            .is(200);
        server.patch(&format!("{T}/settings"), json!({"quota.bytes": 1000})).is(200);
        server.delete(&format!("{T}/tokens?subject=secret-leaver")).is(204);
        let id = d.sql("SELECT id FROM tenants WHERE name = 'acme'").concat().concat();
        assert!(d.everything().contains("secret-upload") && d.everything().contains(&id));

        server.delete(T).is(202);
        server.delete(T).is(202);
        assert_eq!(server.get(T).json(200)["erasing"]["files_left"], 6);
        assert_eq!((key.get(R).status, token.get(R).status), (401, 401));
        assert_eq!(
            (
                server.get(R).json(200)["revision"].clone(),
                server.get(&format!("{T}/files")).json(200)["items"].clone()
            ),
            (json!(0), json!([]))
        );
        server.try_attach(R, "file", "a", "a").problem(409, "tenant_erasing");
        server.post(&format!("{T}/keys"), json!({})).problem(409, "tenant_erasing");

        assert_eq!(server.cleanup()["tenants_erased"], 1);
        server.get(T).is(404);
        let tables = d.everything();
        assert!(!["secret-", &id].iter().any(|trace| tables.contains(trace)), "{tables}");
        // The one event that tells of the erasure.
        assert_eq!(
            (
                tables.matches("acme").count(),
                d.count("events WHERE type = 'tenant.erased' AND facts LIKE '%acme%'")
            ),
            (1, 1)
        );
        for file in ["data/attache.db", "data/attache.db-wal"] {
            let content = String::from_utf8_lossy(&std::fs::read(d.path(file)).unwrap_or_default())
                .replace("token_secret", "");
            assert_eq!(
                content.split("secret-").nth(1).map(|rest| rest.chars().take(40).collect::<String>()),
                None,
                "{file}"
            );
        }
        assert_eq!(d.stored().into_values().collect::<Vec<_>>(), [b"kept"]);
        assert!(!d.stored_path(&format!("live/{id}")).exists());
        assert_eq!(server.content(OTHER, &kept), b"kept");

        server.attach(R, "file", "new.txt", "new");
        assert_eq!(
            (server.names(R, "file"), server.get(T).json(200)["quota_bytes"].clone()),
            (vec!["new.txt".into()], json!(0))
        );
        assert_eq!((key.get(R).status, token.get(R).status), (401, 401));
    }

    fn an_erasure_waits_for_an_upload_under_way_and_refuses_it(d: Deployment) {
        let server = d.serve();
        let erase = || {
            server.delete(T).is(202);
            server.cleanup()["tenants_erased"].clone()
        };
        let (late, erased) =
            d.overtake("write.streamed", || server.try_attach(R, "file", "late", "late"), erase);
        late.problem(409, "tenant_erasing");
        assert_eq!([erased, server.cleanup()["tenants_erased"].clone()], [0, 1]);
        assert!(d.stored().is_empty());
    }
);
