//! An application with tracked columns, and three roles of which none is a superuser.

use postgres::NoTls;

use super::*;

pub struct Application {
    /// Dropped first, so that its audit still finds the rest.
    pub server: Server,
    pub d: Deployment,
    /// Owns the application's tables.
    pub owner: Sql,
    /// May write to them, and has no right on Attaché's.
    pub writer: Sql,
}

pub struct Sql(postgres::Client);

impl Sql {
    #[track_caller]
    pub fn run(&mut self, sql: &str) {
        self.attempt(sql).unwrap();
    }

    /// The error is the SQLSTATE and the message.
    pub fn attempt(&mut self, sql: &str) -> Result<(), String> {
        self.0.batch_execute(sql).map_err(|error| {
            self.0.batch_execute("ROLLBACK").unwrap();
            let error = error.as_db_error().unwrap();
            format!("{} {} ({})", error.code().code(), error.message(), error.where_().unwrap_or_default())
        })
    }

    #[track_caller]
    pub fn refused(&mut self, sql: &str, state: &str, words: &str) {
        let error = self.attempt(sql).expect_err(sql);
        assert!(error.starts_with(state) && error.contains(words), "{sql}: {error}");
    }

    pub fn texts(&mut self, sql: &str) -> Vec<String> {
        self.0.query(sql, &[]).unwrap().iter().map(|row| row.get(0)).collect()
    }
}

impl Application {
    /// `invoices` has the tracked columns `pdf` and `scans`, and goes when its customer goes.
    pub fn start() -> Self {
        let d = Deployment::scaled();
        let name = &d.name;
        let roles = format!(
            "CREATE ROLE {name}_attache LOGIN; CREATE ROLE {name}_owner LOGIN; CREATE ROLE {name}_writer LOGIN;
             GRANT CREATE ON DATABASE {name} TO {name}_attache; GRANT CREATE ON SCHEMA public TO {name}_owner;
             ALTER DEFAULT PRIVILEGES FOR ROLE {name}_owner GRANT ALL ON TABLES TO {name}_writer"
        );
        d.connect().batch_execute(&roles).unwrap();
        let server = d.serve_with(&["--database", &d.for_attache(&url_of(&d, "attache"))]);
        let mut owner = connect_as(&d, "owner");
        owner.run(
            "CREATE TABLE customers (id int PRIMARY KEY); INSERT INTO customers VALUES (1), (2);
             CREATE TABLE invoices (id bigint PRIMARY KEY, pdf uuid, scans uuid[], org text NOT NULL DEFAULT 'acme',
                                    customer int DEFAULT 1 REFERENCES customers ON DELETE CASCADE, note text);
             SELECT attache.track('invoices', 'pdf', tenant_column => 'org'), attache.track('invoices', 'scans', tenant_column => 'org')",
        );
        Self { server, owner, writer: connect_as(&d, "writer"), d }
    }

    /// The file's content is its own field's name.
    pub fn prepare_for(&self, tenant: &str, kind: &str, field: &str) -> String {
        let url = format!("/v1/tenants/{tenant}/prepared?type={kind}&field={field}&name=a.txt");
        text(&self.server.send_bytes(&url, field).json(201)["id"])
    }

    pub fn pdfs<const N: usize>(&self) -> [String; N] {
        std::array::from_fn(|_| self.prepare_for("acme", "invoices", "pdf"))
    }

    pub fn states(&self, files: &[&String]) -> String {
        files.iter().map(|file| self.d.state_of(file)).collect::<Vec<_>>().join(" ")
    }

    /// The files that HTTP lists in a row's field, each checked to be served there.
    #[track_caller]
    pub fn shown(&self, record: &str, field: &str) -> Vec<String> {
        let url = format!("{T}/records/{record}");
        let files = self.server.get(&url).json(200)["fields"]
            .get(field)
            .map_or_else(Vec::new, |field| each(&field["files"], "id"));
        files.iter().for_each(|file| assert_eq!(self.server.content(&url, file), field.as_bytes()));
        files
    }

    /// As the superuser.
    pub fn root(&self) -> Sql {
        Sql(self.d.connect())
    }

    /// Runs `sql` with every trigger on `invoices` off, and puts them back as they were.
    pub fn without_triggers(&mut self, sql: &str) {
        let enable = self.owner.texts(
            "SELECT format('ALTER TABLE invoices ENABLE ALWAYS TRIGGER %I', tgname) FROM pg_trigger
             WHERE tgrelid = 'invoices'::regclass AND NOT tgisinternal",
        );
        self.owner.run("ALTER TABLE invoices DISABLE TRIGGER USER");
        self.owner.run(sql);
        self.owner.run(&enable.join("; "));
    }
}

fn url_of(d: &Deployment, role: &str) -> String {
    d.postgres.as_ref().unwrap().replace("postgres@", &format!("{}_{role}@", d.name))
}

pub fn connect_as(d: &Deployment, role: &str) -> Sql {
    Sql(postgres::Client::connect(&url_of(d, role), NoTls).unwrap())
}
