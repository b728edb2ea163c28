use serde::Deserialize;
use serde_json::Value;

use super::*;
use crate::scored::tests::with_csv;

/// Checks that `actual` has all that `expected` has.
fn assert_holds(actual: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Object(fields) => {
            for (key, field) in fields {
                assert_holds(&actual[key], field, &format!("{path}.{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(actual.as_array().map(Vec::len), Some(items.len()), "{path}");
            for (index, item) in items.iter().enumerate() {
                assert_holds(&actual[index], item, &format!("{path}[{index}]"));
            }
        }
        _ => {
            let gap = actual.as_f64().unwrap_or(f64::NAN) - expected.as_f64().unwrap();
            assert!(gap.abs() < 1e-9, "{path}: {actual} is not {expected}");
        }
    }
}

fn evaluated(corpus: &Corpus, kind: TaskKind) -> Result<Evaluation> {
    let scored = ScoredOptions { kind: Some(kind), ..ScoredOptions::default() };
    evaluate(corpus, &EvaluateOptions { scored, ..EvaluateOptions::new("gold") }, &Runtime::new()?)
}

#[test]
fn every_metric_is_that_of_scikit_learn() {
    #[derive(Deserialize)]
    struct Case {
        kind: TaskKind,
        csv: String,
        expected: Value,
    }
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../../fixtures/metrics.json")).unwrap();
    assert_eq!(cases.len(), 4);
    for Case { kind, csv, expected } in cases {
        with_csv(&csv, |corpus| {
            let result = evaluated(corpus, kind).unwrap();
            let actual = serde_json::to_value(&result).unwrap();
            assert_holds(&actual, &expected, &format!("{kind:?}"));
            assert_eq!(result.intervals.len(), if kind == TaskKind::Ordered { 9 } else { 7 });
            for (key, [low, high]) in result.intervals {
                assert!((low..=high).contains(&actual[key].as_f64().unwrap()), "{key}");
            }
        });
    }
}

#[test]
fn one_row_gives_no_interval_that_only_looks_sure() {
    with_csv("gold,t_label,t_p_a,t_p_b\na,a,0.9,0.1\n", |corpus| {
        let result = evaluated(corpus, TaskKind::One).unwrap();
        assert_eq!((result.accuracy, result.auc, result.ranking), (1.0, None, None));
        assert_eq!(Vec::from_iter(result.intervals.keys()), [&"accuracy"]);
        assert!(result.intervals["accuracy"][0] < 0.25);
        assert!(result.warnings[0].contains("no true label is b"));
    });
}

#[test]
fn a_rare_class_that_is_never_found_does_not_lift_the_macro_interval() {
    let rows = "a,a,0.9,0.1\na,,0.3,0.1\n".repeat(30) + "b,,0.1,0.1\n";
    with_csv(&format!("gold,t_label,t_p_a,t_p_b\n{rows}"), |corpus| {
        assert!(evaluated(corpus, TaskKind::Several).unwrap().intervals["macro_f1"][1] < 0.5);
    });
}

#[test]
fn rows_with_no_true_class_have_no_reciprocal_rank() {
    for (more, expected) in [("", None), ("b,a,0.9,0.1\n", Some(0.5))] {
        with_csv(&format!("gold,t_label,t_p_a,t_p_b\n[],a,0.9,0.1\n{more}"), |corpus| {
            let result = evaluated(corpus, TaskKind::Several).unwrap();
            assert_eq!((result.mrr, result.intervals.get("mrr")), (expected, None));
        });
    }
}

#[test]
fn numbers_out_of_order_are_not_measured_as_ordered() {
    with_csv("gold,t_label,t_p_1,t_p_10,t_p_2\n1,2,0.1,0.1,0.8\n", |corpus| {
        let error = evaluated(corpus, TaskKind::Ordered).unwrap_err();
        assert!(error.to_string().contains("not in order"));
    });
}

#[test]
fn a_long_curve_is_thinned_and_keeps_its_ends() {
    let curve = thinned((0..=1000).map(|step| [f64::from(step) / 1000.0; 2]).collect());
    assert!((90..=102).contains(&curve.len()));
    assert_eq!([curve[0], curve[curve.len() - 1]], [[0.0; 2], [1.0; 2]]);
}
