//! Multi-head attention. A form that a device has no kernel for runs in plain Burn.

mod plain;

use std::sync::Arc;

use burn::tensor::{FloatDType, Tensor};
pub use textassay_kernels::attention::Sight;
use textassay_kernels::attention::{self as kernel, Absorbed, Asking};
use textassay_kernels::dot::{Dot, PairDot};

use super::fused::{Dense, fused};
use super::linear::kept;
use super::{Activation, Kernels, Linear, Mask, Packing};

/// What a score gains by its key's offset from the query. Offset 0 is in the middle of a table.
#[derive(Clone)]
pub enum Bias<T = Tensor<2>> {
    None,
    /// `[heads, offsets]`.
    Offsets(T),
    /// DeBERTa's: the query's product with a key for the offset, and the key's with a query for it.
    /// `rows` has the row of those for each offset, and never rises.
    Disentangled {
        keys: Option<T>,
        queries: Option<T>,
        rows: Arc<[usize]>,
    },
}

impl Bias {
    fn is_tracked(&self) -> bool {
        match self {
            Self::None => false,
            Self::Offsets(offsets) => offsets.is_tracked(),
            Self::Disentangled { keys, queries, .. } => {
                keys.iter().chain(queries).any(Tensor::is_tracked)
            }
        }
    }
}

/// How queries weigh keys.
#[derive(Clone)]
pub struct Attention<T = Tensor<2>> {
    pub heads: usize,
    /// The heads of the keys and values. Fewer are each shared by a group of the queries'.
    pub key_heads: usize,
    /// The length of a head.
    pub size: usize,
    /// What each product of a query and a key is multiplied by.
    pub scale: f32,
    pub sight: Sight,
    pub bias: Bias<T>,
    /// Dropout of the weights.
    pub mask: Option<Mask>,
}

impl Attention {
    /// The usual form, in which every query sees every key of its sequence.
    pub fn new(heads: usize, size: usize) -> Self {
        let (scale, sight) = ((size as f32).sqrt().recip(), Sight::ALL);
        Self { heads, key_heads: heads, size, scale, sight, bias: Bias::None, mask: None }
    }

    /// Of each sequence to itself, where `layer` makes a query, a key and a value of each state.
    pub fn projected(
        &self,
        layer: &Linear,
        states: Tensor<2>,
        packing: &Packing,
        kernels: Kernels,
    ) -> Tensor<2> {
        let is_plain = matches!(self.bias, Bias::None)
            && self.sight == Sight::ALL
            && self.heads == self.key_heads;
        if kernels == Kernels::Int8 && is_plain && packing.keeps_one() {
            return self.absorbed(
                layer,
                packing.kept(states.clone()),
                states,
                &packing.among_kept(),
            );
        }
        self.within(layer.forward(states, Activation::Identity, kernels), packing, kernels)
    }

    /// The usual form in int8, for a few queries, with no key or value computed. `layer` would
    /// make those of `states`. If it makes queries too, it makes them of `asking`.
    pub fn absorbed(
        &self,
        layer: &Linear,
        asking: Tensor<2>,
        states: Tensor<2>,
        packing: &Packing,
    ) -> Tensor<2> {
        let (&Self { heads, size, scale, .. }, weight) = (self, &layer.weight);
        let make = || weight.convert(|weight| Absorbed::new(weight, heads, size, Dot::best()));
        let [asking, states, bias] = [asking, states, layer.bias.value()].map(Dense::of);
        let inputs = [asking.view(), states.view()];
        let output = kept(&weight.forms.absorbed, make).forward(
            inputs,
            &packing.sequences,
            bias.values(),
            scale,
        );
        Dense::new(output, heads * size).into_tensor()
    }

    /// Of each sequence to itself. The rows of `x` are a query, a key and a value.
    pub fn within(&self, x: Tensor<2>, packing: &Packing, kernels: Kernels) -> Tensor<2> {
        let has_backward = self.heads == self.key_heads
            && match &self.bias {
                Bias::None => self.sight == Sight::ALL || !kernels.is_gpu(),
                Bias::Offsets(offsets) => !offsets.is_tracked() && !kernels.is_gpu(),
                Bias::Disentangled { .. } => false,
            };
        if !x.is_tracked() || !has_backward {
            // It is used twice, and its gradients must be added in f32.
            let x = if x.is_tracked() { x.cast(FloatDType::F32) } else { x };
            return self.across(x.clone(), x, packing, kernels);
        }
        #[cfg(feature = "gpu")]
        if let Kernels::Gpu(float) = kernels {
            return super::on_gpu::tracked_attention(self, x.cast(float), packing);
        }
        let (rule, sequences) = (self.on_cpu(), packing.sequences.clone());
        fused([x], |[x]: [Dense; 1]| {
            let output = rule.kernel(&x, &x, &sequences).forward();
            (Dense::new(output, x.columns() / 3), move |gradient: Dense, _| {
                let found = rule.kernel(&x, &x, &sequences).backward(gradient.view());
                [Some(Dense::new(found, x.columns()))]
            })
        })
    }

    /// A row for each query that asks. The rows of `queries` begin with one, and those of `memory`
    /// end with a key and a value.
    pub fn across(
        &self,
        queries: Tensor<2>,
        memory: Tensor<2>,
        packing: &Packing,
        kernels: Kernels,
    ) -> Tensor<2> {
        let is_tracked = queries.is_tracked() || memory.is_tracked() || self.bias.is_tracked();
        let has_kernel = match self.bias {
            Bias::None => true,
            Bias::Offsets(_) => self.sight == Sight::ALL || !kernels.is_gpu(),
            Bias::Disentangled { .. } => !kernels.is_gpu(),
        };
        if is_tracked || !has_kernel {
            return self.plain(queries, memory, &packing.sequences, kernels);
        }
        #[cfg(feature = "gpu")]
        if let Kernels::Gpu(float) = kernels {
            return super::on_gpu::attention(self, [queries, memory], packing, float);
        }
        let (queries, memory) = (Dense::of(queries), Dense::of(memory));
        let (rule, dot) = (self.on_cpu(), PairDot::fast().filter(|_| kernels == Kernels::Int8));
        let exact = rule.kernel(&queries, &memory, &packing.sequences);
        let output = kernel::Attention { dot, ..exact }.forward();
        Dense::new(output, self.heads * self.size).into_tensor()
    }

    fn on_cpu(&self) -> Attention<Dense> {
        let Self { heads, key_heads, size, scale, sight, bias, mask } = self.clone();
        let bias = match bias {
            Bias::None => Bias::None,
            Bias::Offsets(offsets) => Bias::Offsets(Dense::of(offsets)),
            Bias::Disentangled { keys, queries, rows } => Bias::Disentangled {
                keys: keys.map(Dense::of),
                queries: queries.map(Dense::of),
                rows,
            },
        };
        Attention { heads, key_heads, size, scale, sight, bias, mask }
    }
}

impl Attention<Dense> {
    fn kernel<'a>(
        &'a self,
        queries: &'a Dense,
        memory: &'a Dense,
        sequences: &'a [Asking],
    ) -> kernel::Attention<'a> {
        let Self { heads, key_heads, size, scale, sight, mask, .. } = *self;
        let (queries, memory, width) = (queries.view(), memory.view(), key_heads * size);
        let [keys, values] = [2, 1].map(|parts| {
            let first = memory.columns - parts * width;
            memory.part(0..memory.rows, first..first + width)
        });
        let bias = match &self.bias {
            Bias::None => kernel::Bias::None,
            Bias::Offsets(offsets) => kernel::Bias::Offsets(offsets.view()),
            Bias::Disentangled { keys, queries, rows } => {
                let [keys, queries] = [keys, queries].map(|table| table.as_ref().map(Dense::view));
                kernel::Bias::Disentangled { keys, queries, rows }
            }
        };
        let queries = queries.part(0..queries.rows, 0..heads * size);
        let dot = None;
        kernel::Attention { queries, keys, values, sequences, heads, scale, sight, bias, mask, dot }
    }
}
