use crate::support::*;

fn deleted_file(server: &Client, name: &str) -> String {
    let file = server.attach(R, "file", name, name);
    server.delete(&format!("{R}/files/{file}")).is(204);
    file
}

on_both!(
    fn a_deleted_file_is_retired_for_thirty_days_and_its_history_says_so(d: Deployment) {
        let server = d.serve();
        let file = deleted_file(&server.acting_for("u7"), "a.txt");
        assert_eq!(d.run(&["cleanup", "--json"]).json(0)["retired"], 1);
        d.advance(29 * DAY);
        server.cleanup();
        assert_eq!([d.state_of(&file), d.place_of(&file)], ["retired", "deleted"]);
        let listed = |query: &str| each(&server.get(&format!("{T}/files?{query}")).json(200)["items"], "id");
        assert_eq!(listed("state=retired&uploader=u7&holder=records/job/42"), [file.as_str()]);
        assert!(
            ["state=attached", "uploader=u8", "holder=records/job/4"]
                .iter()
                .all(|query| listed(query).is_empty())
        );

        d.advance(2 * DAY);
        assert_eq!(server.cleanup()["discarded"], 1);
        let detail = server.get(&format!("{T}/files/{file}")).json(200);
        assert_eq!(
            each(&detail["history"], "state").join(" "),
            "preparing ready attached detached discarding retired discarding discarded"
        );
        assert_eq!(
            [text(&detail["history"][3]["actor"]), text(&detail["name"]), d.place_of(&file)],
            ["u7", "", ""]
        );
        d.advance(4 * DAY);
        assert_eq!(server.cleanup()["forgotten"], 1);
        server.get(&format!("{T}/files/{file}")).is(404);
    }

    fn retention_follows_the_tenants_current_setting_and_zero_is_for_ever(d: Deployment) {
        let server = d.serve();
        let (other, kept) = ("/v1/tenants/other/records/job/1", deleted_file(&server, "kept"));
        let gone = server.attach(other, "file", "gone", "gone");
        server.delete(other).is(204);
        server.cleanup();
        server.patch(&format!("{T}/settings"), json!({"cleanup.retired_days": 0})).is(200);
        d.advance(3650 * DAY);
        server.cleanup();
        assert_eq!([d.place_of(&kept), d.place_of(&gone)], ["deleted", ""]);
        server
            .delete(&format!("{T}/files/{}", server.attach(R, "file", "held", "held")))
            .problem(409, "file_held");
        server.delete(&format!("{T}/files/{kept}")).is(204);
        assert_eq!(d.place_of(&kept), "");
    }

    fn one_bad_file_becomes_a_dead_letter_and_blocks_no_other(d: Deployment) {
        let server = d.serve();
        let [bad, good] = ["bad", "good"].map(|name| deleted_file(&server, name));
        d.arm("store.relocate", &format!("fail {bad}"));
        let first = server.cleanup();
        assert_eq!([&first["retired"], &first["retrying"]], [1, 1]);
        assert_eq!(d.state_of(&good), "retired");
        for delay in [1, 2, 4, 8, 16, 32, 64] {
            d.advance(delay * MINUTE - 30);
            assert_eq!(server.cleanup()["retrying"], 0, "too early for the delay of {delay} minutes");
            assert_eq!(server.status()["needs_review"], false);
            d.advance(31);
            assert_eq!(server.cleanup()[if delay < 64 { "retrying" } else { "dead_letters" }], 1);
        }
        let letter = server.get("/v1/admin/dead-letters").json(200)["items"][0].clone();
        assert!(
            letter["file"] == bad
                && letter["tenant"] == "acme"
                && text(&letter["reason"]).contains("injected"),
            "{letter}"
        );
        assert_eq!([&letter["name"], &letter["holder"], &letter["field"]], ["bad", "records/job/42", "file"]);
        assert_eq!(d.run(&["status", "--json"]).json(3)["dead_letters"], 1);
        let metrics = server.with("").get("/metrics").text();
        assert!(
            metrics.contains("attache_dead_letters 1") && metrics.contains("attache_needs_review 1"),
            "{metrics}"
        );
        assert!(d.log().lines().any(|line| line.contains("ERROR") && line.contains("gave up")));

        let attempts = d.hits("store.relocate");
        d.advance(DAY);
        server.cleanup();
        assert_eq!(d.hits("store.relocate"), attempts, "later sweeps skip it");
        d.disarm("store.relocate");
        server.post(&format!("/v1/admin/dead-letters/{bad}/retry"), json!({})).is(202);
        assert_eq!(server.cleanup()["retired"], 1);
        assert_eq!(d.run(&["status", "--json"]).json(0)["needs_review"], false);
    }

    fn a_dead_letter_of_an_erased_tenant_names_nothing(d: Deployment) {
        let server = d.serve();
        server.set("cleanup.max_attempts", 1);
        d.arm("store.relocate", &format!("fail {}", deleted_file(&server, "secret")));
        assert_eq!(server.cleanup()["dead_letters"], 1);
        d.disarm("store.relocate");
        server.delete(T).is(202);
        let letters = server.get("/v1/admin/dead-letters").is(200).text();
        assert!(
            letters.contains("acme") && !letters.contains("secret") && !letters.contains("job"),
            "{letters}"
        );
        server.cleanup();
    }

    fn an_outage_of_the_store_pauses_the_queue(d: Deployment) {
        let server = d.serve();
        server.set("cleanup.max_attempts", 1);
        server.send_form(&format!("{R}/files"), &[("file", "a", &b"a"[..]); 40]).is(201);
        d.arm("store", "fail");
        server.delete(R).is(204);
        for _ in 0..3 {
            assert_eq!(server.cleanup()["paused"], true);
            d.advance(DAY);
        }
        let status = server.status();
        assert_eq!([&status["files"]["detached"], &status["dead_letters"]], [40, 0]);
        d.disarm("store");

        // The same if it goes down in the middle of a round.
        let (report, ()) = d.overtake("cleanup.decided", || server.cleanup(), || d.arm("store", "fail"));
        assert_eq!(json!([report["paused"], server.status()["files"]["discarding"]]), json!([true, 40]));
        d.disarm("store");
        assert_eq!(server.cleanup()["retired"], 40);
    }

    fn a_store_that_can_only_delete_raises_the_alarm_and_still_erases(d: Deployment) {
        let server = d.serve();
        deleted_file(&server, "stuck");
        server.attach("/v1/tenants/other/records/job/1", "file", "a", "a");
        server.delete("/v1/tenants/other").is(202);
        let points = ["store.relocate", "store.probe"];
        points.iter().for_each(|point| d.arm(point, "full"));
        let report = server.cleanup();
        assert_eq!(
            json!([report["paused"], report["tenants_erased"], server.status()["needs_review"]]),
            json!([true, 1, true])
        );
        points.iter().for_each(|point| d.disarm(point));
        assert_eq!(json!([server.cleanup()["retired"], server.status()["needs_review"]]), json!([1, false]));
    }

    fn a_surviving_reference_repairs_the_file(d: Deployment) {
        let server = d.serve();
        let file = server.attach(R, "file", "a.txt", "a");
        d.sql("UPDATE files SET state = 'detached', due_at = 0");
        d.sql("DELETE FROM usage");
        assert_eq!(server.cleanup()["repaired"], 1);
        assert_eq!([d.state_of(&file), d.place_of(&file)], ["attached", "live"]);
        assert!(
            server.get("/metrics").text().contains("attache_repairs_total 1")
                && d.log().contains("attached again")
        );
    }

    fn serve_runs_the_jobs_by_itself(d: Deployment) {
        let server = d.serve_with(&["--job-interval", "1"]).unaudited();
        let file = deleted_file(&server, "a.txt");
        eventually("it is retired", || d.state_of(&file) == "retired");
        let last_run = || server.status()["jobs"]["reconcile"]["finished_at"].clone();
        eventually("reconciliation has run", || last_run().is_string());
        let first = last_run();
        d.advance(DAY + 1);
        eventually("reconciliation has run again", || last_run() != first);
        server.delete(T).is(202);
        eventually("the tenant is gone", || server.get(T).status == 404);
    }
);

#[test]
fn the_alert_rules_name_metrics_that_exist() {
    let server = Deployment::local().serve();
    server.cleanup();
    let metrics = server.get("/metrics").text();
    let rules = include_str!("../../deploy/alerts.yml");
    let names: Vec<&str> = rules
        .split(|c: char| !c.is_ascii_lowercase() && c != '_')
        .filter(|word| word.starts_with("attache_"))
        .collect();
    assert!(names.len() >= 3);
    for name in names {
        assert!(metrics.lines().any(|line| line.starts_with(name)), "{name} is not in {metrics}");
    }
}
