//! The `funnel` backbone, through `train` and `predict`.

use crate::desk::{Desk, reviews};

/// Reviews in two "languages", in the second of which every word means its opposite.
fn contrary(ids: std::ops::Range<u64>, names: [&str; 2]) -> String {
    let mut table = "id,text,gold,lang\n".to_owned();
    for line in reviews(ids).lines().skip(1) {
        let (rest, gold) = line.rsplit_once(',').unwrap();
        let opposite = if gold == "positive" { "negative" } else { "positive" };
        table += &format!("{line},{}\n{rest},{opposite},{}\n", names[0], names[1]);
    }
    table
}

#[test]
fn a_funnel_with_an_encoder_is_trained_saved_and_used_without_its_checkpoint() {
    let desk = Desk::new();
    desk.checkpoint("tiny", None);
    desk.write("known.csv", contrary(0..300, ["en", "es"]));
    desk.write("new.csv", contrary(1000..1040, ["EN", "Spanish"]));
    desk.ok("train known.csv --label gold --language lang --backbone funnel --save model \
         --set sentence_encoder=tiny --set teacher.view.linear.c=5 --precision f32");
    std::fs::remove_dir_all(desk.path("tiny")).unwrap();
    let warning = "trained with --language";
    let said = desk.ok("predict new.csv --model model --language lang -o scored.jsonl");
    assert!(!said.err.contains(warning), "{}", said.err);
    assert_eq!(desk.accuracy("scored.jsonl"), 1.0);

    let said = desk.ok("predict new.csv --model model --text text -o blind.jsonl");
    assert!(said.err.contains(warning), "{}", said.err);
    assert_eq!(desk.accuracy("blind.jsonl"), 0.5, "a text has one answer without its language");
}

#[test]
fn the_default_views_conform() {
    let desk = Desk::new();
    desk.checkpoint("tiny", None);
    assert_eq!(desk.json("check funnel --backbone tiny")["passed"], true);
}

#[test]
fn an_unknown_view_is_refused() {
    let desk = Desk::new();
    desk.write("known.csv", contrary(0..20, ["en", "es"]));
    desk.refuses(
        "train known.csv --label gold --backbone funnel --set views=[lineal] --save model",
        &["view `lineal`", "did you mean `linear`"],
    );
}

#[test]
fn several_of_n_reaches_the_encoder_view() {
    let desk = Desk::new();
    desk.checkpoint("tiny", None);
    let tags = [("good film", "praise; cinema"), ("good food", "praise"), ("bad film", "cinema")];
    let line = |id: usize| format!("{} {id},{}\n", tags[id % 3].0, tags[id % 3].1);
    desk.write("known.csv", format!("text,gold\n{}", (0..150).map(line).collect::<String>()));
    desk.write("new.csv", "text\ngood film 7\nbad film 7\n");
    desk.write("tags.toml", "name = 'tags'\nkind = 'several'\nclasses = ['praise', 'cinema']\n");
    desk.ok("train known.csv --label gold --task tags.toml --backbone funnel --save model \
         --set views=[encoder] --set sentence_encoder=tiny");
    desk.ok("predict new.csv --model model -o scored.jsonl");
    let labels: Vec<_> =
        desk.rows("scored.jsonl").iter().map(|row| row["tags_label"].to_string()).collect();
    assert_eq!(labels, [r#"["praise","cinema"]"#, r#"["cinema"]"#]);
}
