//! What the release stored gets what only later ones know of.

use super::*;

on_both!(
    fn replaced_contents_in_the_bin_show_as_versions_and_old_names_are_found(d: Deployment) {
        Release(Path::new(PROJECT).join("tests/released/4"))
            .unpack(if d.postgres.is_some() { "postgres" } else { "sqlite" }, &d);
        let replaced = d.sql(
            "SELECT t.name, a.name, e.version_of, e.file_id FROM entries e JOIN areas a ON a.id = e.area_id JOIN tenants t ON t.id = a.tenant_id
             WHERE e.version_of IN (SELECT id FROM entries WHERE binned_at IS NULL) ORDER BY e.version_of, e.binned_at DESC",
        );
        let [tenant, area, document, _] = &replaced[0][..] else { panic!() };
        let (server, area) = (d.serve().unaudited(), format!("/v1/tenants/{tenant}/areas/{area}"));
        let url = format!("{area}/entries/{document}");
        let (entry, versions) =
            (server.get(&url).json(200), server.get(&format!("{url}/versions")).json(200));
        let files: Vec<_> =
            replaced.iter().filter(|row| row[2] == *document).map(|row| row[3].clone()).collect();
        let listed = versions["items"].as_array().unwrap();
        assert_eq!(listed[1..].iter().map(|it| text(&it["file"]["id"])).collect::<Vec<_>>(), files);
        assert!(listed.iter().rev().zip(1..).all(|(version, number)| version["number"] == number));
        let restored = server.post(&format!("{url}/versions/1/restore"), json!({})).json(200);
        assert_eq!(restored["file"]["blake3"], listed.last().unwrap()["file"]["blake3"]);

        let search = format!("{area}/entries?search={}", encode(&text(&entry["name"]).to_uppercase()));
        assert!(each(&server.get(&search).json(200)["items"], "id").contains(document));
        assert_eq!(d.count("entries WHERE natural_key = '' OR plain_name = ''"), 0);
    }
);
