//! From the process's arguments to a running command.

use std::ffi::OsString;
use std::io;
use std::sync::Arc;

use clap::{ArgMatches, FromArgMatches};
use orogen_host::Env;
use orogen_project::{Log, Runtime, check_variables};
use orogen_syntax::{Diagnostics, did_you_mean};

use crate::command::Entry;
use crate::commands::{self, COMMANDS, help_pages};
use crate::context::Context;
use crate::go_flags::{self, Parsed};
use crate::identity::Identity;
use crate::outcome::{Exit, Fallible, OrError, Outcome, error};
use crate::ui::{DisplayFlags, Ui};

/// The peers' status for a command line with no command.
const NO_COMMAND: Exit = Exit(127);

/// What a command line asks for.
enum Request {
    Command { run: fn(&ArgMatches, &Context) -> Outcome, matches: ArgMatches, context: Box<Context> },
    HelpPage(String, Exit),
}

pub fn run(runtime: &Runtime, env: io::Result<Env>, arguments: Vec<OsString>) -> Exit {
    match read_request(runtime, env, arguments) {
        Ok(Request::Command { run, matches, context }) => context.ui.finish(run(&matches, &context)),
        Ok(Request::HelpPage(page, status)) => {
            let ui = Ui::plain();
            ui.print(page);
            ui.finish(Ok(status))
        }
        Err(errors) => Ui::plain().finish(Err(errors)),
    }
}

fn read_request(runtime: &Runtime, env: io::Result<Env>, arguments: Vec<OsString>) -> Fallible<Request> {
    let mut env = env.or_error("Cannot find the current directory")?;
    check_variables(&env)?;
    // Each of many roots would take a relative path from its own directory.
    if let Some(cache) = env.var("OROGEN_CACHE_DIR").map(|dir| env.path(dir)) {
        env = env.with_vars([("OROGEN_CACHE_DIR", cache)]);
    }
    let mut arguments = arguments.into_iter();
    let identity = Identity::detect(&arguments.next().unwrap_or_default(), &env)?;
    // Before `-chdir`, which does not move the log.
    let log = Log::open(&env)?;
    // The argument is not quoted, since it may be a secret.
    let garbled = |position| error("Invalid argument", format!("Argument {position} is not valid UTF-8."));
    let words = arguments.zip(1..).map(|(word, position)| word.into_string().map_err(|_| garbled(position)));
    let words = words.collect::<Fallible<Vec<_>>>()?;
    let (words, root_name) = apply_global_options(words, &mut env)?;
    let root = root_name.map(|name| orogen_project::Entry::find(runtime, &env, &name)).transpose()?;
    if let Some(root) = &root {
        env = root.env(&env)?;
    }

    let program = identity.program();
    let Some((entry, rest)) = commands::find(&words) else {
        return match words.first() {
            None => Ok(Request::HelpPage(help_pages::overview(program), NO_COMMAND)),
            Some(word) if go_flags::is_help(word) => {
                Ok(Request::HelpPage(help_pages::overview(program), Exit::SUCCESS))
            }
            Some(word) => Err(unknown_command(program, None, word)),
        };
    };
    if let Some(word) = rest.first()
        && entry.is_group()
        && !word.starts_with('-')
    {
        return Err(unknown_command(program, Some(entry), word));
    }
    let mut words = arguments_from_environment(&env, entry.name)?;
    words.extend_from_slice(rest);
    log.info(format_args!("Orogen {} runs `{}`", env!("CARGO_PKG_VERSION"), entry.name));

    let usage = |problem| {
        error("Invalid command line", format!("{problem}\n\nFor the options, run:\n  {program} {} -help", entry.name))
    };
    let mut command = entry.definition();
    match (go_flags::parse(&mut command, &words).map_err(usage)?, entry.run) {
        (Parsed::Matches(matches), Some(run)) => {
            let display = DisplayFlags::from_arg_matches(&matches).or_error("Invalid command line")?;
            let ui = Arc::new(Ui::new(&env, identity, display));
            let context = Box::new(Context {
                runtime: runtime.clone(),
                command: entry.name,
                env,
                entry: root,
                identity,
                ui,
                log,
            });
            Ok(Request::Command { run, matches, context })
        }
        (Parsed::Matches(_), None) => {
            Ok(Request::HelpPage(help_pages::command(program, entry, &command), Exit::FAILURE))
        }
        (Parsed::Help, _) => Ok(Request::HelpPage(help_pages::command(program, entry, &command), Exit::SUCCESS)),
    }
}

/// Acts on the options before the command's name, and returns the words from that name on, and `-root`.
fn apply_global_options(mut words: Vec<String>, env: &mut Env) -> Fallible<(Vec<String>, Option<String>)> {
    let (mut wants_help, mut root) = (false, None);
    while let Some(word) = words.first().filter(|word| word.starts_with('-')) {
        let option = word.trim_start_matches('-');
        match option.split_once('=').unwrap_or((option, "")) {
            ("chdir", "") => {
                return Err(error("Invalid -chdir option", "Write the directory after an equals sign: -chdir=DIR."));
            }
            ("chdir", dir) => *env = env.in_dir(dir).or_error(format!("Cannot change to the directory {dir}"))?,
            ("root", name) if !name.is_empty() => root = Some(name.to_owned()),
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
    Ok((words, root))
}

/// `TF_CLI_ARGS_name`, then `TF_CLI_ARGS`. They go before the typed arguments, which therefore win.
fn arguments_from_environment(env: &Env, command: &str) -> Fallible<Vec<String>> {
    let mut words = Vec::new();
    for name in [format!("TF_CLI_ARGS_{}", command.replace([' ', '-'], "_")), "TF_CLI_ARGS".into()] {
        let Some(text) = env.var(&name) else { continue };
        let unbalanced = || error(format!("Cannot read {name}"), "It has an unclosed quote or ends in a backslash.");
        words.extend(shlex::split(text).ok_or_else(unbalanced)?);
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
