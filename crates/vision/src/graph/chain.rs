//! Convolutions that feed only each other, run a band of rows at a time so that what passes between them stays in
//! the processor's cache.

use super::kernels::{Convolution, Rows};

/// The most values in a band of any layer: 192 KB, which with its neighbour fits a Pi 3's second-level cache.
const BAND_VALUES: usize = 48 << 10;
/// With fewer rows, moving the ones that two bands share would cost more than the cache saves.
const LEAST_BAND_ROWS: usize = 4;

/// `layers` is not empty, and `input` and `output` have the shapes of its ends.
pub(super) fn run(layers: &[Convolution], input: &[f32], mut output: &mut [f32]) {
    let [height, width, channels] = layers[0].input;
    let values_a_row = layers.iter().map(|layer| layer.output.iter().product::<usize>() / height).max().unwrap_or(0);
    let band_rows = (BAND_VALUES / values_a_row.max(1)).max(LEAST_BAND_ROWS);
    let mut queues: Vec<Queue> = layers.iter().map(Queue::new).collect();

    let mut bands = input.chunks(band_rows * width * channels).peekable();
    while let Some(band) = bands.next() {
        queues[0].push_copy(band);
        for index in 0..queues.len() {
            let (queue, later) = queues[index..].split_first_mut().expect("the index is in range");
            if bands.peek().is_none() {
                queue.push_border();
            }
            let count = queue.ready();
            if let Some(next) = later.first_mut() {
                queue.convolve(next.push(count));
            } else {
                let pitch = queue.layer.output[1] * queue.layer.output[2];
                let (values, rest) = std::mem::take(&mut output).split_at_mut(count * pitch);
                queue.convolve(Rows { values, pitch, count });
                output = rest;
            }
        }
    }
}

/// The rows of a layer's input that it still needs, with the zeros around the picture.
struct Queue<'a> {
    layer: &'a Convolution,
    values: Vec<f32>,
    rows: usize,
}

impl<'a> Queue<'a> {
    fn new(layer: &'a Convolution) -> Self {
        Self { layer, values: Vec::new(), rows: layer.size / 2 }
    }

    /// Adds rows, and returns the part of them that is picture. Nothing ever writes to their ends.
    fn push(&mut self, count: usize) -> Rows<'_> {
        let pitch = self.layer.pitch();
        let start = self.rows * pitch + self.layer.size / 2 * self.layer.input[2];
        self.rows += count;
        // The border below the picture is allowed for at once, to spare a second allocation.
        let needed = (self.rows + self.layer.size / 2) * pitch + self.layer.overread();
        self.values.resize(self.values.len().max(needed), 0.0);
        Rows { values: &mut self.values[start..], pitch, count }
    }

    fn push_copy(&mut self, band: &[f32]) {
        let length = self.layer.input[1] * self.layer.input[2];
        let rows = self.push(band.len() / length);
        for (to, from) in rows.values.chunks_mut(rows.pitch).zip(band.chunks_exact(length)) {
            to[..length].copy_from_slice(from);
        }
    }

    fn push_border(&mut self) {
        let pitch = self.layer.pitch();
        let border = self.layer.size / 2;
        self.values[self.rows * pitch..][..border * pitch].fill(0.0);
        self.rows += border;
    }

    /// How many rows of output the rows so far give.
    fn ready(&self) -> usize {
        self.rows.checked_sub(self.layer.size).map_or(0, |spare| spare / self.layer.stride + 1)
    }

    /// Writes the rows that are ready, and forgets the input that no later row needs.
    fn convolve(&mut self, output: Rows) {
        let pitch = self.layer.pitch();
        let used = output.count * self.layer.stride;
        self.layer.run(&self.values, output);
        self.values.copy_within(used * pitch..self.rows * pitch, 0);
        self.rows -= used;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::kernels::Shape;
    use proptest::prelude::*;

    fn noise(count: usize) -> Vec<f32> {
        (0..count).map(|at| (at * at % 23) as f32 / 23.0 - 0.5).collect()
    }

    /// By the definition, one sum at a time.
    fn convolved(input: &[f32], [height, width, depth]: Shape, kernel: [usize; 4], stride: usize) -> Vec<f32> {
        let [channels, inputs, size, _] = kernel;
        let weights = noise(kernel.iter().product());
        let mut output = Vec::new();
        for y in (0..height).step_by(stride) {
            for x in (0..width).step_by(stride) {
                for (channel, mut sum) in noise(channels).into_iter().enumerate() {
                    let own = &weights[channel * inputs * size * size..][..inputs * size * size];
                    for (tap, weight) in own.iter().enumerate() {
                        let row = (y + tap / size % size).wrapping_sub(size / 2);
                        let column = (x + tap % size).wrapping_sub(size / 2);
                        let source = if inputs == depth { tap / (size * size) } else { channel };
                        if row < height && column < width {
                            sum += weight * input[(row * width + column) * depth + source];
                        }
                    }
                    output.push(sum);
                }
            }
        }
        output
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default()
        })]
        #[test]
        fn bands_give_what_the_definition_gives(
            height in 1usize..90, width in 1usize..70, hidden in 1usize..7, last in 1usize..42,
            size in prop::sample::select(&[3usize, 5][..]), stride in 1usize..3,
        ) {
            let hidden = 8 * hidden;
            let kernels = [([hidden, 3, 3, 3], 1), ([hidden, 1, size, size], stride), ([last, hidden, 1, 1], 1)];
            let input = noise(height * width * 3);
            let mut shape = [height, width, 3];
            let mut expected = input.clone();
            let mut layers = Vec::new();
            for (kernel, stride) in kernels {
                expected = convolved(&expected, shape, kernel, stride);
                let weights = noise(kernel.iter().product());
                let layer = Convolution::new(shape, kernel, &weights, &noise(kernel[0]), stride).unwrap();
                shape = layer.output;
                layers.push(layer);
            }
            let mut output = vec![f32::NAN; expected.len()];
            run(&layers, &input, &mut output);
            prop_assert!(output.iter().zip(&expected).all(|(ours, true_sum)| (ours - true_sum).abs() < 1e-3));
        }
    }
}
