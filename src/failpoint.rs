//! Named points at which a test kills, fails or holds a real process. A release build has none.
//!
//! `ATTACHE_FAILPOINTS` names a directory. A file in it, called as the point is, holds `crash`,
//! `hold` (until the file goes), `fail`, `full`, or `fail <file id>`. Each arrival adds one byte to
//! `<point>.hits`. The file `clock` holds seconds to add to the time.

#[cfg(debug_assertions)]
pub(crate) use armed::{clock_offset, hit, hit_for};
#[cfg(not(debug_assertions))]
pub(crate) use inert::{clock_offset, hit};

#[cfg(debug_assertions)]
mod armed {
    use std::fs;
    use std::io::Write;
    use std::path::PathBuf;
    use std::sync::LazyLock;
    use std::time::Duration;

    use rustix::process::{Signal, getpid, kill_process};
    use uuid::Uuid;

    use crate::error::{Code, Result};

    static DIRECTORY: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| std::env::var_os("ATTACHE_FAILPOINTS").map(PathBuf::from));

    fn order(point: &str) -> Option<String> {
        fs::read_to_string(DIRECTORY.as_ref()?.join(point)).ok()
    }

    fn count_hit(point: &str) -> Option<()> {
        let path = DIRECTORY.as_ref()?.join(format!("{point}.hits"));
        fs::File::options().create(true).append(true).open(path).ok()?.write_all(b".").ok()
    }

    pub fn clock_offset() -> Duration {
        Duration::from_secs(order("clock").and_then(|seconds| seconds.parse().ok()).unwrap_or(0))
    }

    pub async fn hit(point: &str) -> Result<()> {
        hit_for(point, Uuid::nil()).await
    }

    pub async fn hit_for(point: &str, file: Uuid) -> Result<()> {
        let Some(action) = order(point) else { return Ok(()) };
        count_hit(point);
        match action.as_str() {
            "crash" => {
                let _ = kill_process(getpid(), Signal::KILL);
                std::future::pending().await
            }
            "hold" => {
                while order(point).is_some() {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
                Ok(())
            }
            "full" => Err(Code::DiskFull.because("An injected fault filled the disk.")),
            _ if action == "fail" || action == format!("fail {file}") => {
                Err(Code::StoreUnavailable.because(format!("An injected fault stopped {point}.")))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(not(debug_assertions))]
mod inert {
    use std::future::{Ready, ready};
    use std::time::Duration;

    use crate::error::Result;

    pub fn clock_offset() -> Duration {
        Duration::ZERO
    }

    #[inline(always)]
    pub fn hit(_point: &str) -> Ready<Result<()>> {
        ready(Ok(()))
    }
}
