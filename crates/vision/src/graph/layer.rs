//! Operators for tract, on one picture whose channels come last.

use super::kernels::{Convolution, Shape};
use super::{chain, values, values_mut, zeros};
use tract_onnx::tract_core::internal::*;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Operation {
    /// One after another.
    Convolve(Vec<Convolution>),
    /// Times the first number, plus the second.
    Scale(f32, f32),
    Add,
    /// Each channel times that of a one-pixel picture.
    Gate,
    /// Each channel's mean, as one pixel.
    Mean,
    /// Twice as wide and high, repeating pixels.
    Double,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Layer {
    pub operation: Operation,
    pub output: Shape,
}

impl Eq for Layer {}

impl Layer {
    fn shape(&self) -> [usize; 4] {
        [1, self.output[0], self.output[1], self.output[2]]
    }

    pub fn fact(&self) -> TypedFact {
        f32::fact(self.shape())
    }
}

impl Op for Layer {
    fn name(&self) -> StaticName {
        "ChannelsLast".into()
    }

    op_as_typed_op!();
}

impl TypedOp for Layer {
    fn output_facts(&self, _: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        Ok(tvec!(self.fact()))
    }

    as_op!();
}

impl EvalOp for Layer {
    not_out_of_plan!();

    fn eval(&self, _: &EvalContext, mut inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let [_, width, channels] = self.output;
        // The last operand is the one to change in place, which needs no copy if nothing else reads it.
        if self.operation == Operation::Gate || (self.operation == Operation::Add && inputs[0].is_exclusive()) {
            inputs.reverse();
        }
        let mut output = match self.operation {
            Operation::Scale(..) | Operation::Add | Operation::Gate => inputs.pop().context("no input")?.into_tensor(),
            _ => zeros(&self.shape())?,
        };
        let input = inputs.first().map_or(Ok(&[][..]), |input| values(input))?;
        let out = values_mut(&mut output)?;
        match &self.operation {
            Operation::Convolve(layers) => chain::run(layers, input, out),
            &Operation::Scale(times, plus) => out.iter_mut().for_each(|value| *value = *value * times + plus),
            Operation::Add => out.iter_mut().zip(input).for_each(|(value, other)| *value += other),
            Operation::Gate => {
                for pixel in out.chunks_exact_mut(channels) {
                    pixel.iter_mut().zip(input).for_each(|(value, gate)| *value *= gate);
                }
            }
            Operation::Mean => {
                let share = channels as f32 / input.len() as f32;
                for pixel in input.chunks_exact(channels) {
                    out.iter_mut().zip(pixel).for_each(|(mean, value)| *mean += share * value);
                }
            }
            Operation::Double => {
                for (y, row) in out.chunks_exact_mut(width * channels).enumerate() {
                    for (x, pixel) in row.chunks_exact_mut(channels).enumerate() {
                        pixel.copy_from_slice(&input[(y / 2 * (width / 2) + x / 2) * channels..][..channels]);
                    }
                }
            }
        }
        Ok(tvec!(output.into()))
    }
}
