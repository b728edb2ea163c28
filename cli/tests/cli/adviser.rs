//! The `prompted` backbone and the adviser, on the real Flan-T5; the rules around them, on tiny models.

use crate::desk::{Desk, SAMPLE, assert_close, reviews};

const FLAN: &str = "google/flan-t5-base";
const FITTED_ON: &str = "DynaSent, SEntFiN, Senti4SD and SST";

/// News that tells of a gain or a loss with no word of praise or blame.
fn news() -> String {
    let mut table = "text,gold\n".to_owned();
    for (year, measure) in (2001..).zip(["Profit", "Net sales", "Operating income"].repeat(10)) {
        let (low, high) = (year % 7 + 2, year % 5 + 11);
        table +=
            &format!("{measure} rose to EUR {high} mn from EUR {low} mn in {year} .,positive\n");
        table +=
            &format!("{measure} fell to EUR {low} mn from EUR {high} mn in {year} .,negative\n");
    }
    table
}

#[test]
fn an_adviser_corrects_what_the_teacher_misreads() {
    let desk = Desk::new();
    desk.write("news.csv", news());
    desk.ok("score news.csv --set adviser.weight=0 -o alone.csv");
    let summary = desk.json("score news.csv --recipe advised -o advised.csv");
    assert!(desk.accuracy("alone.csv") < 0.8 && desk.accuracy("advised.csv") > 0.9, "{summary}");
    assert_eq!(
        (&summary["adviser"]["read"], &summary["calibrated_on"]),
        (&60.into(), &FITTED_ON.into())
    );
    assert!(desk.read("advised.csv.run/report.html").contains("flan-t5-base) read 60 rows"));
}

#[test]
fn a_budget_spares_the_adviser_the_surest_rows_in_score_and_predict_alike() {
    let desk = Desk::new();
    desk.write("reviews.csv", std::fs::read(SAMPLE).unwrap());
    let line = "score reviews.csv --set adviser.max_tokens=1000 -o out.jsonl";
    let summary = desk.json(line);
    // A row costs its own tokens and the question's sixteen.
    let cost = summary["tokens"].as_f64().unwrap() / 400.0 + 16.0;
    assert!(
        (summary["adviser"]["read"].as_f64().unwrap() - 1000.0 / cost).abs() < 5.0,
        "{summary}"
    );
    desk.ok("predict reviews.csv --model out.jsonl.run -o again.jsonl");
    assert_eq!(desk.read("again.jsonl"), desk.read("out.jsonl"));

    desk.refuses(
        "predict reviews.csv --model out.jsonl.run --set question=Why?",
        &["its own `question`"],
    );
    assert!(desk.ok(line).err.contains("second opinion: kept from an earlier run"));
    let repeated = desk.ok("score reviews.csv --recipe out.jsonl.run/recipe.toml --format csv");
    assert_eq!(repeated.out, desk.ok("predict reviews.csv --model out.jsonl.run").out);
}

#[test]
fn a_t5_is_a_teacher_for_any_classes_and_calibrated_only_for_its_own_question() {
    let desk = Desk::new();
    desk.write(
        "texts.txt",
        "My card never came in the post.\nThe fee on my statement is too high.\n",
    );
    let line = format!("predict texts.txt --model {FLAN} --precision f32 -o out.jsonl");
    let mut named = desk.command(&format!("{line} --classes card_fee,card_delivery,card,weather"));
    let question = "--set=question=Choose the label for this text. OPTIONS: {classes}";
    let said = crate::desk::succeed(named.arg(question));
    // PyTorch's chances, with a softmax wherever the names' tokens part.
    assert_close(&desk.numbers("out.jsonl", "task_p_card_delivery"), &[0.43564, 0.00116]);
    assert_close(&desk.numbers("out.jsonl", "task_p_weather"), &[0.00034, 0.0]);
    assert!(said.err.contains("uncalibrated"));

    assert_eq!(desk.json(&line)["calibrated_on"], FITTED_ON);
    assert!(desk.json(&format!("{line} --set question=Sentiment?"))["calibrated_on"].is_null());
    // PyTorch's log odds of `positive` over `negative`, after each text and that question.
    let odds =
        desk.numbers("out.jsonl", "sentiment_p_positive").into_iter().map(|p| (p / (1.0 - p)).ln());
    assert_close(&odds.collect::<Vec<_>>(), &[-2.79046, -3.14269]);

    desk.refuses(&format!("{line} --classes 好,坏"), &["cannot tell the name `好` from `坏`"]);
    desk.refuses(&format!("{line} --set question={{aspect}}?"), &["`question` has {aspect}"]);
    desk.refuses(&format!("{line} --set window=5"), &["`window` is 5"]);
}

#[test]
fn an_adviser_that_knows_nothing_is_set_aside() {
    let desk = Desk::with_teacher();
    desk.checkpoint("blind", Some(&["negative", "positive"]));
    desk.write("asked.toml", "adviser.model = 'blind'\n");
    let said = desk.ok("score reviews.csv --teacher teacher --recipe asked.toml");
    assert!(said.err.contains("the adviser (blind) does not follow"), "{}", said.err);
    assert_eq!(said.out, desk.ok("score reviews.csv --teacher teacher --recipe teacher").out);
}

#[test]
fn students_count_less_after_an_adviser_and_in_full_without_one() {
    let desk = Desk::with_teacher();
    desk.checkpoint("tiny", Some(&["negative", "positive"]));
    let weight = |settings: &str| {
        let summary =
            desk.json(&format!("score reviews.csv --teacher teacher -o out.csv {settings}"));
        summary["students"][0]["weight"].as_f64().unwrap()
    };
    let (fast, advised) = (weight("--recipe fast"), "--recipe advised --set adviser.model=tiny");
    assert!(fast > 1.0 && weight(advised) == fast, "this adviser is set aside");
    assert_close(&[weight(&format!("{advised} --set adviser.weight=0.01"))], &[0.4 * fast]);
}

#[test]
fn the_budget_is_not_spent_on_repeated_texts() {
    let desk = Desk::with_teacher();
    desk.checkpoint("tiny", Some(&["negative", "positive"]));
    desk.write("asked.toml", "adviser = { model = 'tiny', weight = 0.01, max_tokens = 1000 }\n");
    desk.write("repeats.csv", reviews(0..300) + &"0,neither here nor there,negative\n".repeat(200));
    let line = |corpus| format!("score {corpus} --teacher teacher --recipe asked.toml -o out.csv");
    let read = |corpus| desk.json(&line(corpus))["adviser"]["read"].as_i64().unwrap();
    let (plain, repeats) = (read("reviews.csv"), read("repeats.csv"));
    assert!(plain > 20 && (repeats - 200 - plain).abs() < 5, "{plain} {repeats}");
    let summary = desk.json(&(line("reviews.csv") + " --set adviser.max_tokens=1"));
    assert!(
        summary["adviser"].is_null() && summary["warnings"].to_string().contains("covers no row")
    );
}

#[test]
fn no_adviser_is_fetched_where_none_is_of_use() {
    let desk = Desk::with_teacher();
    let command = |line: &str| {
        let mut command = desk.command(&format!("score {line} --teacher teacher --recipe advised"));
        command.env("HF_HOME", desk.path("empty")).env("HF_HUB_OFFLINE", "1");
        command
    };
    crate::desk::succeed(&mut command("reviews.csv --set adviser.weight=0"));
    desk.refuses_command(
        &mut command("reviews.csv"),
        &["--set adviser.weight=0 does without it", FLAN],
    );
    desk.refuses_command(&mut command("reviews.csv --set adviser.wieght=0"), &["`adviser.wieght`"]);
    desk.refuses_command(
        &mut command("reviews.csv --set adviser.model=teacher"),
        &["must be a Hugging Face"],
    );

    desk.write("both.toml", "student.backbone = 'linear'\nblend.unsure = 0.2\n[adviser]\n");
    desk.refuses(
        "score reviews.csv --teacher teacher --recipe both.toml",
        &["cannot have an adviser"],
    );
    desk.refuses(
        "score reviews.csv --teacher teacher --recipe fast --set adviser.weight=1",
        &["would ignore"],
    );
}
