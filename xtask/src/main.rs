//! Builds, runs and checks textassay: the project's only build script.

mod calibrate;
mod eval;
mod gpu;
mod install;
mod licences;
mod new_plugin;
mod python;
mod scale;
mod sets;
mod shell;
mod test;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use shell::{cargo, run, textassay};

/// Builds, runs and checks textassay.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Job {
    /// Build textassay with the features that its --device needs, and run it
    #[command(disable_help_flag = true)]
    Run {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Install what the tests need, and run them all
    Test(test::Test),
    /// Check the formatting, and run clippy, ruff and mypy
    Lint,
    /// Run the criterion benchmarks
    Bench {
        /// Instead, compare with the Python peers, which are installed under target/
        #[arg(long)]
        peers: bool,
        /// Passed on to the benchmark
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Write a plugin crate that builds, and passes `textassay check`
    NewPlugin(new_plugin::NewPlugin),
    /// Measure the default, its models alone and other recipes on labelled sets
    Eval(eval::Eval),
    /// Measure `clean` and the task `quality`, beside cleanlab and datatrove
    EvalClean(python::Script),
    /// Check real checkpoints against Python's logits, and measure them beside their peers
    EvalModels(python::Script),
    /// Measure what labels buy, from a person or an LLM
    EvalLabels(python::Script),
    /// Measure aspect sentiment and `extract`
    EvalAspects(python::Script),
    /// Measure the lexicon beside vaderSentiment, and same-author verification
    EvalLexicon(python::Script),
    /// Measure word vectors beside gensim, and their alignment beside SciPy
    EvalVectors(python::Script),
    /// Measure QuaNet beside the other quantifiers
    EvalQuantifiers(python::Script),
    /// Time the Python package beside the command line and transformers
    BenchPython(python::Script),
    /// Measure how time and memory grow with the rows
    Scale(scale::Scale),
    /// Install with cargo and with pip, and score a file with each result
    CheckInstall(install::Check),
    /// Print the licences of the crates in a released binary
    Licences(licences::Licences),
    /// Build the CUDA feature, and see that the binary starts
    CheckCuda(gpu::CheckCuda),
    /// Pack what checks and times a GPU beside PyTorch, on a machine with no network
    PackGpu(gpu::Pack),
    /// Refit the heads and calibrations that ship for sentiment
    Calibrate(calibrate::Calibrate),
}

fn main() -> ExitCode {
    work(Job::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn work(job: Job) -> Result<ExitCode> {
    match job {
        Job::Run { arguments } => {
            let status = textassay(feature_for(&arguments)).args(&arguments).status()?;
            return Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)));
        }
        Job::Test(test) => test.run()?,
        Job::Lint => {
            run(cargo("fmt").args(["--all", "--check"]))?;
            for features in ["--features=", "--features=textassay-transformers/wgsl"] {
                run(cargo("clippy").args([
                    "--profile=quick",
                    "--workspace",
                    "--all-targets",
                    features,
                    "--",
                    "-Dwarnings",
                ]))?;
            }
            python::lint()?;
        }
        Job::Bench { peers: false, arguments } => {
            run(cargo("bench").args(["--package", "textassay-benches", "--"]).args(arguments))?;
        }
        Job::Bench { peers: true, arguments } => {
            let python = python::environment("peers", "benches/peers/requirements.txt")?;
            let mut peers = cargo("run");
            peers.args(["--release", "--package", "textassay-benches"]);
            peers.args(feature_for(&arguments).map(|feature| format!("--features={feature}")));
            run(peers.args(["--", "--python"]).arg(python).args(arguments))?;
        }
        Job::NewPlugin(plugin) => plugin.run()?,
        Job::Eval(eval) => eval.run()?,
        Job::EvalClean(script) => script.run("cleaning.py")?,
        Job::EvalModels(script) => script.run("checkpoints.py")?,
        Job::EvalLabels(script) => script.run("labels.py")?,
        Job::EvalAspects(script) => script.run("aspects.py")?,
        Job::EvalLexicon(script) => script.run("lexicon.py")?,
        Job::EvalVectors(script) => script.run("vectors.py")?,
        Job::EvalQuantifiers(script) => script.run("quantifiers.py")?,
        Job::BenchPython(script) => script.run("package.py")?,
        Job::Scale(scale) => scale.run()?,
        Job::CheckInstall(check) => check.run()?,
        Job::Licences(licences) => licences.run()?,
        Job::CheckCuda(check) => check.run()?,
        Job::PackGpu(pack) => pack.run()?,
        Job::Calibrate(calibrate) => calibrate.run()?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The cargo feature that the `--device` among `arguments` needs.
fn feature_for(arguments: &[OsString]) -> Option<&'static str> {
    let asks_for = |device: &&str| {
        arguments.windows(2).any(|pair| pair[0] == "--device" && pair[1] == **device)
            || arguments.iter().any(|argument| *argument == *format!("--device={device}"))
    };
    ["wgpu", "cuda"].into_iter().find(asks_for)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_device_flag_picks_the_feature() {
        let feature =
            |line: &str| feature_for(&line.split(' ').map(OsString::from).collect::<Vec<_>>());
        assert_eq!(feature("score a.csv --device wgpu"), Some("wgpu"));
        assert_eq!(feature("score --device=cuda a.csv"), Some("cuda"));
        assert_eq!(feature("score cuda --device cpu"), None);
    }
}
