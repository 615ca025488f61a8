/// Why a body, or a part of one, cannot be used.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("that is not this protocol; a unit with orchardcam 0.1.0 must be upgraded, and keeps its data until it is")]
    Foreign,
    #[error("the message is over its limit of {0}")]
    TooLarge(&'static str),
    #[error("the message is malformed: {0}")]
    Malformed(String),
    /// A record or an order that only a later program can read.
    #[error("it needs a later version of orchardcam")]
    Unknown,
}

impl Error {
    pub(crate) fn malformed(cause: impl ToString) -> Self {
        Self::Malformed(cause.to_string())
    }
}
