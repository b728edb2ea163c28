//! `filter`.

use serde_json::json;

use crate::desk::Desk;

const HEADER: &str = "id,text,t_label,t_score,t_p_bad,t_p_good\n";

/// Two shards. The rows `b`, `e` and `f` tie, and `c` is blank.
fn desk() -> Desk {
    let desk = Desk::new();
    let first = "a,\"one, 1.50\",bad,0.1,0.9,0.1\nb,two,good,0.9,0.1,0.9\nc,,,,,\n";
    let second = "d,007,good,0.95,0.05,0.95\ne,five,good,0.9,0.1,0.9\nf,six,good,0.9,0.1,0.9\n";
    desk.write("1.csv", format!("{HEADER}{first}"));
    desk.write("2.csv", format!("{HEADER}{second}"));
    desk
}

fn ids(csv: &str) -> String {
    csv.lines().skip(1).map(|line| &line[..1]).collect()
}

#[test]
fn the_top_share_is_exact_across_shards_and_keeps_the_order() {
    let desk = desk();
    let result = desk.json("filter 1.csv 2.csv --top 60% -o best.csv");
    assert_eq!(
        result,
        json!({"task": "t", "column": "t_score", "kept_by_class": null,
            "rows": 5, "blank": 1, "kept": 3, "cut": 0.9, "tied": 1, "escaped": 0})
    );
    assert_eq!(ids(&desk.read("best.csv")), "bde");
    let all = desk.ok("filter 1.csv 2.csv --top 100%");
    assert_eq!(ids(&all.out), "abdef");
    assert!(all.out.contains("a,\"one, 1.50\",bad,0.1,") && all.out.contains("d,007,"));
    assert!(all.err.contains("`t_score` is 0.1"), "{}", all.err);
    assert_eq!(ids(&desk.ok("filter 1.csv 2.csv --top 1%").out), "d");
}

#[test]
fn a_minimum_includes_itself_and_may_keep_nothing() {
    let desk = desk();
    assert_eq!(ids(&desk.ok("filter 1.csv 2.csv --min 0.9").out), "bdef");
    assert_eq!(desk.ok("filter 1.csv 2.csv --min 0.99").out, HEADER);
}

#[test]
fn what_would_lose_rows_is_refused() {
    let desk = desk();
    desk.write("unscored.csv", "id,text\ng,seven\n");
    desk.write("blank.csv", format!("{HEADER}c,,,,,\n"));
    desk.write("bad.csv", format!("{HEADER}a,one,bad,high,0.9,0.1\n"));
    desk.refuses("filter 1.csv unscored.csv --top 50% -o best.csv", &["unscored.csv"]);
    desk.refuses("filter blank.csv --top 50% -o best.csv", &["no row"]);
    desk.refuses("filter bad.csv --min 0.5 -o best.csv", &["line 2", "`high`"]);
    desk.refuses("filter 1.csv --top 50% -o 1.csv", &["also an input"]);
    desk.refuses("filter 1.csv --top 30", &["30%"]);
    desk.refuses("filter 1.csv --min 90", &["0 to 1"]);
    desk.refuses("filter 1.csv", &["--top", "--min"]);
}

#[test]
fn a_class_or_any_column_of_numbers_can_rank_the_rows() {
    let desk = desk();
    assert_eq!(ids(&desk.ok("filter 1.csv 2.csv --class BAD --top 20%").out), "a");
    desk.refuses("filter 1.csv --class fair --top 20%", &["`fair`", "bad", "good"]);
    desk.write("plain.csv", "id;text;Words\na;one;-2\nb;two;0,1\nc;three;\nd;four;1e3\n");
    assert_eq!(ids(&desk.ok("filter plain.csv --by words --min 0.1").out), "bd");
    assert_eq!(ids(&desk.ok("filter plain.csv --by words --min -5").out), "abd");
    assert_eq!(ids(&desk.ok("filter plain.csv --by words --top 30%").out), "d");
    desk.write("times.csv", "id,text,at\na,one,1700000050\nb,two,1700000070\n");
    assert_eq!(
        desk.json("filter times.csv --by at --min 1700000060 -o new.csv")["cut"],
        1700000070.0
    );
    desk.refuses("filter plain.csv --by text --top 30%", &["line 2", "`one` is not a number"]);
}

#[test]
fn every_row_is_either_kept_or_rejected() {
    let desk = desk();
    desk.ok("filter 1.csv 2.csv --top 60% -o best.csv --rejected rest.csv");
    assert_eq!([ids(&desk.read("best.csv")), ids(&desk.read("rest.csv"))], ["bde", "acf"]);
    desk.refuses("filter 1.csv --top 60% -o new.csv --rejected ./new.csv", &["a file each"]);
    desk.refuses("filter 1.csv --top 60% --rejected 1.csv", &["also an input"]);
}

#[test]
fn a_ranking_by_confidence_says_so_with_the_rows_of_each_class() {
    let desk = Desk::new();
    let header = "text,t_label,t_confidence,t_score,t_p_bad,t_p_good\n";
    let table = |score| format!("{header}a,bad,0.9,{score},0.9,0.1\nb,good,0.6,0.6,0.4,0.6\n");
    desk.write("sure.csv", table("0.9"));
    desk.write("good.csv", table("0.1"));
    let said = desk.ok("filter sure.csv --top 50%").err;
    assert!(said.contains("by confidence") && said.contains("1 bad, 0 good"), "{said}");
    assert!(!desk.ok("filter good.csv --top 50%").err.contains("confidence"));
}
