//! The options and environment variables of `extra_arguments` blocks.

use std::path::{Path, PathBuf};
use std::time::Duration;

use orogen_value::Type;

use crate::config::{Config, Section};
use crate::{Result, not_built};

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Var(String),
    VarFile(String),
    /// An optional one that does not exist.
    AbsentVarFile(PathBuf),
    BackendConfig(String),
    PluginDir(String),
    LockTimeout(Duration),
    Parallelism(usize),
    NoLock,
    NoInput,
    Upgrade,
    Reconfigure,
    ReadOnlyLockFile,
}

type Variables = Vec<(String, String)>;

pub fn read(config: &Config, command: &str, unit_dir: &Path) -> Result<(Vec<Argument>, Variables)> {
    let (mut arguments, mut variables) = (Vec::new(), Vec::new());
    for section in config.sections_of("extra_arguments") {
        if section.names_command(command)? {
            arguments.extend(options(section)?);
            arguments.extend(section.texts("required_var_files")?.into_iter().map(Argument::VarFile));
            let optional = section.texts("optional_var_files")?.into_iter();
            arguments.extend(optional.map(|path| match unit_dir.join(&path) {
                whole if whole.exists() => Argument::VarFile(path),
                whole => Argument::AbsentVarFile(whole),
            }));
            variables.extend(environment(section)?);
        } else if section.names_command("init")? {
            // They say which state is the unit's, whatever the command.
            arguments.extend(options(section)?.into_iter().filter(|it| matches!(it, Argument::BackendConfig(_))));
        }
    }
    Ok((arguments, variables))
}

fn environment(section: &Section) -> Result<Variables> {
    let Some(map) = section.public("env_vars", &Type::map(Type::String))? else { return Ok(Vec::new()) };
    let mut variables = Vec::new();
    for (name, value) in map.fields().unwrap_or_default() {
        match value.as_str() {
            Some(text) if !name.is_empty() && !name.contains(['=', '\0']) && !text.contains('\0') => {
                variables.push((name.to_string(), text.to_owned()));
            }
            _ => return Err(section.invalid("env_vars", &format!("cannot set {name:?}")).without_source()),
        }
        if name.starts_with("TF_CLI_ARGS") {
            let error = not_built(&format!("Setting {name} in env_vars"), "Use arguments.");
            return Err(error.at(section.span("env_vars")).without_source());
        }
    }
    Ok(variables)
}

/// A line of them may hold a secret, so no error shows it.
fn options(section: &Section) -> Result<Vec<Argument>> {
    let (mut words, mut arguments) = (section.texts("arguments")?.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let (name, attached) = word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
        let invalid = || section.invalid("arguments", &format!("has no valid value for {name}")).without_source();
        let mut value = || attached.map(str::to_owned).or_else(|| words.next()).ok_or_else(invalid);
        let option = if name.starts_with('-') { name.trim_start_matches('-') } else { "" };
        arguments.push(match (option, attached) {
            ("var", _) => Argument::Var(value()?),
            ("var-file", _) => Argument::VarFile(value()?),
            ("backend-config", _) => Argument::BackendConfig(value()?),
            ("plugin-dir", _) => Argument::PluginDir(value()?),
            ("lock-timeout", _) => Argument::LockTimeout(duration(&value()?).ok_or_else(invalid)?),
            ("parallelism", _) => Argument::Parallelism(value()?.parse().ok().filter(|n| *n > 0).ok_or_else(invalid)?),
            ("lock", Some("false")) => Argument::NoLock,
            ("input", Some("false")) => Argument::NoInput,
            ("upgrade", None | Some("true")) => Argument::Upgrade,
            ("reconfigure", None | Some("true")) => Argument::Reconfigure,
            ("lockfile", Some("readonly")) => Argument::ReadOnlyLockFile,
            // The first are the defaults. The look of the output is the command line's, for all units together.
            ("lock" | "input" | "refresh", None | Some("true")) | ("no-color" | "compact-warnings", _) => continue,
            _ => {
                let shown = if option.is_empty() { "A word that is no option".into() } else { format!("-{option}") };
                let error = not_built(&format!("{shown} in extra_arguments"), "Give it on the command line.");
                return Err(error.at(section.span("arguments")).without_source());
            }
        });
    }
    Ok(arguments)
}

fn duration(text: &str) -> Option<Duration> {
    if text == "0" {
        return Some(Duration::ZERO);
    }
    Duration::try_from(text.parse::<jiff::SignedDuration>().ok()?).ok()
}
