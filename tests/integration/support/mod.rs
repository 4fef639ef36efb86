pub mod application;
mod areas;
mod audit;
mod backend;
pub mod bucket;
mod bulk;
mod client;
mod drive;
mod feed;
pub mod fixtures;
#[path = "../../../src/simulation/follower.rs"]
pub mod follower;
pub mod made;
pub mod moving;
pub mod origin;
pub mod proxy;
pub mod receiver;
mod server;
mod shares;
mod tus;

use std::time::{Duration, Instant};

pub use backend::*;
pub use client::*;
pub use drive::*;
pub use serde_json::{Value, json};
pub use server::*;
pub use shares::scope_of;

pub const T: &str = "/v1/tenants/acme";
pub const R: &str = "/v1/tenants/acme/records/job/42";
pub const A: &str = "/v1/tenants/acme/areas/p1";
pub const MINUTE: u64 = 60;
pub const HOUR: u64 = 60 * MINUTE;
pub const DAY: u64 = 24 * HOUR;

macro_rules! on_both {
    ($(fn $name:ident($deployment:ident: Deployment) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn run($deployment: Deployment) $body

            #[test]
            fn local() {
                run(Deployment::local());
            }

            #[test]
            #[ignore = "needs PostgreSQL and S3: run scripts/test"]
            fn scaled() {
                run(Deployment::scaled());
            }
        }
    )*};
}

/// Waits for a condition. The limit only ends a test that has already failed.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}")).to_owned()
}

/// One member of each object in a list.
pub fn each(list: &Value, member: &str) -> Vec<String> {
    list.as_array()
        .unwrap_or_else(|| panic!("not a list: {list}"))
        .iter()
        .map(|item| text(&item[member]))
        .collect()
}

pub fn encode(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}
