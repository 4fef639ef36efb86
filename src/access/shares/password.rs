//! Passwords: Argon2id, and how many wrong ones a share takes.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use argon2::{Algorithm, Argon2, Block, Params, Version};
use parking_lot::Mutex;
use unicode_normalization::UnicodeNormalization;
use uuid::Uuid;

use super::share::Share;
use crate::access::random_secret;
use crate::clock::{MINUTE, Time};
use crate::db::{Tx, params};
use crate::error::{Code, Error, Result};
use crate::turns::{Turn, Turns};

const MAX_BYTES: usize = 1024;
const MOST_KNOWN: usize = 10_000;
/// KiB of memory and passes over it, as OWASP advises.
const COST: (u32, u32) = (19 * 1024, 2);
/// Stands before the salt and the hash, so that the cost can change.
const SCHEME: &str = "argon2id-19456-2-1";
/// This many wrong passwords pass at once, and then one for each pause.
const GUESSES: (u32, Duration) = (10, MINUTE);

/// One hash at a time, in memory that is used again, so that a flood takes one core and 19 MiB.
pub(in crate::access) struct Passwords {
    turns: Turns,
    memory: Arc<Mutex<Vec<Block>>>,
    /// Quick hashes of those that were right, since a drive sends its password with every request.
    known: Mutex<HashSet<blake3::Hash>>,
}

impl Passwords {
    pub fn new() -> Self {
        Self { turns: Turns::new(1), memory: Arc::default(), known: Mutex::default() }
    }

    pub async fn take_turn(&self) -> Turn {
        self.turns.take().await
    }

    /// What the row holds.
    pub async fn stored_form(&self, password: &str) -> Result<String> {
        if !(1..=MAX_BYTES).contains(&password.len()) {
            let detail = format!("`password` has 1 to {MAX_BYTES} bytes. Send null for none.");
            return Err(Code::InvalidValue.because(detail).at("password"));
        }
        let salt = random_secret()?;
        Ok(format!("{SCHEME}${salt}${}", self.hash(&self.take_turn().await, password, &salt).await?))
    }

    /// A known password takes its turn too, or it could be told from guesses that wait to be counted.
    pub async fn matches(&self, turn: &Turn, password: &str, stored: &str) -> Result<bool> {
        let [SCHEME, salt, hash] = stored.split('$').collect::<Vec<_>>()[..] else {
            return Err(Error::internal("a share's password is unreadable"));
        };
        let quick = blake3::hash(format!("{stored}${password}").as_bytes());
        if self.known.lock().contains(&quick) {
            return Ok(true);
        }
        let is_right = self.hash(turn, password, salt).await?
            == blake3::Hash::from_hex(hash).map_err(Error::internal)?;
        let mut known = self.known.lock();
        if known.len() >= MOST_KNOWN {
            known.clear();
        }
        known.extend(is_right.then_some(quick));
        Ok(is_right)
    }

    /// As BLAKE3's type, which compares in constant time.
    async fn hash(&self, _: &Turn, password: &str, salt: &str) -> Result<blake3::Hash> {
        // One keyboard composes an accent and another does not.
        let (password, salt, memory) =
            (password.nfc().collect::<String>(), salt.to_owned(), self.memory.clone());
        let hash = move || {
            let (params, mut memory, mut hash) =
                (Params::new(COST.0, COST.1, 1, None)?, memory.lock(), [0; 32]);
            memory.resize(params.block_count(), Block::default());
            Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
                .hash_password_into_with_memory(
                    password.as_bytes(),
                    salt.as_bytes(),
                    &mut hash,
                    &mut memory[..],
                )
                .map(|()| hash.into())
        };
        tokio::task::spawn_blocking(hash).await?.map_err(Error::internal)
    }
}

pub(super) fn allow_guess(share: &Share, now: Time) -> Result<()> {
    let wait = (share.guesses_until - GUESSES.1 * (GUESSES.0 - 1)).0 - now.0;
    if wait <= 0 {
        return Ok(());
    }
    let refusal =
        Code::TooManyRequests.because("Too many wrong passwords have been tried. Try again in a minute.");
    Err(Error { retry_after: Some(wait.unsigned_abs().div_ceil(1000) as u32), ..refusal })
}

/// In the row, so that every replica counts it.
pub(super) fn count_wrong_guess(tx: &Tx<'_>, share: Uuid) -> Result<()> {
    tx.submit(
        "UPDATE shares SET guesses_until = CASE WHEN guesses_until > ?2 THEN guesses_until ELSE ?2 END + ?3 WHERE id = ?1",
        params![share, tx.now, GUESSES.1.as_millis() as i64],
    )
}
