//! The functions that Terragrunt adds to the language.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use orogen_addr::{Version, VersionConstraints};
use orogen_expr::CallError;
use orogen_host::with_slashes;
use orogen_syntax::{Call, Diagnostic};
use orogen_value::{Type, Value, convert, json};

use super::commands;
use super::dependencies::NOT_A_UNIT;
use super::reading::OWN;
use super::scope::{FileScope, constants_in};
use crate::UNIT_FILE;
use crate::paths::{parent, relative, resolve};
use crate::setup::Layout;
use crate::world::AwsIdentity;

const CALL_FAILED: &str = "Error in function call";

pub type Answer = Result<Value, CallError>;
type Function = fn(&Invocation) -> Answer;

pub struct Invocation<'a> {
    pub scope: &'a FileScope<'a>,
    pub call: &'a Call,
    pub args: &'a [Value],
    /// No error may quote an argument.
    pub is_secret: bool,
}

/// With the number of arguments that it takes.
pub fn find(name: &str) -> Option<(RangeInclusive<usize>, Function)> {
    Some(match name {
        "abspath" => (1..=1, |it| Ok(path(&resolve(it.scope.reading.run.env.dir(), it.text(0)?)))),
        "constraint_check" => (2..=2, constraint_check),
        "find_in_parent_folders" => (0..=2, find_in_parent_folders),
        "get_aws_account_id" => (0..=0, |it| Ok(Value::string(it.aws_identity()?.account))),
        "get_aws_caller_identity_arn" => (0..=0, |it| Ok(Value::string(it.aws_identity()?.arn))),
        "get_aws_caller_identity_user_id" => (0..=0, |it| Ok(Value::string(it.aws_identity()?.user_id))),
        "get_env" => (1..=2, get_env),
        "get_original_terragrunt_dir" => (0..=0, |it| Ok(path(it.scope.reading.run.env.dir()))),
        "get_parent_terragrunt_dir" => (0..=1, |it| Ok(path(it.included_dir()?))),
        "get_path_from_repo_root" => (0..=0, |it| Ok(Value::string(relative(it.repository()?, it.dir())))),
        "get_path_to_repo_root" => (0..=0, |it| Ok(Value::string(relative(it.dir(), it.repository()?)))),
        "get_platform" => (0..=0, |_| Ok(Value::string(std::env::consts::OS.replace("macos", "darwin")))),
        "get_repo_root" => (0..=0, |it| Ok(path(it.repository()?))),
        "get_terraform_command" => (0..=0, |it| Ok(Value::string(it.scope.reading.run.tree.command()))),
        "get_terraform_commands_that_need_input" => (0..=0, |_| Ok(words("apply import init plan refresh"))),
        "get_terraform_commands_that_need_locking" => {
            (0..=0, |_| Ok(words("apply destroy import plan refresh taint untaint")))
        }
        "get_terraform_commands_that_need_parallelism" => (0..=0, |_| Ok(words("apply plan destroy"))),
        "get_terraform_commands_that_need_vars" => {
            (0..=0, |_| Ok(words("apply console destroy import plan push refresh")))
        }
        "get_terragrunt_dir" => (0..=0, |it| Ok(path(it.dir()))),
        // TG_SOURCE is refused.
        "get_terragrunt_source_cli_flag" => (0..=0, |_| Ok(Value::string(""))),
        "get_working_dir" => (0..=0, get_working_dir),
        "mark_as_read" => (1..=1, mark_as_read),
        "path_relative_from_include" => (0..=1, |it| Ok(Value::string(relative(it.dir(), it.included_dir()?)))),
        "path_relative_to_include" => (0..=1, |it| Ok(Value::string(relative(it.included_dir()?, it.dir())))),
        "read_terragrunt_config" => (1..=2, read_terragrunt_config),
        "read_tfvars_file" => (1..=1, read_tfvars_file),
        "run_cmd" => (1..=usize::MAX, commands::run_cmd),
        _ => return None,
    })
}

pub fn call(invocation: &Invocation) -> Answer {
    let Invocation { call, args, .. } = invocation;
    let Some((arity, function)) = find(&call.name) else { return Err(invocation.failure("it does not exist")) };
    if !arity.contains(&args.len()) {
        return Err(invocation.failure(&format!("it cannot take {} arguments", args.len())));
    }
    // A default that is not known yet is only passed on.
    let needed = if call.name == "read_terragrunt_config" { &args[..1] } else { args };
    if !needed.iter().all(Value::is_wholly_known) {
        return Ok(Value::dynamic());
    }
    let answer = function(invocation)?;
    if matches!(&*call.name, "get_env" | "run_cmd") || call.name.starts_with("get_aws_") {
        let noted = format!("{} {}", call.name_span.start, answer.as_str().unwrap_or_default());
        invocation.scope.reading.run.answers.borrow_mut().insert(noted);
    }
    Ok(answer)
}

impl Invocation<'_> {
    pub fn dir(&self) -> &Path {
        &self.scope.reading.dir
    }

    pub fn text(&self, position: usize) -> Result<String, CallError> {
        let converted = self.args.get(position).and_then(|arg| convert(arg, &Type::String).ok());
        let text = converted.and_then(|value| value.as_str().map(str::to_owned));
        text.ok_or_else(|| self.failure(&format!("argument {} must be a string", position + 1)))
    }

    /// One that `try` can catch. `cause` is a clause that quotes no argument.
    pub fn failure(&self, cause: &str) -> CallError {
        let detail = format!("The call to {} failed: {cause}.", self.call.name);
        CallError::Failed(Diagnostic::error(CALL_FAILED, detail))
    }

    /// An argument, or something made of one, for a message.
    pub fn quoted(&self, text: &str) -> String {
        if self.is_secret { "(sensitive value)".to_owned() } else { format!("{text:?}") }
    }

    /// The directory of the included file that is meant.
    fn included_dir(&self) -> Result<&Path, CallError> {
        let parts = &self.scope.reading.parts;
        let part = match parts.len() {
            _ if self.scope.part != OWN => &parts[self.scope.part],
            1 | 2 => &parts[parts.len() - 1],
            _ if self.args.is_empty() => return Err(self.failure("with several includes, it needs the name of one")),
            _ => {
                let label = self.text(0)?;
                let named = parts[1..].iter().find(|part| part.label == label);
                named.ok_or_else(|| self.failure(&format!("no include is named {}", self.quoted(&label))))?
            }
        };
        Ok(parent(&part.file.path))
    }

    fn repository(&self) -> Result<&Path, CallError> {
        let top = self.dir().ancestors().find(|dir| dir.join(".git").exists());
        top.ok_or_else(|| self.failure("the configuration is not in a git repository"))
    }

    fn aws_identity(&self) -> Result<AwsIdentity, CallError> {
        let run = self.scope.reading.run;
        run.world.aws_identity(run.env).map_err(|cause| self.failure(&cause))
    }

    /// The first argument, if such a file exists.
    fn existing_file(&self) -> Result<Option<PathBuf>, CallError> {
        let path = resolve(self.dir(), self.text(0)?);
        Ok(self.scope.reading.run.exists(&path).then_some(path))
    }

    fn no_such_file(&self) -> CallError {
        self.failure(&format!("there is no file at {}", self.quoted(&self.text(0).unwrap_or_default())))
    }
}

fn path(path: &Path) -> Value {
    Value::string(with_slashes(path))
}

fn words(text: &str) -> Value {
    Value::list(Type::String, text.split(' ').map(Value::string).collect())
}

fn constraint_check(it: &Invocation) -> Answer {
    let version = Version::of_module(&it.text(0)?).map_err(|_| it.failure("argument 1 is no version"))?;
    let constraints = VersionConstraints::of_module(&it.text(1)?);
    Ok(Value::bool(constraints.map_err(|_| it.failure("argument 2 is no constraint"))?.allows_module(&version)))
}

fn find_in_parent_folders(it: &Invocation) -> Answer {
    let name = if it.args.is_empty() { String::new() } else { it.text(0)? };
    let name = if name.is_empty() { UNIT_FILE } else { &name };
    let mut candidates = it.dir().ancestors().skip(1).map(|dir| resolve(dir, name.trim_start_matches('/')));
    match candidates.find(|candidate| it.scope.reading.run.exists(candidate)) {
        Some(found) => Ok(path(&found)),
        None if it.args.len() == 2 => Ok(Value::string(it.text(1)?)),
        None => Err(it.failure(&format!("no directory above has anything named {}", it.quoted(name)))),
    }
}

fn get_env(it: &Invocation) -> Answer {
    let name = it.text(0)?;
    match it.scope.reading.run.env.var_os(&name).map(|value| value.to_str()) {
        Some(Some(value)) => Ok(Value::string(value)),
        Some(None) => Err(it.failure(&format!("the value of {} is not valid UTF-8", it.quoted(&name)))),
        None if it.args.len() == 2 => Ok(Value::string(it.text(1)?)),
        None => Err(it.failure(&format!("the environment variable {} is not set", it.quoted(&name)))),
    }
}

fn get_working_dir(it: &Invocation) -> Answer {
    let reading = it.scope.reading;
    let layout = || {
        let terraform = reading.merged_section("terraform", "", |name| name == "source")?;
        let top = reading.merged_attribute("download_dir")?;
        Layout::of(&reading.dir, &top, terraform.as_ref(), reading.run.env, reading.run.world)
    };
    Ok(path(&layout().map_err(CallError::Fatal)?.work_dir))
}

fn mark_as_read(it: &Invocation) -> Answer {
    it.existing_file()?;
    Ok(Value::string(it.text(0)?))
}

fn read_terragrunt_config(it: &Invocation) -> Answer {
    let Some(path) = it.existing_file()? else { return it.args.get(1).cloned().ok_or_else(|| it.no_such_file()) };
    let path = if path.is_dir() { path.join(UNIT_FILE) } else { path };
    if path.ends_with("terragrunt.values.hcl") {
        return constants_in(&path).map_err(CallError::Fatal);
    }
    // `try` may hide only what fails in Terragrunt too, and never a feature that is not built.
    let classify = |error: Diagnostic| match error.summary.as_str() {
        CALL_FAILED | NOT_A_UNIT => CallError::Failed(error),
        _ => CallError::Fatal(error),
    };
    it.scope.reading.run.read_config(&path).map_err(classify)
}

fn read_tfvars_file(it: &Invocation) -> Answer {
    let path = it.existing_file()?.ok_or_else(|| it.no_such_file())?;
    let mut text = Vec::new();
    json::write_plain(&mut text, &constants_in(&path).map_err(CallError::Failed)?);
    Ok(Value::string(String::from_utf8_lossy(&text).as_ref()))
}
