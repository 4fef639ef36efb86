//! An endpoint on loopback for webhooks to reach.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;

use super::*;

pub const ALLOW: [&str; 2] = ["--webhook-allow", "127.0.0.1"];

#[derive(Clone)]
pub struct Post {
    pub headers: BTreeMap<String, String>,
    body: String,
    pub event: Value,
}

impl Post {
    pub fn is_signed_with(&self, secret: &Value) -> bool {
        let key =
            hmac::Key::new(hmac::HMAC_SHA256, &STANDARD.decode(&text(secret)["whsec_".len()..]).unwrap());
        let signed =
            format!("{}.{}.{}", self.headers["webhook-id"], self.headers["webhook-timestamp"], self.body);
        let signature = format!("v1,{}", STANDARD.encode(hmac::sign(&key, signed.as_bytes())));
        self.headers["webhook-signature"].split(' ').any(|sent| sent == signature)
    }
}

pub struct Receiver {
    pub url: String,
    posts: Arc<Mutex<Vec<Post>>>,
}

impl Receiver {
    pub fn taking_all() -> Self {
        Self::with_status(|_| 204)
    }

    pub fn with_status(status: impl Fn(&Value) -> u16 + Send + Sync + 'static) -> Self {
        Self::start(move |event, socket| origin::reply(socket, &format!("{} X", status(event)), b""))
    }

    pub fn start(answer: impl Fn(&Value, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver =
            Self { url: format!("http://{}/", listener.local_addr().unwrap()), posts: Arc::default() };
        let (posts, answer) = (receiver.posts.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let (posts, answer) = (posts.clone(), answer.clone());
                std::thread::spawn(move || {
                    let post = read(&socket)?;
                    posts.lock().unwrap().push(post.clone());
                    answer(&post.event, &mut socket);
                    Some(())
                });
            }
        });
        receiver
    }

    pub fn posts(&self) -> Vec<Post> {
        self.posts.lock().unwrap().clone()
    }

    /// Of the files that it has been told of, whether or not it took the event.
    pub fn names(&self) -> BTreeSet<String> {
        self.posts()
            .iter()
            .filter_map(|post| post.event["file"]["name"].as_str().map(str::to_owned))
            .collect()
    }

    #[track_caller]
    pub fn await_post(&self, count: usize) -> Post {
        eventually("a post", || self.posts().len() >= count);
        self.posts().swap_remove(count - 1)
    }
}

fn read(socket: &TcpStream) -> Option<Post> {
    let mut reader = BufReader::new(socket);
    let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let headers: BTreeMap<String, String> = head
        .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned())))
        .collect();
    let mut body = String::new();
    reader.take(headers.get("content-length")?.parse().ok()?).read_to_string(&mut body).ok()?;
    Some(Post { event: serde_json::from_str(&body).ok()?, headers, body })
}

impl Client {
    /// Returns the webhook's URL and its secret. `owner` is `T` or `/v1`.
    #[track_caller]
    pub fn webhook(&self, owner: &str, request: Value) -> (String, Value) {
        let made = self.post(&format!("{owner}/webhooks"), request).json(201);
        (format!("{owner}/webhooks/{}", text(&made["id"])), made["secret"].clone())
    }

    /// Waits until the webhook is as `holds` wants it, and returns it.
    #[track_caller]
    pub fn await_webhook(&self, url: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut webhook = Value::Null;
        eventually("the webhook's state", || {
            webhook = self.get(url).json(200);
            holds(&webhook)
        });
        webhook
    }
}
