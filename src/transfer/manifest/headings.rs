//! A manifest's headings: ours, the user's own, and those that look like one of ours misspelt.

use super::EXPORTED;

/// Stands for each column of the user's own.
pub(super) const OWN: &str = "";
/// Those that an import reads, and that people type.
const TYPED: [&str; 9] = ["path", "record", "type", "field", "name", "area", "folder", "blake3", "metadata"];

pub(super) fn heading(cell: &str) -> String {
    cell.trim().to_lowercase()
}

/// Such as `feild`, `record_id` or `filename`.
fn resembles(column: &str, ours: &str) -> bool {
    let words: Vec<_> = column.split(|it: char| !it.is_alphanumeric()).collect();
    let (joined, slips) =
        (words.concat(), if ours.len() > 5 && column.starts_with(&ours[..1]) { 2 } else { 1 });
    let is_compound = [joined.strip_prefix("file"), joined.strip_suffix("id"), joined.strip_suffix("name")]
        .contains(&Some(ours));
    is_compound || words.into_iter().chain([&*joined]).any(|word| strsim::osa_distance(word, ours) <= slips)
}

/// Also returns the unknown ones. A misspelt heading would send files to the wrong place, so it is refused.
pub(super) fn columns(
    cells: &[String],
    ignored: &[String],
) -> Result<(Vec<Option<String>>, Vec<String>), String> {
    let headings: Vec<_> = cells.iter().map(|cell| heading(cell)).collect();
    let (mut columns, mut unknown) = (Vec::new(), Vec::new());
    for column in &headings {
        let meant =
            TYPED.into_iter().find(|ours| !headings.iter().any(|it| it == ours) && resembles(column, ours));
        columns.push(if ignored.iter().any(|it| heading(it) == *column) {
            Some(OWN.to_owned())
        } else if column.is_empty() {
            None
        } else if columns.contains(&Some(column.clone())) {
            return Err(format!("has the column `{column}` twice"));
        } else if column == "type" || EXPORTED.contains(&column.as_str()) {
            Some(column.clone())
        } else if let Some(ours) = meant {
            return Err(format!("has the unknown column {column:?}, which looks like `{ours}`. Rename it, or pass --ignore-column {column:?}"));
        } else {
            unknown.push(column.clone());
            Some(OWN.to_owned())
        });
    }
    Ok((columns, unknown))
}
