//! Convolutions on pictures whose channels come last, with the bias and activation in the same pass.

use fearless_simd::{Level, dispatch, f32x8, f32x16, prelude::*};

/// Dense weights are packed in groups of this many output channels.
const GROUP: usize = 16;
/// Output pixels that are summed together: as many as fit the registers of AVX-512, and of AVX2 or NEON.
const WIDE_PIXELS: usize = 8;
const NARROW_PIXELS: usize = 6;
const DEPTHWISE_PIXELS: usize = 4;
/// The pixels that a block of the widest depthwise kernel reads from one row.
const DEPTHWISE_WINDOW: usize = (DEPTHWISE_PIXELS - 1) * 2 + 5;

/// Height, width and channels.
pub(super) type Shape = [usize; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Activation {
    None,
    Relu,
    HardSigmoid,
    HardSwish,
}

impl Activation {
    #[inline(always)]
    fn apply<S: Simd, V: SimdFloat<S, Element = f32>>(self, x: V) -> V {
        match self {
            Self::None => x,
            Self::Relu => x.max(0.0),
            Self::HardSigmoid => x.mul_add(1.0 / 6.0, 0.5).max(0.0).min(1.0),
            Self::HardSwish => x * x.mul_add(1.0 / 6.0, 0.5).max(0.0).min(1.0),
        }
    }
}

/// A square kernel of odd size, padded with zeros to keep the picture's size at stride 1.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Convolution {
    pub input: Shape,
    pub output: Shape,
    pub size: usize,
    pub stride: usize,
    depthwise: bool,
    /// Dense: for each group of output channels, its bias, then its weights in the order that they are used.
    /// Depthwise: every channel's bias, then every channel's weight for each tap.
    packed: Vec<f32>,
    pub activation: Activation,
}

/// Where a convolution writes: `count` rows that start `pitch` values apart.
pub(super) struct Rows<'a> {
    pub values: &'a mut [f32],
    pub pitch: usize,
    pub count: usize,
}

/// Output pixels that are summed together: where each one's input begins, and where it goes.
struct Block<const PIXELS: usize> {
    corners: [usize; PIXELS],
    places: [usize; PIXELS],
}

impl Convolution {
    /// `weights` are in ONNX's order. None for a kind of convolution that has no kernel here.
    pub fn new(input: Shape, shape: [usize; 4], weights: &[f32], bias: &[f32], stride: usize) -> Option<Self> {
        let [channels, inputs, size, _] = shape;
        let depthwise = inputs != input[2];
        let fits = !depthwise || (inputs == 1 && channels == input[2] && channels.is_multiple_of(8) && size > 1);
        if !fits || shape[3] != size || !matches!((size, stride), (1, 1) | (3 | 5, 1 | 2)) || weights.is_empty() {
            return None;
        }
        let taps = size * size;
        let lanes = if depthwise { channels } else { GROUP };
        let mut packed = Vec::with_capacity(weights.len() + GROUP * channels);
        for first in (0..channels).step_by(lanes) {
            packed.extend((first..first + lanes).map(|channel| bias.get(channel).unwrap_or(&0.0)));
            for at in (0..taps).flat_map(|tap| (0..inputs).map(move |input| input * taps + tap)) {
                let weight = |channel: usize| weights.get(channel * inputs * taps + at).unwrap_or(&0.0);
                packed.extend((first..first + lanes).map(weight));
            }
        }
        let output = [input[0].div_ceil(stride), input[1].div_ceil(stride), channels];
        Some(Self { input, output, size, stride, depthwise, packed, activation: Activation::None })
    }

    /// The values in a row of the input, with its padding.
    pub fn pitch(&self) -> usize {
        (self.input[1] + self.size - 1) * self.input[2]
    }

    /// How many values past its last row the kernel may read, for pixels that it does not store.
    pub fn overread(&self) -> usize {
        if self.depthwise { DEPTHWISE_WINDOW * self.input[2] } else { 0 }
    }

    /// `input` holds padded rows, starting with the first that `output` needs.
    pub fn run(&self, input: &[f32], output: Rows) {
        let level = Level::new();
        match (self.depthwise, self.size, self.stride) {
            (false, ..) => dispatch!(level, simd => self.dense(simd, input, output)),
            (true, 3, 1) => dispatch!(level, simd => self.depthwise::<_, 3, 1>(simd, input, output)),
            (true, 3, _) => dispatch!(level, simd => self.depthwise::<_, 3, 2>(simd, input, output)),
            (true, _, 1) => dispatch!(level, simd => self.depthwise::<_, 5, 1>(simd, input, output)),
            (true, ..) => dispatch!(level, simd => self.depthwise::<_, 5, 2>(simd, input, output)),
        }
    }

    #[inline(always)]
    fn dense<S: Simd>(&self, simd: S, input: &[f32], output: Rows) {
        if S::f32s::LEN == GROUP {
            self.dense_blocks::<S, WIDE_PIXELS>(simd, input, output);
        } else {
            self.dense_blocks::<S, NARROW_PIXELS>(simd, input, output);
        }
    }

    #[inline(always)]
    fn dense_blocks<S: Simd, const PIXELS: usize>(&self, simd: S, input: &[f32], output: Rows) {
        let [_, width, channels] = self.output;
        let (mut x, mut y) = (0, 0);
        for _ in 0..(output.count * width).div_ceil(PIXELS) {
            let mut block = Block { corners: [0; PIXELS], places: [0; PIXELS] };
            for pixel in 0..PIXELS {
                block.corners[pixel] = self.stride * (y * self.pitch() + x * self.input[2]);
                block.places[pixel] = y * output.pitch + x * channels;
                // Past the last pixel, the last row is worked out again.
                (x, y) = if x + 1 < width { (x + 1, y) } else { (0, (y + 1).min(output.count - 1)) };
            }
            let mut first = 0;
            while first < channels {
                let out = &mut *output.values;
                // Only the widest registers can hold the sums of two groups.
                first += match channels - first {
                    17.. if S::f32s::LEN == GROUP => self.sum::<S, f32x16<S>, 2, _>(simd, input, &block, first, out),
                    9.. => self.sum::<S, f32x16<S>, 1, _>(simd, input, &block, first, out),
                    _ => self.sum::<S, f32x8<S>, 1, _>(simd, input, &block, first, out),
                };
            }
        }
    }

    /// Works out a block's channels from `first` on, and returns how many it did.
    #[inline(always)]
    fn sum<S: Simd, V: SimdFloat<S, Element = f32>, const GROUPS: usize, const PIXELS: usize>(
        &self,
        simd: S,
        input: &[f32],
        block: &Block<PIXELS>,
        first: usize,
        output: &mut [f32],
    ) -> usize {
        // One row of the kernel covers an unbroken run of the input.
        let run = self.size * self.input[2];
        let packed = self.packed.as_chunks::<GROUP>().0;
        let group_of = |group: usize| &packed[(first / GROUP + group) * (1 + self.size * run)..];
        let mut sums = [[V::splat(simd, 0.0); PIXELS]; GROUPS];
        for (group, sums) in sums.iter_mut().enumerate() {
            *sums = [V::from_slice(simd, &group_of(group)[0][..V::LEN]); PIXELS];
        }
        for row in 0..self.size {
            let mut runs = [&input[..run]; PIXELS];
            for (values, corner) in runs.iter_mut().zip(block.corners) {
                *values = &input[corner + row * self.pitch()..][..run];
            }
            let weights = |group: usize| &group_of(group)[1 + row * run..][..run];
            for (at, (first, last)) in (0..run).zip(weights(0).iter().zip(weights(GROUPS - 1))) {
                let weights = [V::from_slice(simd, &first[..V::LEN]), V::from_slice(simd, &last[..V::LEN])];
                for pixel in 0..PIXELS {
                    for group in 0..GROUPS {
                        sums[group][pixel] = weights[group].mul_add(runs[pixel][at], sums[group][pixel]);
                    }
                }
            }
        }
        for (group, sums) in sums.into_iter().enumerate() {
            let channel = first + group * V::LEN;
            let stored = (self.output[2] - channel).min(V::LEN);
            for (sum, place) in sums.into_iter().zip(block.places) {
                let values = self.activation.apply(sum);
                let out = &mut output[place + channel..];
                // A copy of unknown length is a call, so the usual lengths are spelled out.
                match stored {
                    _ if stored == V::LEN => values.store_slice(&mut out[..V::LEN]),
                    8 => out[..8].copy_from_slice(&values.as_slice()[..8]),
                    _ => out[..stored].copy_from_slice(&values.as_slice()[..stored]),
                }
            }
        }
        GROUPS * V::LEN
    }

    #[inline(always)]
    fn depthwise<S: Simd, const SIZE: usize, const STRIDE: usize>(&self, simd: S, input: &[f32], output: Rows) {
        if S::f32s::LEN == 16 && self.input[2].is_multiple_of(16) {
            self.depthwise_lanes::<S, f32x16<S>, 16, SIZE, STRIDE>(simd, input, output);
        } else {
            self.depthwise_lanes::<S, f32x8<S>, 8, SIZE, STRIDE>(simd, input, output);
        }
    }

    #[inline(always)]
    fn depthwise_lanes<S, V, const LANES: usize, const SIZE: usize, const STRIDE: usize>(
        &self,
        simd: S,
        input: &[f32],
        output: Rows,
    ) where
        S: Simd,
        V: SimdFloat<S, Element = f32>,
    {
        let input = input.as_chunks::<LANES>().0;
        let packed = self.packed.as_chunks::<LANES>().0;
        let groups = self.input[2] / LANES;
        let pitch = self.pitch() / LANES;
        for y in 0..output.count {
            let out_row = &mut output.values[y * output.pitch..].as_chunks_mut::<LANES>().0[..self.output[1] * groups];
            for group in 0..groups {
                let bias = V::from_slice(simd, &packed[group]);
                let mut weights = [[bias; SIZE]; SIZE];
                for (tap, weight) in weights.as_flattened_mut().iter_mut().enumerate() {
                    *weight = V::from_slice(simd, &packed[(1 + tap) * groups + group]);
                }
                for (block, pixels) in out_row.chunks_mut(DEPTHWISE_PIXELS * groups).enumerate() {
                    let corner = STRIDE * (y * pitch + block * DEPTHWISE_PIXELS * groups) + group;
                    let mut sums = [bias; DEPTHWISE_PIXELS];
                    for (row, weights) in weights.iter().enumerate() {
                        let values = &input[corner + row * pitch..];
                        let mut window = [bias; DEPTHWISE_WINDOW];
                        for (x, value) in window[..(DEPTHWISE_PIXELS - 1) * STRIDE + SIZE].iter_mut().enumerate() {
                            *value = V::from_slice(simd, &values[x * groups]);
                        }
                        for (tap, &weight) in weights.iter().enumerate() {
                            for (pixel, sum) in sums.iter_mut().enumerate() {
                                *sum = window[pixel * STRIDE + tap].mul_add(weight, *sum);
                            }
                        }
                    }
                    for (pixel, sum) in sums.into_iter().enumerate() {
                        if let Some(out) = pixels.get_mut(pixel * groups + group) {
                            self.activation.apply(sum).store_slice(out);
                        }
                    }
                }
            }
        }
    }
}
