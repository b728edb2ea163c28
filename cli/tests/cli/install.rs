//! What is installed beside the binary: completions and manual pages.

use crate::desk::Desk;

/// The commands that `--help` lists.
fn commands(desk: &Desk) -> Vec<String> {
    let help = desk.ok("--help").out;
    let listed = help.split("Options:").next().unwrap();
    let names = listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !["", "help"].contains(name)).map(Into::into).collect();
    assert!(names.len() > 10, "{help}");
    names
}

#[test]
fn every_shell_is_told_of_every_command() {
    let desk = Desk::new();
    let commands = commands(&desk);
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = desk.ok(&format!("completions {shell}")).out;
        assert!(commands.iter().all(|name| script.contains(name)), "{shell}");
        assert!(script.contains("shard"), "{shell}");
    }
    desk.refuses("completions tcsh", &["tcsh", "zsh"]);
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_values() {
    let desk = Desk::new();
    desk.write("script", desk.ok("completions bash").out);
    let complete = |words: &str| {
        let program = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _textassay "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", program]).arg(desk.path("script")).args(words.split(' '));
        crate::desk::succeed(&mut bash).out
    };
    assert_eq!(complete("textassay pred"), "predict\n");
    assert_eq!(complete("textassay predict --shar"), "--shard\n");
    assert_eq!(complete("textassay score --device c"), "cpu cuda\n");
}

#[test]
fn every_command_has_a_manual_page() {
    let desk = Desk::new();
    desk.ok("man --into man/man1");
    let commands = commands(&desk);
    let nested = ["align", "near", "train"];
    assert_eq!(desk.names("man/man1").len(), commands.len() + nested.len() + 1);
    for name in nested {
        let page = desk.ok(&format!("man vectors {name}")).out;
        assert_eq!(page, desk.read(&format!("man/man1/textassay-vectors-{name}.1")));
    }
    let overview = desk.ok("man").out;
    assert_eq!(overview, desk.read("man/man1/textassay.1"));
    for name in commands {
        assert!(overview.contains(&format!(r"textassay\-{name}(1)")), "{name}");
        let page = desk.ok(&format!("man {name}")).out;
        assert_eq!(page, desk.read(&format!("man/man1/textassay-{name}.1")));
    }
    assert!(desk.ok("man predict").out.contains(r"\-\-shard"));
    desk.refuses("man scoring", &["scoring", "--help"]);
    desk.refuses("man --into man/man1/textassay.1", &["cannot write into", "textassay.1"]);
}

#[test]
fn a_closed_pipe_ends_either_quietly() {
    for line in ["completions zsh", "man score"] {
        let (desk, (reader, writer)) = (Desk::new(), std::io::pipe().unwrap());
        drop(reader);
        assert_eq!(crate::desk::succeed(desk.command(line).stdout(writer)).err, "");
    }
}
