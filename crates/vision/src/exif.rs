//! What a camera wrote about a photo.

use ::exif::{In, Tag, Value};
use image::metadata::Orientation;
use jiff::{civil::DateTime, tz::Offset};
use measure::Mm;

/// From a phone's sensor to a medium format's. Anything else comes from tags that a resizing program left wrong.
const SENSOR_WIDTHS: std::ops::Range<Mm> = Mm(4.0)..Mm(60.0);
const FULL_FRAME_WIDTH: Mm = Mm(36.0);
/// FocalPlaneResolutionUnit's code for centimetres. The default is inches.
const CENTIMETRES: f32 = 3.0;

/// Anything missing or unreadable is None.
#[derive(Clone, Copy, Debug)]
pub struct Exif {
    pub(crate) orientation: Orientation,
    /// By the camera's clock.
    pub taken: Option<DateTime>,
    /// False if `taken` is only when the file was last saved.
    pub is_time_of_exposure: bool,
    /// Whether the file was saved at another time than the exposure's, as an editor does.
    pub is_edited: bool,
    pub offset: Option<Offset>,
    /// The lens's focal length as a share of the photo's long side, which holds for resized copies too.
    pub focal_share: Option<f32>,
}

impl Exif {
    pub fn read(bytes: &[u8]) -> Self {
        let tags = Tags::read(bytes);
        let exposed = tags.time(Tag::DateTimeOriginal).or_else(|| tags.time(Tag::DateTimeDigitized));
        let saved = tags.time(Tag::DateTime);
        let orientation = tags.number(Tag::Orientation).and_then(|code| Orientation::from_exif(code as u8));
        Self {
            orientation: orientation.unwrap_or(Orientation::NoTransforms),
            taken: exposed.or(saved),
            is_time_of_exposure: exposed.is_some(),
            is_edited: saved.is_some() && saved != exposed,
            offset: tags.offset(),
            focal_share: tags.focal_share_by_sensor().or_else(|| tags.focal_share_by_film()),
        }
    }
}

struct Tags(Option<::exif::Exif>);

impl Tags {
    /// As many as can be read.
    fn read(bytes: &[u8]) -> Self {
        let mut reader = ::exif::Reader::new();
        let read = reader.continue_on_error(true).read_from_container(&mut std::io::Cursor::new(bytes));
        Self(read.or_else(|error| error.distill_partial_result(|_unreadable| {})).ok())
    }

    fn value(&self, tag: Tag) -> Option<&Value> {
        Some(&self.0.as_ref()?.get_field(tag, In::PRIMARY)?.value)
    }

    fn text(&self, tag: Tag) -> Option<&[u8]> {
        let Value::Ascii(lines) = self.value(tag)? else { return None };
        lines.first().map(Vec::as_slice)
    }

    fn number(&self, tag: Tag) -> Option<f32> {
        let number = match self.value(tag)? {
            Value::Rational(ratios) => ratios.first()?.to_f32(),
            other => other.get_uint(0)? as f32,
        };
        number.is_normal().then_some(number)
    }

    fn time(&self, tag: Tag) -> Option<DateTime> {
        DateTime::strptime("%Y:%m:%d %H:%M:%S", self.text(tag)?).ok()
    }

    fn offset(&self) -> Option<Offset> {
        jiff::fmt::strtime::parse("%:z", self.text(Tag::OffsetTimeOriginal)?).ok()?.offset()
    }

    fn focal_share_by_sensor(&self) -> Option<f32> {
        let unit = if self.number(Tag::FocalPlaneResolutionUnit) == Some(CENTIMETRES) { Mm(10.0) } else { Mm::INCH };
        let long_side = self.number(Tag::PixelXDimension)?.max(self.number(Tag::PixelYDimension)?);
        let sensor = unit * (long_side / self.number(Tag::FocalPlaneXResolution)?);
        SENSOR_WIDTHS.contains(&sensor).then_some(Mm(self.number(Tag::FocalLength)?) / sensor)
    }

    fn focal_share_by_film(&self) -> Option<f32> {
        Some(Mm(self.number(Tag::FocalLengthIn35mmFilm)?) / FULL_FRAME_WIDTH)
    }
}
