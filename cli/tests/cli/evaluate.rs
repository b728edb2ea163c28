//! `evaluate`.

use serde_json::json;

use crate::desk::{Desk, reviews};

const SCORED: &str = "\
truth,sentiment_label,sentiment_p_negative,sentiment_p_positive
Positive,positive,0.1,0.9
1,positive,0.3,0.7
pos,negative,0.6,0.4
NEGATIVE,negative,0.8,0.2
0,positive,0.45,0.55
,positive,0.1,0.9
negative,,,
";

#[test]
fn metrics_match_a_worked_example() {
    let desk = Desk::new();
    desk.write("scored.csv", SCORED);
    let result = desk.json("evaluate scored.csv --gold truth");
    for (metric, expected) in [
        ("accuracy", 0.6),
        ("mcc", 1.0 / 6.0),
        ("macro_f1", 7.0 / 12.0),
        ("auc", 5.0 / 6.0),
        ("mrr", 0.8),
        ("ranking", 1.0),
    ] {
        assert!((result[metric].as_f64().unwrap() - expected).abs() < 1e-9, "{metric}: {result}");
    }
    assert_eq!((&result["confusion"], &result["skipped"]), (&json!([[1, 1], [1, 2]]), &json!(2)));
    let said = desk.ok("evaluate scored.csv --gold truth -o page.html").out;
    assert!(said.contains("60.0%") && said.contains("mean reciprocal rank"), "{said}");
    assert!(desk.read("page.html").contains("Mean reciprocal rank"));
}

#[test]
fn a_true_label_that_is_no_class_is_never_counted_wrong() {
    let desk = Desk::new();
    desk.write("scored.csv", SCORED.replace("pos,", "neutral,"));
    desk.refuses("evaluate scored.csv --gold truth", &["line 4", "`neutral`"]);
    desk.write("plain.csv", "text,truth\ngood,positive\n");
    desk.refuses("evaluate plain.csv --gold truth", &["no scored columns"]);
}

#[test]
fn digits_need_an_alias_and_a_missing_class_can_be_left_out() {
    let desk = Desk::new();
    desk.write(
        "own.csv",
        "truth,t_label,t_p_ham,t_p_spam\n1.0,spam,0.1,0.9\n0,ham,0.8,0.2\n2,ham,0.6,0.4\n",
    );
    desk.refuses(
        "evaluate own.csv --gold truth",
        &["line 2", "3 rows", "`0`, `1.0`, `2`", "--alias"],
    );
    desk.refuses(
        "evaluate own.csv --gold truth --task sentiment",
        &["negative, positive", "ham, spam"],
    );
    desk.refuses("evaluate own.csv --gold t_label", &["the model's own answer"]);
    let result = desk.json("evaluate own.csv --gold truth --alias 0=ham --alias 1=spam --ignore 2");
    assert_eq!((&result["accuracy"], &result["skipped"]), (&json!(1.0), &json!(1)));
    assert_eq!(result["read_as"], json!({ "0": "ham", "1.0": "spam" }));
    let swapped = desk.ok("evaluate own.csv --gold truth --alias 1=ham --alias 0=spam --ignore 2");
    assert!(swapped.err.contains("warning"), "{}", swapped.err);
}

#[test]
fn lists_of_classes_are_known_by_their_rows() {
    let desk = Desk::new();
    let row = |truth, label, [joy, fear]: [f32; 2]| {
        json!({ "truth": truth, "t_label": label, "t_p_joy": joy, "t_p_fear": fear, "t_p_awe": 0.1 }).to_string()
    };
    let rows = [
        row(json!(["joy", "fear"]), json!(["joy"]), [0.9, 0.4]),
        row(json!("Fear | joy"), json!(["joy", "fear"]), [0.8, 0.7]),
        row(json!([]), json!([]), [0.2, 0.1]),
        row(json!(null), json!(["joy"]), [0.6, 0.1]),
    ];
    desk.write("moods.jsonl", rows.join("\n"));
    let result = desk.json("evaluate moods.jsonl --gold truth");
    assert_eq!((&result["kind"], &result["rows"]), (&json!("several"), &json!(3)));
    assert_eq!(
        (&result["micro_f1"], &result["by_class"]["awe"]["f1"]),
        (&json!(6.0 / 7.0), &json!(1.0))
    );
    assert!(result["warnings"].to_string().contains("write `[]`"));
    desk.refuses("evaluate moods.jsonl --gold truth --kind one", &["line 1", "t_label"]);
}

#[test]
fn the_kind_and_the_aliases_come_from_the_run_beside_the_file() {
    let desk = Desk::with_teacher();
    let task = "name = 'mood'\nkind = 'ordered'\nclasses = ['negative', 'positive']\n[aliases]\nsour = 'negative'";
    desk.write("mood.toml", task);
    desk.write("few.csv", reviews(0..20).replace(",negative", ",sour"));
    desk.ok("score few.csv --task mood.toml --teacher teacher --recipe teacher -o scored.csv");
    assert_eq!(desk.json("evaluate scored.csv --gold gold")["macro_absolute_error"], 0.0);
    assert!(desk.ok("evaluate scored.csv --gold gold").err.contains("evaluation.html"));
    assert!(desk.read("scored.csv.run/evaluation.html").contains("100.0% of the labels are right"));

    desk.write("moved.csv", desk.read("scored.csv"));
    desk.refuses("evaluate moved.csv --gold gold", &["`sour`"]);
    assert_eq!(desk.json("evaluate moved.csv --gold gold --task mood.toml")["kind"], "ordered");
    assert_eq!(desk.json("evaluate moved.csv --gold gold --run scored.csv.run")["kind"], "ordered");
    desk.write("other.csv", "gold,t_label,t_p_a,t_p_b\na,a,1,0\n");
    desk.refuses("evaluate other.csv --gold gold --model teacher", &["teacher has the classes"]);
}

#[test]
fn a_page_goes_where_it_is_asked_to_and_over_no_data() {
    let desk = Desk::new();
    desk.write("scored.csv", SCORED);
    desk.write("scored.html", SCORED);
    desk.ok("evaluate scored.csv --gold truth");
    assert_eq!(desk.names("."), ["scored.csv", "scored.html"]);
    desk.refuses("evaluate scored.csv --gold truth -o scored.csv", &[".html"]);
    desk.refuses(
        "evaluate scored.html --format csv --gold truth -o ./scored.html",
        &["also an input"],
    );
    desk.refuses("evaluate scored.csv --gold truth -o absent/page.html", &["no folder"]);
    desk.ok("evaluate scored.csv --gold truth -o page.html");
    assert!(desk.read("page.html").contains("60.0% of the labels are right"));
}
