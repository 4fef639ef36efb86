//! A job fails alone, and keeps its cause.

use std::io::Write;

use crate::support::*;

/// Each alarm, as `source: detail` without its replica.
fn alarms(status: &Value) -> Vec<String> {
    let alarms = status["alarms"].as_array().unwrap();
    let source = |alarm: &Value| text(&alarm["source"]).split(" on ").next().unwrap().to_owned();
    alarms.iter().map(|alarm| format!("{}: {}", source(alarm), text(&alarm["detail"]))).collect()
}

on_both!(
    fn a_job_that_always_fails_stops_no_other_and_status_shows_why(d: Deployment) {
        let server = d.serve_with(&["--job-interval", "1"]);
        d.arm("cleanup.swept", "fail");
        eventually("the failure shows", || server.status()["needs_review"] == true);
        assert_eq!(
            alarms(&d.run(&["status", "--json"]).json(3)),
            ["job queue: An injected fault stopped cleanup.swept."]
        );

        // Jobs that come later in the round, and a daily one.
        server.attach("/v1/tenants/other/records/job/1", "file", "a", "a");
        server.delete("/v1/tenants/other").is(202);
        eventually("the tenant is erased", || server.get("/v1/tenants/other").status == 404);
        server
            .request("POST", &format!("{R}/files?name=a"))
            .header("Idempotency-Key", "k")
            .bytes("a")
            .send()
            .is(201);
        server.bin(&server.folder("", "old"));
        d.advance(91 * DAY);
        eventually("the answer is forgotten", || d.sql("SELECT 1 FROM idempotency").is_empty());
        eventually("the bin is purged", || server.binned().is_empty());
        server.post("/v1/admin/cleanup", json!({})).says(503, "store_unavailable", "cleanup.swept");

        d.disarm("cleanup.swept");
        eventually("the alarm clears", || server.status()["needs_review"] == false);
        server.stop();
        d.serve();
    }

    fn a_healthy_replica_does_not_clear_the_alarm_of_a_failing_one(d: Deployment) {
        let (healthy, failing) = (d.serve(), d.serve());
        eventually("both are heard", || healthy.status()["replicas"] == 2);
        d.arm("cleanup.swept", "fail");
        failing.post("/v1/admin/cleanup", json!({})).is(503);
        assert_eq!(healthy.status()["jobs"].get("cleanup"), None, "no round was whole");
        d.disarm("cleanup.swept");
        healthy.cleanup();
        assert_eq!(alarms(&healthy.status()).len(), 1);
        failing.stop();
        healthy.cleanup();
        assert_eq!(alarms(&healthy.status()), [""; 0]);
    }

    fn a_daily_job_keeps_its_cause_until_it_succeeds(d: Deployment) {
        let server = d.serve();
        server.bin(&server.folder("", "old"));
        server.stop();
        d.advance(91 * DAY);
        d.arm("area.before_purge", "fail");
        let server = d.serve_with(&["--job-interval", "3600"]);
        eventually("the failure shows", || server.status()["needs_review"] == true);
        assert_eq!(alarms(&server.status()), ["job purge-bin: An injected fault stopped area.before_purge."]);

        d.disarm("area.before_purge");
        assert_eq!(d.run(&["purge-bin", "--json"]).json(0)["items"], 1);
        assert_eq!(alarms(&server.status()), [""; 0]);
    }

    fn a_paused_queue_says_what_the_store_said(d: Deployment) {
        let server = d.serve();
        d.arm("store.counter", "fail");
        assert_eq!(server.cleanup()["paused"], true);
        assert!(alarms(&server.status())[0].ends_with("stopped store.counter."), "{}", server.status());
        d.disarm("store.counter");
    }

    fn reconciliation_says_why_an_action_failed(d: Deployment) {
        let server = d.serve().unaudited();
        d.tamper(&server.attach(R, "file", "a", "a"), None);
        d.arm("store.size", "fail");
        let listed = d.run(&["reconcile", "--list"]);
        assert!(listed.stdout.contains("\tAn injected fault stopped store.size.\n"), "{}", listed.stdout);
        assert!(alarms(&server.status())[0].ends_with("stopped store.size."), "{}", server.status());
    }

    fn an_erasure_that_is_left_to_cleanup_logs_why(d: Deployment) {
        let server = d.serve();
        for point in ["store.purge", "cleanup.moved"] {
            let file = server.attach(R, "file", "a", "a");
            d.arm(point, "fail");
            server.delete(&format!("{R}/files/{file}?permanent=true")).is(202);
            d.disarm(point);
            assert!(d.log().contains(&format!("stopped {point}.")), "{}", d.log());
        }
    }
);

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_heartbeat_that_finds_a_row_locked_lets_its_upload_go_on() {
    let d = Deployment::scaled();
    let server = d.serve();
    let mut upload = server.begin("POST", &format!("{R}/files?name=a"), "Content-Length: 1");
    eventually("it has begun", || server.status()["files"]["preparing"] == 1);
    let mut other = d.connect();
    other.batch_execute("BEGIN; SELECT FROM attache.files FOR UPDATE").unwrap();
    d.arm("lease.renewed", "pass");
    d.await_hits("lease.renewed", 1);
    other.batch_execute("COMMIT").unwrap();
    upload.write_all(b"a").unwrap();
    assert!(read_to_end(upload).starts_with("HTTP/1.1 201"));
}
