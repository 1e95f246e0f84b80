//! A root's way to its configuration.

use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_config::{
    Config, EarlyInputs, EarlyScope, LoadOptions, Module, ModuleLocation, ModuleLocator, ModuleRequest,
};
use orogen_expr::Scope;
use orogen_install::ModuleManifest;
use orogen_syntax::Diagnostics;

use super::{Root, load_once};
use crate::error::Fallible;
use crate::layout::data_dir;
use crate::stack::with_deep_stack;

impl Root {
    /// The root module alone, which has no files if the directory holds no configuration.
    pub fn module(&self) -> Fallible<Arc<Module>> {
        let (module, diagnostics) = self.parsed_module();
        if diagnostics.has_errors() {
            return Err(diagnostics.clone());
        }
        Ok(Arc::clone(module))
    }

    /// The root module and the modules that `init` installed for it.
    pub fn config(&self) -> Fallible<Arc<Config>> {
        let load = || self.frontend.accept(self.load_config(&self.installed_modules()?, false)).map(Arc::new);
        load_once(&self.loaded.config, load).cloned()
    }

    pub(crate) fn installed_modules(&self) -> Fallible<impl ModuleLocator + use<>> {
        let manifest = ModuleManifest::read(self.env(), data_dir(self.env()))?;
        Ok(InstalledModules { manifest, dialect: self.dialect })
    }

    /// `installing` leaves out the checks that `init` and `get` do not make.
    pub(crate) fn load_config(&self, locator: &dyn ModuleLocator, installing: bool) -> (Config, Diagnostics) {
        let (module, mut diagnostics) = self.parsed_module().clone();
        let dir = &self.options.module_dir;
        if diagnostics.has_errors() {
            return (Config::with_root(dir, module), diagnostics);
        }
        let options = self.load_options(locator, installing);
        let config = diagnostics.absorb(with_deep_stack(|| orogen_config::load_with_root(dir, module, &options)));
        (config, diagnostics)
    }

    pub(crate) fn load_options<'a>(&'a self, locator: &'a dyn ModuleLocator, installing: bool) -> LoadOptions<'a> {
        LoadOptions {
            dialect: self.dialect,
            files: self.files(),
            modules: &self.runtime.modules,
            locator,
            early: self.early_inputs(),
            installing,
        }
    }

    /// Lends the root module and the scope of its `backend` and `encryption` blocks: its variables and locals.
    pub(crate) fn with_early_scope<T>(&self, visit: impl FnOnce(&Module, &dyn Scope) -> Fallible<T>) -> Fallible<T> {
        let module = self.module()?;
        with_deep_stack(|| visit(&module, &EarlyScope::root(&module, &self.options.module_dir, self.early_inputs())))
    }

    fn parsed_module(&self) -> &(Arc<Module>, Diagnostics) {
        let (dir, dialect, files) = (&self.options.module_dir, self.dialect, self.files());
        let load = || match self.options.query_files {
            true => orogen_config::load_module_with_queries(dir, dialect, files),
            false => self.runtime.modules.load(dir, dialect, files),
        };
        self.loaded.module.get_or_init(|| with_deep_stack(load))
    }

    fn early_inputs(&self) -> EarlyInputs<'_> {
        EarlyInputs { variables: &self.variables, workspace: &self.workspace, environment: &self.environment }
    }
}

struct InstalledModules {
    manifest: ModuleManifest,
    dialect: Dialect,
}

impl ModuleLocator for InstalledModules {
    fn locate(&self, request: &ModuleRequest) -> Fallible<ModuleLocation> {
        match self.manifest.locate(&request.key(), request.source, request.version, self.dialect) {
            Ok(record) => Ok(ModuleLocation { dir: record.dir.clone(), version: record.version.clone() }),
            Err(stale) => Err(stale.at(request.header, request.source_span).into()),
        }
    }
}
