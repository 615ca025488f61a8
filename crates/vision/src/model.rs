use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::path::Path;
use std::sync::Arc;
use tract_onnx::prelude::*;

const FILES: [&str; 4] = ["model.toml", "trunk.onnx", "box_head.onnx", "mask_head.onnx"];

macro_rules! built_in {
    ($name:literal) => {
        built_in!($name, "model.toml", "trunk.onnx", "box_head.onnx", "mask_head.onnx")
    };
    ($name:literal, $($file:literal),+) => {
        ($name, [$(include_bytes!(concat!("../../../models/", $name, "/", $file))),+])
    };
}

const BUILT_IN: &[(&str, [&[u8]; 4])] = &[built_in!("apple")];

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
    pub second_look: bool,
}

pub struct Model {
    pub(crate) manifest: Manifest,
    pub(crate) trunk: Graph,
    pub(crate) box_head: Graph,
    pub(crate) mask_head: Graph,
}

impl Model {
    /// A built-in model's name, or a folder.
    pub fn load(name: &str) -> Result<Self> {
        Self::check_name(name)?;
        let loaded = if let Some((_, files)) = BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            Self::from_files(files)
        } else {
            let files = FILES
                .iter()
                .map(|file| std::fs::read(Path::new(name).join(file)).with_context(|| format!("cannot read {file}")));
            files.collect::<Result<Vec<_>>>().and_then(|files| Self::from_files(&files))
        };
        loaded.with_context(|| format!("cannot load the model {name}"))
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

    fn from_files(files: &[impl AsRef<[u8]> + Sync]) -> Result<Self> {
        let manifest: Manifest = toml::from_slice(files[0].as_ref()).context(FILES[0])?;
        let graph = |index: usize| Graph::load(files[index].as_ref()).context(FILES[index]);
        let ((trunk, box_head), mask_head) = rayon::join(|| (graph(1), graph(2)), || graph(3));
        let (trunk, box_head, mask_head) = (trunk?, box_head?, mask_head?);

        let Manifest { classes, stride, tile_px, tile_fruit_px, box_context, crop_context, .. } = &manifest;
        let sane = (2.0..=100.0).contains(&(tile_px / tile_fruit_px))
            && [box_context, crop_context].iter().all(|context| (1.0..=4.0).contains(*context));
        ensure!(sane && *stride > 0 && !classes.is_empty(), "model.toml has no class, or a size out of range");
        let (side, channels, batch) = (trunk.input[3], box_head.input[1], box_head.input[0]);
        let (cells, crop, mask) =
            (side / stride, mask_head.input[3], mask_head.outputs[0].last().copied().unwrap_or(0));
        let scores = 5 + if classes.len() > 1 { classes.len() } else { 0 };
        let fits = trunk.input == [1, 3, side, side]
            && trunk.outputs == [[1, channels, cells, cells], [1, 5, cells, cells]]
            && box_head.input[2] == box_head.input[3]
            && box_head.outputs == [[batch, scores]]
            && mask_head.input == [1, 4, crop, crop]
            && mask_head.outputs == [[1, 2, mask, mask]];
        ensure!(fits, "the graphs' shapes do not fit each other and model.toml");
        Ok(Self { manifest, trunk, box_head, mask_head })
    }

    pub fn classes(&self) -> &[String] {
        &self.manifest.classes
    }

    /// The least score that counts as fruit by default.
    pub fn min_score(&self) -> f32 {
        self.manifest.min_score
    }
}

/// One ONNX graph with a fixed input shape.
pub(crate) struct Graph {
    plan: Arc<TypedRunnableModel>,
    pub input: [usize; 4],
    pub outputs: Vec<Vec<usize>>,
}

impl Graph {
    fn load(mut onnx: &[u8]) -> Result<Self> {
        let model = tract_onnx::onnx().model_for_read(&mut onnx)?.into_optimized()?;
        let shape = |fact: &TypedFact| Ok(fact.shape.as_concrete().context("its shapes are not fixed")?.to_vec());
        ensure!(model.inputs.len() == 1 && !model.outputs.is_empty(), "it must have one input, and an output");
        let input = shape(model.input_fact(0)?)?.try_into().ok().context("its input must have four axes")?;
        let outputs = (0..model.outputs.len()).map(|index| shape(model.output_fact(index)?)).collect::<Result<_>>()?;
        Ok(Self { plan: model.into_runnable()?, input, outputs })
    }

    /// Runs on a zeroed input that `fill` writes to.
    pub fn run(&self, fill: impl FnOnce(&mut [f32]) -> Result<()>) -> Result<Outputs> {
        let mut input = Tensor::zero::<f32>(&self.input)?;
        fill(input.try_as_plain_ram_mut()?.as_slice_mut()?)?;
        Ok(Outputs(self.plan.run(tvec!(input.into()))?))
    }
}

pub(crate) struct Outputs(TVec<TValue>);

impl Outputs {
    pub fn get(&self, index: usize) -> Result<&[f32]> {
        self.0[index].try_as_plain_ram()?.as_slice()
    }
}
