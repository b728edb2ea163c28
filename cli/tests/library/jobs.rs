//! Every job, on rows in memory.

use textassay::*;

use crate::{model, reviews, texts};

fn taught() -> ScoreOptions {
    ScoreOptions {
        reference: Some(reviews(1000..1200).open().unwrap()),
        label: Some("gold".into()),
        backbone: Some("linear".into()),
        ..ScoreOptions::default()
    }
}

#[test]
fn strings_a_table_and_a_file_get_the_same_scores() -> Result<()> {
    let (runtime, table, folder) = (Runtime::new()?, reviews(0..200), tempfile::tempdir()?);
    let file = folder.path().join("rows.txt");
    std::fs::write(&file, texts(&table).join("\n"))?;
    let scored = score(texts(&table), &taught(), &runtime)?;
    assert_eq!(scored.rows.column("task_label")?, table.column("gold")?);
    assert_eq!((scored.summary.tally.rows, scored.summary.students.len()), (200, 1));
    for other in [score(&table, &taught(), &runtime)?, score(&file, &taught(), &runtime)?] {
        assert_eq!(other.rows.column("task_score")?, scored.rows.column("task_score")?);
    }
    assert_eq!(folder.path().read_dir()?.count(), 1);

    let predicted =
        scored.model.predict(&texts(&table))?.into_iter().map(|it| Value::Number(it.score));
    assert!(predicted.eq(scored.rows.column("task_score")?.into_iter().cloned()));
    Ok(())
}

#[test]
fn a_loaded_model_needs_its_folder_no_more_and_threads_share_it() -> Result<()> {
    let (runtime, folder) = (Runtime::new()?, tempfile::tempdir()?);
    let (trained, rows) = (model(&runtime), ["an awful stay", " ", "a great stay"]);
    trained.save(&folder)?;
    let loaded = Model::load(&folder, &runtime)?;
    folder.close()?;
    let expected = trained.predict(&rows)?;
    assert!(
        expected[0].labels == ["negative"]
            && expected[1].is_blank()
            && expected[2].labels == ["positive"]
    );
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(loaded.predict(&rows).unwrap(), expected));
        }
    });
    assert!(loaded.predict(&[""; 0])?.is_empty());
    Ok(())
}

#[test]
fn each_job_takes_the_rows_of_the_one_before() -> Result<()> {
    let runtime = Runtime::new()?;
    let model = model(&runtime);
    let copies = augment(
        reviews(0..100),
        &AugmentOptions { with: vec!["swap".into()], copies: Some(2), ..Default::default() },
        &runtime,
    )?;
    assert_eq!((copies.rows.rows.len(), copies.summary.copies), (200, 200));
    let scored = predict(&copies.rows, &model, &PredictOptions::default())?.rows;
    assert_eq!(evaluate(&scored, &EvaluateOptions::new("gold"), &runtime)?.accuracy, 1.0);

    let best = filter(&scored, &FilterOptions::new(Keep::Top("25%".parse()?)), &runtime)?;
    assert_eq!((best.rows.rows.len(), &best.rows.columns), (50, &scored.columns));

    let sheet = sample(&scored, &SampleOptions::new(60), &runtime)?.rows;
    let known = ScoredOptions { model: Some(model.config().clone()), ..Default::default() };
    let mut options = QuantifyOptions { scored: known, ..Default::default() };
    let shares = quantify(&scored, &options, &runtime)?;
    assert!(
        shares.warnings.is_empty()
            && (shares.whole.prevalence.unwrap()["positive"] - 0.5).abs() < 0.02
    );
    (options.audit, options.gold) = (vec![sheet.open()?], Some("gold".into()));
    assert_eq!(quantify(&scored, &options, &runtime)?.whole.labelled, 60);

    let options = ProfileOptions {
        model: Some(&model),
        grammar: 0,
        output: Some(Destination::Memory),
        ..Default::default()
    };
    let described = profile(&copies.rows, &options, &runtime)?;
    assert_eq!(described.summary.profile.duplicates.exact, 100);
    assert_eq!(described.rows.column("profile_label")?, scored.column("task_label")?);
    Ok(())
}
