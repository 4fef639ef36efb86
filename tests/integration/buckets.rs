//! What a real bucket may do.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;

use crate::support::bucket::{BucketProxy, Fate, elements};
use crate::support::fixtures::{noise, picture};
use crate::support::*;

const COPIED_IN_PARTS: usize = (64 << 20) + 1;
const KEY: &str = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn start_up_names_what_is_wrong_with_the_bucket() {
    let d = Deployment::scaled();
    let answering = |body: &'static str| {
        origin::start("127.0.0.1", move |_, socket| origin::reply(socket, "301 Moved", body.as_bytes()))
    };
    let faults = [
        ("AWS_SECRET_ACCESS_KEY", "wrong".to_owned(), "credentials"),
        ("AWS_ACCESS_KEY_ID", "nobody".to_owned(), "credentials"),
        ("ATTACHE_STORE", "s3://no-such-bucket".to_owned(), "no bucket `no-such-bucket`"),
        ("AWS_ENDPOINT_URL", origin::start("127.0.0.1", |_, _| {}), "cannot be reached"),
        ("AWS_ENDPOINT_URL", answering("<html>hello</html>"), "does not answer as S3"),
        ("AWS_ENDPOINT_URL", answering("<Error><Code>PermanentRedirect</Code></Error>"), "AWS_REGION"),
    ];
    for (variable, value, words) in faults {
        Finished::of(d.command(&["serve"]).env(variable, value)).refused(1, words);
    }
    // If the guard failed, the question would go to this test's own server.
    let metadata = origin::start("127.0.0.1", |_, _| {});
    let mut keyless = d.command(&["serve"]);
    keyless
        .env_remove("AWS_ACCESS_KEY_ID")
        .env_remove("AWS_SECRET_ACCESS_KEY")
        .env("AWS_METADATA_ENDPOINT", metadata);
    Finished::of(&mut keyless).refused(1, "--s3-instance-credentials");

    d.serve().stop();
    d.run(&["serve", "--store", &format!("s3://attache/{}-typo", d.name)]).refused(1, "has no id");
}

fn copy(server: &Client, file: &str) -> Reply {
    server.patch(R, json!({"files": {"copy": [{"copy": file}]}}))
}

fn erase(server: &Client, file: &str) -> Reply {
    server.delete(&format!("{R}/files/{file}?permanent=true"))
}

/// The detail of the only alarm, which is the bucket's.
#[track_caller]
fn bucket_alarm(server: &Client) -> String {
    let alarms = &server.status()["alarms"];
    assert_eq!(each(alarms, "source"), ["bucket"]);
    text(&alarms[0]["detail"])
}

on_both!(
    fn a_saves_deadline_grows_with_what_it_copies(d: Deployment) {
        let server = d.serve();
        let file = server.attach(R, "file", "a", vec![0; 16 << 20]);
        server.set("save.deadline_seconds", 1);
        d.arm("write.copied", "hold");
        copy(&server, &file).says(504, "save_deadline", "within 3 seconds");
        d.disarm("write.copied");
        server.set("save.deadline_seconds", Value::Null);
        copy(&server, &file).is(200);
    }
);

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_part_that_fails_slowly_is_sent_again() {
    let d = Deployment::scaled();
    let (proxy, is_first) = (BucketProxy::before(&d), AtomicBool::new(true));
    let server = proxy.serve(&d);
    proxy.decide(move |call| {
        if call.kind() == "put part" && is_first.swap(false, SeqCst) {
            // Longer than a call without bytes may take.
            std::thread::sleep(Duration::from_millis(10_100));
            return Fate::Refuse(500, "InternalError");
        }
        Fate::Pass
    });
    let bytes = noise(9 << 20, 1);
    assert!(server.content(R, &server.attach(R, "file", "a", &*bytes)) == bytes);
    assert_eq!(proxy.take_calls().iter().filter(|kind| *kind == "put part").count(), 3);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn an_upload_in_parts_is_open_until_its_sender_leaves() {
    let d = Deployment::scaled();
    let server = d.serve();
    let mut socket = server.begin("POST", &format!("{R}/files?name=a.bin"), "Content-Length: 20000000");
    socket.write_all(&noise(9 << 20, 1)).unwrap();
    eventually("it is open", || d.open_multipart_uploads() == 1);
    drop(socket);
    eventually("it is aborted", || d.open_multipart_uploads() == 0);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn every_kind_of_call_may_fail_once() {
    let d = Deployment::scaled();
    let proxy = BucketProxy::before(&d);
    let (server, bytes) = (proxy.serve(&d), noise(9 << 20, 1));
    let faults = [|| Fate::Refuse(503, "SlowDown"), || Fate::Refuse(400, "RequestTimeout"), || Fate::Cut(0)];
    for fault in faults {
        let seen = Mutex::new(BTreeSet::new());
        proxy.decide(move |call| if seen.lock().unwrap().insert(call.kind()) { fault() } else { Fate::Pass });
        let file = server.attach(R, "file", "a", &*bytes);
        assert_eq!(d.open_multipart_uploads(), 0);
        copy(&server, &file).is(200);
        assert!(server.get(&format!("{R}/fields/copy/content")).is(200).body == bytes);
        assert_eq!(server.post("/v1/admin/reconcile", json!({})).json(200)["missing"], 0);
        erase(&server, &file).is(204);
    }

    // Each answer breaks off, and the download goes on from there.
    proxy.decide(|_| Fate::Cut(1 << 20));
    assert!(server.get(&format!("{R}/fields/copy/content")).is(200).body == bytes);
    proxy.decide(|_| Fate::Refuse(503, "SlowDown"));
    server.try_attach(R, "file", "b", "b").says(503, "store_unavailable", "SlowDown");
    proxy.decide(|_| Fate::Pass);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_large_copy_works_whichever_ways_of_copying_the_store_lacks() {
    let d = Deployment::scaled();
    let proxy = BucketProxy::before(&d);
    let (server, bytes) = (proxy.serve(&d), noise(COPIED_IN_PARTS, 1));
    let file = server.attach(R, "file", "a", &*bytes);
    for (lacking, used) in [("part copy", "put copy"), ("copy", "put part")] {
        proxy.decide(move |call| {
            if call.kind().ends_with(lacking) { Fate::Refuse(501, "NotImplemented") } else { Fate::Pass }
        });
        proxy.take_calls();
        let copied = text(&copy(&server, &file).json(200)["fields"]["copy"]["files"][0]["id"]);
        assert_eq!(proxy.take_calls().iter().rfind(|kind| kind.starts_with("put")).unwrap(), used);
        assert!(server.content(R, &copied) == bytes);
        assert_eq!(d.open_multipart_uploads(), 0);
        erase(&server, &copied).is(204);
    }
    erase(&server, &file).is(204);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_strangers_key_is_unknown_whatever_it_holds() {
    let d = Deployment::scaled();
    let server = d.serve().unaudited();
    server.attach(R, "file", "a", "a");
    let strangers = ["100%41 a+b é", "Icon\r", "a\u{1}b", "folder/", "live/<Code>\n&"];
    for key in strangers {
        let path = key.split('/').map(encode).collect::<Vec<_>>().join("/");
        bucket::put(&format!("{}/attache/{}/{path}", d.s3.as_ref().unwrap(), d.name), "");
    }
    let listed = d.run(&["reconcile", "--list", "--json"]);
    assert_eq!([&listed.json(3)["unknown"], &listed.json(3)["missing"]], [5, 0]);
    let path = |line| serde_json::from_str::<Value>(line).unwrap()["path"].as_str().map(str::to_owned);
    assert_eq!(listed.stdout.lines().filter_map(path).collect::<Vec<_>>(), strangers);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_listing_goes_on_past_its_first_page() {
    let d = Deployment::scaled();
    let server = d.serve().unaudited();
    server.attach(R, "file", "a", "a");
    let bucket = d.bucket();
    let put = async |number| bucket.put(&format!("{}/a {number}", d.name).into(), "".into()).await.map(drop);
    block_on(stream::iter(0..1001).map(Ok).try_for_each_concurrent(8, put)).unwrap();
    let counts = d.run(&["reconcile", "--json"]).json(3);
    assert_eq!([&counts["unknown"], &counts["missing"]], [1001, 0]);
}

/// A deployment on a bucket that no other test uses.
struct OwnBucket {
    d: Deployment,
    url: String,
}

impl OwnBucket {
    fn new() -> Self {
        let d = Deployment::scaled();
        let url = format!("{}/{}", d.s3.as_ref().unwrap(), d.name);
        bucket::put(&url, "");
        Self { d, url }
    }

    fn set_versioning(&self, status: &str) {
        let body = format!("<VersioningConfiguration><Status>{status}</Status></VersioningConfiguration>");
        bucket::put(&format!("{}?versioning=", self.url), &body);
    }

    /// With keys from MinIO whose policy allows all but `denied`.
    fn serve_without(&self, denied: &str) -> Server {
        let statement =
            |effect, action| json!({"Effect": effect, "Action": [action], "Resource": ["arn:aws:s3:::*"]});
        let policy = json!({"Version": "2012-10-17", "Statement": [statement("Allow", "s3:*"), statement("Deny", denied)]});
        let form = format!("Action=AssumeRole&Version=2011-06-15&Policy={}", encode(&policy.to_string()));
        let keys = bucket::ask("sts", &format!("{}/", self.d.s3.as_ref().unwrap()), &["-d", &form]);
        let mut command = self.d.command(&["serve", "--store", &format!("s3://{}/files", self.d.name)]);
        for (variable, element) in [
            ("AWS_ACCESS_KEY_ID", "AccessKeyId"),
            ("AWS_SECRET_ACCESS_KEY", "SecretAccessKey"),
            ("AWS_SESSION_TOKEN", "SessionToken"),
        ] {
            command.env(variable, &elements(&keys, element)[0]);
        }
        self.d.start(&mut command).unwrap_or_else(|| panic!("{denied}: {}", self.d.log())).unaudited()
    }

    /// It has no right to ask whether the bucket has versioning.
    fn serve(&self) -> Server {
        self.serve_without("s3:GetBucketVersioning")
    }

    /// How many versions and delete markers have `word` in their key.
    fn versions(&self, word: &str) -> usize {
        let listing = bucket::ask("s3", &format!("{}?versions=", self.url), &[]);
        elements(&listing, "Key").iter().filter(|key| key.contains(word)).count()
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn erasing_removes_the_versions_too() {
    let own = OwnBucket::new();
    let server = own.serve();
    own.set_versioning("Enabled");
    let picture = picture(40, 40, image::ImageFormat::Png);
    let [erased, retired, kept, later] =
        ["a", "b", "c", "d"].map(|name| server.attach(R, "file", name, &*picture));
    server.get(&format!("{R}/files/{erased}/thumbnail?width=10")).is(200);
    assert_eq!(own.versions(&erased), 2);
    erase(&server, &erased).is(204);
    assert_eq!(own.versions(&erased), 0);

    server.delete(&format!("{R}/files/{retired}")).is(204);
    assert_eq!(server.cleanup()["retired"], 1);
    own.d.advance(31 * DAY);
    assert_eq!(server.cleanup()["discarded"], 1);
    assert_eq!(own.versions(&retired), 0);

    own.set_versioning("Suspended");
    server.stop();
    let server = own.serve_without("s3:PutBucketPolicy");
    erase(&server, &later).is(204);
    assert_eq!([own.versions(&later), own.versions(&kept)], [0, 1]);
    assert_eq!(server.content(R, &kept), picture);
    server.delete(T).is(202);
    assert_eq!(server.cleanup()["tenants_erased"], 1);
    assert_eq!([own.versions("live/"), own.versions("deleted/")], [0, 0]);
    assert_eq!(server.status()["needs_review"], false);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_bucket_without_versions_is_not_asked_for_any() {
    let d = Deployment::scaled();
    let proxy = BucketProxy::before(&d);
    let server = proxy.serve(&d);
    erase(&server, &server.attach(R, "file", "a", "a")).is(204);
    let calls = proxy.take_calls();
    assert!(calls.contains(&"delete".into()) && !calls.contains(&"get versions".into()), "{calls:?}");
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn versions_that_cannot_be_removed_raise_the_alarm_and_stop_no_erasure() {
    let own = OwnBucket::new();
    own.set_versioning("Enabled");
    let server = own.serve_without("s3:DeleteObjectVersion");
    let alarm = bucket_alarm(&server);
    assert!(alarm.contains("versioning") && alarm.contains("s3:DeleteObjectVersion"), "{alarm}");
    let file = server.attach(R, "file", "a", "a");
    erase(&server, &file).is(204);
    assert_eq!(own.versions(&file), 2);
    server.stop();
    assert_eq!(own.serve().status()["needs_review"], false);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_file_under_legal_hold_is_not_called_erased() {
    let own = OwnBucket::new();
    own.set_versioning("Enabled");
    let proxy = BucketProxy::before(&own.d);
    let mut command = own.d.command(&["serve", "--store", &format!("s3://{}", own.d.name)]);
    let server = own.d.start(command.env("AWS_ENDPOINT_URL", &proxy.url)).unwrap().unaudited();
    let file = server.attach(R, "file", "a", "a");
    proxy.decide(|call| {
        let is_held = call.head.contains("/live/") && call.head.contains("versionid=");
        if is_held { Fate::Refuse(403, "AccessDenied") } else { Fate::Pass }
    });
    erase(&server, &file).is(202);
    proxy.decide(|_| Fate::Pass);
    own.d.advance(HOUR);
    assert_eq!(server.cleanup()["discarded"], 1);
    assert_eq!(own.versions(&file), 0);
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_permission_that_is_lacking_is_named_and_stops_no_start() {
    let own = OwnBucket::new();
    let file = own.serve().attach(R, "file", "a", "a");
    for denied in
        ["s3:ListBucketMultipartUploads", "s3:AbortMultipartUpload", "s3:DeleteObject", "s3:PutObject"]
    {
        let server = own.serve_without(denied);
        assert_eq!(bucket_alarm(&server), format!("The bucket refuses {denied} (AccessDenied)."));
        assert_eq!(server.content(R, &file), b"a");
    }
    assert_eq!(own.serve().status()["needs_review"], false);
    let uploads =
        bucket::ask("s3", &format!("{}?prefix=files%2Fattache-store-id.probe&uploads=", own.url), &[]);
    assert!(uploads.starts_with("HTTP/1.1 200") && !uploads.contains("<Upload>"), "{uploads}");
}

/// A MinIO that can encrypt: it has a key of its own, and the TLS without which it takes no customer's.
struct EncryptingMinio {
    process: Child,
    url: String,
    certificate: String,
}

impl EncryptingMinio {
    fn start(d: &Deployment) -> Self {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=minio \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout private.key -out public.crt";
        let made = Finished::of(Command::new("openssl").args(request.split(' ')).current_dir(d.path("")));
        assert_eq!(made.code, 0, "{}", made.stderr);
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let process = Command::new("minio")
            .args(["server", "--quiet", "--address", &address, "--certs-dir"])
            .args([d.path(""), d.path("minio")])
            .envs([("MINIO_ROOT_USER", "attache"), ("MINIO_ROOT_PASSWORD", "attache-secret")])
            .envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")))
            .env("MINIO_KMS_SECRET_KEY", format!("ours:{KEY}"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let certificate = d.path("public.crt").display().to_string();
        let minio = Self { process, url: format!("https://{address}"), certificate };
        eventually("it has a bucket", || minio.ask("", &["-X", "PUT"]).starts_with("HTTP/1.1 200"));
        minio
    }

    fn ask(&self, path: &str, arguments: &[&str]) -> String {
        let arguments = [&["--http1.1", "--cacert", &self.certificate], arguments].concat();
        bucket::ask("s3", &format!("{}/attache{path}", self.url), &arguments)
    }
}

impl Drop for EncryptingMinio {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn every_object_is_encrypted_as_the_variables_ask() {
    let home = Deployment::local();
    let minio = EncryptingMinio::start(&home);
    // What MinIO answers when the root asks for an object and brings no key.
    let kinds = [
        ("AES256", ("AWS_SSE_KMS_KEY_ID", ""), 9 << 20, "encryption: aes256"),
        ("aws:kms", ("AWS_SSE_KMS_KEY_ID", "ours"), 9 << 20, "kms-key-id: arn:aws:kms:ours"),
        ("sse-c", ("AWS_SSE_CUSTOMER_KEY_BASE64", KEY), COPIED_IN_PARTS, "http/1.1 400"),
    ];
    for (kind, key, size, sign) in kinds {
        let d = Deployment::local().with_s3(&minio.url);
        let mut command = d.command(&["serve"]);
        command.envs([("SSL_CERT_FILE", &*minio.certificate), ("AWS_SERVER_SIDE_ENCRYPTION", kind), key]);
        let server = d.start(&mut command).unwrap_or_else(|| panic!("{}", d.log())).unaudited();
        let bytes = noise(size, 1);
        copy(&server, &server.attach(R, "file", "a", &*bytes)).is(200);
        assert!(server.get(&format!("{R}/fields/copy/content")).is(200).body == bytes);
        server.delete(&format!("{R}/files/{}", server.attach(R, "file", "b", "b"))).is(204);
        assert_eq!(json!([server.cleanup()["retired"], server.status()["alarms"]]), json!([1, []]));

        let listing = minio.ask(&format!("?list-type=2&prefix={}", d.name), &[]);
        assert_eq!(elements(&listing, "Key").len(), 5, "three files, the id and the counter");
        for key in elements(&listing, "Key") {
            let head = minio.ask(&format!("/{key}"), &["--head"]).to_lowercase();
            assert!(head.contains(sign), "{kind}: {head}");
        }
        assert!(elements(&listing, "ETag").iter().any(|tag| tag.contains("-2")), "in two parts: {listing}");
    }

    let d = Deployment::local().with_s3(&minio.url);
    let start = |variables: &[(&str, &str)]| Finished::of(d.command(&["serve"]).envs(variables.to_vec()));
    start(&[("AWS_SSE_KMS_KEY_ID", "ours")]).refused(1, "unless AWS_SERVER_SIDE_ENCRYPTION is aws:kms");
    start(&[("AWS_SERVER_SIDE_ENCRYPTION", "rot13")]).refused(1, "encryption type");
    start(&[("AWS_SERVER_SIDE_ENCRYPTION", "sse-c"), ("AWS_SSE_CUSTOMER_KEY_BASE64", "c2hvcnQ=")])
        .refused(1, "32 bytes");
}
