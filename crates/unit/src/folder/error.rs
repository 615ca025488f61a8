use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: std::io::Error },
    #[error("another orchardcam is using {}; stop it first", .0.display())]
    InUse(PathBuf),
    #[error("{} holds no {}: give the folder that replay or run wrote", .0.display(), store::FILE_NAME)]
    NoDatabase(PathBuf),
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// For `map_err`: says what could not be done to which file.
pub(crate) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::File { action, path: path.to_owned(), cause }
}
