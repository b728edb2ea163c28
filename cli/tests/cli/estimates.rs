//! Scores and estimates that must not promise more than is known, on linear models.

use textassay::random::derive;

use crate::desk::{Desk, number, reviews, unlearned_reviews};

/// Reviews of which one in `period` has a label drawn by lot, and each a word of its own to be learned by.
fn noisy(ids: std::ops::Range<u64>, period: u64) -> String {
    let line = |id: u64| {
        let row = reviews(id..id + 1);
        let (start, gold) = row.lines().nth(1).unwrap().rsplit_once(',').unwrap();
        let lot = ["negative", "positive"][derive(1, "label", &[id]) as usize % 2];
        let gold = if derive(0, "noise", &[id]).is_multiple_of(period) { lot } else { gold };
        format!("{start} word{id} word{id},{gold}\n")
    };
    format!("id,text,gold\n{}", ids.map(line).collect::<String>())
}

#[test]
fn junk_has_a_score_of_0_in_every_task_and_is_never_among_the_best() {
    let desk = Desk::with_teacher();
    let junk = ["???", "n/a", ".", "asdf qwer", &"great ".repeat(50)];
    let rows = junk.map(|text| format!("0,{text},positive\n")).concat();
    desk.write("mixed.csv", reviews(0..20) + &rows);
    desk.write("praise.toml", "classes = ['negative', 'positive']\ngood = 'positive'\n");
    for line in [
        "predict mixed.csv --model teacher",
        "score mixed.csv --teacher teacher --recipe fast --task praise.toml",
    ] {
        assert_eq!(desk.json(&format!("{line} --prefix t -o out.jsonl"))["junk"], junk.len());
        let scores = desk.numbers("out.jsonl", "t_score");
        assert!(scores[..20].iter().all(|&it| it > 0.0) && scores[20..] == [0.0; 5], "{scores:?}");
        desk.ok("filter out.jsonl --top 80% -o best.jsonl");
        assert_eq!(desk.rows("best.jsonl"), desk.rows("out.jsonl")[..20]);
    }
}

#[test]
fn labels_outside_the_classes_count_as_errors() {
    let desk = Desk::with_teacher();
    let neutral = |(row, line): (usize, &str)| match row % 5 {
        1 | 2 => line.replace("negative", "Neutral").replace("positive", "neutral"),
        _ => line.to_owned(),
    };
    desk.write(
        "own.csv",
        unlearned_reviews().lines().enumerate().map(neutral).collect::<Vec<_>>().join("\n"),
    );
    let line = "score reviews.csv --teacher teacher --recipe teacher --calibrate own.csv -o out.csv --label";
    let summary = desk.json(&format!("{line} gold"));
    assert!(
        number(&summary["estimated_accuracy"]) <= 0.6 && number(&summary["mean_confidence"]) < 0.65
    );
    assert!(summary["warnings"].to_string().contains("80 of the 200 labels"), "{summary}");
    // In each of these codings, a digit that the task knows means another class.
    for [negative, neutral, positive] in [["-1", "0", "1"], ["0", "1", "2"]] {
        let rows = desk.read("own.csv").to_lowercase().replace("negative", negative);
        desk.write("coded.csv", rows.replace("neutral", neutral).replace("positive", positive));
        desk.refuses(
            &format!("{line} gold").replace("own.csv", "coded.csv"),
            &["not one of the classes"],
        );
    }
}

#[test]
fn an_estimate_is_never_above_the_held_out_accuracy_nor_below_chance() {
    let desk = Desk::new();
    desk.write("noisy.csv", noisy(0..400, 3));
    let trained = desk.json("train noisy.csv --label gold --backbone linear --save model");
    let held_out = number(&trained["held_back_accuracy"]);
    let own_rows = desk.json("predict noisy.csv --model model -o out.csv");
    assert!(number(&own_rows["estimated_accuracy"]) <= held_out, "{held_out}: {own_rows}");

    let unknown = (0..50).map(|row| format!("unheard{row}\n")).collect::<String>();
    desk.write("unknown.txt", unknown);
    let unsure = desk.json("predict unknown.txt --model model -o out.csv");
    assert_eq!(unsure["estimated_accuracy"], 0.5);
    assert!(
        number(&unsure["accuracy_range"][0]) < 0.4 && number(&unsure["accuracy_range"][1]) > 0.6
    );
}

#[test]
fn a_model_of_random_labels_is_not_adjusted_for() {
    let desk = Desk::new();
    desk.write("random.csv", noisy(0..1000, 1));
    let trained = desk.json("train random.csv --label gold --backbone linear --save model");
    assert!((0.5..0.55).contains(&number(&trained["held_back_accuracy"]).max(0.5)), "{trained}");
    desk.ok("predict random.csv --model model -o out.csv");
    for method in ["acc", "pacc", "hdy", "ms"] {
        desk.refuses(&format!("quantify out.csv --run model --method {method}"), &["cannot tell"]);
    }
    assert_eq!(desk.json("quantify out.csv --run model")["method"], "cc");
}

#[test]
fn an_adjustment_shrinks_towards_the_count_as_the_labels_thin() {
    let desk = Desk::with_teacher();
    let skewed = noisy(0..600, 2);
    let is_kept = |(row, line): &(usize, &str)| !line.ends_with("positive") || row % 5 == 0;
    desk.write(
        "corpus.csv",
        Vec::from_iter(skewed.lines().enumerate().filter(is_kept).map(|it| it.1)).join("\n"),
    );
    let parts = [60, 2000].map(|labels| {
        desk.write("own.csv", noisy(5000..5000 + labels, 2));
        desk.ok("score corpus.csv --teacher teacher --recipe teacher --calibrate own.csv --label gold -o out.csv");
        let result = desk.json("quantify out.csv");
        let [shown, counted, adjusted] = [&result["prevalence"], &result["methods"]["cc"], &result["methods"]["ms"]]
            .map(|shares| number(&shares["positive"]));
        assert_eq!(desk.json("quantify out.csv --method ms")["prevalence"], result["methods"]["ms"]);
        (shown - counted) / (adjusted - counted)
    });
    assert!((0.0..0.5).contains(&parts[0]) && (0.9..1.0).contains(&parts[1]), "{parts:?}");

    let (plain, verbose) =
        (desk.ok("quantify out.csv").out, desk.ok("quantify out.csv --verbose").out);
    assert!(
        plain.contains("can be far off") && !plain.contains("pacc") && verbose.contains("pacc")
    );
}

#[test]
fn a_budget_holds_even_where_the_teacher_gives_one_class() {
    let desk = Desk::with_teacher();
    desk.write("budget.toml", "teacher.max_tokens = 5000\nselect.rule = 'all'\nstudent = { backbone = 'linear', folds = 5 }\nblend.evidence = false\n");
    // A repeated text is free, so each ends in its row's number.
    let numbered = |line: &str| {
        let (start, gold) = line.rsplit_once(',').unwrap();
        format!("{start} {},{gold}\n", line.split(',').next().unwrap())
    };
    let both = reviews(0..4000).lines().skip(1).map(numbered).collect::<String>();
    let both = format!("id,text,gold\n{both}");
    let one = Vec::from_iter(both.lines().filter(|line| !line.ends_with("negative"))).join("\n");
    for corpus in [both.clone(), one] {
        desk.write("corpus.csv", corpus);
        let summary =
            desk.json("score corpus.csv --teacher teacher --recipe budget.toml -o out.csv");
        assert!(number(&summary["read_by_teacher"]) < 1000.0, "{summary}");
        assert!(desk.accuracy("out.csv") > 0.99);
    }
    desk.write("repeats.csv", reviews(0..200) + &"0,the film was good,positive\n".repeat(5000));
    let repeats = desk.json("score repeats.csv --teacher teacher --recipe budget.toml -o out.csv");
    assert!(repeats["read_by_teacher"].is_null(), "a repeated text costs nothing: {repeats}");
    desk.refuses(
        "score reviews.csv --teacher teacher --recipe teacher --set teacher.max_tokens=9",
        &["needs a student"],
    );
}
