//! Builds a tract model from an ONNX graph with our own operators in place of tract's.
//!
//! tract turns a convolution into a matrix product, and for layers as narrow as ours spends more on
//! packing and storing than on multiplying. docs/performance.md has the figures.

use super::kernels::{Activation, Convolution, Shape};
use super::layer::{Layer, Operation};
use super::values;
use std::collections::HashMap;
use tract_onnx::data_resolver::FopenDataResolver;
use tract_onnx::pb::{GraphProto, NodeProto, tensor_shape_proto::dimension, type_proto};
use tract_onnx::prelude::*;

/// None unless the graph is made of the layers that `orchardtrain` writes for a trunk or mask head.
pub(super) fn fused(graph: &GraphProto) -> Option<TypedModel> {
    let mut builder =
        Builder { graph, model: TypedModel::default(), constants: HashMap::new(), pictures: HashMap::new() };
    for stored in &graph.initializer {
        let tensor = tract_onnx::tensor::load_tensor(&FopenDataResolver, stored, None).ok()?;
        builder.constants.insert(&stored.name, tensor.cast_to::<f32>().ok()?.into_owned());
    }
    let [input] = &graph.input[..] else { return None };
    let type_proto::Value::TensorType(kind) = input.r#type.as_ref()?.value.as_ref()?;
    let sizes = kind.shape.as_ref()?.dim.iter().map(|size| match size.value {
        Some(dimension::Value::DimValue(size @ 1..=4096)) => Some(size as usize),
        _ => None,
    });
    let [1, height, width, channels] = sizes.collect::<Option<Vec<_>>>()?[..] else { return None };
    let outlet = builder.model.add_source(&input.name, f32::fact([1, height, width, channels])).ok()?;
    builder.pictures.insert(&input.name, Picture { outlet, shape: [height, width, channels], transposed: false });

    graph.node.iter().try_for_each(|node| builder.add(node))?;
    let outlet = |name: &str| builder.pictures.get(name).filter(|picture| !picture.transposed).map(|p| p.outlet);
    builder.model.outputs = graph.output.iter().map(|output| outlet(&output.name)).collect::<Option<_>>()?;
    Some(builder.model)
}

#[derive(Clone, Copy)]
struct Picture {
    outlet: OutletId,
    shape: Shape,
    /// ONNX sees it with its channels first. In memory they stay last.
    transposed: bool,
}

struct Builder<'a> {
    graph: &'a GraphProto,
    model: TypedModel,
    constants: HashMap<&'a str, Tensor>,
    pictures: HashMap<&'a str, Picture>,
}

fn numbers<'a>(node: &'a NodeProto, attribute: &str) -> &'a [i64] {
    node.get_attr_slice(attribute).unwrap_or_default()
}

impl<'a> Builder<'a> {
    fn add(&mut self, node: &'a NodeProto) -> Option<()> {
        let name = node.output.first()?;
        let Some(&input) = self.pictures.get(node.input.first()?.as_str()) else {
            let constant = self.dequantized(node)?;
            self.constants.insert(name, constant);
            return Some(());
        };
        let picture = match (node.op_type.as_str(), input.transposed) {
            ("Transpose", false) if numbers(node, "perm") == [0, 3, 1, 2] => Picture { transposed: true, ..input },
            ("Transpose", true) if numbers(node, "perm") == [0, 2, 3, 1] => Picture { transposed: false, ..input },
            ("Relu", _) => self.activate(node, input, Activation::Relu)?,
            ("HardSwish", _) => self.activate(node, input, Activation::HardSwish)?,
            ("HardSigmoid", _) if node.get_attr("alpha").ok() == Some(1.0f32 / 6.0) => {
                self.activate(node, input, Activation::HardSigmoid)?
            }
            ("Conv", true) => self.convolve(node, input)?,
            (_, true) => self.wire(node, input)?,
            _ => return None,
        };
        self.pictures.insert(name, picture);
        Some(())
    }

    fn constant(&self, node: &NodeProto, input: usize) -> Option<&Tensor> {
        self.constants.get(node.input.get(input)?.as_str())
    }

    fn dequantized(&mut self, node: &NodeProto) -> Option<Tensor> {
        let mut weights = self.constant(node, 0)?.clone();
        if node.op_type != "Cast" {
            let scales = self.constant(node, 1).filter(|_| node.op_type == "Mul")?;
            let count = *weights.shape().first().filter(|&&count| count > 0 && count == scales.len())?;
            let row = (weights.len() / count).max(1);
            for (row, scale) in super::values_mut(&mut weights).ok()?.chunks_mut(row).zip(values(scales).ok()?) {
                row.iter_mut().for_each(|weight| *weight *= scale);
            }
        }
        Some(weights)
    }

    /// The convolutions that make a node's input, if nothing else reads it.
    fn chain_before(&mut self, node: &NodeProto, input: Picture) -> Option<&mut Vec<Convolution>> {
        let readers = self.graph.node.iter().filter(|other| other.input.contains(&node.input[0])).count();
        match &mut self.model.node_mut(input.outlet.node).op_as_mut::<Layer>()?.operation {
            Operation::Convolve(layers) if readers == 1 => Some(layers),
            _ => None,
        }
    }

    /// Makes the activation part of the convolution before it.
    fn activate(&mut self, node: &NodeProto, input: Picture, activation: Activation) -> Option<Picture> {
        let last = self.chain_before(node, input)?.last_mut().filter(|last| last.activation == Activation::None)?;
        last.activation = activation;
        Some(input)
    }

    /// Adds a convolution to the chain before it, or starts one.
    fn convolve(&mut self, node: &NodeProto, input: Picture) -> Option<Picture> {
        let convolution = self.convolution(node, input.shape)?;
        let shape = convolution.output;
        let Some(chain) = self.chain_before(node, input) else {
            return self.append(
                node,
                Layer { operation: Operation::Convolve(vec![convolution]), output: shape },
                &[input],
            );
        };
        chain.push(convolution);
        let extended = self.model.node_mut(input.outlet.node);
        let layer = extended.op_as_mut::<Layer>()?;
        layer.output = shape;
        extended.outputs[0].fact = layer.fact();
        Some(Picture { shape, ..input })
    }

    fn append(&mut self, node: &NodeProto, layer: Layer, operands: &[Picture]) -> Option<Picture> {
        let shape = layer.output;
        let outlets: Vec<_> = operands.iter().map(|operand| operand.outlet).collect();
        let outlet = self.model.wire_node(&node.output[0], layer, &outlets).ok()?[0];
        Some(Picture { outlet, shape, transposed: true })
    }

    fn wire(&mut self, node: &NodeProto, input: Picture) -> Option<Picture> {
        let mut operands = vec![input];
        let [height, width, channels] = input.shape;
        let other = node.input.get(1).and_then(|name| self.pictures.get(name.as_str())).filter(|p| p.transposed);
        let last = self.constant(node, node.input.len() - 1).map_or(Some(&[][..]), |last| values(last).ok())?;
        operands.extend(other);
        let (operation, output) = match (node.op_type.as_str(), other.map(|other| other.shape), last) {
            ("Add", Some(shape), _) if shape == input.shape => (Operation::Add, shape),
            ("Mul", Some(shape), _) if shape == [1, 1, channels] => (Operation::Gate, input.shape),
            ("Mul", Some(shape), _) if input.shape == [1, 1, shape[2]] => {
                operands.reverse();
                (Operation::Gate, shape)
            }
            ("Mul", None, &[times]) => (Operation::Scale(times, 0.0), input.shape),
            ("Sub", None, &[minus]) => (Operation::Scale(1.0, -minus), input.shape),
            ("ReduceMean", None, [2.0, 3.0] | [-1.0, -2.0]) => (Operation::Mean, [1, 1, channels]),
            ("Resize", None, [1.0, 1.0, 2.0, 2.0]) if node.get_attr("mode").ok() == Some("nearest") => {
                (Operation::Double, [2 * height, 2 * width, channels])
            }
            _ => return None,
        };
        self.append(node, Layer { operation, output }, &operands)
    }

    fn convolution(&self, node: &NodeProto, input: Shape) -> Option<Convolution> {
        let weights = self.constant(node, 1)?;
        let shape: [usize; 4] = weights.shape().try_into().ok()?;
        let bias = self.constant(node, 2).map_or(Some(&[][..]), |bias| values(bias).ok())?;
        let &[stride, across] = numbers(node, "strides") else { return None };
        let plain = stride == across
            && numbers(node, "pads") == [shape[2] as i64 / 2; 4]
            && numbers(node, "dilations").iter().all(|&dilation| dilation == 1);
        Convolution::new(input, shape, values(weights).ok()?, bias, stride as usize).filter(|_| plain)
    }
}
