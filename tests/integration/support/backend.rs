//! A database and a store of a test's own, and a direct look into both.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{ObjectStore, ObjectStoreExt};
use tempfile::TempDir;
use uuid::Uuid;

#[derive(Clone)]
pub struct Deployment {
    directory: Arc<TempDir>,
    pub name: String,
    /// The database's URL.
    pub postgres: Option<String>,
    /// The address of a pooler through which Attaché reaches the database. The tests' own SQL goes round it.
    pooler: Option<String>,
    /// The S3 endpoint.
    pub s3: Option<String>,
}

pub fn service(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run scripts/test"))
}

/// The host and port of a database's URL.
pub fn address_in(url: &str) -> &str {
    url.split(['@', '/']).nth(3).unwrap()
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

impl Deployment {
    pub fn local() -> Self {
        #[expect(deprecated, reason = "the provider that the server uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let directory = Arc::new(tempfile::tempdir().unwrap());
        std::fs::create_dir(directory.path().join("failpoints")).unwrap();
        Self {
            directory,
            name: format!("t{}", Uuid::new_v4().simple()),
            postgres: None,
            pooler: None,
            s3: None,
        }
    }

    pub fn scaled() -> Self {
        Self::local().with_postgres(&service("ATTACHE_TEST_POSTGRES")).with_s3(&service("ATTACHE_TEST_S3"))
    }

    pub fn with_postgres(self, server: &str) -> Self {
        let mut admin = postgres::Client::connect(server, postgres::NoTls).unwrap();
        admin.batch_execute(&format!("CREATE DATABASE {}", self.name)).unwrap();
        let is_shared = std::env::var("ATTACHE_TEST_POSTGRES").is_ok_and(|shared| shared == server);
        let pooler = std::env::var("ATTACHE_TEST_POOLER").ok().filter(|_| is_shared);
        Self { postgres: Some(format!("{server}/{}", self.name)), ..self }.behind(&pooler.unwrap_or_default())
    }

    /// `pooler` is a URL, or empty for none.
    pub fn behind(self, pooler: &str) -> Self {
        let pooler = (!pooler.is_empty()).then(|| address_in(pooler).to_owned());
        Self { pooler, ..self }
    }

    /// A URL on this deployment's PostgreSQL, as Attaché is to be given it.
    pub fn for_attache(&self, url: &str) -> String {
        self.pooler.as_ref().map_or_else(|| url.to_owned(), |pooler| url.replace(address_in(url), pooler))
    }

    pub fn with_s3(self, endpoint: &str) -> Self {
        Self { s3: Some(endpoint.to_owned()), ..self }
    }

    /// Another deployment of the same kind, for a test that needs many.
    pub fn fresh(&self) -> Self {
        if self.postgres.is_some() { Self::scaled() } else { Self::local() }
    }

    /// For a model's seeds. PostgreSQL is three times slower, so it gets a third of them.
    pub fn rounds(&self, on_sqlite: u64) -> u64 {
        if self.postgres.is_some() { on_sqlite / 3 } else { on_sqlite }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn stored_path(&self, key: &str) -> PathBuf {
        self.path("data/files").join(key)
    }

    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let text = |name| self.path(name).to_string_lossy().into_owned();
        let mut variables = vec![("ATTACHE_DATA", text("data")), ("ATTACHE_FAILPOINTS", text("failpoints"))];
        variables.extend(self.postgres.as_ref().map(|url| ("ATTACHE_DATABASE", self.for_attache(url))));
        // Away from any `~/.postgresql` of whoever runs the tests.
        variables.push(("HOME", text("home")));
        if let Some(endpoint) = &self.s3 {
            variables.extend([
                // Reading all of the system's roots would take longer than many a test.
                ("SSL_CERT_FILE", format!("{}/server.crt", service("ATTACHE_TEST_POSTGRES_DATA"))),
                ("SSL_CERT_DIR", String::new()),
                ("ATTACHE_STORE", format!("s3://attache/{}", self.name)),
                ("AWS_ENDPOINT_URL", endpoint.clone()),
                ("AWS_ACCESS_KEY_ID", "attache".into()),
                ("AWS_SECRET_ACCESS_KEY", "attache-secret".into()),
            ]);
        }
        variables
    }

    pub fn connect(&self) -> postgres::Client {
        postgres::Client::connect(self.postgres.as_ref().unwrap(), postgres::NoTls).unwrap()
    }

    /// Runs SQL on Attaché's own tables. Every value comes back as text, and `'{id}'` may stand for an id.
    pub fn sql(&self, sql: &str) -> Vec<Vec<String>> {
        if self.postgres.is_some() {
            let messages = self.connect().simple_query(&format!("SET search_path = attache; {sql}")).unwrap();
            let rows = messages.iter().filter_map(|it| {
                if let postgres::SimpleQueryMessage::Row(row) = it { Some(row) } else { None }
            });
            return rows
                .map(|row| {
                    (0..row.len()).map(|column| row.get(column).unwrap_or_default().to_owned()).collect()
                })
                .collect();
        }
        let blob = |piece: &str| Uuid::try_parse(piece).map(|id| format!("x'{}'", id.simple()));
        let quoted = |(index, piece): (usize, &str)| {
            if index % 2 == 0 { piece.to_owned() } else { blob(piece).unwrap_or(format!("'{piece}'")) }
        };
        let sql: String = sql.split('\'').enumerate().map(quoted).collect();
        let connection = rusqlite::Connection::open(self.path("data/attache.db")).unwrap();
        let mut statement = connection.prepare(&sql).unwrap();
        let columns = statement.column_count();
        let text = |value: rusqlite::types::ValueRef<'_>| match value {
            rusqlite::types::ValueRef::Integer(number) => number.to_string(),
            rusqlite::types::ValueRef::Text(text) => String::from_utf8_lossy(text).into_owned(),
            rusqlite::types::ValueRef::Blob(id) => Uuid::from_slice(id).unwrap().to_string(),
            _ => String::new(),
        };
        let rows =
            statement.query_map([], |row| (0..columns).map(|column| row.get_ref(column).map(text)).collect());
        rows.unwrap().map(Result::unwrap).collect()
    }

    pub fn state_of(&self, file: &str) -> String {
        self.sql(&format!("SELECT state FROM files WHERE id = '{file}'")).concat().concat()
    }

    pub fn bucket(&self) -> AmazonS3 {
        AmazonS3Builder::new()
            .with_endpoint(self.s3.as_ref().unwrap())
            .with_allow_http(true)
            .with_bucket_name("attache")
            .with_access_key_id("attache")
            .with_secret_access_key("attache-secret")
            .build()
            .unwrap()
    }

    /// Every file in the store but its own bookkeeping, by key.
    pub fn stored(&self) -> BTreeMap<String, Vec<u8>> {
        let mut found = BTreeMap::new();
        if self.s3.is_some() {
            block_on(async {
                let bucket = self.bucket();
                for object in
                    bucket.list(Some(&self.name.as_str().into())).try_collect::<Vec<_>>().await.unwrap()
                {
                    // It may have gone since the listing.
                    if let Ok(content) = bucket.get(&object.location).await {
                        found.insert(
                            object.location.as_ref()[self.name.len() + 1..].to_owned(),
                            content.bytes().await.unwrap().into(),
                        );
                    }
                }
            });
        } else {
            walk(&self.stored_path(""), "", &mut found);
        }
        found.retain(|key, _| !key.starts_with("attache"));
        found
    }

    /// Writes or removes an object behind the server's back.
    pub fn overwrite(&self, key: &str, content: Option<&'static str>) {
        let object = format!("{}/{key}", self.name).into();
        match (&self.s3, content) {
            (Some(_), Some(content)) => drop(block_on(self.bucket().put(&object, content.into())).unwrap()),
            (Some(_), None) => block_on(self.bucket().delete(&object)).unwrap(),
            (None, Some(content)) => std::fs::write(self.stored_path(key), content).unwrap(),
            (None, None) => std::fs::remove_file(self.stored_path(key)).unwrap(),
        }
    }

    pub fn tamper(&self, file: &str, content: Option<&'static str>) {
        self.overwrite(&self.keys_of(file)[0], content);
    }

    /// The keys under which a file has bytes.
    pub fn keys_of(&self, file: &str) -> Vec<String> {
        self.stored().into_keys().filter(|key| key.contains(file)).collect()
    }

    /// `live`, `staging` or `deleted`, with any marker's suffix; empty if the file has no bytes.
    pub fn place_of(&self, file: &str) -> String {
        let place =
            |key: &String| format!("{}{}", key.split('/').next().unwrap(), key.split_once(file).unwrap().1);
        self.keys_of(file).iter().map(place).collect::<Vec<_>>().join(" and ")
    }
}

pub fn walk(directory: &Path, prefix: &str, found: &mut BTreeMap<String, Vec<u8>>) {
    for entry in std::fs::read_dir(directory).into_iter().flatten().map(Result::unwrap) {
        let (key, kind) =
            (format!("{prefix}{}", entry.file_name().to_string_lossy()), entry.file_type().unwrap());
        if kind.is_dir() {
            walk(&entry.path(), &format!("{key}/"), found);
        } else if kind.is_file()
            && let Ok(bytes) = std::fs::read(entry.path())
        {
            found.insert(key, bytes);
        }
    }
}
