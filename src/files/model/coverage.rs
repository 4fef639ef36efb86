//! What legal holds cover. Each piece of SQL here takes the present time as `?1`.

use std::sync::LazyLock;

use crate::error::Error;

/// Of `holds h`.
pub(in crate::files) const STANDS: &str = "h.name IS NOT NULL AND (h.until IS NULL OR h.until > ?1)";

pub(in crate::files) fn covers_holder(holder: &str) -> String {
    format!("({holder} = h.scope OR substr({holder}, 1, length(h.prefix)) = h.prefix)")
}

/// Whether the hold `h` stands and covers the file `f`.
pub(in crate::files) fn covers_file() -> String {
    format!(
        "h.tenant_id = f.tenant_id AND {STANDS} AND f.was_attached
         AND ({} OR EXISTS (SELECT 1 FROM former_holders o WHERE o.file_id = f.id AND {}))",
        covers_holder("f.holder"),
        covers_holder("o.holder")
    )
}

/// Of `files f`.
pub(crate) static IS_COVERED: LazyLock<String> =
    LazyLock::new(|| format!("EXISTS (SELECT 1 FROM holds h WHERE {})", covers_file()));

/// Of `events e`. Those about holds stay for as long as any hold does.
pub(crate) static IS_EVENT_KEPT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "EXISTS (SELECT 1 FROM holds h WHERE h.tenant_id = e.tenant_id AND {STANDS} AND (
             h.prefix = '' OR e.type LIKE 'hold.%' OR {} OR EXISTS (SELECT 1 FROM files f WHERE f.id = e.subject AND {})))",
        covers_holder("e.holder"),
        covers_file()
    )
});

pub(in crate::files) fn no_such_hold(name: &str) -> Error {
    Error { detail: format!("This tenant has no hold called \"{name}\"."), ..Error::not_found() }.at("hold")
}
