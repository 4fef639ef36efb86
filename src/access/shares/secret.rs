//! A share's secret: its id and a signature. So no table holds it, and its maker can be shown it again.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use uuid::Uuid;

use crate::access::seal::Seal;

pub(super) fn secret_of(seal: &Seal, share: Uuid) -> String {
    let signature = seal.signature(&share.to_string(), "share");
    URL_SAFE_NO_PAD.encode([&signature.as_bytes()[..16], share.as_bytes()].concat())
}

/// It needs no database, so guessing costs us nothing.
pub(super) fn share_with(seal: &Seal, secret: &str) -> Option<Uuid> {
    let share = Uuid::from_slice(URL_SAFE_NO_PAD.decode(secret).ok()?.get(16..)?).ok()?;
    // Hashes compare in constant time.
    (blake3::hash(secret.as_bytes()) == blake3::hash(secret_of(seal, share).as_bytes())).then_some(share)
}
