//! Real checkpoints from the hub, against the numbers that PyTorch gives.

use std::sync::Arc;

use textassay_core::{Context, Device, ModelFiles};

use super::decode::Decoder;
use super::*;
use crate::Precision;

const GREEDY: Sampling = Sampling { temperature: 0.0, top: 1 };

fn files(model: &str) -> ModelFiles {
    let downloader = Arc::new(textassay_hub::Hub::new(None));
    Context { downloader, ..Context::offline() }.model_files(model).unwrap()
}

/// A short prompt, and one that reaches beyond T5's last bucket of distances.
fn prompts() -> [String; 2] {
    let long = "The soup was cold, the bread was old and the waiter was rude. ".repeat(11);
    ["The flight was".into(), long]
}

/// Compares the top logit, three others and the mean, to 1e-4 (relative, for those beyond 10).
#[track_caller]
fn assert_logits(logits: &[f32], expected: [f32; 5]) {
    let top = logits.iter().copied().fold(f32::MIN, f32::max);
    let mean = logits.iter().copied().map(f64::from).sum::<f64>() / logits.len() as f64;
    let found = [top, logits[11], logits[2000], logits[30000], mean as f32];
    let is_close = |(a, b): (&f32, f32)| (a - b).abs() <= 1e-4 * (b.abs() / 10.0).max(1.0);
    assert!(found.iter().zip(expected).all(is_close), "{found:?} is not {expected:?}");
}

/// Reads two prompts and their `endings` together, first in one step and then a token a step.
fn assert_steps(
    model: &impl Decoder,
    prompts: &[Vec<u32>; 2],
    ending: &[u32],
    expected: [[f32; 5]; 2],
) {
    for stride in [ending.len(), 1] {
        let mut sequences = model.start(&[&prompts[0], &prompts[1]]);
        let steps = ending.chunks(stride).map(|tokens| {
            sequences.iter_mut().for_each(|sequence| sequence.tokens.extend(tokens));
            model.step(&mut sequences).unwrap()
        });
        let logits = steps.collect::<Vec<_>>().pop().unwrap();
        (0..2).for_each(|row| assert_logits(logits.view().row(row), expected[row]));
    }
}

#[test]
fn masked_word_heads_give_pytorchs_logits() {
    let text = "The service was slow and the soup arrived cold.";
    #[rustfmt::skip]
    let models = [
        ("distilbert/distilbert-base-uncased", [("meal", 9.82023), ("was", 12.14753)]),
        ("google-bert/bert-base-uncased", [("meal", 10.97312), ("was", 12.81258)]),
        ("FacebookAI/roberta-base", [("pace", 16.11773), ("was", 19.80576)]),
    ];
    for (name, expected) in models {
        let model = MaskedWords::load(&files(name), Device::Cpu, Precision::F32).unwrap();
        let found = model.propose(&[Cloze { text, gaps: vec![4..11, 34..41] }], 1, 0.0).unwrap();
        assert_eq!(found[0].len(), 2);
        for (found, (word, logit)) in found[0].iter().zip(expected) {
            assert!(found[0].0 == word && (found[0].1 - logit).abs() < 1e-4, "{name}: {found:?}");
        }
    }
}

#[test]
fn every_gap_of_a_long_text_is_filled_and_a_written_mask_is_none() {
    let model =
        MaskedWords::load(&files(crate::DEFAULT_CHECKPOINT), Device::Cpu, Precision::F32).unwrap();
    let text = "[MASK] The soup was cold. ".repeat(80);
    let gaps = (0..80).map(|copy| 26 * copy + 11..26 * copy + 15).collect();
    let texts = [Cloze { text: "", gaps: Vec::new() }, Cloze { text: &text, gaps }];
    let found = model.propose(&texts, 1, 100.0).unwrap();
    assert_eq!((found[0].len(), found[1].len()), (0, 80));
    assert!(found[1].iter().all(|words| words[0].0 == "soup"), "likeness favours the hidden word");

    let logits = model
        .logits(&[&[101, 1996, 103, 2001, 4030, 1998, 1996, 11350, 103, 3147, 1012, 102]])
        .unwrap();
    assert_logits(logits.view().row(0), [9.82023, -4.47978, -0.38943, -5.01001, -3.0955]);
}

#[test]
fn gpt2_gives_pytorchs_logits_with_and_without_its_cache() {
    #[rustfmt::skip]
    let models = [
        ("distilbert/distilgpt2", [
            [-56.76945, -56.76945, -70.05811, -75.80179, -74.18532],
            [-45.44978, -45.44978, -55.88811, -60.52006, -59.69431],
        ]),
        ("openai-community/gpt2", [
            [-86.08802, -86.08802, -99.10595, -105.29375, -103.48783],
            [-70.1266, -70.37563, -81.04627, -85.71808, -84.60422],
        ]),
    ];
    for (name, expected) in models {
        let model = Gpt2::load(&files(name), Device::Cpu, Precision::F32).unwrap();
        let encode = |text: &str| model.tokens.encode(text).unwrap();
        assert_steps(&model, &prompts().map(|x| encode(&x)), &encode(" very late again"), expected);
    }
}

#[test]
fn gpt2_starts_again_from_its_last_tokens_when_its_window_is_full() {
    let model = Gpt2::load(&files("distilbert/distilgpt2"), Device::Cpu, Precision::F32).unwrap();
    let tokens: Vec<u32> = (1000..2025).collect();
    let logits = model.step(&mut model.start(&[&tokens, &tokens[1025 - 128..]])).unwrap();
    assert_eq!(logits.view().row(0), logits.view().row(1));
}

#[test]
fn t5_gives_pytorchs_logits_with_and_without_its_cache() {
    let french =
        "Le vol était encore très en retard, et la soupe que nous avons mangée était froide";
    #[rustfmt::skip]
    let models = [
        ("google-t5/t5-small", [
            [-2.12022, -6.1675, -13.26154, -19.54204, -17.23732],
            [-3.30279, -9.19733, -12.2718, -21.66362, -19.94718],
        ]),
        ("google/flan-t5-base", [
            [2.67619, -4.29016, -10.68108, -13.52359, -14.73032],
            [2.36698, -5.07513, -11.93516, -14.15161, -16.1691],
        ]),
    ];
    for (name, expected) in models {
        let model = T5::load(&files(name), Device::Cpu, Precision::F32).unwrap();
        let encode = |text: &str| model.tokens.encode(text).unwrap();
        let prompts = prompts().map(|text| [encode(text.trim()), vec![1]].concat());
        assert_steps(&model, &prompts, &encode(french), expected);
    }
}

#[test]
fn t5_translates_takes_a_hint_and_declines_a_prompt_that_is_too_long() {
    let model = T5::load(&files("google-t5/t5-small"), Device::Cpu, Precision::F32).unwrap();
    let texts = ["translate English to French: The soup arrived cold.".into(), "soup ".repeat(600)];
    let answers =
        model.answer(&texts.map(|text| Prompt { text, hint: None, seed: 0 }), GREEDY).unwrap();
    assert_eq!(answers, [Some("La soupe est arrivée froide.".into()), None]);

    let text = "translate English to French: The film was very good.".into();
    let prompt = Prompt { text, hint: Some(("Ce film était vraiment bon.", 6.0)), seed: 0 };
    assert_eq!(
        model.answer(&[prompt], GREEDY).unwrap(),
        [Some("Ce film était vraiment bon.".into())]
    );
}

#[test]
fn int8_hardly_moves_the_chances_of_the_next_token() {
    fn chances(model: &impl Decoder, prompt: Vec<u32>, ending: Vec<u32>) -> Vec<f32> {
        let mut sequences = model.start(&[&prompt]);
        let step = |token| {
            sequences[0].tokens.push(token);
            textassay_core::softmax(model.step(&mut sequences).unwrap().values())
        };
        ending.into_iter().flat_map(step).collect()
    }
    let (french, english) =
        ("Le vol était encore très en retard.", "The flight was very late again.");
    let gpt2 = |precision| {
        let model = Gpt2::load(&files("distilbert/distilgpt2"), Device::Cpu, precision).unwrap();
        let encode = |text| model.tokens.encode(text).unwrap();
        (chances(&model, encode("We waited.\n"), encode(english)), encode(english).len())
    };
    let t5 = |precision| {
        let model = T5::load(&files("google/flan-t5-base"), Device::Cpu, precision).unwrap();
        let encode = |text: &str| model.tokens.encode(text).unwrap();
        let prompt = [encode(&format!("translate French to English: {french}")), vec![1]].concat();
        (chances(&model, prompt, encode(english)), encode(english).len())
    };
    let both = [Precision::F32, Precision::Int8];
    let moved = [both.map(gpt2), both.map(t5)].map(|[(exact, steps), (rounded, _)]| {
        exact.iter().zip(rounded).map(|(a, b)| (a - b).abs()).sum::<f32>() / (2 * steps) as f32
    });
    assert!(moved[0] < 0.15 && moved[1] < 0.04, "{moved:?}");
}

#[test]
fn a_model_of_the_wrong_kind_is_refused() {
    let teacher = files("distilbert/distilbert-base-uncased-finetuned-sst-2-english");
    let message = |error: Option<textassay_core::Error>| format!("{:#}", error.unwrap());
    assert!(
        message(Gpt2::load(&teacher, Device::Cpu, Precision::F32).err())
            .ends_with("of type `gpt2`")
    );
    assert!(
        message(T5::load(&teacher, Device::Cpu, Precision::F32).err()).ends_with("of type `t5`")
    );
    assert!(
        message(MaskedWords::load(&teacher, Device::Cpu, Precision::F32).err())
            .contains("masked-word head")
    );
}
