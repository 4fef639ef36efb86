//! PostgreSQL keeps no samples of users' text, and loses those that it took before the upgrade.

use super::*;

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn pg_stats_has_no_text_of_any_user() {
    let d = Deployment::scaled();
    Release(Path::new(PROJECT).join("tests/released/4")).unpack("postgres", &d);
    let sampled = || {
        d.sql(
            "SELECT DISTINCT s.attname::text FROM pg_stats s JOIN information_schema.columns c
             ON (table_schema, table_name, column_name) = (schemaname, tablename, attname)
             WHERE schemaname = 'attache' AND data_type = 'text' AND tablename <> 'tracked_columns' ORDER BY 1",
        )
        .concat()
    };
    d.sql("ANALYZE");
    d.sql("CREATE VIEW public.names AS SELECT name FROM attache.attachments");
    let names = d.sql("SELECT * FROM public.names ORDER BY 1");
    assert!(sampled().contains(&"name".to_owned()) && !names.is_empty());

    assert_eq!(d.run(&["migrate", "--json"]).json(0)["from"], 4);
    assert_eq!(sampled(), ["kind", "state", "verdict"]);
    d.sql("ANALYZE");
    assert_eq!(sampled(), ["kind", "state", "verdict"]);
    assert_eq!(d.sql("SELECT * FROM public.names ORDER BY 1"), names);
}
