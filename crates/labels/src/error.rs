use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: no such label file or folder", .0.display())]
    Missing(PathBuf),
    #[error("{}: no labelled photos; give COCO, VIA, Label Studio, CVAT, Pascal VOC or YOLO labels", .0.display())]
    NoLabels(PathBuf),
    #[error("cannot read labels from {}: {problem}", file.display())]
    Read { file: PathBuf, problem: Problem },
    #[error("cannot write {}: {problem}", file.display())]
    Write { file: PathBuf, problem: Problem },
}

/// What is wrong with one file.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is larger than 1 GiB")]
    TooLarge,
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Xml(#[from] roxmltree::Error),
    #[error("it is not COCO, VIA, Label Studio, CVAT, Pascal VOC or YOLO")]
    UnknownFormat,
    /// It breaks the rules of its own format.
    #[error("{0}")]
    Malformed(String),
    #[error("the photo {name} is not under {}", root.display())]
    NoPhoto { name: String, root: PathBuf },
    #[error("{name} could be {} or {}; rename one", one.display(), other.display())]
    TwoPhotos { name: String, one: PathBuf, other: PathBuf },
    #[error("cannot read {}: {cause}", photo.display())]
    BadPhoto { photo: PathBuf, cause: String },
    #[error("{} and {} name the classes differently; remove one", .0.display(), .1.display())]
    TwoClassLists(PathBuf, PathBuf),
}

impl Problem {
    pub(crate) fn malformed(message: impl ToString) -> Self {
        Self::Malformed(message.to_string())
    }
}
