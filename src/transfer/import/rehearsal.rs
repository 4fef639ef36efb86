//! A dry run: the checks that need nothing to be stored.

use std::os::unix::fs::FileExt;

use tokio::task::spawn_blocking;

use super::holders::Holders;
use super::plan::Item;
use super::source::{Source, check_hash, unreadable};
use crate::db::ReadTx;
use crate::error::{Code, Result};
use crate::files::settings::QUOTA_BYTES;
use crate::files::usage;
use crate::media::{self, Sample, Traits};
use crate::settings::Settings;

/// The items are for one place, to which `before` others would have gone.
pub(super) async fn check(holders: &Holders, items: &[&Item], before: usize) -> Result<()> {
    let Some(first) = items.first() else { return Ok(()) };
    let (rules, tenant) = (holders.rules(&first.place, before + items.len()).await?, holders.caller.tenant());
    let settings = holders.app.db.read(move |tx| Settings::load(tx, tenant)).await?;
    let limit = rules.size_limit(None, &settings);
    for item in items {
        if item.source.size > limit {
            return Err(Code::FileTooLarge
                .because(format!("The file is larger than the {limit} bytes allowed here.")));
        }
        let (source, name) = (item.source.clone(), item.name.clone());
        let (media_type, traits) = spawn_blocking(move || detect(&source, name.as_str())).await??;
        rules.accept.check((item.name.as_str(), item.source.size), &media_type, &traits)?;
        if item.blake3.is_some() {
            check_hash(item.blake3.as_deref(), &item.source.blake3().await?)?;
        }
    }
    Ok(())
}

pub(super) async fn check_quota(holders: &Holders, new_bytes: u64) -> Result<()> {
    let tenant = holders.caller.tenant();
    let look = move |tx: &ReadTx<'_>| {
        Ok((Settings::load(tx, tenant)?.limit(&QUOTA_BYTES), usage::of(tx, tenant)?.bytes))
    };
    match holders.app.db.read(look).await? {
        (Some(quota), used) if new_bytes > quota.saturating_sub(used) => Err(Code::QuotaExceeded.because(format!(
            "The import needs {new_bytes} bytes, and the tenant's quota has {} left. Raise `quota.bytes`.",
            quota.saturating_sub(used)
        ))),
        _ => Ok(()),
    }
}

/// Reads only the blocks that detection asks for.
fn detect(source: &Source, name: &str) -> Result<(String, Traits)> {
    let file = source.open()?;
    let read = |range: std::ops::Range<u64>| {
        let mut block = vec![0; (range.end - range.start) as usize];
        file.read_exact_at(&mut block, range.start).map(|()| block).map_err(unreadable)
    };
    let mut sample = Sample::of(source.size, read)?;
    loop {
        let found = media::detect(&mut sample, name);
        let Some(range) = sample.wanted() else { return Ok(found) };
        sample.add(range.start, read(range)?);
    }
}
