use crate::Result;
use crate::cutout::{Colour, Cutout, Pose, Tint, mix, sample};
use image::RgbImage;
use labels::Raster;
use measure::{Outline, Point, Rect};
use tiny_skia::{FillRule, Mask, PathBuilder, Transform};

/// A picture that remembers which fruit shows at each pixel.
#[derive(Clone)]
pub struct Canvas {
    pub image: RgbImage,
    owners: Vec<u16>,
}

/// The owner of everything that is not a fruit.
pub(crate) const SCENERY: u16 = 0;
const JPEG_QUALITY: u8 = 88;

impl Canvas {
    pub(crate) fn painted(width: u32, height: u32, paint: impl Fn(Point) -> Colour) -> Self {
        let image = RgbImage::from_fn(width, height, |x, y| {
            image::Rgb(paint([x as f32 + 0.5, y as f32 + 0.5]).map(|v| v as u8))
        });
        Self { image, owners: vec![SCENERY; (width * height) as usize] }
    }

    fn window(&self, outline: &Outline) -> [u32; 4] {
        let frame = Rect(0.0, 0.0, self.image.width() as f32, self.image.height() as f32);
        let Rect(left, top, right, bottom) = outline.bounds().padded(1.0).intersection(&frame);
        [left, top, right.max(left), bottom.max(top)].map(|v| v as u32)
    }

    /// Calls `paint` with each pixel's place, its colour and owner, and how much the outline covers it.
    fn cover(&mut self, outline: &Outline, mut paint: impl FnMut(Point, Colour, &mut u16, f32) -> Colour) {
        let [left, top, right, bottom] = self.window(outline);
        let mut path = PathBuilder::new();
        path.move_to(outline.0[0][0], outline.0[0][1]);
        outline.0[1..].iter().for_each(|&[x, y]| path.line_to(x, y));
        let Some(path) = path.finish() else { return };
        let Some(mut mask) = Mask::new(right - left, bottom - top) else { return };
        mask.fill_path(&path, FillRule::EvenOdd, true, Transform::from_translate(-(left as f32), -(top as f32)));
        let width = self.image.width();
        let pixels: &mut [u8] = &mut self.image;
        for (y, row) in (top..).zip(mask.data().chunks_exact((right - left) as usize)) {
            for (x, &coverage) in (left..).zip(row).filter(|(_, coverage)| **coverage > 0) {
                let at = (y * width + x) as usize;
                let pixel = &mut pixels[at * 3..at * 3 + 3];
                let old = [pixel[0], pixel[1], pixel[2]].map(f32::from);
                let new =
                    paint([x as f32 + 0.5, y as f32 + 0.5], old, &mut self.owners[at], f32::from(coverage) / 255.0);
                pixel.copy_from_slice(&new.map(|v| (v + 0.5) as u8));
            }
        }
    }

    /// Returns the outline as pasted.
    pub(crate) fn paste(&mut self, cutout: &Cutout, pose: Pose, tint: Tint, owner: u16) -> Outline {
        let outline = pose.outline(cutout);
        let source = pose.inverse(cutout);
        self.cover(&outline, |at, old, shown, coverage| {
            if coverage >= 0.5 {
                *shown = owner;
            }
            let offset = [at[0] - pose.center[0], at[1] - pose.center[1]];
            mix(old, tint.apply(sample(&cutout.pixels, source(at)), offset).map(|v| v.min(255.0)), coverage)
        });
        outline
    }

    /// A shadow, or a patch of sun when `gain` is above 1; on one fruit only, if `only` is given.
    pub(crate) fn light(&mut self, outline: &Outline, gain: f32, only: Option<u16>) {
        self.cover(outline, |_, old, shown, coverage| {
            let lit = only.is_none_or(|owner| owner == *shown);
            old.map(|v| if lit { v * (1.0 + (gain - 1.0) * coverage) } else { v })
        });
    }

    /// A drop of water on the lens: a pale, blurred spot that hides nothing outright.
    pub(crate) fn droplet(&mut self, center: Point, radius: f32) {
        let haze = mix(sample(&self.image, center), [220.0; 3], 0.5);
        self.cover(&Outline::ellipse(center, radius, radius), |at, old, _, _| {
            mix(old, haze, 0.55 * (1.0 - (measure::distance(at, center) / radius).powi(2)).max(0.0))
        });
    }

    pub(crate) fn soften(&mut self, sigma: f32) {
        self.image = image::imageops::fast_blur(&self.image, sigma);
    }

    /// The pixels at which the fruit pasted as `outline` still shows.
    pub(crate) fn visible(&self, outline: &Outline, owner: u16) -> Raster {
        let [left, top, right, bottom] = self.window(outline);
        let mut strips: Vec<(i32, i32, i32)> = Vec::new();
        for (x, y) in (left..right).flat_map(|x| (top..bottom).map(move |y| (x, y))) {
            if self.owners[(y * self.image.width() + x) as usize] == owner {
                match strips.last_mut() {
                    Some(strip) if (strip.0, strip.2) == (x as i32, y as i32) => strip.2 += 1,
                    _ => strips.push((x as i32, y as i32, y as i32 + 1)),
                }
            }
        }
        Raster(strips)
    }

    /// A made-up near-infrared photo, to exercise fusion: foliage is bright, colours count for little, and
    /// each fruit reflects about as much as leaves do.
    pub fn near_infrared(&self) -> Self {
        let mut dice = crate::Dice::new(self.owners.iter().map(|&owner| u64::from(owner)).sum(), 0);
        Self {
            image: RgbImage::from_fn(self.image.width(), self.image.height(), |x, y| {
                let [red, green, blue] = self.image[(x, y)].0.map(f32::from);
                let owner = self.owners[(y * self.image.width() + x) as usize];
                let leafy = ((green - red.max(blue)) / (green + 20.0) * 4.0).clamp(0.0, 1.0);
                let reflected = if owner == SCENERY { 0.6 + 0.4 * leafy } else { 0.75 + f32::from(owner % 7) * 0.04 };
                let light = (red.max(green) / 255.0).sqrt();
                image::Rgb([(255.0 * reflected * light + dice.within(12.0)) as u8; 3])
            }),
            owners: self.owners.clone(),
        }
    }

    pub fn to_jpeg(&self) -> Result<Vec<u8>> {
        let mut jpeg = Vec::new();
        let width = self.image.width().try_into()?;
        let height = self.image.height().try_into()?;
        jpeg_encoder::Encoder::new(&mut jpeg, JPEG_QUALITY).encode(
            &self.image,
            width,
            height,
            jpeg_encoder::ColorType::Rgb,
        )?;
        Ok(jpeg)
    }
}
