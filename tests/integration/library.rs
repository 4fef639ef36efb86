//! The Rust library, and its router inside an application's own server.

use std::io::{Cursor, Error};

use attache::Attache;
use tokio::io::AsyncReadExt;
use tokio::runtime::Runtime;

use crate::support::*;

/// The store stays a directory, since S3's credentials come from the environment that all tests share.
fn open(d: &Deployment) -> (Runtime, Attache) {
    let mut builder = Attache::builder(d.path("data")).public_url("/files/").without_background_jobs();
    if let Some(url) = &d.postgres {
        builder = builder.database(&d.for_attache(url));
    }
    let runtime = Runtime::new().unwrap();
    let attache = runtime.block_on(builder.open()).unwrap();
    (runtime, attache)
}

async fn content(download: Result<attache::Download, attache::Error>) -> Result<Vec<u8>, &'static str> {
    let mut bytes = Vec::new();
    download.map_err(|error| error.code())?.read_to_end(&mut bytes).await.unwrap();
    Ok(bytes)
}

on_both! {
    fn records_areas_and_maintenance(d: Deployment) {
        let (runtime, attache) = open(&d);
        runtime.block_on(async {
            let (job, large) = (attache.record("acme", "job", "42"), vec![7; 700_000]);
            let kept = job.attach("cv", "dir/cv.bin", Cursor::new(large.clone())).await.unwrap();
            assert_eq!((&*kept.name, kept.size, kept.field.as_deref()), ("cv.bin", 700_000, Some("cv")));
            assert_eq!(content(job.read(kept.id).await).await, Ok(large));
            assert_eq!(content(attache.record("acme", "job", "43").read(kept.id).await).await, Err("not_found"));

            let broken = tokio_util::io::StreamReader::new(futures_util::stream::iter([Ok(&b"half"[..]), Err(Error::other("cut"))]));
            let refusal = job.attach("cv", "half.txt", broken).await.unwrap_err();
            assert_eq!((refusal.code(), refusal.status(), refusal.field()), ("incomplete_body", 400, Some("cv")));
            let erased = job.attach("cv", "erased", &b"erased"[..]).await.unwrap();
            job.erase(erased.id).await.unwrap();
            assert_eq!(job.files().await.unwrap(), [kept]);
            job.delete().await.unwrap();
            assert_eq!(attache.cleanup().await.unwrap().consumed.retired, 1);

            let area = attache.area("acme", "p1");
            let first = area.add(None, "a.txt", &b"first"[..]).await.unwrap();
            assert_eq!(area.add(None, "A.txt", &b"second"[..]).await.unwrap().name, "A (2).txt");
            area.bin(first.id).await.unwrap();
            assert_eq!(content(area.read(first.id).await).await, Err("not_found"));
            assert_eq!(attache.purge_bin().await.unwrap().items, 0);
            area.restore(first.id).await.unwrap();
            assert_eq!(content(area.read(first.id).await).await.unwrap(), b"first");
            assert!(!attache.reconcile().await.unwrap().needs_review());
        });
    }
}

#[test]
fn the_router_works_under_a_path_of_the_application() {
    let d = Deployment::local();
    let (runtime, attache) = open(&d);
    assert!(runtime.block_on(attache.router("short")).is_err_and(|error| error.to_string().contains("16")));
    let router =
        axum::Router::new().nest_service("/files", runtime.block_on(attache.router(ADMIN_KEY)).unwrap());
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let client = Client::new(&format!("http://{}", listener.local_addr().unwrap()), ADMIN_KEY);
    runtime.spawn(async { axum::serve(listener, router).await });

    let record = format!("/files{R}");
    let file = client.attach(&record, "f", "a.txt", "by HTTP");
    let read = async { content(attache.record("acme", "job", "42").read(file.parse().unwrap()).await).await };
    assert_eq!(runtime.block_on(read).unwrap(), b"by HTTP");

    let listed = &client.get(&format!("{record}?links=true")).json(200)["fields"]["f"]["files"][0];
    let stranger = client.with("no-credential-at-all");
    assert_eq!(stranger.get(&text(&listed["url"])).is(200).text(), "by HTTP");
    stranger.get(&text(&listed["content_url"])).problem(401, "unauthorized");
    client.delete(&format!("{record}?permanant=true")).says(400, "malformed", "permanant");
    assert!(client.get("/files/").is(200).text().contains("<html"));
}
