//! A finished model: member backbones, their blend and its calibration.

pub mod calibrate;
mod classifier;
pub mod config;
pub mod decide;
pub mod evidence;
mod explain;
pub mod extract;
pub mod first_window;
pub mod load;
pub mod location;
pub mod mix;
pub mod opinions;
pub mod predictor;
pub mod pretrained;
pub mod record;
pub mod tags;
pub mod tally;
pub mod task;
mod thresholds;

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;
use textassay_core::{
    Backbone, ErrorContext, ErrorKind, Feature, Matrix, Reading, Result, Row, Start, TaskSpec,
    TokenCount, anyhow, argmax,
};
use textassay_disk::{RunFolder, folder, write_json};

use crate::markup;
use crate::model::config::{FILE, Member, ModelConfig};
use crate::model::mix::{Mix, add};
use crate::runtime::Runtime;

/// A classifier with its weights loaded: one or more backbones whose logits are mixed, and a
/// calibration. It runs on the [`Runtime`] that made it, and threads may share it.
pub struct Model {
    pub(crate) config: ModelConfig,
    /// For each member: the backbone, and where it has each of the task's classes.
    backbones: Vec<(Box<dyn Backbone>, Vec<usize>)>,
    pub(crate) runtime: Runtime,
    /// If it was loaded by name, what gives a digest of the files under that name.
    pub(crate) origin: Option<Box<Revision>>,
}

type Revision = dyn Fn(&Runtime) -> Result<String> + Send + Sync;

/// What speaks most for a class.
#[derive(Clone, Debug, Serialize)]
pub struct ClassFeatures {
    /// The class.
    pub class: String,
    /// The strongest first.
    pub features: Vec<Feature>,
}

impl Model {
    /// What it answers. Its classes are in the order of a prediction's probabilities.
    pub fn task(&self) -> &TaskSpec {
        &self.config.task
    }

    /// Its task, languages and calibration.
    pub fn config(&self) -> &ModelConfig {
        &self.config
    }

    /// Saves it, whole or not at all, in a folder that is new, empty or an earlier model's.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let target = folder.as_ref();
        Self::check_replaceable(target)?;
        let save =
            |new: &Path| self.save_into(new).and_then(|()| self.runtime.context.cancel.check());
        self.runtime.install(|| folder::replace(target, save))
    }

    /// Refuses a folder that holds anything but a saved model.
    pub(crate) fn check_replaceable(folder: &Path) -> Result<()> {
        let mut own = Vec::new();
        if folder.join(FILE).is_file() {
            own.extend(ModelConfig::read(folder)?.members.into_iter().map(|member| member.folder));
            own.extend([FILE, RunFolder::REPORT].map(str::to_owned));
        }
        match folder::names(folder)?.iter().find(|name| !own.contains(name)) {
            Some(name) => Err(ErrorKind::Usage.tag(anyhow!(
                "{} holds `{name}`, which is not part of a saved model; choose a new or empty folder",
                folder.display()
            ))),
            None => Ok(()),
        }
    }

    /// Writes into a folder that exists.
    pub(crate) fn save_into(&self, folder: &Path) -> Result<()> {
        for (member, (backbone, _)) in self.config.members.iter().zip(&self.backbones) {
            std::fs::create_dir(folder.join(&member.folder))?;
            backbone.save(&folder.join(&member.folder))?;
        }
        write_json(&folder.join(FILE), &self.config)
    }

    /// One with no members yet.
    pub(crate) fn empty(task: &TaskSpec, runtime: &Runtime) -> Self {
        Self {
            config: ModelConfig::new(task),
            backbones: Vec::new(),
            runtime: runtime.clone(),
            origin: None,
        }
    }

    /// Adds a member, which must have all of the task's classes.
    pub(crate) fn with(mut self, member: Member, backbone: Box<dyn Backbone>) -> Result<Self> {
        let positions = self.config.task.class_list()?.positions_among(&member.classes);
        let positions = (positions.filter(|_| member.classes.len() == backbone.classes().len()))
            .with_context(|| format!("the classes of `{}` are not the task's", member.folder))?;
        self.config.members.push(member);
        self.backbones.push((backbone, positions));
        Ok(self)
    }

    /// Loads the members that `config`, read from `folder`, lists.
    pub(crate) fn open(mut config: ModelConfig, folder: &Path, runtime: &Runtime) -> Result<Self> {
        let members = std::mem::take(&mut config.members);
        let mut model =
            Self { config, backbones: Vec::new(), runtime: runtime.clone(), origin: None };
        for member in members {
            let entry = runtime.registry.backbones.find(&member.backbone).with_context(|| {
                let (folder, name) = (folder.display(), &member.backbone);
                format!("{folder} needs the backbone `{name}`, which is not built in; load its library as a `plugin=`, or import the Python module that has it")
            })?;
            let start = Start::Saved(folder.join(&member.folder));
            let backbone = entry.build(&member.options, &start, &runtime.context)?;
            model = model.with(member, backbone)?;
        }
        Ok(model)
    }

    /// Adds the one member of `other`. If `mix` has no use for those so far, they go.
    pub(crate) fn join(&mut self, other: Self, mix: Mix) {
        if mix.before == 0.0 {
            self.config.members.clear();
            self.backbones.clear();
        }
        self.config.members.extend(other.config.members.into_iter().map(|it| Member { mix, ..it }));
        self.backbones.extend(other.backbones);
    }

    /// The last member's backbone, to train.
    pub(crate) fn backbone_mut(&mut self) -> &mut dyn Backbone {
        let last = self.backbones.len() - 1;
        self.backbones[last].0.as_mut()
    }

    /// Has the last member add `offsets`, which are in the task's order, to its logits.
    pub(crate) fn set_offsets(&mut self, offsets: &[f32]) {
        let last = self.backbones.len() - 1;
        let member = &mut self.config.members[last];
        member.offsets = vec![0.0; member.classes.len()];
        for (&at, &offset) in self.backbones[last].1.iter().zip(offsets) {
            member.offsets[at] = offset;
        }
    }

    /// Has it add `biases` to its logits, once its last member has joined them.
    pub(crate) fn add_biases(&mut self, biases: &[f32]) {
        let last = self.backbones.len() - 1;
        let own = &mut self.config.members[last].biases;
        own.resize(biases.len(), 0.0);
        add(own, biases);
    }

    /// The members' mixed logits, in the task's order and before the temperature. The token counts
    /// are the first member's, and zero for a row that it was spared.
    pub(crate) fn read(&self, rows: &[Row]) -> Result<Reading> {
        self.task().check_whole_texts()?;
        self.read_with(
            self.backbones.len() - 1,
            rows.par_iter().map(markup::without_markup).collect(),
        )
    }

    /// With the members up to `last`. Whichever side may spare the other some rows reads first.
    fn read_with(&self, last: usize, rows: Vec<Row>) -> Result<Reading> {
        let mix = self.config.members[last].mix;
        let (so_far, own) = if last == 0 {
            let own = self.read_member(0, &rows)?;
            let logits = Matrix::zeros(rows.len(), own.logits.columns());
            (Reading { logits, tokens: own.tokens.clone() }, own)
        } else if mix.spared.is_some() {
            let so_far = self.read_with(last - 1, rows.clone())?;
            let is_needed = |at| mix.needs_own(so_far.logits.row(at));
            let own = read_some(rows, is_needed, |rows| self.read_member(last, &rows))?;
            (so_far, own)
        } else {
            let own = self.read_member(last, &rows)?;
            let is_needed = |at| mix.needs_before(own.logits.row(at));
            (read_some(rows, is_needed, |rows| self.read_with(last - 1, rows))?, own)
        };
        let mut logits = mix.of(&so_far.logits, &own.logits);
        logits.rows_mut().for_each(|row| add(row, &self.config.members[last].biases));
        Ok(Reading { logits, tokens: so_far.tokens })
    }

    /// One member's own logits, in the task's order.
    fn read_member(&self, member: usize, rows: &[Row]) -> Result<Reading> {
        match self.config.members[member].first_window {
            Some(window) => window.read(rows, |rows| self.read_once(member, rows)),
            None => self.read_once(member, rows),
        }
    }

    fn read_once(&self, member: usize, rows: &[Row]) -> Result<Reading> {
        let (backbone, positions) = &self.backbones[member];
        let Reading { logits, tokens } =
            backbone.read(&self.config.members[member].given(rows, &self.runtime))?;
        let offset = |at: usize| self.config.members[member].offsets.get(at).unwrap_or(&0.0);
        let ordered =
            logits.rows().flat_map(|row| positions.iter().map(|&at| row[at] + offset(at)));
        Ok(Reading { logits: Matrix::new(positions.len(), ordered.collect())?, tokens })
    }

    /// For each class that a member has and the task lacks, the share of some `rows` that the last
    /// such member puts in it.
    pub(crate) fn shares_outside(
        &self,
        rows: impl FnOnce() -> Result<Vec<Row>>,
    ) -> Result<BTreeMap<String, f64>> {
        let mut members = self.config.members.iter().zip(&self.backbones);
        let wider =
            members.rfind(|(member, (_, positions))| member.classes.len() > positions.len());
        let Some((member, (backbone, positions))) = wider else { return Ok(BTreeMap::new()) };
        let mut rows = Vec::from_iter(rows()?.iter().map(markup::without_markup));
        if let Some(window) = member.first_window {
            rows = rows.iter().map(|row| window.part(row)).collect();
        }
        let labels = Vec::from_iter(
            backbone.read(&member.given(&rows, &self.runtime))?.logits.rows().map(argmax),
        );
        if labels.is_empty() {
            return Ok(BTreeMap::new());
        }
        let share = |(at, class): (usize, &String)| {
            let given = labels.iter().filter(|&&label| label == at).count();
            (class.clone(), given as f64 / labels.len() as f64)
        };
        Ok(member
            .classes
            .iter()
            .enumerate()
            .filter(|it| !positions.contains(&it.0))
            .map(share)
            .collect())
    }

    /// A vector for each row, from the first member; `None` if that has none.
    pub fn vectors(&self, rows: &[Row]) -> Result<Option<Matrix>> {
        let rows = Vec::from_iter(rows.iter().map(markup::render));
        self.runtime.install(|| self.backbones[0].0.vectors(&rows))
    }

    /// What speaks most for each class, in the last member that can tell.
    pub(crate) fn strongest_features(&self) -> Result<Vec<ClassFeatures>> {
        for (backbone, positions) in self.backbones.iter().rev() {
            let lists = backbone.strongest_features(12)?;
            if !lists.is_empty() {
                let of_class = |(class, &at): (&String, &usize)| ClassFeatures {
                    class: class.clone(),
                    features: lists[at].clone(),
                };
                return Ok(self.config.task.classes.iter().zip(positions).map(of_class).collect());
            }
        }
        Ok(Vec::new())
    }
}

impl Member {
    /// Rows without markup, as its backbone takes them.
    fn given(&self, rows: &[Row], runtime: &Runtime) -> Vec<Row> {
        let entry = runtime.registry.backbones.find(&self.backbone);
        let reads_pairs = entry.is_some_and(|it| it.capabilities.reads_pairs);
        let rows =
            rows.iter().map(|row| if self.composes { markup::compose(row) } else { row.clone() });
        rows.map(|row| if reads_pairs { row } else { row.joined() }).collect()
    }
}

/// Has `read` answer the rows that are needed. The others get zeros.
fn read_some(
    rows: Vec<Row>,
    is_needed: impl Fn(usize) -> bool,
    read: impl FnOnce(Vec<Row>) -> Result<Reading>,
) -> Result<Reading> {
    let mut tokens = vec![TokenCount::default(); rows.len()];
    let needed = rows.into_iter().enumerate().filter(|&(at, _)| is_needed(at));
    let (places, rows): (Vec<usize>, Vec<Row>) = needed.unzip();
    let some = read(rows)?;
    let mut logits = Matrix::zeros(tokens.len(), some.logits.columns());
    for ((at, row), count) in places.into_iter().zip(some.logits.rows()).zip(some.tokens) {
        logits.row_mut(at).copy_from_slice(row);
        tokens[at] = count;
    }
    Ok(Reading { logits, tokens })
}
