//! `attache export`.

use std::fs;

use crate::support::moving::assert_skipped;
use crate::support::*;

/// The manifest's cells, as far as they do not depend on when and where the files were stored.
fn manifest(d: &Deployment, export: &str) -> Vec<Vec<String>> {
    let reader = csv::Reader::from_path(d.path(export).join("manifest.csv")).unwrap();
    reader.into_records().map(|row| row.unwrap().iter().take(7).map(str::to_owned).collect()).collect()
}

on_both!(
    fn any_name_stays_inside_the_export_stays_text_and_can_be_imported_again(d: Deployment) {
        let server = d.serve();
        let long = format!("{}.pdf", "界".repeat(90));
        for name in ["=1+1", "007", "a;@b", "'quoted", "same.txt", "same.txt", "SAME.txt", "last ", &long] {
            server.acting_for("=user").attach(R, "-field", name, name);
        }
        for id in ["../../../up", "/root", "A", "a"] {
            server.attach(&format!("{T}/records/job/{}", encode(id)), "file", "x", id);
        }
        server.patch(R, json!({"data": {"title": "Engineer"}})).is(200);
        let folder = server.folder("", "+plans");
        server.folder(&folder, "2026");
        server.document(&folder, "manifest.csv", "a document");
        server.bin(&server.document("", "binned.txt", "binned"));
        server.attach("/v1/tenants/other/records/job/42", "file", "theirs.txt", "theirs");

        let report = d.enter("export one/out --tenant acme --json").json(0);
        assert_eq!([&report["exported"], &report["areas"], &report["records"]], [14, 1, 5]);
        assert_eq!(report["renamed"].as_array().unwrap().len(), 7);
        let files = d.files_under("one/out");
        assert_eq!((files.len(), d.files_under("one").len()), (16, 16));
        assert_eq!(files["records/job/.._.._.._up/file/x"], b"../../../up");
        assert_eq!(files["records/job/42/-field/SAME (3).txt"], b"SAME.txt");
        assert_eq!(files[&format!("records/job/42/-field/{}.pdf", "界".repeat(83))], long.as_bytes());
        let data = r#"{"type":"job","id":"42","data":{"title":"Engineer"}}"#;
        assert!(str::from_utf8(&files["records.jsonl"]).unwrap().lines().any(|line| line == data));
        let table = str::from_utf8(&files["manifest.csv"]).unwrap();
        assert!(table.starts_with('\u{feff}') && table.contains(",'007,") && table.contains(",'=user,"));
        assert!(table.split([',', ';', '\n']).all(|cell| !cell.starts_with(['=', '+', '-', '@'])), "{table}");

        d.enter("import one/out --manifest one/out/manifest.csv --tenant copy --json").json(0);
        d.enter("export two --tenant copy --json").json(0);
        assert_eq!(manifest(&d, "two"), manifest(&d, "one/out"));
        assert!(d.path("two/areas/p1/+plans/2026").is_dir());
    }
);

#[test]
fn an_export_overwrites_nothing_and_leaves_out_what_is_damaged() {
    let d = Deployment::local();
    let server = d.serve().unaudited();
    let [damaged, missing, _] =
        ["damaged", "missing", "whole"].map(|name| server.attach(R, "file", name, name));
    d.enter("export out --tenant acne").refused(1, "no tenant");
    assert!(!d.path("out").exists());
    d.put("manifest.csv", "mine");
    d.enter("export source --tenant acme").refused(1, "not empty");
    assert_eq!(d.files_under("source").into_values().collect::<Vec<_>>(), [b"mine"]);

    d.arm("store", "fail");
    assert!(d.enter("export cut --tenant acme").code == 1 && !d.path("cut/manifest.csv").exists());
    d.disarm("store");

    let [damaged, missing] = [damaged, missing].map(|file| d.stored_path(&d.keys_of(&file)[0]));
    fs::remove_file(&damaged).and_then(|()| fs::write(damaged, "dameged")).unwrap();
    fs::remove_file(missing).unwrap();
    fs::create_dir(d.path("out")).unwrap();
    let report = d.enter("export out --tenant acme --json").json(3);
    let faults =
        [("records/job/42/file/damaged", "damaged"), ("records/job/42/file/missing", "not in the store")];
    assert_skipped(&report, &faults);
    assert_eq!(d.files_under("out/records").into_values().collect::<Vec<_>>(), [b"whole"]);
    assert_eq!(manifest(&d, "out").len(), 1);
}
