//! Terragrunt units as roots.
//!
//! A unit is first evaluated as an *outline*, with every output of its dependencies unknown. That gives its edges,
//! and nearly always its source, files and backend too. Its inputs are evaluated again for each plan and each apply.

mod aws;
mod downloads;
mod feeds;
mod local_state;
mod open;
mod turns;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_host::Env;
use orogen_install::RemoteSource;
use orogen_syntax::Diagnostic;
use orogen_terragrunt::{AwsIdentity, Exclusion, Layout, Once, Outputs, Tree, Unit, World, is_not_known_yet, relative};
use orogen_value::{Marks, Str, Value};

use self::open::Ready;
use crate::error::{Fallible, OrError};
use crate::frontend::Frontend;
use crate::root::RootOptions;
use crate::runtime::Runtime;
use crate::stack::with_deep_stack;

/// Marks an output, to see where it ends up. Nothing else in a unit can have this mark.
const PROBE: Marks = Marks::EPHEMERAL;

type OutputValues = Arc<BTreeMap<Str, Value>>;

/// The units that one command reaches, each by the real path of its directory. They need not be below the top.
pub struct Units {
    runtime: Runtime,
    top: Env,
    frontend: Arc<dyn Frontend>,
    options: RootOptions,
    tree: Tree,
    aws: aws::Sessions,
    outlines: Once<PathBuf, Fallible<Arc<Outline>>>,
    ready: Once<PathBuf, Fallible<Arc<Ready>>>,
    /// Whether a state was copied into the unit's working directory.
    states_placed: Once<PathBuf, Fallible<bool>>,
    stored: Once<PathBuf, Fallible<OutputValues>>,
    /// Where each address was first downloaded to.
    downloads: Once<String, Fallible<PathBuf>>,
}

pub struct Outline {
    pub unit: Arc<Unit>,
    /// The units that go first.
    pub after: BTreeSet<PathBuf>,
    pub exclusion: Option<Exclusion>,
    /// `None` if it rests on an output.
    pub layout: Option<Layout>,
}

impl Units {
    /// `top` is in its real directory.
    pub fn new(
        runtime: &Runtime,
        top: &Env,
        frontend: &Arc<dyn Frontend>,
        options: &RootOptions,
    ) -> Fallible<Arc<Units>> {
        orogen_terragrunt::refuse_unbuilt_variables(top)?;
        // Terragrunt has none of these commands, each of which makes a plan or describes one.
        let command = match options.command.split(' ').next().unwrap_or_default() {
            "drift" | "fix" | "roots" | "why" => "plan",
            other => other,
        };
        Ok(Arc::new(Units {
            runtime: runtime.clone(),
            top: top.clone(),
            frontend: Arc::clone(frontend),
            options: options.clone(),
            tree: Tree::new(command),
            aws: aws::Sessions::default(),
            outlines: Once::default(),
            ready: Once::default(),
            states_placed: Once::default(),
            stored: Once::default(),
            downloads: Once::default(),
        }))
    }

    /// The directory of the unit at `path` from the top.
    pub fn dir_of(&self, path: &str) -> PathBuf {
        orogen_host::real_path(&self.top.path(path))
    }

    pub fn name_of(&self, dir: &Path) -> String {
        relative(self.top.dir(), dir)
    }

    /// It fails for all that is wrong or not built, as far as that shows without an output.
    pub fn outline(&self, dir: &Path) -> Fallible<Arc<Outline>> {
        self.outlines.get(dir.to_owned(), || with_deep_stack(|| self.draw_outline(dir).map(Arc::new)))
    }

    fn draw_outline(&self, dir: &Path) -> Fallible<Outline> {
        let (env, world) = (self.env_of(dir)?, self.world(&|_| Ok(Outputs::unknown())));
        let unit = self.tree.evaluate(&env, &world)?;
        unit.refuse_unbuilt_hooks()?;
        unit.role()?;
        let layout = match unit.setup(&world) {
            Ok(setup) => Some(setup.layout),
            Err(error) if is_not_known_yet(&error) => unit.layout(&world).ok(),
            Err(error) => return Err(error.into()),
        };
        let mut after = unit.dependencies.clone();
        // A file that the unit reads for its local values may have dependencies that are nothing to this unit.
        for other in unit.outputs_read.keys().filter(|other| !unit.dependencies.contains(*other) && *other != dir) {
            let marked = |asked: &Path| {
                let marks = if asked == other { PROBE } else { Marks::NONE };
                Ok(Outputs { values: Value::dynamic().into_marked(marks), ..Outputs::unknown() })
            };
            if self.tree.evaluate(&env, &self.world(&marked))?.holds(PROBE) {
                after.insert(other.clone());
            }
        }
        Ok(Outline { after, exclusion: unit.exclusion()?, layout, unit: Arc::new(unit) })
    }

    fn env_of(&self, dir: &Path) -> Fallible<Env> {
        self.top.started_in(dir).or_error(format!("Cannot use the directory {}", self.name_of(dir)))
    }

    fn world<'a>(&'a self, outputs: &'a dyn Fn(&Path) -> Result<Outputs, Diagnostic>) -> impl World {
        self.world_as(None, outputs)
    }

    /// `signed_in` has the credentials that the `get_aws_` functions ask with, if they are not the unit's own.
    fn world_as<'a>(
        &'a self,
        signed_in: Option<&'a Env>,
        outputs: &'a dyn Fn(&Path) -> Result<Outputs, Diagnostic>,
    ) -> impl World {
        Surroundings { aws: &self.aws, signed_in, outputs }
    }
}

struct Surroundings<'a> {
    aws: &'a aws::Sessions,
    signed_in: Option<&'a Env>,
    outputs: &'a dyn Fn(&Path) -> Result<Outputs, Diagnostic>,
}

impl World for Surroundings<'_> {
    fn outputs(&self, unit_dir: &Path) -> Result<Outputs, Diagnostic> {
        (self.outputs)(unit_dir)
    }

    fn aws_identity(&self, env: &Env) -> Result<AwsIdentity, String> {
        self.aws.identity(self.signed_in.unwrap_or(env))
    }

    fn full_address(&self, package: &str) -> Result<String, String> {
        let source = RemoteSource::parse(package)?;
        if source.subdir.is_empty() {
            return Ok(source.package);
        }
        Err("Put \"//\" between the repository and the directory in it.".into())
    }
}
