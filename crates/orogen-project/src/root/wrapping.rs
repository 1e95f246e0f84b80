//! What Terragrunt puts around a root module: inputs, hooks, and a directory that is a copy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_config::inputs::Supplied;
use orogen_host::Env;
use orogen_install::LOCK_FILE_NAME;
use orogen_plan::PlanMode;
use orogen_syntax::Diagnostics;
use orogen_terragrunt::{Argument, HookSite, Moment, Setup, Staged, Unit};
use orogen_value::Str;

use super::Root;
use super::footing::Footing;
use crate::error::{Fallible, OrError};
use crate::frontend::{Frontend, Notice};
use crate::providers::Neighbours;

/// With the value `off`, a directory that has a `terragrunt.hcl` is an ordinary root.
pub const UNITS_VARIABLE: &str = "OROGEN_TERRAGRUNT";

pub struct Wrapping {
    pub staged: Arc<Staged>,
    pub setup: Arc<Setup>,
    /// The unit with every output of its dependencies unknown.
    pub outline: Turn,
    /// Of what the unit read, as it was when it was opened.
    pub digest: u64,
    pub wrapper: Box<dyn Wrapper>,
}

pub trait Wrapper: Send + Sync {
    /// Evaluates the unit again. Without `neighbours`, each dependency has its stored outputs.
    fn turn(&self, step: Step, neighbours: Option<&dyn Neighbours>) -> Fallible<Turn>;

    /// After each write of the state.
    fn hand_back_state(&self) -> Fallible<()>;
}

#[derive(Clone, Copy)]
pub enum Step {
    Plan(PlanMode),
    /// With `is_partial`, an output that is missing is one that the plan does without.
    Apply {
        is_partial: bool,
    },
}

/// One evaluation of a unit.
#[derive(Clone)]
pub struct Turn {
    pub unit: Arc<Unit>,
    pub inputs: Supplied,
    /// In the root module's directory, with the inputs that are known as variables.
    pub env: Env,
    /// A unit that this one only comes after, and in which objects change.
    pub awaited_root: Option<Str>,
}

impl Wrapping {
    pub fn has(&self, argument: &Argument) -> bool {
        self.setup.arguments.contains(argument)
    }

    /// A file's name in a diagnostic or a plan, as one that leads from the unit to the original.
    pub fn shown(&self, name: &str) -> String {
        // Terragrunt's own files are named from the unit already.
        let is_copy = !name.ends_with(".hcl") && !name.starts_with(['<', '-']) && Path::new(name).is_relative();
        if is_copy { self.staged.shown(name) } else { name.to_owned() }
    }
}

impl Turn {
    pub fn run_hooks(&self, moment: &Moment, frontend: &dyn Frontend, show_sensitive: bool) -> Diagnostics {
        if !self.unit.has_hooks() {
            return Diagnostics::new();
        }
        let site = HookSite {
            // A hook that calls the tool means the root module, as it would with Terragrunt.
            env: &self.env.clone().with_vars([(UNITS_VARIABLE, "off")]),
            tool: &std::env::current_exe().unwrap_or_else(|_| frontend.program().into()),
            holds_secrets: self.unit.inputs().hold_secrets(),
            show_sensitive,
            say: &|line| frontend.notice(Notice::Output(line)),
        };
        self.unit.run_hooks(moment, &site)
    }
}

impl Root {
    /// Where the user works: for a unit, its own directory and not the copy in which it runs.
    pub(crate) fn user_dir(&self) -> &Path {
        self.wrapping.as_ref().map_or(self.env().dir(), |wrapping| &wrapping.staged.layout.unit_dir)
    }

    /// For a file that the command line names.
    pub(crate) fn user_path(&self, path: &Path) -> PathBuf {
        if self.wrapping.is_some() { self.user_dir().join(path) } else { path.to_owned() }
    }

    /// `None` for a root that is no unit.
    pub(crate) fn turn(&self, step: Step, neighbours: Option<&dyn Neighbours>) -> Fallible<Option<Turn>> {
        self.wrapping.as_ref().map(|wrapping| wrapping.wrapper.turn(step, neighbours)).transpose()
    }

    /// For work that needs no output of a dependency.
    pub(crate) fn outline(&self) -> Option<Turn> {
        self.wrapping.as_ref().map(|wrapping| wrapping.outline.clone())
    }

    /// Runs the hooks that come before `command`. If one fails, so does this, after the hooks for a failure.
    pub(crate) fn before(&self, command: &str, turn: Option<&Turn>) -> Fallible<()> {
        let Some(turn) = turn else { return Ok(()) };
        // `init` reads and records its backend and workspace after its hooks.
        let footing = (turn.unit.has_hooks() && command != "init").then(|| Footing::of(self));
        let mut errors = turn.run_hooks(&Moment::Before(command), &*self.frontend, self.options.show_sensitive);
        if let Some(footing) = footing.filter(|_| !errors.has_errors()) {
            errors.collect(footing.require_same(self));
        }
        if errors.has_errors() { self.after(command, Some(turn), Err(errors)) } else { Ok(()) }
    }

    /// Runs the hooks that come after `command`, and adds their errors to its result.
    pub(crate) fn after<T>(&self, command: &str, turn: Option<&Turn>, result: Fallible<T>) -> Fallible<T> {
        let Some(turn) = turn else { return result };
        let mut errors = result.as_ref().err().cloned().unwrap_or_default();
        let own = turn.run_hooks(&Moment::After(command, &errors), &*self.frontend, self.options.show_sensitive);
        errors.extend(own);
        errors.into_result(()).and(result)
    }

    pub(crate) fn hand_back_state(&self) -> Fallible<()> {
        self.wrapping.as_ref().map_or(Ok(()), |wrapping| wrapping.wrapper.hand_back_state())
    }

    /// A unit's lock file belongs beside its `terragrunt.hcl`.
    pub(crate) fn hand_back_lock_file(&self) -> Fallible<()> {
        if !self.wrapping.as_ref().is_some_and(|wrapping| wrapping.setup.keeps_lock_file) {
            return Ok(());
        }
        let (written, kept) = (std::fs::read(self.env().path(LOCK_FILE_NAME)), self.user_dir().join(LOCK_FILE_NAME));
        match written {
            Ok(bytes) if !std::fs::read(&kept).is_ok_and(|old| old == bytes) => {
                std::fs::write(kept, bytes).or_error("Cannot write the dependency lock file")
            }
            _ => Ok(()),
        }
    }
}
