//! A running `attache serve`, its commands, its failpoints and its clock.

use std::fs;
use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::{Client, Deployment, Value, eventually};

pub const ADMIN_KEY: &str = "the-admin-key-of-the-tests";

pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        serde_json::from_str(self.stdout.lines().last().unwrap()).unwrap()
    }

    #[track_caller]
    pub fn refused(&self, code: i32, words: &str) {
        assert!(
            self.code == code && self.stderr.contains(words),
            "{}: {}{}",
            self.code,
            self.stdout,
            self.stderr
        );
    }
}

impl Deployment {
    /// Background jobs are off, so that a test says when cleanup runs.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_attache"));
        command.args(arguments).env_clear().envs(self.environment());
        command.envs([
            ("ATTACHE_ADMIN_KEY", ADMIN_KEY),
            ("ATTACHE_LISTEN", "127.0.0.1:0"),
            ("ATTACHE_JOB_INTERVAL", "0"),
        ]);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        Finished::of(&mut self.command(arguments))
    }

    pub fn serve(&self) -> Server {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, flags: &[&str]) -> Server {
        self.start(self.command(&["serve"]).args(flags))
            .unwrap_or_else(|| panic!("the server did not start:\n{}", self.log()))
    }

    /// `None` if the process ends before it listens.
    pub fn start(&self, command: &mut Command) -> Option<Server> {
        let log = fs::File::options().create(true).append(true).open(self.path("log")).unwrap();
        let mut process = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap()).lines();
        let Some(Ok(first)) = output.next() else {
            process.wait().unwrap();
            return None;
        };
        let url = first.split(' ').find(|word| word.starts_with("http")).unwrap().trim_end_matches('.');
        let client = Client::new(url, ADMIN_KEY);
        Some(Server {
            process,
            client,
            deployment: self.clone(),
            output: Box::new(output.map(Result::unwrap)),
            audit: true,
        })
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    /// `action` is `crash`, `hold`, `fail`, `full` or `fail <file id>`.
    pub fn arm(&self, point: &str, action: &str) {
        let _ = fs::remove_file(self.path(&format!("failpoints/{point}.hits")));
        self.set_failpoint(point, action);
    }

    fn set_failpoint(&self, name: &str, content: &str) {
        fs::write(self.path("draft"), content).unwrap();
        fs::rename(self.path("draft"), self.path("failpoints").join(name)).unwrap();
    }

    pub fn disarm(&self, point: &str) {
        fs::remove_file(self.path("failpoints").join(point)).unwrap();
    }

    /// Those who wait at the point go on waiting, and later arrivals pass.
    pub fn let_others_pass(&self, point: &str) {
        self.set_failpoint(point, "pass");
    }

    pub fn hits(&self, point: &str) -> u64 {
        fs::metadata(self.path(&format!("failpoints/{point}.hits"))).map_or(0, |hits| hits.len())
    }

    #[track_caller]
    pub fn await_hits(&self, point: &str, count: u64) {
        eventually(point, || self.hits(point) >= count);
    }

    /// Moves the clock of every process forward.
    pub fn advance(&self, seconds: u64) {
        let ahead: u64 =
            fs::read_to_string(self.path("failpoints/clock")).map_or(0, |ahead| ahead.parse().unwrap());
        self.set_failpoint("clock", &(ahead + seconds).to_string());
    }

    /// Runs `first` until it reaches `point`, then all of `second`, then the rest of `first`.
    pub fn overtake<A: Send, B>(
        &self,
        point: &str,
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B,
    ) -> (A, B) {
        self.arm(point, "hold");
        std::thread::scope(|scope| {
            let first = scope.spawn(first);
            let second = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                self.await_hits(point, 1);
                self.let_others_pass(point);
                second()
            }));
            self.disarm(point);
            (first.join().unwrap(), second.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }
}

/// Acts as a client with the admin key. When a test ends, it checks the rows against the bytes.
pub struct Server {
    process: Child,
    client: Client,
    deployment: Deployment,
    /// What it printed after its first line.
    pub output: Box<dyn Iterator<Item = String> + Send + Sync>,
    audit: bool,
}

impl Server {
    /// For a test that damages the store on purpose.
    pub fn unaudited(mut self) -> Self {
        self.audit = false;
        self
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub fn wait(mut self) -> ExitStatus {
        self.audit = false;
        self.process.wait().unwrap()
    }

    pub fn stop(self) {
        self.signal(Signal::TERM);
        assert!(self.wait().success());
    }
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let audit = || self.deployment.audit(&self.client);
        let outcome = (self.audit && !std::thread::panicking())
            .then(|| std::panic::catch_unwind(std::panic::AssertUnwindSafe(audit)));
        let _ = (self.process.kill(), self.process.wait());
        if std::thread::panicking() || matches!(outcome, Some(Err(_))) {
            let log = self.deployment.log();
            eprintln!(
                "{}",
                log.lines().filter(|line| !line.contains(" INFO ")).take(20).collect::<Vec<_>>().join("\n")
            );
        }
        if let Some(Err(panic)) = outcome {
            std::panic::resume_unwind(panic);
        }
    }
}
