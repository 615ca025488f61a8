//! A drawn tree before a fixed camera, from June to October, with everything that makes tracking
//! hard: touching clusters, moving leaves, wind, sag, a bumped camera, a gap, fog and drops.

use crate::canvas::SCENERY;
use crate::cutout::{Cutout, Pose, Tint, sample};
use crate::{Canvas, Dice, drawn};
use image::RgbImage;
use measure::{Point, Rect, Similarity};

/// What the camera sees of a whole tree, and the leaves in that much of it.
const WHOLE_VIEW_MM: Point = [2400.0, 1600.0];
const LEAVES_IN_WHOLE_VIEW: f32 = 1500.0;
/// Fruit that is short of water gains this share of its usual weight.
const DRY_GROWTH: f32 = 0.25;
const BUMP_DAY: u32 = 55;
const BUMP_MM: Point = [45.0, -33.0];
const GAP: std::ops::Range<u32> = 72..84;
const FOG_DAY: u32 = 30;

/// What sets one drawn tree apart from another.
#[derive(Clone, Copy)]
pub struct Tree {
    /// The width of the part that the camera sees, in mm. A whole tree is 2400.
    pub view_width_mm: f32,
    /// The typical diameter at harvest, given water.
    pub harvest_mm: f32,
    /// The day from which it is short of water.
    pub dry_from: Option<u32>,
    /// Whether the camera is bumped and fogged, and fruit drops.
    pub has_mishaps: bool,
}

impl Default for Tree {
    fn default() -> Self {
        Self { view_width_mm: WHOLE_VIEW_MM[0], harvest_mm: 82.0, dry_from: None, has_mishaps: true }
    }
}

impl Tree {
    /// A fruit's diameter on this day, as a share of what it would reach with water.
    fn grown(&self, day: u32) -> f32 {
        let dry_days = self.dry_from.map_or(0, |first| day.saturating_sub(first));
        let season = (day as f32 - (1.0 - DRY_GROWTH) * dry_days as f32) / Orchard::DAYS as f32;
        // Weight rises nearly in a straight line, easing toward harvest.
        (0.04 + 0.96 * season * (1.2 - 0.2 * season)).powf(0.31)
    }
}

pub struct Orchard {
    tree: Tree,
    seed: u64,
    size: [u32; 2],
    far: RgbImage,
    wood: Vec<(Cutout, Pose)>,
    leaves: Vec<Leaf>,
    fruit: Vec<Hanging>,
}

struct Leaf {
    cutout: Cutout,
    pose: Pose,
    in_front: bool,
}

struct Hanging {
    cluster: u64,
    anchor: Point,
    /// From the cluster's anchor, in its own diameters.
    offset: Point,
    harvest_mm: f32,
    /// Above 1 for fruit that hangs nearer than the rest.
    nearness: f32,
    drops_on: Option<u32>,
}

/// Where a fruit really is in one photo.
pub struct Truth {
    pub fruit: usize,
    pub bounds: Rect,
    pub diameter_mm: f32,
    pub visible: f32,
}

impl Orchard {
    /// Day 0 is early June; harvest is on this day.
    pub const DAYS: u32 = 130;

    pub fn new(seed: u64, width_px: u32, fruit_count: usize) -> Self {
        Self::of(Tree::default(), seed, width_px, fruit_count)
    }

    pub fn of(tree: Tree, seed: u64, width_px: u32, fruit_count: usize) -> Self {
        let mut dice = Dice::new(seed, 0);
        let share_in_view = tree.view_width_mm / WHOLE_VIEW_MM[0];
        let view_mm = WHOLE_VIEW_MM.map(|side| side * share_in_view);
        let trunk = view_mm.map(|side| side / 2.0);
        let anywhere = |dice: &mut Dice, margin: f32| view_mm.map(|side| dice.between(margin, side - margin));
        let mut fruit: Vec<Hanging> = Vec::new();
        for cluster in 0.. {
            let anchor = anywhere(&mut dice, 150.0);
            if fruit.len() >= fruit_count {
                break;
            } else if cluster < 2000 && fruit.iter().any(|other| measure::distance(other.anchor, anchor) < 210.0) {
                continue;
            }
            let (count, turn, nearness) = (*dice.pick(&[1, 2, 2, 3, 3]), dice.angle(), dice.factor(0.92, 1.09));
            for place in 0..count {
                let (sin, cos) = (turn + std::f32::consts::TAU * place as f32 / count as f32).sin_cos();
                let reach = [0.0, 0.46, 0.53][count - 1];
                let drops_on = dice.chance(0.08).then(|| dice.count(GAP.end + 8, Self::DAYS - 8));
                fruit.push(Hanging {
                    cluster,
                    anchor,
                    offset: [reach * cos, reach * sin],
                    harvest_mm: tree.harvest_mm * dice.factor(0.88, 1.12),
                    nearness,
                    drops_on: drops_on.filter(|_| tree.has_mishaps),
                });
            }
        }
        fruit.truncate(fruit_count);

        let mut wood =
            vec![(drawn::wood(&mut dice), Pose { center: trunk, width: 2000.0, height: 110.0, angle: 1.55 })];
        for one in fruit.chunk_by(|a, b| a.cluster == b.cluster).map(|cluster| &cluster[0]) {
            let (to, from) =
                ([one.anchor[0], one.anchor[1] - 45.0], [trunk[0], one.anchor[1] + dice.between(0.0, 260.0)]);
            let pose = Pose {
                center: [0, 1].map(|axis| (to[axis] + from[axis]) / 2.0),
                width: measure::distance(to, from) + 20.0,
                height: dice.between(12.0, 22.0),
                angle: (to[1] - from[1]).atan2(to[0] - from[0]),
            };
            wood.push((drawn::wood(&mut dice), pose));
        }
        let leaf = |index| {
            let (cutout, center) = (drawn::leaf(&mut dice), anywhere(&mut dice, -60.0));
            let pose = Pose::sized(&cutout, center, dice.between(70.0, 120.0), dice.angle());
            Leaf { cutout, pose, in_front: index % 5 == 0 }
        };
        let leaves = (0..(LEAVES_IN_WHOLE_VIEW * share_in_view.powi(2)) as usize).map(leaf).collect();
        let far = Canvas::painted(900, 600, |at| drawn::far_foliage(at.map(|v| v / 26.0), seed as f32)).image;
        Self { tree, seed, size: [width_px, width_px * 2 / 3], far, wood, leaves, fruit }
    }

    /// Whether the camera took no photo on this day.
    pub fn is_gap(day: u32) -> bool {
        GAP.contains(&day)
    }

    /// The day on which each fruit that drops is first missing.
    pub fn drops(&self) -> impl Iterator<Item = (usize, u32)> + '_ {
        self.fruit.iter().enumerate().filter_map(|(index, fruit)| Some((index, fruit.drops_on?)))
    }

    /// The diameter in pixels of a typical fruit in mid-season.
    pub fn fruit_px(&self) -> f32 {
        60.0 * self.size[0] as f32 / self.tree.view_width_mm
    }

    /// The true mean diameter on this day, of all the fruit that was set.
    pub fn mean_mm(&self, day: u32) -> f32 {
        self.tree.grown(day) * self.fruit.iter().map(|fruit| fruit.harvest_mm).sum::<f32>() / self.fruit.len() as f32
    }

    pub fn photo(&self, day: u32) -> (Canvas, Vec<Truth>) {
        let mut dice = Dice::new(self.seed, 1 + u64::from(day));
        let (scale, season) = (self.size[0] as f32 / self.tree.view_width_mm, day as f32 / Self::DAYS as f32);
        let camera = if day < BUMP_DAY || !self.tree.has_mishaps {
            Similarity::new(scale, 0.0, [0.0; 2])
        } else {
            Similarity::new(scale * 1.02, 0.012, BUMP_MM.map(|mm| mm * scale))
        };
        let placed = |pose: Pose| Pose {
            center: camera.apply(pose.center),
            width: pose.width * camera.scale(),
            height: pose.height * camera.scale(),
            angle: pose.angle + camera.turn(),
        };
        let (light, wind) = (dice.between(0.8, 1.15), dice.between(2.0, 9.0));
        let to_tree = camera.inverse();
        let mut canvas = Canvas::painted(self.size[0], self.size[1], |at| {
            sample(&self.far, to_tree.apply(at).map(|mm| 20.0 + mm * 0.35)).map(|v| v * light)
        });

        let paste_leaves = |canvas: &mut Canvas, dice: &mut Dice, in_front: bool| {
            for (index, leaf) in self.leaves.iter().enumerate().filter(|(_, leaf)| leaf.in_front == in_front) {
                let wander = |axis: usize| {
                    28.0 * drawn::noise([day as f32 / 14.0 + 0.37 * index as f32, 3.0 * index as f32], axis as f32)
                };
                let center = [0, 1].map(|axis| leaf.pose.center[axis] + wander(axis) + dice.within(1.5 * wind));
                let pose = placed(Pose { center, angle: leaf.pose.angle + dice.within(0.03 * wind), ..leaf.pose });
                canvas.paste(&leaf.cutout, pose, Tint::brightness(light * if in_front { 1.05 } else { 0.8 }), SCENERY);
            }
        };
        paste_leaves(&mut canvas, &mut dice, false);
        for (cutout, pose) in &self.wood {
            canvas.paste(cutout, placed(*pose), Tint::brightness(0.8 * light), SCENERY);
        }
        let mut pasted = Vec::new();
        for (index, fruit) in
            self.fruit.iter().enumerate().filter(|(_, fruit)| fruit.drops_on.is_none_or(|drop| day < drop))
        {
            let diameter_mm = fruit.harvest_mm * self.tree.grown(day);
            let mut gust = Dice::new(self.seed ^ u64::from(day) << 32, 1000 + fruit.cluster);
            let sag = 55.0 * season * (0.2 + (2.0 * fruit.anchor[0] / self.tree.view_width_mm - 1.0).abs());
            let shown_mm = diameter_mm * fruit.nearness;
            let center = [0, 1]
                .map(|axis| fruit.anchor[axis] + fruit.offset[axis] * shown_mm + gust.within(wind) + sag * axis as f32);
            let cutout = drawn::apple(&mut Dice::new(self.seed, 10_000 + index as u64), (1.6 * season - 0.65).max(0.0));
            let size = shown_mm * cutout.bounds.long_side() / (2.0 * cutout.outline.radius());
            let outline = canvas.paste(
                &cutout,
                placed(Pose::sized(&cutout, center, size, dice.within(0.1))),
                Tint::brightness(light),
                index as u16 + 1,
            );
            pasted.push((index, diameter_mm, outline));
        }
        paste_leaves(&mut canvas, &mut dice, true);
        if day == FOG_DAY && self.tree.has_mishaps {
            canvas.image.iter_mut().for_each(|value| *value = 160 + *value / 5);
        }
        let truth = |(fruit, diameter_mm, outline): (usize, f32, measure::Outline)| Truth {
            fruit,
            diameter_mm,
            bounds: outline.bounds(),
            visible: canvas.visible(&outline, fruit as u16 + 1).area() as f32 / outline.area(),
        };
        let truth = pasted.into_iter().map(truth).collect();
        (canvas, truth)
    }
}
