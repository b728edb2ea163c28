//! A network with a head that classifies or rates whole texts, or classifies each token.

use burn::tensor::Tensor;
use textassay_core::{Result, ValueScale};

use super::{Encoder, Loader, Pass};
use crate::ops::{Activation, Keep, Linear, Norm, Param, Source, means, spans};

/// The names and the form of a family's head.
#[derive(Clone)]
pub struct Head {
    pub pooling: Pooling,
    pub hidden: Option<Hidden>,
    /// The rate of dropout before the output layer.
    pub dropout: f32,
    pub output: &'static str,
    pub has_bias: bool,
}

/// The state that stands for a text.
#[derive(Clone, Copy)]
pub enum Pooling {
    First,
    Last,
    Mean,
    /// Each token is classified by its own state.
    None,
}

/// A layer between that state and the output layer.
#[derive(Clone)]
pub struct Hidden {
    pub name: &'static str,
    pub activation: Activation,
    /// The rate of dropout before it.
    pub dropout: f32,
    pub has_bias: bool,
    /// The name of a layer norm after it, its epsilon, and whether it has a bias.
    pub norm: Option<(&'static str, f32, bool)>,
    /// Whether it is pretrained with the network, so that training starts from the checkpoint's.
    pub is_pretrained: bool,
}

impl Head {
    /// The usual one: `hidden` on the first token, and then the layer `output`.
    pub fn new(hidden: Hidden, dropout: f32, output: &'static str) -> Self {
        Self { pooling: Pooling::First, hidden: Some(hidden), dropout, output, has_bias: true }
    }
}

impl Hidden {
    pub fn new(name: &'static str, activation: Activation, dropout: f32) -> Self {
        Self { name, activation, dropout, has_bias: true, norm: None, is_pretrained: false }
    }
}

/// A sequence classifier.
#[derive(Clone)]
pub struct Classifier {
    pub encoder: Encoder,
    hidden: Option<Linear>,
    norm: Option<Norm>,
    pub output: Linear,
}

impl Classifier {
    /// What is not pretrained with the network is read from `head`, and the rest from `weights`.
    pub fn load(
        encoder: Encoder,
        classes: usize,
        weights: &dyn Source,
        head: &dyn Source,
    ) -> Result<Self> {
        let (config, form) = (&encoder.blueprint.config, &encoder.blueprint.layout.head);
        let [weights, head] =
            [weights, head].map(|it| Loader::new(config, it, "", &encoder.device));
        let (width, mut hidden, mut norm) = (config.width, None, None);
        if let Some(form) = &form.hidden {
            let loader =
                if form.is_pretrained && weights.has(form.name)? { &weights } else { &head };
            hidden = Some(loader.linear(&[form.name], [width, width], form.has_bias)?);
            let load = |(name, epsilon, has_bias)| loader.norm(name, width, epsilon, has_bias);
            norm = form.norm.map(load).transpose()?;
        }
        let output = head.linear(&[form.output], [classes, width], form.has_bias)?;
        Ok(Self { encoder, hidden, norm, output })
    }

    /// A network whose head is one layer.
    pub fn with_output(encoder: Encoder, output: Linear) -> Self {
        Self { encoder, hidden: None, norm: None, output }
    }

    /// Has it classify each token, with a new output layer from `head`.
    pub fn classify_tokens(&mut self, head: &dyn Source) -> Result<()> {
        self.encoder.blueprint.classify_tokens()?;
        let Encoder { blueprint, device, .. } = &self.encoder;
        let (form, shape) = (&blueprint.layout.head, [self.classes(), blueprint.config.width]);
        self.hidden.take_if(|_| form.hidden.is_none());
        let loader = Loader::new(&blueprint.config, head, "", device);
        self.output = loader.linear(&[form.output], shape, form.has_bias)?;
        Ok(())
    }

    pub fn classes(&self) -> usize {
        self.output.weight.shape[0]
    }

    /// Has the output layer give what `scale` makes of its outputs.
    pub fn rescale(&mut self, scale: ValueScale) {
        self.output.weight.update(|weight| weight * scale.spread);
        self.output.bias.update(|bias| bias * scale.spread + scale.mean);
    }

    /// The head's weights, after those that [`Encoder::params`] gives.
    pub fn params(&mut self, embeddings: bool, first_layer: usize) -> Vec<&mut Param> {
        let mut params = self.encoder.params(embeddings, first_layer);
        params.extend(self.hidden.iter_mut().flat_map(Linear::params));
        params.extend(self.norm.iter_mut().flat_map(Norm::params));
        params.extend(self.output.params());
        params
    }

    /// The logits, `[sequences, classes]`, or `[tokens, classes]` from a token classifier.
    pub fn forward(&self, sequences: &[&[u32]], pass: &mut Pass) -> Tensor<2> {
        let [logits, _] = self.logits_and_states(sequences, pass);
        logits
    }

    /// Those, and the states that they were made from.
    pub fn logits_and_states(&self, sequences: &[&[u32]], pass: &mut Pass) -> [Tensor<2>; 2] {
        let (form, kernels) = (&self.encoder.blueprint.layout.head, pass.kernels);
        let states = match form.pooling {
            Pooling::First => self.encoder.forward(sequences, Keep::First, pass),
            Pooling::Last => self.encoder.forward(sequences, Keep::Last, pass),
            Pooling::None => self.encoder.forward(sequences, Keep::All, pass),
            Pooling::Mean => {
                let spans = spans(sequences.iter().map(|sequence| sequence.len()));
                means(self.encoder.forward(sequences, Keep::All, pass), &spans, kernels)
            }
        };
        // The head is too small to gain from fewer bits.
        let pass = &mut Pass { kernels: kernels.in_f32(), noise: pass.noise.as_deref_mut() };
        let mut x = states.clone();
        if let Some((layer, form)) = self.hidden.as_ref().zip(form.hidden.as_ref()) {
            x = layer.forward(pass.dropout(x, form.dropout), form.activation, pass.kernels);
        }
        let x = self.norm.iter().fold(x, |x, norm| norm.alone(x, pass.kernels));
        let x = pass.dropout(x, form.dropout);
        [pass.linear(&self.output, x), states]
    }
}
