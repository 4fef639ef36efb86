//! The items of a save's lists, and the files that they name.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Target;
use crate::access::Owner;
use crate::error::{Code, Error, Result};
use crate::ingest::{Source, SourcedFile};
use crate::media::FileName;
use crate::metadata::Metadata;

/// Has exactly one of `keep`, `upload`, `copy` and `url`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = SaveItem)]
pub(super) struct Item {
    /// A file that the record holds, in a field that this save names.
    pub keep: Option<Uuid>,
    /// An upload that the same user staged.
    upload: Option<Uuid>,
    /// A file of the owner in `from`. A key may also name one that the owner held earlier.
    copy: Option<Uuid>,
    /// `records/job/41` or `areas/p1`. By default this record.
    from: Option<String>,
    /// An address to import from. Only for keys.
    url: Option<String>,
    /// By default the source's own.
    name: Option<String>,
    /// A JSON Merge Patch to the file's metadata.
    #[serde(
        default,
        deserialize_with = "crate::json::even_if_null",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<Metadata>)]
    pub metadata: Option<serde_json::Value>,
}

impl Item {
    pub fn name(&self) -> Result<Option<FileName>> {
        self.name.as_deref().map(FileName::typed).transpose()
    }

    /// `None` for a file that is kept.
    pub fn new_file(&self, target: &Target, field: &str) -> Result<Option<SourcedFile>> {
        let (caller, name) = (&target.caller, self.name()?);
        Metadata::default().patched(self.metadata.as_ref())?;
        let source = match (self.keep, self.upload, self.copy, &self.url, &self.from) {
            (Some(_), None, None, None, None) => return Ok(None),
            (None, Some(upload), None, None, None) => Source::Upload(upload),
            (None, None, Some(file), None, None) => {
                Source::Copy(file, Some(Owner::record(&target.kind, &target.id)?))
            }
            (None, None, Some(file), None, Some(from)) => {
                Source::Copy(file, Some(Owner::parse(from).ok_or_else(not_an_owner)?))
            }
            (None, None, None, Some(url), None) => {
                let back_end = caller.back_end()?;
                let url = url
                    .parse()
                    .map_err(|error| Code::ImportRefused.because(format!("`url` is not a URL: {error}.")))?;
                Source::Url(back_end, url)
            }
            _ => {
                return Err(Code::Malformed
                    .because("Each item has exactly one of `keep`, `upload`, `copy` and `url`. `from` goes with `copy`."));
            }
        };
        Ok(Some(SourcedFile { source, name, part: field.to_owned(), metadata: self.metadata.clone() }))
    }
}

fn not_an_owner() -> Error {
    Code::Malformed.because("`from` is `records/TYPE/ID` or `areas/AREA`.")
}
