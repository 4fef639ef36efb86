//! Writing a manifest that a spreadsheet shows as it is, and that an import reads back.

use std::io::{self, Write};

use super::EXPORTED;
use super::cell::protect;
use crate::clock::Time;
use crate::delivery::Details;
use crate::files::File;
use crate::transfer::Place;

pub(in crate::transfer) struct Writer(csv::Writer<std::fs::File>);

impl Writer {
    pub fn new(mut file: std::fs::File) -> io::Result<Self> {
        // Without the mark, Excel reads UTF-8 as the system's old encoding.
        file.write_all("\u{feff}".as_bytes())?;
        let mut writer = Self(csv::Writer::from_writer(file));
        writer.add(&EXPORTED.map(str::to_owned)).map(|()| writer)
    }

    pub fn add(&mut self, line: &[String]) -> io::Result<()> {
        Ok(self.0.write_record(line)?)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The last columns, but for a file's metadata.
#[derive(Default)]
pub(in crate::transfer) struct Notes {
    pub details: Details,
    /// The path in the export of the document that it is an earlier version of.
    pub version_of: String,
    /// The path in the area of the item in the bin that it is or lies in, and when that was binned.
    pub binned: Option<(String, Time)>,
}

/// A file at its path in the export, or without one a folder.
pub(in crate::transfer) fn line_of(place: &Place, file: Option<(&str, &File)>, notes: Notes) -> Vec<String> {
    let path = file.map_or("", |(path, _)| path);
    let mut line = Vec::from(match place {
        // With its type before it, no spreadsheet takes an id for a number.
        Place::Field { kind, record, field } => {
            [path, &format!("{kind}/{record}"), field, "", ""].map(protect)
        }
        Place::Folder { area, folder } => [path, "", "", area, folder].map(protect),
    });
    if let Some((_, file)) = file {
        line.extend([
            protect(&file.name),
            file.blake3.clone(),
            file.id.to_string(),
            file.media_type.clone(),
            file.size.to_string(),
            protect(file.uploader.as_deref().unwrap_or_default()),
            file.created_at.to_string(),
        ]);
    }
    line.resize(EXPORTED.len() - 5, String::new());
    let (metadata, (binned, binned_at)) =
        (file.map_or(&notes.details.metadata, |(_, file)| &file.metadata), notes.binned.unzip());
    line.extend([
        protect(metadata.0.as_deref().unwrap_or_default()),
        notes.details.version.map(|number| number.to_string()).unwrap_or_default(),
        protect(&notes.version_of),
        protect(&binned.unwrap_or_default()),
        binned_at.map(|at| protect(&at.to_string())).unwrap_or_default(),
    ]);
    line
}
