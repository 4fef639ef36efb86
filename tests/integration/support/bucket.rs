//! MinIO as its operator sees it, and a proxy in front of it that fails the calls which a test names.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use super::{Deployment, Finished, origin};

/// A call with the root's keys. Gives the answer's head and body.
pub fn ask(service: &str, url: &str, arguments: &[&str]) -> String {
    let mut curl = Command::new("curl");
    curl.args(["-sSi", "--noproxy", "*", "--user", "attache:attache-secret", "--aws-sigv4"]);
    curl.arg(format!("aws:amz:us-east-1:{service}")).args(arguments).arg(url);
    if service == "s3" {
        curl.args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]);
    }
    Finished::of(&mut curl).stdout
}

#[track_caller]
pub fn put(url: &str, body: &str) {
    let answer = ask("s3", url, &["-X", "PUT", "-d", body]);
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
}

/// The text of each such element.
pub fn elements(document: &str, name: &str) -> Vec<String> {
    let start = format!("<{name}>");
    document.split(&start).skip(1).map(|rest| rest.split('<').next().unwrap().to_owned()).collect()
}

pub enum Fate {
    Pass,
    /// With this status and this code of S3's.
    Refuse(u16, &'static str),
    /// MinIO carries it out, and only this many bytes of its answer arrive.
    Cut(u64),
}

pub struct Call {
    /// The request's line and headers, in lower case.
    pub head: String,
}

impl Call {
    /// The method and what it is about, such as `put part copy`.
    pub fn kind(&self) -> String {
        let marks = [
            ("list-type=", "keys"),
            ("versions=", "versions"),
            ("uploads=", "uploads"),
            ("partnumber=", "part"),
            ("x-amz-copy-source:", "copy"),
        ];
        let words = marks.iter().filter(|(mark, _)| self.head.contains(mark)).map(|(_, word)| *word);
        self.head.split(' ').take(1).chain(words).collect::<Vec<_>>().join(" ")
    }
}

type Rule = Arc<dyn Fn(&Call) -> Fate + Send + Sync>;

pub struct BucketProxy {
    pub url: String,
    rule: Arc<Mutex<Rule>>,
    kinds: Arc<Mutex<Vec<String>>>,
}

impl BucketProxy {
    pub fn before(d: &Deployment) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let proxy = Self { url, rule: Arc::new(Mutex::new(Arc::new(|_| Fate::Pass))), kinds: Arc::default() };
        let (upstream, rule, kinds) = (d.s3.clone().unwrap(), proxy.rule.clone(), proxy.kinds.clone());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (upstream, rule, kinds) = (upstream.clone(), rule.lock().unwrap().clone(), kinds.clone());
                std::thread::spawn(move || {
                    relay(client, upstream.trim_start_matches("http://"), |call| {
                        kinds.lock().unwrap().push(call.kind());
                        rule(call)
                    })
                });
            }
        });
        proxy
    }

    pub fn serve(&self, d: &Deployment) -> super::Server {
        d.start(d.command(&["serve"]).env("AWS_ENDPOINT_URL", &self.url)).unwrap()
    }

    pub fn decide(&self, rule: impl Fn(&Call) -> Fate + Send + Sync + 'static) {
        *self.rule.lock().unwrap() = Arc::new(rule);
    }

    /// The kinds of the calls since this was last asked.
    pub fn take_calls(&self) -> Vec<String> {
        std::mem::take(&mut self.kinds.lock().unwrap())
    }
}

/// One call for each connection.
fn relay(mut client: TcpStream, upstream: &str, fate: impl Fn(&Call) -> Fate) -> io::Result<()> {
    let (mut request, mut head) = (BufReader::new(client.try_clone()?), String::new());
    while !head.ends_with("\r\n\r\n") {
        if request.read_line(&mut head)? == 0 {
            return Ok(());
        }
    }
    let call = Call { head: head.to_lowercase() };
    let length = call.head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    request.read_exact(&mut body)?;
    let most = match fate(&call) {
        Fate::Pass => u64::MAX,
        Fate::Cut(bytes) => bytes,
        Fate::Refuse(status, code) => {
            let document = format!("<Error><Code>{code}</Code></Error>");
            origin::reply(&mut client, &format!("{status} No"), document.as_bytes());
            return Ok(());
        }
    };
    let mut server = TcpStream::connect(upstream)?;
    write!(server, "{}\r\nConnection: close\r\n\r\n", head.trim_end())?;
    server.write_all(&body)?;
    io::copy(&mut (&server).take(most), &mut client)?;
    io::copy(&mut server, &mut io::sink()).map(drop)
}
