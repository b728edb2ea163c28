//! Recipes: the pipeline's settings, as TOML. `docs/recipes.md` describes every key.

mod adviser;
mod overrides;
mod plan;
mod planner;
mod round;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use textassay_core::names::suggest;
use textassay_core::options::{Value, within};
use textassay_core::{ErrorContext, Options, Result, bail, ensure};

pub use adviser::{Adviser, WITHOUT_ADVISER};
pub use overrides::{Override, overlay};
pub use plan::{AdviserPlan, Plan, RoundPlan, Sources, TeacherPlan};
pub use round::{Augment, Blend, CopyTarget, Loss, Round, Rule, Select, Student};

const BUILT_IN: [(&str, &str); 7] = [
    ("advised", include_str!("../../recipes/advised.toml")),
    ("balanced", include_str!("../../recipes/balanced.toml")),
    ("cascade", include_str!("../../recipes/cascade.toml")),
    ("classic", include_str!("../../recipes/classic.toml")),
    ("fast", include_str!("../../recipes/fast.toml")),
    ("full", include_str!("../../recipes/full.toml")),
    ("teacher", include_str!("../../recipes/teacher.toml")),
];

/// The names of the built-in recipes, each with a line about it.
pub fn built_in_recipes() -> Result<Vec<(&'static str, String)>> {
    BUILT_IN.iter().map(|&(name, _)| Ok((name, Recipe::load(name, &[])?.about))).collect()
}

/// Reads a TOML file of at most 16 MiB. An error names the file and the line.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    const LIMIT: u64 = 16 << 20;
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LIMIT + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= LIMIT,
        "{} is larger than 16 MiB, the limit for TOML",
        path.display()
    );
    toml::from_slice(&bytes).or_else(|error| {
        let before = &bytes[..error.span().map_or(0, |span| span.start)];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        bail!("{}, line {line}: {}", path.display(), error.message())
    })
}

/// The settings of a run. A section that is `None` plays no part in it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub about: String,
    pub seed: u64,
    /// What any model trained in the run starts from.
    pub backbone: Option<String>,
    /// The sentence encoder of the `encoder` backbone.
    pub encoder: Option<String>,
    /// Whether temperatures are applied.
    pub calibrated: bool,
    /// Options for every backbone that has them, over those of its own section.
    #[serde(skip_serializing_if = "Options::is_empty")]
    pub every: Options,
    pub teacher: Teacher,
    pub adviser: Option<Adviser>,
    /// The rounds before the one that the following sections describe.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Round>,
    pub select: Option<Select>,
    pub augment: Option<Augment>,
    pub student: Option<Student>,
    pub loss: Option<Loss>,
    pub blend: Option<Blend>,
    /// The models that a saved run used, and what pins each.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub revisions: BTreeMap<String, String>,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            about: String::new(),
            seed: 0,
            backbone: None,
            encoder: None,
            every: Options::new(),
            earlier: Vec::new(),
            calibrated: true,
            teacher: Teacher::default(),
            adviser: None,
            select: None,
            augment: None,
            student: None,
            loss: None,
            blend: None,
            revisions: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Teacher {
    /// A finished classifier, in place of the task's own teacher.
    pub model: Option<String>,
    /// What a checkpoint's outputs stand for, where its own names do not say.
    pub classes: Option<Vec<String>>,
    /// The share of a reference set that is kept for calibration.
    pub held_back: Option<f64>,
    #[serde(flatten)]
    pub options: Options,
}

impl Recipe {
    /// A built-in recipe or a file, with the command line's settings laid over it.
    pub fn load(name: &str, overrides: &[Override]) -> Result<Self> {
        let mut recipe: Self = match BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            Some((_, text)) => toml::from_str(text)?,
            None if Path::new(name).exists() || name.ends_with(".toml") => {
                read_toml(Path::new(name))?
            }
            None => {
                bail!("unknown recipe `{name}`; {}", suggest(name, &BUILT_IN.map(|(name, _)| name)))
            }
        };
        let (has_student, has_adviser) = (recipe.student.is_some(), recipe.adviser.is_some());
        for setting in overrides {
            let mut tree = recipe.tree()?;
            setting.apply(&mut tree)?;
            recipe = serde_json::from_value(Value::Object(tree))
                .with_context(|| setting.flag.clone())?;
        }
        // A setting for the student or the adviser does not call one into being.
        recipe.student = recipe.student.filter(|_| has_student);
        recipe.adviser = recipe.adviser.filter(|_| has_adviser);
        recipe.check_ranges().with_context(|| format!("recipe `{name}`"))?;
        Ok(recipe)
    }

    fn check_ranges(&self) -> Result<()> {
        within("seed", self.seed, 0..=i64::MAX as u64)?;
        within("teacher.held_back", self.teacher.held_back.unwrap_or(0.0), 0.0..=0.5)?;
        self.adviser.iter().try_for_each(Adviser::check_ranges)?;
        self.rounds().iter().try_for_each(Round::check_ranges)
    }

    /// The earlier rounds, and then the last.
    pub fn rounds(&self) -> Vec<Round> {
        let Self { select, augment, student, loss, blend, mut earlier, .. } = self.clone();
        earlier.extend(student.map(|student| Round { select, augment, student, loss, blend }));
        earlier
    }

    pub fn set_rounds(&mut self, mut rounds: Vec<Round>) {
        (self.select, self.augment, self.student, self.loss, self.blend) = match rounds.pop() {
            Some(Round { select, augment, student, loss, blend }) => {
                (select, augment, Some(student), loss, blend)
            }
            None => Default::default(),
        };
        self.earlier = rounds;
    }

    /// The settings as nested tables.
    pub fn tree(&self) -> Result<Options> {
        textassay_core::options::write(self)
    }

    /// The recipe as a file that `--recipe` reads.
    pub fn to_toml(&self) -> Result<String> {
        let mut tree = Value::Object(self.tree()?);
        drop_nulls(&mut tree);
        Ok(toml::to_string(&tree)?)
    }
}

/// TOML says "none" by leaving a key out.
fn drop_nulls(value: &mut Value) {
    if let Value::Object(table) = value {
        table.retain(|_, value| !value.is_null());
        table.values_mut().for_each(drop_nulls);
    }
    value.as_array_mut().into_iter().flatten().for_each(drop_nulls);
}
