//! Reading a manifest as people and spreadsheets save it. A table that is unclear is refused whole.

use std::io::ErrorKind;
use std::path::Path;

use super::cell;
use super::headings::{OWN, columns, heading};
use crate::error::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down the header may stand, under a title or Excel's `sep=` line.
const LINES_TO_HEADER: usize = 20;

/// A cell that is blank, or whose column is absent, is empty.
#[derive(Debug, Default)]
pub(in crate::transfer) struct Row {
    pub line: u64,
    pub path: String,
    pub kind: String,
    pub record: String,
    pub field: String,
    pub area: String,
    pub folder: String,
    pub name: String,
    pub blake3: String,
    pub metadata: String,
    pub version: String,
    pub version_of: String,
    pub binned: String,
    pub binned_at: String,
}

impl Row {
    fn cell_mut(&mut self, column: &str) -> Option<&mut String> {
        Some(match column {
            "path" => &mut self.path,
            "type" => &mut self.kind,
            "record" => &mut self.record,
            "field" => &mut self.field,
            "area" => &mut self.area,
            "folder" => &mut self.folder,
            "name" => &mut self.name,
            "blake3" => &mut self.blake3,
            "metadata" => &mut self.metadata,
            "version" => &mut self.version,
            "version_of" => &mut self.version_of,
            "binned" => &mut self.binned,
            "binned_at" => &mut self.binned_at,
            _ => return None,
        })
    }
}

struct Line {
    number: u64,
    cells: Vec<String>,
}

/// `ignored` are columns that the operator has called their own. It also returns those that it took for such.
pub(in crate::transfer) fn read(manifest: &Path, ignored: &[String]) -> Result<(Vec<Row>, Vec<String>)> {
    let text = std::fs::read_to_string(manifest).map_err(|error| match error.kind() {
        ErrorKind::InvalidData => Error::unusable(manifest, "it is not UTF-8 text. Save it as \"CSV UTF-8\""),
        _ => Error::unusable(manifest, error),
    })?;
    parse(&text, ignored).map_err(|cause| Error::unusable(manifest, cause))
}

fn parse(text: &str, ignored: &[String]) -> Result<(Vec<Row>, Vec<String>), String> {
    // One kind of line end, so that the lines can be counted.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let header_with = |separator| {
        let is_header = |line: &Line| line.cells.iter().any(|cell| heading(cell) == "path");
        lines(&text, separator).take(LINES_TO_HEADER).find(is_header).map(|header| (separator, header))
    };
    let (separator, header) =
        SEPARATORS.into_iter().filter_map(header_with).min_by_key(|(_, header)| header.number).ok_or(
            "it has no header with a column `path`. Start it with a line such as `path,record,field,name`",
        )?;
    let (columns, unknown) =
        columns(&header.cells, ignored).map_err(|fault| format!("line {} {fault}", header.number))?;
    let body = lines(&text, separator).filter(|line| line.number > header.number);
    Ok((body.map(|line| row(&line, &columns, separator)).collect::<Result<_, _>>()?, unknown))
}

/// The lines that are not blank. Text in memory, read flexibly, gives the reader no cause for an error.
fn lines(text: &str, separator: u8) -> impl Iterator<Item = Line> {
    let mut dialect = csv::ReaderBuilder::new();
    let reader = dialect.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let all = reader.into_records().map_while(Result::ok).filter_map(|record| {
        // A record's position is that of the empty lines before it.
        let start = record.position()?;
        let empty_lines = text.bytes().skip(start.byte() as usize).take_while(|byte| *byte == b'\n').count();
        Some(Line {
            number: start.line() + empty_lines as u64,
            cells: record.iter().map(str::to_owned).collect(),
        })
    });
    all.filter(|line| line.cells.iter().any(|cell| !cell.trim().is_empty()))
}

fn row(Line { number, cells }: &Line, columns: &[Option<String>], separator: u8) -> Result<Row, String> {
    let mut row = Row { line: *number, ..Row::default() };
    for (index, text) in cells.iter().enumerate().filter(|(_, text)| !text.trim().is_empty()) {
        // An open quote swallows the rows that follow. A remark of the user's own may just have several lines.
        let is_row = |line: &str| line.matches(char::from(separator)).count() + 1 >= columns.len();
        let is_remark = columns.get(index) == Some(&Some(OWN.to_owned()))
            && !text.ends_with('\n')
            && !text.lines().skip(1).any(is_row);
        if text.contains('\n') && !is_remark {
            return Err(format!(
                "line {number} has a line break inside a cell. Is a quote not closed? Close it"
            ));
        }
        let column = columns.get(index).and_then(Option::as_ref).ok_or_else(|| {
            format!(
                "line {number} has {text:?} in a column without a heading. Put a cell that holds the separator in quotes"
            )
        })?;
        let Some(slot) = row.cell_mut(column) else { continue };
        // As a path it is no file, which skips only its row.
        if column != "path" && cell::is_placeholder(text) {
            return Err(format!(
                "line {number} has {text:?} as its {column}, which stands for a missing value. Fill or clear the \
                 cell, or put an apostrophe before it if it is meant"
            ));
        }
        *slot = cell::recover(text);
    }
    Ok(row)
}
