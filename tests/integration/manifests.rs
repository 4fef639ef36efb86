//! `attache import --manifest`, with manifests as people and spreadsheets save them.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::moving::assert_skipped;
use crate::support::*;

const CLEAN: &str =
    "path,record,field,name\nb.txt,job/42,notes,\"Résumé, old.txt\"\nsub/a.txt,job/42,notes,\n";

fn with_two_files() -> (Deployment, Server) {
    let d = Deployment::local();
    d.put("b.txt", "b");
    d.put("sub/a.txt", "a");
    let server = d.serve();
    (d, server)
}

#[test]
fn a_manifest_from_a_spreadsheet_is_the_same_as_a_clean_one() {
    let (d, server) = with_two_files();
    let first = d.import_listed(CLEAN, "--json").json(0);
    assert_eq!(server.names(R, "notes"), ["Résumé, old.txt", "a.txt"]);
    let semicolons = "path;record;field;name\nb.txt;job/42;notes;Résumé, old.txt\nsub/a.txt;job/42;notes;\n";
    let variants = [
        (semicolons.to_owned(), ""),
        (format!("sep=;\n{semicolons}"), ""),
        (semicolons.replace(';', "\t"), ""),
        (format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")), ""),
        (CLEAN.replace('\n', "\r"), ""),
        (CLEAN.replace("path,record", " Path ,RECORD").replace(",notes,", ", notes ,"), ""),
        (format!("Old uploads,,,\n\n{}", CLEAN.replace('\n', ",,\n,,,\n\n")), ""),
        (CLEAN.replace("job/", "").replace("sub/", "./sub/../sub/"), "--type job"),
        (CLEAN.replace("record", "type,record").replace("job/", "job,"), ""),
        (CLEAN.replace("field,", "").replace("notes,", ""), "--field notes"),
        (CLEAN.replace("name", "name,Owner").replace("old.txt\"", "old.txt\",me"), "--ignore-column owner"),
        (
            CLEAN
                .replace("name", "name,Remarks,client name")
                .replace("old.txt\"", "old.txt\",\"see me,\nsoon\""),
            "",
        ),
    ];
    for (manifest, flags) in variants {
        let report = d.import_listed(&manifest, &format!("{flags} --json")).json(0);
        assert_eq!(each(&report["files"], "id"), each(&first["files"], "id"), "{manifest}");
    }
}

#[test]
fn a_manifest_that_is_unclear_imports_nothing() {
    let (d, _server) = with_two_files();
    let faults: [(&[u8], &str); 11] = [
        (b"path,record\nb.txt,#N/A\n", "line 2 has \"#N/A\" as its record"),
        (b"", "no header"),
        (b"b.txt,job/42\n", "no header"),
        (b"path,record,name\nb.txt,job/42,caf\xe9\n", "CSV UTF-8"),
        (b"path,record,feild\nb.txt,job/42,notes\n", "unknown column \"feild\""),
        (b"path,record,File Name\nb.txt,job/42,a\n", "looks like `name`"),
        (b"path,record_id\nb.txt,job/42\n", "looks like `record`"),
        (b"path,record,remarks\nb.txt,job/42,\"open\nsub/a.txt,job/42,a\"\n", "line 2 has a line break"),
        (b"path,record,Record\nb.txt,job/42,job/43\n", "`record` twice"),
        (b"path,record,name\r\n\r\nb.txt,job/42,a, b.txt\r\n", "line 3 has \" b.txt\""),
        (b"path,record,name\nb.txt,job/42,\"open\nsub/a.txt,job/42,a\n", "line 2 has a line break"),
    ];
    for (manifest, words) in faults {
        d.import_listed(manifest, "").refused(1, words);
    }
    assert!(d.stored().is_empty());
}

#[test]
fn a_path_that_leaves_the_source_is_skipped_with_a_message() {
    let (d, server) = with_two_files();
    fs::write(d.path("outside.txt"), "outside").unwrap();
    symlink(d.path(""), d.path("source/up")).unwrap();
    symlink("sub/a.txt", d.path("source/alias.txt")).unwrap();
    let [outside, inside] = ["outside.txt", "source/b.txt"].map(|name| d.path(name).display().to_string());
    let manifest = format!("path\n../outside.txt\n{outside}\nup/outside.txt\n{inside}\nalias.txt\n");
    let report = d.import_listed(manifest, "--area p1 --json").json(3);
    assert_skipped(&report, &["../outside.txt", &outside, "up/outside.txt"].map(|path| (path, "leads out")));
    assert_eq!(server.tree(), ["alias.txt=a", "b.txt=b"]);
}

#[test]
fn a_faulty_row_is_skipped_with_its_line_and_the_others_come_in() {
    let (d, server) = with_two_files();
    let rows = [
        ("gone.txt,42,,", "no such file"),
        ("sub\\a.txt,42,,", "with `/`"),
        ("sub,42,,", "a directory"),
        (",42,,", "no path"),
        ("b.txt,,,", "no record"),
        ("b.txt,1.23E+11,,", "reformatted"),
        ("b.txt,４２,,", "reformatted"),
        ("b.txt,42.0,,", "reformatted"),
        ("b.txt,job/42,,", "its type already"),
        ("b.txt,42,a/b,", "slash"),
        ("b.txt,42,c.txt,0123", "`blake3`"),
        ("./b.txt,42,,", "repeats line 2"),
    ];
    let faulty = rows.map(|(row, _)| row).join("\n");
    let manifest = format!("path,record,name,blake3\nb.txt,42,,\n{faulty}\nb.txt,4.2,,\nb.txt,2024/7,,\n");
    let report = d.import_listed(&manifest, "--type job --json").json(3);
    assert_skipped(&report, &rows.map(|(row, words)| (row.split(',').next().unwrap(), words)));
    assert_eq!(each(&report["files"], "record"), ["42", "4.2", "2024/7"]);
    assert_eq!(server.names(R, "file"), ["b.txt"]);
    d.import_listed("path,record\n\nb.txt,42", "")
        .refused(3, "line 3, \"b.txt\": The record \"42\" has no type");
}

#[test]
fn another_spelling_of_a_path_is_found_and_one_of_a_field_is_pointed_out() {
    let (d, server) = with_two_files();
    d.put("cafe\u{301}.txt", "from a Mac");
    let manifest = "path,record,field,name\ncafé.txt,job/42,notes,\nb.txt,job/42,Notes,'NULL\n";
    d.import_listed(manifest, "").refused(3, "check line 3, \"b.txt\": The field \"Notes\" looks like");
    assert_eq!([server.names(R, "notes"), server.names(R, "Notes")].concat(), ["café.txt", "NULL"]);
}

#[test]
fn a_column_of_the_users_own_is_ignored_with_a_notice() {
    let d = Deployment::local();
    let server = d.serve();
    d.put("b.txt", "b");
    let run =
        d.import_listed("path,record,remarks,order,metadata\nb.txt,job/42,urgent,7,\"{\"\"a\"\": 1}\"\n", "");
    assert!(run.code == 0 && run.stderr.contains("The column \"remarks\" was ignored"), "{}", run.stderr);
    assert_eq!(server.get(R).json(200)["fields"]["file"]["files"][0]["metadata"], json!({"a": 1}));
}
