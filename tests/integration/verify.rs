//! Damaged bytes, as `attache verify` and a download meet them.

use object_store::ObjectStoreExt;
use tokio::io::AsyncReadExt;

use crate::support::fixtures::{noise, picture};
use crate::support::*;

fn store(d: &Deployment, file: &str, bytes: &[u8]) {
    let key = d.keys_of(file).remove(0);
    match d.s3 {
        Some(_) => drop(
            block_on(d.bucket().put(&format!("{}/{key}", d.name).into(), bytes.to_vec().into())).unwrap(),
        ),
        None => std::fs::write(d.stored_path(&key), bytes).unwrap(),
    }
}

/// Attaches the bytes, and flips their last bit in the store.
fn damaged(d: &Deployment, server: &Client, bytes: &[u8]) -> String {
    let (file, mut flipped) = (server.attach(R, "f", "a", bytes), bytes.to_vec());
    *flipped.last_mut().unwrap() ^= 1;
    store(d, &file, &flipped);
    file
}

on_both! {
    fn a_small_damaged_file_is_refused_and_raises_the_alarm_once(d: Deployment) {
        let (server, bytes) = (d.serve(), picture(40, 40, image::ImageFormat::Png));
        let (file, other) = (damaged(&d, &server, &bytes), damaged(&d, &server, &noise(128 << 10, 1)));
        for path in [format!("files/{file}/content"), format!("files/{file}/thumbnail?width=9"), "archive".into()] {
            server.get(&format!("{R}/{path}")).problem(500, "bytes_damaged");
        }
        let alarms = server.status()["alarms"].clone();
        assert!(each(&alarms, "source") == ["verify"] && text(&alarms[0]["detail"]).contains(&file), "{alarms}");
        server.get(&format!("{R}/files/{other}/content")).problem(500, "bytes_damaged");
        assert_eq!(server.status()["alarms"], alarms, "it is not written again");

        store(&d, &file, &bytes);
        server.delete(&format!("{R}/files/{other}?permanent=true")).is(204);
        assert_eq!(server.content(R, &file), bytes);
        d.run(&["verify", "--json"]).json(0);
        assert_eq!(server.status()["needs_review"], false);
    }

    fn a_large_damaged_file_is_cut_before_its_last_byte(d: Deployment) {
        let (server, bytes) = (d.serve(), noise(3 << 20, 1));
        let file = damaged(&d, &server, &bytes);
        let url = format!("{R}/files/{file}/content");
        let part = |range| server.request("GET", &url).header("Range", range).try_send();
        assert_eq!(part("bytes=0-9").unwrap().is(206).body, bytes[..10]);
        assert_eq!(server.status()["needs_review"], false);
        assert!(server.request("GET", &url).try_send().is_none() && part("bytes=0-").is_none());
        assert!(server.request("GET", &format!("{R}/archive")).try_send().is_none());
        assert_eq!(each(&server.status()["alarms"], "source"), ["verify"]);

        let checks_up_to = |size: usize| {
            let server = d.serve_with(&["--check-downloads-up-to", &size.to_string()]).unaudited();
            server.request("GET", &url).try_send().is_none()
        };
        assert!(checks_up_to(bytes.len()) && !checks_up_to(bytes.len() - 1));
        store(&d, &file, &bytes);
        assert!(server.content(R, &file) == bytes);
    }

    fn a_file_that_was_cut_short_has_its_bytes_missing(d: Deployment) {
        let server = d.serve();
        let file = server.attach(R, "f", "a", "content");
        let url = format!("{R}/files/{file}/content");
        for left in ["", "con"] {
            d.tamper(&file, Some(left));
            server.get(&url).says(500, "bytes_missing", "shorter");
            server.request("GET", &url).header("Range", "bytes=5-").send().problem(500, "bytes_missing");
        }
        assert_eq!(each(&server.status()["alarms"], "source"), ["verify"]);
        server.get("/readyz").is(200);
        d.tamper(&file, Some("content"));
    }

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
fn the_library_reads_no_damaged_file_to_its_end() {
    let d = Deployment::local();
    let server = d.serve();
    let [small, large] = [1, 3 << 20].map(|size| damaged(&d, &server, &noise(size, 1)).parse().unwrap());
    server.stop();
    block_on(async {
        let attache =
            attache::Attache::builder(d.path("data")).without_background_jobs().open().await.unwrap();
        let (record, mut read) = (attache.record("acme", "job", "42"), Vec::new());
        assert_eq!(record.read(small).await.err().unwrap().code(), "bytes_damaged");
        let error = record.read(large).await.unwrap().read_to_end(&mut read).await.unwrap_err();
        assert!(error.to_string().contains("damaged") && read.len() < 3 << 20, "{error}");
    });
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
