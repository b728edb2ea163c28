//! `textassay vectors`, and the components that read its files.

use crate::desk::{Desk, assert_close, number, reviews};

const SMALL: &str = "--dimensions 16 --subsample 0";

/// Reviews whose words differ by class, so that vectors learn the classes without their labels.
/// Every word ends in `suffix`, which makes a language of its own.
fn opinions(ids: std::ops::Range<u64>, suffix: &str) -> String {
    let mut table = "text,gold,lang\n".to_owned();
    for id in ids {
        let (gold, words) = [
            ("negative", ["bad", "awful", "dull", "cold", "rude", "slow"]),
            ("positive", ["good", "great", "lovely", "warm", "kind", "quick"]),
        ][id as usize % 2];
        let pick = |at| words[textassay::random::derive(id, "word", &[at]) as usize % words.len()];
        let text = [0, 1, 2, 3, 4].map(|at| format!("{}{suffix}", pick(at))).join(" ");
        table += &format!("{text},{gold},x{suffix}\n");
    }
    table
}

/// A desk with `es.vec`, and `en.vec`, which is the same turned by a right angle.
fn planted() -> Desk {
    let desk = Desk::new();
    desk.write("es.vec", "4 2\nperro 2 0\ngato 0 1\ntaxi -1 -2\nradio 1 -1\n");
    desk.write("en.vec", "dog 0 2\ncat -1 0\nTaxi 2 -1\nradio 1 1\n");
    desk
}

fn numbers(file: &str) -> Vec<f64> {
    let fields = file.lines().skip(1).flat_map(|line| line.split(' ').skip(1));
    fields.map(|field| field.parse().unwrap()).collect()
}

#[test]
fn every_method_writes_the_same_file_on_any_number_of_threads() {
    let desk = Desk::new();
    desk.write("rows.csv", opinions(0..400, ""));
    for method in ["skip-gram", "cbow", "fasttext"] {
        let line = format!("vectors train rows.csv --text text {SMALL} --method {method}");
        let summary = desk.json(&format!("{line} --threads 1 -o one.vec"));
        assert_eq!([&summary["words"], &summary["tokens"]].map(number), [12.0, 2000.0]);
        assert_eq!(desk.ok(&format!("{line} --threads 3 -o -")).out, desk.read("one.vec"));
        assert!(desk.read("one.vec").starts_with("12 16\n"));

        let found = desk.json("vectors near one.vec Good -n 5");
        let found = found["neighbours"].as_array().unwrap();
        let mut found = Vec::from_iter(found.iter().map(|it| it["neighbour"].as_str().unwrap()));
        found.sort_unstable();
        assert_eq!(found, ["great", "kind", "lovely", "quick", "warm"], "{method}");
    }
}

#[test]
fn words_are_spelt_as_the_backbone_and_the_augmenters_look_them_up() {
    let desk = Desk::new();
    desk.write("odd.txt", "It ISN’T<br />cafe\u{301} &amp; 👍\n".repeat(5));
    let file = desk.ok(&format!("vectors train odd.txt {SMALL} -o -")).out;
    let words = Vec::from_iter(file.lines().skip(1).filter_map(|line| line.split(' ').next()));
    assert_eq!(words, ["it", "isn't", "café", "👍"]);

    desk.write("rows.csv", opinions(0..400, ""));
    desk.ok(&format!("vectors train rows.csv {SMALL} -o words.vec"));
    desk.write("one.txt", "Awful\n");
    desk.ok("augment one.txt --with embedding-substitute --rate 1 --copies 1 -o copies.jsonl \
         --set vectors=words.vec --set top=3");
    let copy = desk.rows("copies.jsonl").pop().unwrap()["augmented"].clone();
    assert!(["Bad", "Dull", "Cold", "Rude", "Slow"].contains(&copy.as_str().unwrap()), "{copy}");

    desk.ok("train rows.csv --label gold --backbone linear --save model \
         --set features=[vectors] --set vectors=words.vec");
    desk.ok("predict rows.csv --model model -o scored.jsonl");
    assert_eq!(desk.accuracy("scored.jsonl"), 1.0);
}

#[test]
fn a_rotation_is_found_from_identical_words_or_a_dictionary_in_any_layout() {
    let desk = planted();
    let turned = [0.0, 2.0, -1.0, 0.0, 2.0, -1.0, 1.0, 1.0];
    assert_close(&numbers(&desk.ok("vectors align es.vec en.vec -o -").out), &turned);
    for (name, content) in [
        ("muse.txt", "perro dog\r\n\r\nGato   cat\r\nlobo wolf\r\n"),
        ("bare.tsv --header no", "perro\tdog\ngato\tcat\nlobo\twolf\n"),
        ("bare.csv --header no", "perro,dog\ngato,cat\nlobo,wolf\n"),
        ("named.csv --header yes", "word;translation\nperro;dog\ngato;cat\nlobo;wolf\n"),
        (
            "lists.jsonl",
            r#"{"id": 0, "es": "perro", "en": ["dog", "hound"]}
{"id": 1, "es": "gato", "en": ["cat"]}"#,
        ),
    ] {
        desk.write(name.split(' ').next().unwrap(), content);
        let line = format!("vectors align es.vec en.vec --dictionary {name} --refine 0 -o out.vec");
        assert_eq!(desk.json(&line)["seed_pairs"], 2, "{name}");
        assert_close(&numbers(&desk.read("out.vec")), &turned);
    }
    let said = desk.ok("vectors near out.vec perro gato --among en.vec -n 1");
    assert_eq!(said.out, "perro  dog   1.000\ngato   cat   1.000\n");
}

#[test]
fn aligned_vectors_carry_a_funnel_into_a_language_without_labels() {
    let desk = Desk::new();
    desk.write("en.csv", opinions(0..400, ""));
    desk.write("es.csv", opinions(1000..1400, "o"));
    desk.ok(&format!("vectors train en.csv {SMALL} -o en.vec"));
    desk.ok(&format!("vectors train es.csv {SMALL} -o es.vec --seed 1"));
    desk.write("pairs.txt", "bado bad\ndullo dull\ngoodo good\nkindo kind\n");
    desk.ok("vectors align es.vec en.vec --dictionary pairs.txt --merge -o both.vec");

    let train = "train en.csv --label gold --language lang --backbone funnel --save model";
    desk.refuses(&format!("{train} --set views=[vectors]"), &["view `vectors`", "a file"]);
    desk.refuses(&format!("{train} --set vectors=both.vec"), &["not among `views`"]);
    desk.ok(&format!("{train} --set views=[linear,vectors] --set vectors=both.vec"));
    std::fs::remove_file(desk.path("both.vec")).unwrap();
    desk.ok("predict es.csv --model model --language lang -o scored.jsonl");
    assert_eq!(desk.accuracy("scored.jsonl"), 1.0);
}

#[test]
fn a_training_that_cannot_work_is_refused_and_the_old_file_stays() {
    let desk = Desk::new();
    desk.write("rows.csv", reviews(0..50));
    desk.write("old.vec", "kept");
    for (flags, words) in [
        ("--min-count 99 -o old.vec", ["vocabulary is empty", "99 times"]),
        ("--window 0 -o old.vec", ["window", "from 1 to 50"]),
        ("--rare-words -o old.vec", ["rare", "fasttext"]),
        ("-o rows.csv", ["rows.csv", "also an input"]),
        ("-o words.vec.gz", ["words.vec.gz", "text format"]),
        ("-o absent/words.vec", ["cannot write", "no folder"]),
    ] {
        desk.refuses(&format!("vectors train rows.csv {flags}"), &words);
    }
    assert_eq!(desk.read("old.vec"), "kept");
}

#[test]
fn a_bad_dictionary_or_file_of_vectors_is_refused_with_its_line() {
    let desk = planted();
    let align = "vectors align es.vec en.vec --dictionary pairs.txt -o out.vec";
    for (content, words) in [
        ("perro dog\n\ngato\n", ["pairs.txt, line 3", "a word and its translation"]),
        ("perro dog\ngato the cat\n", ["pairs.txt, line 2", "no more"]),
        ("dog perro\ncat gato\n", ["dictionary", "swap the two files"]),
        ("lobo wolf\n", ["dictionary", "none of"]),
    ] {
        desk.write("pairs.txt", content);
        desk.refuses(align, &words);
    }
    for (content, words) in [
        ("taxi 1 0\nradio 1 x\n", ["bad.vec", "line 2"]),
        ("0 2\n", ["bad.vec", "no word vectors"]),
        ("taxi 1 0 0\n", ["3 dimensions", "the other has 2"]),
        ("wolf 1 0\n", ["no word in common", "dictionary"]),
    ] {
        desk.write("bad.vec", content);
        desk.refuses("vectors align bad.vec en.vec -o out.vec", &words);
    }
    desk.refuses("vectors align es.vec en.vec -o en.vec", &["also an input"]);
    desk.refuses("vectors near es.vec pero", &["no vector for `pero`", "did you mean `perro`"]);
}

#[test]
fn every_word_of_a_corpus_on_one_line_is_read() {
    let desk = Desk::new();
    desk.write("line.txt", "alpha beta gamma delta ".repeat(60_000));
    let summary = desk.json("vectors train line.txt --epochs 1 --dimensions 2 -o line.vec");
    assert_eq!(summary["tokens"], 240_000);
}

#[test]
fn a_dictionary_is_read_with_or_without_a_header() {
    let desk = Desk::new();
    desk.write("de.vec", "hund 1 0\nkatze 0 1\nhaus 1 1\n");
    desk.write("en.vec", "dog 0 1\ncat -1 0\nhouse -1 1\n");
    for (name, separator) in
        [("d.csv", ","), ("d.csv", ";"), ("d.tsv", "\t"), ("d.txt", "\t"), ("d.txt", " ")]
    {
        for header in ["", "de,en\n"] {
            desk.write(
                name,
                format!("{header}hund,dog\nkatze,cat\nhaus,house\n").replace(',', separator),
            );
            let summary =
                desk.json(&format!("vectors align de.vec en.vec --dictionary {name} -o out.vec"));
            assert_eq!(summary["seed_pairs"], 3, "{name} {separator:?} {header:?}");
        }
    }
}
