//! Names of files: those that people give, and those in the store.

use uuid::Uuid;

use crate::key::{Key, Place, THUMBNAIL_SLOTS};
use crate::media::FileName;
use crate::media::name::{MAX_CHARACTERS, folded, numbered, portable};

pub(super) fn name(input: &[u8]) {
    let [number, stretched, text @ ..] = input else { return };
    let Ok(text) = str::from_utf8(text) else { return };
    // The faults lie near the longest name, which random growth is slow to reach.
    let room = MAX_CHARACTERS.saturating_sub(text.chars().count());
    let repeats = |index| if index == usize::from(*stretched) { 1 + room } else { 1 };
    let text: String = text.chars().enumerate().flat_map(|(index, c)| vec![c; repeats(index)]).collect();
    let Ok(name) = FileName::uploaded(&text) else { return };
    let (name, number) = (name.as_str(), u64::from(*number).pow(7).max(1));

    assert_eq!(folded(&folded(name)), folded(name));
    for has_extension in [false, true] {
        assert_eq!(numbered(name, 1, has_extension), name);
        assert!(FileName::typed(&numbered(name, number, has_extension)).is_ok());
        // A search for a free name ends only if each number gives another one.
        for spell in [numbered, portable] {
            let [this, next] = [1, 2].map(|step| folded(&spell(name, number + step, has_extension)));
            assert_ne!(this, next);
        }
        let member = portable(name, number, has_extension);
        assert!(
            (1..=255).contains(&member.len())
                && !member.contains(['/', '\\', ':', '*', '?', '"', '<', '>', '|']),
            "{member:?}"
        );
        let stem = member.split('.').next().unwrap().trim_end_matches(' ').to_ascii_lowercase();
        assert!(!["con", "nul", "aux", "prn", "com1", "lpt9"].contains(&&*stem), "{member:?} is a device");
        assert!(!member.ends_with(['.', ' ']), "Windows would shorten {member:?}");
    }
}

pub(super) fn key(input: &[u8]) {
    if let Ok(path) = str::from_utf8(input) {
        if let Some((key, place)) = Key::parse(path) {
            assert_eq!(key.path(place), path, "a stranger's file is taken for ours");
            assert!(path.split('/').count() == 5 && !path.contains(".."));
            assert_eq!(Key::parse_thumbnail(path), None);
        }
        if let Some(key) = Key::parse_thumbnail(path) {
            assert!((0..THUMBNAIL_SLOTS).any(|slot| key.thumbnail_path(slot) == path));
        }
    }
    let ([tenant, file, ..], rest) = input.as_chunks::<16>() else { return };
    let key =
        Key { tenant: Uuid::from_bytes(*tenant), file: Uuid::from_bytes(*file), staged: rest.is_empty() };
    for place in Place::ALL {
        // Under `deleted/`, a path does not say whether it was staged.
        let expected = Key { staged: key.staged && place != Place::Retired, ..key };
        assert_eq!(Key::parse(&key.path(place)), Some((expected, place)));
    }
    assert_eq!(Key::parse_thumbnail(&key.thumbnail_path(file[15] % THUMBNAIL_SLOTS)), Some(key));
}
