use std::fs;

use tempfile::TempDir;

use super::*;

fn saved() -> (Box<dyn Backbone>, TempDir) {
    let (model, folder) = (trained(with_spaces(), &false_friends(0..45)), TempDir::new().unwrap());
    model.save(folder.path()).unwrap();
    (model, folder)
}

fn load(folder: &TempDir, given: Value) -> Result<Box<dyn Backbone>> {
    build(given, &Start::Saved(folder.path().into()))
}

#[test]
fn a_reloaded_funnel_answers_alike_and_opens_nothing_that_its_options_name() {
    let (model, folder) = saved();
    let reloaded = load(&folder, json!({"views": ["encoder"], "sentence_encoder": "no/such"}));
    let strangers = [None, Some("fr")].map(|language| speak(language, GERMAN, 0..3)).concat();
    let exam = [false_friends(100..103), strangers].concat();
    assert_eq!(logits(&*reloaded.unwrap(), &exam), logits(&*model, &exam));
}

#[test]
fn a_damaged_description_is_an_error() {
    let (_, folder) = saved();
    let path = folder.path().join("funnel.json");
    let sound: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let member = &sound["views"][0]["common"];
    for (place, value, words) in [
        ("/format", json!(99), "upgrade"),
        ("/weights", json!([1.0]), "does not fit 2 views"),
        ("/views", json!(vec![&sound["views"][0]; 17]), "17 views"),
        ("/trust/shares", json!([0.5]), "does not fit 3 classes"),
        ("/views/0/common/unseen", json!([[3, 0.5]]), "does not fit 3 classes"),
        ("/views/0/own/eng/sharpness", json!(0), "does not fit 3 classes"),
        ("/views/0/own", json!({"../a": member, "b": member, "c": member}), "view-0-3 is missing"),
        ("/views/0/design/backbone", json!("funnel"), "cannot be a view"),
        ("/views/0/design/backbone", json!("absent"), "unknown backbone `absent`"),
    ] {
        let mut damaged = sound.clone();
        *damaged.pointer_mut(place).unwrap() = value;
        fs::write(&path, damaged.to_string()).unwrap();
        let message = message(load(&folder, json!({})));
        assert!(message.contains(words), "{place}: {message}");
    }
}

#[cfg(unix)]
#[test]
fn a_member_that_is_a_link_is_refused() {
    let (_, folder) = saved();
    let member = folder.path().join("view-0-1");
    fs::remove_dir_all(&member).unwrap();
    std::os::unix::fs::symlink("view-0-0", member).unwrap();
    assert!(message(load(&folder, json!({}))).contains("not a folder of its own"));
}
