//! What a token may see of an event: the changes inside its scope, and of a move only the inside end.

use super::stored::Stored;
use crate::access::{Caller, InScope, Owner, Permit, to};
use crate::events::{EventType, Previous};

pub(super) fn permit_for(token: &Caller, holder: Option<&str>) -> Option<Permit<to::Read>> {
    token.permit(Owner::parse(holder?)?).ok()
}

pub(super) fn as_seen_by(token: &Caller, mut event: Stored) -> Option<Stored> {
    use EventType::*;
    let permit = permit_for(token, event.holder.as_deref())?;
    event.facts.share = None;
    match event.kind {
        FileDownloaded | ShareCreated | ShareUpdated | ShareEnded => None,
        AreaRemoved => Some(event),
        _ if event.facts.entry.is_some() => in_area(&permit, event),
        _ => in_record(&permit, event),
    }
}

fn in_record(permit: &InScope, mut event: Stored) -> Option<Stored> {
    let is_inside = event.field.as_deref().map_or(permit.covers_whole(), |field| permit.covers_field(field));
    let Some(Previous::Field { field, position }) = &event.facts.previous else {
        return is_inside.then_some(event);
    };
    match (permit.covers_field(field), is_inside) {
        (true, true) => return Some(event),
        (false, false) => return None,
        (false, true) => event.kind = EventType::FileAttached,
        (true, false) => {
            (event.kind, event.goes_by_previous_name) = (EventType::FileDetached, true);
            (event.field, event.position) = (Some(field.clone()), Some(*position));
        }
    }
    event.facts.previous = None;
    Some(event)
}

/// By where the entry was then, and not by where it is now.
fn in_area(permit: &InScope, mut event: Stored) -> Option<Stored> {
    let (entry, previous) = (event.facts.entry.as_mut()?, event.facts.previous.take());
    let id = entry.id;
    let covers = |above: &[_]| permit.covers_entry(&[above, &[id]].concat());
    match (previous, covers(&entry.above)) {
        (Some(Previous::Folder { parent, above }), is_inside) => match (covers(&above), is_inside) {
            (false, false) => return None,
            (false, true) => event.kind = EventType::EntryCreated,
            (true, false) => {
                (event.kind, event.goes_by_previous_name) = (EventType::EntryPurged, true);
                (entry.parent, entry.above) = (parent, above);
            }
            (true, true) => {
                event.facts.previous =
                    Some(Previous::Folder { parent: permit.shown_parent(parent, &above), above });
            }
        },
        (_, false) => return None,
        (previous, true) => event.facts.previous = previous,
    }
    // The document may have moved out of the scope since that version went to the bin.
    entry.version_of =
        entry.version_of.filter(|_| event.kind == EventType::VersionBinned || permit.covers_whole());
    entry.parent = permit.shown_parent(entry.parent, &entry.above);
    Some(event)
}
