//! From the process's arguments to a running command.

pub mod go_flags;
pub mod help;

use std::ffi::OsString;

use clap::FromArgMatches;
use orogen_host::Env;
use orogen_syntax::{Diagnostics, did_you_mean};

use crate::commands::{COMMANDS, Entry};
use crate::context::{Context, refuse_garbled_variables, variable};
use crate::flags::DisplayFlags;
use crate::identity::Identity;
use crate::log;
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::ui::Ui;
use go_flags::Parsed;

/// The peers' status for a command line with no command.
const NO_COMMAND: Exit = Exit(127);

/// How the names of the environment variables that steer every command begin.
const OWN_VARIABLES: &[&str] = &["TF_", "OROGEN_", "OPENTOFU_", "TERRAFORM_CONFIG"];

pub fn run(arguments: Vec<OsString>) -> Exit {
    let ui = Ui::new();
    let env = match Env::from_process().or_error("Cannot find the current directory") {
        Ok(env) => env,
        Err(diagnostics) => {
            ui.report(diagnostics);
            return ui.finish(Exit::FAILURE);
        }
    };
    let mut context = Context { ui, env, identity: Identity::default() };
    let status = dispatch(&mut context, arguments).unwrap_or_else(|diagnostics| {
        context.ui.report(diagnostics);
        Exit::FAILURE
    });
    context.ui.finish(status)
}

fn dispatch(context: &mut Context, arguments: Vec<OsString>) -> Outcome {
    refuse_garbled_variables(OWN_VARIABLES)?;
    let mut arguments = arguments.into_iter();
    context.identity = Identity::detect(&arguments.next().unwrap_or_default())?;
    log::start()?;
    // The argument is not quoted, since it may be a secret.
    let garbled = |position| error("Invalid argument", format!("Argument {position} is not valid UTF-8."));
    let words = arguments.zip(1..).map(|(word, position)| word.into_string().map_err(|_| garbled(position)));
    let words = words.collect::<Fallible<Vec<_>>>()?;
    let words = apply_global_options(words, &mut context.env)?;

    let program = context.identity.program();
    let Some((entry, rest)) = Entry::find(&words) else {
        return match words.first() {
            Some(word) if !go_flags::is_help(word) => Err(unknown_command(program, None, word)),
            asked => {
                context.ui.print(help::overview(program));
                Ok(if asked.is_some() { Exit::SUCCESS } else { NO_COMMAND })
            }
        };
    };
    if let Some(word) = rest.first().filter(|word| entry.is_group() && !word.starts_with('-')) {
        return Err(unknown_command(program, Some(entry), word));
    }
    let mut words = arguments_from_environment(entry.name)?;
    words.extend_from_slice(rest);
    log::info(format_args!("Orogen {} runs `{}`", env!("CARGO_PKG_VERSION"), entry.name));

    let usage = |problem| {
        error("Invalid command line", format!("{problem}\n\nFor the options, run:\n  {program} {} -help", entry.name))
    };
    let mut command = entry.definition();
    match (go_flags::parse(&mut command, &words).map_err(usage)?, entry.run) {
        (Parsed::Matches(matches), Some(run)) => {
            let display = DisplayFlags::from_arg_matches(&matches).or_error("Invalid command line")?;
            context.ui.configure(context.identity, display);
            run(&matches, context)
        }
        (parsed, _) => {
            context.ui.print(help::command(program, entry, &command));
            Ok(if matches!(parsed, Parsed::Help) { Exit::SUCCESS } else { Exit::FAILURE })
        }
    }
}

/// Acts on the options before the command's name, and returns the words from that name on.
fn apply_global_options(mut words: Vec<String>, env: &mut Env) -> Fallible<Vec<String>> {
    let mut wants_help = false;
    while let Some(word) = words.first().filter(|word| word.starts_with('-')) {
        let option = word.trim_start_matches('-');
        match option.split_once('=').unwrap_or((option, "")) {
            ("chdir", "") => {
                return Err(error("Invalid -chdir option", "Write the directory after an equals sign: -chdir=DIR."));
            }
            ("chdir", dir) => {
                *env = env.in_dir(dir).or_error(format!("Cannot change to the directory {dir}"))?;
                std::env::set_current_dir(dir).or_error(format!("Cannot change to the directory {dir}"))?
            }
            ("h" | "help", "") => wants_help = true,
            ("v" | "version", "") => {
                words[0] = "version".into();
                break;
            }
            ("install-autocomplete" | "uninstall-autocomplete", "") => {
                let detail =
                    "Orogen does not edit shell profiles. `orogen completions SHELL` prints a script to load from one.";
                return Err(error(format!("{word} is not supported"), detail));
            }
            _ => return Err(error("Invalid command line", format!("The option {word} must follow a command's name."))),
        }
        words.remove(0);
    }
    words.extend(wants_help.then(|| "-help".to_owned()));
    Ok(words)
}

/// `TF_CLI_ARGS_name`, then `TF_CLI_ARGS`. They go before the typed arguments, which therefore win.
fn arguments_from_environment(command: &str) -> Fallible<Vec<String>> {
    let mut words = Vec::new();
    for name in [format!("TF_CLI_ARGS_{}", command.replace([' ', '-'], "_")), "TF_CLI_ARGS".into()] {
        let Some(text) = variable(&name) else { continue };
        let unbalanced = || error(format!("Cannot read {name}"), "It has an unclosed quote or ends in a backslash.");
        words.extend(shlex::split(&text).ok_or_else(unbalanced)?);
    }
    Ok(words)
}

fn unknown_command(program: &str, group: Option<&Entry>, word: &str) -> Diagnostics {
    let prefix = group.map(|group| format!("{} ", group.name)).unwrap_or_default();
    let name = format!("{prefix}{word}");
    let similar = did_you_mean(&name, COMMANDS.iter().map(|entry| entry.name));
    let hint = similar.map(|similar| format!(" Did you mean {similar:?}?")).unwrap_or_default();
    error(
        "Unknown command",
        format!("There is no command named {name:?}.{hint}\n\nFor a list, run:\n  {program} {prefix}-help"),
    )
}
