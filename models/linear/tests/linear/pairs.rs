//! The `style` backbone on pairs of texts.

use tempfile::TempDir;

use crate::*;

fn style(options: Value, start: &Start) -> Box<dyn Backbone> {
    let entry = Registry::linked().unwrap().backbones.get("style").unwrap().clone();
    entry.build(options.as_object().unwrap(), start, &Context::offline()).unwrap()
}

/// Every two notes on these topics by three authors. The second class is for two by one author.
fn pairs(topics: &[&str]) -> Vec<Example> {
    let habits = [("upon", ';'), ("with", '!'), ("from", ':')];
    let note = |at: usize| {
        let ((link, mark), topic) = (habits[at % 3], topics[at / 3]);
        format!("It came {link} the {topic}{mark} so it did.")
    };
    let pair = |(a, b): (usize, usize)| {
        Example::new(Row::new(note(a)).paired(note(b)), Target::Class((a % 3 == b % 3).into()))
    };
    (0..3 * topics.len()).flat_map(|a| (0..a).map(move |b| (a, b))).map(pair).collect()
}

/// A model of these examples, saved and opened again.
fn reopened(options: Value, examples: &[Example]) -> Box<dyn Backbone> {
    let (classes, folder) = (vec!["no".into(), "yes".into()], TempDir::new().unwrap());
    let mut model = style(options, &Start::Untrained { classes, checkpoint: None, seed: SEED });
    model.learn(examples, &PLAIN, &mut |_| ControlFlow::Continue(())).unwrap();
    model.save(folder.path()).unwrap();
    style(json!({}), &Start::Saved(folder.path().into()))
}

#[test]
fn it_tells_one_author_from_two_in_either_order() {
    let unseen = pairs(&["oak", "mill"]);
    let turn = |row: Row| Row::new(row.pair.unwrap()).paired(row.text);
    let turned = Vec::from_iter(rows(&unseen).into_iter().map(turn));
    for options in [json!({}), json!({"folds": 3})] {
        let model = reopened(options, &pairs(&["sea", "war", "army", "bank", "tax", "navy"]));
        let reading = model.read(&rows(&unseen)).unwrap();
        for (logits, example) in reading.logits.rows().zip(&unseen) {
            assert_eq!(Target::Class(argmax(logits)), example.target);
        }
        assert_eq!(model.read(&turned).unwrap(), reading);
    }
}

/// Earlier releases gave this backbone each pair as one text, and saved what this test saves.
#[test]
fn a_model_of_joined_pairs_goes_on_joining_them() {
    let apart = pairs(&["sea", "army"]);
    let join = |it: &Example| Example { row: it.row.clone().joined(), ..it.clone() };
    let joined = Vec::from_iter(apart.iter().map(join));
    let model = reopened(json!({"folds": 2}), &joined);
    assert_eq!(model.read(&rows(&apart)).unwrap(), model.read(&rows(&joined)).unwrap());
}
