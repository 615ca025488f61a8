//! Training scenes: fruit, leaves and clutter pasted in layers on a background.

use crate::canvas::SCENERY;
use crate::cutout::{Cutout, Pose, Tint, sample};
use crate::{Canvas, Dice, Library, drawn};
use labels::{Object, Region};
use measure::{Outline, Point};
use std::borrow::Cow;
use std::f32::consts::FRAC_PI_2;

pub const SCENE_PX: u32 = 1088;
const SIDE: f32 = SCENE_PX as f32;
/// Fruit that shows less than this is labelled as one to ignore.
const LEAST_VISIBLE: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Preset {
    /// Table 1 of Hondo et al. 2022.
    Paper,
    /// Adds fruitlets, clusters, branches, hard light, poor lenses and things that are not fruit.
    Orchard,
}

/// Scene number `index` of the series `seed`, and its fruit.
pub fn compose(library: &Library, preset: Preset, seed: u64, index: u64) -> (Canvas, Vec<Object>) {
    let mut dice = Dice::new(seed, index);
    let nothing = Library::default();
    let (library, fruit_px) = match preset {
        Preset::Paper => (library, 165.0),
        // A few wholly drawn scenes teach shape and shading apart from one orchard's textures.
        Preset::Orchard => (if dice.chance(0.05) { &nothing } else { library }, dice.factor(65.0, 125.0)),
    };
    let canvas = background(library, &mut dice, fruit_px);
    let mut scene = Scene { library, dice, canvas, fruit_px, fruit: Vec::new() };
    match preset {
        Preset::Paper => scene.as_in_the_paper(),
        Preset::Orchard => scene.as_in_an_orchard(),
    }
    let label = |((class, outline), owner): ((String, Outline), u16)| {
        let visible = scene.canvas.visible(&outline, owner);
        Some(Object {
            class,
            bounds: visible.bounds()?,
            ignore: (visible.area() as f32) < LEAST_VISIBLE * outline.area(),
            visible: Some(visible.to_runs(SCENE_PX, SCENE_PX)),
            whole: Some(Region::Polygons(vec![outline.map(|point| point.map(|v| (v * 100.0).round() / 100.0))])),
        })
    };
    let objects = scene.fruit.into_iter().zip(1..).filter_map(label).collect();
    (scene.canvas, objects)
}

fn background(library: &Library, dice: &mut Dice, fruit_px: f32) -> Canvas {
    let offset = [dice.between(0.0, 4e3), dice.between(0.0, 4e3)];
    if library.backgrounds.is_empty() {
        return Canvas::painted(SCENE_PX, SCENE_PX, |at| drawn::far_foliage(at.map(|v| v / fruit_px), offset[0]));
    }
    let chosen = dice.pick(&library.backgrounds);
    let step = (chosen.fruit_px / fruit_px * dice.factor(0.65, 1.6)).clamp(0.35, 1.4);
    let tint = Tint { saturation: dice.between(0.6, 1.15), ..Tint::brightness(dice.factor(0.65, 1.15)) };
    let mirrored = |offset: f32, size: u32| -> Vec<f32> {
        (0..SCENE_PX).map(|v| ((v as f32 * step + offset) % (2.0 * size as f32) - size as f32).abs()).collect()
    };
    let xs = mirrored(offset[0], chosen.pixels.width());
    let ys = mirrored(offset[1], chosen.pixels.height());
    Canvas::painted(SCENE_PX, SCENE_PX, |[x, y]| {
        tint.apply(sample(&chosen.pixels, [xs[x as usize], ys[y as usize]]), [0.0; 2])
    })
}

struct Scene<'a> {
    library: &'a Library,
    dice: Dice,
    canvas: Canvas,
    fruit_px: f32,
    /// Class and whole outline; a fruit's owner number is its position plus one.
    fruit: Vec<(String, Outline)>,
}

impl<'a> Scene<'a> {
    fn as_in_the_paper(&mut self) {
        let pose = |scene: &mut Self, low, high| Pose {
            center: scene.anywhere(),
            width: scene.dice.between(low, high),
            height: scene.dice.between(low, high),
            angle: scene.dice.within(FRAC_PI_2),
        };
        let leaves = |scene: &mut Self, count| {
            for _ in 0..count {
                let leaf = scene.library.leaf(&mut scene.dice);
                let pose = pose(scene, 60.0, 90.0);
                scene.canvas.paste(&leaf, pose, Tint::brightness(scene.dice.between(0.6, 1.2)), SCENERY);
            }
        };
        let behind = *self.dice.pick(&[0, 100, 200, 400]);
        leaves(self, behind);
        for _ in 0..self.dice.count(3, 8) {
            let (class, cutout) = self.some_fruit(0.553);
            let pose = pose(self, 140.0, 190.0);
            let tint = Tint::brightness(self.dice.between(0.6, 1.2));
            self.hang(class, &cutout, pose, tint, 1);
        }
        leaves(self, 80);
    }

    fn as_in_an_orchard(&mut self) {
        let room = (SIDE / self.fruit_px).powi(2);
        let red_share = *self.dice.pick(&[0.0, 0.1, 0.7, 1.0, 1.0, 1.0]);
        let hard_light = self.dice.chance(0.5);
        let fruitlets = red_share == 0.0 && self.dice.chance(0.5);
        let light = self.dice.factor(0.65, 1.05);
        let leafiness = self.dice.between(0.4, 1.7);
        let skin = Tint {
            saturation: self.dice.between(0.55, 1.15),
            ripening: self.dice.between(0.0, 1.0).powi(2) * 0.42,
            ..Tint::brightness(light)
        };
        // Fruit lies in the middle layers, so that every kind of thing is both behind and before it.
        for layer in 0..4 {
            for _ in 0..self.dice.count(0, 3) {
                self.clutter(light);
            }
            let clusters = if layer % 3 == 0 { 0.0 } else { room * self.dice.between(0.02, 0.075) };
            for _ in 0..clusters as u32 {
                let size =
                    self.fruit_px * if fruitlets { self.dice.factor(0.35, 0.8) } else { self.dice.factor(0.6, 1.55) };
                let mut center = self.anywhere();
                for _ in 0..*self.dice.pick(&[1, 1, 1, 2, 2, 3, 4]) {
                    let size = size * self.dice.factor(0.87, 1.15);
                    self.orchard_fruit(center, size, red_share, skin, hard_light);
                    for _ in 0..(self.dice.between(0.0, 2.2) * leafiness) as u32 {
                        let reach = size * self.dice.between(0.15, 1.05);
                        let over = self.dice.around(center, reach);
                        self.orchard_leaf(over, light, hard_light);
                    }
                    let reach = size * self.dice.between(0.55, 1.05);
                    center = self.dice.around(center, reach);
                }
            }
            for _ in 0..(room * leafiness * self.dice.between(0.03, 0.2)) as u32 {
                let center = self.anywhere();
                self.orchard_leaf(center, light, hard_light);
            }
        }
        if self.dice.chance(0.08) {
            for _ in 0..self.dice.count(3, 12) {
                let center = self.anywhere();
                self.canvas.droplet(center, self.fruit_px * self.dice.factor(0.3, 1.5));
            }
        }
        if self.dice.chance(0.12) {
            self.canvas.soften(self.fruit_px * self.dice.between(0.01, 0.03));
        }
    }

    fn anywhere(&mut self) -> Point {
        [self.dice.between(0.0, SIDE), self.dice.between(0.0, SIDE)]
    }

    fn some_fruit(&mut self, red_share: f32) -> (String, Cow<'a, Cutout>) {
        let red = self.dice.chance(red_share);
        let Library { red_fruit, green_fruit, .. } = self.library;
        let choices = if green_fruit.is_empty() || (red && !red_fruit.is_empty()) { red_fruit } else { green_fruit };
        if choices.is_empty() {
            let ripeness = self.dice.between(0.0, 0.5) + if red { 0.5 } else { 0.0 };
            return ("apple".into(), Cow::Owned(drawn::apple(&mut self.dice, ripeness)));
        }
        let (class, cutout) = self.dice.pick(choices);
        (class.clone(), Cow::Borrowed(cutout))
    }

    fn hang(&mut self, class: String, cutout: &Cutout, pose: Pose, tint: Tint, shadows: u32) {
        let owner = self.fruit.len() as u16 + 1;
        self.fruit.push((class, self.canvas.paste(cutout, pose, tint, owner)));
        for _ in 0..shadows {
            let leaf = self.library.leaf(&mut self.dice);
            let reach = pose.height * self.dice.between(0.1, 0.6);
            let center = self.dice.around(pose.center, reach);
            let mut shadow = Pose::sized(&leaf, center, pose.height * self.dice.factor(0.5, 1.6), self.dice.angle());
            shadow.width *= self.dice.factor(0.6, 1.4);
            let gain = self.dice.between(0.35, 0.8);
            let sun = self.dice.chance(0.25);
            self.canvas.light(&shadow.outline(&leaf), if sun { 2.1 - gain } else { gain }, Some(owner));
        }
    }

    fn varied_pose(&mut self, cutout: &Cutout, center: Point, size: f32, squeeze: f32) -> Pose {
        let mut pose = Pose::sized(cutout, center, size, self.dice.angle());
        pose.width *= self.dice.factor(squeeze, 1.0) * self.dice.pick(&[1.0, -1.0]);
        pose.height *= self.dice.factor(squeeze, 1.0);
        pose
    }

    fn varied_tint(&mut self, base: Tint, size: f32) -> Tint {
        let light = self.dice.factor(0.6, 1.2);
        let slope = [self.dice.within(0.6) / size, self.dice.within(0.6) / size];
        Tint {
            gain: base.gain.map(|gain| gain * light * self.dice.factor(0.93, 1.07)),
            saturation: base.saturation * self.dice.factor(0.8, 1.2),
            slope,
            ..base
        }
    }

    fn orchard_fruit(&mut self, center: Point, size: f32, red_share: f32, skin: Tint, hard_light: bool) {
        let (class, cutout) = self.some_fruit(red_share);
        let pose = self.varied_pose(&cutout, center, size, 0.92);
        let tint = self.varied_tint(skin, size);
        // Inside a sunlit canopy, fruit can be far darker than the leaves around it.
        let shade = if hard_light && self.dice.chance(0.35) { self.dice.between(0.22, 0.6) } else { 1.0 };
        let tint = Tint { gain: tint.gain.map(|gain| gain * shade), ..tint };
        let shadows = if hard_light { self.dice.count(0, 2) } else { u32::from(self.dice.chance(0.2)) };
        self.hang(class, &cutout, pose, tint, shadows);
    }

    fn orchard_leaf(&mut self, center: Point, light: f32, hard_light: bool) {
        let leaf = self.library.leaf(&mut self.dice);
        let size = self.fruit_px * self.dice.factor(0.55, 2.3);
        let pose = self.varied_pose(&leaf, center, size, 0.65);
        if hard_light && self.dice.chance(0.5) {
            let fallen = Pose { center: [center[0] + 0.08 * size, center[1] + 0.16 * size], ..pose };
            self.canvas.light(&fallen.outline(&leaf), self.dice.between(0.45, 0.8), None);
        }
        let green = Tint { saturation: self.dice.between(0.55, 1.1), ..Tint::brightness(light) };
        let tint = self.varied_tint(green, size);
        self.canvas.paste(&leaf, pose, tint, SCENERY);
    }

    fn clutter(&mut self, light: f32) {
        let center = self.anywhere();
        let any_way = self.dice.angle();
        let upright = FRAC_PI_2 + self.dice.within(0.15);
        let dice = &mut self.dice;
        let ball_size = dice.factor(0.6, 1.2);
        // Length and thickness are in fruit diameters.
        let (cutout, length, thickness, angle) = match dice.count(0, 11) {
            0..=4 => (drawn::wood(dice), dice.between(3.0, 10.0), dice.factor(0.05, 0.35), any_way),
            5..=6 => (drawn::wood(dice), dice.between(8.0, 14.0), dice.factor(0.3, 1.0), upright),
            7..=8 => {
                (drawn::tape(dice), dice.between(4.0, 12.0), dice.factor(0.15, 0.6), *dice.pick(&[upright, any_way]))
            }
            9..=10 => (drawn::tape(dice), dice.between(0.6, 1.8), dice.factor(0.2, 0.6), any_way),
            _ => (drawn::ball(dice), ball_size, ball_size, any_way),
        };
        let pose = Pose { center, width: length * self.fruit_px, height: thickness * self.fruit_px, angle };
        self.canvas.paste(&cutout, pose, Tint::brightness(light * dice.factor(0.75, 1.3)), SCENERY);
    }
}
