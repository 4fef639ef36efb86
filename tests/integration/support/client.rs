//! HTTP, as an application speaks it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;
use std::time::Duration;

use reqwest::blocking::RequestBuilder;
use reqwest::header::HeaderMap;

use super::{T, Value, each, encode, json, text};

pub static HTTP: LazyLock<reqwest::blocking::Client> = LazyLock::new(|| {
    let client = reqwest::blocking::Client::builder().no_proxy().pool_max_idle_per_host(0).tls_certs_only([]);
    client.timeout(Duration::from_secs(120)).build().unwrap()
});

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub secret: String,
    subject: Option<String>,
}

pub struct Request(RequestBuilder);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Client {
    pub fn new(url: &str, secret: &str) -> Self {
        Self { url: url.to_owned(), secret: secret.to_owned(), subject: None }
    }

    /// An empty secret sends no credential.
    pub fn with(&self, secret: &str) -> Self {
        Self::new(&self.url, secret)
    }

    pub fn acting_for(&self, subject: &str) -> Self {
        Self { subject: Some(subject.to_owned()), ..self.clone() }
    }

    pub fn request(&self, method: &str, path: &str) -> Request {
        let mut request = HTTP.request(method.parse().unwrap(), format!("{}{path}", self.url));
        if !self.secret.is_empty() {
            request = request.bearer_auth(&self.secret);
        }
        Request(
            self.subject.iter().fold(request, |request, subject| request.header("Attache-Subject", subject)),
        )
    }

    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path).send()
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.request("DELETE", path).send()
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.request("POST", path).json(body).send()
    }

    pub fn patch(&self, path: &str, body: Value) -> Reply {
        self.request("PATCH", path).json(body).send()
    }

    pub fn send_bytes(&self, path: &str, bytes: impl Into<Vec<u8>>) -> Reply {
        self.request("POST", path).bytes(bytes).send()
    }

    /// Each part is a field, a file name and bytes.
    pub fn send_form(&self, path: &str, parts: &[(&str, &str, &[u8])]) -> Reply {
        self.request("POST", path).form(parts).send()
    }

    pub fn try_attach(&self, record: &str, field: &str, name: &str, bytes: impl Into<Vec<u8>>) -> Reply {
        self.send_bytes(&format!("{record}/files?field={field}&name={}", encode(name)), bytes)
    }

    /// Returns the file's id.
    #[track_caller]
    pub fn attach(&self, record: &str, field: &str, name: &str, bytes: impl Into<Vec<u8>>) -> String {
        text(&self.try_attach(record, field, name, bytes).json(201)["items"][0]["id"])
    }

    #[track_caller]
    pub fn stage(&self, name: &str, bytes: impl Into<Vec<u8>>) -> String {
        text(&self.send_bytes(&format!("{T}/uploads?name={}", encode(name)), bytes).json(201)["id"])
    }

    #[track_caller]
    pub fn content(&self, record: &str, file: &str) -> Vec<u8> {
        self.get(&format!("{record}/files/{file}/content")).is(200).body
    }

    /// The names of the files in one field.
    #[track_caller]
    pub fn names(&self, record: &str, field: &str) -> Vec<String> {
        self.get(record).json(200)["fields"]
            .get(field)
            .map_or_else(Vec::new, |field| each(&field["files"], "name"))
    }

    #[track_caller]
    pub fn declare(&self, kind: &str, fields: Value) {
        self.request("PUT", &format!("/v1/record-types/{kind}"))
            .json(json!({ "fields": fields }))
            .send()
            .is(200);
    }

    #[track_caller]
    pub fn set(&self, key: &str, value: impl Into<Value>) {
        self.patch("/v1/settings", json!({ key: value.into() })).is(200);
    }

    #[track_caller]
    pub fn key_for(&self, tenant: &str) -> Self {
        self.with(&text(&self.post(&format!("{tenant}/keys"), json!({})).json(201)["key"]))
    }

    #[track_caller]
    pub fn token(&self, subject: &str, scope: &[&str], can: &[&str]) -> Self {
        let token =
            self.post(&format!("{T}/tokens"), json!({ "subject": subject, "scope": scope, "can": can }));
        self.with(&text(&token.json(201)["token"]))
    }

    #[track_caller]
    pub fn cleanup(&self) -> Value {
        self.post("/v1/admin/cleanup", json!({})).json(200)
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.get("/v1/admin/status").json(200)
    }

    /// Sends a request's head alone, for tests of what a client does next.
    pub fn begin(&self, method: &str, path: &str, headers: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let head = format!(
            "{method} {path} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nAuthorization: Bearer {}\r\n",
            self.secret
        );
        socket.write_all(format!("{head}{headers}\r\n\r\n").as_bytes()).unwrap();
        socket
    }
}

pub fn read_to_end(mut socket: TcpStream) -> String {
    let mut answer = Vec::new();
    socket.read_to_end(&mut answer).unwrap();
    String::from_utf8_lossy(&answer).into_owned()
}

/// Each part is what follows `form-data; ` in its header, and its bytes.
pub fn form_body(parts: &[(String, &[u8])]) -> Vec<u8> {
    let part = |(header, bytes): &(String, &[u8])| {
        [format!("--BOUNDARY\r\nContent-Disposition: form-data; {header}\r\n\r\n").as_bytes(), bytes, b"\r\n"]
            .concat()
    };
    [parts.iter().flat_map(part).collect(), b"--BOUNDARY--\r\n".to_vec()].concat()
}

impl Request {
    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value))
    }

    pub fn json(self, body: Value) -> Self {
        Self(self.0.json(&body))
    }

    pub fn bytes(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self(self.0.body(bytes.into()))
    }

    /// Without a declared length.
    pub fn chunked(self, bytes: Vec<u8>) -> Self {
        Self(self.0.body(reqwest::blocking::Body::new(std::io::Cursor::new(bytes))))
    }

    pub fn form(self, parts: &[(&str, &str, &[u8])]) -> Self {
        let parts: Vec<_> = parts
            .iter()
            .map(|(field, name, bytes)| (format!("name=\"{field}\"; filename=\"{name}\""), *bytes))
            .collect();
        self.raw_form(form_body(&parts))
    }

    pub fn raw_form(self, body: Vec<u8>) -> Self {
        self.header("Content-Type", "multipart/form-data; boundary=BOUNDARY").bytes(body)
    }

    /// `None` if no whole answer came, as when the server died.
    pub fn try_send(self) -> Option<Reply> {
        let response = self.0.send().ok()?;
        Some(Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.bytes().ok()?.into(),
        })
    }

    #[track_caller]
    pub fn send(self) -> Reply {
        self.try_send().expect("no answer")
    }
}

impl Reply {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{:.600}", self.text());
        self
    }

    #[track_caller]
    pub fn json(self, status: u16) -> Value {
        serde_json::from_slice(&self.is(status).body).unwrap()
    }

    #[track_caller]
    pub fn problem(self, status: u16, code: &str) -> Value {
        let reply = self.is(status);
        assert_eq!(reply.header("content-type"), "application/problem+json");
        let problem = reply.json(status);
        assert_eq!(problem["code"], code, "{problem}");
        problem
    }

    /// A problem whose detail holds `words`.
    #[track_caller]
    pub fn says(self, status: u16, code: &str, words: &str) -> Value {
        let problem = self.problem(status, code);
        assert!(text(&problem["detail"]).contains(words), "{problem}");
        problem
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}
