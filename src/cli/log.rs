//! The log, on standard error.

use std::io::{self, BufWriter, IsTerminal, Stderr, Write};
use std::sync::LazyLock;

use parking_lot::Mutex;
use tracing::{Level, Metadata};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::MakeWriter;

use super::options::LogFormat;
use crate::http;

/// The most that a pipe takes in one piece, so that processes which share one do not cut each other's lines.
const HELD_BYTES: usize = 4096;

/// A busy server writes its requests' lines together, when there are enough or a thread has nothing to do.
static HELD: LazyLock<Mutex<BufWriter<Stderr>>> =
    LazyLock::new(|| Mutex::new(BufWriter::with_capacity(HELD_BYTES, io::stderr())));

/// By default only Attaché's own lines are logged: its libraries would quote URLs and SQL parameters.
pub(super) fn start(format: LogFormat, default_filter: &str) {
    let filter = EnvFilter::try_from_env("ATTACHE_LOG").unwrap_or_else(|_| EnvFilter::new(default_filter));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(Line::Urgent);
    // It fails only where the program around it has a log of its own.
    let _ = match format {
        LogFormat::Text => log.with_ansi(io::stderr().is_terminal()).try_init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).try_init(),
    };
}

pub(super) fn flush() {
    let _ = HELD.lock().flush();
}

enum Line {
    Routine,
    Urgent,
}

impl MakeWriter<'_> for Line {
    type Writer = Self;

    fn make_writer(&self) -> Self {
        Self::Urgent
    }

    fn make_writer_for(&self, event: &Metadata<'_>) -> Self {
        if *event.level() == Level::INFO && event.target() == http::REQUEST_LOG {
            Self::Routine
        } else {
            Self::Urgent
        }
    }
}

impl Write for Line {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut held = HELD.lock();
        held.write_all(line)?;
        if matches!(self, Self::Urgent) {
            held.flush()?;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        HELD.lock().flush()
    }
}
