//! `attache verify`.

use crate::support::*;

on_both! {
    fn one_flipped_byte_is_found_and_the_alarm_stays_until_a_full_run_is_clean(d: Deployment) {
        let server = d.serve();
        let [file, deleted] = ["content", "deleted"].map(|name| server.attach(R, "f", name, name));
        server.attach(R, "f", "empty", "");
        server.delete(&format!("{R}/files/{deleted}")).is(204);
        server.cleanup();
        assert_eq!(d.run(&["verify", "--json"]).json(0), json!({ "files": 3, "bytes": 14, "damaged": 0 }));

        let path = d.keys_of(&file).remove(0);
        for (damage, words) in [(Some("conteNt"), "hash"), (Some("cont"), "shorter"), (None, "not in the store")] {
            d.tamper(&file, damage);
            let verify = d.run(&["verify"]);
            assert!(verify.code == 3 && [&path, "records/job/42", words].iter().all(|it| verify.stdout.contains(it)), "{}", verify.stdout);
        }

        d.overwrite(&path, Some("content"));
        d.run(&["verify", "--share", "99%", "--json"]).json(0);
        assert_eq!(each(&server.status()["alarms"], "source"), ["verify"]);
        d.run(&["verify", "--json"]).json(0);
        assert_eq!(server.status()["needs_review"], false);
    }
}

#[test]
fn a_share_reads_some_of_the_files() {
    let d = Deployment::local();
    let server = d.serve();
    server.send_form(&format!("{R}/files"), &[("f", "a.txt", &b"a"[..]); 80]).is(201);
    let read =
        d.run(&["verify", "--share", "50", "--rate", "0", "--json"]).json(0)["files"].as_u64().unwrap();
    assert!((10..=70).contains(&read), "{read}");
    d.run(&["verify", "--share", "0"]).refused(2, "above 0");
}

#[test]
fn a_store_that_goes_down_is_not_damage() {
    let d = Deployment::local();
    let server = d.serve();
    server.attach(R, "f", "a", "a");
    let fail = || ["store.identity", "store.read"].map(|point| d.arm(point, "fail"));
    d.overtake("verify.started", || d.run(&["verify"]), fail).0.refused(1, "injected");
    ["store.identity", "store.read"].into_iter().for_each(|point| d.disarm(point));
    assert_eq!(server.status()["needs_review"], false);
}
