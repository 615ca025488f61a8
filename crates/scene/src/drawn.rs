//! Cut-outs drawn from nothing: the simulated season's tree, and things that no labelled set outlines.

use crate::Dice;
use crate::cutout::{Colour, Cutout, mix};
use measure::{Outline, Point, distance};

/// Smooth noise from −1 to 1 with features about one unit wide.
pub(crate) fn noise([x, y]: Point, seed: f32) -> f32 {
    let lattice = |x: f32, y: f32| {
        let hash = ((x as i32 as u32).wrapping_mul(0x9E37_79B1)
            ^ (y as i32 as u32).wrapping_mul(0x85EB_CA77)
            ^ seed.to_bits())
        .wrapping_mul(0xC2B2_AE3D);
        ((hash ^ (hash >> 15)).wrapping_mul(0x27D4_EB2F) >> 8) as f32 / (1 << 23) as f32 - 1.0
    };
    let column = x.floor();
    let row = y.floor();
    let ease = |a: f32, b: f32, t: f32| a + (b - a) * t * t * (3.0 - 2.0 * t);
    let along = |row| ease(lattice(column, row), lattice(column + 1.0, row), x - column);
    ease(along(row), along(row + 1.0), y - row)
}

/// Diffuse light and highlight on a unit sphere lit from the direction of `sun`.
fn sphere_light([x, y]: Point, sun: Point) -> (f32, f32) {
    let height = |x: f32, y: f32| (1.0 - x * x - y * y).max(0.0).sqrt();
    let facing = (x * sun[0] + y * sun[1] + height(x, y) * height(sun[0], sun[1])).max(0.0);
    (0.45 + 0.6 * facing, facing.powi(28))
}

/// An apple; `ripeness` runs from a green fruitlet at 0 to red at 1.
pub(crate) fn apple(dice: &mut Dice, ripeness: f32) -> Cutout {
    let seed = dice.between(0.0, 1e3);
    let tilt = dice.angle();
    let taper = dice.between(0.0, 0.04);
    let sun = [dice.within(0.5), dice.between(-0.6, -0.1)];
    let gloss = dice.between(0.15, 0.55);
    let calyx_reach = dice.between(0.3, 1.05);
    let calyx = dice.around([0.0; 2], calyx_reach);
    let green = mix([135.0, 170.0, 70.0], [190.0, 205.0, 110.0], dice.between(0.0, 1.0));
    let red = mix([175.0, 35.0, 45.0], [215.0, 95.0, 85.0], dice.between(0.0, 1.0));
    let outline = Outline::around([0.0; 2], 48, |angle| {
        let radius = 0.93 + taper * (3.0 * angle + tilt).sin() * 0.5 + 0.01 * (5.0 * angle + seed).sin();
        [radius * angle.cos(), radius * angle.sin() * (0.98 - taper)]
    });
    Cutout::painted(128, 128, &outline, |[x, y]| {
        let streaks = 0.12 * noise([x * 14.0, y * 2.0], seed) + 0.2 * noise([x * 2.0, y * 2.0], seed);
        let blush = (2.2 * ripeness - 0.85 + 0.5 * (x * sun[0] + y * sun[1]) + streaks).clamp(0.0, 1.0);
        let (light, highlight) = sphere_light([x, y], sun);
        let hollow = 1.0
            - 0.35 * (-(distance([x, y], calyx) / 0.2).powi(2)).exp()
            - 0.45 * (-(distance([x, y], calyx) / 0.06).powi(2)).exp();
        let grain = 1.0 + 0.04 * noise([x * 30.0, y * 30.0], seed);
        mix(mix(green, red, blush).map(|v| v * light * hollow * grain), [255.0; 3], gloss * highlight)
    })
}

pub(crate) fn leaf(dice: &mut Dice) -> Cutout {
    let seed = dice.between(0.0, 1e3);
    let bend = dice.within(0.25);
    let fold = dice.within(0.2);
    let colour = mix([40.0, 78.0, 38.0], [112.0, 150.0, 72.0], dice.between(0.0, 1.0));
    let midrib = move |x: f32| bend * (x * x - 0.5);
    let outline = Outline::around([0.0; 2], 40, |angle| {
        let (y, x) = angle.sin_cos();
        [0.97 * x, 0.82 * y * y.abs().powf(0.6) * (1.0 - 0.2 * x) + midrib(x)]
    });
    Cutout::painted(112, dice.count(48, 76), &outline, |[x, y]| {
        let across = y - midrib(x);
        let veins = 0.3 * (-(across / 0.04).powi(2)).exp() + 0.12 * ((x - 0.5 * across.abs()) * 11.0).sin().powi(16);
        let light = 1.0 + fold * across.signum() + 0.16 * noise([x * 2.5, y * 2.0], seed) + veins;
        colour.map(|v| v * light)
    })
}

fn band(wobble: f32, seed: f32) -> Outline {
    let side = |sign: f32| {
        (0..=24)
            .map(move |i| sign * (i as f32 / 12.0 - 1.0))
            .map(move |x| [x, 0.65 * sign + wobble * noise([x * 3.0, sign * 0.3], seed)])
    };
    Outline(side(1.0).chain(side(-1.0)).collect())
}

/// A branch, trunk or pole, lying along x.
pub(crate) fn wood(dice: &mut Dice) -> Cutout {
    let tones = [
        [95.0, 75.0, 58.0],
        [60.0, 50.0, 45.0],
        [150.0, 130.0, 110.0],
        [165.0, 105.0, 70.0],
        [170.0, 170.0, 168.0],
        [195.0, 160.0, 145.0],
    ];
    let (colour, seed, side): (Colour, _, _) = (*dice.pick(&tones), dice.between(0.0, 1e3), dice.within(0.4));
    Cutout::painted(384, 32, &band(dice.between(0.0, 0.33), seed), |[x, y]| {
        let bark = 0.14 * noise([x * 25.0, y * 6.0], seed) + 0.25 * noise([x * 9.0, y], seed);
        colour.map(|v| v * (1.05 - 0.6 * (y - side).powi(2) + bark).max(0.3))
    })
}

/// Marking tape, plain or striped, or a tag; lying along x.
pub(crate) fn tape(dice: &mut Dice) -> Cutout {
    const WHITE: Colour = [225.0, 225.0, 235.0];
    let inks = [
        [205.0, 30.0, 40.0],
        [170.0, 25.0, 45.0],
        [225.0, 70.0, 60.0],
        [235.0, 120.0, 30.0],
        [225.0, 205.0, 50.0],
        [40.0, 100.0, 200.0],
        [230.0, 90.0, 150.0],
        WHITE,
    ];
    let ink = *dice.pick(&inks);
    let seed = dice.between(0.0, 1e3);
    let stripes = dice.between(8.0, 26.0);
    let between = if dice.chance(0.6) { WHITE } else { ink };
    Cutout::painted(384, 24, &band(dice.between(0.0, 0.3), seed), |[x, y]| {
        let colour = if (x * stripes + y).sin() > 0.0 { ink } else { between };
        colour.map(|v| v * (0.9 + 0.22 * noise([x * 10.0, y], seed)))
    })
}

/// A tennis ball, as hung for scale.
pub(crate) fn ball(dice: &mut Dice) -> Cutout {
    let seed = dice.between(0.0, 1e3);
    let sun = [dice.within(0.5), dice.within(0.5)];
    let felt = mix([150.0, 240.0, 70.0], [215.0, 245.0, 60.0], dice.between(0.0, 1.0));
    let (seam, shift) = (*dice.pick(&[[235.0; 3], [30.0; 3], [90.0, 130.0, 50.0]]), dice.within(0.4));
    Cutout::painted(96, 96, &Outline::ellipse([0.0; 2], 0.96, 0.96), |[x, y]| {
        let on_seam = ((x + shift).abs() - 0.4 - 0.45 * y * y).abs() < 0.035;
        let light = 0.25 + 0.75 * sphere_light([x, y], sun).0 + 0.04 * noise([x * 25.0, y * 25.0], seed);
        (if on_seam { seam } else { felt }).map(|v| v * light)
    })
}

/// Far foliage with gaps of sky, for a point in units of a fruit's diameter.
pub(crate) fn far_foliage([x, y]: Point, seed: f32) -> Colour {
    let clumps = noise([x * 0.45, y * 0.45], seed) + 0.7 * noise([x * 2.1 + y, y * 2.3 - x], seed);
    let green = mix([22.0, 40.0, 24.0], [84.0, 116.0, 62.0], 0.5 + 0.3 * clumps);
    mix(green, [196.0, 216.0, 238.0], ((clumps - 0.85) * 5.0).clamp(0.0, 1.0))
}
