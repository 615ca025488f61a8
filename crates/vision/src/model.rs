use crate::graph::{Graph, Operators};
use crate::{Error, ModelError, Result};
use serde::Deserialize;
use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::path::Path;

macro_rules! built_in {
    ($name:literal) => {
        built_in!($name, "model.toml", "trunk.onnx", "box_head.onnx", "mask_head.onnx")
    };
    ($name:literal, $($file:literal),+) => {
        ($name, &[$(($file, include_bytes!(concat!("../../../models/", $name, "/", $file)))),+])
    };
}

type Files = &'static [(&'static str, &'static [u8])];
const BUILT_IN: &[(&str, Files)] = &[built_in!("apple"), built_in!("pear")];

/// Each of the mask head's cells holds a square of the whole mask, then one of the visible mask with this side.
pub(crate) const VISIBLE_SPLIT: usize = 2;
/// The side of the whole mask's square: in heads that 0.1.0 trained, and today.
const WHOLE_SPLITS: [usize; 2] = [2, 4];
/// The crop's pixels along one of those cells.
const MASK_STRIDE: usize = 4;
/// Fruit, ball and neither.
const VERDICTS: usize = 3;
/// A logit and a box: what the trunk gives for each cell, and the box head before any classes.
pub(crate) const BOX_VALUES: usize = 5;
/// Bounds on a manifest's sizes, far beyond any that make sense.
const FRUIT_A_TILE: RangeInclusive<f32> = 2.0..=100.0;
const CONTEXTS: RangeInclusive<f32> = 1.0..=4.0;

/// `model.toml`; docs/model.md explains each key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub classes: Vec<String>,
    pub min_score: f32,
    pub tile_px: f32,
    pub tile_fruit_px: f32,
    pub stride: usize,
    pub box_context: f32,
    pub crop_context: f32,
    pub light: Light,
    /// Whether the mask head has learned to tell this model's fruit from balls and from all else.
    #[serde(default)]
    pub second_look: bool,
}

/// What a model looks at: colour, near-infrared, or both, fused early or late as in Sa et al. 2016.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Light {
    Colour,
    Nir,
    Early,
    Late,
}

/// The first two stages. Late fusion has one for colour and one for near-infrared.
pub(crate) struct Finder {
    pub light: Light,
    pub trunk: Graph,
    pub box_head: Graph,
}

pub struct Model {
    pub(crate) manifest: Manifest,
    pub(crate) finders: Vec<Finder>,
    pub(crate) mask_head: Graph,
    /// How many of a tile's best proposals reach the box head.
    pub proposals: usize,
}

impl Manifest {
    fn is_in_range(&self) -> bool {
        FRUIT_A_TILE.contains(&(self.tile_px / self.tile_fruit_px))
            && CONTEXTS.contains(&self.box_context)
            && CONTEXTS.contains(&self.crop_context)
            && self.stride > 0
            && !self.classes.is_empty()
    }
}

/// A file of a built-in model, or of a model's folder.
fn read(model: &str, file: &str) -> Result<Cow<'static, [u8]>, ModelError> {
    let mut built_in = BUILT_IN.iter().filter(|(name, _)| *name == model).flat_map(|(_, files)| files.iter());
    if let Some((_, bytes)) = built_in.find(|(name, _)| *name == file) {
        return Ok(Cow::Borrowed(bytes));
    }
    let bytes = std::fs::read(Path::new(model).join(file));
    bytes.map(Cow::Owned).map_err(|source| ModelError::Unreadable { file: file.into(), source })
}

impl Model {
    /// A built-in model's name, or a folder.
    pub fn load(name: &str) -> Result<Self> {
        Self::load_with(name, Operators::fastest())
    }

    pub fn load_with(name: &str, operators: Operators) -> Result<Self> {
        Self::check_name(name)?;
        Self::from_files(name, operators).map_err(|source| Error::Model { name: name.into(), source })
    }

    /// Finds a mistyped name without the time and memory of loading.
    pub fn check_name(name: &str) -> Result<()> {
        let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
        if names.contains(&name) || Path::new(name).is_dir() {
            return Ok(());
        }
        Err(Error::NoSuchModel { name: name.into(), built_in: names.join(", ") })
    }

    fn from_files(name: &str, operators: Operators) -> Result<Self, ModelError> {
        let manifest: Manifest = toml::from_slice(&read(name, "model.toml")?)?;
        if !manifest.is_in_range() {
            return Err(ModelError::OutOfRange);
        }
        let graph = |file: String| {
            let bytes = read(name, &file)?;
            Graph::load(&bytes, operators).map_err(|source| ModelError::Graph { file, source: source.into() })
        };
        let finder = |prefix: &str, light| -> Result<Finder, ModelError> {
            let trunk = graph(format!("{prefix}trunk.onnx"))?;
            let box_head = graph(format!("{prefix}box_head.onnx"))?;
            Ok(Finder { light, trunk, box_head })
        };
        let finders = match manifest.light {
            Light::Late => vec![finder("", Light::Colour)?, finder("nir_", Light::Nir)?],
            light => vec![finder("", light)?],
        };
        let model = Self { manifest, finders, mask_head: graph("mask_head.onnx".into())?, proposals: usize::MAX };
        let fits = model.mask_head_fits() && model.finders.iter().all(|finder| model.finder_fits(finder));
        if fits { Ok(model) } else { Err(ModelError::Shapes) }
    }

    fn finder_fits(&self, Finder { light, trunk, box_head }: &Finder) -> bool {
        let side = self.finders[0].trunk.input[1];
        let cells = side / self.manifest.stride;
        let class_logits = if self.classes().len() > 1 { self.classes().len() } else { 0 };
        let [batch, rows, columns, channels] = box_head.input;
        trunk.input == [1, side, side, if *light == Light::Early { 4 } else { 3 }]
            && trunk.outputs == [[1, cells, cells, channels], [1, cells, cells, BOX_VALUES]]
            && rows == columns
            && box_head.outputs == [[batch, BOX_VALUES + class_logits]]
    }

    fn mask_head_fits(&self) -> bool {
        let Graph { input, outputs, .. } = &self.mask_head;
        let crop = input[1];
        let cells = crop / MASK_STRIDE;
        let masks = |split: usize| [1, cells, cells, split.pow(2) + VISIBLE_SPLIT.pow(2)];
        let has_verdict = outputs.get(1).is_some_and(|shape| *shape == [1, 1, 1, VERDICTS]);
        *input == [1, crop, crop, 4]
            && WHOLE_SPLITS.into_iter().any(|split| outputs[0] == masks(split))
            && (has_verdict || !self.manifest.second_look)
    }

    pub fn classes(&self) -> &[String] {
        &self.manifest.classes
    }

    /// The least score that counts as fruit by default.
    pub fn min_score(&self) -> f32 {
        self.manifest.min_score
    }

    pub fn uses_nir(&self) -> bool {
        self.manifest.light != Light::Colour
    }
}
