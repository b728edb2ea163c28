//! Sparing a costly teacher: a student for the rows beyond its budget, and a first window.

use textassay_core::{Cost, ErrorContext, Result, TaskKind};
use textassay_tasks::defaults::FEW_SHOT_BACKBONE;

use crate::model::pretrained::numbered;
use crate::recipe::budget;
use crate::recipe::planner::Planner;
use crate::recipe::sections::{Recipe, Round};
use crate::step::{Budget, Gate, Source, Step};

impl Planner<'_> {
    /// The student that keeps the `teacher` within its budget; `None` if that covers the corpus.
    pub(super) fn student_beyond(
        &mut self,
        max_tokens: u64,
        teacher: &mut Step,
        round: Round,
        chosen: bool,
    ) -> Result<Option<Step>> {
        let rounds = *self.used.teacher.rounds.insert(self.given.teacher.rounds.unwrap_or(0));
        self.used.teacher.max_tokens = Some(max_tokens);
        let backbone = self.used.backbone.clone();
        let mut student = self.student(numbered("student", 1), round, chosen)?;
        let texts = self.data.corpus.context("`teacher.max_tokens` is for scoring a corpus")?;
        let cost = teacher.source.token_cost(self.task.classes.len());
        let share = budget::share_covered(max_tokens, cost, texts, self.given.seed)?;
        if share >= 1.0 || self.distils() && self.is_quick(&teacher.source) {
            self.used.backbone = backbone;
            return Ok(None);
        }
        let budget =
            Budget { max_tokens, cost, rounds, pool: student.sample.clone().unwrap_or_default() };
        budget::make_cascade(teacher, &mut student, budget, share * texts.corpus.len() as f64);
        self.notices.push(format!(
            "the teacher's budget covers about {:.0}% of the text, and a student ({}) answers for the rest; `set=teacher.max_tokens=N` changes it",
            (100.0 * share).ceil(),
            student.source.name()
        ));
        Ok(Some(student))
    }

    /// Whether a later student is distilled, so that the teacher reads no more than its sample.
    fn distils(&self) -> bool {
        let Recipe { select, blend, .. } = &self.given;
        self.given.rounds().len() > 1
            && blend.is_none()
            && select.as_ref().is_some_and(|select| select.held_back > 0.0)
    }

    /// Whether a teacher is no slower than the student that would spare it.
    fn is_quick(&self, teacher: &Source) -> bool {
        let is_quick = |name: &str| {
            let found = self.job.registry.backbones.find(name).map(|it| &it.capabilities);
            name == FEW_SHOT_BACKBONE || found.is_some_and(|it| it.cost == Cost::Light || it.adapts)
        };
        match teacher {
            Source::Pretrained(model) => model.backbones().into_iter().all(is_quick),
            _ => teacher.learner().is_some_and(|learner| is_quick(&learner.backbone.name)),
        }
    }

    /// Gives a single finished model its first window, unless it has a budget that covers the corpus.
    pub(super) fn first_window(&mut self, teacher: &mut Step) {
        let (given, has_one_label) = (&self.given.teacher, self.task.kind != TaskKind::Several);
        let Source::Pretrained(model) = &mut teacher.source else { return };
        if model.backbones().len() == 1 && has_one_label {
            self.used.teacher.first_window = given.first_window;
            let is_covered = given.max_tokens.is_some() && matches!(teacher.reads, Gate::All);
            model.first_window = given.first_window.filter(|&tokens| tokens > 0 && !is_covered);
        }
    }
}
