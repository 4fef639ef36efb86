//! One action on many entries. `area_model` plays moves, binnings and purges at random.

use crate::support::*;

on_both!(
    fn a_folder_and_what_was_binned_out_of_it_come_back_in_any_order(d: Deployment) {
        let server = d.serve();
        let a = server.folder("", "A");
        let b = server.folder(&a, "B");
        let x = server.document(&b, "x", "x");
        for order in [[&a, &b, &x], [&a, &x, &b], [&b, &a, &x], [&b, &x, &a], [&x, &a, &b], [&x, &b, &a]] {
            for id in [&x, &b, &a] {
                server.bin(id);
            }
            assert!(each(&server.batch("restore", &order, None).json(200)["items"], "id").iter().eq(order));
            assert_eq!(
                (server.tree(), server.binned()),
                (vec!["A/".into(), "A/B/".into(), "A/B/x=x".into()], vec![])
            );
        }
        let into = server.folder("", "into");
        for id in [&x, &a] {
            server.bin(id);
        }
        server.batch("restore", &[&x, &b, &a], Some(&into)).is(200);
        assert_eq!(server.tree().last().unwrap(), "into/A/B/x=x");

        server.bin(&x);
        let restore = |parent: Value| server.post(&format!("{A}/bin/{x}/restore"), json!({"parent": parent}));
        assert_eq!(restore(json!(x)).json(404)["field"], "parent");
        assert_eq!(restore(json!(into)).json(200)["parent"], into);
    }

    fn one_bad_entry_is_named_and_changes_nothing(d: Deployment) {
        let server = d.serve();
        let (folder, unknown) = (server.folder("", "f"), uuid::Uuid::nil().to_string());
        let [good, clashing, binned] =
            ["good", "taken", "binned"].map(|name| server.document("", name, name));
        server.document(&folder, "TAKEN", "x");
        server.bin(&binned);
        let (before, start) = ((server.tree(), server.binned()), server.now());
        for (action, entries, parent, status) in [
            ("move", [&good, &clashing], Some(&*folder), 409),
            ("move", [&good, &folder], Some(&*folder), 409),
            ("copy", [&good, &binned], Some(&*folder), 404),
            ("bin", [&good, &unknown], None, 404),
            ("restore", [&binned, &good], None, 404),
            ("purge", [&binned, &good], None, 404),
        ] {
            assert_eq!(
                server.batch(action, &entries, parent).json(status)["field"],
                "entries[1]",
                "{action}"
            );
        }
        assert_eq!(server.batch("move", &[&good], None).json(422)["field"], "parent");
        server.batch("bin", &[&good; 1001], None).says(422, "invalid_value", "at most 1000");
        server.batch("erase", &[&good], None).says(400, "malformed", "`action`");
        assert_eq!(
            ((server.tree(), server.binned()), server.story(&format!("after={start}"))),
            (before, vec![])
        );
        server.batch("bin", &[&good; 1000], None).is(200);
    }

    fn a_copy_takes_folders_with_their_metadata_once(d: Deployment) {
        let server = d.serve();
        let folder = server.folder("", "f");
        let inner = server.folder(&folder, "inner");
        let [deep, beside] = [&inner, &folder].map(|parent| server.document(parent, "a.txt", "a"));
        for id in [&inner, &deep] {
            server.patch(&format!("{A}/entries/{id}"), json!({"metadata": {"of": id}})).is(200);
        }
        let batch = json!({"action": "copy", "entries": [beside, folder], "parent": null});
        let copy = |client: &Client| {
            client
                .request("POST", &format!("{A}/batch"))
                .header("Idempotency-Key", "k")
                .json(batch.clone())
                .send()
        };
        for lacking in ["read", "add"] {
            copy(&server.token("u", &["areas"], &[lacking])).is(403);
        }
        let token = server.token("u", &["areas"], &["read", "add"]);
        assert_eq!(copy(&token).json(200), copy(&token).json(200));
        assert_eq!(server.tree()[4..], ["f (2)/", "f (2)/inner/", "f (2)/inner/a.txt=a", "f (2)/a.txt=a"]);
        let metadata =
            |path| server.get(&format!("{A}/paths/f (2)/{path}")).json(200)["metadata"]["of"].clone();
        assert_eq!([metadata("inner"), metadata("inner/a.txt")], [json!(inner), json!(deep)]);
        server.patch(&format!("{T}/settings"), json!({"quota.bytes": 5})).is(200);
        server.batch("copy", &[&folder], Some(&inner)).problem(507, "quota_exceeded");
        assert_eq!(server.tree().len(), 8);
        let first = copy(&token).json(200);
        server.bin(&folder);
        assert_eq!(copy(&token).json(200), first);
        let target = server.folder("", "target");
        server.batch("copy", &[&folder], Some(&target)).is(404);
        let large = server.document("", "large", "");
        server.patch(&format!("{T}/settings"), json!({"quota.bytes": null})).is(200);
        server.replace(&large, "too long").is(200);
        server.set("files.max_bytes", 2);
        assert_eq!(
            server.batch("copy", &[&text(&first["items"][0]["id"]), &large], Some(&target)).json(413)["field"],
            "entries[1]"
        );
    }
);

#[test]
fn a_copy_takes_a_thousand_documents_and_no_more() {
    let server = Deployment::local().serve();
    let (folder, one_more) = (server.folder("", "many"), server.document("", "one more", "x"));
    server.many_documents("many", 1000);
    server.batch("copy", &[&folder, &one_more], Some("")).says(422, "too_many_files", "1000 documents");
    server.batch("copy", &[&folder], Some("")).is(200);
    assert_eq!(server.bytes_used(), 2001);
}
