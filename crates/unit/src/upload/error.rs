use crate::{folder, link};

pub(super) type Result<T> = std::result::Result<T, Error>;

/// Why a contact ended early.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Link(#[from] link::Error),
    #[error("something other than the hub answered, such as a captive portal; check the SIM's credit")]
    NotTheHub,
    #[error("no hub at that address knows this protocol: check the address, and that the hub has been upgraded")]
    NoSuchHub,
    /// It stays on the unit, and so does all that follows it.
    #[error("the hub cannot store a record, so later ones wait: {0}")]
    Rejected(String),
    #[error("the hub no longer has the update that it announced")]
    UpdateGone,
    #[error("this folder holds what was recorded for another unit, so nothing was sent")]
    AnotherUnit,
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Folder(folder::Error),
}

impl From<folder::Error> for Error {
    fn from(error: folder::Error) -> Self {
        match error {
            folder::Error::Store(error) => Self::Store(error),
            error => Self::Folder(error),
        }
    }
}

impl Error {
    /// False if the link, and so the modem, may be to blame.
    pub fn hub_answered(&self) -> bool {
        match self {
            Self::Link(error) => matches!(error, link::Error::Refused(..) | link::Error::Settings(_)),
            Self::NotTheHub => false,
            _ => true,
        }
    }
}
