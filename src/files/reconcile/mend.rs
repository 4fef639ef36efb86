//! What to do about one name in the store, given its row.

use super::Options;
use super::report::Finding;
use crate::db::Tx;
use crate::error::{Code, Error, Result};
use crate::failpoint;
use crate::files::Files;
use crate::files::cleanup::abandon_dead_writes;
use crate::files::model::{File, RightPlace, State, find, load};
use crate::files::read::is_intact;
use crate::files::store::{Key, Place};
use crate::files::write::break_leases;
use crate::jobs::LEASE;

/// `None` if all is well, or a live process is dealing with it.
pub(super) async fn mend(
    files: &Files,
    options: Options,
    key: Key,
    place: Place,
    row: Option<&File>,
) -> Result<Option<Finding>> {
    let Some(file) = row else { return without_row(files, options, key, place).await };
    let now = files.db.now();
    let leased = file.is_being_erased(now)
        || (matches!(file.state, State::Preparing | State::Discarding) && file.due_at > Some(now));
    if leased && !options.alone {
        return Ok(None);
    }
    let unleased = File { quarantined_until: None, ..file.clone() };
    let finding = match (unleased.right_place(now), place) {
        (RightPlace::At(right), _) if right == place => return Ok(None),
        // A retirement that has its verdict is cleanup's to finish.
        (RightPlace::At(Place::Retired), Place::Live) if file.state != State::Retired => return Ok(None),
        (RightPlace::At(_), Place::Uploading) => match is_intact(&*files.store, file, place).await? {
            Some(true) => Finding::Promoted,
            Some(false) => {
                return Err(
                    Code::BytesDamaged.because("A file to promote is damaged: its hash is not the row's.")
                );
            }
            None => return Ok(None),
        },
        (RightPlace::At(_), _) => Finding::Restored,
        (RightPlace::Undecided, _) | (RightPlace::Nowhere, Place::Uploading) => Finding::StagingPurged,
        (RightPlace::Nowhere, _) if file.state == State::Abandoned => Finding::StagingPurged,
        (RightPlace::Nowhere, _) => Finding::QuarantinePurged,
    };
    // Beside live processes the name may be gone by now, and then there was nothing to find.
    if files.store.size(key, place).await?.is_none() {
        return Ok(None);
    }
    if options.dry_run {
        Ok(Some(finding))
    } else {
        Ok(act(files, options, file, place).await?.then_some(finding))
    }
}

/// All that is done under a rewound database: it moves bytes to where their row says, and removes none.
pub(super) async fn put_back(
    files: &Files,
    options: Options,
    place: Place,
    row: Option<&File>,
) -> Result<Option<Finding>> {
    let Some(file) = row else { return Ok(Some(Finding::Unknown)) };
    match file.right_place(files.db.now()) {
        RightPlace::Undecided if !options.alone && file.due_at > Some(files.db.now()) => Ok(None),
        RightPlace::Undecided => Ok(Some(Finding::Unknown)),
        RightPlace::At(Place::Live) if place != Place::Live => {
            let moved = options.dry_run || files.store.relocate(file.key(), Place::Live).await?;
            Ok(moved.then_some(if place == Place::Uploading { Finding::Promoted } else { Finding::Restored }))
        }
        RightPlace::At(_) | RightPlace::Nowhere => Ok(None),
    }
}

async fn without_row(files: &Files, options: Options, key: Key, place: Place) -> Result<Option<Finding>> {
    let finding = match place {
        Place::Uploading => Finding::StagingPurged,
        Place::Quarantine => Finding::QuarantinePurged,
        Place::Live | Place::Retired => {
            return Ok(files.store.size(key, place).await?.map(|_| Finding::Unknown));
        }
    };
    if !options.dry_run {
        // This one name only: a plain file beside the marker is unknown, and stays.
        files.store.remove(key, place).await?;
        failpoint::hit("reconcile.settled").await?;
    }
    Ok(Some(finding))
}

/// Ends a dead process's claim on the row, then settles. False if the name turns out to be in use.
async fn act(files: &Files, options: Options, file: &File, stray: Place) -> Result<bool> {
    let id = file.id;
    let take_over = move |tx: &Tx<'_>| {
        if options.alone {
            break_leases(tx, &[id])?;
        }
        abandon_dead_writes(tx, &[id])?;
        load(tx, &[id])
    };
    let rows = files.db.write(take_over).await?;
    failpoint::hit("reconcile.decided").await?;
    if let Some(error) = files.settle(&rows).await.into_values().next() {
        return Err(error);
    }
    failpoint::hit("reconcile.settled").await?;
    let Some(file) = rows.first() else { return Ok(false) };
    match file.right_place(files.db.now()) {
        RightPlace::Nowhere => Ok(true),
        RightPlace::At(right) if right != stray => remove_twin(files, options, file, right, stray).await,
        RightPlace::At(_) | RightPlace::Undecided => Ok(false),
    }
}

/// Settling never overwrites, so bytes under two names stay under both. The spare name goes only once
/// the right one is proved whole, and no slow mover can still be on its way to delete that one.
async fn remove_twin(
    files: &Files,
    options: Options,
    file: &File,
    right: Place,
    stray: Place,
) -> Result<bool> {
    let key = file.key();
    if files.store.size(key, stray).await?.is_none() {
        return Ok(true);
    }
    if !options.alone && file.changed_at + LEASE * 30 > files.db.now() {
        return Ok(false);
    }
    if is_intact(&*files.store, file, right).await? != Some(true) {
        return Err(Error::internal("a file has two names, and the right one is damaged"));
    }
    let now = files.db.read(move |tx| find(tx, key.tenant, key.file)).await?;
    if now.is_none_or(|now| now.changed_at != file.changed_at || now.quarantined_until.is_some()) {
        return Ok(false);
    }
    files.store.remove(key, stray).await.map(|()| true)
}

/// A closer look at a row whose bytes the scan may not have met.
pub(super) async fn look_for(files: &Files, file: &File) -> Result<Option<Finding>> {
    match files.has_bytes(file).await {
        Ok(true) => return Ok(None),
        Ok(false) => {}
        // Bytes behind a link are not the store's. The scan has counted the link itself.
        Err(error) if error.code == Code::UnsafePath => {}
        Err(error) => return Err(error),
    }
    let key = file.key();
    let now = files.db.read(move |tx| find(tx, key.tenant, key.file)).await?;
    Ok(now.is_some_and(|now| now.must_have_bytes()).then_some(Finding::Missing))
}

/// A thumbnail outlives its file only if its maker died at the wrong moment.
pub(super) async fn thumbnail(
    files: &Files,
    options: Options,
    row: Option<&File>,
) -> Result<Option<Finding>> {
    let Some(file) = row else { return Ok(Some(Finding::Unknown)) };
    if !matches!(file.state, State::Retired | State::Discarded) {
        return Ok(None);
    }
    if !options.dry_run {
        files.store.purge_thumbnails(file.key()).await?;
    }
    Ok(Some(Finding::QuarantinePurged))
}
