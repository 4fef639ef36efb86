//! A PostgreSQL that one test may reconfigure, stop and promote, and a PgBouncer in front of it.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::support::*;

/// PostgreSQL refuses to run as root.
fn database_user() -> Option<u32> {
    const NOBODY: u32 = 65534;
    rustix::process::geteuid().is_root().then_some(NOBODY)
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn url_at(port: u16) -> String {
    format!("postgres://postgres@127.0.0.1:{port}")
}

pub struct Cluster {
    directory: TempDir,
    pub port: u16,
}

impl Cluster {
    pub fn primary() -> Self {
        Self::made_by("initdb -D data -U postgres -A trust -E UTF8 --no-locale --no-sync")
    }

    pub fn standby(&self) -> Self {
        Self::made_by(&format!("pg_basebackup -D data -d {} -R -c fast --no-sync", self.url()))
    }

    fn made_by(command: &str) -> Self {
        let cluster = Self { directory: tempfile::tempdir().unwrap(), port: free_port() };
        std::os::unix::fs::chown(cluster.directory(), database_user(), database_user()).unwrap();
        cluster.shell(command);
        cluster.restart("");
        cluster
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory().join(name)
    }

    pub fn url(&self) -> String {
        url_at(self.port)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    /// As the database's user, in its directory.
    #[track_caller]
    pub fn shell(&self, script: &str) {
        let finished = self.attempt(script);
        assert_eq!(finished.code, 0, "{script}: {}{}", finished.stderr, self.log());
    }

    fn attempt(&self, script: &str) -> Finished {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(self.directory()).env("HOME", self.directory());
        if let Some(user) = database_user() {
            command.uid(user).gid(user);
        }
        Finished::of(&mut command)
    }

    pub fn restart(&self, flags: &str) {
        let flags = format!("-p {} -h 127.0.0.1 -k $PWD -c fsync=off {flags}", self.port);
        self.shell(&format!("pg_ctl -D data -l log -m fast -o \"{flags}\" restart"));
    }

    /// The first value of the answer.
    pub fn ask(&self, sql: &str) -> String {
        let answer =
            postgres::Client::connect(&self.url(), postgres::NoTls).unwrap().simple_query(sql).unwrap();
        let first = answer.iter().find_map(|it| match it {
            postgres::SimpleQueryMessage::Row(row) => row.get(0),
            _ => None,
        });
        first.unwrap_or_default().to_owned()
    }

    /// With one session for each database and user, which all clients therefore share.
    pub fn pooler(&self, settings: &[&str]) -> Pooler {
        let port = free_port();
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/pooler"));
        command.arg(self.directory()).args([self.port, port].map(|port| port.to_string()));
        command.arg("default_pool_size=1").args(settings).current_dir(self.directory());
        let log = fs::File::create(self.path("pooler.log")).unwrap();
        let mut pooler =
            Pooler { process: command.stdout(Stdio::null()).stderr(log).spawn().unwrap(), url: url_at(port) };
        eventually("the pooler listens", || {
            let ended = pooler.process.try_wait().unwrap();
            assert!(ended.is_none(), "{}", fs::read_to_string(self.path("pooler.log")).unwrap());
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        pooler
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.attempt("pg_ctl -D data -m immediate stop");
    }
}

pub struct Pooler {
    process: Child,
    pub url: String,
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
