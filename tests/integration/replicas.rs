//! Several servers on one PostgreSQL and one bucket.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use rustix::process::Signal;

use crate::support::fixtures::*;
use crate::support::*;

fn start_together(d: &Deployment, flags: &[&str]) -> [Server; 3] {
    std::thread::scope(|scope| {
        [0; 3].map(|_| scope.spawn(|| d.serve_with(flags).unaudited())).map(|started| started.join().unwrap())
    })
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn replicas_that_start_together_share_everything() {
    let d = Deployment::scaled();
    let [a, b, c] = start_together(&d, &[]);
    let key = a.key_for(T);
    let token = b.with(&key.secret).token("u1", &["records"], &["read", "write"]);
    let upload = |via: &Client| {
        via.with(&token.secret)
            .request("POST", &format!("{R}/files?name=a"))
            .header("Idempotency-Key", "k")
            .bytes("a")
            .send()
    };
    assert_eq!(upload(&c).json(201), upload(&a).json(201));
    b.set("limits.file_bytes", 1);
    c.try_attach(R, "file", "b", "bb").is(413);
    a.delete(&format!("{T}/tokens")).is(204);
    upload(&c).is(401);

    let reconcile = |via: &Client| via.post("/v1/admin/reconcile", json!({})).status;
    assert_eq!(
        d.overtake("reconcile.scanned", || reconcile(&a), || reconcile(&b)),
        (200, 409),
        "one replica at a time"
    );

    a.send_form(&format!("{R}/files"), &[("file", "a", &b"a"[..]); 59]).is(201);
    a.delete(R).is(204);
    let retired: u64 = std::thread::scope(|scope| {
        [&a, &b, &c]
            .map(|server| scope.spawn(|| server.cleanup()["retired"].as_u64().unwrap()))
            .map(|run| run.join().unwrap())
            .iter()
            .sum()
    });
    assert_eq!(retired, 60, "each file is claimed once");
    d.audit(&a);
}

/// A PostgreSQL and a MinIO that no other test uses, and a shell beside them.
struct OwnServices(Child);

impl OwnServices {
    fn start() -> Self {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/with-services"));
        Self(script.arg("bash").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    /// `command` must print one line.
    fn ask(&mut self, command: &str) -> String {
        writeln!(self.0.stdin.as_mut().unwrap(), "{command}").unwrap();
        BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }

    fn postgres(&mut self, action: &str) {
        let control = "as_database_user pg_ctl -D $ATTACHE_TEST_POSTGRES_DATA -l $ATTACHE_TEST_POSTGRES_DATA/log -w -m immediate";
        assert_eq!(self.ask(&format!("{control} {action} >/dev/null </dev/null; echo $?")), "0");
    }
}

impl Drop for OwnServices {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        self.0.wait().unwrap();
    }
}

#[derive(Default)]
struct Load {
    stop: AtomicBool,
    rounds: AtomicUsize,
    /// Each record whose last change was acknowledged, with the content that it must have.
    promised: Mutex<Vec<(String, Option<Vec<u8>>)>>,
    refusals: Mutex<Vec<String>>,
}

impl Load {
    /// `None` if the outcome is unknown.
    fn send(&self, request: Request, replica_may_be_dead: bool) -> Option<Value> {
        let reply = request.try_send();
        assert!(reply.is_some() || replica_may_be_dead, "a live replica did not answer in time");
        let reply = reply?;
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if reply.status < 300 {
            return Some(body);
        }
        assert!(
            (reply.status == 503 && reply.header("retry-after") == "5") || reply.status == 504,
            "{}",
            reply.text()
        );
        self.refusals.lock().unwrap().push(text(&body["code"]));
        None
    }

    fn round(&self, via: &Client, number: usize, doomed: bool) -> Option<()> {
        let record = format!("{T}/records/job/{number}");
        let bytes = noise(if number % 16 == 5 { 9 << 20 } else { number * 37 % 5000 }, number as u64);
        let send =
            |method, path: &str, body: Vec<u8>| self.send(via.request(method, path).bytes(body), doomed);
        if number.is_multiple_of(2) {
            let upload = send("POST", &format!("{T}/uploads?name=a"), bytes.clone())?;
            send(
                "PATCH",
                &record,
                json!({"files": {"file": [{"upload": upload["id"]}]}}).to_string().into(),
            )?;
        } else {
            send("POST", &format!("{record}/files?name=a"), bytes.clone())?;
        }
        let deletes = number.is_multiple_of(3);
        if deletes {
            send("DELETE", &format!("{record}?permanent={}", number.is_multiple_of(9)), Vec::new())?;
        }
        self.promised.lock().unwrap().push((record, (!deletes).then_some(bytes)));
        Some(())
    }

    #[track_caller]
    fn await_progress(&self) {
        let before = self.promised.lock().unwrap().len();
        eventually("writes succeed", || self.promised.lock().unwrap().len() > before + 20);
    }

    fn await_refusal(&self, code: &str) {
        eventually(code, || self.refusals.lock().unwrap().iter().any(|refusal| refusal == code));
    }
}

#[test]
#[ignore = "takes a minute or two: scripts/prove postgresql"]
fn long_three_replicas_keep_every_promise_while_things_around_them_fail() {
    let mut services = OwnServices::start();
    let d = Deployment::local()
        .with_postgres(&services.ask("echo $ATTACHE_TEST_POSTGRES"))
        .behind(&services.ask("echo $ATTACHE_TEST_POOLER"))
        .with_s3(&services.ask("echo $ATTACHE_TEST_S3"));
    let (servers, load) = (start_together(&d, &["--job-interval", "1"]), Load::default());
    std::thread::scope(|scope| {
        for worker in 0..6 {
            let (load, via) = (&load, &*servers[worker % 3]);
            scope.spawn(move || {
                while !load.stop.load(SeqCst) {
                    if load.round(via, load.rounds.fetch_add(1, SeqCst), worker % 3 == 0).is_none() {
                        std::thread::sleep(std::time::Duration::from_millis(50));
                    }
                }
            });
        }
        let faults = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            load.await_progress();
            servers[0].signal(Signal::KILL);
            load.await_progress();
            services.postgres("restart");
            load.await_refusal("database_unavailable");
            load.await_progress();
            services.ask("kill -STOP $ATTACHE_TEST_MINIO_PID; echo");
            load.await_refusal("store_unavailable");
            services.ask("kill -CONT $ATTACHE_TEST_MINIO_PID; echo");
            load.await_progress();
        }));
        load.stop.store(true, SeqCst);
        println!("The last refusals: {:?}", load.refusals.lock().unwrap().rchunks(20).next());
        faults.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
    let [_, second, third] = servers;
    second.stop();
    third.stop();
    let server = d.serve();
    d.audit(&server);
    for (record, content) in load.promised.into_inner().unwrap() {
        let reply = server.get(&format!("{record}/fields/file/content"));
        assert!(
            content.map_or(reply.status == 404, |content| reply.status == 200 && reply.body == content),
            "{record}"
        );
    }
}
