use crate::support::*;

fn values(client: &Client, url: &str) -> Value {
    let items = client.get(url).json(200)["items"].clone();
    Value::Object(
        items.as_array().unwrap().iter().map(|item| (text(&item["key"]), item["value"].clone())).collect(),
    )
}

on_both!(
    fn each_setting_can_be_saved_alone_and_one_bad_value_changes_none(d: Deployment) {
        let server = d.serve();
        let (url, defaults) = ("/v1/settings", values(&server, "/v1/settings"));
        for item in server.get(url).json(200)["items"].as_array().unwrap() {
            let key = text(&item["key"]);
            assert!(text(&item["help"]).len() > 20 && item["value"] == item["default"], "{item}");
            let mut expected = defaults.clone();
            expected[&key] = match item["type"].as_str() {
                Some("list") => json!(["image/*"]),
                Some("boolean") => json!(item["default"] == false),
                _ => item["max"].clone(),
            };
            server.set(&key, expected[&key].clone());
            assert_eq!(values(&server, url), expected);
            server.set(&key, Value::Null);
        }
        for bad in [json!(-1), json!("30"), json!(1.5), json!(36_501), json!([])] {
            let changes = json!({"quota.bytes": 5, "cleanup.retired_days": bad, "save.concurrency": 2});
            assert_eq!(
                server.patch(url, changes).says(422, "invalid_value", "0 to 36500")["field"],
                "cleanup.retired_days"
            );
        }
        server.patch(url, json!({"quota.bytes": 5, "quota.byte": 5})).says(400, "malformed", "`quota.byte`");
        assert_eq!(values(&server, url), defaults);
    }

    fn a_tenant_overrides_the_deployment(d: Deployment) {
        let server = d.serve();
        let (url, other) = (format!("{T}/settings"), "/v1/tenants/other/records/job/1");
        server.set("limits.file_bytes", 2);
        server.patch(&url, json!({"limits.file_bytes": 3})).is(200);
        server.attach(R, "file", "a", "abc");
        server.try_attach(other, "file", "a", "abc").is(413);
        server.patch(&url, json!({"cleanup.max_attempts": 3})).says(422, "invalid_value", "whole deployment");
        server.patch(&url, json!({"limits.file_bytes": null})).is(200);
        assert_eq!(values(&server, &url)["limits.file_bytes"], 2);
    }

    fn the_quota_at_the_commit_decides(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"a": {"max_files": 1}, "b": {"max_files": 1}, "c": {}}));
        let send =
            |a: &[u8], b: &[u8]| server.send_form(&format!("{R}/files"), &[("a", "a", a), ("b", "b", b)]);
        send(b"1", b"123456789").is(201);
        let (late, ()) = d.overtake(
            "write.before_commit",
            || server.try_attach(R, "c", "c", "c"),
            || server.set("quota.bytes", 10),
        );
        late.problem(507, "quota_exceeded");
        send(b"123456789", b"1").is(201);
        send(b"123456789", b"12").problem(507, "quota_exceeded");
    }

    fn a_quota_that_came_during_a_long_upload_spares_what_adds_nothing(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"photo": {"max_files": 1}}));
        server.attach(R, "photo", "a", "12345");
        let meanwhile = || (server.set("quota.bytes", 1), d.advance(5));
        d.overtake("write.before_commit", || server.try_attach(R, "photo", "b", "1234"), meanwhile).0.is(201);
    }

    fn the_quota_counts_staged_bytes_and_hands_their_share_to_the_save(d: Deployment) {
        let server = d.serve();
        server.declare("job", json!({"file": {}, "single": {"max_files": 1}}));
        server.patch(&format!("{T}/settings"), json!({"quota.bytes": 10})).is(200);
        let (upload, single) = (server.stage("a", "123456"), server.attach(R, "single", "b", "1234"));
        assert_eq!(server.get(T).json(200)["usage"], json!({"files": 2, "bytes": 10}));
        let early =
            read_to_end(server.begin("POST", &format!("{R}/files?field=file&name=c"), "Content-Length: 1"));
        assert!(early.contains("quota_exceeded"), "before the body: {early}");
        server.patch(R, json!({"files": {"file": [{"copy": single}]}})).problem(507, "quota_exceeded");
        server.patch(R, json!({"files": {"file": [{"upload": upload}]}})).is(200);
        server.attach(R, "single", "replaces b", "4321");
        server.attach("/v1/tenants/other/records/job/1", "file", "a", "more than ten bytes");

        server.patch(&format!("{T}/settings"), json!({"quota.bytes": 1})).is(200);
        server.patch(R, json!({"data": {"over": "quota"}, "files": {"file": null}})).is(200);
        assert_eq!(server.get(T).json(200)["usage"]["bytes"], 4);
    }
);
