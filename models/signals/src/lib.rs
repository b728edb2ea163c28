//! Telling good text from junk, with no model to download and in any language.
//!
//! A [`Scorer`] weighs signals of a text's [`Surface`], and how it compares with the rest of its
//! corpus. The backbone `signals` is a scorer whose weights labels can adjust.
//!
//! ```
//! use textassay_signals::Scorer;
//!
//! let rows = ["The ferry was late, so we walked along the shore.", "Home | Login | CART", "ok ok ok ok ok ok"];
//! let scorer = Scorer::adapted(&rows.map(|text| (text, None)));
//! let [prose, menu, echo] = rows.map(|text| scorer.assess(text).logit);
//! assert!(prose > 0.0 && menu < 0.0 && echo < 0.0);
//! ```

mod backbone;
mod damage;
mod norms;
mod scorer;
mod surface;
mod tokens;

pub use backbone::Signals;
pub use damage::Damage;
pub use norms::Comparison;
pub use scorer::{Assessment, Scorer};
pub use surface::Surface;

type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
type Set<K> = std::collections::HashSet<K, foldhash::fast::FixedState>;

/// `part` of `whole`, at most 1, and 0 of nothing.
fn share(part: usize, whole: usize) -> f32 {
    (part as f32 / whole.max(1) as f32).min(1.0)
}
