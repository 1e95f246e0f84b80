//! Finds the test files, and loads the modules that their runs name.

use std::collections::BTreeMap;

use orogen_addr::{Dialect, ModulePath};
use orogen_config::{
    Config, LoadOptions, ModuleLocation, ModuleLocator, ModuleRequest, RunModule, TestFile, TestRun, join_path,
    load_test_file,
};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Str;

use crate::{providers, stand_ins};

/// A test file with the modules that it names.
pub struct SuiteFile {
    pub file: TestFile,
    /// Such as `test.tests.main`. The manifest lists a run's module under this, a dot and the run's name.
    pub key: String,
    /// By the name of the run.
    pub modules: BTreeMap<Str, Config>,
}

impl SuiteFile {
    /// The configuration that a run tests.
    pub fn subject<'a>(&'a self, run: &TestRun, root: &'a Config) -> &'a Config {
        run.module.as_ref().and_then(|_| self.modules.get(&run.name)).unwrap_or(root)
    }

    /// The mistakes that show without running anything, beyond those of the file on its own.
    pub fn check(&self, root: &Config) -> Diagnostics {
        let mut diagnostics = Diagnostics::new();
        for run in &self.file.runs {
            let subject = self.subject(run, root);
            diagnostics.collect(providers::choose(&self.file, run, subject, root));
            diagnostics.extend(stand_ins::absent_targets(&self.file, run, subject));
        }
        diagnostics.finish()
    }
}

/// The test files of the module in `root_dir`, which are there or in `test_dir` below it, in order of their paths.
pub fn load_suite(root_dir: &str, test_dir: &str, options: &LoadOptions) -> (Vec<SuiteFile>, Diagnostics) {
    let mut diagnostics = Diagnostics::new();
    let mut suite = Vec::new();
    for path in find_files(root_dir, &join_path(root_dir, test_dir), options) {
        let file = diagnostics.absorb(load_test_file(&path, root_dir, options.dialect, options.files));
        let key = format!("test.{}", path.trim_end_matches(".tftest.hcl").replace('/', "."));
        let modules = file.runs.iter().filter_map(|run| {
            let locator = Below { key: format!("{key}.{}", run.name), locator: options.locator };
            let config = load_module(run.module.as_ref()?, root_dir, &LoadOptions { locator: &locator, ..*options });
            Some((run.name.clone(), diagnostics.collect(config)?))
        });
        let modules = modules.collect();
        suite.push(SuiteFile { file, key, modules });
    }
    (suite, diagnostics.finish())
}

fn find_files(root_dir: &str, test_dir: &str, options: &LoadOptions) -> Vec<String> {
    let list = |dir| options.files.list(dir).unwrap_or_default().into_iter().map(move |name| (dir, name));
    let reads_tofu = options.dialect == Dialect::OpenTofu;
    let mut by_stem = BTreeMap::new();
    for (dir, name) in list(root_dir).chain(list(test_dir)).filter(|(_, name)| !name.starts_with('.')) {
        let path = join_path(dir, &name);
        let mut parts = path.rsplitn(3, '.').map(str::to_owned);
        let (Some(syntax), Some(kind), Some(stem)) = (parts.next(), parts.next(), parts.next()) else { continue };
        match (kind.as_str(), syntax.as_str()) {
            ("tofutest", "hcl" | "json") if reads_tofu => _ = by_stem.insert((stem, syntax), path),
            ("tftest", "hcl" | "json") => _ = by_stem.entry((stem, syntax)).or_insert(path),
            _ => {}
        }
    }
    let mut paths: Vec<String> = by_stem.into_values().collect();
    paths.sort_unstable();
    paths
}

fn load_module(module: &RunModule, root_dir: &str, options: &LoadOptions) -> Result<Config, Diagnostics> {
    let request = ModuleRequest {
        path: &ModulePath::root(),
        source: &module.source,
        version: module.version.as_ref().map(|version| &version.constraints),
        parent_dir: root_dir,
        header: &module.header,
        source_span: &module.source_span,
    };
    if request.local_dir().is_some()
        && let Some(version) = &module.version
    {
        let detail = "Only a module from a registry has versions. Remove the version argument.";
        return Err(Diagnostic::error("Version for a local module", detail).at(&version.span).into());
    }
    let location = options.locator.locate(&request)?;
    // The checks that `installing` leaves out are made once the run's providers are in place.
    let (config, diagnostics) = orogen_config::load(&location.dir, &LoadOptions { installing: true, ..*options });
    let diagnostics: Diagnostics = diagnostics.into_iter().map(|found| found.or_at(&module.source_span)).collect();
    diagnostics.into_result(config)
}

/// Files a tree of modules under a run's key.
struct Below<'a> {
    key: String,
    locator: &'a dyn ModuleLocator,
}

impl ModuleLocator for Below<'_> {
    fn locate(&self, request: &ModuleRequest) -> Result<ModuleLocation, Diagnostics> {
        let path = ModulePath::root().child(self.key.as_str()).join(request.path);
        self.locator.locate(&ModuleRequest { path: &path, ..*request })
    }
}
