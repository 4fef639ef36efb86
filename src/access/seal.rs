//! The signature on tokens and links.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;

/// Signs claims for one purpose: a link's URL, or nothing for a token. Neither passes as the other.
#[derive(Clone)]
pub(super) struct Seal(pub [u8; 32]);

impl Seal {
    pub fn close(&self, claims: &impl Serialize, purpose: &str) -> Result<String> {
        let payload = URL_SAFE_NO_PAD.encode(serde_json::to_vec(claims)?);
        Ok(format!("{payload}.{}", self.signature(&payload, purpose)))
    }

    pub fn open<Claims: DeserializeOwned>(&self, sealed: &str, purpose: &str) -> Option<Claims> {
        let (payload, signature) = sealed.split_once('.')?;
        // Hashes compare in constant time.
        (blake3::Hash::from_hex(signature).ok()? == self.signature(payload, purpose)).then_some(())?;
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(payload).ok()?).ok()
    }

    pub fn signature(&self, payload: &str, purpose: &str) -> blake3::Hash {
        blake3::keyed_hash(&self.0, format!("{payload}.{purpose}").as_bytes())
    }
}

impl std::fmt::Debug for Seal {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Seal")
    }
}
