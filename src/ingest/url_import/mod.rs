//! Fetching a file from a URL, without letting the URL reach into the network that Attaché stands in.

mod address;

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use bytes::Bytes;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{CONTENT_DISPOSITION, LOCATION};
use reqwest::{Client, Response, StatusCode, redirect};
use url::{Host, Url};

use crate::access::BackEnd;
use crate::error::{Code, Error, Result, root_cause};
use crate::files::Chunks;
use crate::media::FileName;
use crate::media::disposition::Disposition;

const MAX_REDIRECTS: usize = 5;

pub(super) struct Importer {
    /// Ranges that the operator allows although they are not public.
    allowed: Arc<[IpNet]>,
    /// Made on first use, since loading the system's certificates takes a while.
    client: OnceLock<Result<Client>>,
}

impl Importer {
    pub fn new(allowed: &[IpNet]) -> Self {
        Self { allowed: allowed.into(), client: OnceLock::new() }
    }

    /// The save's deadline bounds the time, and its rules bound the size.
    pub(super) async fn fetch(&self, _only_a_key_may: &BackEnd, url: &Url) -> Result<Download> {
        let client = self.client.get_or_init(|| {
            Client::builder()
                // A proxy would resolve the name itself, out of sight of the rule.
                .no_proxy()
                .redirect(redirect::Policy::none())
                .dns_resolver(Arc::new(Guard(self.allowed.clone())))
                .user_agent(concat!("attache/", env!("CARGO_PKG_VERSION")))
                .build()
                .map_err(|error| Error::internal(root_cause(&error)))
        });
        let (client, mut url) = (client.clone()?, url.clone());
        for _ in 0..=MAX_REDIRECTS {
            check_url(&url, &self.allowed)?;
            let response = client.get(url.clone()).send().await.map_err(failure)?;
            let location = response
                .headers()
                .get(LOCATION)
                .and_then(|location| str::from_utf8(location.as_bytes()).ok());
            match (response.status(), location.and_then(|location| url.join(location).ok())) {
                (StatusCode::OK, _) => return Ok(Download(response)),
                (status, Some(next)) if status.is_redirection() => url = next,
                (status, _) => return Err(Code::ImportFailed.because(format!("The URL answered {status}."))),
            }
        }
        Err(Code::ImportFailed.because(format!("The URL redirects more than {MAX_REDIRECTS} times.")))
    }
}

/// An address written in the URL never reaches the resolver, so it is checked here.
fn check_url(url: &Url, allowed: &[IpNet]) -> Result<()> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Code::ImportRefused.because("Only http and https URLs can be imported."));
    }
    let literal: IpAddr = match url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.into(),
        Some(Host::Domain(_)) | None => return Ok(()),
    };
    if address::is_allowed(literal, allowed) { Ok(()) } else { Err(not_public()) }
}

fn not_public() -> Error {
    Code::ImportRefused.because(
        "The URL leads to an address that is not public. An operator can allow a range with --import-allow.",
    )
}

fn failure(error: reqwest::Error) -> Error {
    let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.find_map(|cause| cause.downcast_ref::<Error>().cloned()).unwrap_or_else(|| {
        Code::ImportFailed.because(format!("The URL could not be fetched: {}.", root_cause(&error)))
    })
}

/// Checks the very addresses that the connection will use, so a second lookup cannot change them.
struct Guard(Arc<[IpNet]>);

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = self.0.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let usable: Vec<SocketAddr> = found.filter(|it| address::is_allowed(it.ip(), &allowed)).collect();
            if usable.is_empty() {
                Err(not_public().into())
            } else {
                Ok(Box::new(usable.into_iter()) as Addrs)
            }
        })
    }
}

pub(super) struct Download(Response);

impl Download {
    pub fn size(&self) -> Option<u64> {
        self.0.content_length()
    }

    /// The name that the server gives, else the end of the URL's path.
    pub fn name(&self) -> Result<FileName> {
        let header = self.0.headers().get(CONTENT_DISPOSITION);
        let given = header.and_then(|header| Disposition::parse(header.as_bytes()).ok()?.file_name);
        let in_path = percent_decode_str(self.0.url().path()).decode_utf8_lossy().into_owned();
        let usable = given.into_iter().chain([in_path]).find_map(|name| FileName::uploaded(&name).ok());
        usable.map_or_else(|| FileName::typed("download"), Ok)
    }
}

#[async_trait]
impl Chunks for Download {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        self.0.chunk().await.map_err(failure)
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
