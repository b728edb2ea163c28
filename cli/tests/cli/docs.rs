//! Every command that the manual fences as `sh`, run in order beside a copy of `examples/`. A block
//! whose first line is a comment that begins with a file's name is first saved under that name.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::desk::{Desk, succeed};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn files(folder: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        root().join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let paths =
        files("docs").into_iter().filter(|path| path.extension().is_some_and(|it| it == "md"));
    let paths = paths.chain([root().join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// Each fenced block's language and content.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn run_page(page: &str) -> usize {
    let desk = Desk::new();
    for example in files("examples") {
        let name = example.file_name().unwrap().to_str().unwrap();
        // Pages name them with the folder, or without.
        for name in [name.to_owned(), format!("examples/{name}")] {
            desk.write(&name, fs::read(&example).unwrap());
        }
    }
    let binary = desk.command("");
    let folders = Path::new(binary.get_program()).parent().map(Path::to_owned).into_iter();
    let path = std::env::join_paths(folders.chain(std::env::split_paths(env!("PATH")))).unwrap();
    let mut scripts = 0;
    for (language, content) in blocks(page) {
        let first_word =
            content.strip_prefix("# ").and_then(|rest| rest.split([',', ':', '\n']).next());
        match (language, first_word) {
            ("toml", Some(name)) if name.ends_with(".toml") => desk.write(name, content),
            ("sh", _) => {
                let mut shell = Command::new("bash");
                shell.args(["-eo", "pipefail", "-c", content]).current_dir(desk.path("."));
                shell.envs(binary.get_envs().filter_map(|(key, value)| Some((key, value?))));
                succeed(shell.env("PATH", &path));
                scripts += 1;
            }
            _ => {}
        }
    }
    scripts
}

#[test]
fn every_command_of_the_manual_runs() {
    let scripts: usize = pages().map(|(_, page)| run_page(&page)).sum();
    assert!(scripts > 15, "only {scripts} blocks were found");
}

#[test]
fn every_link_of_the_manual_leads_somewhere() {
    let anchor = |heading: &str| -> String {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .chars()
            .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.map(|c| if c == ' ' { '-' } else { c.to_ascii_lowercase() }).collect()
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{}: {link}",
                path.display()
            );
        }
    }
}
