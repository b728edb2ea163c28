//! The three kinds of model that the default recipes spend their time in.

use serde_json::Value;
use textassay_core::{Backbone, Device, Matrix, Result, Row, TokenCount};
use textassay_transformers::{
    Input, Overrides, Precision, Question, SentenceEncoder, Transformer, Truncate, ZeroShot,
};

/// What a checkpoint is measured as.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It gives logits.
    Classifier,
    /// It gives the mean of its states over a window of 256 tokens.
    Encoder,
    /// A T5, which is asked whether a text is negative or positive.
    Prompted,
}

impl Kind {
    /// The kind of a folder or a hub id.
    pub fn of(model: &str) -> Result<Self> {
        let files = crate::context(Device::Cpu).model_files(model)?;
        let config: Value =
            serde_json::from_slice(&std::fs::read(files.require(&["config.json"])?)?)?;
        Ok(match files.find(&["modules.json"])? {
            _ if config["model_type"] == "t5" => Self::Prompted,
            Some(_) => Self::Encoder,
            None => Self::Classifier,
        })
    }

    /// Its name for `peers/worker.py`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Classifier => "classifier",
            Self::Encoder => "encoder",
            Self::Prompted => "prompted",
        }
    }
}

/// A model of one of those kinds.
#[expect(missing_docs, reason = "the variants are those of `Kind`")]
pub enum Model {
    Classifier(Box<Transformer>),
    Encoder(Box<SentenceEncoder>),
    Prompted(Box<ZeroShot>),
}

const ANSWERS: [&str; 2] = ["negative", "positive"];

/// The numbers of a sentence vector that are compared.
const COMPARED: usize = 8;

impl Model {
    /// Opens a folder or a hub id.
    pub fn open(model: &str, precision: Precision, device: Device) -> Result<Self> {
        let (context, truncate) = (crate::context(device), Truncate::HeadTail);
        let files = context.model_files(model)?;
        Ok(match Kind::of(model)? {
            Kind::Classifier => Self::Classifier(crate::open(model, precision, device)?.into()),
            Kind::Encoder => {
                let given = Overrides { window: Some(256), truncate: Some(truncate), prompt: None };
                Self::Encoder(SentenceEncoder::load(&files, &given, precision, &context)?.into())
            }
            Kind::Prompted => {
                let before = "Classify the text as negative or positive. Text:".into();
                let (question, answers) = (
                    Question { before, after: "Class:".into(), ..Question::default() },
                    ANSWERS.map(String::from),
                );
                let model = ZeroShot::load(
                    &files,
                    question,
                    &answers,
                    (None, truncate),
                    precision,
                    &context,
                );
                Self::Prompted(model?.into())
            }
        })
    }

    /// The classes of its logits; an encoder has none.
    pub fn classes(&self) -> Option<Vec<String>> {
        match self {
            Self::Classifier(model) => Some(model.classes()),
            Self::Encoder(_) => None,
            Self::Prompted(_) => Some(ANSWERS.map(String::from).into()),
        }
    }

    /// The logits of each row, or the start of its vector, and its token counts.
    pub fn read(&self, rows: &[Row]) -> Result<(Matrix, Vec<TokenCount>)> {
        let texts = Vec::from_iter(rows.iter().map(|row| row.text.as_str()));
        let (columns, (vectors, tokens)) = match self {
            Self::Classifier(model) => return model.read(rows).map(|it| (it.logits, it.tokens)),
            Self::Encoder(model) => (COMPARED, model.encode(&texts)?),
            Self::Prompted(model) => {
                (ANSWERS.len(), model.encode(&Vec::from_iter(rows.iter().map(Input::from)))?)
            }
        };
        Ok((Matrix::of_rows(columns, vectors.rows().map(|row| &row[..columns])), tokens))
    }
}
