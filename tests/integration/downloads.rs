use crate::support::fixtures::*;
use crate::support::*;

on_both!(
    fn ranges_are_clamped_and_conditionals_honoured(d: Deployment) {
        let server = d.serve();
        let bytes = noise(1000, 1);
        let url = format!("{R}/files/{}/content", server.attach(R, "file", "a.bin", &*bytes));
        let get = |headers: &[(&str, &str)]| {
            headers
                .iter()
                .fold(server.request("GET", &url), |request, (name, value)| request.header(name, value))
                .send()
        };
        for (range, first, last) in
            [("0-1", 0, 1), ("900-5000", 900, 999), ("-100", 900, 999), ("-5000", 0, 999), ("999-", 999, 999)]
        {
            let part = get(&[("Range", &format!("bytes={range}"))]).is(206);
            assert_eq!(
                (part.header("content-range"), &part.body[..]),
                (&*format!("bytes {first}-{last}/1000"), &bytes[first..=last])
            );
        }
        let past = get(&[("Range", "bytes=1000-")]);
        assert_eq!(past.header("content-range"), "bytes */1000");
        past.problem(416, "range_not_satisfiable");
        for ignored in ["bytes=5-1", "lines=1-2", "bytes=0-1,5-6"] {
            assert_eq!(get(&[("Range", ignored)]).is(200).body, bytes);
        }

        let head = server.request("HEAD", &url).send().is(200);
        assert_eq!(
            (head.header("content-length"), head.header("accept-ranges"), head.body.len()),
            ("1000", "bytes", 0)
        );
        let etag = head.header("etag");
        assert!(etag.starts_with('"'));
        get(&[("If-None-Match", etag)]).is(304);
        get(&[("If-None-Match", "\"other\"")]).is(200);
        get(&[("Range", "bytes=0-1"), ("If-Range", etag)]).is(206);
        get(&[("Range", "bytes=0-1"), ("If-Range", "\"other\"")]).is(200);
    }

    fn an_empty_file_is_served_even_to_a_range_request(d: Deployment) {
        let server = d.serve();
        let url = format!("{R}/files/{}/content", server.attach(R, "file", "notes.txt", ""));
        let reply = server.request("GET", &url).header("Range", "bytes=0-").send().is(200);
        assert_eq!((reply.header("content-type"), reply.header("content-length")), ("text/plain", "0"));
    }

    fn only_what_cannot_run_script_is_shown_inline(d: Deployment) {
        let server = d.serve();
        let files: [(&str, &[u8], &str); 6] = [
            ("a.png", PNG, "inline"),
            ("a.pdf", PDF, "inline"),
            ("a.txt", b"plain", "inline"),
            ("b.txt", b"<!doctype html><script>alert(1)</script>", "attachment"),
            ("a.svg", b"<svg onload='alert(1)'/>", "attachment"),
            ("a.xml", b"<?xml version='1.0'?><a/>", "attachment"),
        ];
        for (name, bytes, shown) in files {
            let url = format!("{R}/files/{}/content", server.attach(R, "file", name, bytes));
            let reply = server.get(&format!("{url}?inline=true")).is(200);
            assert!(reply.header("content-disposition").starts_with(shown), "{name}");
            let policy = if name == "a.pdf" { "default-src 'none';" } else { "sandbox;" };
            assert!(reply.header("content-security-policy").starts_with(policy));
            assert_eq!(
                (reply.header("x-content-type-options"), reply.header("cache-control")),
                ("nosniff", "private, no-cache")
            );
            assert!(server.get(&url).header("content-disposition").starts_with("attachment"));
        }
    }
);

#[test]
#[cfg(target_os = "linux")]
fn a_client_that_stops_reading_is_let_go() {
    let d = Deployment::local();
    let server = d.serve_with(&["--idle-timeout", "2"]);
    let file = server.attach(R, "file", "a.bin", vec![b'a'; 40 << 20]);
    let is_open = || {
        let descriptors = std::fs::read_dir(format!("/proc/{}/fd", server.pid())).unwrap().flatten();
        descriptors.filter_map(|it| it.path().read_link().ok()).any(|path| path.ends_with(&file))
    };
    let stalled = server.begin("GET", &format!("{R}/files/{file}/content"), "Accept: */*");
    stalled.peek(&mut [0]).unwrap();
    eventually("the file is closed", || !is_open());
    assert!(read_to_end(stalled).len() < 40 << 20);
    assert_eq!(server.content(R, &file).len(), 40 << 20);
}

/// The disk store takes another way at each of these sizes, and uses its memory again for the next file.
#[test]
fn files_around_every_block_size_come_back_whole_however_they_are_sent() {
    let d = Deployment::local();
    let server = d.serve();
    let around = |kib: usize| [(kib << 10) + 1, kib << 10, (kib << 10) - 1];
    for (seed, size) in (0..).zip([1024, 512, 256, 132, 128, 32].into_iter().flat_map(around)) {
        let (bytes, url) = (noise(size, seed), format!("{R}/files?name=a.bin"));
        let announced = server.request("POST", &url).bytes(&*bytes);
        for request in [announced, server.request("POST", &url).chunked(bytes.clone())] {
            let file = text(&request.send().json(201)["items"][0]["id"]);
            assert!(server.content(R, &file) == bytes, "{size} bytes");
            let tail =
                server.request("GET", &format!("{R}/files/{file}/content")).header("Range", "bytes=7-");
            assert!(tail.send().is(206).body == bytes[7..], "{size} bytes");
        }
    }
}
