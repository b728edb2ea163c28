//! The kind of each error.

use std::path::Path;

use textassay::*;

use crate::{linear, model, reviews};

#[track_caller]
fn assert_kind<T>(outcome: Result<T>, kind: ErrorKind) {
    let error = outcome.err().expect("an error");
    assert_eq!(ErrorKind::of(&error), kind, "{error:#}");
    assert!(!format!("{error:#}").contains("--"), "it names a flag: {error:#}");
}

#[test]
fn a_caller_can_tell_whose_fault_it_is() -> Result<()> {
    let (runtime, rows, folder) = (Runtime::new()?, reviews(0..100), tempfile::tempdir()?);
    let trained = |options: TrainOptions| train(&rows, &options, &runtime);
    assert_kind(
        trained(TrainOptions { loss: Some("absent".into()), ..linear() }),
        ErrorKind::Usage,
    );
    assert_kind(
        trained(TrainOptions { set: vec![Setting::new("absent", 1)], ..linear() }),
        ErrorKind::Usage,
    );
    assert_kind(
        trained(TrainOptions { set: vec![Setting::new("c", -1)], ..linear() }),
        ErrorKind::Usage,
    );
    assert_kind(
        score(
            &rows,
            &ScoreOptions { recipe: Some("absent".into()), ..Default::default() },
            &runtime,
        ),
        ErrorKind::Usage,
    );
    assert_kind(augment(&rows, &AugmentOptions::default(), &runtime), ErrorKind::Usage);
    let twice = vec!["views=[words,words]".parse()?];
    assert_kind(
        trained(TrainOptions { backbone: Some("funnel".into()), set: twice, ..linear() }),
        ErrorKind::Usage,
    );

    assert_kind(trained(TrainOptions { label: "absent".into(), ..linear() }), ErrorKind::Input);
    assert_kind(score(Vec::<String>::new(), &ScoreOptions::default(), &runtime), ErrorKind::Input);
    assert_kind(evaluate(&rows, &EvaluateOptions::new("gold"), &runtime), ErrorKind::Input);
    assert_kind(score(Path::new("absent.csv"), &ScoreOptions::default(), &runtime), ErrorKind::Io);

    assert_kind(rows.column("absent"), ErrorKind::Input);
    assert_kind("1/3".parse::<analysis::Share>(), ErrorKind::Usage);
    assert_kind("4/4".parse::<pipeline::Shard>(), ErrorKind::Usage);
    assert_kind("1".parse::<pipeline::FoldCount>(), ErrorKind::Usage);

    assert_kind(Model::load(&folder, &runtime), ErrorKind::Model);
    model(&runtime).save(&folder)?;
    let bare = Runtime::with(RuntimeOptions {
        registry: Some(Registry::default()),
        ..Default::default()
    })?;
    assert_kind(Model::load(&folder, &bare), ErrorKind::Model);
    std::fs::write(folder.path().join("teacher/head.json"), "{")?;
    assert_kind(Model::load(&folder, &runtime), ErrorKind::Model);
    Ok(())
}

#[test]
fn a_component_that_fails_at_its_work_is_told_from_a_wrong_option() -> Result<()> {
    let mut registry = Registry::linked()?;
    load_plugin(&textassay_plugins::testing::library("faulty"), &mut registry)?;
    let runtime = Runtime::with(RuntimeOptions { registry: Some(registry), ..Default::default() })?;
    for name in ["too-few", "panics"] {
        let options = AugmentOptions { with: vec![name.into()], ..Default::default() };
        assert_kind(augment(reviews(0..10), &options, &runtime), ErrorKind::Component);
    }
    Ok(())
}
