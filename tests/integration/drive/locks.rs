//! Locks: across servers, against the HTTP API, and through a save.

use crate::support::*;

on_both! {
    fn a_lock_keeps_every_other_change_out_until_it_ends(deployment: Deployment) {
        let server = deployment.serve();
        let (folder, other) = (server.folder("", "f"), server.folder("", "g"));
        let id = server.document(&folder, "a.txt", "one");
        let [ann, bob] = ["ann", "bob"].map(|it| server.token(it, &["areas/p1"], &["read", "write", "delete"]).secret);
        let lock = server.with(&ann).drive().lock("f/a.txt");
        server.stop();

        let server = deployment.serve();
        let (ann, bob) = (server.with(&ann).drive(), server.with(&bob));
        for refused in [
            server.replace(&id, "two"),
            server.send_bytes(&format!("{A}/documents?path=f&name=a.txt&on_conflict=replace"), "two"),
            server.rename(&id, "b.txt"),
            server.move_to(&folder, &other),
            server.patch(&format!("{A}/entries/{id}"), json!({"metadata": {"a": 1}})),
            server.delete(&format!("{A}/entries/{folder}")),
            server.delete(&format!("{A}/entries/{id}?permanent=true")),
            server.batch("bin", &[&other, &id], None),
        ] {
            refused.says(423, "locked", "break the lock with a key");
        }
        ann.put("f/a.txt", "two").refuses(423, "locked");
        bob.drive().request("PUT", "f/a.txt").header("If", &lock).bytes("two").send().refuses(423, "locked");
        bob.drive().try_lock("f/a.txt").send().is(423);
        bob.drive().try_lock("f").send().is(423);
        bob.drive().unlock("f/a.txt", &lock).refuses(403, "someone else");
        assert!(bob.drive().properties("f/a.txt")["lockdiscovery"].contains("ann"));
        let visitor = server.mount(&server.share(&scope_of(&folder), &["read"], json!({})), "");
        assert!(!visitor.properties("a.txt")["lockdiscovery"].contains("ann"));

        // Its holder, its neighbours and its readers go on.
        ann.request("PUT", "f/a.txt").header("If", &lock).bytes("two").send().is(204);
        server.bin(&server.document(&folder, "b.txt", "beside it"));
        server.rename(&other, "h").is(200);
        assert_eq!(bob.read(&id).is(200).text(), "two");

        let listed = server.get(&format!("{A}/locks")).json(200);
        assert_eq!([&listed["items"][0]["entry"], &listed["items"][0]["held_by"]], [&id, "ann"]);
        bob.delete(&format!("{A}/entries/{id}/locks")).is(403);
        server.delete(&format!("{A}/entries/{folder}/locks")).is(204);
        ann.request("PUT", "f/a.txt").header("If", &lock).bytes("late").send().refuses(412, "a lock has ended");
        server.drive().unlock("f/a.txt", &ann.lock("f/a.txt")).is(204);
        server.replace(&id, "three").is(200);

        let lock = format!("({})", ann.try_lock("f").header("Timeout", "Second-600").send().is(200).header("lock-token"));
        deployment.advance(9 * MINUTE);
        let renewed = ann.request("LOCK", "f/a.txt").header("If", &lock).header("Timeout", "Second-600").send().is(200).text();
        assert!(renewed.contains("Second-600") && renewed.contains("<D:href>/dav/acme/p1/f/<"), "{renewed}");
        deployment.advance(9 * MINUTE);
        server.try_document(&folder, "c.txt", "new").problem(423, "locked");
        deployment.advance(2 * MINUTE);
        server.document(&folder, "c.txt", "new");
        server.cleanup();
        assert_eq!(deployment.count("locks"), 0);
    }

    fn a_lock_that_comes_during_an_upload_still_refuses_it(deployment: Deployment) {
        let server = deployment.serve();
        let id = server.document("", "a.txt", "one");
        let (upload, _) = deployment.overtake("write.before_commit", || server.replace(&id, "two"), || server.drive().lock("a.txt"));
        upload.problem(423, "locked");
        server.delete(&format!("{A}/locks")).is(204);
        assert_eq!(server.tree(), ["a.txt=one"]);
    }

    fn a_lock_stays_with_its_document_through_a_save(deployment: Deployment) {
        let server = deployment.serve();
        let id = server.document("", "a.docx", "one");
        let drive = server.token("ann", &["areas/p1"], &["read", "write"]).drive();
        let lock = drive.lock("a.docx");
        drive.put("~$a.docx", "ann").is(201);
        drive.put("~tmp1", "two").is(201);
        drive.rename("a.docx", "~tmp2").is(423);
        drive.transfer("MOVE", "a.docx", "~tmp2").header("If", &lock).send().is(201);
        drive.transfer("MOVE", "~tmp1", "a.docx").header("If", &lock).send().is(201);
        drive.send("DELETE", "~tmp2").is(204);
        server.acting_for("ann").replace(&id, "three").is(423);

        // A client that takes it for gone, as the RFC says, asks for another.
        let second = drive.lock("a.docx");
        drive.unlock("a.docx", &lock).is(409);
        // After an ordinary rename it is gone.
        drive.transfer("MOVE", "a.docx", "b.docx").header("If", &second).send().is(201);
        assert_eq!(server.replace(&id, "three").json(200)["version"], 3);
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn of_many_who_ask_two_replicas_for_a_lock_one_gets_it() {
    let deployment = Deployment::scaled();
    let (first, second) = (deployment.serve(), deployment.serve().unaudited());
    let drives = [first.drive(), second.drive()];
    let mut statuses: Vec<u16> = std::thread::scope(|scope| {
        let asking: Vec<_> = drives
            .iter()
            .cycle()
            .take(8)
            .map(|it| scope.spawn(|| it.try_lock("new.txt").send().status))
            .collect();
        asking.into_iter().map(|it| it.join().unwrap()).collect()
    });
    statuses.retain(|status| *status != 423);
    assert!(matches!(statuses[..], [200 | 201]), "{statuses:?}");
    assert_eq!(second.tree(), ["new.txt="]);
}
