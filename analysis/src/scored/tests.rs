use textassay_corpus::ReadOptions;

use super::*;

/// Runs `check` on a CSV with this content.
pub fn with_csv<T>(content: &str, check: impl FnOnce(&Corpus) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scored.csv");
    std::fs::write(&path, content).unwrap();
    check(&Corpus::open(&[path], &ReadOptions::default()).unwrap())
}

fn answers(scored: &ScoredColumns, corpus: &Corpus) -> Result<Vec<Option<Answer>>> {
    corpus.records()?.map(|record| scored.answer(&record?)).collect()
}

#[test]
fn a_task_puts_shuffled_columns_back_in_order() {
    with_csv("id,t_label,t_p_high,t_p_low\n1,high,\"0,75\",0.25\n2,,,\n", |corpus| {
        let mut scored = ScoredColumns::find(corpus, None).unwrap();
        let mut adopt = |names: [&str; 2]| {
            scored
                .adopt(&TaskSpec::new(names.map(str::to_owned).into(), TaskKind::Ordered))
                .unwrap()
        };
        assert!(!adopt(["low", "middle"]) && adopt(["low", "high"]));
        let high = Answer { labels: vec![1], confidence: 0.75, probabilities: vec![0.25, 0.75] };
        assert_eq!(answers(&scored, corpus).unwrap(), [Some(high), None]);
    });
}

#[test]
fn one_of_several_tasks_is_chosen_by_its_prefix() {
    let header = "a_note,a_label,a_p_x,a_p_y,a_p_b_label,a_p_b_p_u,a_p_b_p_v";
    with_csv(&format!("{header}\n,x,1,0,v,0,1\n"), |corpus| {
        assert!(ScoredColumns::find(corpus, None).unwrap_err().to_string().contains("prefix="));
        assert_eq!(ScoredColumns::find(corpus, Some("a")).unwrap().classes().names(), ["x", "y"]);
        assert_eq!(scored_columns(corpus), [1, 2, 3, 4, 5, 6]);
    });
}

#[test]
fn the_rows_show_when_a_task_is_several_of_n() {
    for (row, kind, labels) in [
        ("x,0.67,0.34", TaskKind::One, vec![0]),
        (",0.25,0.25", TaskKind::Several, vec![]),
        ("x; y,0.5,0.5", TaskKind::Several, vec![0, 1]),
        ("['y'],0.25,0.75", TaskKind::Several, vec![1]),
    ] {
        with_csv(&format!("t_label,t_p_x,t_p_y\n{row}\n"), |corpus| {
            let mut scored = ScoredColumns::find(corpus, None).unwrap();
            assert_eq!(scored.settle_kind(corpus).unwrap(), kind, "{row}");
            assert_eq!(answers(&scored, corpus).unwrap().remove(0).unwrap().labels, labels);
        });
    }
}

#[test]
fn a_damaged_row_is_named() {
    for (row, problem) in
        [("x,NaN,0.5", "not a probability"), ("x,1,", "are empty"), ("z,1,0", "`z` is not one of")]
    {
        with_csv(&format!("t_label,t_p_x,t_p_y\nx,1,0\n{row}\n"), |corpus| {
            let error = answers(&ScoredColumns::find(corpus, None).unwrap(), corpus).unwrap_err();
            let message = format!("{error:#}");
            assert!(message.contains("line 3") && message.contains(problem), "{message}");
        });
    }
}
