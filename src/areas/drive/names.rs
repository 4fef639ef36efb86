//! The names that clients give to files which no person has asked for.

use crate::areas::tree::Lineage;

/// What a file manager or an editor keeps for itself.
pub(super) fn is_clutter(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    matches!(&*name, ".ds_store" | "thumbs.db" | "desktop.ini")
        || ["._", "~$", ".~lock."].iter().any(|start| name.starts_with(start))
}

/// What a program calls the new content or the old while it saves.
pub(super) fn is_temporary(name: &str) -> bool {
    // Eight hexadecimal digits that are no date.
    let is_excels = name.len() == 8
        && name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'F'))
        && (name.ends_with("00") || name.parse::<u32>().is_err());
    let name = name.to_ascii_lowercase();
    // macOS adds `.sb-`, eight digits, a dash and six letters.
    let is_apples =
        name.rsplit_once(".sb-").is_some_and(|(_, rest)| rest.len() == 15 && rest.find('-') == Some(8));
    is_excels
        || is_apples
        || ["~tmp", "~wr", ".~wr", ".goutputstream-"].iter().any(|it| name.starts_with(it))
        || [".tmp", "~", ".part", ".partial", ".crdownload"].iter().any(|end| name.ends_with(end))
}

/// macOS saves through a folder, in which the file has its real name.
pub(super) fn is_temporary_in(folder: &Lineage, name: &str) -> bool {
    is_temporary(name) || folder.0.iter().any(|above| is_temporary_folder(&above.name))
}

pub(super) fn is_temporary_folder(name: &str) -> bool {
    name == ".TemporaryItems" || name.contains(".sb-") && is_temporary(name)
}
