//! Two operations on one thing, forced into each order.

use crate::support::*;

on_both!(
    fn a_save_and_the_sweep_of_its_upload(d: Deployment) {
        let server = d.serve();
        let save = |upload: &str| server.patch(R, json!({"files": {"file": [{"upload": upload}]}}));
        let expire = |seconds| {
            d.advance(seconds);
            server.cleanup()
        };
        let swept_first = server.stage("a", "a");
        // The upload ends while the save's own lease still runs.
        d.advance(DAY - MINUTE);
        let (refused, _) = d.overtake("write.before_commit", || save(&swept_first), || expire(MINUTE + 1));
        refused.says(404, "not_found", "expired");
        assert_eq!(server.get(R).json(200)["revision"], 0);

        let saved_first = server.stage("b", "b");
        let (saved, _) =
            d.overtake("write.committed", || save(&saved_first), || [expire(2 * DAY), expire(DAY)]);
        saved.is(200);
        assert_eq!(server.get(&format!("{R}/fields/file/content")).body, b"b");
    }

    fn an_upload_and_the_sweep_of_its_lease(d: Deployment) {
        let server = d.serve();
        let sweep = || {
            d.advance(3 * MINUTE);
            server.cleanup()["swept"].clone()
        };
        let (attached, swept) =
            d.overtake("write.committed", || server.try_attach(R, "file", "early", "early"), sweep);
        assert_eq!((attached.status, swept), (201, json!(0)));
        // The heartbeat would renew the lease, so the sweep is given a row whose lease has run out.
        let sweep = || {
            eventually("it is swept", || {
                d.sql("UPDATE files SET due_at = 0 WHERE state = 'preparing'");
                server.cleanup()["swept"] == 1
            })
        };
        let (refused, ()) =
            d.overtake("write.before_commit", || server.try_attach(R, "file", "late", "late"), sweep);
        refused.says(409, "conflict", "Send it again");
        assert_eq!(server.names(R, "file"), ["early"]);
    }

    fn two_saves_of_one_record(d: Deployment) {
        let server = d.serve();
        for (slow, fast) in [("a", "b"), ("b", "a")] {
            let save = |name: &str, etag: &str| {
                let body =
                    json!({"data": {name: true}, "files": {"file": [{"upload": server.stage(name, name)}]}});
                server.request("PATCH", R).header("If-Match", etag).json(body).send()
            };
            server.patch(R, json!({"data": null})).is(200);
            let etag = server.get(R).header("etag").to_owned();
            let (stale, won) = d.overtake("write.before_commit", || save(slow, &etag), || save(fast, &etag));
            assert_eq!(
                (stale.status, won.status, server.names(R, "file")),
                (412, 200, vec![fast.to_owned()])
            );

            let (last, first) = d.overtake("write.before_commit", || save(slow, "*"), || save(fast, "*"));
            assert_eq!(
                (last.status, first.status, server.names(R, "file")),
                (200, 200, vec![slow.to_owned()])
            );
            assert_eq!(
                server.get(R).json(200)["data"],
                json!({"a": true, "b": true}),
                "neither patch is lost"
            );
        }
    }

    fn two_saves_of_one_upload_and_twins_with_one_key(d: Deployment) {
        let server = d.serve();
        let upload = server.stage("a", "a");
        let save = |id: u32| {
            server
                .patch(&format!("{T}/records/job/{id}"), json!({"files": {"file": [{"upload": upload}]}}))
                .status
        };
        assert_eq!(d.overtake("write.before_commit", || save(1), || save(2)), (404, 200));
        let twin = || {
            server
                .request("POST", &format!("{R}/files?name=b"))
                .header("Idempotency-Key", "k")
                .bytes("b")
                .send()
                .json(201)
        };
        let (slow, fast) = d.overtake("write.before_commit", twin, twin);
        assert_eq!((slow, server.names(R, "file").len()), (fast, 1));
    }

    fn two_uploads_at_the_edge_of_the_quota(d: Deployment) {
        let server = d.serve();
        server.set("quota.bytes", 10);
        for (slow, fast) in [("sixsix", "fives"), ("fives", "sixsix")] {
            let upload = |content: &str| {
                server.try_attach(&format!("{T}/records/job/{content}"), "file", "a", content).status
            };
            assert_eq!(d.overtake("write.before_commit", || upload(slow), || upload(fast)), (507, 201));
            assert_eq!(server.get(T).json(200)["usage"]["bytes"], fast.len());
            server.delete(&format!("{T}/records/job/{fast}")).is(204);
        }
        let client: &Client = &server;
        let statuses: Vec<u16> = std::thread::scope(|scope| {
            let upload = |id| {
                scope.spawn(move || {
                    client.try_attach(&format!("{T}/records/job/{id}"), "file", "a", "ab").status
                })
            };
            (0..12).map(upload).collect::<Vec<_>>().into_iter().map(|upload| upload.join().unwrap()).collect()
        });
        assert_eq!([201, 507].map(|status| statuses.iter().filter(|it| **it == status).count()), [5, 7]);
    }

    fn a_consumer_that_wakes_after_its_lease_harms_nothing(d: Deployment) {
        let server = d.serve();
        let file = server.attach(R, "file", "a.txt", "a");
        let reference = d.sql("SELECT * FROM record_files").remove(0);
        server.delete(&format!("{R}/files/{file}")).is(204);
        // While the first consumer sleeps on its verdict to retire, a reference turns up and a second repairs the file.
        let (stale, fresh) = d.overtake(
            "cleanup.decided",
            || server.cleanup(),
            || {
                d.sql(&format!(
                    "INSERT INTO record_files VALUES ('{}', 1, NULL)",
                    reference[..5].join("', '")
                ));
                d.advance(3 * MINUTE);
                server.cleanup()
            },
        );
        assert_eq!([&stale["retired"], &fresh["repaired"]], [0, 1]);
        assert_eq!((d.state_of(&file), server.content(R, &file)), ("attached".into(), b"a".to_vec()));
        d.advance(2 * HOUR);
        assert_eq!(d.run(&["reconcile", "--json"]).json(0)["missing"], 0);
        assert_eq!(d.place_of(&file), "live");

        server.delete(&format!("{R}/files/{file}")).is(204);
        let (stale, erased) = d.overtake(
            "cleanup.decided",
            || server.cleanup(),
            || server.delete(&format!("{T}/files/{file}")).status,
        );
        assert_eq!((&stale["retired"], erased), (&json!(0), 204));
        assert_eq!([d.state_of(&file), d.place_of(&file)], ["discarded", ""]);
    }
);
