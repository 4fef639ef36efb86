//! Ordinary files that a look at their first bytes gets wrong.

use crate::support::fixtures::*;
use crate::support::*;

fn locked_office_file() -> Vec<u8> {
    let mut file = compound_file([0; 16]);
    file[30] = 9;
    let name: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    file[512_128..][..name.len()].copy_from_slice(&name);
    file
}

/// The type that it gets, in a field that takes only `rule`.
#[track_caller]
fn taken_as(server: &Client, rule: &str, name: &str, bytes: &[u8]) -> String {
    server.declare("job", json!({"file": {"accept": [rule]}}));
    let upload = server.stage(name, bytes);
    server.send_bytes(&format!("{R}/files?upload={upload}"), "").is(201);
    text(&server.try_attach(R, "file", name, bytes).json(201)["items"][0]["media_type"])
}

#[test]
fn each_has_its_own_type_and_still_passes_the_rule_that_took_it_before() {
    let server = Deployment::local().serve();
    let generic_heic = b"\0\0\0\x18ftypmif1\0\0\0\0mif1heic".to_vec();
    for (name, bytes, rule, media_type, former) in [
        ("a.pdf", ["\u{feff}".as_bytes(), PDF].concat(), ".pdf", "application/pdf", "text/plain"),
        ("a.pdf", [&[0; 1024], PDF].concat(), ".pdf", "application/pdf", "application/octet-stream"),
        ("a.xlsx", locked_office_file(), ".xlsx", XLSX, "application/x-cfb"),
        ("a.heic", generic_heic, "image/heic", "image/heic", "image/heif"),
        ("a.csv", b"id,name\n1,A\x02B\n".to_vec(), ".csv", "text/csv", "application/octet-stream"),
    ] {
        assert_eq!([rule, former].map(|rule| taken_as(&server, rule, name, &bytes)), [media_type; 2]);
    }
    server.declare("job", json!({"file": {"accept": [".pdf", ".xlsx", ".csv"]}}));
    for (name, bytes) in [
        ("a.pdf", [b"<html><p>It starts with ", PDF].concat()),
        ("a.pdf", b"A PDF starts with %PDF-1.4\nand goes on.".to_vec()),
        ("a.pdf", [&[0; 1025], PDF].concat()),
        ("a.pdf", zip(&[("a.pdf", PDF)])),
        ("a.xlsx", compound_file([0; 16])),
        ("a.csv", noise(2000, 1)),
    ] {
        server.try_attach(R, "file", name, bytes).problem(422, "media_type_refused");
    }
    server.try_attach(R, "file", "a.pdf", "").says(422, "media_type_refused", "The file is empty");
}

#[test]
fn where_content_cannot_tell_the_name_decides() {
    let server = Deployment::local().serve();
    let package = zip(&[("Index/Document.iwa", b"x")]);
    for (rule, bytes) in [
        (".pages", &package),
        (".NUMBERS", &package),
        (".key", &package),
        (".rvt", &compound_file([0; 16])),
        (".ifc", &b"ISO-10303-21;".to_vec()),
    ] {
        taken_as(&server, rule, &format!("Plan{rule}"), bytes);
        server.try_attach(R, "file", "plan.zip", &**bytes).says(
            422,
            "media_type_refused",
            "a name that ends in .",
        );
        for runs in [
            &b"<!doctype html><p>"[..],
            b"#!/bin/sh\nls",
            &[b"\x7fELF\x02\x01\x01", &[0; 99][..]].concat(),
            b"<svg/>",
            b"<div><script>",
            b"@ECHO OFF",
        ] {
            server.try_attach(R, "file", &format!("a{rule}"), runs).says(
                422,
                "media_type_refused",
                "a program or a web page",
            );
        }
    }
}

#[test]
#[ignore = "needs ffmpeg: run scripts/test"]
fn a_container_without_pictures_is_audio() {
    let d = Deployment::local();
    let server = d.serve();
    for (name, flags, kind) in [
        ("a.webm", "", "webm"),
        ("a.mp4", "-brand mp42", "mp4"),
        ("a.mp4", "-movflags frag_keyframe+empty_moov", "mp4"),
        ("a.3gp", "-c:a aac", "3gpp"),
    ] {
        let voice = d.make(name, &format!("ffmpeg -f lavfi -i anoisesrc=d=20 {flags} OUT"));
        assert_eq!(taken_as(&server, "audio/*", name, &voice), format!("audio/{kind}"), "{name} {flags}");
        let film =
            d.make(name, &format!("ffmpeg -f lavfi -i sine=d=1 -f lavfi -i color=s=176x144:d=1 {flags} OUT"));
        server.try_attach(R, "file", name, film).says(422, "media_type_refused", "video/");
        assert_eq!(taken_as(&server, &name[1..], name, &voice), format!("audio/{kind}"));
    }
}

#[test]
fn a_text_shown_inline_names_its_charset() {
    let server = Deployment::local().serve();
    for (bytes, shown_as) in [
        ("Zürich".as_bytes(), "text/plain; charset=utf-8"),
        (b"Z\xfcrich", "text/plain"),
        (b"caf\xe9", "text/plain"),
        (b"\xff\xfeZ\0", "text/plain; charset=utf-16le"),
    ] {
        assert_eq!(
            server
                .get(&format!("{}/content?inline=true", server.show("a.txt", bytes)))
                .header("content-type"),
            shown_as
        );
    }
}
