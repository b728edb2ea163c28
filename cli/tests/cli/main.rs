//! Tests of the real binary: with real models in `real_models`, and with tiny ones elsewhere.

mod adviser;
mod augment;
mod bootstrap;
mod desk;
mod docs;
mod errors;
mod evaluate;
mod faults;
mod files;
mod filter;
mod folds;
mod funnel;
mod hub;
mod install;
mod kinds;
mod limits;
mod linear;
mod plugins;
mod profile;
mod quantify;
mod real_models;
mod report;
mod rounds;
mod runs;
mod score;
mod tasks;
