//! Whether the server is who it should be.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::certificate::{Certificate, Checked};

const MOST_INTERMEDIATES: u8 = 6;

type Verified<T> = Result<T, rustls::Error>;

#[derive(Debug)]
pub(super) struct Verifier {
    algorithms: WebPkiSupportedAlgorithms,
    /// `None` encrypts without asking who the server is.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
}

impl Verifier {
    pub fn new(
        provider: &CryptoProvider,
        roots: Option<Vec<CertificateDer<'static>>>,
        checks_name: bool,
    ) -> Self {
        Self { algorithms: provider.signature_verification_algorithms, roots, checks_name }
    }

    /// rustls follows every other chain.
    fn follow_from_v1(
        &self,
        server: &Certificate,
        sent: &[Certificate],
        roots: &[Certificate],
    ) -> Checked<()> {
        let mut last = server;
        for below in 0..=MOST_INTERMEDIATES {
            let issued = |issuer: &Certificate| issuer.issued(last, self.algorithms.all);
            if roots.iter().any(|root| (root.is_v1() || root.is_authority(below)) && issued(root)) {
                return Ok(());
            }
            let next = sent.iter().find(|it| it.is_authority(below) && issued(it));
            last = next.ok_or(CertificateError::UnknownIssuer)?;
        }
        Err(CertificateError::UnknownIssuer)
    }
}

/// Those that are valid now, as they came and parsed.
fn current<'a>(all: &[CertificateDer<'a>], now: UnixTime) -> (Vec<CertificateDer<'a>>, Vec<Certificate>) {
    let parsed = all.iter().filter_map(|der| Some((der.clone(), Certificate::parse(der).ok()?)));
    parsed.filter(|(_, it)| it.check_dates(now).is_ok()).unzip()
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Verified<ServerCertVerified> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let server = Certificate::parse(der)?;
        server.check_dates(now)?;
        let ((anchors, roots), (intermediates, sent)) = (current(roots, now), current(intermediates, now));
        if server.is_self_issued() && roots.contains(&server) {
            // It is the very certificate that we were told to trust.
        } else if server.is_v1() {
            self.follow_from_v1(&server, &sent, &roots)?;
        } else {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(anchors);
            let parsed = ParsedCertificate::try_from(der)?;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &store,
                &intermediates,
                now,
                self.algorithms.all,
            )
            .map_err(|error| {
                if server.is_self_issued() { CertificateError::UnknownIssuer.into() } else { error }
            })?;
        }
        // rustls holds only the alternative names to an authority's constraints.
        let by_common_name = !roots.iter().chain(&sent).any(Certificate::constrains_names);
        if self.checks_name && !server.names(host, by_common_name) {
            return Err(CertificateError::NotValidForName.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        let server = Certificate::parse(der)?;
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        if of_scheme.flat_map(|(_, all)| *all).any(|it| server.signed(message, signed.signature(), *it)) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        verify_tls13_signature_with_raw_key(
            message,
            &Certificate::parse(der)?.public_key()?,
            signed,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
