//! Reading a certificate that rustls may refuse. PostgreSQL's own manual makes such ones: X.509 v1,
//! self-signed, and with the host only in the common name.

use std::net::IpAddr;

use rustls::CertificateError;
use rustls::pki_types::{ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime};
use x509_cert::Version;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::oid::db::rfc5280::ID_KP_SERVER_AUTH;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName};
use x509_cert::spki::AlgorithmIdentifierOwned;

pub(super) type Checked<T> = Result<T, CertificateError>;

#[derive(Debug, PartialEq)]
pub(super) struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub fn parse(der: &[u8]) -> Checked<Self> {
        x509_cert::Certificate::from_der(der).map(Self).map_err(|_| CertificateError::BadEncoding)
    }

    pub fn is_v1(&self) -> bool {
        self.0.tbs_certificate.version == Version::V1 && self.extensions().is_empty()
    }

    pub fn is_self_issued(&self) -> bool {
        self.0.tbs_certificate.subject == self.0.tbs_certificate.issuer
    }

    pub fn constrains_names(&self) -> bool {
        self.extensions().iter().any(|extension| extension.extn_id == NameConstraints::OID)
    }

    pub fn public_key(&self) -> Checked<SubjectPublicKeyInfoDer<'static>> {
        let key = self.0.tbs_certificate.subject_public_key_info.to_der();
        key.map(Into::into).map_err(|_| CertificateError::BadEncoding)
    }

    pub fn check_dates(&self, now: UnixTime) -> Checked<()> {
        let validity = &self.0.tbs_certificate.validity;
        match now.as_secs() {
            now if now < validity.not_before.to_unix_duration().as_secs() => {
                Err(CertificateError::NotValidYet)
            }
            now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
            _ => Ok(()),
        }
    }

    pub fn signed(
        &self,
        message: &[u8],
        signature: &[u8],
        with: &dyn SignatureVerificationAlgorithm,
    ) -> bool {
        let key = &self.0.tbs_certificate.subject_public_key_info;
        is_algorithm(&key.algorithm, &with.public_key_alg_id())
            && with.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
    }

    pub fn issued(&self, other: &Self, algorithms: &[&dyn SignatureVerificationAlgorithm]) -> bool {
        let x509_cert::Certificate { tbs_certificate: body, signature_algorithm, signature } = &other.0;
        let mut fitting =
            algorithms.iter().filter(|it| is_algorithm(signature_algorithm, &it.signature_alg_id()));
        body.issuer == self.0.tbs_certificate.subject
            && body
                .to_der()
                .is_ok_and(|body| fitting.any(|it| self.signed(&body, signature.raw_bytes(), *it)))
    }

    /// Whether it may vouch for a server through so many other authorities. A rule that is not read here forbids it.
    pub fn is_authority(&self, below: u8) -> bool {
        let allows = |extension: &Extension| {
            let value = extension.extn_value.as_bytes();
            match extension.extn_id {
                BasicConstraints::OID => BasicConstraints::from_der(value)
                    .is_ok_and(|it| it.ca && it.path_len_constraint.is_none_or(|most| below <= most)),
                KeyUsage::OID => KeyUsage::from_der(value).is_ok_and(|it| it.key_cert_sign()),
                ExtendedKeyUsage::OID => {
                    ExtendedKeyUsage::from_der(value).is_ok_and(|it| it.0.contains(&ID_KP_SERVER_AUTH))
                }
                other => other != NameConstraints::OID && !extension.critical,
            }
        };
        self.extensions().iter().any(|it| it.extn_id == BasicConstraints::OID)
            && self.extensions().iter().all(allows)
    }

    /// libpq's rule: the common name counts only if no alternative name is of the host's kind.
    pub fn names(&self, host: &ServerName<'_>, by_common_name: bool) -> bool {
        let Ok(alternatives) = self.0.tbs_certificate.get::<SubjectAltName>() else { return false };
        let host = host.to_str();
        let address = host.parse().ok().map(|address| match address {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        });
        let mut has_kind = false;
        for name in alternatives.iter().flat_map(|(_, names)| &names.0) {
            match name {
                GeneralName::DnsName(name) if covers(name.as_bytes(), &host) => return true,
                GeneralName::IpAddress(it) if Some(it.as_bytes()) == address.as_deref() => return true,
                GeneralName::DnsName(_) => has_kind |= address.is_none(),
                GeneralName::IpAddress(_) => has_kind |= address.is_some(),
                _ => {}
            }
        }
        let mut subject = self.0.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
        let common_name = subject.find(|part| part.oid == COMMON_NAME);
        by_common_name && !has_kind && common_name.is_some_and(|name| covers(name.value.value(), &host))
    }

    fn extensions(&self) -> &[Extension] {
        self.0.tbs_certificate.extensions.as_deref().unwrap_or_default()
    }
}

/// A leading `*` stands for one label.
fn covers(name: &[u8], host: &str) -> bool {
    let host = host.trim_end_matches('.');
    match (name.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => domain.eq_ignore_ascii_case(rest.as_bytes()),
        _ => name.eq_ignore_ascii_case(host.as_bytes()),
    }
}

/// rustls writes an algorithm without the header of its sequence, which has two bytes at these lengths.
fn is_algorithm(algorithm: &AlgorithmIdentifierOwned, known: &[u8]) -> bool {
    algorithm.to_der().is_ok_and(|der| der.get(2..) == Some(known))
}
