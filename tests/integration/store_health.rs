//! A store that fails requests shows in `/readyz` and in `status`. The background jobs are off throughout.

use std::fs;

use crate::support::bucket::{BucketProxy, Fate};
use crate::support::*;

fn readiness(server: &Client) -> String {
    let reply = server.with("").get("/readyz");
    if reply.status == 200 {
        reply.text().trim().split(':').next().unwrap().into()
    } else {
        reply.status.to_string()
    }
}

/// Gives the alarm.
#[track_caller]
fn await_trouble(server: &Client, ready: &str) -> Value {
    eventually("the alarm is raised", || server.status()["needs_review"] == true);
    let alarms = server.status()["alarms"].clone();
    assert!(matches!(&each(&alarms, "source")[..], [source] if source.starts_with("store on ")), "{alarms}");
    assert_eq!(readiness(server), ready);
    alarms[0].clone()
}

#[track_caller]
fn await_all_well(server: &Client) {
    eventually("the alarm is cleared", || server.status()["needs_review"] == false);
    assert_eq!(readiness(server), "ok");
}

/// Puts a plain file in a directory's place for as long as `meanwhile` takes.
fn block(d: &Deployment, directory: &str, meanwhile: impl FnOnce()) {
    let (path, aside) = (d.stored_path(directory), d.path("aside"));
    fs::rename(&path, &aside).and_then(|()| fs::write(&path, "in the way")).unwrap();
    meanwhile();
    fs::remove_file(&path).and_then(|()| fs::rename(&aside, &path)).unwrap();
}

#[test]
fn a_plain_file_in_place_of_the_files_shows_until_it_is_mended() {
    let d = Deployment::local();
    let server = d.serve();
    let file = server.attach(R, "file", "a", "a");
    block(&d, "live", || {
        assert_eq!(readiness(&server), "503", "before any request has failed");
        server.try_attach(R, "file", "b", "b").is(500);
        assert!(text(&await_trouble(&server, "503")["detail"]).contains("live/"));
        d.run(&["status", "--json"]).json(3);
    });
    await_all_well(&server);
    assert_eq!(server.content(R, &file), b"a");
}

#[test]
fn one_tenants_broken_directory_is_an_alarm_and_the_server_stays_in_service() {
    let d = Deployment::local();
    let server = d.serve();
    let key = d.keys_of(&server.attach(R, "file", "a", "a")).remove(0);
    let directory = key.split('/').take(2).collect::<Vec<_>>().join("/");
    block(&d, &directory, || {
        server.try_attach(R, "file", "b", "b").is(500);
        assert!(text(&await_trouble(&server, "degraded")["detail"]).contains(&directory));
        server.attach("/v1/tenants/other/records/job/1", "file", "c", "c");
    });
    await_all_well(&server);
}

#[test]
fn one_bad_file_or_a_full_quota_is_no_fault_of_the_store() {
    let d = Deployment::local();
    let server = d.serve().unaudited();
    let file = server.attach(R, "file", "a", "a");
    let path = d.stored_path(&d.keys_of(&file)[0]);
    fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
    server.set("quota.bytes", 1);
    server.try_attach(R, "file", "b", "b").problem(507, "quota_exceeded");
    d.arm("store.probe", "pass");
    // The second probe shows that the first has had its say.
    eventually("it is probed twice", || {
        server.get(&format!("{R}/files/{file}/content")).problem(500, "unsafe_path");
        d.hits("store.probe") >= 2
    });
    assert_eq!((readiness(&server), &server.status()["alarms"]), ("ok".into(), &json!([])));
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_bucket_that_fails_shows_until_it_is_mended() {
    let d = Deployment::scaled();
    let proxy = BucketProxy::before(&d);
    let server = proxy.serve(&d);
    let file = server.attach(R, "file", "a", "a");
    proxy.take_calls();
    assert_eq!((readiness(&server), proxy.take_calls()), ("ok".into(), vec!["get".into()]));

    proxy.decide(
        |call| if call.head.contains("/live/") { Fate::Refuse(403, "AccessDenied") } else { Fate::Pass },
    );
    server.get(&format!("{R}/files/{file}/content")).is(503);
    await_trouble(&server, "503");
    proxy.decide(|_| Fate::Pass);
    await_all_well(&server);

    proxy.decide(
        |call| if call.kind() == "put" { Fate::Refuse(507, "XMinioStorageFull") } else { Fate::Pass },
    );
    server.try_attach(R, "file", "b", "b").problem(507, "disk_full");
    assert!(text(&await_trouble(&server, "degraded")["detail"]).contains("full"));
    assert_eq!(server.content(R, &file), b"a");
    proxy.decide(|_| Fate::Pass);
    await_all_well(&server);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_replicas_alarm_outlasts_the_others_successes_and_goes_with_it() {
    let d = Deployment::scaled();
    let (well, proxy) = (d.serve(), BucketProxy::before(&d));
    let cut_off = || {
        proxy.decide(|_| Fate::Pass);
        let server = proxy.serve(&d).unaudited();
        proxy.decide(|_| Fate::Refuse(403, "ExpiredToken"));
        assert_eq!(readiness(&server), "503");
        (await_trouble(&server, "503"), server)
    };
    let (alarm, stopping) = cut_off();
    well.attach(R, "file", "a", "a");
    d.serve().stop();
    assert_eq!((readiness(&well), &well.status()["alarms"]), ("ok".into(), &json!([alarm])));
    stopping.stop();
    assert_eq!(well.status()["needs_review"], false);

    let (_, killed) = cut_off();
    drop(killed);
    d.advance(2 * MINUTE);
    // Any heartbeat will do, and a new replica's comes at once.
    await_all_well(&d.serve().unaudited());
}
