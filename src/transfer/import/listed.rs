//! Planning from the rows of a manifest.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::notes;
use super::plan::{Folder, Item, Notes, Plan, Request, folder_path, identity};
use super::source::{Source, unreadable};
use crate::access::Owner;
use crate::app::OwnData;
use crate::error::{Code, Error, Result};
use crate::media::FileName;
use crate::media::name::folded;
use crate::records::DEFAULT_FIELD;
use crate::transfer::manifest::Row;
use crate::transfer::names::acceptable;
use crate::transfer::{Place, Remark};

pub(super) fn plan(root: &Path, rows: Vec<Row>, request: &Request, own: &OwnData) -> Plan {
    let (mut plan, mut first_lines) = (Plan::default(), HashMap::new());
    for row in rows {
        let mut add = || {
            match place(&row, request)? {
                Place::Folder { area, folder }
                    if row.path.is_empty() && row.name.is_empty() && !folder.is_empty() =>
                {
                    let notes = notes::of(&row, request, true)?;
                    plan.folders.push(Folder { line: Some(row.line), area, folder, notes });
                }
                place => {
                    let notes = notes::of(&row, request, matches!(place, Place::Folder { .. }))?;
                    let item = Item { notes, ..item(root, &row, place, own)? };
                    let first = *first_lines.entry(item.identity.clone()).or_insert(row.line);
                    if first != row.line {
                        return Err(refuse(format!("It repeats line {first}.")));
                    }
                    plan.items.push(item);
                }
            }
            Ok(())
        };
        if let Err(refusal) = add() {
            plan.skipped.push(Remark::about(&row.path, Some(row.line), refusal));
        }
    }
    notes::find_documents(&mut plan);
    plan.warnings = lookalike_fields(&plan.items);
    plan
}

/// `notes` and `Notes.` are two fields, but in a typed table they are seldom meant to be.
fn lookalike_fields(items: &[Item]) -> Vec<Remark> {
    let (mut first_spellings, mut seen, mut warnings) = (HashMap::new(), HashSet::new(), Vec::new());
    for item in items {
        if let Place::Field { kind, field, .. } = &item.place
            && seen.insert((kind, field))
        {
            let letters = folded(&field.nfkc().filter(|it| it.is_alphanumeric()).collect::<String>());
            let first = *first_spellings.entry((kind, letters)).or_insert(field);
            if first != field {
                warnings.push(
                    item.remark(format!("The field {field:?} looks like {first:?}, but is another one.")),
                );
            }
        }
    }
    warnings
}

fn item(root: &Path, row: &Row, place: Place, own: &OwnData) -> Result<Item> {
    let (absolute, within) = resolve(root, &row.path)?;
    own.refuse_as_source(&absolute)?;
    let metadata = absolute.metadata().map_err(unreadable)?;
    let source = Source::new(absolute, &metadata)?;
    let (name, renamed_because) = match filled(&row.name) {
        Some(name) => (FileName::typed(name)?, None),
        None => acceptable(Path::new(&row.path).file_name().unwrap_or_default())?,
    };
    Ok(Item {
        path: row.path.clone().into(),
        line: Some(row.line),
        identity: identity(&within, &place, name.as_str())?,
        blake3: filled(&row.blake3).map(str::to_lowercase),
        source,
        place,
        name,
        renamed_because,
        notes: Notes::default(),
    })
}

/// The file's real path, whole and within `root`. Neither `..`, an absolute path nor a link leads out.
fn resolve(root: &Path, path: &str) -> Result<(PathBuf, PathBuf)> {
    let path = filled(path).ok_or_else(|| refuse("The row has no path."))?;
    // macOS and a database often spell the same accent in different ways.
    let spellings = [path.to_owned(), path.nfc().collect(), path.nfd().collect()].map(|it| root.join(it));
    let spelt = spellings.iter().find(|it| it.exists()).unwrap_or(&spellings[0]);
    let absolute = spelt.canonicalize().map_err(|error| match error.kind() {
        ErrorKind::NotFound if path.contains('\\') => {
            refuse("There is no such file. Write paths with `/`, not `\\`.")
        }
        ErrorKind::NotFound => refuse("There is no such file in the source directory."),
        _ => unreadable(error),
    })?;
    let within = absolute.strip_prefix(root).map(Path::to_owned).map_err(|_| {
        refuse(
            "It leads out of the source directory. If that is meant, import from a directory that holds it.",
        )
    })?;
    Ok((absolute, within))
}

fn place(row: &Row, request: &Request) -> Result<Place> {
    match (filled(&row.record), filled(&row.area), &request.area) {
        (Some(_), Some(_), _) => Err(refuse("The row names both a record and an area.")),
        (Some(record), None, _) => {
            let (kind, record) = type_and_id(record, filled(&row.kind), request.kind.as_deref())?;
            Owner::record(kind, record)?;
            let field = filled(&row.field).or(request.field.as_deref()).unwrap_or(DEFAULT_FIELD);
            Ok(Place::Field { kind: kind.to_owned(), record: record.to_owned(), field: field.to_owned() })
        }
        (None, Some(area), _) => in_area(area, row, request),
        (None, None, Some(area)) => in_area(area, row, request),
        (None, None, None) => Err(refuse("The row names no record and no area.")),
    }
}

fn in_area(area: &str, row: &Row, request: &Request) -> Result<Place> {
    Owner::area(area)?;
    let folder = folder_path(&format!("{}/{}", request.folder.as_deref().unwrap_or_default(), row.folder))?;
    Ok(Place::Folder { area: area.to_owned(), folder })
}

fn type_and_id<'a>(
    record: &'a str,
    in_row: Option<&'a str>,
    for_all: Option<&'a str>,
) -> Result<(&'a str, &'a str)> {
    match (in_row.or(for_all), record.split_once('/')) {
        (None, Some(both)) => Ok(both),
        (None, None) => {
            Err(refuse(format!("The record {record:?} has no type. Write TYPE/ID, or pass --type.")))
        }
        (Some(kind), Some((prefix, _))) if kind == prefix => Err(refuse(format!(
            "The record {record:?} has its type already. Leave out --type and the column `type`."
        ))),
        (Some(kind), _) if is_reformatted_number(record) => Err(refuse(format!(
            "The record {record:?} looks like a number that a spreadsheet has reformatted. Format the column as \
             text, or, if that is the id, write `{kind}/{record}` without --type."
        ))),
        (Some(kind), _) => Ok((kind, record)),
    }
}

/// `42.0`, `1,042`, `４２` or `1.23E+11`: the file would join a record that the application never reads.
fn is_reformatted_number(id: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let (number, exponent) =
        id.split_once("E+").or(id.split_once("e+")).map_or((id, None), |(a, b)| (a, Some(b)));
    let groups: Vec<&str> = number.split(['.', ',', '\'', ' ', '\u{a0}', '\u{202f}']).collect();
    let is_padding = |group: &&str| group.len() == 3 || group.bytes().all(|byte| byte == b'0');
    let is_formatted = groups.iter().all(|group| is_digits(group))
        && exponent.map_or(groups.len() > 1 && groups.iter().skip(1).all(is_padding), is_digits);
    is_formatted || (!id.is_ascii() && is_digits(&id.nfkc().collect::<String>()))
}

fn filled(cell: &str) -> Option<&str> {
    Some(cell).filter(|cell| !cell.is_empty())
}

fn refuse(reason: impl Into<String>) -> Error {
    Code::ImportRefused.because(reason)
}
