//! Requests to URLs that callers name, which must not reach into the network that Attaché stands in.

mod address;

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Method, RequestBuilder, redirect};
use url::{Host, Url};

use crate::error::root_cause;

const EARLY_LOOKUP: Duration = Duration::from_secs(2);

#[derive(Debug, Clone)]
pub(crate) enum Failure {
    /// Neither http nor https.
    NotWeb,
    NotPublic,
    /// The cause, without the URL.
    Other(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }
}

impl std::error::Error for Failure {}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let mut causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        causes
            .find_map(|cause| cause.downcast_ref().cloned())
            .unwrap_or_else(|| Self::Other(root_cause(&error)))
    }
}

pub(crate) struct Outbound {
    guard: Guard,
    /// Made on first use, since loading the system's certificates takes a while.
    client: OnceLock<Result<Client, Failure>>,
}

impl Outbound {
    /// `allowed` are the ranges that the operator opens although they are not public.
    pub fn new(allowed: &[IpNet]) -> Self {
        Self { guard: Guard(allowed.into()), client: OnceLock::new() }
    }

    /// It follows no redirect.
    pub fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, Failure> {
        check_url(url, &self.guard.0)?;
        let client = self.client.get_or_init(|| {
            Ok(Client::builder()
                // A proxy would resolve the name itself, out of sight of the rule.
                .no_proxy()
                .redirect(redirect::Policy::none())
                .dns_resolver(Arc::new(self.guard.clone()))
                .user_agent(concat!("attache/", env!("CARGO_PKG_VERSION")))
                .build()?)
        });
        Ok(client.clone()?.request(method, url.clone()))
    }

    /// Refuses what a request would, without connecting. A name that does not resolve yet passes.
    pub async fn check(&self, url: &Url) -> Result<(), Failure> {
        check_url(url, &self.guard.0)?;
        let Some(name) = url.domain() else { return Ok(()) };
        match tokio::time::timeout(EARLY_LOOKUP, self.guard.usable(name)).await {
            Ok(Err(Failure::NotPublic)) => Err(Failure::NotPublic),
            _ => Ok(()),
        }
    }
}

/// An address written in the URL never reaches the resolver, so it is checked here.
fn check_url(url: &Url, allowed: &[IpNet]) -> Result<(), Failure> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Failure::NotWeb);
    }
    let literal: IpAddr = match url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.into(),
        Some(Host::Domain(_)) | None => return Ok(()),
    };
    if address::is_allowed(literal, allowed) { Ok(()) } else { Err(Failure::NotPublic) }
}

/// Checks the very addresses that the connection will use, so a second lookup cannot change them.
#[derive(Clone)]
struct Guard(Arc<[IpNet]>);

impl Guard {
    async fn usable(&self, name: &str) -> Result<Vec<SocketAddr>, Failure> {
        let found =
            tokio::net::lookup_host((name, 0)).await.map_err(|error| Failure::Other(error.to_string()))?;
        let usable: Vec<SocketAddr> = found.filter(|it| address::is_allowed(it.ip(), &self.0)).collect();
        if usable.is_empty() { Err(Failure::NotPublic) } else { Ok(usable) }
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move { Ok(Box::new(guard.usable(name.as_str()).await?.into_iter()) as Addrs) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(host: &str, allowed: &[&str]) -> bool {
        let allowed: Vec<IpNet> = allowed.iter().map(|range| range.parse().unwrap()).collect();
        check_url(&format!("http://{host}/a").parse().unwrap(), &allowed).is_ok()
    }

    #[test]
    fn addresses_that_are_not_public_are_refused_in_every_spelling() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f000001 0x7f.0.0.1 0177.0.0.1 %31%32%37.0.0.1 ①②⑦.0.0.1 127.0.0.1.
            0 0.0.0.0 10.1.2.3 100.64.0.1 169.254.169.254 172.31.255.255 192.168.1.1 192.0.0.192 198.19.0.1
            168.63.129.16 192.0.2.1 192.88.99.1 198.51.100.1 203.0.113.1 224.0.0.1 255.255.255.255 a.example@10.0.0.1
            [::] [::1] [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] [::10.0.0.1] [64:ff9b::10.0.0.1] [64:ff9b:1::1]
            [fe80::1] [fd00:ec2::254] [ff02::1] [2001::1] [2001:db8::1] [2002:7f00:1::] [3fff::1]";
        for host in hosts.split_whitespace() {
            assert!(!passes(host, &[]), "{host}");
        }
    }

    #[test]
    fn public_addresses_and_allowed_ranges_pass() {
        for host in
            "8.8.8.8 172.32.0.1 100.128.0.1 [2606:4700::1111] [::ffff:8.8.8.8] [64:ff9b::8.8.8.8]".split(' ')
        {
            assert!(passes(host, &[]), "{host}");
        }
        assert!(passes("10.1.2.3", &["10.1.0.0/16"]) && passes("[::ffff:10.1.2.3]", &["10.1.0.0/16"]));
        assert!(!passes("10.2.0.1", &["10.1.0.0/16"]));
    }
}
