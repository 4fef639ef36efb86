//! How long a call to the bucket may take, what its failure means, and when it is tried again.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use crate::error::{Code, Error, root_cause};

/// What one try of a call that moves no bytes may take.
pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// Below this many bytes a second, a transfer to the store counts as stalled.
const SLOWEST_UPLOAD: u64 = 512 * 1024;
const MOST_RETRIES: u32 = 3;

pub(super) type Answer<T> = Result<T, Failure>;

pub(super) fn upload_timeout(bytes: usize) -> Duration {
    CALL_TIMEOUT + Duration::from_secs(bytes as u64 / SLOWEST_UPLOAD)
}

pub(super) fn copy_timeout(bytes: u64) -> Duration {
    CALL_TIMEOUT + crate::files::store::time_to_copy(bytes)
}

/// Gives each try the whole of `limit`. There is always a second try, however slowly the first one
/// failed, and there are more while they fail fast. So it ends after about twice the limit.
pub(super) async fn persist<T, E: Into<Failure>, F: Future<Output = Result<T, E>>>(
    limit: Duration,
    call: impl Fn() -> F,
) -> Answer<T> {
    let (started, mut retries) = (Instant::now(), 0);
    loop {
        match once(limit, call()).await {
            Err(failure)
                if !failure.is_refusal()
                    && (retries == 0 || retries < MOST_RETRIES && started.elapsed() < limit) => {}
            answer => return answer,
        }
        sleep(Duration::from_millis(fastrand::u64(100..200) << retries)).await;
        retries += 1;
    }
}

pub(super) async fn once<T, E: Into<Failure>>(
    limit: Duration,
    call: impl Future<Output = Result<T, E>>,
) -> Answer<T> {
    match timeout(limit, call).await {
        Ok(answer) => answer.map_err(Into::into),
        Err(_) => Err(Failure::new(None, "it is silent")),
    }
}

/// `None` if the object, or the multipart upload, is not there.
pub(super) fn optional<T>(answer: Answer<T>) -> Answer<Option<T>> {
    match answer {
        // A bucket that has gone is an outage. It must not read as "every file is purged".
        Err(failure) if failure.status == Some(404) && failure.cause != "NoSuchBucket" => Ok(None),
        answer => answer.map(Some),
    }
}

#[derive(Debug)]
pub(super) struct Failure {
    /// `None` if no answer came.
    pub status: Option<u16>,
    /// S3's own code, if it gave one.
    pub cause: String,
}

impl Failure {
    pub fn new(status: Option<u16>, cause: &str) -> Self {
        // The rest of an S3 error document names the key, which stays out of logs.
        Self { status, cause: error_code(cause).unwrap_or(cause).to_owned() }
    }

    /// Whether another try would get the same answer.
    pub fn is_refusal(&self) -> bool {
        // These come with the status 400, or 200.
        !matches!(self.cause.as_str(), "RequestTimeout" | "IncompleteBody" | "InternalError" | "SlowDown")
            && matches!(self.status, Some(..=407 | 409..=428 | 501 | 507))
    }

    pub fn is_denied(&self) -> bool {
        self.status == Some(403)
    }

    /// How stores answer a call that they lack. One that takes it for another call says 200.
    pub fn is_unsupported(&self) -> bool {
        self.is_refusal() && matches!(self.status, Some(200 | 400 | 405 | 501))
    }
}

pub(super) fn error_code(document: &str) -> Option<&str> {
    Some(document.split_once("<Code>")?.1.split_once("</Code>")?.0)
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let cause = root_cause(&error);
        let status = match error {
            object_store::Error::NotFound { .. } => Some(404),
            // Only the message has the status. Any other 404 is from the source of the credentials.
            _ => cause
                .split_once("status code: ")
                .and_then(|(_, rest)| rest.get(..3)?.parse().ok())
                .filter(|status| *status != 404),
        };
        Self::new(status, &cause)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::new(None, &root_cause(&error.without_url()))
    }
}

impl From<Failure> for Error {
    fn from(Failure { cause, .. }: Failure) -> Self {
        match cause.as_str() {
            "XMinioStorageFull" | "QuotaExceeded" => {
                Code::DiskFull.because("The store is full. Writes resume when there is room.")
            }
            _ => Code::StoreUnavailable.because(format!("The store cannot be used: {cause}.")),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Each try takes `seconds`, and the first `failures` end with `status`. Gives success, tries and time.
    async fn outcome(seconds: u64, failures: u32, status: u16) -> (bool, u32, u64) {
        let (tries, started) = (Cell::new(0), Instant::now());
        let call = || async {
            tries.set(tries.get() + 1);
            sleep(Duration::from_secs(seconds)).await;
            if tries.get() > failures { Ok(()) } else { Err(Failure::new(Some(status), "")) }
        };
        (persist(upload_timeout(8 << 20), call).await.is_ok(), tries.get(), started.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_part_has_its_whole_time_again_and_no_more() {
        assert_eq!(outcome(25, 1, 500).await, (true, 2, 50));
        assert_eq!(outcome(25, 2, 500).await, (false, 2, 50));
        assert_eq!(outcome(3600, 0, 500).await, (false, 2, 52));
    }

    #[tokio::test(start_paused = true)]
    async fn a_quick_failure_has_four_tries_and_a_refusal_one() {
        assert!(matches!(outcome(0, 3, 503).await, (true, 4, _)));
        assert!(matches!(outcome(0, 4, 429).await, (false, 4, _)));
        assert_eq!(outcome(0, 1, 403).await, (false, 1, 0));
    }
}
