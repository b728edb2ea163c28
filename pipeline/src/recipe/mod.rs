//! Recipes: their sections as users write them, and how those become steps.

pub mod plan;
mod planner;
pub mod sections;
mod spelling;
