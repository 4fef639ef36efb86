use std::fmt;

/// A refusal or a failure. Its message names the cause and the way out.
#[derive(Debug, Clone)]
pub struct Error(crate::error::Error);

impl Error {
    /// What to act on, such as `not_found` or `file_too_large`. The manual lists them, and none changes.
    pub fn code(&self) -> &'static str {
        self.0.code.name()
    }

    /// The HTTP status that goes with the code.
    pub fn status(&self) -> u16 {
        self.0.code.status()
    }

    /// The field at fault, if there is one.
    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }
}

#[doc(hidden)]
impl From<crate::error::Error> for Error {
    fn from(error: crate::error::Error) -> Self {
        Self(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for Error {}
