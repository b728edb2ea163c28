//! Llama, Qwen 2 and Qwen 3: decoders with RMS norms, rotary positions, grouped attention and a gated
//! feed-forward block. Qwen 2 has biases in attention, and Qwen 3 normalises each head.

use burn::tensor::{FloatDType, Tensor};
use serde_json::{Value, json};
use textassay_core::{Result, ensure};

use super::rope::frequencies;
use crate::checkpoint::Config;
use crate::model::{Batch, Family, Head, Layout, Loader, Params, Pass, Pooling, Words};
use crate::ops::{Activation, Attention, Linear, Param, Rotary, Sight, add, gated, rms_norm};

#[derive(Clone)]
pub struct Llama {
    pub attention: Attention,
    frequencies: Vec<f32>,
    activation: Activation,
    epsilon: f32,
    attention_dropout: f32,
    pub embed_tokens: Words,
    layers: Vec<Layer>,
    norm: Param,
}

#[derive(Clone)]
struct Layer {
    input_layernorm: Param,
    q_proj: Linear,
    /// Keys and values side by side.
    kv_proj: Linear,
    /// For each head of the queries, and of the keys.
    head_norms: Option<[Param; 2]>,
    o_proj: Linear,
    post_attention_layernorm: Param,
    /// The gate and what it multiplies, side by side.
    gate_up_proj: Linear,
    down_proj: Linear,
}

impl Family for Llama {
    fn layout(_: &Config) -> Result<Layout> {
        let head = Head {
            pooling: Pooling::Last,
            hidden: None,
            dropout: 0.0,
            output: "score",
            has_bias: false,
        };
        Ok(Layout { is_causal: true, suits_int8: true, ..Layout::new(head) })
    }

    fn load(loader: &Loader) -> Result<Self> {
        let config @ &Config { width, inner_width, heads, .. } = loader.config;
        config.require("use_sliding_window", json!(false))?;
        config.require("is_causal", json!(true))?;
        config.require("partial_rotary_factor", json!(1.0))?;
        let key_heads = config.size("num_key_value_heads", Some(heads))?;
        ensure!(heads.is_multiple_of(key_heads), "{key_heads} heads of keys do not divide {heads}");
        let [is_qwen2, is_qwen3] = ["qwen2", "qwen3"].map(|name| config.model_type == name);
        let size = config.size("head_dim", Some(if is_qwen3 { 128 } else { width / heads }))?;
        let rope = config.or("rope_parameters", config.or("rope_scaling", Value::Null)?)?;
        let frequencies = frequencies(&rope, config.or("rope_theta", 10_000.0)?, size)?;
        let has_bias = !is_qwen2 && config.or("attention_bias", false)?;
        let mlp_bias = config.model_type == "llama" && config.or("mlp_bias", false)?;

        let layer = |loader: Loader, _| {
            let (attn, mlp) = (loader.at("self_attn"), loader.at("mlp"));
            let norms = || Ok([attn.weight("q_norm", &[size])?, attn.weight("k_norm", &[size])?]);
            Ok(Layer {
                input_layernorm: loader.weight("input_layernorm", &[width])?,
                q_proj: attn.linear(&["q_proj"], [heads * size, width], has_bias || is_qwen2)?,
                kv_proj: attn.linear(
                    &["k_proj", "v_proj"],
                    [key_heads * size, width],
                    has_bias || is_qwen2,
                )?,
                head_norms: is_qwen3.then::<Result<_>, _>(norms).transpose()?,
                o_proj: attn.linear(&["o_proj"], [width, heads * size], has_bias)?,
                post_attention_layernorm: loader.weight("post_attention_layernorm", &[width])?,
                gate_up_proj: mlp.linear(
                    &["gate_proj", "up_proj"],
                    [inner_width, width],
                    mlp_bias,
                )?,
                down_proj: mlp.linear(&["down_proj"], [width, inner_width], mlp_bias)?,
            })
        };
        Ok(Self {
            attention: Attention { key_heads, sight: Sight::CAUSAL, ..Attention::new(heads, size) },
            frequencies,
            activation: config.activation("hidden_act", "silu")?,
            epsilon: config.rate("rms_norm_eps", 1e-6)?,
            attention_dropout: config.rate("attention_dropout", 0.0)?,
            embed_tokens: loader.words("embed_tokens", width)?,
            layers: loader.layers("layers", config.layers, layer)?,
            norm: loader.weight("norm", &[width])?,
        })
    }

    fn params(&mut self) -> Params<'_> {
        let mut layers = Vec::from_iter(self.layers.iter_mut().map(Layer::params));
        layers.last_mut().expect("there is a layer").push(&mut self.norm);
        Params { words: &mut self.embed_tokens, embeddings: Vec::new(), layers }
    }

    fn forward(&self, batch: &Batch, pass: &mut Pass) -> Tensor<2> {
        let attend = |_, queries, memory, pass: &mut Pass| {
            let mask = pass.mask(self.attention_dropout);
            Attention { mask, ..self.attention.clone() }.across(
                queries,
                memory,
                &batch.all,
                pass.kernels,
            )
        };
        let x = self.embed_tokens.rows(batch.tokens());
        self.states(x, batch.positions(), attend, |x| batch.kept.kept(x), pass)
    }
}

impl Llama {
    /// The final states, in f32, of the embeddings `x` at these `positions`. `attend` is given a layer's
    /// number, its queries, and its keys and values. `kept` picks the rows that are wanted.
    pub fn states(
        &self,
        mut x: Tensor<2>,
        positions: impl Iterator<Item = usize>,
        mut attend: impl FnMut(usize, Tensor<2>, Tensor<2>, &mut Pass) -> Tensor<2>,
        kept: impl Fn(Tensor<2>) -> Tensor<2>,
        pass: &mut Pass,
    ) -> Tensor<2> {
        let (kernels, Attention { heads, key_heads, size, .. }) = (pass.kernels, &self.attention);
        let rotary = Rotary::new(&self.frequencies, positions, &x.device().without_autodiff());
        let norm = |x: Tensor<2>, weight: &Param, kernels| {
            rms_norm(x, weight.value(), self.epsilon, kernels)
        };
        // The first `count` heads of each row.
        let by_head = |x: Tensor<2>, count: usize, weight: &Param| {
            let ([rows, columns], x) = (x.dims(), x.cast(FloatDType::F32));
            let heads = x.clone().narrow(1, 0, count * size).reshape([rows * count, *size]);
            let heads = norm(heads, weight, kernels.in_f32()).reshape([rows, count * size]);
            let rest = (columns > count * size).then(|| x.narrow(1, count * size, count * size));
            Tensor::cat([heads].into_iter().chain(rest).collect(), 1)
        };
        for (index, layer) in self.layers.iter().enumerate() {
            let normed = norm(x.clone(), &layer.input_layernorm, kernels);
            let mut queries = pass.linear(&layer.q_proj, normed.clone());
            let mut memory = pass.linear(&layer.kv_proj, normed);
            if let Some([q_norm, k_norm]) = &layer.head_norms {
                (queries, memory) =
                    (by_head(queries, *heads, q_norm), by_head(memory, *key_heads, k_norm));
            }
            let (queries, memory) =
                (rotary.apply(queries, *heads, kernels), rotary.apply(memory, *key_heads, kernels));
            let mut mixed = attend(index, queries, memory, pass);
            if index + 1 == self.layers.len() {
                (x, mixed) = (kept(x), kept(mixed.cast(FloatDType::F32)));
            }
            x = add(x, pass.linear(&layer.o_proj, mixed), kernels);

            let normed = norm(x.clone(), &layer.post_attention_layernorm, kernels);
            let inner = gated(pass.linear(&layer.gate_up_proj, normed), self.activation, kernels);
            x = add(x, pass.linear(&layer.down_proj, inner), kernels);
        }
        norm(x, &self.norm, kernels.in_f32())
    }

    /// The layer that turns a state into the logits of the next token, given a loader of the whole checkpoint.
    pub fn lm_head(loader: &Loader, embed_tokens: &Words) -> Result<Linear> {
        let config = loader.config;
        if config.or("tie_word_embeddings", false)? {
            return Ok(Linear::unbiased(embed_tokens.table.clone(), loader.device));
        }
        loader.linear(&["lm_head"], [config.vocabulary, config.width], false)
    }
}

impl Layer {
    fn params(&mut self) -> Vec<&mut Param> {
        let norms = [&mut self.input_layernorm, &mut self.post_attention_layernorm];
        let linears = [
            &mut self.q_proj,
            &mut self.kv_proj,
            &mut self.o_proj,
            &mut self.gate_up_proj,
            &mut self.down_proj,
        ];
        let norms = norms.into_iter().chain(self.head_norms.iter_mut().flatten());
        norms.chain(linears.into_iter().flat_map(Linear::params)).collect()
    }
}
