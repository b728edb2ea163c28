//! Other programs, run on the workspace.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A checkpoint with a few random weights, in the workspace.
pub const TINY_MODEL: &str = "models/transformers/fixtures/bert";

/// The workspace's folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

/// A cargo command on the workspace. It runs in the caller's folder, where the user's paths start.
pub fn cargo(subcommand: &str) -> Command {
    let mut command = bare_cargo();
    command.arg(subcommand).arg("--manifest-path").arg(root().join("Cargo.toml"));
    command
}

/// Cargo, with no arguments.
pub fn bare_cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    // Cargo set these for xtask itself. Build scripts watch some, and would run again.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            command.env_remove(name);
        }
    }
    command
}

/// The command that builds and runs the release binary; its arguments go last.
pub fn textassay(feature: Option<&str>) -> Command {
    let mut command = cargo("run");
    command.args(["--release", "--package", "textassay"]);
    command.args(feature.map(|feature| format!("--features={feature}"))).arg("--");
    command
}

/// Where cargo leaves the binary that it builds with `profile`.
pub fn binary(profile: &str) -> Result<PathBuf> {
    let xtask = std::env::current_exe()?;
    let target = xtask.ancestors().nth(2).context("xtask does not lie in a target folder")?;
    Ok(target.join(profile).join(format!("textassay{EXE_SUFFIX}")))
}

/// Runs `command`, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    output(command.stdout(Stdio::inherit())).map(drop)
}

/// Like [`run`], but returns the standard output.
pub fn output(command: &mut Command) -> Result<String> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed ({})", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
