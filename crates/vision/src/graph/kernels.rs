//! Convolutions on pictures whose channels come last, with the bias and activation in the same pass.

use fearless_simd::{Level, dispatch, f32x8, f32x16, prelude::*};

/// Output pixels that are summed in registers together.
const DENSE_PIXELS: usize = 6;
const DEPTHWISE_PIXELS: usize = 4;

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
    input: Shape,
    pub output: Shape,
    size: usize,
    stride: usize,
    depthwise: bool,
    /// For each group of output channels: its bias, then its weights in the order that they are used.
    packed: Vec<f32>,
    pub activation: Activation,
}

/// Dense output channels go 16 at a time; the last few, and depthwise ones, 8.
fn groups(channels: usize, depthwise: bool) -> impl Iterator<Item = (usize, usize)> {
    let wide = if depthwise { 0 } else { channels / 16 * 16 };
    (0..wide).step_by(16).map(|first| (first, 16)).chain((wide..channels).step_by(8).map(|first| (first, 8)))
}

impl Convolution {
    /// `weights` are in ONNX's order. None for a kind of convolution that has no kernel here.
    pub fn new(input: Shape, shape: [usize; 4], weights: &[f32], bias: &[f32], stride: usize) -> Option<Self> {
        let [channels, inputs, size, _] = shape;
        let depthwise = inputs != input[2];
        let fits = !depthwise || (inputs == 1 && channels == input[2] && channels % 8 == 0 && size > 1);
        if !fits || shape[3] != size || !matches!((size, stride), (1 | 3 | 5, 1 | 2)) || weights.is_empty() {
            return None;
        }
        let taps = size * size;
        let mut packed = Vec::with_capacity(weights.len() + 16 * channels);
        for (first, lanes) in groups(channels, depthwise) {
            packed.extend((first..first + lanes).map(|channel| bias.get(channel).unwrap_or(&0.0)));
            for at in (0..taps).flat_map(|tap| (0..inputs).map(move |input| input * taps + tap)) {
                let weight = |channel: usize| weights.get(channel * inputs * taps + at).unwrap_or(&0.0);
                packed.extend((first..first + lanes).map(weight));
            }
        }
        let output = [input[0].div_ceil(stride), input[1].div_ceil(stride), channels];
        Some(Self { input, output, size, stride, depthwise, packed, activation: Activation::None })
    }

    pub fn run(&self, input: &[f32], output: &mut [f32]) {
        let level = Level::new();
        match (self.depthwise, self.size, self.stride) {
            (false, ..) => dispatch!(level, simd => self.dense(simd, input, output)),
            (true, 3, 1) => dispatch!(level, simd => self.depthwise::<_, 3, 1>(simd, input, output)),
            (true, 3, _) => dispatch!(level, simd => self.depthwise::<_, 3, 2>(simd, input, output)),
            (true, _, 1) => dispatch!(level, simd => self.depthwise::<_, 5, 1>(simd, input, output)),
            (true, ..) => dispatch!(level, simd => self.depthwise::<_, 5, 2>(simd, input, output)),
        }
    }

    fn padded(&self, input: &[f32]) -> Vec<f32> {
        let row = self.input[1] * self.input[2];
        let edge = self.size / 2 * self.input[2];
        let pitch = row + 2 * edge;
        let rows = self.input[0] + self.size - 1;
        let mut padded = Vec::with_capacity(rows * pitch);
        for (index, values) in input.chunks_exact(row).enumerate() {
            padded.resize((index + self.size / 2) * pitch + edge, 0.0);
            padded.extend_from_slice(values);
        }
        padded.resize(rows * pitch, 0.0);
        padded
    }

    #[inline(always)]
    fn dense<S: Simd>(&self, simd: S, input: &[f32], output: &mut [f32]) {
        let padded = (self.size > 1).then(|| self.padded(input));
        let input = padded.as_deref().unwrap_or(input);
        let [height, width, channels] = self.output;
        let pitch = (self.input[1] + self.size - 1) * self.input[2];
        let mut x = 0;
        let mut y = 0;
        for pixels in output.chunks_mut(DENSE_PIXELS * channels) {
            // Past the last pixel, the last row is summed again and not stored.
            let mut corners = [0; DENSE_PIXELS];
            for corner in &mut corners {
                *corner = self.stride * (y * pitch + x * self.input[2]);
                (x, y) = if x + 1 < width { (x + 1, y) } else { (0, (y + 1).min(height - 1)) };
            }
            let mut first = 0;
            let group_length = 1 + self.size * self.size * self.input[2];
            while first < channels {
                let packed = &self.packed[first * group_length..];
                let out = &mut pixels[first..];
                first += match channels - first {
                    // Only the widest registers can hold the sums of two groups.
                    32.. if S::f32s::LEN == 16 => {
                        self.dense_groups::<S, f32x16<S>, 2>(simd, input, corners, packed, out, 16)
                    }
                    16.. => self.dense_groups::<S, f32x16<S>, 1>(simd, input, corners, packed, out, 16),
                    left => self.dense_groups::<S, f32x8<S>, 1>(simd, input, corners, packed, out, left.min(8)),
                };
            }
        }
    }

    /// Stores `stored` channels of each group, and returns the number of channels done.
    #[inline(always)]
    fn dense_groups<S: Simd, V: SimdFloat<S, Element = f32>, const GROUPS: usize>(
        &self,
        simd: S,
        input: &[f32],
        corners: [usize; DENSE_PIXELS],
        packed: &[f32],
        output: &mut [f32],
        stored: usize,
    ) -> usize {
        // One row of the kernel covers an unbroken run of the input.
        let run = self.size * self.input[2];
        let pitch = (self.input[1] + self.size - 1) * self.input[2];
        let groups: [_; GROUPS] = std::array::from_fn(|group| &packed[group * (1 + self.size * run) * V::LEN..]);
        let mut sums = [[V::from_slice(simd, &packed[..V::LEN]); DENSE_PIXELS]; GROUPS];
        for group in 1..GROUPS {
            sums[group] = [V::from_slice(simd, &groups[group][..V::LEN]); DENSE_PIXELS];
        }
        for row in 0..self.size {
            let mut runs = [&input[..run]; DENSE_PIXELS];
            for pixel in 0..DENSE_PIXELS {
                runs[pixel] = &input[corners[pixel] + row * pitch..][..run];
            }
            let weights = |group: usize| groups[group][(1 + row * run) * V::LEN..].chunks_exact(V::LEN);
            for (at, (first, last)) in (0..run).zip(weights(0).zip(weights(GROUPS - 1))) {
                let weights = [V::from_slice(simd, first), V::from_slice(simd, last)];
                for pixel in 0..DENSE_PIXELS {
                    for group in 0..GROUPS {
                        sums[group][pixel] = weights[group].mul_add(runs[pixel][at], sums[group][pixel]);
                    }
                }
            }
        }
        for (group, sums) in sums.into_iter().enumerate() {
            for (pixel, sum) in sums.into_iter().enumerate() {
                let start = pixel * self.output[2] + group * V::LEN;
                if let Some(out) = output.get_mut(start..start + stored) {
                    match self.activation.apply(sum) {
                        values if stored == V::LEN => values.store_slice(out),
                        values => out.copy_from_slice(&values.as_slice()[..stored]),
                    }
                }
            }
        }
        GROUPS * stored
    }

    #[inline(always)]
    fn depthwise<S: Simd, const SIZE: usize, const STRIDE: usize>(&self, simd: S, input: &[f32], output: &mut [f32]) {
        const WIDEST: usize = (DEPTHWISE_PIXELS - 1) * 2 + 5;
        let input = input.as_chunks::<8>().0;
        let packed = self.packed.as_chunks::<8>().0;
        let groups = self.input[2] / 8;
        let (zero, pitch) = ([0.0; 8], self.input[1] * groups);
        for (y, out_row) in output.as_chunks_mut::<8>().0.chunks_exact_mut(self.output[1] * groups).enumerate() {
            let mut rows = [&input[..0]; SIZE];
            for (tap, row) in rows.iter_mut().enumerate() {
                let top = (y * STRIDE + tap).checked_sub(SIZE / 2);
                *row = top.and_then(|top| input.get(top * pitch..(top + 1) * pitch)).unwrap_or_default();
            }
            for (block, pixels) in out_row.chunks_mut(DEPTHWISE_PIXELS * groups).enumerate() {
                // Left of the picture this wraps round, so the bounds check is also the padding.
                let left = (block * DEPTHWISE_PIXELS * STRIDE * groups).wrapping_sub(SIZE / 2 * groups);
                for (group, weights) in packed.chunks_exact(1 + SIZE * SIZE).enumerate() {
                    let mut sums = [f32x8::load_array_ref(simd, &weights[0]); DEPTHWISE_PIXELS];
                    for (row, weights) in rows.iter().zip(weights[1..].as_chunks::<SIZE>().0) {
                        let mut window = [f32x8::splat(simd, 0.0); WIDEST];
                        for (x, value) in window[..(DEPTHWISE_PIXELS - 1) * STRIDE + SIZE].iter_mut().enumerate() {
                            let at = left.wrapping_add(x * groups + group);
                            *value = f32x8::load_array_ref(simd, row.get(at).unwrap_or(&zero));
                        }
                        for (tap, weight) in weights.iter().enumerate() {
                            let weight = f32x8::load_array_ref(simd, weight);
                            for pixel in 0..DEPTHWISE_PIXELS {
                                sums[pixel] = window[pixel * STRIDE + tap].mul_add(weight, sums[pixel]);
                            }
                        }
                    }
                    for (pixel, sum) in sums.into_iter().enumerate() {
                        if let Some(out) = pixels.get_mut(pixel * groups + group) {
                            self.activation.apply(sum).store_array(out);
                        }
                    }
                }
            }
        }
    }
}
