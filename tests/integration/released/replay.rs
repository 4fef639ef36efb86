//! Opens what a release stored, and takes the steps that it took: reading all of it, and then using it.

use super::answers::differences;
use super::*;

fn request(server: &Client, step: &Value) -> Value {
    let client = server.with(step["secret"].as_str().unwrap_or(ADMIN_KEY));
    let (method, path) = step["http"].as_str().unwrap().split_once(' ').unwrap();
    let mut request = client.request(method, path);
    for (name, value) in step["headers"].as_object().into_iter().flatten() {
        request = request.header(name, &text(value));
    }
    // Each character of a recorded body is one byte.
    let body = step["body"].as_str().unwrap_or_default().chars().map(|it| u8::try_from(it).unwrap());
    let reply = request.bytes(body.collect::<Vec<_>>()).send();
    let headers: BTreeMap<_, _> =
        reply.headers.keys().map(|it| (it.as_str(), reply.header(it.as_str()))).collect();
    json!({
        "status": reply.status,
        "headers": headers,
        "json": serde_json::from_slice::<Value>(&reply.body).ok(),
        "body": reply.body.iter().copied().map(char::from).collect::<String>(),
    })
}

fn command(d: &Deployment, line: &str) -> Value {
    let Finished { code, stdout, stderr } = d.enter(line);
    let printed = stdout.lines().last().and_then(|line| serde_json::from_str(line).ok());
    json!({"status": code, "json": printed.unwrap_or(Value::String(stderr))})
}

fn statement(d: &Deployment, sql: &str) -> Value {
    let row = |message: &postgres::SimpleQueryMessage| {
        let postgres::SimpleQueryMessage::Row(row) = message else { return None };
        Some((0..row.len()).map(|column| row.get(column).unwrap_or_default()).collect::<Vec<_>>().join("|"))
    };
    match d.connect().simple_query(sql) {
        Ok(messages) => json!({"rows": messages.iter().filter_map(row).collect::<Vec<_>>()}),
        Err(error) => json!({"sqlstate": error.code().unwrap().code(), "rows": format!("{error:?}")}),
    }
}

fn replay(release: &Release, fixture: &str, d: &Deployment) {
    let (server, steps) = (d.serve(), release.text(&format!("{fixture}/steps.jsonl")));
    assert!(!steps.is_empty());
    for (number, line) in (1..).zip(steps.lines()) {
        let step: Value = serde_json::from_str(line).unwrap();
        let (what, answer) = match (step["command"].as_str(), step["sql"].as_str()) {
            (Some(line), _) => (line, command(d, line)),
            (_, Some(sql)) => (sql, statement(d, sql)),
            _ => (step["http"].as_str().unwrap(), request(&server, &step)),
        };
        let broken = differences("answer", &step["answer"], &answer);
        release.assert_kept(&format!("{what} ({fixture}/steps.jsonl:{number})"), &broken);
    }
}

#[test]
fn a_data_directory_answers_as_it_did_and_goes_on_working() {
    for release in releases() {
        let d = Deployment::local();
        release.unpack("sqlite", &d);
        replay(&release, "sqlite", &d);
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_dump_and_its_bucket_answer_as_they_did_and_go_on_working() {
    for release in releases() {
        let d = Deployment::scaled();
        release.unpack("postgres", &d);
        replay(&release, "postgres", &d);
    }
}

on_both!(
    fn a_restored_backup_answers_as_it_did_and_goes_on_working(kind: Deployment) {
        for release in releases() {
            let d = kind.fresh();
            release.unpack("backup", &d);
            assert_eq!(d.enter("restore backup --json").json(0)["damaged"], 0);
            replay(&release, "backup", &d);
        }
    }
);

#[test]
fn a_data_directory_keeps_its_admin_key_and_adds_to_its_backup() {
    for release in releases() {
        let d = Deployment::local();
        release.unpack("backup", &d);
        release.unpack("sqlite", &d);
        // The audit would come with the tests' own key.
        let server = d.start(d.command(&["serve"]).env_remove("ATTACHE_ADMIN_KEY")).unwrap().unaudited();
        server.with(release.text("sqlite/data/admin.key").trim()).attach(R, "other", "new.txt", "new");
        let report = d.enter("backup backup --verify --json").json(0);
        assert_eq!([&report["new_files"], &report["mended"]], [1, 0]);
    }
}

on_both!(
    fn the_upgrade_waits_for_older_servers_and_then_keeps_them_out(d: Deployment) {
        for release in releases() {
            let d = d.fresh();
            release.unpack(if d.postgres.is_some() { "postgres" } else { "sqlite" }, &d);
            let released = release.json("release.json");
            let (schema, now) = (released["schema"].as_u64().unwrap(), released["now"].as_u64().unwrap());
            // The row that its heartbeat writes.
            d.sql(&format!("INSERT INTO replicas VALUES ('{}', {now}000)", uuid::Uuid::new_v4()));
            for command in ["migrate", "serve"] {
                d.run(&[command]).refused(1, "Stop every such server first");
            }
            assert_eq!(d.count("attache_migrations") as u64, schema);
            d.advance(2 * MINUTE);
            assert_eq!(d.run(&["migrate", "--json"]).json(0)["from"], schema);
            assert_ne!(d.count(&format!("attache_migrations WHERE oldest_reader > {schema}")), 0);
        }
    }
);
