//! PostgreSQL's errors as ours.

use crate::error::{Code, Error, root_cause};

pub(super) type Answer<T> = Result<T, tokio_postgres::Error>;

pub(super) fn unavailable(cause: &str) -> Error {
    Code::DatabaseUnavailable.because(format!("The database did not answer: {cause}."))
}

/// The message alone: the server's `DETAIL` can quote a row, and so a file name.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    error.as_db_error().map_or_else(|| root_cause(error), |error| error.message().to_owned())
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let passing = ["08", "25", "40", "53", "55", "57", "58"];
        match error.code().map(|state| state.code()) {
            Some("22021") => Code::Malformed.because("Text cannot hold the character U+0000."),
            Some("55P03") => Self { is_locked_out: true, ..unavailable(&describe(&error)) },
            Some("53100") => {
                Code::DiskFull.because("The database's disk is full. Writes resume when there is room.")
            }
            Some(state) if !passing.iter().any(|class| state.starts_with(class)) => {
                Self::internal(describe(&error))
            }
            _ => unavailable(&describe(&error)),
        }
    }
}
