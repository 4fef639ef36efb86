//! `strip_location`, judged by exiftool.

use crate::support::*;

const TAG: &str = "exiftool -q -overwrite_original -n -Orientation=6 -Make=Acme -GPSLatitude=59.9123 -GPSLatitudeRef=N \
    -GPSLongitude=10.7456 -XMP:GPSLatitude=59.9123 -XMP:Title=Roof OUT";

fn photo(d: &Deployment, extension: &str) -> Vec<u8> {
    d.make(&format!("out.{extension}"), &format!("vips copy in.png OUT[strip]; {TAG}"))
}

/// What it says, what is wrong with it, and its pixels.
fn read(d: &Deployment, bytes: &[u8]) -> String {
    std::fs::write(d.path("stored"), bytes).unwrap();
    d.shell("exiftool -a -n -s3 -Orientation -Make -Title '-GPSL*tude' -Error stored; vips copy stored pixels.raw; md5sum <pixels.raw")
}

#[test]
#[ignore = "needs vips and exiftool: run scripts/test"]
fn only_the_position_goes() {
    for d in [Deployment::local(), Deployment::scaled()] {
        let server = d.serve();
        server.declare("job", json!({"file": {"strip_location": true}}));
        for extension in ["jpg", "png", "webp", "heic"] {
            let sent = photo(&d, extension);
            let send = || {
                server
                    .request("POST", &format!("{R}/files?name=a"))
                    .header("Idempotency-Key", extension)
                    .bytes(&*sent)
                    .send()
                    .json(201)
            };
            let file = send()["items"][0].clone();
            let stored = server.content(R, &text(&file["id"]));
            assert_eq!(
                (stored.len(), json!(blake3::hash(&stored).to_string())),
                (sent.len(), file["blake3"].clone())
            );
            let before = read(&d, &sent);
            assert!(before.matches("59.9123").count() >= 2 && before.contains("Roof"), "{before}");
            let kept: Vec<_> = before
                .lines()
                .filter(|line| !line.starts_with("59.9") && !line.starts_with("10.7"))
                .collect();
            assert_eq!(read(&d, &stored).lines().collect::<Vec<_>>(), kept, "{extension}");
            assert_eq!(send()["items"][0], file);
            assert!(!d.stored().values().any(|bytes| *bytes == sent), "what was sent is gone");
        }
    }
}

#[test]
#[ignore = "needs vips and exiftool: run scripts/test"]
fn by_any_route_or_not_at_all() {
    let d = Deployment::local();
    let (server, sent) = (d.serve(), photo(&d, "jpg"));
    server.declare("job", json!({"file": {"strip_location": true}, "raw": {}}));
    server.set("files.strip_location", true);
    let raw = server.attach(R, "raw", "a.jpg", &*sent);
    let items = json!([{"copy": raw}, {"upload": server.stage("a.jpg", &*sent)}]);
    let saved = server.patch(R, json!({"files": {"file": items}})).json(200);
    let copied = server.send_bytes(&format!("{A}/documents?copy={raw}"), "").json(201);
    let (files, document) = (&saved["fields"]["file"]["files"], server.document("", "b", "text"));
    for file in [
        &files[0],
        &files[1],
        &copied["items"][0]["file"],
        &server.replace(&document, &*sent).json(200)["file"],
    ] {
        assert!(!read(&d, &server.get(&text(&file["content_url"])).body).contains("59.9"));
    }
    assert_eq!(server.content(R, &raw), sent);

    let keep = |id: &Value, to: &str, from: &str| {
        server.patch(R, json!({"files": {to: [{"keep": id}], from: null}}))
    };
    keep(&json!(raw), "file", "raw").says(422, "location_not_removed", "`copy`");
    keep(&files[0]["id"], "raw", "file").is(200);
    keep(&files[0]["id"], "file", "raw").is(200);
    let mut damaged = sent.clone();
    let pointer = sent.windows(4).position(|it| it == b"\x88\x25\0\x04").unwrap() + 8;
    damaged[pointer + 1] = 1;
    assert_eq!(
        server.try_attach(R, "file", "a.jpg", damaged).says(422, "location_not_removed", "damaged")["field"],
        "file"
    );
}
