//! A finished model: member backbones, their blend and its calibration.

mod calibrate;
mod card;
mod decide;
mod mix;
mod thresholds;

use std::path::Path;

use textassay_core::{Backbone, ErrorContext, Matrix, Reading, Result, Row, Start, TokenCount};

pub use calibrate::{Evidence, MIN_HELD_BACK, Verdict};
use card::FILE;
pub use card::{Card, Member, reorder};
pub use decide::{Decider, Decision, Gold, Tuning, answers, questions};
pub use mix::{Alone, Mix};

use crate::findings::ClassFeatures;
use crate::stages::task::TaskFacts;
use crate::store::{digest, folder};
use crate::{Host, markup};

/// The page that `train` leaves beside a model.
pub const REPORT: &str = "report.html";

/// A card with its members loaded.
pub struct Scorer {
    pub card: Card,
    /// For each member: the backbone, and where it has each of the task's classes.
    backbones: Vec<(Box<dyn Backbone>, Vec<usize>)>,
}

impl Scorer {
    /// One backbone, uncalibrated.
    pub fn of(task: &TaskFacts, member: Member, backbone: Box<dyn Backbone>) -> Result<Self> {
        Self::assemble(Card::of(task, member), vec![backbone])
    }

    fn assemble(card: Card, backbones: Vec<Box<dyn Backbone>>) -> Result<Self> {
        let classes = card.task.class_list()?;
        let locate = |(member, backbone): (&Member, Box<dyn Backbone>)| {
            let positions = classes.positions_in(&member.classes);
            let positions = positions.filter(|found| found.len() == backbone.classes().len());
            Ok((
                backbone,
                positions.with_context(|| {
                    format!("the classes of `{}` are not the task's", member.folder)
                })?,
            ))
        };
        let backbones = card.members.iter().zip(backbones).map(locate).collect::<Result<_>>()?;
        Ok(Self { card, backbones })
    }

    pub fn is_in(folder: &Path) -> bool {
        folder.join(FILE).is_file()
    }

    /// Loads the members that `card`, read from `folder`, lists.
    pub fn load(card: Card, folder: &Path, host: &Host) -> Result<Self> {
        let load = |member: &Member| {
            let entry = host.registry.backbones.get(&member.backbone).with_context(|| {
                format!(
                    "{} needs a backbone that is not built in; name its library with --plugin",
                    folder.display()
                )
            })?;
            entry.build(&member.options, &Start::Saved(folder.join(&member.folder)), &host.context)
        };
        let backbones = card.members.iter().map(load).collect::<Result<_>>()?;
        Self::assemble(card, backbones)
    }

    /// A digest of all that is saved in `folder`.
    pub fn digest(card: &Card, folder: &Path) -> Result<String> {
        let members =
            card.members.iter().map(|member| digest::of_tree(&folder.join(&member.folder)));
        digest::of_value(&(
            digest::of_path(&folder.join(FILE))?,
            members.collect::<Result<Vec<_>>>()?,
        ))
    }

    /// Refuses a folder that holds anything which [`Self::save`] did not put there.
    pub fn check_replaceable(folder: &Path) -> Result<()> {
        let members = if Self::is_in(folder) { Card::read(folder)?.members } else { Vec::new() };
        let is_ours = |name: &String| {
            (!members.is_empty() && [FILE, REPORT].contains(&name.as_str()))
                || members.iter().any(|member| member.folder == *name)
        };
        match folder::names(folder)?.iter().find(|name| !is_ours(name)) {
            Some(name) => textassay_core::bail!(
                "{} holds `{name}`, which is not part of a saved model; choose a new or empty folder",
                folder.display()
            ),
            None => Ok(()),
        }
    }

    pub fn save(&self, target: &Path) -> Result<()> {
        folder::replace(target, |folder| self.save_into(folder))
    }

    /// Writes into a folder that exists.
    pub fn save_into(&self, folder: &Path) -> Result<()> {
        for (member, (backbone, _)) in self.card.members.iter().zip(&self.backbones) {
            std::fs::create_dir(folder.join(&member.folder))?;
            backbone.save(&folder.join(&member.folder))?;
        }
        folder::write_json(&folder.join(FILE), &self.card)
    }

    /// The members' mixed logits, in the task's order and before the temperature. The token counts
    /// are the first member's, and zero for a row that it was spared.
    pub fn read(&self, rows: &[Row]) -> Result<Reading> {
        self.read_with(self.backbones.len() - 1, rows.iter().map(markup::render).collect())
    }

    /// With the members up to `last`. Whichever side may spare the other some rows reads first.
    fn read_with(&self, last: usize, rows: Vec<Row>) -> Result<Reading> {
        let mix = self.card.members[last].mix;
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
        Ok(Reading { logits: mix.of(&so_far.logits, &own.logits), tokens: so_far.tokens })
    }

    /// One member's own logits, in the task's order.
    fn read_member(&self, member: usize, rows: &[Row]) -> Result<Reading> {
        let (backbone, positions) = &self.backbones[member];
        let Reading { logits, tokens } = backbone.read(rows)?;
        let ordered = logits.rows().flat_map(|row| positions.iter().map(|&at| row[at]));
        Ok(Reading { logits: Matrix::new(positions.len(), ordered.collect())?, tokens })
    }

    /// What speaks most for each class, in the last member that can tell.
    pub fn strongest_features(&self) -> Result<Vec<ClassFeatures>> {
        for (backbone, positions) in self.backbones.iter().rev() {
            let lists = backbone.strongest_features(12)?;
            if !lists.is_empty() {
                let of_class = |(class, &at): (&String, &usize)| ClassFeatures {
                    class: class.clone(),
                    features: lists[at].clone(),
                };
                return Ok(self.card.task.classes.iter().zip(positions).map(of_class).collect());
            }
        }
        Ok(Vec::new())
    }

    /// The last member's backbone, to train.
    pub fn backbone_mut(&mut self) -> &mut dyn Backbone {
        let last = self.backbones.len() - 1;
        self.backbones[last].0.as_mut()
    }

    /// Adds the one member of `other`. If `mix` has no use for the others, they go.
    pub fn join(&mut self, other: Self, mix: Mix) {
        if mix.before == 0.0 {
            self.card.members.clear();
            self.backbones.clear();
        }
        self.card
            .members
            .extend(other.card.members.into_iter().map(|member| Member { mix, ..member }));
        self.backbones.extend(other.backbones);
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
