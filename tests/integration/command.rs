use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::process::Signal;

use crate::support::fixtures::*;
use crate::support::*;

fn shell(d: &Deployment, script: &str) -> String {
    let shell = Finished::of(
        Command::new("bash")
            .args(["-euo", "pipefail", "-c", script])
            .env("no_proxy", "*")
            .current_dir(d.path("")),
    );
    assert_eq!(shell.code, 0, "{}{}", shell.stdout, shell.stderr);
    shell.stdout
}

/// As a new user starts it: no key, and the data directory by default.
fn first_start(d: &Deployment) -> Server {
    let mut serve = d.command(&["serve"]);
    d.start(serve.env_remove("ATTACHE_ADMIN_KEY").env_remove("ATTACHE_DATA").current_dir(d.path("")))
        .unwrap()
        .unaudited()
}

#[test]
fn the_first_start_prints_a_curl_line_that_works() {
    let d = Deployment::local();
    let mut server = first_start(&d);
    let link = server.output.find(|line| line.contains("#signin=")).unwrap();
    let line = server.output.find(|line| line.contains("curl")).unwrap();
    assert!(shell(&d, &line).contains("hello.txt"));
    let file = d.path("attache-data/admin.key");
    let key = fs::read_to_string(&file).unwrap();
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let sign_in = |code: &str| server.with("").post("/sign-in", json!({"code": code}));
    let code = link.split_once("#signin=").unwrap().1;
    sign_in("wrong").problem(401, "unauthorized");
    assert_eq!(sign_in(code).json(200)["key"], key.trim());
    sign_in(code).says(401, "unauthorized", "admin.key");
    server.stop();
    let again = first_start(&d);
    assert_eq!(
        again.with(key.trim()).get("/v1/tenants/demo/records/note/1/fields/file/content").is(200).body,
        b"Hello"
    );
    assert!(!line.contains(key.trim()) && !d.log().contains(key.trim()));
}

#[test]
fn a_restart_prints_a_new_link_until_one_is_used_or_a_day_has_passed() {
    let restart = |d: &Deployment, uses_link: bool| {
        let mut server = first_start(d);
        let mut output = std::mem::replace(&mut server.output, Box::new(std::iter::empty()));
        if uses_link {
            let code = output.find_map(|line| Some(line.split_once("#signin=")?.1.to_owned()));
            server.with("").post("/sign-in", json!({"code": code})).is(200);
        }
        server.stop();
        output.any(|line| line.contains("#signin="))
    };
    let (used, forgotten) = (Deployment::local(), Deployment::local());
    assert!(restart(&used, false) && restart(&forgotten, false));
    restart(&used, true);
    let yesterday = std::time::SystemTime::now() - std::time::Duration::from_secs(DAY);
    fs::File::open(forgotten.path("attache-data/sign-in.unused")).unwrap().set_modified(yesterday).unwrap();
    assert!(!restart(&used, false) && !restart(&forgotten, false));
}

#[test]
fn the_status_gives_the_options_that_lead_a_command_to_its_deployment() {
    let d = Deployment::local();
    fs::write(d.path("attache.toml"), "database = 'sqlite://rows.db'").unwrap();
    let mut serve =
        d.command(&["serve", "--data", "Jo's data", "--store", "bytes", "--config", "attache.toml"]);
    let server = d.start(serve.current_dir(d.path(""))).unwrap().unaudited();
    server.attach(R, "f", "a", "a");
    let options = text(&server.status()["command_options"]);
    let output = shell(&d, &format!("cd /; '{}' verify {options}", env!("CARGO_BIN_EXE_attache")));
    assert!(output.contains("Verified 1 file"), "{output}");
}

#[test]
fn the_commands_of_the_readme_work() {
    let d = Deployment::local();
    let server = first_start(&d);
    for (name, bytes) in [("resume.pdf", PDF), ("photo.jpg", JPEG), ("budget.xlsx", &xlsx())] {
        fs::write(d.path(name), bytes).unwrap();
    }
    let blocks = include_str!("../../README.md")
        .split("```sh\n")
        .skip(1)
        .map(|block| block.split("```").next().unwrap());
    // The first block is an upload of its own, which tests/manual runs.
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_attache")).parent().unwrap();
    let script = format!("PATH='{}':$PATH\n{}", binaries.display(), blocks.skip(1).collect::<String>());
    let output = shell(&d, &script.replace("http://127.0.0.1:7070", &server.url));
    assert!(
        script.contains("cmp")
            && ["application/pdf", "image/jpeg", XLSX, "Verified 3 files"]
                .iter()
                .all(|kind| output.contains(kind)),
        "{output}"
    );
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let d = Deployment::local();
    let file = d.path("attache.toml").to_string_lossy().into_owned();
    fs::write(
        &file,
        "\u{feff}Public-URL = \"https://file.example/\"\r\ncors_origin = \"https://app.example\"\r\n",
    )
    .unwrap();
    let sources: [(&[&str], Option<&str>, &str); 3] = [
        (&[], None, "https://file.example/v1/"),
        (&[], Some("https://variable.example"), "https://variable.example/v1/"),
        (
            &["--public-url", "https://flag.example/files"],
            Some("https://variable.example"),
            "https://flag.example/files/v1/",
        ),
    ];
    for (flags, variable, expected) in sources {
        let server = d
            .start(
                d.command(&["serve", "--config", &file])
                    .args(flags)
                    .envs(variable.map(|url| ("ATTACHE_PUBLIC_URL", url))),
            )
            .unwrap();
        assert!(
            text(&server.try_attach(R, "file", "a", "a").json(201)["items"][0]["content_url"])
                .starts_with(expected)
        );
        for (origin, allowed) in
            [("https://app.example", "https://app.example"), ("https://evil.example", "")]
        {
            let preflight = server
                .with("")
                .request("OPTIONS", R)
                .header("Origin", origin)
                .header("Access-Control-Request-Method", "PATCH");
            assert_eq!(preflight.send().header("access-control-allow-origin"), allowed);
        }
    }
    for (content, words) in [
        ("lisen = \"x\"", "`lisen`"),
        ("\ndatabase = postgres://u:hunter2@h", "line 2"),
        ("idle_timeout = \"soon\"", "idle_timeout"),
    ] {
        fs::write(&file, content).unwrap();
        let refusal = d.run(&["serve", "--config", &file]);
        refusal.refused(2, words);
        assert!(!refusal.stderr.contains("hunter2"));
    }
    d.run(&["serve", "--listen", "7070"]).refused(2, "HOST:PORT");
    d.run(&["serve", "--cors-origin", "*"]).refused(2, "origin");
    Finished::of(d.command(&["serve"]).env("ATTACHE_ADMIN_KEY", "short")).refused(1, "at least 16");
}

#[test]
fn a_database_that_this_version_cannot_open_is_left_untouched() {
    let newer = "CREATE TABLE attache_migrations (version, oldest_reader); INSERT INTO attache_migrations VALUES (900, 899)";
    for (schema, words) in [
        (Some(newer), "newer Attaché"),
        (Some("CREATE TABLE users (id)"), "not Attaché's"),
        (None, "not a database"),
    ] {
        let d = Deployment::local();
        let file = d.path("data/attache.db");
        fs::create_dir(d.path("data")).unwrap();
        match schema {
            Some(schema) => rusqlite::Connection::open(&file).unwrap().execute_batch(schema).unwrap(),
            None => fs::write(&file, noise(8192, 1)).unwrap(),
        }
        let before = fs::read(&file).unwrap();
        for command in ["serve", "migrate", "reconcile"] {
            d.run(&[command]).refused(1, words);
        }
        assert!(fs::read(&file).unwrap() == before && fs::read_dir(d.path("data")).unwrap().count() == 1);
    }
}

#[test]
fn a_store_and_a_database_that_do_not_belong_together_change_nothing() {
    let (d, other) = (Deployment::local(), Deployment::local());
    d.run(&["status"]).refused(1, "no database");
    let server = d.serve();
    let file = server.attach(R, "file", "a.txt", "a");
    server.stop();
    other.serve().stop();
    let with_store = |deployment: &Deployment, store: std::path::PathBuf| {
        Finished::of(deployment.command(&["serve", "--store"]).arg(store))
    };
    with_store(&d, d.path("unmounted")).refused(1, "not mounted");
    with_store(&d, other.stored_path("")).refused(1, "another database");
    let new = Deployment::local();
    with_store(&new, d.stored_path("")).refused(1, "database is new");
    assert!(!d.path("unmounted").exists() && !new.path("data").exists());
    assert_eq!(d.serve().content(R, &file), b"a");
}

on_both!(
    fn migrate_installs_the_schema_once_and_a_compatible_newer_one_opens(d: Deployment) {
        let first = d.run(&["migrate", "--json"]).json(0);
        assert_eq!(first["from"], 0);
        assert_eq!(d.run(&["migrate", "--json"]).json(0), json!({"from": first["to"], "to": first["to"]}));
        d.sql("INSERT INTO attache_migrations VALUES (900, 1, 0)");
        d.serve().attach(R, "file", "a.txt", "a");
        d.sql("INSERT INTO attache_migrations VALUES (901, 901, 0)");
        d.run(&["serve"]).refused(1, "newer Attaché");
    }

    fn sigterm_lets_an_upload_finish_and_drain_waits_for_that(d: Deployment) {
        let server = d.serve();
        let mut socket = server.begin("POST", &format!("{R}/files?name=a.txt"), "Content-Length: 4");
        socket.write_all(b"ab").unwrap();
        eventually("the upload has begun", || server.status()["files"]["preparing"] == 1);
        assert_eq!(d.run(&["drain", "--json"]).json(3)["writers_live"], true);
        server.signal(Signal::TERM);
        eventually("it takes no new connection", || server.request("GET", "/healthz").try_send().is_none());
        socket.write_all(b"cd").unwrap();
        assert!(read_to_end(socket).starts_with("HTTP/1.1 201"));
        assert!(server.wait().success());
        assert_eq!(d.run(&["drain", "--json"]).json(0)["drained"], true);
        assert_eq!(d.serve().get(&format!("{R}/fields/file/content")).body, b"abcd");
    }

    fn the_log_has_request_ids_and_no_name_content_or_secret(d: Deployment) {
        let server = d.serve_with(&["--log-format", "json"]);
        let token = server.token("u1", &["records"], &["read", "write"]);
        let reply = token.try_attach(R, "file", "confidential.txt", "confidential").is(201);
        token.request("GET", R).header("X-Request-Id", "from-the-caller").send().is(200);
        token.try_attach(R, "file", "confidential\t.txt", "x").is(422);
        d.arm("store", "fail");
        assert_eq!(token.try_attach(R, "file", "confidential.txt", "x").is(503).header("retry-after"), "5");
        server.get("/readyz").problem(503, "store_unavailable");
        server.get("/healthz").is(200);
        d.disarm("store");
        // Nothing follows this request's line that would push it out.
        server.request("GET", R).header("X-Request-Id", "the-last-one").send().is(200);
        eventually("the last request is logged", || d.log().contains("the-last-one"));
        let log = d.log();
        let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(
            lines
                .iter()
                .any(|line| line["span"]["id"] == reply.header("x-request-id") && line["status"] == 201),
            "{log}"
        );
        assert!(
            log.contains("from-the-caller")
                && !["confidential", ADMIN_KEY, &token.secret].iter().any(|it| log.contains(it))
        );
    }
);
