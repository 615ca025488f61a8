//! Puts labels into the pixels of the photo as it is displayed.

use crate::error::Problem;
use crate::object::Object;
use image::metadata::Orientation;
use image::{ImageDecoder, ImageReader};
use measure::{Point, Rect};
use std::path::Path;

/// How far two ratios of width to height may differ, by the rounding of a resized photo's sides.
const SAME_ASPECT: f32 = 0.01;

pub(crate) struct Frame {
    /// Width and height before EXIF turns it.
    stored: Point,
    orientation: Orientation,
}

/// What had to be done to a photo's labels.
#[derive(Debug, PartialEq)]
pub(crate) enum Fitting {
    AsDrawn,
    Turned,
    Scaled,
}

impl Frame {
    pub fn of(photo: &Path) -> Result<Self, Problem> {
        let read = || {
            let mut reader = ImageReader::open(photo)?.with_guessed_format()?;
            reader.no_limits();
            let mut decoder = reader.into_decoder()?;
            let (width, height) = decoder.dimensions();
            let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
            image::ImageResult::Ok(Self { stored: [width as f32, height as f32], orientation })
        };
        read().map_err(|error| Problem::BadPhoto { photo: photo.to_owned(), cause: error.to_string() })
    }

    /// As displayed.
    pub fn size(&self) -> Point {
        let corners = [[0.0, 0.0], self.stored].map(|corner| self.displayed(corner));
        let Rect(.., width, height) = Rect::around(corners);
        [width, height]
    }

    fn displayed(&self, [x, y]: Point) -> Point {
        let [width, height] = self.stored;
        match self.orientation {
            Orientation::NoTransforms => [x, y],
            Orientation::FlipHorizontal => [width - x, y],
            Orientation::Rotate180 => [width - x, height - y],
            Orientation::FlipVertical => [x, height - y],
            Orientation::Rotate90FlipH => [y, x],
            Orientation::Rotate90 => [height - y, x],
            Orientation::Rotate270FlipH => [height - y, width - x],
            Orientation::Rotate270 => [y, width - x],
        }
    }

    /// `drawn_on` is the size that the label file states. It shows that a tool paid no heed to EXIF, or that the
    /// photo has been resized since; but labels that do not lie within it show that it is simply wrong.
    pub fn fit(&self, objects: &mut [Object], drawn_on: Option<Point>) -> Fitting {
        let displayed = self.size();
        let Some(drawn_on) = drawn_on.filter(|size| *size != displayed) else { return Fitting::AsDrawn };
        if !objects.iter().all(|object| lies_within(object, drawn_on)) {
            return Fitting::AsDrawn;
        }
        let scaled = |to: Point, [x, y]: Point| [x * to[0] / drawn_on[0], y * to[1] / drawn_on[1]];
        if same_aspect(drawn_on, displayed) {
            objects.iter_mut().for_each(|object| *object = object.map(|point| scaled(displayed, point)));
            Fitting::Scaled
        } else if same_aspect(drawn_on, self.stored) {
            let turned = |point| self.displayed(scaled(self.stored, point));
            objects.iter_mut().for_each(|object| *object = object.map(turned));
            Fitting::Turned
        } else {
            Fitting::AsDrawn
        }
    }
}

pub(crate) fn lies_within(object: &Object, [width, height]: Point) -> bool {
    let Rect(left, top, right, bottom) = object.bounds;
    left < width && top < height && right >= 0.0 && bottom >= 0.0
}

fn same_aspect(one: Point, other: Point) -> bool {
    (one[0] / one[1] / (other[0] / other[1]) - 1.0).abs() < SAME_ASPECT
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_turns_as_its_pixel_does_in_every_orientation() {
        for orientation in (1..=8).filter_map(Orientation::from_exif) {
            let marked = image::GrayImage::from_fn(7, 4, |x, y| [u8::from((x, y) == (2, 1))].into());
            let mut picture = image::DynamicImage::from(marked);
            picture.apply_orientation(orientation);
            let frame = Frame { stored: [7.0, 4.0], orientation };
            let [x, y] = frame.displayed([2.5, 1.5]);
            assert_eq!(frame.size(), [picture.width() as f32, picture.height() as f32]);
            assert_eq!(picture.into_luma8()[(x as u32, y as u32)].0, [1], "{orientation:?}");
        }
    }
}
