//! The `lexicon` backbone.

use std::fs;

use tempfile::TempDir;

use crate::*;

const TWO: [&str; 2] = ["negative", "positive"];
const LIST: &str = "good\t2\nbad\t-2\nsuperb\t4\nfed up\t-3\n:/\t-1\nno\t-1\ncafé\t1\n";

fn lexicon(options: Value, start: &Start) -> Result<Box<dyn Backbone>> {
    let registry = Registry::linked()?;
    let options = options.as_object().unwrap();
    registry.backbones.get("lexicon")?.build(options, start, &Context::offline())
}

/// It has seen `texts` without labels. Its file is gone by the time that it is returned.
fn adapted(
    (name, list): (&str, &[u8]),
    classes: &[&str],
    grow: bool,
    texts: &[String],
) -> Result<Box<dyn Backbone>> {
    let folder = TempDir::new()?;
    let file = folder.path().join(name);
    fs::write(&file, list)?;
    let classes = classes.iter().map(|&class| class.into()).collect();
    let start = Start::Untrained { classes, checkpoint: None, seed: SEED };
    let mut model = lexicon(json!({"file": file, "grow": grow}), &start)?;
    let examples = Vec::from_iter(texts.iter().map(|it| Example::unlabelled(Row::new(it))));
    model.learn(&examples, &PLAIN, &mut |_| ControlFlow::Continue(()))?;
    Ok(model)
}

fn of_list(list: &str, classes: &[&str]) -> Result<Box<dyn Backbone>> {
    adapted(("list.tsv", list.as_bytes()), classes, false, &[String::new()])
}

fn saved_list(model: &dyn Backbone) -> String {
    let folder = TempDir::new().unwrap();
    model.save(folder.path()).unwrap();
    fs::read_to_string(folder.path().join("lexicon.tsv")).unwrap()
}

/// The log odds of the second class.
fn score(model: &dyn Backbone, text: &str) -> f32 {
    let logits = model.read(&[Row::new(text)]).unwrap().logits;
    logits.row(0)[1] - logits.row(0)[0]
}

#[test]
fn it_conforms() {
    conformance::assert_conforms("lexicon");
}

#[test]
fn modifiers_act_on_the_words_after_them() {
    let model = of_list(LIST, &TWO).unwrap();
    let score = |text| score(&*model, text);
    let ascending = ["bad", "not good", "a table", "slightly good", "good", "very good"];
    assert!(ascending.map(score).is_sorted_by(|a, b| a < b), "{:?}", ascending.map(score));
    assert!(score("It ISN’T very good") < 0.0 && score("good but bad") < 0.0);
    for text in ["No, good", "not a thing. good", "not that I mind it being good"] {
        assert!(score(text) > 0.0, "{text}");
    }
    assert!(score("they said no") < 0.0);
    assert_eq!(score("no good"), score("not good"));
}

#[test]
fn phrases_and_emoticons_are_found_whole() {
    let model = of_list(&format!("{LIST}up\t1\n好吃\t2\n"), &TWO).unwrap();
    let signs = ["Fed  up.", "fed", "fed it up", "well :/", "http://a.b", "很好吃"];
    assert_eq!(
        signs.map(|text| (100.0 * score(&*model, text)) as i32).map(i32::signum),
        [-1, 0, 1, -1, 0, 1]
    );
}

#[test]
fn a_lists_own_modifiers_replace_the_english_ones_of_their_kind() {
    let model = of_list("bueno\tpositive\nmalo\tNEG\nnada\tnegator\n", &TWO).unwrap();
    let score = |text| score(&*model, text);
    assert!(score("nada bueno") < 0.0 && score("very bueno") > score("bueno"));
    assert_eq!(score("not bueno"), score("bueno"));
}

#[test]
fn the_class_without_words_takes_the_texts_without_any() {
    let labels = |list, classes: [&str; 3], texts: [&str; 3]| {
        let logits = of_list(list, &classes).unwrap().read(&texts.map(Row::new)).unwrap().logits;
        Vec::from_iter(logits.rows().map(argmax))
    };
    let texts = ["good", "a table", "bad"];
    assert_eq!(labels(LIST, ["Positive", "neutral", "negative"], texts), [0, 1, 2]);
    let keywords = "refund\tBilling\t1\nrefund\tlogin\t0\npassword\tlogin\t1\n";
    let texts = ["my password", "hello", "a refund"];
    assert_eq!(labels(keywords, ["billing", "login", "other"], texts), [1, 2, 0]);
    assert!(
        !saved_list(&*of_list(keywords, &["billing", "login"]).unwrap()).contains("refund\tlogin")
    );
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let clean = saved_list(&*of_list(LIST, &TWO).unwrap());
    assert!(clean.starts_with("word\tvalue\nsuperb\t4\ngood\t2\n"), "{clean}");
    let lines = |line: fn(&str, &str) -> String| -> String {
        LIST.lines().filter_map(|it| it.split_once('\t')).map(|(a, b)| line(a, b)).collect()
    };
    let semicolons = lines(|word, value| format!("{};{value},0\r\n;\r\n", word.to_uppercase()));
    let wide = format!("\u{feff}{LIST}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("vader.txt", lines(|word, value| format!("{word}\t{value}\t0\t[1, 2]\r\n")).into_bytes()),
        ("spaces.txt", lines(|word, value| format!("{word} {value}\n")).into()),
        ("excel.csv", format!("\u{feff}Our words;\r\nWord;Valence\r\n{semicolons}").into()),
        ("title.csv", format!("Our words\n\nword,score\n{}", LIST.replace('\t', ",")).into()),
        ("turned.csv", format!(",score,term\n{}", lines(|a, b| format!("7,{b},{a}\n"))).into()),
        ("twice.tsv", LIST.replace("good\t2", "good\t1\nGood\t3").into()),
        ("unicode.txt", wide),
        ("saved.tsv", clean.clone().into()),
    ] {
        let model = adapted((name, &bytes), &TWO, false, &[String::new()]);
        assert_eq!(
            saved_list(&*model.unwrap_or_else(|it| panic!("{name}: {it:#}"))),
            clean,
            "{name}"
        );
    }
}

#[test]
fn a_malformed_list_is_refused_with_its_line() {
    for (list, phrase) in [
        ("good\t2\nbad\tvery\n", "line 2: `bad` has the value `very`"),
        ("good\tvery\nbad\t-2\n", "line 1: `good` has the value `very`"),
        ("good\t2\n\nbad\t\nsad\t-1\n", "line 3: `bad` has no valence"),
        ("good\t\nbad\t-2\n", "line 1: `good` has no valence"),
        ("good\t2\nbad\nsad\t-1\n", "line 2"),
        ("good\nbad\n", "line 1: `good` has no valence"),
        ("good\t2\n\t-2\n", "line 2: it has a value and no word"),
        ("good\t2\nbad\tNaN\n", "line 2"),
        ("good\t2\nbad\t-inf\n", "line 2: the valence of `bad` is out of range"),
        ("good\t2\nannoy*\t-2\n", "line 2: `annoy*` ends in a wildcard"),
        ("word\tvalence\n", "lists no words"),
        ("good\t8\nbad\t2\n", "no negative word"),
    ] {
        assert_fails(of_list(list, &TWO), phrase);
    }
    assert_fails(of_list(LIST, &["low", "high"]), "no words for low, high");
}

#[test]
fn a_list_grows_by_association_and_by_conjunctions() {
    let texts = [
        "Good. Crisp bread.",
        "Bad. Soggy bread.",
        "Good. Not soggy.",
        "Bad. Not crisp.",
        // These two keep the same company, and differ only in how they are joined to it.
        "good and cosy",
        "good but cramped",
        "bad but cosy",
        "bad and cramped",
    ];
    let texts = Vec::from_iter(texts.repeat(10).into_iter().map(String::from));
    let grown = adapted(("seeds.csv", b"good,1\nbad,-1\n"), &TWO, true, &texts).unwrap();
    let [crisp, soggy, cosy, cramped, bread] =
        ["crisp", "soggy", "cosy", "cramped", "bread"].map(|word| score(&*grown, word));
    assert!(crisp.min(cosy) > 0.1 && soggy.max(cramped) < -0.1 && bread.abs() < 0.05);

    let rows = Vec::from_iter(texts.iter().map(Row::new));
    let again = of_list(&saved_list(&*grown), &TWO).unwrap();
    assert_eq!(again.read(&rows).unwrap(), grown.read(&rows).unwrap());
    assert_fails(
        adapted(("seeds.csv", b"bon,1\nmal,-1\n"), &TWO, true, &texts),
        "no word of the list",
    );
}
