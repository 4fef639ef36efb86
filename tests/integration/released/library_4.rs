//! A program written against the release with schema 4, which names each of its public items. It has
//! to compile as it stands, so a later release gets a file of its own for what it adds.

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::process::ExitCode;

use attache::{
    Area, Attache, Builder, CleanupReport, Consumed, Download, Entries, Entry, Error, File, PurgeReport,
    ReconcileReport, Record, Uuid,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt};

fn shared<T: Send + Sync + Unpin + 'static>() {}
fn handle<T: Clone + Send + Sync + Unpin + 'static>() {}
fn data<T: Debug + Clone + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static>() {}
fn read_back<T: DeserializeOwned>() {}
fn comparable<T: Eq>() {}
fn report<T: Default + Copy + Serialize + utoipa::ToSchema>() {}
fn failure<T: std::error::Error>() {}
fn reader<T: AsyncRead + Send + Unpin + 'static>() {}

const _: &[fn()] = &[
    shared::<Builder>,
    handle::<(Attache, Record, Area)>,
    data::<(File, Entry, Entries, Error, CleanupReport, Consumed, PurgeReport, ReconcileReport)>,
    read_back::<(File, Entry, Entries)>,
    comparable::<(File, Entry)>,
    report::<CleanupReport>,
    report::<Consumed>,
    report::<PurgeReport>,
    report::<ReconcileReport>,
    failure::<Error>,
    reader::<Download>,
];
const _: fn() -> ExitCode = attache::main;
const _: fn(Uuid) -> uuid::Uuid = |id| id;
const _: [fn(Builder, &str) -> Builder; 4] =
    [Builder::database, Builder::store, Builder::clamd, Builder::public_url];
const _: fn(&Error) -> (&'static str, u16, Option<&str>) = |it| (it.code(), it.status(), it.field());
const _: fn(&Download) -> &File = Download::file;

const _: fn(File) -> (Uuid, u64, Option<String>) = |it| (it.id, it.size, it.field);
const _: fn(File) -> [String; 3] = |it| [it.name, it.media_type, it.blake3];
const _: fn(Entry) -> (Uuid, Option<Uuid>) = |it| (it.id, it.parent);
const _: fn(Entry) -> (String, Option<File>) = |it| (it.name, it.file);
const _: fn(Entries) -> (Vec<Entry>, Option<String>) = |it| (it.items, it.next);
const _: fn(CleanupReport) -> ([u64; 4], Consumed) =
    |it| ([it.swept, it.settled, it.forgotten, it.tenants_erased], it.consumed);
const _: fn(Consumed) -> ([u64; 6], bool) =
    |it| ([it.retired, it.discarded, it.repaired, it.deferred, it.retrying, it.dead_letters], it.paused);
const _: fn(PurgeReport) -> [u64; 3] = |it| [it.items, it.entries, it.files];
const _: fn(ReconcileReport) -> [[u64; 4]; 2] = |it| {
    [
        [it.promoted, it.staging_purged, it.restored, it.quarantine_purged],
        [it.unknown, it.missing, it.r#unsafe, it.failed],
    ]
};

/// Holds a call to the types of its result, and to being one that can be spawned.
async fn done<T>(call: impl Future<Output = Result<T, Error>> + Send) -> T {
    call.await.unwrap()
}

/// Has no trait but those that the release asked for.
fn content() -> impl AsyncRead + Send + 'static {
    &b"Hello"[..]
}

async fn text(mut download: Download) -> String {
    let mut text = String::new();
    download.read_to_string(&mut text).await.unwrap();
    text
}

fn builder(data: impl Into<PathBuf>) -> Builder {
    Attache::builder(data).without_background_jobs()
}

#[tokio::test]
async fn a_program_written_against_the_release_still_runs() {
    let data = tempfile::tempdir().unwrap();
    let attache: Attache = done(builder(data.path()).open()).await;
    // Borrowed for less than `'static`.
    let name: &str = &String::from("acme");

    let record: Record = attache.record(name, name, name);
    let kept: File = done(record.attach(name, name, content())).await;
    let erased: File = done(record.attach(name, name, content())).await;
    let () = done(record.erase(erased.id)).await;
    assert_eq!(text(done(record.read(kept.id)).await).await, "Hello");
    assert_eq!(done::<Vec<File>>(record.files()).await, std::slice::from_ref(&kept));
    let () = done(record.detach(kept.id)).await;
    assert!(record.read(kept.id).await.is_err_and(|error| error.code() == "not_found"));
    let () = done(record.delete()).await;

    let area: Area = attache.area(name, name);
    let folder: Entry = done(area.create_folder(None, name)).await;
    let document: Entry = done(area.add(Some(folder.id), name, content())).await;
    let () = done(area.bin(folder.id)).await;
    assert_eq!(done::<Entry>(area.restore(folder.id)).await, folder);
    assert_eq!(text(done(area.read(document.id)).await).await, "Hello");
    assert_eq!(done::<Entries>(area.list(Some(folder.id), None::<String>)).await.items, [document]);

    assert_eq!(done::<CleanupReport>(attache.cleanup()).await.consumed.retired, 1);
    assert_eq!(done::<PurgeReport>(attache.purge_bin()).await.items, 0);
    assert!(!ReconcileReport::needs_review(&done(attache.reconcile()).await));
    assert!(done::<axum::Router>(attache.router(&name.repeat(4))).await.has_routes());
}
