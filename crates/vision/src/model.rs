use crate::graph::{Graph, Operators};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::borrow::Cow;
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

impl Model {
    /// A built-in model's name, or a folder.
    pub fn load(name: &str) -> Result<Self> {
        Self::load_with(name, Operators::fastest())
    }

    pub fn load_with(name: &str, operators: Operators) -> Result<Self> {
        Self::check_name(name)?;
        let built_in = BUILT_IN.iter().find(|(built_in, _)| *built_in == name).map_or(&[][..], |found| found.1);
        let read = |file: &str| match built_in.iter().find(|(built_in, _)| *built_in == file) {
            Some((_, bytes)) => Ok(Cow::Borrowed(*bytes)),
            None => {
                std::fs::read(Path::new(name).join(file)).map(Cow::Owned).with_context(|| format!("cannot read {file}"))
            }
        };
        Self::from_files(&read, operators).with_context(|| format!("cannot load the model {name}"))
    }

    /// Finds a mistyped name without the time and memory of loading.
    pub fn check_name(name: &str) -> Result<()> {
        let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
        ensure!(
            names.contains(&name) || Path::new(name).is_dir(),
            "the model {name:?} is neither a folder nor built in ({})",
            names.join(", ")
        );
        Ok(())
    }

    fn from_files(read: &dyn Fn(&str) -> Result<Cow<'static, [u8]>>, operators: Operators) -> Result<Self> {
        let manifest: Manifest = toml::from_slice(&read("model.toml")?).context("model.toml")?;
        let graph = |name: String| Graph::load(&read(&name)?, operators).context(name);
        let finder = |prefix: &str, light| {
            let (trunk, box_head) = (graph(format!("{prefix}trunk.onnx"))?, graph(format!("{prefix}box_head.onnx"))?);
            anyhow::Ok(Finder { light, trunk, box_head })
        };
        let finders = match manifest.light {
            Light::Late => vec![finder("", Light::Colour)?, finder("nir_", Light::Nir)?],
            light => vec![finder("", light)?],
        };
        let model = Self { manifest, finders, mask_head: graph("mask_head.onnx".into())?, proposals: usize::MAX };
        model.check().map(|()| model)
    }

    fn check(&self) -> Result<()> {
        let Manifest { classes, stride, tile_px, tile_fruit_px, box_context, crop_context, .. } = &self.manifest;
        let sane = (2.0..=100.0).contains(&(tile_px / tile_fruit_px))
            && [box_context, crop_context].iter().all(|context| (1.0..=4.0).contains(*context));
        ensure!(sane && *stride > 0 && !classes.is_empty(), "model.toml has no class, or a size out of range");
        let (side, crop) = (self.finders[0].trunk.input[1], self.mask_head.input[1]);
        let (cells, scores) = (side / stride, 5 + if classes.len() > 1 { classes.len() } else { 0 });
        let finder_fits = |Finder { light, trunk, box_head }: &Finder| {
            let [batch, rows, columns, channels] = box_head.input;
            trunk.input == [1, side, side, if *light == Light::Early { 4 } else { 3 }]
                && trunk.outputs == [[1, cells, cells, channels], [1, cells, cells, 5]]
                && rows == columns
                && box_head.outputs == [[batch, scores]]
        };
        let fits = self.finders.iter().all(finder_fits)
            && self.mask_head.input == [1, crop, crop, 4]
            && self.mask_head.outputs == [[1, crop / 4, crop / 4, 8]];
        ensure!(fits, "the graphs' shapes do not fit each other and model.toml");
        Ok(())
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
