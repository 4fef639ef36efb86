//! `sslmode` and `sslrootcert` with the meanings that libpq gives them, so a URL that works in `psql` works here.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::{Code, Error, Result};

/// Returns the URL as the driver understands it, and the connector that does the rest.
pub(super) fn configure(url: &str) -> Result<(String, MakeRustlsConnect)> {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut kept, mut verify, mut authority) = (Vec::new(), false, None);
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            // Both check the host name here, which is stricter than libpq's `verify-ca`.
            Some(("sslmode", "verify-ca" | "verify-full")) => verify = true,
            Some(("sslrootcert", path)) => {
                verify = true;
                authority = Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned());
            }
            _ => kept.push(pair),
        }
    }
    kept.extend(verify.then_some("sslmode=require"));
    let provider = CryptoProvider::get_default().ok_or_else(|| Error::internal("TLS is not set up"))?;
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(Error::internal)?;
    let connector = match authority.filter(|path| path != "system") {
        Some(path) => {
            MakeRustlsConnect::new(builder.with_root_certificates(read_roots(&path)?).with_no_client_auth())
        }
        None if verify => {
            let no_roots = |_| {
                Code::Misconfigured
                    .because("This machine has no root certificates. Name a file in `sslrootcert`.")
            };
            MakeRustlsConnect::with_native_certs().map_err(no_roots)?.0
        }
        None => {
            let verifier = Arc::new(AnyCertificate(provider.clone()));
            MakeRustlsConnect::new(
                builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth(),
            )
        }
    };
    Ok((format!("{base}?{}", kept.join("&")), connector))
}

fn read_roots(path: &str) -> Result<RootCertStore> {
    let certificates = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.unwrap_or_default());
    if roots.is_empty() {
        Err(Code::Misconfigured
            .because(format!("`sslrootcert` names {path}, where no PEM certificate can be read.")))
    } else {
        Ok(roots)
    }
}

/// For `prefer` and `require`, which encrypt without asking who the server is.
#[derive(Debug)]
struct AnyCertificate(Arc<CryptoProvider>);

type Verified<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Verified<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        verify_tls12_signature(message, certificate, signed, &self.0.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        verify_tls13_signature(message, certificate, signed, &self.0.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
