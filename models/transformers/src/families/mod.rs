//! The families of models, a file each, under their checkpoints' own tensor names.

mod albert;
mod bart;
mod bert;
mod deberta;
mod electra;
mod llama;
mod modernbert;
mod mpnet;
mod rope;

pub use self::llama::Llama;
use crate::model::ModelType;

/// Each `model_type`, how its classes are named in Python, and the prefix of its tensors.
pub static MODEL_TYPES: [ModelType; 13] = [
    ModelType::of::<bert::Bert>(["distilbert", "DistilBert", "distilbert."]),
    ModelType::of::<bert::Bert>(["bert", "Bert", "bert."]),
    ModelType::of::<bert::Bert>(["roberta", "Roberta", "roberta."]),
    ModelType::of::<bert::Bert>(["xlm-roberta", "XLMRoberta", "roberta."]),
    ModelType::of::<albert::Albert>(["albert", "Albert", "albert."]),
    ModelType::of::<electra::Electra>(["electra", "Electra", "electra."]),
    ModelType::of::<mpnet::Mpnet>(["mpnet", "MPNet", "mpnet."]),
    ModelType::of::<deberta::Deberta>(["deberta-v2", "DebertaV2", "deberta."]),
    ModelType::of::<modernbert::ModernBert>(["modernbert", "ModernBert", "model."]),
    ModelType::of::<bart::Bart>(["bart", "Bart", "model."]),
    ModelType::of::<Llama>(["llama", "Llama", "model."]),
    ModelType::of::<Llama>(["qwen2", "Qwen2", "model."]),
    ModelType::of::<Llama>(["qwen3", "Qwen3", "model."]),
];
