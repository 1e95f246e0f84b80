//! The modules and providers that test files need, which are installed with the configuration's own.

use std::path::{Path, PathBuf};

use clap::Args;
use orogen_addr::{Dialect, ModulePath, VersionConstraints};
use orogen_config::{Config, Module, ModuleLocation, ModuleLocator, ModuleRequest};
use orogen_install::Requirements;
use orogen_syntax::{Block, Body, BodySchema, Diagnostic, Diagnostics, Expr, SourceFile};

use crate::flags::VariableFlags;
use crate::outcome::Fallible;
use crate::workdir::{Workdir, read_text};

#[derive(Args)]
pub struct TestDirectory {
    /// Where test files are, besides the root module's directory
    #[arg(long, value_name = "DIR", default_value = "tests")]
    test_directory: PathBuf,
}

pub struct TestFile {
    /// Such as `test.tests.main`. A run's module is recorded under this, a dot and the run's name.
    pub key: String,
    pub providers: Requirements,
    /// The runs that name a module, each with that module.
    pub runs: Vec<(String, Config)>,
}

impl TestDirectory {
    pub(super) fn load(
        &self,
        workdir: &Workdir,
        root: &Module,
        locator: &dyn ModuleLocator,
    ) -> (Vec<TestFile>, Diagnostics) {
        let mut diagnostics = Diagnostics::new();
        let files = self
            .file_names(workdir.dialect)
            .into_iter()
            .filter_map(|name| diagnostics.collect(load_file(&name, workdir, root, locator)));
        (files.collect(), diagnostics)
    }

    fn file_names(&self, dialect: Dialect) -> Vec<String> {
        let entries =
            [Path::new("."), &self.test_directory].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        let name_of = |path: PathBuf| {
            path.strip_prefix(".").unwrap_or(&path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
        };
        let is_kind =
            |name: &str, kind: &str| ["hcl", "json"].iter().any(|syntax| name.ends_with(&format!(".{kind}.{syntax}")));
        let reads_tofu = dialect == Dialect::OpenTofu;
        let is_hidden = |name: &str| reads_tofu && Path::new(&name.replace(".tftest.", ".tofutest.")).exists();
        let names = entries.map(|entry| name_of(entry.path()));
        let mut names: Vec<_> = names
            .filter(|name| (is_kind(name, "tftest") && !is_hidden(name)) || (reads_tofu && is_kind(name, "tofutest")))
            .collect();
        names.sort();
        names.dedup();
        names
    }
}

fn load_file(name: &str, workdir: &Workdir, root: &Module, locator: &dyn ModuleLocator) -> Fallible<TestFile> {
    let source = SourceFile::new(name, read_text(Path::new(name))?);
    let (body, mut diagnostics) = if name.ends_with(".json") {
        orogen_syntax::parse_json_file(&source)
    } else {
        orogen_syntax::parse_file(&source)
    };
    let key = format!("test.{}", name.trim_end_matches(".tftest.hcl").replace('/', "."));
    let mut file = TestFile { key, providers: Requirements::new(), runs: Vec::new() };
    if workdir.dialect == Dialect::OpenTofu {
        file.providers.extend(
            blocks(&body, "provider", &["name"])
                .iter()
                .map(|block| (root.provider_source(&block.labels[0].0), VersionConstraints::default())),
        );
    }
    for run in blocks(&body, "run", &["name"]) {
        let name = run.labels[0].0.to_string();
        let Some(module) = blocks(&run.body, "module", &[]).pop() else { continue };
        let locator = Below { key: &format!("{}.{name}", file.key), locator };
        file.runs.extend(diagnostics.collect(load_module(&module, workdir, &locator)).map(|config| (name, config)));
    }
    diagnostics.into_result(file)
}

/// Mistakes elsewhere in a test file are for `test` and `validate` to report.
fn blocks(body: &Body, kind: &str, labels: &'static [&'static str]) -> Vec<Block> {
    body.partial_content(&BodySchema::new().block(kind, labels)).0.blocks
}

fn load_module(block: &Block, workdir: &Workdir, locator: &Below) -> Fallible<Config> {
    let (content, diagnostics) = block.body.content(&BodySchema::new().required("source").optional("version"));
    let Some(source) = content.expr("source").filter(|_| !diagnostics.has_errors()) else { return Err(diagnostics) };
    let parse_version = |expr: &Expr| -> Fallible<VersionConstraints> {
        literal(expr)?.parse().map_err(|problem| {
            Diagnostic::error("Invalid version constraint", format!("{problem}")).at(expr.span()).into()
        })
    };
    let location = locator.locate(&ModuleRequest {
        path: &ModulePath::root(),
        source: literal(source)?,
        version: content.expr("version").map(parse_version).transpose()?.as_ref(),
        parent_dir: ".",
        header: &block.header,
        source_span: source.span(),
    })?;
    let mut inner = Workdir::open(workdir.context, &VariableFlags::default())?;
    inner.root_dir = location.dir;
    let (config, diagnostics) = inner.load_config_with(locator, true);
    diagnostics.into_result(config)
}

fn literal(expr: &Expr) -> Fallible<&str> {
    expr.as_literal_str().ok_or_else(|| {
        Diagnostic::error("Invalid test module", "A plain quoted string is required here.").at(expr.span()).into()
    })
}

/// Files a tree of modules under a run's key.
struct Below<'a> {
    key: &'a str,
    locator: &'a dyn ModuleLocator,
}

impl ModuleLocator for Below<'_> {
    fn locate(&self, request: &ModuleRequest) -> Fallible<ModuleLocation> {
        let path = ModulePath::root().child(self.key).join(request.path);
        self.locator.locate(&ModuleRequest { path: &path, ..*request })
    }
}
