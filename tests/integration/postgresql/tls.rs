//! The same URL and variables, given to `psql` and to Attaché.

use std::process::Command;
use std::time::{Duration, Instant};

use self::Verdict::{Encrypted, Plain, Refused};
use super::cluster::Cluster;
use crate::support::*;

/// Without extensions, `openssl x509` makes X.509 v1, as it does in PostgreSQL's manual.
const CERTIFICATES: &str = r#"
    curve='-newkey ec -pkeyopt ec_paramgen_curve:prime256v1'
    self_sign() { openssl req -x509 ${3:-$curve} -nodes -subj /CN=$2 -keyout $1.key -out $1.crt; }
    issue() {
        openssl req -new $curve -nodes -subj /CN=$2 -keyout $1.key -out request
        printf "$4" > extensions
        openssl x509 -req -in request -CA $3.crt -CAkey $3.key -CAcreateserial -days ${5:-1} ${4:+-extfile extensions} -out $1.crt
        [ $3 = root ] || cat $3.crt >> $1.crt
    }
    self_sign root root
    issue expired localhost root '' 0
    self_sign other other
    self_sign impostor root
    self_sign self localhost '-newkey rsa:2048'
    self_sign p521 localhost '-newkey ec -pkeyopt ec_paramgen_curve:secp521r1'
    issue v1 localhost root
    issue named localhost root 'subjectAltName=DNS:db.test,DNS:*.wild.test,IP:127.0.0.1'
    issue middle middle root 'basicConstraints=critical,CA:TRUE,pathlen:0\nkeyUsage=keyCertSign'
    issue chained localhost middle
    issue lower lower middle 'basicConstraints=critical,CA:TRUE'
    issue too_deep localhost lower
    issue narrow narrow root 'basicConstraints=critical,CA:TRUE\nnameConstraints=permitted;DNS:inside.test'
    issue outside_v1 db.test narrow
    issue outside db.test narrow 'basicConstraints=CA:FALSE'
    issue client certified root
    issue stranger certified other
    issue forged localhost impostor
    issue by_v1 localhost client
    issue by_server localhost named
    openssl pkey -in client.key -aes128 -passout pass:secret -out locked.key
    chmod 600 *.key
    cp client.key open.key && chmod 644 open.key
    for home in trusting mistrusting certified revoking; do mkdir -p $home/.postgresql; done
    cp root.crt trusting/.postgresql/
    cp other.crt mistrusting/.postgresql/root.crt
    cp client.crt certified/.postgresql/postgresql.crt && cp -p client.key certified/.postgresql/postgresql.key
    cp root.crt revoking/.postgresql/ && touch revoking/.postgresql/root.crl
    printf '%s\n' 'local all all trust' 'host all postgres all trust' 'hostssl all encrypted all trust' \
        'hostnossl all plain all trust' 'hostssl all certified all cert' 'host all secret all scram-sha-256' > data/pg_hba.conf
"#;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Verdict {
    Encrypted,
    Plain,
    /// With these words in Attaché's message.
    Refused(&'static str),
}

struct Trial {
    cluster: Cluster,
    d: Deployment,
}

impl Trial {
    fn new() -> Self {
        let cluster = Cluster::primary();
        cluster.shell(CERTIFICATES);
        for role in ["encrypted", "plain", "certified", "secret"] {
            cluster.ask(&format!("CREATE ROLE {role} LOGIN SUPERUSER PASSWORD 'pass?word'"));
        }
        Self { cluster, d: Deployment::local() }
    }

    fn present(&self, certificate: &str) {
        let files = format!("-c ssl_cert_file=../{certificate}.crt -c ssl_key_file=../{certificate}.key");
        let on = if certificate.is_empty() {
            ""
        } else {
            &format!("-c ssl=on -c ssl_ca_file=../root.crt {files}")
        };
        self.cluster.restart(&format!("-c log_connections=on {on}"));
    }

    /// A case is `USER@HOST?OPTIONS`, and then any variables. Whatever the host is called, it is on loopback.
    fn run(&self, mut command: Command, case: &str) -> (Verdict, String) {
        let mut words = case.split(' ');
        let (place, options) = words.next().unwrap().rsplit_once('?').unwrap();
        let address = if place.contains("%2F") { "" } else { "hostaddr=127.0.0.1&" };
        command.arg(
            format!("postgres://{place}:{}/postgres?{address}{options}", self.cluster.port)
                .trim_end_matches('&'),
        );
        command.env("HOME", "nowhere").envs(words.map(|variable| variable.split_once('=').unwrap()));
        let finished = Finished::of(command.current_dir(self.cluster.directory()));
        let log = self.cluster.log();
        let verdict = match log.lines().rfind(|line| line.contains("connection authorized")) {
            Some(login) if finished.code == 0 && login.contains("SSL enabled") => Encrypted,
            Some(_) if finished.code == 0 => Plain,
            _ => Refused(""),
        };
        (verdict, finished.stderr)
    }

    #[track_caller]
    fn attache(&self, case: &str, expected: Verdict) {
        let (verdict, message) = self.run(self.d.command(&["migrate", "--database"]), case);
        match expected {
            Refused(words) => {
                assert!(verdict == Refused("") && message.contains(words), "{case}: {verdict:?} {message}")
            }
            _ => assert_eq!(verdict, expected, "{case}: {message}"),
        }
    }

    #[track_caller]
    fn both(&self, case: &str, expected: Verdict) {
        let mut psql = Command::new("psql");
        psql.env_clear().env("PATH", service("PATH")).args(["-Xwc", "SELECT"]);
        let (verdict, message) = self.run(psql, case);
        assert_eq!(
            verdict,
            if let Refused(_) = expected { Refused("") } else { expected },
            "psql, {case}: {message}"
        );
        self.attache(case, expected);
    }
}

const UNKNOWN: Verdict = Refused("UnknownIssuer");
const MISNAMED: Verdict = Refused("NotValidForName");

#[test]
#[ignore = "needs PostgreSQL: run scripts/test"]
fn each_mode_gets_the_verdict_that_psql_gets() {
    let trial = Trial::new();
    trial.present("v1");
    let rejected = Refused("pg_hba.conf");
    for (mode, for_anyone, for_encrypted, for_plain) in [
        ("disable", Plain, rejected, Plain),
        ("allow", Plain, Encrypted, Plain),
        ("prefer", Encrypted, Encrypted, Plain),
        ("require", Encrypted, Encrypted, rejected),
    ] {
        trial.both(&format!("postgres@localhost?sslmode={mode}"), for_anyone);
        trial.both(&format!("encrypted@localhost? PGSSLMODE={mode}"), for_encrypted);
        trial.both(&format!("plain@localhost?sslmode={mode} PGSSLMODE=verify-full"), for_plain);
    }
    for (case, expected) in [
        ("postgres@localhost?", Encrypted),
        ("postgres@?sslmode=require", Encrypted),
        ("postgres@localhost?sslmode=sometimes", Refused("`sslmode`, from the database URL")),
        ("postgres@localhost? PGSSLMODE=sometimes", Refused("PGSSLMODE")),
        ("plain@localhost? PGREQUIRESSL=1", rejected),
        ("postgres@localhost?ssl_max_protocol_version=TLSv1.2&sslsni=0&sslcompression=0", Encrypted),
        ("postgres@localhost?gssencmode=disable", Encrypted),
        ("postgres@localhost? PGGSSENCMODE=require", Refused("PGGSSENCMODE")),
        ("secret:pass?word@localhost?channel_binding=require", Encrypted),
        ("secret:pass?word@localhost?sslmode=disable PGCHANNELBINDING=require", Refused("channel binding")),
        ("secret:wrong@localhost?", Refused("password authentication failed")),
        // Roots are used whenever there are some.
        ("postgres@localhost?sslmode=disable&sslrootcert=missing", Plain),
        ("postgres@db.test?sslmode=require&sslrootcert=root.crt", Encrypted),
        ("postgres@localhost?sslmode=require&sslrootcert=other.crt", UNKNOWN),
        ("postgres@localhost?sslmode=require HOME=mistrusting", UNKNOWN),
        ("postgres@localhost? HOME=mistrusting", Plain),
        ("encrypted@localhost? HOME=mistrusting", UNKNOWN),
        ("postgres@localhost?sslmode=verify-full HOME=trusting", Encrypted),
        ("postgres@localhost? PGSSLMODE=verify-full PGSSLROOTCERT=root.crt HOME=mistrusting", Encrypted),
        ("postgres@localhost?sslmode=verify-full&sslrootcert=other.crt PGSSLROOTCERT=root.crt", UNKNOWN),
        ("postgres@localhost?sslmode=verify-full", Refused("certificate")),
        ("postgres@localhost?sslmode=verify-ca&sslrootcert=missing", Refused("missing (`sslrootcert`)")),
        ("postgres@localhost?sslmode=verify-ca&sslrootcert=root.key", Refused("no PEM certificate")),
        // The client's own certificate.
        ("certified@localhost?sslcert=client.crt&sslkey=client.key", Encrypted),
        ("certified@localhost? PGSSLCERT=client.crt PGSSLKEY=client.key", Encrypted),
        ("certified@localhost? HOME=certified", Encrypted),
        ("certified@localhost?", Refused("client certificate")),
        ("postgres@localhost?sslcert=stranger.crt&sslkey=stranger.key", Refused("UnknownCA")),
        ("certified@localhost?sslcert=client.crt", Refused("`sslkey`")),
        ("certified@localhost?sslcert=client.crt&sslkey=other.key", Refused("not the key")),
        ("certified@localhost?sslcert=client.crt&sslkey=open.key", Refused("0600")),
    ] {
        trial.both(case, expected);
    }
    let socket = encode(trial.cluster.directory().to_str().unwrap());
    trial.both(&format!("postgres@{socket}?sslmode=require"), Plain);

    trial.cluster.ask("ALTER SYSTEM SET ssl_max_protocol_version = 'TLSv1.2'");
    trial.present("self");
    trial.both("postgres@localhost?sslmode=require", Encrypted);
    trial.both(
        "postgres@localhost?sslmode=require PGSSLMINPROTOCOLVERSION=TLSv1.3",
        Refused("ProtocolVersion"),
    );

    trial.present("");
    trial.both("postgres@localhost?", Plain);
    trial.both("postgres@localhost? PGSSLMODE=require", Refused("does not support TLS"));
    trial.both("postgres@localhost?sslmode=verify-ca&sslrootcert=root.crt", Refused("does not support TLS"));
}

#[test]
#[ignore = "needs PostgreSQL: run scripts/test"]
fn each_certificate_gets_the_verdict_that_psql_gets() {
    let (trial, issued) = (Trial::new(), Instant::now());
    let verify = |host: &str, mode: &str, root: &str, expected| {
        trial.both(&format!("postgres@{host}?sslmode=verify-{mode}&sslrootcert={root}.crt"), expected);
    };
    for (certificate, root) in [("v1", "root"), ("chained", "root"), ("self", "self")] {
        trial.present(certificate);
        verify("LocalHost", "full", root, Encrypted);
        verify("127.0.0.1", "full", root, MISNAMED);
        verify("127.0.0.1", "ca", root, Encrypted);
        verify("localhost", "ca", "other", UNKNOWN);
    }
    trial.present("named");
    for host in ["db.test", "a.wild.test", "127.0.0.1"] {
        verify(host, "full", "root", Encrypted);
    }
    for host in ["localhost", "wild.test", "a.b.wild.test", "127.0.0.2"] {
        verify(host, "full", "root", MISNAMED);
    }
    verify("localhost", "ca", "root", Encrypted);
    verify("db.test", "ca", "other", UNKNOWN);
    for certificate in ["forged", "by_v1", "by_server", "too_deep", "outside_v1", "outside"] {
        trial.present(certificate);
        let host = if certificate.starts_with("outside") { "db.test" } else { "localhost" };
        verify(host, "full", "root", Refused("invalid peer certificate"));
    }
    trial.present("expired");
    eventually("its last second is over", || issued.elapsed() > Duration::from_secs(1));
    verify("localhost", "ca", "root", Refused("Expired"));
    trial.both("postgres@localhost?sslmode=require", Encrypted);
}

#[test]
#[ignore = "needs PostgreSQL: run scripts/test"]
fn where_it_differs_from_psql_it_checks_more_or_refuses_by_name() {
    let trial = Trial::new();
    trial.present("named");
    for (case, expected) in [
        ("postgres@db.test?sslrootcert=system SSL_CERT_FILE=root.crt", Encrypted),
        ("postgres@db.test?sslrootcert=system SSL_CERT_FILE=other.crt", UNKNOWN),
        ("postgres@localhost?sslrootcert=system&sslmode=require SSL_CERT_FILE=root.crt", MISNAMED),
        ("postgres@db.test?sslmode=verify-full SSL_CERT_FILE=root.crt", Encrypted),
        ("postgres@localhost?sslmode=verify-ca SSL_CERT_FILE=root.crt", MISNAMED),
        ("postgres@db.test?sslrootcert=root.crt", Encrypted),
        ("postgres@db.test?sslrootcert=other.crt", UNKNOWN),
        ("postgres@localhost?sslrootcert=root.crt", MISNAMED),
        ("postgres@db.test?sslmode=require&sslrootcert=missing", Refused("`sslrootcert`")),
        ("postgres@db.test?sslcert=missing", Refused("`sslcert`")),
        ("certified@db.test?sslcertmode=disable HOME=certified", Refused("client certificate")),
        (
            "certified@db.test?sslcert=client.crt&sslkey=locked.key&sslpassword=secret",
            Refused("`sslpassword`"),
        ),
        ("postgres@db.test?sslcrl=list", Refused("`sslcrl`")),
        ("postgres@db.test? PGSSLCRLDIR=lists", Refused("PGSSLCRLDIR")),
        ("postgres@db.test? HOME=revoking", Refused("root.crl")),
        ("postgres@db.test?sslcertmode=require", Refused("`sslcertmode`")),
        ("postgres@db.test? PGREQUIREAUTH=scram-sha-256", Refused("PGREQUIREAUTH")),
        ("postgres@db.test?sslnegotiation=direct", Refused("`sslnegotiation`")),
        ("postgres@db.test?requiressl=1", Refused("`requiressl`")),
    ] {
        trial.attache(case, expected);
    }
    // `psql` would encrypt, so a plain connection is no way out.
    trial.present("p521");
    trial.attache("postgres@localhost?", Refused("HandshakeFailure"));
}
