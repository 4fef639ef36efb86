//! A purge of more than one batch vanishes at once, and is finished whatever happens.

use crate::support::*;

/// `top/` with 260 documents and `top/sub/deep` among them. Returns the ids of `top`, and of some beneath it.
fn large_folder(server: &Client) -> (String, Vec<String>) {
    let top = server.folder("", "top");
    let mut beneath = server.many_documents("top", 260).split_off(240);
    beneath.push(server.document(&server.folder(&top, "sub"), "deep", "deep"));
    (top, beneath)
}

#[track_caller]
fn assert_vanished(server: &Client, d: &Deployment, entries: &[String]) {
    assert!(d.count("entries WHERE kind = 'document'") > 1, "it is not finished");
    for entry in entries {
        server.get(&format!("{A}/entries/{entry}/content")).is(404);
        server.restore(entry).is(404);
    }
    assert_eq!(server.all(&format!("{A}/entries?q=9"), 9), json!([]));
    let left = &d.sql("SELECT file_id FROM entries WHERE kind = 'document' AND name <> 'kept'")[0][0];
    let token = server.token("u7", &["areas"], &["read", "write"]);
    token.request("POST", &format!("{T}/areas/other/documents?copy={left}")).send().is(404);
}

on_both!(
    fn a_purge_that_is_cut_by_a_crash_has_vanished_and_is_finished(d: Deployment) {
        for (route, is_binned, end) in [
            ("/bin/TOP", true, "retired"),
            ("/bin", true, "retired"),
            ("/entries/TOP?permanent=true", false, "discarded"),
        ] {
            let d = d.fresh();
            let server = d.serve();
            let (top, beneath) = large_folder(&server);
            server.document("", "kept", "kept");
            is_binned.then(|| server.bin(&top));
            d.arm("area.between_batches", "crash");
            assert!(
                server.request("DELETE", &(A.to_owned() + &route.replace("TOP", &top))).try_send().is_none()
            );
            server.wait();
            d.disarm("area.between_batches");
            let drain = d.run(&["drain", "--json"]).json(3);
            assert_eq!((&drain["drained"], &drain["unfinished"]), (&json!(false), &json!(1)));

            let server = d.serve();
            assert_vanished(&server, &d, &beneath);
            assert_eq!((server.tree(), server.binned()), (vec!["kept=kept".into()], vec![]));
            server.bin(&server.folder("", "top"));
            server.cleanup();
            assert_eq!((server.binned(), d.count("entries")), (vec!["top".into()], 2), "{route}");
            assert_eq!(d.count(&format!("files WHERE state = '{end}'")), 261, "{route}");
        }
    }

    fn a_bin_of_many_items_and_an_area_vanish_as_a_whole(d: Deployment) {
        let server = d.serve();
        let folders: Vec<String> = (0..260).map(|number| server.folder("", &number.to_string())).collect();
        d.sql("UPDATE entries SET binned_at = 4000000000000, binned_by = 'a fast clock', binned_path = name");
        d.arm("area.between_batches", "fail");
        server.delete(&format!("{A}/bin")).is(204);
        assert_eq!((server.binned().len(), d.count("entries")), (0, 10));
        folders
            .iter()
            .step_by(20)
            .chain(&folders[250..])
            .for_each(|folder| drop(server.restore(folder).is(404)));
        server.bin(&server.folder("", "later"));
        server.cleanup();
        assert_eq!((server.binned(), d.count("entries")), (vec!["later".into()], 1));

        // The name is free at once, and erasing the area reaches what its removal had left.
        let (_, beneath) = large_folder(&server);
        server.delete(A).is(204);
        assert_vanished(&server, &d, &beneath);
        server.document("", "new", "new");
        assert_eq!(server.tree(), ["new=new"]);
        server.delete(&format!("{A}?permanent=true")).is(202);
        server.document("", "newer", "newer");
        server.cleanup();
        assert_eq!((server.tree(), d.stored().len()), (vec!["newer=newer".into()], 1));
    }

    fn an_erasure_under_way_stays_one_when_its_area_is_removed(d: Deployment) {
        let server = d.serve();
        server.bin(&large_folder(&server).0);
        d.arm("area.between_batches", "fail");
        server.delete(&format!("{A}/bin?permanent=true")).is(202);
        server.document("", "kept", "kept");
        server.delete(A).is(204);
        server.cleanup();
        assert_eq!(d.stored().into_values().collect::<Vec<_>>(), [b"kept"]);
    }

    fn a_request_and_the_daily_purge_finish_a_folder_of_several_batches(d: Deployment) {
        let server = d.serve();
        let (top, _) = large_folder(&server);
        server.delete(&format!("{A}/entries/{top}?permanent=true")).is(204);
        assert_eq!((d.count("entries"), d.stored().len()), (0, 0));

        server.bin(&large_folder(&server).0);
        d.advance(91 * DAY);
        let report = server.post("/v1/admin/purge-bin", json!({})).json(200);
        assert_eq!(
            (report, d.count("entries")),
            (json!({"items": 1, "entries": 263, "files": 261, "versions_binned": 0}), 0)
        );
    }
);

#[test]
fn erasing_a_holder_reaches_any_number_of_earlier_files() {
    let d = Deployment::local();
    let server = d.serve();
    let parts = [("f", "a", &b"x"[..]); 100];
    for _ in 0..21 {
        server.send_form(&format!("{R}/files"), &parts).is(201);
        server.delete(R).is(204);
    }
    server.delete(&format!("{R}?permanent=true")).is(202);
    d.advance(1);
    let newer = server.attach(R, "file", "newer", "newer");
    server.delete(R).is(204);
    server.cleanup();
    assert_eq!((d.stored().len(), d.place_of(&newer)), (1, "deleted".into()));
}

#[test]
fn a_small_tenant_is_erased_before_anothers_backlog_is_through() {
    let d = Deployment::local();
    let server = d.serve();
    server.attach("/v1/tenants/small/records/job/1", "file", "a", "a");
    server.many_documents("", 1600);
    server.delete(A).is(204);
    let erase = || {
        server.delete("/v1/tenants/small").is(202);
        d.arm("tenant.emptied", "hold");
    };
    std::thread::scope(|scope| {
        d.arm("cleanup.moved", "hold");
        let round = scope.spawn(|| server.cleanup());
        d.await_hits("cleanup.moved", 1);
        erase();
        d.disarm("cleanup.moved");
        d.await_hits("tenant.emptied", 1);
        let retired = d.count("files WHERE state = 'retired'");
        d.disarm("tenant.emptied");
        assert!(retired < 1600, "{retired}");
        assert_eq!(round.join().unwrap()["tenants_erased"], 1);
    });
}
