//! The bridge from CPU kernels to Burn's tensors and its automatic differentiation.

use std::fmt;
use std::sync::Arc;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::{Autodiff, Flex};
use burn::tensor::{Device, Tensor, TensorData};

use textassay_kernels::view::View;

/// A contiguous f32 matrix in the CPU's memory. Clones share their values.
#[derive(Clone)]
pub struct Dense(FlexTensor);

impl Dense {
    pub fn new(values: Vec<f32>, columns: usize) -> Self {
        let shape = [values.len() / columns, columns];
        Self(FlexTensor::from_data(TensorData::new(values, shape)))
    }

    /// The values of `tensor`, copied only if they are elsewhere or out of order.
    pub fn of(tensor: Tensor<2>) -> Self {
        let tensor = tensor.without_autodiff().to_device(&Device::flex());
        Self::contiguous(tensor.try_into_primitive::<Flex>().expect("the tensor is on the CPU"))
    }

    fn contiguous(tensor: FlexTensor) -> Self {
        let whole =
            tensor.as_slice::<f32>().is_some_and(|x| size_of_val(x) == tensor.bytes().len());
        Self(if whole { tensor } else { FlexTensor::from_data(tensor.into_data()) })
    }

    pub fn values(&self) -> &[f32] {
        self.0.storage()
    }

    /// The values, copied first if they are shared.
    pub fn values_mut(&mut self) -> &mut [f32] {
        self.0.storage_mut()
    }

    pub fn columns(&self) -> usize {
        self.0.layout().shape()[1]
    }

    pub fn view(&self) -> View<'_> {
        View::new(self.values(), self.columns())
    }

    pub fn into_tensor(self) -> Tensor<2> {
        Tensor::from_primitive::<Flex>(self.0)
    }
}

/// Runs a CPU kernel as one node of Burn's graph.
///
/// `forward` returns the output and the backward pass. That is given the output's gradient and
/// which inputs need theirs, and is dropped at once if none does.
pub fn fused<const N: usize, B>(
    inputs: [Tensor<2>; N],
    forward: impl FnOnce([Dense; N]) -> (Dense, B),
) -> Tensor<2>
where
    B: Fn(Dense, [bool; N]) -> [Option<Dense>; N] + Send + Sync + 'static,
{
    let (output, backward) = forward(inputs.clone().map(Dense::of));
    if !inputs.iter().any(Tensor::is_tracked) {
        return output.into_tensor();
    }
    let nodes = inputs.map(|input| {
        let input = input.autodiff().try_into_primitive::<Autodiff<Flex>>();
        input.expect("fused kernels are given CPU tensors").node()
    });
    let output = match Node.prepare::<NoCheckpointing>(nodes).compute_bound().stateful() {
        OpsKind::Tracked(node) => node.finish(Pullback(Arc::new(backward)), output.0),
        OpsKind::UnTracked(node) => node.finish(output.0),
    };
    Tensor::from_primitive::<Autodiff<Flex>>(output)
}

type BackwardPass<const N: usize> = dyn Fn(Dense, [bool; N]) -> [Option<Dense>; N] + Send + Sync;

#[derive(Clone)]
struct Pullback<const N: usize>(Arc<BackwardPass<N>>);

impl<const N: usize> fmt::Debug for Pullback<N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a fused backward pass")
    }
}

#[derive(Debug)]
struct Node;

impl<const N: usize> Backward<Flex, N> for Node {
    type State = Pullback<N>;

    fn backward(self, ops: Ops<Pullback<N>, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let gradient = Dense::contiguous(gradients.consume::<Flex>(&ops.node));
        let found = ops.state.0(gradient, ops.parents.each_ref().map(Option::is_some));
        for (parent, gradient) in ops.parents.into_iter().zip(found) {
            if let (Some(parent), Some(gradient)) = (parent, gradient) {
                gradients.register::<Flex>(parent.id, gradient.0);
            }
        }
    }
}
