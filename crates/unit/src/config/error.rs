use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each reads as a whole message, and none holds a secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error("line {line}: {problem}")]
    Syntax { line: usize, problem: String },
    /// The text is sound, but a key or its value is not.
    #[error("{0}")]
    Invalid(String),
    #[error("{0} cannot be set from the hub")]
    NotFromHub(String),
    #[error("cannot use the settings in {}: {error}", path.display())]
    InFile { path: PathBuf, error: Box<Error> },
}

/// Returns `Error::Invalid` with this message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::config::Error::Invalid(format!($($message)+)));
        }
    };
}

pub(crate) use require;
