//! The bridge from kernels to Burn's tensors and its automatic differentiation.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, DispatchKindConversion, DispatchTensor, Flex};
use burn::tensor::{Device, FloatDType, Tensor, TensorData};

use textassay_kernels::view::View;

/// A contiguous matrix, as one device's kernels take it.
pub trait Storage: Clone + Send + Sync + 'static {
    type Backend: Backend;

    fn of(tensor: Tensor<2>) -> Self;
    fn into_tensor(self) -> Tensor<2>;
    fn from_primitive(tensor: FloatTensor<Self::Backend>) -> Self;
    fn into_primitive(self) -> FloatTensor<Self::Backend>;
}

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
        let tensor = tensor.without_autodiff().cast(FloatDType::F32).to_device(&Device::flex());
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

/// `x`, laid out once and for all as the CPU's kernels read it. One in a graph or on a GPU stays as it is.
pub fn contiguous(x: Tensor<2>) -> Tensor<2> {
    if x.is_tracked() || x.device() != Device::flex() { x } else { Dense::of(x).into_tensor() }
}

impl Storage for Dense {
    type Backend = Flex;

    fn of(tensor: Tensor<2>) -> Self {
        Self::of(tensor)
    }

    fn into_tensor(self) -> Tensor<2> {
        self.into_tensor()
    }

    fn from_primitive(tensor: FlexTensor) -> Self {
        Self::contiguous(tensor)
    }

    fn into_primitive(self) -> FlexTensor {
        self.0
    }
}

/// Runs a kernel as one node of Burn's graph.
///
/// `forward` returns the output and the backward pass. That is given the output's gradient and
/// which inputs need theirs, and is dropped at once if none does.
pub fn fused<S: Storage, const N: usize, B>(
    inputs: [Tensor<2>; N],
    forward: impl FnOnce([S; N]) -> (S, B),
) -> Tensor<2>
where
    B: Fn(S, [bool; N]) -> [Option<S>; N] + Send + Sync + 'static,
    DispatchTensor: DispatchKindConversion<Autodiff<S::Backend>>,
{
    let (output, backward) = forward(inputs.clone().map(S::of));
    if !inputs.iter().any(Tensor::is_tracked) {
        return output.into_tensor();
    }
    let nodes = inputs.map(|input| {
        let input = input.autodiff().try_into_primitive::<Autodiff<S::Backend>>();
        input.expect("a kernel is given tensors of its own device").node()
    });
    let (output, node) = (output.into_primitive(), Node::<S>(PhantomData));
    let output = match node.prepare::<NoCheckpointing>(nodes).compute_bound().stateful() {
        OpsKind::Tracked(node) => node.finish(Pullback(Arc::new(backward)), output),
        OpsKind::UnTracked(node) => node.finish(output),
    };
    Tensor::from_primitive::<Autodiff<S::Backend>>(output)
}

type BackwardPass<S, const N: usize> = dyn Fn(S, [bool; N]) -> [Option<S>; N] + Send + Sync;

#[derive(Clone)]
struct Pullback<S, const N: usize>(Arc<BackwardPass<S, N>>);

impl<S, const N: usize> fmt::Debug for Pullback<S, N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a fused backward pass")
    }
}

struct Node<S>(PhantomData<S>);

impl<S> fmt::Debug for Node<S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a fused kernel")
    }
}

impl<S: Storage, const N: usize> Backward<S::Backend, N> for Node<S> {
    type State = Pullback<S, N>;

    fn backward(self, ops: Ops<Self::State, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let gradient = S::from_primitive(gradients.consume::<S::Backend>(&ops.node));
        let found = ops.state.0(gradient, ops.parents.each_ref().map(Option::is_some));
        for (parent, gradient) in ops.parents.into_iter().zip(found) {
            if let (Some(parent), Some(gradient)) = (parent, gradient) {
                gradients.register::<S::Backend>(parent.id, gradient.into_primitive());
            }
        }
    }
}
