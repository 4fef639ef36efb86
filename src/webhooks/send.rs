//! One try: an event signed as Standard Webhooks says, and what the endpoint made of it.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ipnet::IpNet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Response};
use ring::hmac;
use serde::Serialize;
use tokio::time::{Instant, timeout_at};
use url::Url;
use utoipa::ToSchema;

use super::webhook::Webhook;
use crate::access::random_bytes;
use crate::clock::Time;
use crate::error::{Code, Result};
use crate::feed::view::EventView;
use crate::outbound::{Failure, Outbound};

/// For a whole try, from the lookup of the name to the end of the answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(15);
const LONGEST_ANSWER: usize = 1024 * 1024;
const LONGEST_URL: usize = 2048;
const SECRET_PREFIX: &str = "whsec_";

/// By their outcome.
pub(crate) type Tries = Family<[(&'static str, &'static str); 1], Counter>;

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = WebhookTrial)]
pub(crate) struct Trial {
    pub delivered: bool,
    /// Null if the endpoint did not answer.
    pub status: Option<u16>,
    pub error: Option<String>,
}

pub(super) struct Sender {
    outbound: Outbound,
    pub tries: Tries,
}

impl Sender {
    pub fn new(allowed: &[IpNet]) -> Self {
        let tries = Tries::default();
        // A rate needs the zero before the first try.
        for outcome in ["delivered", "failed"] {
            tries.get_or_create(&[("outcome", outcome)]).inc_by(0);
        }
        Self { outbound: Outbound::new(allowed), tries }
    }

    /// Returns it as it will be used.
    pub async fn check_url(&self, text: &str) -> Result<String> {
        let invalid = |detail: String| Code::InvalidValue.because(detail).at("url");
        let url = Url::parse(text).map_err(|error| {
            invalid(format!("`url` is no URL: {error}. Write one like https://example.com/hooks."))
        })?;
        if url.as_str().len() > LONGEST_URL {
            return Err(invalid(format!("`url` is longer than {LONGEST_URL} bytes.")));
        }
        self.outbound
            .check(&url)
            .await
            .map_err(|failure| Code::AddressRefused.because(explain(failure)).at("url"))?;
        Ok(url.into())
    }

    pub async fn send(&self, webhook: &Webhook, event: &EventView, now: Time) -> Trial {
        let until = Instant::now() + PATIENCE;
        let too_slow = |_| format!("The endpoint took longer than {} seconds.", PATIENCE.as_secs());
        let response = timeout_at(until, self.post(webhook, event, now)).await.map_err(too_slow);
        let (status, outcome) = match response.and_then(|sent| sent.map_err(explain)) {
            Ok(response) => (
                Some(response.status().as_u16()),
                timeout_at(until, judge(response)).await.map_err(too_slow).flatten(),
            ),
            Err(error) => (None, Err(error)),
        };
        self.tries.get_or_create(&[("outcome", if outcome.is_ok() { "delivered" } else { "failed" })]).inc();
        Trial { delivered: outcome.is_ok(), status, error: outcome.err() }
    }

    async fn post(&self, webhook: &Webhook, event: &EventView, now: Time) -> Result<Response, Failure> {
        let url = Url::parse(&webhook.url).map_err(|_| Failure::NotWeb)?;
        let body = serde_json::to_string(event).map_err(|error| Failure::Other(error.to_string()))?;
        let (id, timestamp) = (event.id.to_string(), now.0 / 1000);
        let old = webhook.old_secret.iter().filter(|(_, until)| *until > now).map(|(secret, _)| secret);
        let signed = format!("{id}.{timestamp}.{body}");
        let signatures: Vec<String> =
            [&webhook.secret].into_iter().chain(old).map(|secret| sign(secret, &signed)).collect();
        let request = self
            .outbound
            .request(Method::POST, &url)?
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", signatures.join(" "));
        Ok(request.body(body).send().await?)
    }
}

/// The answer's body is read, so that the connection can be used again, and never kept.
async fn judge(mut response: Response) -> Result<(), String> {
    let status = response.status();
    if status.is_redirection() {
        return Err(format!(
            "The endpoint answered {status}. Redirects are not followed, so give the final URL."
        ));
    }
    if !status.is_success() {
        return Err(format!("The endpoint answered {status}."));
    }
    let mut length = 0;
    while let Some(chunk) = response.chunk().await.map_err(|error| explain(error.into()))? {
        length += chunk.len();
        if length > LONGEST_ANSWER {
            return Err(format!("The endpoint's answer is longer than {LONGEST_ANSWER} bytes."));
        }
    }
    Ok(())
}

fn explain(failure: Failure) -> String {
    match failure {
        Failure::NotWeb => "A webhook's URL starts with https:// or http://.".to_owned(),
        Failure::NotPublic => {
            "The URL leads to an address that is not public. An operator can allow a range with --webhook-allow.".to_owned()
        }
        Failure::Other(cause) => format!("The request failed: {cause}."),
    }
}

pub(super) fn new_secret() -> Result<String> {
    Ok(format!("{SECRET_PREFIX}{}", STANDARD.encode(random_bytes()?)))
}

fn sign(secret: &str, content: &str) -> String {
    let key = STANDARD.decode(secret.trim_start_matches(SECRET_PREFIX)).unwrap_or_default();
    format!(
        "v1,{}",
        STANDARD.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), content.as_bytes()))
    )
}
