//! The simulated machine, and the product's own code running on it as a process.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use bytes::Bytes;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use serde_json::Value;

use super::database::{Database, Log};
use super::gate::{Environment, Gate};
use super::store::{Medium, Memory};
use crate::app::{AdminKey, Attache, Config, Setup};
use crate::db::Db;
use crate::error::Error;
use crate::files::Storage;
use crate::http;

const KEY: &str = "the-admin-key-of-the-simulation";

pub struct Machine {
    pub environment: Arc<Environment>,
    pub medium: Arc<Mutex<Medium>>,
    log: Arc<Mutex<Log>>,
    is_disk: bool,
}

impl Machine {
    /// An even seed has a disk, and an odd one a bucket.
    pub fn new(seed: u64) -> Self {
        let (environment, log) = (Environment::new(seed), Arc::new(Mutex::new(Log::new())));
        Self { environment, medium: Arc::default(), log, is_disk: seed.is_multiple_of(2) }
    }

    pub fn cut_power(&self) {
        let mut rng = self.environment.rng();
        self.log.lock().cut_power(&mut rng);
        self.medium.lock().cut_power(&mut rng);
    }

    /// `None` if a fault ended the start.
    pub async fn start(&self) -> Option<Process> {
        let gate = Gate { environment: self.environment.clone(), death: Default::default() };
        let db = Db::new(Database { log: self.log.clone(), gate: gate.clone() }, self.environment.clone());
        let store = Memory { medium: self.medium.clone(), gate: gate.clone(), is_disk: self.is_disk };
        let start = async {
            let app = Attache::on(Config::default(), db, Storage::simulated(Arc::new(store)), Setup::Allowed)
                .await?;
            app.recover().await?;
            let router = http::router(app.clone(), &AdminKey { secret: KEY.into(), fresh: None }).await?;
            Ok::<_, Error>(Process { app, router, gate: gate.clone() })
        };
        let process = gate.death.run_until_cancelled(start).await.and_then(|started| started.ok());
        if process.is_none() {
            gate.death.cancel();
        }
        process
    }
}

pub struct Process {
    pub app: Attache,
    pub gate: Gate,
    router: Router,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub location: Option<String>,
    pub body: Bytes,
}

impl Answer {
    pub fn json(&self) -> Value {
        assert!(self.status < 300, "{self:?}");
        serde_json::from_slice(&self.body).unwrap()
    }
}

impl Process {
    /// `line` is a method and a URL.
    pub async fn send(&self, line: &str, headers: &[(&str, &str)], body: impl Into<Body>) -> Answer {
        let (method, url) = line.split_once(' ').unwrap();
        let request =
            Request::builder().method(method).uri(url).header("Authorization", format!("Bearer {KEY}"));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let service = TowerToHyperService::new(self.router.clone());
        let (head, body) = service.call(request.body(body.into()).unwrap()).await.unwrap().into_parts();
        let location = head.headers.get("Location").map(|url| url.to_str().unwrap().to_owned());
        Answer { status: head.status.as_u16(), location, body: to_bytes(body, usize::MAX).await.unwrap() }
    }

    pub async fn get(&self, url: &str) -> Answer {
        self.send(&format!("GET {url}"), &[], "").await
    }
}
