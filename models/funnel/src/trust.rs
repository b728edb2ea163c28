//! How far the views that go by language are believed in one that they have hardly met.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use textassay_core::{Matrix, Result, ensure};

use crate::language::Groups;
use crate::view::View;

/// In a strange language, n-grams learned from others give confident noise, while a shared view
/// still reads it. So their answers fade to the classes' shares as a language's rows run out.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trust {
    /// From 0 to 1, for each language of the training rows and for any other.
    met: BTreeMap<String, f32>,
    other: f32,
    shares: Vec<f32>,
}

impl Trust {
    /// For training rows in these `groups`, of which a language needs `enough`.
    pub fn new(groups: &Groups, enough: usize, shares: Vec<f32>) -> Self {
        // Rows of unstated language might be in any.
        let unstated = groups.get(&None).map_or(0, Vec::len);
        let trust = |rows: usize| ((rows + unstated) as f32 / enough as f32).min(1.0);
        let met = groups.iter().filter_map(|(name, rows)| Some((name.clone()?, trust(rows.len()))));
        Self { met: met.collect(), other: trust(0), shares }
    }

    pub fn check(&self, classes: usize) -> Result<()> {
        let mut all = self.met.values().chain([&self.other]).chain(&self.shares);
        ensure!(
            self.shares.len() == classes && all.all(|share| (0.0..=1.0).contains(share)),
            "its trust in languages does not fit {classes} classes"
        );
        Ok(())
    }

    /// Tempers the `answers` of `views` for rows in these `groups`, if a shared view can take over.
    pub fn apply(&self, views: &[View], groups: &Groups, answers: &mut [Matrix]) {
        if !views.iter().any(|view| view.design.shared) {
            return;
        }
        for (_, answers) in views.iter().zip(answers).filter(|(view, _)| !view.design.shared) {
            for (language, places) in groups {
                let Some(language) = language else { continue };
                let trust = *self.met.get(language).unwrap_or(&self.other);
                for &at in places {
                    let each = answers.row_mut(at).iter_mut().zip(&self.shares);
                    each.for_each(|(p, share)| *p = trust * *p + (1.0 - trust) * share);
                }
            }
        }
    }
}
