//! Kills a real server at each step of each operation, starts it again, and checks the promises.
//! The audit at the end of each round finds any byte that is missing, wrong or left over.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use crate::support::fixtures::*;
use crate::support::*;

/// Sends a request that must run into `point`, and returns the restarted server.
#[track_caller]
fn crash_at(d: &Deployment, server: Server, point: &str, request: impl FnOnce(&Client) -> Request) -> Server {
    d.arm(point, "crash");
    assert!(request(&server).try_send().is_none(), "{point} was not reached");
    assert_eq!(server.wait().signal(), Some(9));
    d.disarm(point);
    let restarted = d.serve();
    let markers: Vec<String> = d.stored().into_keys().filter(|key| key.contains('.')).collect();
    assert_eq!((markers, &restarted.status()["needs_review"]), (vec![], &json!(false)), "after {point}");
    restarted
}

fn cleanup(client: &Client) -> Request {
    client.request("POST", "/v1/admin/cleanup")
}

on_both!(
    fn during_an_upload(d: Deployment) {
        let large = noise(9 << 20, 1);
        let steps = [
            "write.recorded",
            "write.streamed",
            "write.synced",
            "write.before_commit",
            "write.committed",
            "write.promoted",
        ];
        for (step, point) in steps.into_iter().enumerate() {
            let (server, record) = (d.serve(), format!("{T}/records/job/{step}"));
            server.declare("job", json!({"resume": {"max_files": 1}, "photos": {}}));
            server.attach(&record, "resume", "old.pdf", PDF);
            let parts = [("resume", "new.bin", &large[..]), ("photos", "a.png", PNG)];
            let server = crash_at(&d, server, point, |client| {
                client.request("POST", &format!("{record}/files")).form(&parts)
            });
            let committed = step >= 4;
            assert!(
                server.get(&format!("{record}/fields/resume/content")).is(200).body
                    == if committed { &large[..] } else { PDF },
                "{point}"
            );
            assert_eq!(
                server.names(&record, "photos").len(),
                usize::from(committed),
                "all or nothing at {point}"
            );
        }
    }

    fn during_a_permanent_delete(d: Deployment) {
        for (step, point) in
            ["erase.leased", "erase.quarantined", "erase.committed", "store.purge", "cleanup.moved"]
                .into_iter()
                .enumerate()
        {
            let (server, record) = (d.serve(), format!("{T}/records/job/{step}"));
            let files = ["a", "b"].map(|name| server.attach(&record, "file", name, name));
            let server = crash_at(&d, server, point, |client| {
                client.request("DELETE", &format!("{record}?permanent=true"))
            });
            if step < 2 {
                assert_eq!(
                    files.each_ref().map(|file| server.content(&record, file)),
                    [b"a", b"b"],
                    "{point}"
                );
            } else {
                assert_eq!(server.get(&record).json(200)["revision"], 0, "{point}");
                d.advance(3 * MINUTE);
                server.cleanup();
                assert_eq!(files.map(|file| d.place_of(&file)), ["", ""], "{point}");
            }
        }
    }

    fn during_a_save(d: Deployment) {
        let steps = [
            "write.recorded",
            "write.copied",
            "write.before_commit",
            "write.committed",
            "write.promoted",
            "store.purge",
        ];
        for (step, point) in steps.into_iter().enumerate() {
            let (server, record) = (d.serve(), format!("{T}/records/job/{step}"));
            let (old, upload) = (server.attach(&record, "file", "old", "old"), server.stage("new", "new"));
            let body = json!({"data": {"saved": true}, "files": {"file": [{"upload": upload}, {"copy": old, "name": "copy"}]}});
            let save = |client: &Client| {
                client.request("PATCH", &record).header("Idempotency-Key", "k").json(body.clone())
            };
            let server = crash_at(&d, server, point, save);
            let committed = step >= 3;
            assert_eq!(server.get(&record).json(200)["data"].is_object(), committed, "{point}");
            assert_eq!(
                server.names(&record, "file"),
                if committed { vec!["new", "copy"] } else { vec!["old"] }
            );
            server.get(&format!("{T}/uploads/{upload}")).is(if committed { 404 } else { 200 });
            assert_eq!(
                save(&server).send().json(200)["revision"],
                2,
                "the retry takes effect once after {point}"
            );
        }
    }

    fn during_a_retirement_and_a_discard(d: Deployment) {
        for (point, move_point) in [
            ("cleanup.swept", None),
            ("cleanup.decided", None),
            ("store.relocate", Some("store.purge")),
            ("cleanup.moved", None),
        ] {
            let server = d.serve();
            let (kept, file) =
                (server.attach(R, "kept", "a", "kept"), server.attach(R, "file", "b", "deleted"));
            server.delete(&format!("{R}/files/{file}")).is(204);
            let server = crash_at(&d, server, point, cleanup);
            d.advance(3 * MINUTE);
            server.cleanup();
            assert_eq!([d.state_of(&file), d.place_of(&file)], ["retired", "deleted"], "{point}");

            d.advance(31 * DAY);
            let server = crash_at(&d, server, move_point.unwrap_or(point), cleanup);
            d.advance(3 * MINUTE);
            server.cleanup();
            assert_eq!([d.state_of(&file), d.place_of(&file)], ["discarded", ""], "{point}");
            assert_eq!(server.content(R, &kept), b"kept");
        }
    }

    fn during_the_erasure_of_a_tenant(d: Deployment) {
        for point in [
            "tenant.closed",
            "tenant.unlinked",
            "tenant.given_up",
            "store.purge",
            "cleanup.moved",
            "tenant.emptied",
        ] {
            let (server, neighbour) = (d.serve(), "/v1/tenants/other/records/job/42");
            let kept = server.attach(neighbour, "file", "kept", "kept");
            let doomed = [server.attach(R, "file", "a", "a"), server.stage("b", "b")];
            let server = if point == "tenant.closed" {
                crash_at(&d, server, point, |client| client.request("DELETE", T))
            } else {
                server.delete(T).is(202);
                crash_at(&d, server, point, cleanup)
            };
            server.try_attach(R, "file", "late", "late").problem(409, "tenant_erasing");
            d.advance(3 * MINUTE);
            assert_eq!(server.cleanup()["tenants_erased"], 1, "{point}");
            assert_eq!(doomed.map(|file| d.place_of(&file) + &d.state_of(&file)), ["", ""], "{point}");
            assert_eq!(server.content(neighbour, &kept), b"kept");
        }
    }

    fn while_pairing_with_the_store(d: Deployment) {
        for point in ["pair.pending", "pair.adopted"] {
            let d = d.fresh();
            d.arm(point, "crash");
            assert!(d.start(&mut d.command(&["serve"])).is_none());
            d.disarm(point);
            d.serve().attach(R, "file", "a", "a");
        }
    }
);

#[test]
fn during_reconciliation() {
    for point in [
        "reconcile.decided",
        "store.relocate",
        "store.purge",
        "store.remove",
        "reconcile.settled",
        "reconcile.scanned",
    ] {
        let d = Deployment::local();
        let server = d.serve();
        let [unpromoted, quarantined, erased] =
            ["a", "b", "c"].map(|name| server.attach(R, "file", name, name));
        let path = |file: &str| d.stored_path(&d.keys_of(file)[0]);
        let (first, second, third) = (path(&unpromoted), path(&quarantined), path(&erased));
        server.delete(&format!("{R}/files/{erased}?permanent=true")).is(204);
        d.arm("write.synced", "crash");
        assert!(server.request("POST", &format!("{R}/files?name=d")).bytes("d").try_send().is_none());
        server.wait();
        d.disarm("write.synced");
        fs::rename(&first, first.with_extension("uploading")).unwrap();
        fs::rename(&second, second.with_extension("deleting")).unwrap();
        fs::write(third.with_extension("deleting"), "c").unwrap();
        fs::write(
            first.with_file_name(format!("{}{}.uploading", &unpromoted[..24], "0".repeat(12))),
            "no row",
        )
        .unwrap();

        d.arm(point, "crash");
        assert!(d.start(&mut d.command(&["serve"])).is_none(), "{point} was not reached");
        d.disarm(point);
        let server = d.serve();
        assert_eq!([server.content(R, &unpromoted), server.content(R, &quarantined)], [b"a", b"b"]);
        assert_eq!(d.stored().len(), 2, "{point}");
    }
}
