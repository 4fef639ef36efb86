//! A release's export is still read back, and today's still has all that it had.

use super::answers::differences;
use super::*;

/// Each file's bytes, each row of the manifest, and each record's line.
fn contents(export: &Path, without: &[&str]) -> Value {
    let mut files = files_in(export);
    let (manifest, records) = (files.remove("manifest.csv").unwrap(), files.remove("records.jsonl").unwrap());
    let records: Vec<Value> =
        serde_json::Deserializer::from_slice(&records).into_iter().map(Result::unwrap).collect();
    let mut rows: Vec<BTreeMap<String, String>> =
        csv::Reader::from_reader(&manifest[..]).deserialize().map(Result::unwrap).collect();
    rows.iter_mut().for_each(|row| row.retain(|column, _| !without.contains(&column.as_str())));
    json!({"files": files, "manifest": rows, "records": records})
}

#[test]
fn an_export_is_imported_with_its_bytes_names_order_and_places() {
    for release in releases() {
        let d = Deployment::local();
        let _server = d.serve();
        let export = release.0.join("export");
        let import = ["import", ".", "--tenant", "acme", "--manifest", "manifest.csv", "--json"];
        Finished::of(d.command(&import).current_dir(&export)).json(0);
        d.enter("export again --tenant acme --json").json(0);
        // An import gives new ids and times, and reads neither uploaders nor the records' data.
        let [released, today] = [export, d.path("again")].map(|directory| {
            let mut contents = contents(&directory, &["id", "uploader", "created_at"]);
            contents["records"].take();
            contents
        });
        release.assert_kept("The import", &differences("export", &released, &today));
    }
}

#[test]
fn a_data_directory_is_exported_as_it_was() {
    for release in releases() {
        let d = Deployment::local();
        release.unpack("sqlite", &d);
        d.serve().stop();
        d.enter("export again --tenant acme --json").json(0);
        let [released, today] = [release.0.join("export"), d.path("again")].map(|it| contents(&it, &[]));
        release.assert_kept("The export", &differences("export", &released, &today));
    }
}
