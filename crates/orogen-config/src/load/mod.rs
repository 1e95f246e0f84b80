//! Builds the tree of modules by following calls from the root.

mod directory;
mod locator;
mod shared;
mod snapshot;

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{Dialect, VersionConstraints};
use orogen_expr::{Environment, evaluate};
use orogen_host::{Env, Files};
use orogen_syntax::{Diagnostic, Diagnostics, Expr};
use orogen_value::{Type, convert};

use self::directory::parse_module;
pub use self::directory::{is_configuration_name, load_module, load_module_with_queries};
pub use self::locator::{LocalModules, ModuleLocation, ModuleLocator, ModuleRequest};
pub use self::shared::SharedModules;
pub use self::snapshot::{SavedModule, Snapshot};
use crate::inputs::Inputs;
use crate::{
    Config, ConfigFiles, EarlyInputs, EarlyScope, Module, ModuleCall, ModuleId, ModuleNode, ROOT_MODULE,
    RequirementValues, check,
};

/// How deeply module calls may nest.
pub const MAX_MODULE_DEPTH: usize = 128;

/// How many module calls a configuration may hold, counting a call once for each way that it is reached.
pub const MAX_MODULES: usize = 100_000;

#[derive(Clone, Copy)]
pub struct LoadOptions<'a> {
    pub dialect: Dialect,
    pub files: &'a dyn ConfigFiles,
    pub modules: &'a SharedModules,
    pub locator: &'a dyn ModuleLocator,
    pub early: EarlyInputs<'a>,
    /// For `init` and `get`, which must succeed despite mistakes that only matter to `validate` and `plan`.
    pub installing: bool,
}

/// Loads the module in `dir` and all that it calls. If there are errors the tree may be incomplete.
pub fn load(dir: &str, options: &LoadOptions) -> (Config, Diagnostics) {
    let (root, mut diagnostics) = options.modules.load(dir, options.dialect, options.files);
    if diagnostics.has_errors() {
        return (Config::with_root(dir, root), diagnostics);
    }
    let config = diagnostics.absorb(load_with_root(dir, root, options));
    (config, diagnostics.finish())
}

/// [`load`], for a root module that [`load_module`] has already read without errors.
pub fn load_with_root(dir: &str, root: Arc<Module>, options: &LoadOptions) -> (Config, Diagnostics) {
    let mut loader = Loader {
        options,
        config: Config::with_root(dir, root.clone()),
        directories: [(dir.to_owned(), Some(root.clone()))].into_iter().collect(),
        completed: BTreeMap::new(),
        diagnostics: Diagnostics::new(),
    };
    let scope = EarlyScope::root(&root, dir, options.early);
    // Later commands check the root's variables when they plan, and `validate` needs no values.
    if options.installing {
        loader.diagnostics.extend(scope.check_constants());
    }
    if loader.diagnostics.has_errors() {
        return (loader.config, loader.diagnostics);
    }
    if let Err(runaway) = loader.follow_calls(ROOT_MODULE, &root, &scope) {
        loader.diagnostics.push(runaway);
    }
    let Loader { config, mut diagnostics, .. } = loader;
    if !diagnostics.has_errors() {
        check::structure(&config, &mut diagnostics);
        if !options.installing {
            check::usage(&config, &mut diagnostics);
        }
    }
    (config, diagnostics.finish())
}

impl Config {
    /// Loads the directory `.` of `files`, with local modules only and no variables set.
    pub fn from_files(files: &dyn ConfigFiles, dialect: Dialect, env: &Env) -> (Config, Diagnostics) {
        let (variables, environment) = (Inputs::default(), Environment::new(&Files::new(env)));
        let early = EarlyInputs { variables: &variables, workspace: "default", environment: &environment };
        load(
            ".",
            &LoadOptions {
                dialect,
                files,
                modules: &SharedModules::default(),
                locator: &LocalModules,
                early,
                installing: false,
            },
        )
    }
}

struct Loader<'a> {
    options: &'a LoadOptions<'a>,
    config: Config,
    /// Each directory is parsed once. `None` is one that had errors.
    directories: foldhash::HashMap<String, Option<Arc<Module>>>,
    /// A directory whose `required_providers` are computed is decoded again for each set of values.
    completed: BTreeMap<(String, RequirementValues), Arc<Module>>,
    diagnostics: Diagnostics,
}

impl Loader<'_> {
    /// An error here ends the loading, because the tree would have no end.
    fn follow_calls(&mut self, parent: ModuleId, module: &Module, scope: &EarlyScope) -> Result<(), Diagnostic> {
        self.complete_requirements(parent, scope);
        for call in module.module_calls.values() {
            let child = self.child(parent, call, scope);
            let Some(node) = self.diagnostics.collect(child).flatten() else { continue };
            self.refuse_runaway(parent, call, &node)?;

            let (id, child, dir) = (self.config.modules.len(), node.module.clone(), node.dir.clone());
            self.config.modules.push(node);
            self.config.modules[parent].children.insert(call.name.clone(), id);
            let scope = scope.child(call, &child, &dir);
            self.diagnostics.extend(scope.check_constants());
            self.follow_calls(id, &child, &scope)?;
        }
        Ok(())
    }

    /// Evaluates what is pending in a module's `required_providers`. Every block that names a provider holds its source,
    /// so the whole module is then decoded again.
    fn complete_requirements(&mut self, id: ModuleId, scope: &EarlyScope) {
        let node = &mut self.config.modules[id];
        let mut values = RequirementValues::new();
        for required in node.module.required_providers.values() {
            for (argument, expr) in &required.pending {
                let Some(value) = self.diagnostics.collect(early_string("provider", argument, expr, scope)) else {
                    return;
                };
                values.insert((required.name.clone(), argument.clone()), value);
            }
        }
        if values.is_empty() {
            return;
        }
        let completed = self.completed.entry((node.dir.clone(), values)).or_insert_with_key(|(_, values)| {
            let (module, diagnostics) = parse_module(&node.module.files, node.module.dialect, values);
            // The first decoding has given the warnings.
            self.diagnostics.extend(diagnostics.into_iter().filter(Diagnostic::is_error));
            module
        });
        node.module = Arc::clone(completed);
    }

    /// `None` is a module whose errors have already been reported.
    fn child(
        &mut self,
        parent: ModuleId,
        call: &ModuleCall,
        scope: &EarlyScope,
    ) -> Result<Option<ModuleNode>, Diagnostics> {
        let source_span = call.source.span();
        let source = early_string("module", "source", &call.source, scope)?
            .ok_or_else(|| Diagnostic::error("Invalid module source", "The source cannot be null.").at(source_span))?;
        let version = call.version.as_ref().map(|expr| version_constraints(expr, scope)).transpose()?.flatten();
        let caller = &self.config.modules[parent];
        let path = caller.path.child(call.name.clone());
        let request = ModuleRequest {
            path: &path,
            source: &source,
            version: version.as_ref().map(|(_, constraints)| constraints),
            parent_dir: &caller.dir,
            header: &call.header,
            source_span,
        };
        if version.is_some() && request.local_dir().is_some() {
            let detail = "Only a module from a registry has versions. Remove the version argument.";
            return Err(Diagnostic::error("Version for a local module", detail).at(source_span).into());
        }
        let location = self.options.locator.locate(&request)?;

        let module = self.directories.entry(location.dir.clone()).or_insert_with(|| {
            let (module, diagnostics) =
                self.options.modules.load(&location.dir, self.options.dialect, self.options.files);
            let module = (!diagnostics.has_errors()).then_some(module);
            self.diagnostics.extend(diagnostics.into_iter().map(|diagnostic| diagnostic.or_at(source_span)));
            module
        });
        Ok(module.clone().map(|module| ModuleNode {
            path,
            dir: location.dir,
            module,
            parent: Some((parent, call.name.clone())),
            children: BTreeMap::new(),
            source,
            version_constraint: version.map(|(text, _)| text),
            version: location.version,
        }))
    }

    fn refuse_runaway(&self, parent: ModuleId, call: &ModuleCall, node: &ModuleNode) -> Result<(), Diagnostic> {
        // A computed source may lead elsewhere on the next round, so only the limits can stop such a loop.
        let calls_itself = std::iter::once((parent, call))
            .chain(self.config.callers(parent))
            .take_while(|(_, call)| call.source.traversals().is_empty())
            .any(|(id, _)| self.config.modules[id].dir == node.dir);
        let (summary, detail) = if calls_itself {
            (
                "A module calls itself",
                format!("{} leads back to the directory {:?}, which calls it.", node.path, node.dir),
            )
        } else if node.path.steps().len() > MAX_MODULE_DEPTH {
            (
                "Modules are nested too deeply",
                format!("The limit is {MAX_MODULE_DEPTH} levels. Does a module call itself?"),
            )
        } else if self.config.modules.len() > MAX_MODULES {
            ("Too many module calls", format!("A configuration can hold at most {MAX_MODULES} calls."))
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(summary, detail).at(&call.header))
    }
}

fn version_constraints(expr: &Expr, scope: &EarlyScope) -> Result<Option<(String, VersionConstraints)>, Diagnostics> {
    let Some(text) = early_string("module", "version", expr, scope)? else { return Ok(None) };
    match VersionConstraints::of_module(&text) {
        Ok(constraints) => Ok(Some((text, constraints))),
        Err(error) => Err(Diagnostic::error("Invalid version constraint", error.to_string()).at(expr.span()).into()),
    }
}

/// `None` is null.
fn early_string(owner: &str, name: &str, expr: &Expr, scope: &EarlyScope) -> Result<Option<String>, Diagnostics> {
    let value = evaluate(expr, scope)?;
    let problem = match convert(&value, &Type::String) {
        _ if !value.deep_marks().is_empty() => "is shown and stored, so it cannot be sensitive or ephemeral",
        Ok(text) if text.is_known() => return Ok(text.as_str().map(str::to_owned)),
        Ok(_) => "must be known before anything is planned",
        Err(_) => "must be a string",
    };
    Err(Diagnostic::error(format!("Invalid {owner} {name}"), format!("A {owner}'s {name} {problem}."))
        .at(expr.span())
        .into())
}
