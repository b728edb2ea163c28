//! The library's messages in the command line's terms.

use clap::{Command, CommandFactory};

use super::Arguments;

/// The message with each `` `name=` `` or `` `name=VALUE` `` spelt as the flag that it stands for.
pub fn name_flags(message: &str) -> String {
    let (mut named, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once('`') {
        let found = after.split_once('`').and_then(|(quoted, rest)| Some((flag(quoted)?, rest)));
        let (spelt, next) = found.unwrap_or(("`".to_owned(), after));
        named.extend([before, &spelt]);
        rest = next;
    }
    named + rest
}

fn flag(quoted: &str) -> Option<String> {
    let (name, value) = quoted.split_once('=')?;
    let (name, program) = (name.replace('_', "-"), Arguments::command());
    has_flag(&program, &name).then(|| format!("--{name} {value}").trim_end().to_owned())
}

fn has_flag(command: &Command, name: &str) -> bool {
    command.get_arguments().any(|flag| flag.get_long() == Some(name))
        || command.get_subcommands().any(|inner| has_flag(inner, name))
}

#[cfg(test)]
mod tests {
    #[test]
    fn arguments_become_flags_and_other_quotations_stay() {
        assert_eq!(
            super::name_flags("`a=b` and ` need `against_rest=`, or `set=select.share=1` for `x`"),
            "`a=b` and ` need --against-rest, or --set select.share=1 for `x`"
        );
        assert_eq!(super::name_flags("`min_count=2` or `among=`"), "--min-count 2 or --among");
    }
}
