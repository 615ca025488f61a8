//! What can go wrong, in the kinds that decide a caller's answer.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every kind but `Failed` is the caller's to mend, and safe to show.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    /// Also for what exists but is somebody else's, so that the two cannot be told apart.
    #[error("there is no such page")]
    NotFound,
    #[error("{0}")]
    Unauthorised(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Conflict(String),
    #[error("too many attempts to sign in; wait 15 minutes")]
    TooManyAttempts,
    #[error("{0}")]
    OverQuota(String),
    #[error("the hub was restored from a backup, and its administrator has yet to confirm this unit")]
    Unconfirmed,
    #[error("there is no hub in {}", .0.display())]
    NoHub(PathBuf),
    /// The hub's own trouble, such as a full disk. Callers over HTTP learn nothing of the cause.
    #[error(transparent)]
    Failed(#[from] anyhow::Error),
}

pub(crate) fn bad(message: impl ToString) -> Error {
    Error::Invalid(message.to_string())
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        match error {
            store::Error::Refused(reason) => Self::Invalid(reason),
            other => Self::Failed(other.into()),
        }
    }
}

macro_rules! failures {
    ($($cause:ty),+ $(,)?) => {$(
        impl From<$cause> for Error {
            fn from(error: $cause) -> Self {
                Self::Failed(error.into())
            }
        }
    )+};
}

failures!(
    object_store::Error,
    report::Error,
    rusqlite::Error,
    serde_json::Error,
    std::io::Error,
    tokio::sync::AcquireError,
    tokio::task::JoinError,
);

impl Error {
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Unauthorised(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::TooManyAttempts => StatusCode::TOO_MANY_REQUESTS,
            Self::OverQuota(_) => StatusCode::INSUFFICIENT_STORAGE,
            Self::Unconfirmed => StatusCode::SERVICE_UNAVAILABLE,
            Self::NoHub(_) | Self::Failed(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

/// Rides on an error response, so that pages can show it as HTML and the API as text.
#[derive(Clone)]
pub(crate) struct Message(pub String);

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = self.status();
        let message = if status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!("{self:#}");
            "the hub failed; its log has the cause".to_owned()
        } else {
            self.to_string()
        };
        (status, axum::Extension(Message(message.clone())), message).into_response()
    }
}
