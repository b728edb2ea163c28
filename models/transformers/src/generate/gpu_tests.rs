//! Every generator on each GPU, against the CPU. The models are tiny and random.

use burn::tensor::Device as Place;
use serde_json::{Value, json};
use tempfile::TempDir;
use textassay_core::{Context, Device, ModelFiles};

use super::decode::Decoder;
use super::*;
use crate::checkpoint::{CONFIG, Seeded, write_weights};
use crate::model::{Blueprint, Encoder};
use crate::ops::Param;
use crate::tests::{Setup, fixture, gpus, tiny};
use crate::{Precision, Truncate};

const SOURCE: Seeded = Seeded { seed: 1, matrices: 0.1, vectors: 0.1 };

type Tensors = Vec<(String, Vec<usize>)>;

fn random(tensors: Tensors) -> Vec<Param> {
    let load =
        |(name, shape): (_, Vec<_>)| Param::load(&SOURCE, vec![name], &shape, &Place::flex());
    tensors.into_iter().map(load).map(Result::unwrap).collect()
}

fn checkpoint(config: Value, tensors: Tensors) -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join(CONFIG), config.to_string()).unwrap();
    let tokenizer = fixture("xlm-roberta").join("tokenizer.json");
    std::fs::copy(tokenizer, folder.path().join("tokenizer.json")).unwrap();
    write_weights(random(tensors).iter_mut().collect(), folder.path()).unwrap();
    folder
}

fn t5() -> TempDir {
    let mut tensors = vec![("shared".to_owned(), vec![66, 24]), ("lm_head".into(), vec![66, 24])];
    let own = "SelfAttention";
    for (stack, attentions) in [("encoder", &[own][..]), ("decoder", &[own, "EncDecAttention"])] {
        tensors.push((format!("{stack}.final_layer_norm"), vec![24]));
        tensors
            .push((format!("{stack}.block.0.layer.0.{own}.relative_attention_bias"), vec![8, 2]));
        for block in 0..2 {
            let mut add = |layer: usize, name: String, shape: &[usize]| {
                tensors.push((format!("{stack}.block.{block}.layer.{layer}.{name}"), shape.into()));
            };
            for (layer, name) in attentions.iter().enumerate() {
                ["q", "k", "v"].iter().for_each(|x| add(layer, format!("{name}.{x}"), &[32, 24]));
                add(layer, format!("{name}.o"), &[24, 32]);
            }
            for (name, shape) in [("wi_0", [40, 24]), ("wi_1", [40, 24]), ("wo", [24, 40])] {
                add(attentions.len(), format!("DenseReluDense.{name}"), &shape);
            }
            (0..=attentions.len()).for_each(|layer| add(layer, "layer_norm".into(), &[24]));
        }
    }
    let config = json!({
        "model_type": "t5", "vocab_size": 66, "d_model": 24, "d_kv": 16, "d_ff": 40, "num_heads": 2,
        "num_layers": 2, "relative_attention_num_buckets": 8, "layer_norm_epsilon": 1e-6,
        "feed_forward_proj": "gated-gelu", "decoder_start_token_id": 0, "eos_token_id": 2,
    });
    checkpoint(config, tensors.into_iter().map(|(name, shape)| (name + ".weight", shape)).collect())
}

fn gpt2() -> TempDir {
    let mut tensors =
        vec![("wte.weight".to_owned(), vec![66, 32]), ("wpe.weight".into(), vec![99, 32])];
    let mut add = |name: String, shape: &[usize]| {
        tensors.push((format!("{name}.weight"), shape.into()));
        tensors.push((format!("{name}.bias"), shape[shape.len() - 1..].into()));
    };
    add("ln_f".into(), &[32]);
    for block in 0..2 {
        for (name, shape) in [
            ("ln_1", &[32][..]),
            ("attn.c_attn", &[32, 96]),
            ("attn.c_proj", &[32, 32]),
            ("ln_2", &[32]),
            ("mlp.c_fc", &[32, 128]),
            ("mlp.c_proj", &[128, 32]),
        ] {
            add(format!("h.{block}.{name}"), shape);
        }
    }
    let config = json!({
        "model_type": "gpt2", "vocab_size": 66, "n_positions": 99, "n_embd": 32, "n_head": 2,
        "n_layer": 2, "layer_norm_epsilon": 1e-5, "activation_function": "gelu_new",
    });
    checkpoint(config, tensors)
}

/// Compares what `numbers` gives on each GPU, in f32 and by default, with the CPU's in f32.
#[track_caller]
fn compare(folder: &TempDir, numbers: impl Fn(&ModelFiles, Device, Precision) -> Vec<f32>) {
    let files = ModelFiles::folder(folder.path());
    let expected = numbers(&files, Device::Cpu, Precision::F32);
    for (gpu, precision) in
        gpus().into_iter().flat_map(|x| [(x, Precision::F32), (x, Precision::Auto)])
    {
        let layers::Engine { device, kernels } = layers::Engine::open(gpu, precision).unwrap();
        Setup { device, kernels }.assert_near(
            &numbers(&files, gpu, precision),
            &expected,
            "output",
        );
    }
}

/// The logits of some steps, between which sequences leave, join and change places.
fn steps(model: &impl Decoder) -> Vec<f32> {
    let long: Vec<u32> = (0..70).map(|at| 4 + at * 7 % 60).collect();
    let (mut sequences, mut logits) = (model.start(&[&[5, 9, 30], &long, &[8]]), Vec::new());
    for step in 0..4 {
        logits.extend(model.step(&mut sequences).unwrap().values());
        sequences.iter_mut().zip(10..).for_each(|(one, token)| one.tokens.push(token + step));
        match step {
            0 => drop(sequences.swap_remove(0)),
            1 => sequences.extend(model.start(&[&[40, 41], &long[..20]])),
            _ => sequences[0].tokens.extend([7, 6]),
        }
    }
    logits
}

#[test]
fn gpt2_gives_the_cpus_logits() {
    compare(&gpt2(), |files, device, precision| {
        steps(&Gpt2::load(files, device, precision).unwrap())
    });
}

#[test]
fn t5_gives_the_cpus_logits() {
    compare(&t5(), |files, device, precision| steps(&T5::load(files, device, precision).unwrap()));
}

#[test]
fn t5_makes_the_cpus_choice() {
    compare(&t5(), |files, device, precision| {
        let question = crate::Question {
            before: "is it good".into(),
            after: "or bad".into(),
            ..crate::Question::default()
        };
        let answers = ["good", "good film", "bad"].map(String::from);
        let (window, context) =
            ((None, Truncate::HeadTail), Context { device, ..Context::offline() });
        let model = ZeroShotT5::load(files, question, &answers, window, precision, &context);
        model
            .unwrap()
            .encode(&["a good film", "", "the soup was cold"].map(Into::into))
            .unwrap()
            .0
            .values()
            .to_vec()
    });
}

#[test]
fn the_masked_word_head_gives_the_cpus_logits() {
    let folder = tiny(None);
    let config = Blueprint::load(&ModelFiles::folder(folder.path())).unwrap();
    let head = [
        ("vocab_transform.weight", vec![32, 32]),
        ("vocab_transform.bias", vec![32]),
        ("vocab_layer_norm.weight", vec![32]),
        ("vocab_layer_norm.bias", vec![32]),
        ("vocab_projector.bias", vec![config.config.vocabulary]),
    ];
    let mut head = random(head.map(|(name, shape)| (name.to_owned(), shape)).into());
    let mut encoder = Encoder::load(&config, &SOURCE, &Place::flex()).unwrap();
    let params = encoder.params(true, 0).into_iter().chain(&mut head);
    write_weights(params.collect(), folder.path()).unwrap();
    compare(&folder, |files, device, precision| {
        let model = MaskedWords::load(files, device, precision).unwrap();
        model.logits(&[&[2, 9, 4, 11, 3], &[2, 4, 4, 3]]).unwrap().values().to_vec()
    });
}
