//! Recipes: their sections as users write them, and how those become steps.

mod budget;
pub mod choice;
pub mod plan;
mod planner;
pub mod sections;
mod spelling;
