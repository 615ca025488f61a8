//! What can go wrong, in the kinds that callers act on.

use rusqlite::ErrorCode;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What was given cannot be right, and nothing was written.
    #[error("{0}")]
    Refused(String),
    /// The file is broken, rather than busy, full or out of reach.
    #[error("the database is damaged: {0}")]
    Damaged(String),
    #[error("a later orchardcam wrote the database; upgrade this one")]
    TooNew,
    #[error("a stored value cannot be read: {0}")]
    Unreadable(String),
    #[error(transparent)]
    Sqlite(rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.to_string()),
            _ => Self::Sqlite(error),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}

impl From<protocol::Error> for Error {
    fn from(error: protocol::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

/// Returns `Error::Refused` with this message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::Refused(format!($($message)+)));
        }
    };
}

pub(crate) use require;
