//! One connection. A direct one keeps its settings and its prepared statements. Behind a pooler the
//! next transaction may be the application's, so there nothing outlasts ours.

use std::collections::HashMap;
use std::pin::pin;

use bytes::BytesMut;
use futures_util::TryStreamExt;
use parking_lot::Mutex;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, RowStream, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::errors::Answer;
use super::pooler;
use super::values::{self, AsText};
use crate::db::{Mode, Row, Value};

/// Every query here has an index. A plan cached while a table was small must not ignore it.
const SETTINGS: &str = "VALUES ('search_path', 'attache'), ('statement_timeout', '15s'), ('jit', 'off'),
    ('idle_in_transaction_session_timeout', '30s'), ('enable_seqscan', 'off'), ('client_min_messages', 'warning'),
    ('default_transaction_isolation', 'read committed')
    UNION ALL SELECT 'synchronous_commit', 'on' WHERE current_setting('synchronous_commit') = 'off'";

pub(super) enum Statement {
    Prepared(tokio_postgres::Statement),
    /// Parsed each time that it runs, in the same round trip.
    Unnamed(String),
}

impl Statement {
    /// Whether it can be sent with `params`. The server may still refuse them.
    pub fn takes(&self, params: &[Value<'_>]) -> bool {
        let Self::Prepared(statement) = self else { return true };
        let fits = |(value, kind): (&Value<'_>, _)| value.to_sql_checked(kind, &mut BytesMut::new()).is_ok();
        params.len() == statement.params().len() && params.iter().zip(statement.params()).all(fits)
    }
}

pub(super) struct Link {
    client: Client,
    prepared: Mutex<HashMap<String, tokio_postgres::Statement>>,
    pub is_pooled: bool,
    /// As it was when the connection was made.
    pub is_writable: bool,
    _socket: AbortOnDropHandle<Answer<()>>,
}

impl Link {
    pub async fn open(config: &Config, tls: MakeRustlsConnect) -> Answer<Self> {
        let (client, socket) = config.connect(tls).await?;
        let socket = AbortOnDropHandle::new(tokio::spawn(socket));
        // The name is not sent at login, since PgBouncer would leave it on clients that have none.
        let greeting = format!(
            "SELECT count(set_config(name, value, false)) > 0, current_setting('transaction_read_only') = 'off'
             FROM ({SETTINGS} UNION ALL SELECT 'application_name', 'attache' WHERE current_setting('application_name') = '')
             AS settings (name, value) WHERE pg_backend_pid() = {}",
            pooler::announced_process(&client).await?
        );
        let answer = client.simple_query(&greeting).await?;
        let holds = |column: usize| {
            answer.iter().any(|it| matches!(it, SimpleQueryMessage::Row(row) if matches!(row.try_get(column), Ok(Some("t")))))
        };
        Ok(Self {
            is_pooled: !holds(0),
            is_writable: holds(1),
            client,
            prepared: Mutex::default(),
            _socket: socket,
        })
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub async fn begin(&self, mode: Mode) -> Answer<()> {
        let mut sql = String::from(match mode {
            Mode::Snapshot => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            _ if self.is_pooled => "BEGIN ISOLATION LEVEL READ COMMITTED",
            _ => "BEGIN",
        });
        if self.is_pooled {
            sql.extend([
                "; SELECT count(set_config(name, value, true)) FROM (",
                SETTINGS,
                ") AS settings (name, value)",
            ]);
        }
        if matches!(mode, Mode::Write | Mode::WriteUnsynced) {
            sql.push_str("; SET LOCAL attache.has_begun = 'yes'");
        }
        if mode == Mode::WriteUnsynced {
            sql.push_str("; SET LOCAL synchronous_commit = off");
        }
        self.script(&sql).await
    }

    pub async fn script(&self, sql: &str) -> Answer<()> {
        self.client.batch_execute(sql).await
    }

    /// For SQL in the conventions of `db`. It is kept under that, since translating takes longer than a lookup.
    pub fn known(&self, sql: &str) -> Option<Statement> {
        if self.is_pooled {
            return Some(Statement::Unnamed(translate(sql)));
        }
        self.prepared.lock().get(sql).cloned().map(Statement::Prepared)
    }

    pub async fn prepare(&self, sql: &str) -> Answer<Statement> {
        let statement = self.client.prepare(&translate(sql)).await?;
        self.prepared.lock().insert(sql.to_owned(), statement.clone());
        Ok(Statement::Prepared(statement))
    }

    pub async fn execute(&self, statement: &Statement, params: &[Value<'_>]) -> Answer<u64> {
        let mut rows = pin!(self.send(statement, params).await?);
        while rows.try_next().await?.is_some() {}
        Ok(rows.rows_affected().unwrap_or_default())
    }

    pub async fn query(&self, statement: &Statement, params: &[Value<'_>]) -> Answer<Vec<Row>> {
        self.send(statement, params).await?.and_then(async |row| values::read(&row)).try_collect().await
    }

    async fn send(&self, statement: &Statement, params: &[Value<'_>]) -> Answer<RowStream> {
        match statement {
            Statement::Prepared(statement) => self.client.query_raw(statement, params).await,
            Statement::Unnamed(sql) => {
                self.client.query_typed_raw(sql, params.iter().map(|it| (AsText(it), Type::UNKNOWN))).await
            }
        }
    }
}

fn translate(sql: &str) -> String {
    let sql = sql.replace('?', "$").replace("NOT IN rarray(", "<> ALL(").replace("IN rarray(", "= ANY(");
    sql.replace("IN few((", "= ANY(ARRAY(")
}
