//! What a real bucket may do.

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL and S3: run scripts/test"]
fn start_up_names_what_is_wrong_with_the_bucket() {
    let d = Deployment::scaled();
    let answering = |body: &'static str| {
        origin::start("127.0.0.1", move |_, socket| origin::reply(socket, "301 Moved", body.as_bytes()))
    };
    let faults = [
        ("AWS_SECRET_ACCESS_KEY", "wrong".to_owned(), "credentials"),
        ("AWS_ACCESS_KEY_ID", "nobody".to_owned(), "credentials"),
        ("ATTACHE_STORE", "s3://no-such-bucket".to_owned(), "no bucket `no-such-bucket`"),
        ("AWS_ENDPOINT_URL", origin::start("127.0.0.1", |_, _| {}), "cannot be reached"),
        ("AWS_ENDPOINT_URL", answering("<html>hello</html>"), "does not answer as S3"),
        ("AWS_ENDPOINT_URL", answering("<Error><Code>PermanentRedirect</Code></Error>"), "AWS_REGION"),
    ];
    for (variable, value, words) in faults {
        Finished::of(d.command(&["serve"]).env(variable, value)).refused(1, words);
    }
    // If the guard failed, the question would go to this test's own server.
    let metadata = origin::start("127.0.0.1", |_, _| {});
    let mut keyless = d.command(&["serve"]);
    keyless
        .env_remove("AWS_ACCESS_KEY_ID")
        .env_remove("AWS_SECRET_ACCESS_KEY")
        .env("AWS_METADATA_ENDPOINT", metadata);
    Finished::of(&mut keyless).refused(1, "--s3-instance-credentials");

    d.serve().stop();
    d.run(&["serve", "--store", &format!("s3://attache/{}-typo", d.name)]).refused(1, "has no id");
}
