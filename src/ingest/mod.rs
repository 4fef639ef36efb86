//! New files whose bytes do not come with the request, and the virus scan of every new file.

mod clamd;
mod sources;
mod url_import;

pub(crate) use self::clamd::Clamd;
pub(crate) use self::sources::{Ingest, Source, SourcedFile};
