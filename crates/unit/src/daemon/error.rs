use crate::{config, folder, link, upload};

pub(super) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a task failed, in the kinds that the unit acts on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Upload(upload::Error),
    /// Only ever told to people.
    #[error("{0:#}")]
    Other(anyhow::Error),
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error)
    }
}

impl From<config::Error> for Error {
    fn from(error: config::Error) -> Self {
        Self::Other(error.into())
    }
}

impl From<folder::Error> for Error {
    fn from(error: folder::Error) -> Self {
        match error {
            folder::Error::Store(error) => Self::Store(error),
            error => Self::Other(error.into()),
        }
    }
}

impl From<upload::Error> for Error {
    fn from(error: upload::Error) -> Self {
        match error {
            upload::Error::Store(error) => Self::Store(error),
            error => Self::Upload(error),
        }
    }
}

impl From<link::Error> for Error {
    fn from(error: link::Error) -> Self {
        Self::Upload(error.into())
    }
}
