use ::exif::{In, Tag, Value};
use image::metadata::Orientation;
use jiff::{civil::DateTime, tz::Offset};

/// What a camera wrote about a photo. Anything missing or unreadable is None.
#[derive(Clone, Copy, Debug)]
pub struct Exif {
    pub(crate) orientation: Orientation,
    /// By the camera's clock.
    pub taken: Option<DateTime>,
    pub offset: Option<Offset>,
    /// The lens's focal length as a share of the photo's long side, which holds for resized copies too.
    pub focal_share: Option<f32>,
}

impl Exif {
    pub fn read(bytes: &[u8]) -> Self {
        let mut reader = ::exif::Reader::new();
        let read = reader.continue_on_error(true).read_from_container(&mut std::io::Cursor::new(bytes));
        let exif = read.or_else(|error| error.distill_partial_result(drop)).ok();
        let value = |tag| Some(&exif.as_ref()?.get_field(tag, In::PRIMARY)?.value);
        let text = |tag| match value(tag)? {
            Value::Ascii(lines) => lines.first(),
            _ => None,
        };
        let number = |tag| {
            let number = match value(tag)? {
                Value::Rational(ratios) => ratios.first()?.to_f32(),
                other => other.get_uint(0)? as f32,
            };
            number.is_normal().then_some(number)
        };
        let by_sensor = || {
            let unit_mm = if number(Tag::FocalPlaneResolutionUnit) == Some(3.0) { 10.0 } else { 25.4 };
            let long_side = number(Tag::PixelXDimension)?.max(number(Tag::PixelYDimension)?);
            let sensor_mm = long_side / number(Tag::FocalPlaneXResolution)? * unit_mm;
            (4.0..60.0).contains(&sensor_mm).then_some(number(Tag::FocalLength)? / sensor_mm)
        };
        let time = |tag| DateTime::strptime("%Y:%m:%d %H:%M:%S", text(tag)?).ok();
        let offset = || jiff::fmt::strtime::parse("%:z", text(Tag::OffsetTimeOriginal)?).ok()?.offset();
        Self {
            orientation: number(Tag::Orientation)
                .and_then(|code| Orientation::from_exif(code as u8))
                .unwrap_or(Orientation::NoTransforms),
            taken: [Tag::DateTimeOriginal, Tag::DateTimeDigitized, Tag::DateTime].into_iter().find_map(time),
            offset: offset(),
            focal_share: by_sensor().or_else(|| Some(number(Tag::FocalLengthIn35mmFilm)? / 36.0)),
        }
    }
}
