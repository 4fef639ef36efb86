//! What a token may see of an event: the changes inside its scope, and of a move only the inside end.

use super::stored::Stored;
use crate::access::{Caller, Owner, Permit, to};
use crate::events::{EventType, Previous};

pub(super) fn permit_for(token: &Caller, holder: Option<&str>) -> Option<Permit<to::Read>> {
    token.permit(Owner::parse(holder?)?).ok()
}

pub(super) fn as_seen_by(token: &Caller, mut event: Stored) -> Option<Stored> {
    let permit =
        permit_for(token, event.holder.as_deref()).filter(|_| event.kind != EventType::FileDownloaded)?;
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
