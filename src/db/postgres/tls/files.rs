//! Certificates and keys on disk.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::certificate::Certificate;
use crate::db::postgres::url::Options;
use crate::error::{Code, Error, Result};

/// The file that an option names, or else the usual one in `~/.postgresql`.
pub(super) struct File {
    option: &'static str,
    path: PathBuf,
    is_named: bool,
}

impl File {
    pub fn new(options: &Options, option: &'static str, usual: &str) -> Self {
        let named = options.get(option).filter(|path| !path.is_empty()).map(PathBuf::from);
        let is_named = named.is_some();
        let path = named.or_else(|| Some(std::env::home_dir()?.join(".postgresql").join(usual)));
        Self { option, path: path.unwrap_or_default(), is_named }
    }

    /// One that is named has to be there: a mistyped path must not turn a check off.
    pub fn is_wanted(&self) -> bool {
        self.is_named || self.path.exists()
    }

    pub fn refuse(&self, reason: &str) -> Error {
        Code::Misconfigured.because(format!("{} (`{}`) {reason}.", self.path.display(), self.option))
    }

    pub fn certificates(&self) -> Result<Vec<CertificateDer<'static>>> {
        let certificates = CertificateDer::pem_slice_iter(&self.read()?).collect::<Result<Vec<_>, _>>();
        certificates.ok().filter(|all| !all.is_empty()).ok_or_else(|| self.refuse("holds no PEM certificate"))
    }

    fn key(&self) -> Result<PrivateKeyDer<'static>> {
        let content = self.read()?;
        if self.path.metadata().is_ok_and(|it| it.mode() & (if it.uid() == 0 { 0o037 } else { 0o077 }) != 0) {
            return Err(self.refuse("is open to other users. Give it the mode 0600, or 0640 if root owns it"));
        }
        let key =
            PrivateKeyDer::from_pem_slice(&content).ok().or_else(|| PrivateKeyDer::try_from(content).ok());
        key.ok_or_else(|| {
            self.refuse("holds no key, or an encrypted one, and `sslpassword` is not supported")
        })
    }

    fn read(&self) -> Result<Vec<u8>> {
        std::fs::read(&self.path).map_err(|error| self.refuse(&format!("cannot be read: {error}")))
    }
}

/// Not `CertifiedKey::from_der`, which refuses X.509 v1.
pub(super) fn identity(certificate: &File, key: &File, provider: &CryptoProvider) -> Result<CertifiedKey> {
    let chain = certificate.certificates()?;
    let signer = provider.key_provider.load_private_key(key.key()?);
    let signer = signer.map_err(|_| key.refuse("is not an RSA, P-256, P-384 or Ed25519 key"))?;
    let certified =
        chain.first().and_then(|first| Certificate::parse(first).and_then(|it| it.public_key()).ok());
    if signer.public_key().is_some_and(|own| Some(own) != certified) {
        return Err(key.refuse("is not the key of the certificate in `sslcert`"));
    }
    Ok(CertifiedKey::new(chain, signer))
}

pub(super) fn system_roots() -> Result<Vec<CertificateDer<'static>>> {
    let roots = Some(rustls_native_certs::load_native_certs().certs).filter(|roots| !roots.is_empty());
    roots.ok_or_else(|| {
        Code::Misconfigured.because("This machine has no root certificates. Name a file in `sslrootcert`.")
    })
}
