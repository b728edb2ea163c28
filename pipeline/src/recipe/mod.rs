//! Recipes: their sections as users write them, and how those become steps.

pub mod budget;
pub mod choice;
mod pinned;
pub mod plan;
mod planner;
pub mod sections;
mod spelling;
