//! ONNX graphs with fixed shapes, run by tract.

mod chain;
mod fuse;
mod kernels;
mod layer;

use crate::{Error, Result};
use std::sync::Arc;
use tract_onnx::prelude::*;
use tract_onnx::tract_core::internal::{TractErrorContext, ensure};

/// Once it has seen a block this large freed, glibc keeps freed tensors instead of faulting them in again.
const LARGE_BLOCK_BYTES: usize = 30 << 20;

/// Whose operators run the convolutions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operators {
    Fused,
    Tract,
}

impl Operators {
    /// Ours need vectors with fused multiply-add, which stable Rust cannot reach on 32-bit ARM.
    pub fn fastest() -> Self {
        #[cfg(target_arch = "x86_64")]
        let has_vectors = fearless_simd::Level::new().as_avx2().is_some();
        #[cfg(not(target_arch = "x86_64"))]
        let has_vectors = cfg!(target_arch = "aarch64");
        if has_vectors { Self::Fused } else { Self::Tract }
    }

    /// The name of the matrix kernel that tract picks on this processor.
    pub fn tract_kernel() -> String {
        let kernel = tract_onnx::tract_core::tract_linalg::MmmDispatch::native().preferred_kernel(
            f32::datum_type(),
            Some(64),
            Some(64),
            Some(576),
        );
        kernel.map_or("none".into(), |kernel| kernel.name().to_owned())
    }
}

pub(crate) struct Graph {
    plan: Arc<TypedRunnableModel>,
    pub input: [usize; 4],
    pub outputs: Vec<Vec<usize>>,
}

/// With malloc's own alignment: tract's larger one fragments glibc's heap by tens of megabytes a frame.
fn zeros(shape: &[usize]) -> TractResult<Tensor> {
    Tensor::zero_aligned::<f32>(shape, 2 * size_of::<usize>())
}

fn values(tensor: &Tensor) -> TractResult<&[f32]> {
    tensor.try_as_plain_ram()?.as_slice()
}

fn values_mut(tensor: &mut Tensor) -> TractResult<&mut [f32]> {
    tensor.to_plain_array_view_mut()?.into_slice().context("a tensor has gaps")
}

impl Graph {
    /// A graph with a layer that our operators lack runs on tract's.
    pub fn load(mut bytes: &[u8], operators: Operators) -> TractResult<Self> {
        drop(std::hint::black_box(Vec::<u8>::with_capacity(LARGE_BLOCK_BYTES)));
        let onnx = tract_onnx::onnx();
        let proto = onnx.proto_model_for_read(&mut bytes)?;
        let model = match proto.graph.as_ref().filter(|_| operators == Operators::Fused).and_then(fuse::fused) {
            Some(model) => model,
            None => onnx.model_for_proto_model(&proto)?.into_optimized()?,
        };
        let shape = |fact: &TypedFact| Ok(fact.shape.as_concrete().context("its shapes are not fixed")?.to_vec());
        ensure!(model.inputs.len() == 1 && !model.outputs.is_empty(), "it must have one input, and an output");
        let input = shape(model.input_fact(0)?)?.try_into().ok().context("its input must have four axes")?;
        let outputs =
            (0..model.outputs.len()).map(|index| shape(model.output_fact(index)?)).collect::<TractResult<_>>()?;
        Ok(Self { plan: model.into_runnable()?, input, outputs })
    }

    /// Runs on a zeroed input that `fill` writes to.
    pub fn run(&self, fill: impl FnOnce(&mut [f32])) -> Result<Outputs> {
        let mut input = zeros(&self.input).map_err(failed)?;
        fill(values_mut(&mut input).map_err(failed)?);
        self.plan.run(tvec!(input.into())).map(Outputs).map_err(failed)
    }
}

fn failed(error: TractError) -> Error {
    Error::Network(error.into())
}

pub(crate) struct Outputs(TVec<TValue>);

impl Outputs {
    pub fn get(&self, index: usize) -> Result<&[f32]> {
        values(&self.0[index]).map_err(failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_operators_give_what_tracts_give() {
        let files: [&[u8]; 2] = [
            include_bytes!("../../../../models/apple/trunk.onnx"),
            include_bytes!("../../../../models/apple/mask_head.onnx"),
        ];
        for file in files {
            let graph = tract_onnx::onnx().proto_model_for_read(&mut &*file).unwrap().graph.unwrap();
            assert!(fuse::fused(&graph).is_some());
            let [ours, tracts] = [Operators::Fused, Operators::Tract].map(|operators| {
                let fill = |input: &mut [f32]| {
                    input.iter_mut().enumerate().for_each(|(at, value)| *value = (at * at % 251) as f32 / 251.0);
                };
                Graph::load(file, operators).unwrap().run(fill).unwrap().0
            });
            for (ours, tracts) in ours.iter().zip(&tracts) {
                assert_eq!(ours.shape(), tracts.shape());
                let pairs = values(ours).unwrap().iter().zip(values(tracts).unwrap());
                assert!(pairs.into_iter().all(|(a, b)| (a - b).abs() < 1e-3 * (1.0 + b.abs())));
            }
        }
    }
}
