use crate::support::fixtures::*;
use crate::support::*;

const WORD: [u8; 16] = *b"\x06\x09\x02\0\0\0\0\0\xc0\0\0\0\0\0\0\x46";
const SVG: &str =
    "\u{feff}<?xml version=\"1.0\"?>\n<!-- a <feed> -->\n<!DOCTYPE svg [<!ENTITY a \"b\">]>\n<svg/>";

on_both!(
    fn the_content_decides_the_type(d: Deployment) {
        let server = d.serve();
        let utf16: Vec<u8> = "\u{feff}é,界\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let cases: Vec<(&str, Vec<u8>, &str)> = vec![
            ("late.bin", xlsx(), XLSX),
            ("plain.xlsx", zip(&[("a.txt", b"a")]), "application/zip"),
            ("text.png", "just text".into(), "text/plain"),
            ("page.png", "<html><body>hi".into(), "text/html"),
            ("photo.txt", JPEG.into(), "image/jpeg"),
            ("word.xls", compound_file(WORD), "application/msword"),
            ("a.doc", compound_file([0; 16]), "application/msword"),
            ("a.XLS", compound_file([0; 16]), "application/vnd.ms-excel"),
            ("a.ppt", compound_file([0; 16]), "application/vnd.ms-powerpoint"),
            ("a.msg", compound_file([0; 16]), "application/vnd.ms-outlook"),
            ("x.csv", "a,b".into(), "text/csv"),
            ("bom.CSV", "\u{feff}a;b".into(), "text/csv"),
            ("utf16.csv", utf16, "text/csv"),
            ("windows.csv", b"caf\xe9,\x80".into(), "text/csv"),
            ("countries.csv", format!("MZ,Mozambique\n{}", "NA,Namibia\n".repeat(20)).into(), "text/csv"),
            ("flags.csv", "true,false\n".into(), "text/csv"),
            ("logo", SVG.into(), "image/svg+xml"),
            ("data.svg", "<?xml version='1.0'?><list><svg/></list>".into(), "text/xml"),
            ("a.json", "{}".into(), "application/json"),
            ("a.heic", iso_media("heic"), "image/heic"),
            ("a.avif", iso_media("avif"), "image/avif"),
            ("noise.pdf", [&[0, 0, 7, 7][..], &[1; 99]].concat(), "application/octet-stream"),
        ];
        for (name, bytes, expected) in cases {
            let upload = server
                .request("POST", &format!("{R}/files?name={name}"))
                .header("Content-Type", "application/vnd.ms-excel");
            let file = upload.bytes(&*bytes).send().json(201)["items"][0].clone();
            assert_eq!(file["media_type"], expected, "{name}");
            let download = server.get(&text(&file["content_url"]));
            assert!(download.header("content-type") == expected && download.body == bytes, "{name}");
        }
    }

    fn a_rule_is_understood_or_refused_when_it_is_declared(d: Deployment) {
        let server = d.serve();
        let book = xlsx();
        let rules = [
            ("image/jpg", JPEG),
            ("IMAGE/PNG", PNG),
            (".pdf", PDF),
            (".JPG", JPEG),
            (".xlsx", &book),
            (".csv", b"a,b"),
            ("image/*, .pdf", PDF),
        ];
        for (rule, accepted) in rules {
            server.declare("job", json!({"file": {"accept": [rule]}}));
            server.attach(R, "file", "a.csv", accepted);
            server.try_attach(R, "file", "a.xlsx", zip(&[("a", b"a")])).says(
                422,
                "media_type_refused",
                "application/zip",
            );
        }
        server.try_attach(R, "file", "a.png", "text").says(
            422,
            "media_type_refused",
            "text/plain. Accepted here: image/*, application/pdf",
        );
        for rule in ["pdf", "image/pgn", "images/*", ".non sense", "", "image/"] {
            let declaration = server
                .request("PUT", "/v1/record-types/job")
                .json(json!({"fields": {"file": {"accept": [rule]}}}));
            assert_eq!(declaration.send().says(422, "invalid_value", rule)["field"], "file");
        }
    }
);
