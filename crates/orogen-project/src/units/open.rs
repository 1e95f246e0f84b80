//! Lays a unit out in its working directory, and opens that as a root.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use orogen_addr::Dialect;
use orogen_config::inputs::Flag;
use orogen_host::Env;
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_terragrunt::{Argument, Moment, Outputs, Setup, Staged, Unit, is_not_known_yet};
use orogen_value::Value;

use super::turns::{Turns, turn_of};
use super::{Outline, OutputValues, Units, local_state};
use crate::environment::requested_dialect;
use crate::error::{Fallible, OrError, error};
use crate::frontend::{Frontend, Unattended};
use crate::providers::values_of;
use crate::root::{LockOptions, Root, RootOptions, Wrapping, detect_dialect};
use crate::stack::with_deep_stack;

/// A unit whose working directory is up to date.
pub struct Ready {
    pub outline: Arc<Outline>,
    /// The outline's, evaluated in the unit's role.
    pub unit: Arc<Unit>,
    /// In the unit's directory.
    pub env: Env,
    /// The same in its role, if the `get_aws_` functions see that.
    pub signed_in: Option<Env>,
    /// In its working directory and its role, with the variables of `extra_arguments` too.
    pub work_env: Env,
    pub setup: Arc<Setup>,
    /// The setup was worked out from the stored outputs of dependencies.
    pub rests_on_outputs: bool,
    pub staged: Arc<Staged>,
}

impl Units {
    /// Errors name their files from the unit's directory, or from its working directory if they are the module's.
    pub fn open(self: &Arc<Self>, dir: &Path, frontend: &Arc<dyn Frontend>, options: &RootOptions) -> Fallible<Root> {
        let ready = self.ready.get(dir.to_owned(), || with_deep_stack(|| self.make_ready(dir).map(Arc::new)))?;
        let outline = with_deep_stack(|| turn_of(Arc::clone(&ready.unit), &ready.work_env));
        let (env, options) = (outline.env.clone(), with_arguments(options, &ready));
        let wrapping = Arc::new(Wrapping {
            staged: Arc::clone(&ready.staged),
            setup: Arc::clone(&ready.setup),
            outline,
            digest: ready.unit.digest(),
            wrapper: Box::new(Turns { units: Arc::clone(self), ready }),
        });
        let open = || {
            let root = Root::open_wrapped(
                &self.runtime,
                env.clone(),
                frontend.clone(),
                options.clone(),
                Some(wrapping.clone()),
            )?;
            for argument in &wrapping.setup.arguments {
                if let Argument::AbsentVarFile(path) = argument {
                    // Notes that the root rests on its absence.
                    let _ = root.files().metadata(path);
                }
            }
            Ok(root)
        };
        let root: Root = open()?;
        require_backend_block(&root, &wrapping.setup)?;
        let has_new_state = self.states_placed.get(dir.to_owned(), || local_state::place(&root, &wrapping.staged))?;
        // The state may say which dialect the root has.
        if has_new_state { open() } else { Ok(root) }
    }

    /// Those of a unit that is not planned in this run. It need not be initialised.
    pub(super) fn stored_outputs(self: &Arc<Self>, dir: &Path) -> Result<OutputValues, Diagnostic> {
        let read = || {
            let frontend: Arc<dyn Frontend> = Arc::new(Unattended::default());
            let RootOptions { dialect, cancel, log, .. } = self.options.clone();
            let options = RootOptions { dialect, cancel, log, launch_early: false, ..RootOptions::default() };
            Ok(Arc::new(values_of(&self.open(dir, &frontend, &options)?.read_outputs_before_init()?)))
        };
        self.stored.get(dir.to_owned(), read).map_err(|errors: Diagnostics| {
            let causes: Diagnostics = errors.into_iter().filter(Diagnostic::is_error).collect();
            let detail = format!("In the unit {}:\n\n{causes}", self.name_of(dir));
            Diagnostic::error("Cannot read the outputs of a dependency", detail)
        })
    }

    fn make_ready(self: &Arc<Self>, dir: &Path) -> Fallible<Ready> {
        let outline = self.outline(dir)?;
        let (env, mut unit) = (self.env_of(dir)?, Arc::clone(&outline.unit));
        let in_role = unit.role()?.map(|role| self.aws.assume(env.clone(), &role)).transpose()?;
        // In Terragrunt, keys in the environment win over the role for these functions, and for nothing else.
        let signed_in = if env.var("AWS_ACCESS_KEY_ID").is_some() { None } else { in_role.clone() };
        let blind = self.world_as(signed_in.as_ref(), &|_| Ok(Outputs::unknown()));
        if signed_in.is_some() {
            unit = Arc::new(self.tree.evaluate(&env, &blind)?);
        }
        let hooks =
            turn_of(Arc::clone(&unit), &env).run_hooks(&Moment::Read, &*self.frontend, self.options.show_sensitive);
        hooks.into_result(())?;
        let (setup, rests_on_outputs) = match unit.setup(&blind) {
            Err(error) if is_not_known_yet(&error) => (self.setup_from_stored_outputs(&env, signed_in.as_ref())?, true),
            setup => (setup?, false),
        };
        drop(blind);
        let with_variables = in_role.unwrap_or_else(|| env.clone()).with_vars(setup.variables.iter().cloned());
        let chosen = requested_dialect(&env)?.or(self.options.dialect).or(named_dialect(&env)).or(setup.dialect);
        let package = self.package(&setup.layout, &with_variables, detect_dialect(&env, chosen, None))?;
        let staged = setup.stage(&package)?;
        let work_env =
            with_variables.started_in(&setup.layout.work_dir).or_error("Cannot use the working directory")?;
        Ok(Ready {
            outline,
            unit,
            env,
            signed_in,
            work_env,
            setup: Arc::new(setup),
            rests_on_outputs,
            staged: Arc::new(staged),
        })
    }

    /// A plan checks that those outputs stay as they are.
    fn setup_from_stored_outputs(self: &Arc<Self>, env: &Env, signed_in: Option<&Env>) -> Fallible<Setup> {
        let dir = env.dir();
        self.refuse_cycle_through(dir)?;
        let outline = self.outline(dir)?;
        let stored = |other: &Path| {
            if !outline.after.contains(other) {
                return Ok(Outputs::unknown());
            }
            Ok(Outputs { values: Value::object((*self.stored_outputs(other)?).clone()), is_incomplete: true })
        };
        let world = self.world_as(signed_in, &stored);
        Ok(self.tree.evaluate(env, &world)?.setup(&world)?)
    }

    /// Units that wait for each other's states to find their own would wait for ever.
    fn refuse_cycle_through(&self, dir: &Path) -> Fallible<()> {
        let (mut seen, mut unvisited) = (BTreeSet::<PathBuf>::new(), vec![dir.to_owned()]);
        while let Some(next) = unvisited.pop() {
            let Ok(outline) = self.outline(&next) else { continue };
            if outline.after.contains(dir) {
                let detail =
                    format!("{} depends on {}, which leads back to it.", self.name_of(&next), self.name_of(dir));
                return Err(error("Cycle of units", detail));
            }
            unvisited.extend(outline.after.iter().filter(|other| seen.insert(other.to_path_buf())).cloned());
        }
        Ok(())
    }
}

/// That of the program that Terragrunt is told to run.
fn named_dialect(env: &Env) -> Option<Dialect> {
    match Path::new(env.var("TG_TF_PATH")?).file_stem()?.to_str()? {
        "terraform" => Some(Dialect::Terraform),
        "tofu" => Some(Dialect::OpenTofu),
        _ => None,
    }
}

/// What the command line says wins.
fn with_arguments(given: &RootOptions, Ready { setup, env, .. }: &Ready) -> RootOptions {
    let mut options = RootOptions { variables: Vec::new(), ..given.clone() };
    options.dialect = given.dialect.or(named_dialect(env)).or(setup.dialect);
    options.backend_config.extend(setup.backend.iter().flat_map(|backend| backend.arguments.clone()));
    let has_default_lock = matches!(given.lock, LockOptions::Wait(Duration::ZERO));
    for argument in &setup.arguments {
        match argument.clone() {
            Argument::Var(text) => options.variables.push(Flag::Var(text)),
            Argument::VarFile(path) => options.variables.push(Flag::VarFile(path)),
            Argument::BackendConfig(text) => options.backend_config.push(text),
            Argument::LockTimeout(timeout) if has_default_lock && !matches!(options.lock, LockOptions::Skip) => {
                options.lock = LockOptions::Wait(timeout);
            }
            Argument::NoLock if has_default_lock => options.lock = LockOptions::Skip,
            Argument::Parallelism(limit) if given.parallelism.total.is_none() => {
                options.parallelism.total = Some(limit)
            }
            // The rest are for `init`, and for prompts.
            _ => {}
        }
    }
    options.variables.extend(given.variables.iter().cloned());
    options
}

/// Without it, the settings would be dropped and the state would be a local one.
fn require_backend_block(root: &Root, setup: &Setup) -> Fallible<()> {
    let (Some(backend), Ok(module)) = (&setup.backend, root.module()) else { return Ok(()) };
    if !backend.needs_block || module.backend.as_ref().is_some_and(|block| block.kind == backend.kind) {
        return Ok(());
    }
    let detail = format!(
        "remote_state has settings for the {0:?} backend, and the module does not declare it. Add `backend {0:?} {{}}` \
         to its terraform block, or generate to remote_state.",
        backend.kind
    );
    Err(Diagnostic::error("The module has no such backend block", detail).at(&backend.span).without_source().into())
}
