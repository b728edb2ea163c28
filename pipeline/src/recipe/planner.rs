//! The choices that a recipe leaves open, and the record of the settings that end up in use.

use textassay_core::{
    ENCODER_BACKBONE, ENGLISH_ENCODER, ErrorContext, KnownTeacher, MULTILINGUAL_ENCODER, Options,
    PROMPTED_BACKBONE, ReferenceSet, Result, TaskKind, TeacherSource, bail, ensure,
};

use super::{
    Adviser, AdviserPlan, Augment, Loss, Recipe, Round, RoundPlan, Rule, Sources, Student, Teacher,
    TeacherPlan, WITHOUT_ADVISER, overlay,
};
use crate::learner::Learner;
use crate::model::{Model, Usage};
use crate::scorer::Card;
use crate::stages::task::{Assignment, TaskFacts};
use crate::{Host, language};

const DEFAULT_BACKBONE: &str = "distilbert/distilbert-base-uncased";

/// With fewer labelled rows, two epochs are too few steps to fine-tune a transformer.
const ENOUGH_TO_FINE_TUNE: usize = 1000;

pub struct Planner<'a> {
    given: &'a Recipe,
    pub used: Recipe,
    task: &'a Assignment,
    sources: Sources<'a>,
    host: &'a Host,
}

impl<'a> Planner<'a> {
    pub fn new(
        given: &'a Recipe,
        task: &'a Assignment,
        sources: Sources<'a>,
        host: &'a Host,
    ) -> Self {
        let Recipe { about, seed, calibrated, revisions, .. } = given.clone();
        Self {
            given,
            used: Recipe { about, seed, calibrated, revisions, ..Recipe::default() },
            task,
            sources,
            host,
        }
    }

    pub fn teacher(&mut self) -> Result<TeacherPlan> {
        let source = self
            .given
            .teacher
            .model
            .clone()
            .map(TeacherSource::Model)
            .or_else(|| self.task.teacher.clone());
        match source.filter(|_| self.sources.reference.is_none()) {
            Some(TeacherSource::Model(name)) => self.finished_teacher(name),
            Some(TeacherSource::Reference(set)) => self.fine_tuned_teacher(Some(set)),
            None if self.suits_bootstrap()? => self.bootstrapped_teacher(),
            None if self.sources.reference.is_some() => self.fine_tuned_teacher(None),
            None => bail!(
                "the task `{}` has no teacher; give labelled rows with --reference FILE --label COLUMN, or a classifier with --teacher MODEL",
                self.task.facts.name
            ),
        }
    }

    fn finished_teacher(&mut self, name: String) -> Result<TeacherPlan> {
        self.used.teacher.model = Some(name.clone());
        match Model::find(&name, self.host)? {
            Model::Registered(_) => bail!(
                "`{name}` is a backbone that has learned nothing; train it with --backbone {name} --reference FILE --label COLUMN"
            ),
            Model::Checkpoint(name) => {
                let usage = Usage::of(&name, self.host)?;
                self.used.teacher.options =
                    self.options(usage.backbone, &self.given.teacher.options)?;
                // A prompted model's outputs are the task's classes.
                let has_own = usage.backbone != PROMPTED_BACKBONE;
                self.used.teacher.classes = self.given.teacher.classes.clone().filter(|_| has_own);
                Ok(TeacherPlan::Checkpoint(name, usage))
            }
            Model::Scorer(folder) => {
                let (mut card, given) = (Card::read(&folder)?, &self.given.teacher.options);
                card.retarget(&self.task.facts)
                    .with_context(|| format!("`{name}` cannot be used"))?;
                for member in &mut card.members {
                    let question = member.options.get("question").cloned();
                    member.options =
                        self.with_every(overlay(std::mem::take(&mut member.options), given));
                    ensure!(
                        member.options.get("question") == question.as_ref(),
                        "`{name}` was fitted to its own `question`; to ask another, start from the checkpoint"
                    );
                    // Members may differ in an option, so only what was set for all is recorded.
                    self.used.teacher.options.extend(
                        given
                            .clone()
                            .into_iter()
                            .filter(|(key, _)| member.options.contains_key(key)),
                    );
                }
                Ok(TeacherPlan::Scorer(folder, Box::new(card)))
            }
        }
    }

    /// Whether the labelled rows are too few to do without a frozen encoder and the classes' names.
    pub fn suits_bootstrap(&self) -> Result<bool> {
        // The nearest name is one class, and cannot tell how many a row has.
        Ok(self.task.facts.kind != TaskKind::Several && self.suits_encoder()?)
    }

    /// Whether the classes' names are all that the user gave, and the adviser can read them and the corpus.
    pub fn names_suit_adviser(&self) -> Result<bool> {
        let is_bare = self.sources.reference.is_none()
            && self.task.descriptions.is_empty()
            && self.given.backbone.is_none()
            && self.given.encoder.is_none()
            && self.given.loss.is_none();
        let is_word = |name: &String| name.is_ascii() && name.contains(char::is_alphabetic);
        Ok(is_bare
            && self.task.facts.classes.iter().all(is_word)
            && self.task.facts.kind == TaskKind::One
            && self.against_adviser().is_none()
            && self.is_english()?)
    }

    /// Why an adviser would be of no use, if it would not.
    fn against_adviser(&self) -> Option<String> {
        if self.sources.corpus.is_none_or(|texts| texts.corpus.len() < Adviser::MIN_ROWS) {
            return Some(format!("there are under {} rows", Adviser::MIN_ROWS));
        }
        (self.task.facts.classes.len() > Adviser::MOST_CLASSES)
            .then(|| format!("there are over {} classes", Adviser::MOST_CLASSES))
    }

    /// Whether the corpus and the reference set are.
    fn is_english(&self) -> Result<bool> {
        let reference = self.sources.reference.map(|set| &set.texts);
        for texts in self.sources.corpus.into_iter().chain(reference) {
            if !language::is_english(&texts.sample(texts.draw(1000, 0))?.1) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn suits_encoder(&self) -> Result<bool> {
        // A sentence's vector tells its meaning, and not its grammar.
        if self.task.needs.grammar {
            return Ok(false);
        }
        let Some(reference) = self.sources.reference else { return Ok(true) };
        let counts = reference.counts(&self.task.facts)?;
        let is_scant = counts.iter().sum::<usize>() < ENOUGH_TO_FINE_TUNE || counts.contains(&0);
        Ok(is_scant && self.given.backbone.as_deref().is_none_or(is_encoder))
    }

    fn bootstrapped_teacher(&mut self) -> Result<TeacherPlan> {
        self.used.backbone = self.given.backbone.clone().filter(|name| is_encoder(name));
        let checkpoint = self.used.backbone.clone().filter(|name| name != ENCODER_BACKBONE);
        self.used.encoder = self.given.encoder.clone().or(checkpoint);
        Ok(TeacherPlan::Bootstrapped(self.teacher_learner(ENCODER_BACKBONE)?))
    }

    fn fine_tuned_teacher(&mut self, set: Option<ReferenceSet>) -> Result<TeacherPlan> {
        let is_scant = set.is_none() && self.suits_encoder()?;
        let default = if is_scant { ENCODER_BACKBONE } else { DEFAULT_BACKBONE };
        let start = self.given.backbone.as_deref().unwrap_or(default);
        self.used.backbone = Some(start.to_owned());
        self.used.teacher.held_back = self.given.teacher.held_back.or(Some(0.1));
        Ok(TeacherPlan::FineTuned(self.teacher_learner(start)?, set))
    }

    fn teacher_learner(&mut self, start: &str) -> Result<Box<Learner>> {
        // `[loss]` is the student's, where there is one.
        let loss = self.given.loss.clone().filter(|_| self.given.rounds().is_empty());
        let learner =
            self.learner(start, &self.given.teacher.options, &loss.unwrap_or_default())?;
        self.used.teacher =
            Teacher { options: learner.options.clone(), ..self.used.teacher.clone() };
        Ok(Box::new(learner))
    }

    /// `None` if the recipe `name` has no adviser, or it would be of no use here.
    pub fn adviser(&mut self, name: &str) -> Result<Option<AdviserPlan>> {
        let Some(mut settings) = self.given.adviser.clone() else { return Ok(None) };
        let task = &self.task.facts;
        ensure!(task.kind != TaskKind::Several, one_class_only(name, task));
        ensure!(
            !self.given.rounds().iter().any(Round::is_cascade),
            "a cascade cannot have an adviser"
        );
        self.used.adviser = Some(settings.clone());
        if settings.weight == Some(0.0) {
            return Ok(None);
        }
        if let Some(reason) = self.against_adviser() {
            self.host.warn(format!("{reason}, so the adviser was not asked"));
            return Ok(None);
        }
        ensure!(
            matches!(Model::find(&settings.model, self.host)?, Model::Checkpoint(_)),
            "an adviser must be a Hugging Face checkpoint, and `{}` is a backbone, a run or a scorer",
            settings.model
        );
        let usage = Usage::of(&settings.model, self.host).context(WITHOUT_ADVISER)?;
        settings.options = self.options(usage.backbone, &settings.options)?;
        self.used.adviser = Some(settings.clone());
        Ok(Some(AdviserPlan { settings, usage }))
    }

    /// If the user has `chosen` the last round's augmenters, the task must allow them all.
    pub fn rounds(&mut self, name: &str, chosen: bool) -> Result<Vec<RoundPlan>> {
        let given = self.given.rounds();
        let task = &self.task.facts;
        ensure!(
            task.kind != TaskKind::Several || given.iter().all(serves_several),
            one_class_only(name, task)
        );
        ensure!(
            !given.iter().skip(1).any(Round::is_cascade),
            "only the first round can have `blend.unsure`"
        );
        let last = given.len();
        let planned =
            (1..).zip(given).map(|(number, round)| self.round(round, chosen && number == last));
        let (plans, used): (Vec<_>, _) = planned.collect::<Result<_>>()?;
        self.used.set_rounds(used);
        Ok(plans)
    }

    fn round(&mut self, mut round: Round, chosen: bool) -> Result<(RoundPlan, Round)> {
        let is_cascade = round.is_cascade();
        let agreement = if self.task.facts.kind == TaskKind::One { 0.1 } else { 1.0 };
        round.blend.iter_mut().for_each(|blend| _ = blend.agreement.get_or_insert(agreement));
        let shared = self.given.backbone.as_deref();
        let start = round.student.backbone.as_deref().or(shared).unwrap_or(DEFAULT_BACKBONE);
        if shared == Some(start) {
            self.used.backbone = Some(start.to_owned());
        }
        let learner =
            self.learner(start, &round.student.options, &round.loss.unwrap_or_default())?;

        let mut select = round.select.unwrap_or_default();
        select.share = match select.rule {
            Rule::All => None,
            Rule::PerClass => select.share.or(Some(0.3)),
            Rule::Percentile => select.share.or(Some(0.3 / self.task.facts.classes.len() as f64)),
        };
        let augment = (select.rule != Rule::All)
            .then(|| self.augmenters(round.augment.unwrap_or_default(), chosen))
            .transpose()?;
        let used = Round {
            select: Some(select.clone()),
            augment: augment.clone(),
            student: Student { backbone: Some(start.to_owned()), options: learner.options.clone() },
            loss: Some(learner.loss.clone()),
            blend: round.blend.clone(),
        };
        Ok((RoundPlan { select, augment, learner, blend: round.blend, is_cascade }, used))
    }

    /// Keeps the augmenters that the task allows.
    fn augmenters(&self, mut augment: Augment, chosen: bool) -> Result<Augment> {
        let Self { task, host, .. } = self;
        let (names, given) =
            (std::mem::take(&mut augment.with), std::mem::take(&mut augment.options));
        let mut unfit = Vec::new();
        for name in names {
            let entry = host.registry.augmenters.get(&name)?;
            let options = entry.options(&match given.get(&name) {
                Some(table) => table
                    .as_object()
                    .with_context(|| format!("`augment.{name}` must be a table of options"))?
                    .clone(),
                None => Options::new(),
            })?;
            if entry.build(&options, &(), &host.context)?.preserves().covers(task.needs) {
                augment.options.insert(name.clone(), options.into());
                augment.with.push(name);
            } else {
                unfit.push(name);
            }
        }
        if !unfit.is_empty() {
            let reason =
                format!("the task `{}` needs copies that keep {}", task.facts.name, task.needs);
            ensure!(!chosen, "{reason}, so it cannot use {}", unfit.join(", "));
            host.warn(format!("{reason}, so it did not use {}", unfit.join(", ")));
        }
        Ok(augment)
    }

    fn learner(&mut self, start: &str, options: &Options, loss: &Loss) -> Result<Learner> {
        let (backbone, mut checkpoint) = Learner::start_of(start, self.host)?;
        if backbone == ENCODER_BACKBONE {
            checkpoint = Some(self.encoder()?);
        }
        let options = self.options(&backbone, options)?;
        Learner::new(backbone, checkpoint, options, loss, self.host)
    }

    /// A backbone's full options. Those `given` that it does not have are passed over.
    fn options(&mut self, backbone: &str, given: &Options) -> Result<Options> {
        let entry = self.host.registry.backbones.get(backbone)?;
        entry.options(&self.with_every(overlay(entry.options(&Options::new())?, given)))
    }

    /// Lays `[every]` over a backbone's full options.
    fn with_every(&mut self, options: Options) -> Options {
        self.used.every.extend(
            self.given.every.clone().into_iter().filter(|(key, _)| options.contains_key(key)),
        );
        overlay(options, &self.given.every)
    }

    /// The sentence encoder that the user named, or else one that reads the rows' languages.
    fn encoder(&mut self) -> Result<String> {
        if let Some(name) = self.used.encoder.as_ref().or(self.given.encoder.as_ref()) {
            return Ok(self.used.encoder.insert(name.clone()).clone());
        }
        // A student cannot learn a language from a teacher that does not know it.
        let is_english = |known: &KnownTeacher| {
            self.used.teacher.model.as_ref() == Some(&known.model) && known.languages == ["eng"]
        };
        let name = match self.host.teachers.iter().any(is_english) || self.is_english()? {
            true => ENGLISH_ENCODER,
            false => MULTILINGUAL_ENCODER,
        };
        if name != ENGLISH_ENCODER {
            self.host.progress.say(&format!("some rows are not English, so the sentence encoder is {name}; --set encoder=MODEL names another"));
        }
        Ok(self.used.encoder.insert(name.to_owned()).clone())
    }
}

/// Choosing sure rows, sparing the teacher and discounting agreement all go by a row's one label.
fn serves_several(round: &Round) -> bool {
    round.select.as_ref().is_some_and(|select| select.rule == Rule::All)
        && round.blend.iter().all(|blend| blend.agreement.is_none_or(|share| share == 1.0))
        && !round.is_cascade()
}

fn one_class_only(recipe: &str, task: &TaskFacts) -> String {
    format!(
        "the recipe `{recipe}` takes every row to have one class, and the task `{}` gives it any number; use `teacher`, `fast` or `balanced`",
        task.name
    )
}

fn is_encoder(backbone: &str) -> bool {
    backbone == ENCODER_BACKBONE || backbone.starts_with("sentence-transformers/")
}
