//! Reading a network's layers by name.

use std::sync::Arc;

use burn::tensor::{Device, IndexingUpdateOp, Tensor};
use textassay_core::Result;

use crate::checkpoint::Config;
use crate::ops::{Linear, Norm, Param, Source, indices};

/// A checkpoint's configuration, and its tensors whose names begin alike.
#[derive(Clone)]
pub struct Loader<'a> {
    pub config: &'a Config,
    pub device: &'a Device,
    source: &'a dyn Source,
    prefix: String,
}

impl<'a> Loader<'a> {
    pub fn new(
        config: &'a Config,
        source: &'a dyn Source,
        prefix: &str,
        device: &'a Device,
    ) -> Self {
        Self { config, device, source, prefix: prefix.to_owned() }
    }

    /// The tensors under `name`.
    pub fn at(&self, name: &str) -> Self {
        Self { prefix: format!("{}{name}.", self.prefix), ..*self }
    }

    /// What `load` makes of each of the `count` numbered layers under `name`.
    pub fn layers<T>(
        &self,
        name: &str,
        count: usize,
        load: impl Fn(Self, usize) -> Result<T>,
    ) -> Result<Vec<T>> {
        (0..count).map(|index| load(self.at(&format!("{name}.{index}")), index)).collect()
    }

    pub fn has(&self, name: &str) -> Result<bool> {
        self.source.has(&format!("{}{name}.weight", self.prefix))
    }

    /// `NAME.END` for each of `names`, stacked.
    pub fn param(&self, names: &[&str], end: &str, shape: &[usize]) -> Result<Param> {
        let names = names.iter().map(|name| format!("{}{name}.{end}", self.prefix)).collect();
        Param::load(self.source, names, shape, self.device)
    }

    /// `NAME.weight`.
    pub fn weight(&self, name: &str, shape: &[usize]) -> Result<Param> {
        self.param(&[name], "weight", shape)
    }

    /// Each layer's weight is `[outputs, inputs]`. Several make one, their outputs side by side.
    pub fn linear(&self, names: &[&str], shape: [usize; 2], has_bias: bool) -> Result<Linear> {
        let weight = self.param(names, "weight", &shape)?;
        Ok(match has_bias {
            true => Linear { weight, bias: self.param(names, "bias", &shape[..1])? },
            false => Linear::unbiased(weight, self.device),
        })
    }

    pub fn norm(&self, name: &str, width: usize, epsilon: f32, has_bias: bool) -> Result<Norm> {
        let weight = self.weight(name, &[width])?;
        let bias = match has_bias {
            true => self.param(&[name], "bias", &[width])?,
            false => weight.value().zeros_like().into(),
        };
        Ok(Norm { weight, bias, epsilon })
    }

    pub fn words(&self, name: &str, width: usize) -> Result<Words> {
        Ok(Words { table: self.weight(name, &[self.config.vocabulary, width])?, kept: None })
    }
}

/// The table of the tokens' embeddings.
#[derive(Clone)]
pub struct Words {
    pub table: Param,
    /// The tokens, ascending, that the table has been narrowed to, and the whole of it.
    kept: Option<(Arc<[u32]>, Tensor<2>)>,
}

impl Words {
    pub fn rows(&self, tokens: impl Iterator<Item = u32>) -> Tensor<2> {
        self.table.rows(tokens.map(|token| match &self.kept {
            Some((kept, _)) => kept.partition_point(|&other| other < token),
            None => token as usize,
        }))
    }

    /// Keeps only the rows of these ascending `tokens`, so that the rest need no gradients or moments.
    pub fn narrow(&mut self, tokens: Arc<[u32]>) {
        let whole = self.table.value();
        let rows = indices(tokens.iter().map(|&token| token as usize), &whole.device());
        self.table.update(|table| table.select(0, rows));
        self.kept = Some((tokens, whole));
    }

    /// Puts those rows back among the rest.
    pub fn widen(&mut self) {
        if let Some((tokens, whole)) = self.kept.take() {
            let rows = indices(tokens.iter().map(|&token| token as usize), &whole.device());
            self.table.update(|part| whole.select_assign(0, rows, part, IndexingUpdateOp::Assign));
        }
    }
}
