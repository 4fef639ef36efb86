use crate::support::*;

const KEPT: [&str; 12] = [
    "résumé 报告.pdf",
    "отчёт.pdf",
    "a; b #1.odt",
    "100% done.txt",
    "a%20b.txt",
    "c++ v1+2.txt",
    ".env",
    "README",
    "a, é.pdf",
    "cafe\u{301}",
    "<img src=x onerror=alert(1)>.txt",
    "=1+1.csv",
];

/// The name as a parser that is not Attaché's reads it.
fn downloaded_name(client: &Client, file: &Value) -> String {
    let reply = client.get(&text(&file["content_url"])).is(200);
    let header = reply.header("content-disposition");
    // RFC 6266 says that `filename*` wins. This parser reads it only when it stands alone.
    let preferred =
        header.rsplit_once("; filename*=").map(|(_, extended)| format!("attachment; filename*={extended}"));
    content_disposition::parse_content_disposition(preferred.as_deref().unwrap_or(header))
        .filename_full()
        .unwrap()
}

fn send_part(client: &Client, header: &str) -> Reply {
    client.request("POST", &format!("{R}/files")).raw_form(form_body(&[(header.to_owned(), b"x")])).send()
}

on_both!(
    fn names_are_kept_as_sent_on_every_way_in(d: Deployment) {
        let server = d.serve();
        let long = "界".repeat(90) + ".pdf";
        for name in KEPT.into_iter().chain([long.as_str()]) {
            let in_form = server.send_form(&format!("{R}/files"), &[("file", name, b"x")]).json(201)["items"]
                [0]
            .clone();
            assert_eq!(
                (text(&in_form["name"]), downloaded_name(&server, &in_form)),
                (name.into(), name.into())
            );
            let folder = server.folder("", name);
            let document = server.entry(&server.document(&folder, name, "x"));
            assert_eq!(
                [text(&document["ancestors"][0]["name"]), downloaded_name(&server, &document["file"])],
                [name; 2]
            );
            let other = format!("{T}/records/job/1");
            let (raw, renamed) =
                (server.attach(&other, "file", name, "x"), server.attach(&other, "file", "old", "x"));
            server.patch(&format!("{other}/files/{renamed}"), json!({"name": name})).is(200);
            let list =
                json!([{"keep": raw}, {"keep": renamed}, {"upload": server.stage(name, "x")}, {"copy": raw}]);
            server.patch(&other, json!({"files": {"file": list}})).is(200);
            assert_eq!(server.names(&other, "file"), [name; 4]);
        }
    }

    fn a_form_names_its_files_in_the_ways_clients_do(d: Deployment) {
        let server = d.serve();
        let cases = [
            (r#"name="f"; filename="a%22b.txt""#, "a\"b.txt"),
            (r#"name="f"; filename="a\"b.txt""#, "a\"b.txt"),
            (r#"name="f"; filename="C:\tmp\new\a.txt""#, "a.txt"),
            (r#"name="f"; filename="../../a.txt""#, "a.txt"),
            (r#"FileName="x; name=y.txt"; Name="f""#, "x; name=y.txt"),
            ("name=f; filename=e.txt; filename*=utf-8''%C3%A9.txt", "é.txt"),
            (r#"name="f"; filename*=koi8-r''%E1; filename="plain.txt""#, "plain.txt"),
        ];
        for (header, name) in cases {
            let file = send_part(&server, header).json(201)["items"][0].clone();
            assert_eq!(
                [text(&file["name"]), downloaded_name(&server, &file), text(&file["field"])],
                [name, name, "f"]
            );
        }
        let reply = server.get(&format!("{R}/files/{}/content", server.attach(R, "file", "a, é.pdf", "x")));
        assert_eq!(
            reply.header("content-disposition"),
            "attachment; filename=\"a, _.pdf\"; filename*=UTF-8''a%2C%20%C3%A9.pdf"
        );
    }

    fn a_bad_name_is_refused_with_its_cause(d: Deployment) {
        let server = d.serve();
        let (file, long) = (server.attach(R, "file", "report.pdf", "x"), "x".repeat(256));
        let rename = |name: &str| server.patch(&format!("{R}/files/{file}"), json!({"name": name}));
        for (name, cause) in [
            ("", "empty"),
            (".", "`.`"),
            ("..", "`..`"),
            ("a\tb", "control"),
            ("a\0b", "control"),
            (&long, "255"),
        ] {
            server.try_attach(R, "file", name, "x").says(422, "invalid_name", cause);
            server.send_bytes(&format!("{T}/uploads?name={}", encode(name)), "x").says(
                422,
                "invalid_name",
                cause,
            );
            server.patch(R, json!({"files": {"b": [{"copy": file, "name": name}]}})).says(
                422,
                "invalid_name",
                cause,
            );
            rename(name).says(422, "invalid_name", cause);
            server.post(&format!("{A}/folders"), json!({"name": name})).says(422, "invalid_name", cause);
            server.try_document("", name, "x").says(422, "invalid_name", cause);
        }
        send_part(&server, r#"name="f"; filename="""#).says(422, "invalid_name", "empty");
        rename("a/b.pdf").says(422, "invalid_name", "slash");
        server.send_bytes(&format!("{R}/files?name=%FF.txt"), "x").says(400, "malformed", "UTF-8");
        assert_eq!(rename("Report.pdf").json(200)["name"], "Report.pdf");
        rename(&long[1..]).is(200);
    }
);
