//! Turns a recipe's sections into steps. It makes the choices that they leave open, and records the
//! settings that end up in use.

mod adviser;
mod cascade;
mod labels;

use textassay_core::options::overlay;
use textassay_core::{
    Backbone, Entry, ErrorContext, Options, ReferenceSet, Result, TaskKind, TaskSpec,
    TeacherSource, bail, ensure,
};
use textassay_tasks::defaults::{self, FEW_SHOT_BACKBONE};

use crate::job::Job;
use crate::losses::SQUARED_ERROR;
use crate::model::location::{adapts, revision, starting_point};
use crate::model::pretrained::{Pretrained, numbered};
use crate::recipe::choice::{has_shipped_head, is_about_aspects, is_multilingual};
use crate::recipe::sections::{Recipe, Round, Student};
use crate::step::{Gate, Source, Step, Weighing, Weight};
use crate::training::data::Data;
use crate::training::examples::Augment;
use crate::training::learner::{Learner, LossChoice};
use crate::training::selection::Rule;

pub struct Planner<'a> {
    given: Recipe,
    task: &'a TaskSpec,
    data: &'a Data<'a>,
    job: &'a Job<'a>,
    pub used: Recipe,
    /// What the user is told if the plan is followed: in the summary, and at once.
    pub warnings: Vec<String>,
    pub notices: Vec<String>,
}

impl<'a> Planner<'a> {
    pub fn new(given: Recipe, task: &'a TaskSpec, data: &'a Data<'a>, job: &'a Job<'a>) -> Self {
        let Recipe { about, seed, calibrated, add_labels, revisions, .. } = given.clone();
        let used = Recipe {
            about,
            seed,
            calibrated: calibrated.or(Some(true)),
            add_labels,
            revisions,
            ..Recipe::default()
        };
        Self { given, task, data, job, used, warnings: Vec::new(), notices: Vec::new() }
    }

    /// If the user has `chosen` the last round's augmenters, the task must allow them all.
    pub fn steps(&mut self, chosen: bool) -> Result<Vec<Step>> {
        let rounds = self.given.rounds();
        ensure!(
            rounds.iter().skip(1).all(|it| it.unsure().is_none()),
            "only the first round can have `blend.unsure`"
        );
        let cascade = rounds.first().filter(|round| round.unsure().is_some());
        ensure!(
            cascade.is_none() || self.given.adviser.is_none(),
            "a cascade cannot have an adviser"
        );
        let is_cascade = cascade.is_some();
        self.check_added_labels()?;
        self.choose_zero_shot_teacher()?;
        let mut steps = vec![Step {
            role: "teacher".to_owned(),
            pass: "first pass",
            source: self.teacher()?,
            sample: None,
            reads: cascade
                .map(|round| round.select.clone().unwrap_or_default())
                .map_or(Gate::All, |select| Gate::Sample { select, max_tokens: None }),
            weight: Weight::ALONE,
        }];
        if let Some(adviser) = self.given.adviser.clone() {
            let adviser = self.adviser(adviser, &steps[0])?;
            steps.extend(adviser);
        }
        let (last, mut rounds) = (rounds.len(), (1..).zip(rounds));
        if let Some(max_tokens) = self.given.teacher.max_tokens {
            let (_, round) = (rounds.next().filter(|_| !is_cascade && self.given.adviser.is_none())).context(
                "`teacher.max_tokens` needs a student for the rows beyond it, with no adviser and no `blend.unsure`; an adviser's budget is `set=adviser.max_tokens=N`",
            )?;
            let student =
                self.student_beyond(max_tokens, &mut steps[0], round, chosen && last == 1)?;
            steps.extend(student);
        }
        self.first_window(&mut steps[0]);
        for (number, round) in rounds {
            let students = steps.iter().filter(|step| step.role.starts_with("student"));
            let role = numbered("student", students.count() + 1);
            steps.push(match self.given.adds_labels() {
                true => self.labelled_student(role, round)?,
                false => self.student(role, round, chosen && number == last)?,
            });
        }
        Ok(steps)
    }

    fn named_teacher(&self) -> Option<TeacherSource> {
        let named = self.given.teacher.model.clone().map(TeacherSource::Model);
        named.or_else(|| self.task.teacher.clone())
    }

    /// Names the model that would otherwise be the adviser as the teacher, if the recipe asks for that.
    fn choose_zero_shot_teacher(&mut self) -> Result<()> {
        self.used.teacher.zero_shot = self.given.teacher.zero_shot;
        let is_open = self.given.teacher.model.is_none() && self.data.reference.is_none();
        if self.given.teacher.zero_shot != Some(true) || !is_open {
            return Ok(());
        }
        let is_own_task = !has_shipped_head(self.task);
        if is_about_aspects(self.task, self.data, self.job)? {
            self.given.teacher.model = Some(defaults::ASPECT_BACKBONE.to_owned());
        } else if !is_own_task && is_multilingual(self.data)? {
            let own = Recipe::load(defaults::MULTILINGUAL_RECIPE)?.teacher;
            self.given.teacher.model = own.model;
        } else if !is_own_task || self.task.teacher.is_none() && self.names_suit_adviser()? {
            let best = defaults::adviser(is_own_task, &self.given.teacher.options);
            self.given.teacher.model = Some(best.to_owned());
        }
        Ok(())
    }

    /// The teacher that the recipe or the task names, unless the user's labels take its place.
    pub fn teacher_source(&self) -> Option<TeacherSource> {
        let is_kept =
            |it: &TeacherSource| self.given.adds_labels() && matches!(it, TeacherSource::Model(_));
        self.named_teacher().filter(|it| self.data.reference.is_none() || is_kept(it))
    }

    /// The backbone that the recipe or the task names as its teacher, if that adapts to a corpus.
    /// Labels teach it too, unless another backbone is named for them.
    pub fn adapting_teacher(&self) -> Option<String> {
        let TeacherSource::Model(name) = self.named_teacher()? else {
            return None;
        };
        let is_replaced = self.data.reference.is_some()
            && self.given.backbone.as_ref().is_some_and(|it| *it != name);
        (adapts(&name, self.job) && !is_replaced).then_some(name)
    }

    fn teacher(&mut self) -> Result<Source> {
        if let Some(name) = self.adapting_teacher() {
            if self.data.reference.is_some() {
                self.used.backbone = Some(self.given.backbone.insert(name.clone()).clone());
            } else {
                self.used.teacher.model = Some(name.clone());
            }
            if self.data.corpus.is_some() {
                let source =
                    if self.given.adds_labels() { Source::FewShot } else { Source::Corpus };
                return Ok(source(self.teacher_learner(&name)?));
            }
        }
        match self.teacher_source() {
            Some(TeacherSource::Model(name)) => {
                let given = self.given.teacher.clone();
                let (model, options) = self.pretrained(&name, given.classes, &given.options)?;
                let used = &mut self.used.teacher;
                (used.model, used.classes, used.options) = (Some(name), model.classes(), options);
                Ok(Source::Pretrained(model))
            }
            Some(TeacherSource::Reference(set)) => self.fine_tuned_teacher(Some(set)),
            None if self.given.adds_labels() || self.suits_few_shot()? => {
                self.used.backbone =
                    self.given.backbone.clone().filter(|name| self.is_few_shot(name));
                let checkpoint =
                    self.used.backbone.clone().filter(|name| name != FEW_SHOT_BACKBONE);
                self.used.encoder = self.given.encoder.clone().or(checkpoint);
                Ok(Source::FewShot(self.teacher_learner(FEW_SHOT_BACKBONE)?))
            }
            None if self.data.reference.is_some() => self.fine_tuned_teacher(None),
            None => bail!(
                "the task `{}` has no teacher; give labelled rows with `reference=FILE` and `label=COLUMN`, or a classifier with `teacher=MODEL`",
                self.task.name
            ),
        }
    }

    fn fine_tuned_teacher(&mut self, set: Option<ReferenceSet>) -> Result<Source> {
        let default = if set.is_none() && self.suits_encoder()? {
            FEW_SHOT_BACKBONE
        } else if is_about_aspects(self.task, self.data, self.job)? {
            defaults::ASPECT_BACKBONE
        } else {
            defaults::BACKBONE
        };
        let start = self
            .used
            .backbone
            .insert(self.given.backbone.clone().unwrap_or(default.to_owned()))
            .clone();
        let held_back =
            *self.used.teacher.held_back.insert(self.given.teacher.held_back.unwrap_or(0.1));
        Ok(Source::Labelled { learner: self.teacher_learner(&start)?, set, held_back })
    }

    fn teacher_learner(&mut self, start: &str) -> Result<Learner> {
        // `[loss]` is the student's, where there is one.
        let is_alone = self.given.rounds().is_empty();
        let name = (self.task.kind == TaskKind::Regression).then(|| SQUARED_ERROR.to_owned());
        let usual = name
            .map_or_else(LossChoice::default, |name| LossChoice { name, options: Options::new() });
        let loss = self.given.loss.clone().filter(|_| is_alone).unwrap_or(usual);
        let learner = self.learner(start, &self.given.teacher.options.clone(), &loss)?;
        self.used.teacher.options = learner.options.clone();
        self.used.loss = is_alone.then(|| learner.loss.clone());
        Ok(learner)
    }

    /// Whether the labelled rows are too few to do without a frozen encoder and the classes' names.
    pub fn suits_few_shot(&self) -> Result<bool> {
        // The nearest name is one class, and cannot tell how many a row has, nor a number.
        Ok([TaskKind::One, TaskKind::Ordered].contains(&self.task.kind) && self.suits_encoder()?)
    }

    fn suits_encoder(&self) -> Result<bool> {
        // A sentence's vector tells its meaning, and not its grammar or its parts.
        if self.task.needs.grammar || self.task.kind == TaskKind::Spans {
            return Ok(false);
        }
        let Some(reference) = self.data.reference else { return Ok(true) };
        // Nor does one vector tell how two texts stand to each other.
        if reference.texts.has_pair() && self.given.backbone.is_none() {
            return Ok(false);
        }
        let counts = reference.counts(self.task)?;
        let is_scant =
            counts.iter().sum::<usize>() < defaults::ENOUGH_TO_FINE_TUNE || counts.contains(&0);
        Ok(is_scant && self.given.backbone.as_deref().is_none_or(|name| self.is_few_shot(name)))
    }

    /// Whether `name` is the few-shot backbone, or a checkpoint that is made for it.
    fn is_few_shot(&self, name: &str) -> bool {
        let entry = self.job.registry.backbones.find(FEW_SHOT_BACKBONE);
        let mut publishers = entry.into_iter().flat_map(|entry| &entry.capabilities.publishers);
        name == FEW_SHOT_BACKBONE
            || name.split_once('/').is_some_and(|(owner, _)| publishers.any(|it| it == owner))
    }

    /// Whether nothing is given but the classes' names, not even how a teacher is to learn from them.
    pub fn has_only_names(&self) -> bool {
        let Self { given, task, data, .. } = self;
        data.reference.is_none()
            && task.descriptions.is_empty()
            && given.backbone.as_deref().is_none_or(|name| !self.is_few_shot(name))
            && given.encoder.is_none()
            && given.loss.is_none()
    }

    fn student(&mut self, role: String, round: Round, chosen: bool) -> Result<Step> {
        let reads = round.unsure().map_or(Gate::All, |unsure| Gate::Ahead { unsure });
        let Round { select, augment, student, loss, mut blend } = round;
        let start = student
            .backbone
            .or(self.given.backbone.clone())
            .unwrap_or(defaults::BACKBONE.to_owned());
        if self.given.backbone.as_ref() == Some(&start) {
            self.used.backbone = Some(start.clone());
        }
        let loss = loss.unwrap_or_default();
        let is_misfit = student.encoder.as_deref() == Some(defaults::ENGLISH_STUDENT)
            && !self.data.is_in(&defaults::ADVISER_LANGUAGES)?;
        let encoder = student.encoder.filter(|_| !is_misfit);
        let learner = match encoder.clone() {
            Some(own) => self.learner_on(own, &start, &student.options, &loss)?,
            None => self.learner(&start, &student.options, &loss)?,
        };
        let mut select = select.unwrap_or_default();
        select.share = match select.rule {
            Rule::All => None,
            Rule::PerClass => select.share.or(Some(0.3)),
            Rule::Percentile => select.share.or(Some(0.3 / self.task.classes.len() as f64)),
        };
        let augment = (select.rule != Rule::All || augment.as_ref().is_some_and(|it| it.all_rows))
            .then(|| self.augmenters(augment.unwrap_or_default(), chosen))
            .transpose()?;
        let weight = blend.as_mut().map_or(Weight::ALONE, |blend| Weight {
            rule: if blend.evidence {
                Weighing::Earned(blend.weight)
            } else {
                Weighing::Fixed(blend.weight)
            },
            agreement: *blend.agreement.get_or_insert(if self.task.kind == TaskKind::One {
                0.1
            } else {
                1.0
            }),
            discount: 1.0,
        });
        self.used.add_round(Round {
            select: Some(select.clone()),
            augment: augment.clone(),
            student: Student { backbone: Some(start), encoder, options: learner.options.clone() },
            loss: Some(learner.loss.clone()),
            blend,
        });
        let source = Source::Student { learner, augment };
        Ok(Step { role, pass: "second pass", source, sample: Some(select), reads, weight })
    }

    /// Keeps the augmenters that the task allows.
    fn augmenters(&mut self, given: Augment, chosen: bool) -> Result<Augment> {
        let Self { task, job, .. } = *self;
        let mut augment = Augment { with: Vec::new(), options: Options::new(), ..given.clone() };
        let mut unfit = Vec::new();
        for name in given.with {
            let entry = job.registry.augmenters.get(&name)?;
            let table =
                given.options.get(&name).map_or(Some(Options::new()), |it| it.as_object().cloned());
            let options =
                entry
                    .options(&table.with_context(|| {
                        format!("`augment.{name}` must be a table of options")
                    })?)?;
            let augmenter = entry.build(&options, &(), &job.context)?;
            if augmenter.preserves().covers(task.needs) {
                // A model that is out of reach is an error only if the run comes to need it.
                let pinned = |model: String| Some((model.clone(), revision(&model, job).ok()?));
                augment.revisions.extend(augmenter.checkpoints().into_iter().filter_map(pinned));
                augment.options.insert(name.clone(), options.into());
                augment.with.push(name);
            } else {
                unfit.push(name);
            }
        }
        if !unfit.is_empty() {
            let reason = format!("the task `{}` needs copies that keep {}", task.name, task.needs);
            ensure!(!chosen, "{reason}, so it cannot use {}", unfit.join(", "));
            self.warnings.push(format!("{reason}, so it did not use {}", unfit.join(", ")));
        }
        Ok(augment)
    }

    /// A finished model, and the options to record for it.
    fn pretrained(
        &mut self,
        name: &str,
        classes: Option<Vec<String>>,
        given: &Options,
    ) -> Result<(Pretrained, Options)> {
        let mut model = Pretrained::find(name, classes, self.job)?;
        let mut options = model.configure(self.task, [given, &self.given.every], self.job)?;
        self.record_every(&options);
        if model.backbone().is_none() {
            // Members may differ in an option, so only what was set for all is recorded.
            options =
                given.clone().into_iter().filter(|(key, _)| options.contains_key(key)).collect();
        }
        Ok((model, options))
    }

    /// Options that the backbone or the loss does not have are passed over.
    pub fn learner(&mut self, start: &str, given: &Options, loss: &LossChoice) -> Result<Learner> {
        let (backbone, named) = starting_point(start, self.job)?;
        let checkpoint = if named.is_some() { named } else { self.checkpoint(&backbone)? };
        let defaults = backbone.options(&Options::new())?;
        let options = backbone.options(&overlay(overlay(defaults, given), &self.given.every))?;
        self.record_every(&options);

        let entry = self.job.registry.losses.get(&loss.name)?;
        let loss_options =
            entry.options(&overlay(entry.options(&Options::new())?, &loss.options))?;
        // Built now, so that a bad value is refused before the long stages.
        entry.build(&loss_options, &(), &self.job.context)?;
        Ok(Learner {
            backbone,
            checkpoint,
            options,
            loss: LossChoice { name: loss.name.clone(), options: loss_options },
        })
    }

    /// The same on an `encoder` of its own, in place of the recipe's.
    fn learner_on(
        &mut self,
        encoder: String,
        start: &str,
        given: &Options,
        loss: &LossChoice,
    ) -> Result<Learner> {
        let recipes = self.used.encoder.replace(encoder);
        let learner = self.learner(start, given, loss);
        self.used.encoder = recipes;
        learner
    }

    /// Notes which of `[every]` are among a backbone's `options`.
    fn record_every(&mut self, options: &Options) {
        self.used.every.extend(
            self.given.every.clone().into_iter().filter(|(key, _)| options.contains_key(key)),
        );
    }

    /// What a backbone starts from when it is named alone: the recipe's `encoder` if it is for that, or
    /// else the first of its own checkpoints that reads the rows' languages.
    fn checkpoint(&mut self, backbone: &Entry<dyn Backbone>) -> Result<Option<String>> {
        let is_encoder = backbone.name == FEW_SHOT_BACKBONE;
        let mut chosen =
            self.used.encoder.clone().or(self.given.encoder.clone()).filter(|_| is_encoder);
        for (at, checkpoint) in backbone.capabilities.checkpoints.iter().enumerate() {
            if chosen.is_none() && self.are_enough(&checkpoint.languages)? {
                let name = chosen.insert(checkpoint.name.clone());
                self.notices.extend((at > 0 && is_encoder).then(|| {
                    format!("some rows are in other languages, so the encoder is {name}; `set=encoder=MODEL` names another")
                }));
            }
        }
        if is_encoder {
            self.used.encoder.clone_from(&chosen);
        }
        Ok(chosen)
    }

    /// Whether a model of these `languages` will do. None stand for any.
    fn are_enough(&self, languages: &[String]) -> Result<bool> {
        if languages.is_empty() {
            return Ok(true);
        }
        // A student cannot learn a language from a teacher that does not know it.
        let teacher = self.used.teacher.model.as_deref().and_then(textassay_tasks::known_model);
        Ok(teacher.is_some_and(|teacher| teacher.languages == languages)
            || self.data.is_in(languages)?)
    }
}
