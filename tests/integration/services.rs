//! Each pairing of a database and a store.

use crate::support::fixtures::*;

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn the_mixed_pairings_work() {
    for d in [
        Deployment::local().with_postgres(&service("ATTACHE_TEST_POSTGRES")),
        Deployment::local().with_s3(&service("ATTACHE_TEST_S3")),
    ] {
        let server = d.serve();
        let [deleted, erased] = ["a", "b"].map(|name| server.attach(R, "file", name, name));
        server.delete(&format!("{R}/files/{erased}?permanent=true")).is(204);
        server.patch(R, json!({"files": {"file": [{"upload": server.stage("c.pdf", PDF)}]}})).is(200);
        server.stop();
        let server = d.serve();
        server.cleanup();
        assert_eq!(server.get(&format!("{R}/fields/file/content")).body, PDF);
        assert_eq!([d.place_of(&deleted), d.place_of(&erased)], ["deleted", ""]);
    }
}
