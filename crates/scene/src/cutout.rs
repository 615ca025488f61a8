use image::RgbImage;
use measure::{Outline, Point, Rect};

/// A thinner thing is too blurred to paste.
pub(crate) const LEAST_CUTOUT_PX: f32 = 6.0;

pub(crate) type Colour = [f32; 3];

pub(crate) fn mix(a: Colour, b: Colour, share: f32) -> Colour {
    [0, 1, 2].map(|c| a[c] + (b[c] - a[c]) * share)
}

/// Bilinear, repeating the edge.
#[inline]
pub(crate) fn sample(image: &RgbImage, [x, y]: Point) -> Colour {
    let width = image.width() as usize;
    let height = image.height() as usize;
    let x = (x - 0.5).clamp(0.0, width as f32 - 1.001);
    let y = (y - 0.5).clamp(0.0, height as f32 - 1.001);
    let column = x as i32;
    let row = y as i32;
    let between = |at: usize| {
        let p = &image.as_raw()[at * 3..at * 3 + 6];
        mix([p[0], p[1], p[2]].map(f32::from), [p[3], p[4], p[5]].map(f32::from), x - column as f32)
    };
    let at = row as usize * width + column as usize;
    mix(between(at), between(at + width), y - row as f32)
}

/// A thing to paste: a picture, and the outline of the thing in it.
#[derive(Clone)]
pub(crate) struct Cutout {
    pub pixels: RgbImage,
    pub outline: Outline,
    pub bounds: Rect,
}

impl Cutout {
    /// None if the outline is too small to paste, or runs off the photo.
    pub fn from_photo(photo: &RgbImage, outline: &Outline) -> Option<Self> {
        let bounds = outline.bounds();
        let frame = Rect(0.0, 0.0, photo.width() as f32, photo.height() as f32);
        if bounds.width().min(bounds.height()) < LEAST_CUTOUT_PX || bounds.intersection(&frame.padded(0.5)) != bounds {
            return None;
        }
        let window = bounds.padded(2.0).intersection(&frame);
        let left = window.0 as u32;
        let top = window.1 as u32;
        let pixels =
            image::imageops::crop_imm(photo, left, top, window.width() as u32, window.height() as u32).to_image();
        let outline = outline.map(|[x, y]| [x - left as f32, y - top as f32]);
        Some(Self { pixels, bounds: outline.bounds(), outline })
    }

    /// `outline` and `paint` both use coordinates from −1 to 1.
    pub fn painted(width: u32, height: u32, outline: &Outline, mut paint: impl FnMut(Point) -> Colour) -> Self {
        let half = [width as f32 / 2.0, height as f32 / 2.0];
        let pixel = |x, y| {
            image::Rgb(paint([(x as f32 + 0.5) / half[0] - 1.0, (y as f32 + 0.5) / half[1] - 1.0]).map(|v| v as u8))
        };
        let outline = outline.map(|[x, y]| [(x + 1.0) * half[0], (y + 1.0) * half[1]]);
        Self { pixels: RgbImage::from_fn(width, height, pixel), bounds: outline.bounds(), outline }
    }

    pub fn is_red(&self) -> bool {
        let redness = |pixel: &image::Rgb<u8>| 8 * i64::from(pixel[0]) - 9 * i64::from(pixel[1]);
        self.pixels.pixels().map(redness).sum::<i64>() > 0
    }
}

/// Where a cut-out goes. A negative width mirrors it.
#[derive(Clone, Copy)]
pub(crate) struct Pose {
    pub center: Point,
    pub width: f32,
    pub height: f32,
    pub angle: f32,
}

impl Pose {
    /// The cut-out's own proportions, with its long side `size` long.
    pub fn sized(cutout: &Cutout, center: Point, size: f32, angle: f32) -> Self {
        let scale = size / cutout.bounds.long_side();
        Self { center, width: cutout.bounds.width() * scale, height: cutout.bounds.height() * scale, angle }
    }

    pub fn outline(&self, cutout: &Cutout) -> Outline {
        let (sin, cos) = self.angle.sin_cos();
        let [cx, cy] = cutout.bounds.center();
        cutout.outline.map(|[x, y]| {
            let x = (x - cx) * self.width / cutout.bounds.width();
            let y = (y - cy) * self.height / cutout.bounds.height();
            [self.center[0] + x * cos - y * sin, self.center[1] + x * sin + y * cos]
        })
    }

    /// Maps a point of the scene to the cut-out's picture.
    pub fn inverse(self, cutout: &Cutout) -> impl Fn(Point) -> Point + use<> {
        let (sin, cos) = self.angle.sin_cos();
        let [cx, cy] = cutout.bounds.center();
        let sx = cutout.bounds.width() / self.width;
        let sy = cutout.bounds.height() / self.height;
        move |[x, y]| {
            let x = x - self.center[0];
            let y = y - self.center[1];
            [cx + (x * cos + y * sin) * sx, cy + (y * cos - x * sin) * sy]
        }
    }
}

/// How a cut-out is lit and recoloured.
#[derive(Clone, Copy)]
pub(crate) struct Tint {
    pub gain: Colour,
    pub saturation: f32,
    /// Swaps this share of red and green: ripe skin turns green and green skin blushes.
    pub ripening: f32,
    /// Change of brightness a pixel, along x and y.
    pub slope: Point,
}

impl Tint {
    pub fn brightness(gain: f32) -> Self {
        Self { gain: [gain; 3], saturation: 1.0, ripening: 0.0, slope: [0.0; 2] }
    }

    #[inline]
    pub fn apply(&self, [r, g, b]: Colour, [dx, dy]: Point) -> Colour {
        let swapped = (g - r) * self.ripening;
        let colour = mix([0.3 * r + 0.55 * g + 0.15 * b; 3], [r + swapped, g - swapped, b], self.saturation);
        let light = 1.0 + dx * self.slope[0] + dy * self.slope[1];
        [0, 1, 2].map(|c| colour[c] * self.gain[c] * light)
    }
}
