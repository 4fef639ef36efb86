//! Credentials that cannot read: they hand files in, and learn nothing of what is there.

use crate::support::*;

#[track_caller]
fn assert_silent_on(reply: Reply, status: u16, secrets: &[&str]) -> Value {
    let told = reply.text();
    assert!(secrets.iter().all(|secret| !told.contains(secret)), "{told}");
    reply.json(status)
}

on_both!(
    fn a_replay_tells_no_more_than_its_credential_may_read(d: Deployment) {
        let server = d.serve();
        server.attach(R, "review", "secret.txt", "secret");
        let save = |client: &Client, key: &str, body: &Value| {
            client.request("PATCH", R).header("Idempotency-Key", key).json(body.clone()).send()
        };
        let (data, key) = (json!({"data": {"salary": 1}}), server.acting_for("u7"));
        let first = save(&key, "k", &data).json(200);
        let narrow = server.token("u7", &["records/job/42/fields/resume"], &["write"]);
        assert_silent_on(save(&narrow, "k", &data), 404, &["salary", "secret"]);
        assert_silent_on(
            save(&server.token("u7", &["records"], &["write"]), "k", &data),
            422,
            &["salary", "secret"],
        );
        assert_eq!(save(&key, "k", &data).json(200), first);
        assert_eq!(save(&server.token("u7", &["records"], &["read", "write"]), "k", &data).json(200), first);

        let clear = json!({"files": {"resume": [{"upload": narrow.stage("cv.txt", "cv")}]}});
        let renewed = server.token("u7", &["records/job/42/fields/resume"], &["write"]);
        assert_eq!(save(&narrow, "own", &clear).json(200), save(&renewed, "own", &clear).json(200));

        let (folder, beside) = (server.folder("", "a"), server.folder("", "b"));
        server.document(&folder, "x.txt", "taken");
        let add = |client: &Client| {
            client
                .request("POST", &format!("{A}/documents?parent={folder}&name=x.txt"))
                .header("Idempotency-Key", "k")
                .bytes("x")
                .send()
        };
        let entry = text(&add(&key).json(201)["items"][0]["id"]);
        assert_silent_on(add(&server.token("u7", &[&scope_of(&beside)], &["read", "write"])), 404, &[&entry]);
        assert_silent_on(add(&server.token("u7", &["areas/p1"], &["add"])), 422, &[&entry, "(2)"]);
    }

    fn without_read_no_answer_tells_of_anothers_file(d: Deployment) {
        let server = d.serve();
        let [entry, other] = ["plan.txt", "other.txt"]
            .map(|name| server.acting_for("architect").document("", name, "drawing"));
        let file = server.entry(&entry)["file"].clone();
        let (id, hash) = (text(&file["id"]), text(&file["blake3"]));
        let (writer, facts) =
            (server.token("u7", &["areas", "records"], &["write"]), [&*id, &*hash, "architect", "size"]);
        let guess = |client: &Client| {
            client.send_bytes(&format!("{A}/documents?name=PLAN.txt&on_conflict=fail"), "x")
        };
        for clash in [
            guess(&writer),
            writer.try_folder("", "PLAN.txt"),
            writer.rename(&other, "PLAN.txt"),
            writer.send_bytes(&format!("{A}/documents?name=a&path=PLAN.txt"), "x"),
        ] {
            assert_silent_on(clash, 409, &[&entry, "plan.txt", "document"]);
        }
        assert_eq!(
            guess(&server.token("u7", &["areas"], &["read", "write"])).json(409)["existing_id"],
            entry
        );

        let url = format!("{A}/entries/{entry}");
        assert_eq!(assert_silent_on(writer.patch(&url, json!({})), 200, &facts)["name"], "");
        server.bin(&entry);
        assert_silent_on(writer.restore(&entry), 200, &[&facts[..], &["plan"]].concat());
        let replace = |tag: &str| {
            writer.request("PUT", &format!("{url}/content")).header("If-Match", tag).bytes("new").send()
        };
        assert_eq!(replace(&format!("\"{hash}\"")).json(403), replace("\"0\"").json(403));
        let own = assert_silent_on(
            writer.request("PUT", &format!("{url}/content")).bytes("new").send(),
            200,
            &[&id, "plan"],
        );
        replace(&format!("\"{}\"", text(&own["file"]["blake3"]))).is(200);

        let kept = server.acting_for("architect").attach(R, "file", "secret.txt", "drawing");
        let facts = [&*hash, "architect", "secret"];
        assert_silent_on(writer.patch(R, json!({"files": {"file": [{"keep": kept}]}})), 200, &facts);
        assert_silent_on(writer.patch(&format!("{R}/files/{kept}"), json!({"name": "b.txt"})), 200, &facts);
    }

    fn add_makes_new_things_and_settles_a_clash_in_silence(d: Deployment) {
        let server = d.serve();
        let (taken, folder) = (server.document("", "a.txt", "old"), server.folder("", "f"));
        let adder = server.token("u7", &["areas/p1"], &["add"]);
        let send = |query: &str| adder.send_bytes(&format!("{A}/documents?{query}"), "new");
        for query in
            ["name=a.txt", "name=a.txt&on_conflict=fail", "name=a.txt&path=a.txt", "name=a.txt&path=f"]
        {
            let answer = assert_silent_on(send(query), 201, &[&taken, &folder, "(2)", "(3)"]);
            assert_eq!([&answer["items"][0]["name"], &answer["items"][0]["file"]["name"]], ["a.txt"; 2]);
        }
        assert_eq!(assert_silent_on(adder.try_folder("", "f"), 201, &[&folder])["name"], "f");
        assert_eq!(
            send("name=a.txt&on_conflict=replace").json(403),
            send("name=free.txt&on_conflict=replace").json(403)
        );
        let tree = [
            "a.txt (2)/",
            "a.txt (2)/a.txt=new",
            "f/",
            "f/a.txt=new",
            "f (2)/",
            "a (2).txt=new",
            "a (3).txt=new",
            "a.txt=old",
        ];
        assert_eq!(server.tree(), tree);
    }

    fn add_never_replaces_a_single_file(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"resume": {"max_files": 1}, "extras": {}}));
        let adder = server.token("u7", &["records/job/42"], &["add"]);
        let first = adder.attach(R, "resume", "first.txt", "first");
        assert_silent_on(adder.try_attach(R, "resume", "second.txt", "second"), 422, &[&first, "first"]);
        adder
            .send_bytes(&format!("{R}/files?field=extras&upload={}", adder.stage("staged.txt", "s")), "")
            .is(201);
        adder.send_bytes(&format!("{R}/files?field=extras&copy={first}"), "").is(403);
        assert_eq!([server.names(R, "resume"), server.names(R, "extras")], [["first.txt"], ["staged.txt"]]);
        let can = |client: &Client| client.get(&format!("{T}/caller")).json(200)["can"].clone();
        assert_eq!(
            [can(&adder), can(&server.token("u7", &[], &["write"]))],
            [json!(["add"]), json!(["write"])]
        );
    }
);
