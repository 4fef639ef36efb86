//! `sslmode` and its kin, with the meanings that libpq gives them. `docs/postgresql.md` lists the differences.

mod certificate;
mod files;
mod verifier;

use std::error::Error as _;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::sign::SingleCertAndKey;
use rustls::version::{TLS12, TLS13};
use rustls::{CertificateError, ClientConfig, SupportedProtocolVersion};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, Host, SslMode, SslNegotiation};
use tokio_postgres::error::SqlState;
use tokio_postgres_rustls::MakeRustlsConnect;

use self::files::File;
use self::verifier::Verifier;
use super::url::Options;
use crate::error::{Code, Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, Mode); 6] = [
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

pub(super) struct Tls {
    mode: Mode,
    /// `None` for the system's.
    roots: Option<File>,
    revocations: File,
    /// A certificate and its key.
    identity: Option<(File, File)>,
    versions: Vec<&'static SupportedProtocolVersion>,
    sends_name: bool,
    negotiation: SslNegotiation,
    binding: ChannelBinding,
}

impl Tls {
    pub fn new(options: &Options) -> Result<Self> {
        for name in ["sslcrl", "sslcrldir", "requirepeer", "require_auth"] {
            if options.get(name).is_some_and(|value| !value.is_empty()) {
                return Err(options.refuse(name, "is not supported"));
            }
        }
        options.choice("gssencmode", &[("disable", ()), ("prefer", ())])?;

        let trusts_system = options.get("sslrootcert").is_some_and(|value| value == "system");
        let mode = match options.choice("sslmode", &MODES)? {
            // Anyone can have a certificate from a public authority, so only the name in it proves something.
            _ if trusts_system => Mode::VerifyFull,
            Some(mode) => mode,
            None if options.is_in_url("sslrootcert") => Mode::VerifyFull,
            None if options.get("requiressl").is_some_and(|value| value.starts_with('1')) => Mode::Require,
            None => Mode::Prefer,
        };
        let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
        let negotiation = options.choice("sslnegotiation", &negotiations)?.unwrap_or_default();
        if negotiation == SslNegotiation::Direct && mode < Mode::Require {
            return Err(options.refuse("sslnegotiation", "needs `sslmode=require` or stronger"));
        }
        let bindings = [
            ("disable", ChannelBinding::Disable),
            ("prefer", ChannelBinding::Prefer),
            ("require", ChannelBinding::Require),
        ];
        let identifies =
            options.choice("sslcertmode", &[("disable", false), ("allow", true)])?.unwrap_or(true);
        let file = |option, usual| File::new(options, option, usual);
        Ok(Self {
            mode,
            roots: (!trusts_system).then(|| file("sslrootcert", "root.crt")),
            revocations: file("sslcrl", "root.crl"),
            identity: identifies
                .then(|| (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key"))),
            versions: versions(options)?,
            sends_name: options.choice("sslsni", &[("0", false), ("1", true)])?.unwrap_or(true),
            negotiation,
            binding: options.choice("channel_binding", &bindings)?.unwrap_or(ChannelBinding::Prefer),
        })
    }

    /// The ways to connect to a host, in order.
    pub fn attempts(&self, host: &Config) -> Vec<Config> {
        let modes: &[SslMode] = match self.mode {
            _ if matches!(host.get_hosts(), [Host::Unix(_)]) => &[SslMode::Disable],
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Prefer],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        };
        let attempt = |mode: &SslMode| {
            host.clone()
                .ssl_mode(*mode)
                .ssl_negotiation(self.negotiation)
                .channel_binding(self.binding)
                .clone()
        };
        modes.iter().map(attempt).collect()
    }

    /// Reads the files anew, so that a renewed certificate needs no restart.
    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        let provider = CryptoProvider::get_default().ok_or_else(|| Error::internal("TLS is not set up"))?;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&self.versions)
            .map_err(Error::internal)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self.verifier(provider)?));
        let mut config = match &self.identity {
            Some((certificate, key)) if self.uses(certificate) => {
                let identity = files::identity(certificate, key, provider)?;
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
            }
            _ => builder.with_no_client_auth(),
        };
        config.enable_sni = self.sends_name;
        if self.negotiation == SslNegotiation::Direct {
            config.alpn_protocols = vec![b"postgresql".to_vec()];
        }
        Ok(MakeRustlsConnect::new(config))
    }

    fn verifier(&self, provider: &CryptoProvider) -> Result<Verifier> {
        let (roots, checks_name) = match &self.roots {
            Some(file) if self.uses(file) => (file.certificates()?, self.mode == Mode::VerifyFull),
            _ if self.mode >= Mode::VerifyCa => (files::system_roots()?, true),
            _ => return Ok(Verifier::new(provider, None, false)),
        };
        if self.uses(&self.revocations) {
            return Err(self.revocations.refuse("is a revocation list, and those are not supported"));
        }
        Ok(Verifier::new(provider, Some(roots), checks_name))
    }

    fn uses(&self, file: &File) -> bool {
        self.mode != Mode::Disable && file.is_wanted()
    }
}

fn versions(options: &Options) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let names = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let least = options.choice("ssl_min_protocol_version", &names)?.unwrap_or(2);
    let most = options.choice("ssl_max_protocol_version", &names[2..])?.unwrap_or(3);
    if least > most {
        return Err(
            Code::Misconfigured.because("`ssl_min_protocol_version` is above `ssl_max_protocol_version`.")
        );
    }
    let allowed = [(3, &TLS13), (2, &TLS12)].into_iter().filter(|(minor, _)| (least..=most).contains(minor));
    Ok(allowed.map(|(_, version)| version).collect())
}

/// Whether one side turned the other down, as it would have with libpq. A passing fault, or something
/// that only our TLS lacks, must not end in a connection that is not encrypted.
pub(super) fn allows_another_attempt(failed: &Config, error: &tokio_postgres::Error) -> bool {
    if let Some(state) = error.code() {
        return failed.get_ssl_mode() == SslMode::Disable
            || *state == SqlState::INVALID_AUTHORIZATION_SPECIFICATION;
    }
    let cause = error.source().and_then(|it| it.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref());
    matches!(
        cause,
        Some(rustls::Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::Expired | CertificateError::NotValidYet
        ))
    )
}
