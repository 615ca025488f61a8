use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Photo(#[from] vision::Error),
    #[error("cannot read {}", path.display())]
    Unreadable { path: PathBuf, source: image::ImageError },
    #[error("{} holds no pictures", .0.display())]
    NoPictures(PathBuf),
    #[error("{} has no transparency, so it has no outline", .0.display())]
    Opaque(PathBuf),
    #[error("{} shows nothing of {least_px} px or more", path.display())]
    TooSmall { path: PathBuf, least_px: f32 },
    #[error("the scene is too large for a JPEG")]
    TooLarge(#[from] std::num::TryFromIntError),
    #[error("cannot write a JPEG")]
    Encode(#[from] jpeg_encoder::EncodingError),
}
