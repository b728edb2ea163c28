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
        json!({"task": "t", "rows": 5, "blank": 1, "kept": 3, "cut": 0.9, "tied": 1, "escaped": 0})
    );
    assert_eq!(ids(&desk.read("best.csv")), "bde");
    let all = desk.ok("filter 1.csv 2.csv --top 100%");
    assert_eq!(ids(&all.out), "abdef");
    assert!(all.out.contains("a,\"one, 1.50\",bad,0.1,") && all.out.contains("d,007,"));
    assert!(all.err.contains("t_score 0.1"), "{}", all.err);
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
    desk.refuses("filter 1.csv --top 50% -o 1.csv", &["also the input"]);
    desk.refuses("filter 1.csv --top 30", &["30%"]);
    desk.refuses("filter 1.csv --min 90", &["0 to 1"]);
    desk.refuses("filter 1.csv", &["--top", "--min"]);
}
