//! The functions and the view that an application's own SQL names. The release's are those in its dump.

use super::surface::Surface;
use super::*;

const FUNCTIONS: &str = "
    SELECT proname, pg_get_function_arguments(oid), pg_get_function_result(oid), pronargs - pronargdefaults,
           has_function_privilege('public', oid, 'EXECUTE')
    FROM pg_proc WHERE pronamespace = 'attache'::regnamespace AND proname IN ('track', 'untrack', 'register_column')
    -- Of two with one name, the last says how many arguments are needed.
    ORDER BY pronargs DESC";
const COLUMNS: &str = "
    SELECT attnum, attname, atttypid::regtype FROM pg_attribute WHERE attrelid = to_regclass('attache.attachments')";

fn catalogue(d: &Deployment) -> Surface {
    let mut surface = Surface::default();
    for row in d.sql(FUNCTIONS) {
        let [name, arguments, result, required, is_public] = &row[..] else { unreachable!() };
        surface.offer(name);
        if is_public == "f" {
            surface.demand(name, "needs a grant");
        }
        // An operator names it to revoke it, and nobody calls it.
        if name == "register_column" {
            continue;
        }
        surface.offer(format!("{name} returning {result}"));
        surface.floor(name, "number of arguments", required.parse().ok());
        for (position, argument) in (1..).zip(arguments.split(", ")) {
            for form in [argument, argument.split(" DEFAULT ").next().unwrap()] {
                surface.offer(format!("{name} argument {position}, {form},"));
            }
        }
    }
    d.sql(COLUMNS)
        .iter()
        .for_each(|column| surface.offer(format!("attachments column {}", column.join(" "))));
    surface
}

fn database() -> Deployment {
    Deployment::local().with_postgres(&service("ATTACHE_TEST_POSTGRES"))
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn the_functions_and_the_view_are_still_there_in_a_new_and_an_upgraded_database() {
    for release in releases() {
        let (upgraded, new) = (database(), database());
        upgraded.connect().batch_execute(&release.text("postgres/dump.sql")).unwrap();
        upgraded.sql("DELETE FROM replicas");
        let released = catalogue(&upgraded);
        for d in [upgraded, new] {
            d.enter("migrate --json").json(0);
            release.assert_kept("The schema", &released.broken_by(&catalogue(&d)));
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn a_function_may_gain_an_optional_argument_but_not_rename_or_need_one() {
    let d = database();
    let track = |arguments: &str| {
        let schema = "DROP SCHEMA IF EXISTS attache CASCADE; CREATE SCHEMA attache";
        d.sql(&format!("{schema}; CREATE FUNCTION track({arguments}) RETURNS int RETURN 1"));
        catalogue(&d)
    };
    let released = track("a text");
    assert_eq!(released.broken_by(&track("a text DEFAULT '', b int DEFAULT 1")), [""; 0]);
    assert_eq!(released.broken_by(&track("b text")), ["track argument 1, a text, is gone"]);
    assert_eq!(released.broken_by(&track("a text, b int")), ["track now has a tighter number of arguments"]);
}
