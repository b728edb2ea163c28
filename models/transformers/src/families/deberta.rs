//! DeBERTa-v2 and v3: BERT's layers, whose attention weighs content and relative position apart.

use std::sync::{Arc, OnceLock};

use burn::tensor::Tensor;
use serde_json::{Value, json};
use textassay_core::{Result, ensure};

use crate::checkpoint::Config;
use crate::model::blocks::{Embeddings, Layer, Names, Settings, Tables};
use crate::model::{Batch, Family, Head, Hidden, Layout, Loader, Params, Pass};
use crate::ops::{Activation, Bias, Linear, Norm, Param, contiguous, indices};

#[rustfmt::skip]
const NAMES: Names = [
    "attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj",
    "attention.output.dense", "attention.output.LayerNorm",
    "intermediate.dense", "output.dense", "output.LayerNorm",
];

#[derive(Clone)]
pub struct Deberta {
    settings: Settings,
    embeddings: Embeddings,
    relative: Option<Relative>,
    conv: Option<Conv>,
    layers: Vec<Layer>,
}

/// The embeddings of offsets. Each layer makes queries and keys of them.
#[derive(Clone)]
struct Relative {
    rel_embeddings: Param,
    norm: Option<Norm>,
    /// Whether near offsets have a row each and the others share rows, and the farthest offset.
    has_buckets: bool,
    farthest: usize,
    /// Whether the offsets have queries (`p2c`), and keys (`c2p`).
    parts: [bool; 2],
    /// For each layer, its own projections for those, unless it uses those of the content.
    projections: Vec<[Option<Linear>; 2]>,
    /// What each layer makes of all the offsets, for as long as the weights stay as they are.
    projected: Arc<[OnceLock<[Option<Tensor<2>>; 2]>]>,
}

/// A convolution over the embeddings, which joins the first layer's output.
#[derive(Clone)]
struct Conv {
    /// Its weight is `[width, width, taps]`.
    conv: Linear,
    activation: Activation,
    norm: Norm,
}

/// The words of a setting that is a list, or a string with `|` between them.
fn words(config: &Config, key: &str) -> Result<Vec<String>> {
    Ok(match config.or(key, json!([]))? {
        Value::String(all) => all.split('|').map(|word| word.trim().to_lowercase()).collect(),
        list => serde_json::from_value(list)?,
    })
}

impl Family for Deberta {
    fn layout(config: &Config) -> Result<Layout> {
        let activation = config.activation("pooler_hidden_act", "gelu")?;
        let pooler = Hidden::new("pooler.dense", activation, config.rate("pooler_dropout", 0.0)?);
        let dropout = config.rate("cls_dropout", config.rate("hidden_dropout_prob", 0.1)?)?;
        Ok(Layout {
            has_types: true,
            suits_int8: true,
            ..Layout::new(Head::new(pooler, dropout, "classifier"))
        })
    }

    fn load(loader: &Loader) -> Result<Self> {
        let (config, mut settings) = (loader.config, Settings::of(loader.config, 1e-7)?);
        let (width, size, epsilon) = (config.width, settings.attention.size, settings.epsilon);
        config.require("embedding_size", json!(width))?;
        config.require("attention_head_size", json!(size))?;
        config.require("conv_groups", json!(1))?;
        let kinds = words(config, "pos_att_type")?;
        let parts = ["p2c", "c2p"].map(|kind| kinds.iter().any(|it| it == kind));
        let terms = 1 + parts.iter().filter(|&&is_on| is_on).count();
        settings.attention.scale = ((terms * size) as f32).sqrt().recip();
        let (taps, activation) =
            (config.or("conv_kernel_size", 0u8)?, config.activation("conv_act", "tanh")?);
        ensure!(taps == 0 || taps % 2 == 1, "`conv_kernel_size` is {taps}, and must be odd");
        let first_position = config.or("position_biased_input", true)?.then_some(0);
        let types = config.or("type_vocab_size", 0u32)? as usize;

        let is_relative = config.or("relative_attention", false)? && terms > 1;
        let relative = is_relative.then(|| Relative::load(loader, parts, epsilon)).transpose()?;
        let conv = || -> Result<_> {
            let loader = loader.at("encoder.conv");
            let weight = loader.weight("conv", &[width, width, taps.into()])?;
            let conv = Linear { weight, bias: loader.param(&["conv"], "bias", &[width])? };
            Ok(Conv { conv, activation, norm: loader.norm("LayerNorm", width, epsilon, true)? })
        };
        Ok(Self {
            embeddings: Embeddings::load(
                loader,
                Tables { width, first_position, types },
                &settings,
            )?,
            layers: Layer::stack(loader, "encoder.layer", NAMES, &settings)?,
            conv: (taps > 0).then(conv).transpose()?,
            relative,
            settings,
        })
    }

    fn params(&mut self) -> Params<'_> {
        let mut params = self.embeddings.params(&mut self.layers);
        if let Some(Conv { conv, norm, .. }) = &mut self.conv {
            params.layers[0].extend(conv.params().into_iter().chain(norm.params()));
        }
        if let Some(Relative { rel_embeddings, norm, projections, projected, .. }) =
            &mut self.relative
        {
            // Whoever asks for the weights may change them.
            *projected = projections.iter().map(|_| OnceLock::new()).collect();
            params.embeddings.push(rel_embeddings);
            params.embeddings.extend(norm.iter_mut().flat_map(Norm::params));
            for (layer, own) in params.layers.iter_mut().zip(projections) {
                layer.extend(own.iter_mut().flatten().flat_map(Linear::params));
            }
        }
        params
    }

    fn forward(&self, batch: &Batch, pass: &mut Pass) -> Tensor<2> {
        let mut settings = self.settings.clone();
        let rows = self.relative.as_ref().map(|relative| relative.rows(batch.all.longest()));
        let mut x = self.embeddings.forward(batch, &settings, pass);
        for (index, (layer, packing)) in batch.through(&self.layers).enumerate() {
            if let Some((relative, rows)) = self.relative.as_ref().zip(rows.as_ref()) {
                settings.attention.bias = relative.bias(index, layer, rows, settings.dropout, pass);
            }
            let input = x.clone();
            x = layer.forward(x, packing, &settings, pass);
            if let Some(Conv { conv, activation, norm }) = self.conv.as_ref().filter(|_| index == 0)
            {
                let near = packing.kept(neighbours(input, conv.weight.shape[2], batch));
                let found = pass.linear_f32(conv, near);
                let found = activation.plain(pass.dropout(found, settings.dropout));
                x = norm.forward(found, x, None, pass.kernels);
            }
        }
        x
    }
}

/// For each token and channel, that channel of the `taps` tokens around it; 0 beyond its sequence.
fn neighbours(x: Tensor<2>, taps: usize, batch: &Batch) -> Tensor<2> {
    let [tokens, width] = x.dims();
    let rows = batch.all.sequences.iter().flat_map(|sequence| {
        let around = move |row: usize| (row..row + taps).map(move |at| at.wrapping_sub(taps / 2));
        sequence
            .keys
            .clone()
            .flat_map(around)
            .map(|at| if sequence.keys.contains(&at) { at } else { tokens })
    });
    let padded = Tensor::cat(vec![x, Tensor::zeros([1, width], batch.device)], 0);
    let near = padded.select(0, indices(rows, batch.device)).reshape([tokens, taps, width]);
    near.swap_dims(1, 2).reshape([tokens, width * taps])
}

impl Relative {
    fn load(loader: &Loader, parts: [bool; 2], epsilon: f32) -> Result<Self> {
        let (config, loader) = (loader.config, loader.at("encoder"));
        let positive = |key| {
            Ok::<_, textassay_core::Error>(
                usize::try_from(config.or(key, -1i32)?).ok().filter(|&it| it > 0),
            )
        };
        let farthest = positive("max_relative_positions")?.unwrap_or(config.positions);
        let buckets = positive("position_buckets")?;
        ensure!(
            buckets.is_none_or(|buckets| buckets >= 2 && buckets / 2 < farthest - 1),
            "`position_buckets` does not fit its positions"
        );
        let has_norm = words(config, "norm_rel_ebd")?.iter().any(|it| it == "layer_norm");
        let (is_shared, width) = (config.or("share_att_key", false)?, config.width);
        let rel_embeddings =
            loader.weight("rel_embeddings", &[2 * buckets.unwrap_or(farthest), width])?;
        let projections = loader.layers("layer", config.layers, |loader, _| {
            // The layers are counted here by a tensor that each has, as they may have no other to load.
            loader.weight(NAMES[4], &[width])?;
            let own = |name, is_on: bool| {
                let load = || loader.at("attention.self").linear(&[name], [width, width], true);
                (is_on && !is_shared).then(load).transpose()
            };
            Ok([own("pos_query_proj", parts[0])?, own("pos_key_proj", parts[1])?])
        })?;
        Ok(Self {
            norm: has_norm.then(|| loader.norm("LayerNorm", width, epsilon, true)).transpose()?,
            projected: projections.iter().map(|_| OnceLock::new()).collect(),
            has_buckets: buckets.is_some(),
            rel_embeddings,
            farthest,
            parts,
            projections,
        })
    }

    /// The row of the embeddings for each offset of a key from its query, up to `reach` either way.
    fn rows(&self, reach: usize) -> Arc<[usize]> {
        let span = self.rel_embeddings.shape[0] / 2;
        let near = if self.has_buckets { span / 2 } else { usize::MAX };
        let steps = |distance: usize| {
            let way = |to: usize| (to as f32 / near as f32).ln();
            let shared = || (way(distance) / way(self.farthest - 1) * (near - 1) as f32).ceil();
            if distance <= near { distance } else { near + shared() as usize }
        };
        let before = (1..=reach).rev().map(|distance| (span + steps(distance)).min(2 * span - 1));
        before.chain((0..=reach).map(|distance| span.saturating_sub(steps(distance)))).collect()
    }

    fn bias(
        &self,
        index: usize,
        layer: &Layer,
        rows: &Arc<[usize]>,
        dropout: f32,
        pass: &mut Pass,
    ) -> Bias {
        if pass.noise.is_some() {
            // Training projects anew at each step, and so only the rows that it uses.
            let first = rows[rows.len() - 1];
            let used = self.rel_embeddings.rows(first..=rows[0]);
            let [queries, keys] = self.project(used, index, layer, dropout, pass);
            return Bias::Disentangled {
                keys,
                queries,
                rows: rows.iter().map(|row| row - first).collect(),
            };
        }
        let cell = &self.projected[index];
        let [queries, keys] = cell.get().cloned().unwrap_or_else(|| {
            let once = &mut Pass::inference(pass.kernels.for_one_use());
            let found = self.project(self.rel_embeddings.glance(), index, layer, 0.0, once);
            // On a GPU it may have had no room, and it takes no time to make again.
            if pass.kernels.is_gpu() { found } else { cell.get_or_init(|| found).clone() }
        });
        Bias::Disentangled { keys, queries, rows: rows.clone() }
    }

    /// The queries and the keys that layer number `index` makes of some embeddings.
    fn project(
        &self,
        x: Tensor<2>,
        index: usize,
        layer: &Layer,
        dropout: f32,
        pass: &mut Pass,
    ) -> [Option<Tensor<2>>; 2] {
        let x = self.norm.iter().fold(x, |x, norm| norm.alone(x, pass.kernels));
        let (width, x) = (x.dims()[1], pass.dropout(x, dropout));
        let own = &self.projections[index];
        let shared = own
            .iter()
            .all(Option::is_none)
            .then(|| pass.linear_f32(&layer.query_key_value, x.clone()));
        [0, 1].map(|part| match (&shared, &own[part]) {
            (Some(all), _) => {
                self.parts[part].then(|| contiguous(all.clone().narrow(1, part * width, width)))
            }
            (None, own) => own.as_ref().map(|own| pass.linear_f32(own, x.clone())),
        })
    }
}
