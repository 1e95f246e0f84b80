//! Runs `before_hook`, `after_hook` and `error_hook` blocks.

use std::path::Path;
use std::process::Stdio;

use orogen_host::Env;
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Marks, Type};
use regex::Regex;

use crate::config::Section;
use crate::stage::configuration_in;
use crate::unit::Unit;
use crate::{Result, not_built};

const HOOK_KINDS: [&str; 3] = ["before_hook", "after_hook", "error_hook"];
const HOOKED_COMMANDS: [&str; 7] = ["apply", "destroy", "import", "init", "plan", "refresh", "validate"];
/// The name that is documented, and the one that works.
const READ_CONFIG: [&str; 2] = ["read-config", "terragrunt-read-config"];

pub enum Moment<'a> {
    /// Once the configuration is read.
    Read,
    Before(&'a str),
    /// After a command, or after its `before_hook` failed, with the errors so far.
    After(&'a str, &'a Diagnostics),
}

pub struct HookSite<'a> {
    /// In the directory in which hooks run by default, with the variables that they get.
    pub env: &'a Env,
    /// The program that a hook calls to reach the unit's state.
    pub tool: &'a Path,
    /// The variables hold a secret, so what a hook prints is kept back.
    pub holds_secrets: bool,
    pub show_sensitive: bool,
    /// Takes each line that a hook prints.
    pub say: &'a dyn Fn(&str),
}

impl Unit {
    pub fn has_hooks(&self) -> bool {
        self.hooks().next().is_some()
    }

    /// Fails if Terragrunt would run a hook for this command, and Orogen would not.
    pub fn refuse_unbuilt_hooks(&self) -> Result<()> {
        let is_unbuilt = |command: &&String| {
            *command == "init-from-module"
                || (**command == self.command && !HOOKED_COMMANDS.contains(&command.as_str()))
        };
        self.reported(|| {
            for hook in self.hooks() {
                if let Some(command) = hook.texts("commands")?.iter().find(is_unbuilt) {
                    return Err(not_built(&format!("A hook for {command:?}"), "").at(hook.span("commands")));
                }
            }
            Ok(())
        })
    }

    /// Gives the errors of the hooks themselves.
    pub fn run_hooks(&self, moment: &Moment, site: &HookSite) -> Diagnostics {
        let none = Diagnostics::new();
        let (kinds, commands, earlier): (&[&str], &[&str], _) = match moment {
            Moment::Read => (&["after_hook"], &READ_CONFIG, &none),
            Moment::Before(command) => (&["before_hook"], std::slice::from_ref(command), &none),
            Moment::After(command, errors) => (&["after_hook", "error_hook"], std::slice::from_ref(command), *errors),
        };
        let mut failures: Diagnostics = earlier.iter().filter(|found| found.is_error()).cloned().collect();
        let known = failures.len();
        for hook in kinds.iter().flat_map(|kind| self.config.sections_of(kind)) {
            let outcome = self.reported(|| {
                let named = hook.texts("commands")?;
                match commands.iter().find(|command| named.iter().any(|name| name == *command)) {
                    Some(command) if is_due(hook, &failures)? => self.run_hook(hook, command, site),
                    _ => Ok(()),
                }
            });
            failures.extend(outcome.err());
        }
        failures.split_off(known).into()
    }

    fn hooks(&self) -> impl Iterator<Item = &Section> {
        self.config.sections.iter().filter(|section| HOOK_KINDS.contains(&section.kind.as_str()))
    }

    fn run_hook(&self, hook: &Section, command: &str, site: &HookSite) -> Result<()> {
        let failed = |problem: String| {
            Diagnostic::error("A hook failed", format!("The {} {:?} {problem}.", hook.kind, hook.label))
                .at(&hook.header)
        };
        let execute = hook.known("execute", &Type::list(Type::String))?;
        let is_secret = execute.as_ref().is_some_and(|execute| execute.deep_marks().intersects(Marks::HIDDEN));
        let words = execute.map(|execute| hook.strings_in("execute", &execute)).transpose()?.unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else { return Err(hook.invalid("execute", "is empty")) };
        let dir = hook.word("working_dir")?.map_or_else(|| site.env.dir().to_owned(), |dir| self.env.path(dir));
        let env = site.env.started_in(dir).map_err(|cause| failed(format!("cannot enter its directory: {cause}")))?;
        let env = env.with_vars([("TG_CTX_COMMAND", command), ("TG_CTX_HOOK_NAME", hook.label.as_str())]);
        let env = env.with_vars([("TG_CTX_TF_PATH", site.tool)]);

        (site.say)(&format!("Running the {} {:?}", hook.kind, hook.label));
        let before = configuration_in(site.env.dir());
        let output = env.command_with(program, arguments).stdin(Stdio::null()).output();
        let output = output.map_err(|cause| failed(format!("could not be started: {cause}")))?;
        let stdout = if hook.is_on("suppress_stdout")? { &[][..] } else { &output.stdout[..] };
        if site.show_sensitive || !(is_secret || site.holds_secrets) {
            for printed in [stdout, &output.stderr] {
                String::from_utf8_lossy(printed).lines().for_each(site.say);
            }
        } else if !stdout.is_empty() || !output.stderr.is_empty() {
            (site.say)("(output suppressed, since the hook is given a sensitive value)");
        }
        if !output.status.success() {
            return Err(failed(format!("ended with {}", output.status)));
        }
        // Before the unit is laid out, a change still counts.
        if !READ_CONFIG.contains(&command) && configuration_in(site.env.dir()) != before {
            let advice = "Orogen has read them by then. Use a generate block, inputs, or a read-config hook.";
            return Err(not_built("A hook that changes configuration or variable files", advice).at(&hook.header));
        }
        Ok(())
    }
}

fn is_due(hook: &Section, failures: &Diagnostics) -> Result<bool> {
    if hook.kind != "error_hook" {
        return Ok((failures.is_empty() || hook.is_on("run_on_error")?) && hook.flag("if")? != Some(false));
    }
    for pattern in hook.texts("on_errors")? {
        let regex =
            Regex::new(&pattern).map_err(|_| hook.invalid("on_errors", "holds an invalid regular expression"))?;
        if failures.iter().any(|error| regex.is_match(&format!("Error: {}\n\n{}", error.summary, error.detail))) {
            return Ok(true);
        }
    }
    Ok(false)
}
