use std::ops::RangeInclusive;
use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;
type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Photo(#[from] PhotoError),
    #[error("cannot use {}", path.display())]
    PhotoFile { path: PathBuf, source: PhotoError },
    #[error("the model {name:?} is neither a folder nor built in ({built_in})")]
    NoSuchModel { name: String, built_in: String },
    #[error("cannot load the model {name}")]
    Model { name: String, source: ModelError },
    #[error("a fruit size of {px} px is outside {range:?}")]
    FruitSize { px: f32, range: RangeInclusive<f32> },
    #[error("this model needs a near-infrared photo")]
    NeedsNir,
    #[error("{} has no near-infrared photo, named NAME_nir.jpg, beside it", .0.display())]
    NoNir(PathBuf),
    #[error("cannot register {} to {}", nir.display(), colour.display())]
    Unregistered { nir: PathBuf, colour: PathBuf, source: Box<Error> },
    #[error("they share too few edges; aim and zoom both cameras alike")]
    TooFewEdges,
    #[error("the network failed")]
    Network(#[source] Cause),
    #[error("cannot resize the picture")]
    Resize(#[source] Cause),
    #[error("cannot write a JPEG")]
    Encode(#[source] Cause),
}

/// Why a file is no photo that can be used.
#[derive(Debug, thiserror::Error)]
pub enum PhotoError {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error("it is not a file")]
    NotAFile,
    #[error("it is larger than {most_mib} MiB")]
    TooManyBytes { most_mib: u64 },
    #[error("the file is empty")]
    Empty,
    #[error("it is not a JPEG or PNG picture")]
    NotAPicture,
    #[error("the JPEG is cut short; copy it again")]
    CutShort,
    #[error("the picture is damaged or cut short")]
    Damaged(#[from] image::ImageError),
    #[error("{width}×{height} is more than 100 megapixels")]
    TooManyPixels { width: u32, height: u32 },
}

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("cannot read {file}")]
    Unreadable { file: String, source: std::io::Error },
    #[error("model.toml")]
    Manifest(#[from] toml::de::Error),
    #[error("{file}")]
    Graph { file: String, source: Cause },
    #[error("model.toml has no class, or a size out of range")]
    OutOfRange,
    #[error("the graphs' shapes do not fit each other and model.toml")]
    Shapes,
}
