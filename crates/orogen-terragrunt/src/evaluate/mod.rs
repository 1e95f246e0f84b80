//! Evaluates a unit. Each attribute is worked out once, when something first needs it.

mod commands;
mod dependencies;
mod functions;
mod reading;
mod scope;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use orogen_expr::Environment;
use orogen_host::{Env, Files};
use orogen_syntax::Diagnostic;
use orogen_value::{Str, Value};

pub use self::commands::CommandKey;
use self::reading::Reading;
use crate::tree::Tree;
use crate::unit::{Unit, seen_from};
use crate::world::{Outputs, World};
use crate::{Result, UNIT_FILE};

/// How many files may be read, each from within the last.
const MAX_FILE_DEPTH: usize = 32;

/// One evaluation of one unit.
struct Run<'a> {
    tree: &'a Tree,
    world: &'a dyn World,
    /// In the unit's directory.
    env: &'a Env,
    files: Files,
    /// File functions start from the directory of the file that calls them.
    environments: RefCell<HashMap<PathBuf, Environment>>,
    /// The files that are being read, outermost first.
    open_files: RefCell<Vec<PathBuf>>,
    configs_read: RefCell<HashMap<PathBuf, Value>>,
    /// How many attributes wait for one another.
    depth: Cell<usize>,
    outputs: RefCell<HashMap<PathBuf, Outputs>>,
    outputs_read: RefCell<BTreeMap<PathBuf, BTreeSet<Option<Str>>>>,
    answers: RefCell<BTreeSet<String>>,
}

pub fn unit(tree: &Tree, env: &Env, world: &dyn World) -> Result<Unit> {
    let run = Run {
        tree,
        world,
        env,
        files: Files::new(env),
        environments: RefCell::default(),
        open_files: RefCell::new(vec![env.path(UNIT_FILE)]),
        configs_read: RefCell::default(),
        depth: Cell::new(0),
        outputs: RefCell::default(),
        outputs_read: RefCell::default(),
        answers: RefCell::default(),
    };
    run.unit().map_err(|error| seen_from(env.dir(), error))
}

impl Run<'_> {
    fn unit(&self) -> Result<Unit> {
        let reading = Reading::open(self, &self.env.path(UNIT_FILE))?;
        let config = reading.merged()?;
        let dependencies = reading.dependency_dirs(&config)?;
        let mut paths_read = self.files.paths_read();
        paths_read.extend(self.environments.borrow().values().flat_map(|it| it.files.paths_read()));
        Ok(Unit {
            env: self.env.clone(),
            command: self.tree.command.clone(),
            config,
            dependencies,
            outputs_read: self.outputs_read.take(),
            includes: reading.included_paths(),
            paths_read,
            answers: self.answers.take(),
        })
    }

    /// `read_terragrunt_config`, for a file that exists.
    fn read_config(&self, path: &Path) -> Result<Value> {
        if let Some(known) = self.configs_read.borrow().get(path) {
            return Ok(known.clone());
        }
        if self.open_files.borrow().iter().any(|open| open == path) {
            let detail = format!("{} is read, directly or through other files, by itself.", self.shown(path));
            return Err(Diagnostic::error("Configurations read each other", detail));
        }
        if self.open_files.borrow().len() >= MAX_FILE_DEPTH {
            let detail = format!("At most {MAX_FILE_DEPTH} files may be read, each from within the last.");
            return Err(Diagnostic::error("Configurations are nested too deeply", detail));
        }
        self.open_files.borrow_mut().push(path.to_owned());
        let value = Reading::open(self, path).and_then(|reading| reading.to_value());
        self.open_files.borrow_mut().pop();
        let value = value?;
        self.configs_read.borrow_mut().insert(path.to_owned(), value.clone());
        Ok(value)
    }

    fn environment(&self, dir: &Path) -> Result<Environment> {
        if let Some(known) = self.environments.borrow().get(dir) {
            return Ok(known.clone());
        }
        let env = self.env.started_in(dir).map_err(|cause| {
            Diagnostic::error("Cannot read a file", format!("{} cannot be entered: {cause}.", self.shown(dir)))
        })?;
        let environment = Environment::new(&Files::new(&env));
        self.environments.borrow_mut().insert(dir.to_owned(), environment.clone());
        Ok(environment)
    }

    /// Notes that the unit rests on the answer.
    fn exists(&self, path: &Path) -> bool {
        self.files.metadata(path).is_ok()
    }

    fn shown(&self, path: &Path) -> String {
        crate::paths::relative(self.env.dir(), path)
    }
}
