//! Go's flag syntax on top of clap: `-name`, `-name=value`, `-name value` and `-switch=false`, all before the operands.

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Command};
use orogen_syntax::did_you_mean;

/// Heading of the flags that every command takes. Unlike the others, they may follow an operand.
pub const DISPLAY_HEADING: &str = "Display options";

/// The peers' options for features that Orogen lacks.
const UNSUPPORTED: [(&str, &str); 5] = [
    ("policies", "Terraform's policies"),
    ("lint", "OpenTofu's linting experiment"),
    ("repair", "Terraform's experiment for cleaning up after tests"),
    ("state-provider-lock-file", "state_store blocks"),
    ("enable-pluggable-state-storage-experiment", "state_store blocks"),
];

pub enum Parsed {
    Matches(ArgMatches),
    Help,
}

/// Makes a derived command behave as Go's: a `bool` takes an optional `=value`, and the last of a repeated flag wins.
pub fn adapt(command: Command) -> Command {
    command.no_binary_name(true).disable_help_flag(true).args_override_self(true).mut_args(|arg| {
        if !matches!(arg.get_action(), ArgAction::SetTrue) {
            return arg;
        }
        let arg = if arg.get_default_values().is_empty() { arg.default_value("false") } else { arg };
        arg.action(ArgAction::Set)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_parser(parse_bool)
    })
}

pub fn is_switch(arg: &Arg) -> bool {
    arg.is_require_equals_set()
}

pub fn is_help(word: &str) -> bool {
    matches!(word, "-h" | "-help" | "--help")
}

/// Parses the words after the command's name. An error is a sentence for the user.
pub fn parse(command: &mut Command, words: &[String]) -> Result<Parsed, String> {
    let (mut flags, mut operands) = (Vec::new(), Vec::new());
    let takes_anything = command.get_positionals().any(Arg::is_allow_hyphen_values_set);
    let mut words = words.iter();
    while let Some(word) = words.next() {
        if is_help(word) {
            return Ok(Parsed::Help);
        }
        if word == "--" {
            operands.extend(words.by_ref().cloned());
            break;
        }
        let flag = if takes_anything { None } else { split_flag(word) };
        let Some((name, value)) = flag else {
            operands.push(word.clone());
            continue;
        };
        let arg = find(command, name)?;
        if !operands.is_empty() && arg.get_help_heading() != Some(DISPLAY_HEADING) {
            return Err(format!("The option -{name} must come before {:?}.", operands[0]));
        }
        let value = match value {
            Some(value) => value,
            None if is_switch(arg) => "true",
            None => words.next().ok_or_else(|| format!("The option -{name} needs a value."))?,
        };
        let prefix = format!("--{}=", arg.get_long().unwrap_or(name));
        if value.is_empty() && names_one_file(arg) {
            // Scripts pass `-out="$FILE"` with nothing in it to mean no file.
            flags.retain(|flag: &String| !flag.starts_with(&prefix));
        } else {
            flags.push(prefix + value);
        }
    }
    flags.push("--".into());
    flags.append(&mut operands);
    command.try_get_matches_from_mut(flags).map(Parsed::Matches).map_err(|cause| describe(&cause))
}

fn names_one_file(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Set) && arg.get_value_names().is_some_and(|names| names == ["FILE"])
}

fn split_flag(word: &str) -> Option<(&str, Option<&str>)> {
    let flag = word.strip_prefix("--").or_else(|| word.strip_prefix('-')).filter(|flag| !flag.is_empty())?;
    Some(flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value))))
}

fn find<'a>(command: &'a Command, name: &str) -> Result<&'a Arg, String> {
    let is_named =
        |arg: &&Arg| arg.get_long() == Some(name) || arg.get_all_aliases().is_some_and(|all| all.contains(&name));
    command.get_arguments().find(is_named).ok_or_else(|| {
        if name == "chdir" {
            return "The option -chdir must come before the command's name.".into();
        }
        if let Some((_, feature)) = UNSUPPORTED.iter().find(|(option, _)| *option == name) {
            return format!("flag provided but not defined: -{name}. Orogen does not support {feature}.");
        }
        let similar = did_you_mean(name, command.get_arguments().filter_map(Arg::get_long));
        let hint = similar.map(|similar| format!(" Did you mean -{similar}?")).unwrap_or_default();
        // Wrappers match on Go's wording.
        format!("flag provided but not defined: -{name}.{hint}")
    })
}

fn describe(cause: &clap::Error) -> String {
    if let (ErrorKind::UnknownArgument, Some(operand)) = (cause.kind(), cause.get(ContextKind::InvalidArg)) {
        // What follows an equals sign may be a secret whose -var was left out.
        let operand = operand.to_string();
        let shown = operand.split_once('=').map_or(operand.clone(), |(name, _)| format!("{name}=..."));
        return format!("Too many command line arguments: \"{shown}\" is not expected.");
    }
    let text = cause.render().to_string();
    let paragraph = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let sentence = paragraph.split_whitespace().collect::<Vec<_>>().join(" ").replace("'--", "'-").replace(" --", " -");
    let (first, rest) = sentence.split_at_checked(1).unwrap_or_default();
    format!("{}{rest}.", first.to_uppercase())
}

pub fn parse_bool(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err("expected true or false"),
    }
}
