//! The one table of error codes, and the error that carries one.

use std::fmt;
use std::path::Path;

use uuid::Uuid;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! codes {
    ($($variant:ident = $status:literal $name:literal,)*) => {
        /// What went wrong, in a form a program can act on. A code's name never changes.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Code { $($variant,)* }

        impl Code {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn status(self) -> u16 {
                match self { $(Self::$variant => $status,)* }
            }
        }
    };
}

codes! {
    Malformed = 400 "malformed",
    NoFile = 400 "no_file",
    IncompleteBody = 400 "incomplete_body",
    DigestMismatch = 400 "digest_mismatch",
    Unauthorized = 401 "unauthorized",
    PasswordRequired = 401 "password_required",
    WrongPassword = 401 "wrong_password",
    Forbidden = 403 "forbidden",
    ShareLimit = 403 "share_limit",
    NotFound = 404 "not_found",
    NoThumbnail = 404 "no_thumbnail",
    ShareUnavailable = 404 "share_unavailable",
    MethodNotAllowed = 405 "method_not_allowed",
    ClientStalled = 408 "client_stalled",
    Conflict = 409 "conflict",
    FileHeld = 409 "file_held",
    Held = 409 "held",
    TenantErasing = 409 "tenant_erasing",
    TrackedRecord = 409 "tracked_record",
    NameTaken = 409 "name_taken",
    MoveIntoDescendant = 409 "move_into_descendant",
    DatabaseRewound = 409 "database_rewound",
    Erased = 410 "erased",
    CursorExpired = 410 "cursor_expired",
    Stale = 412 "stale",
    FileTooLarge = 413 "file_too_large",
    BodyTooLarge = 413 "body_too_large",
    WrongContentType = 415 "wrong_content_type",
    RangeNotSatisfiable = 416 "range_not_satisfiable",
    Locked = 423 "locked",
    TooManyRequests = 429 "too_many_requests",
    HeadersTooLarge = 431 "headers_too_large",
    InvalidName = 422 "invalid_name",
    InvalidValue = 422 "invalid_value",
    UnknownField = 422 "unknown_field",
    MediaTypeRefused = 422 "media_type_refused",
    TooManyFiles = 422 "too_many_files",
    TooDeep = 422 "too_deep",
    ImageTooLarge = 422 "image_too_large",
    LocationNotRemoved = 422 "location_not_removed",
    Infected = 422 "infected",
    ImportRefused = 422 "import_refused",
    ImportFailed = 422 "import_failed",
    AddressRefused = 422 "address_refused",
    IdempotencyKeyReused = 422 "idempotency_key_reused",
    Internal = 500 "internal",
    BytesMissing = 500 "bytes_missing",
    BytesDamaged = 500 "bytes_damaged",
    UnsafePath = 500 "unsafe_path",
    Misconfigured = 500 "misconfigured",
    StoreUnavailable = 503 "store_unavailable",
    DatabaseUnavailable = 503 "database_unavailable",
    ScannerUnavailable = 503 "scanner_unavailable",
    DecoderUnavailable = 503 "decoder_unavailable",
    SaveDeadline = 504 "save_deadline",
    QuotaExceeded = 507 "quota_exceeded",
    DiskFull = 507 "disk_full",
}

impl Code {
    /// `detail` names the cause and the way out. The detail of a 5xx is logged, so it holds no user text.
    pub fn because(self, detail: impl Into<String>) -> Error {
        Error {
            code: self,
            detail: detail.into(),
            field: None,
            existing_id: None,
            retry_after: None,
            is_locked_out: false,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Error {
    pub code: Code,
    pub detail: String,
    /// The field, parameter or setting at fault.
    pub field: Option<String>,
    /// The entry that already has the name.
    pub existing_id: Option<Uuid>,
    /// In seconds, where it is known.
    pub retry_after: Option<u32>,
    /// The database gave up waiting for another transaction's lock.
    pub is_locked_out: bool,
}

impl Error {
    /// One wording for "absent" and "someone else's", so that the answer tells nothing.
    pub fn not_found() -> Self {
        Code::NotFound.because("Nothing is here, or it is outside what this credential covers.")
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Code::Internal.because(format!("Attaché failed unexpectedly: {cause}."))
    }

    /// For a path that the operator gave.
    pub fn unusable(path: &Path, cause: impl fmt::Display) -> Self {
        Code::Misconfigured.because(format!("Cannot use {}: {cause}.", path.display()))
    }

    /// A failure, and not a refusal of what was asked.
    pub fn is_ours(&self) -> bool {
        self.code.status() >= 500
    }

    pub fn at(mut self, field: impl Into<String>) -> Self {
        self.field = Some(field.into());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.detail)
    }
}

impl std::error::Error for Error {}

impl From<tokio::task::JoinError> for Error {
    fn from(_: tokio::task::JoinError) -> Self {
        Self::internal("a task stopped before it finished")
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(format_args!("stored JSON is unreadable ({:?})", error.classify()))
    }
}

/// The innermost message of a chain, which says what happened without the URL or path around it.
pub(crate) fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
