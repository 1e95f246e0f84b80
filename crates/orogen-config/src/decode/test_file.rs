//! Test files and their `run` blocks.

use std::collections::BTreeMap;

use orogen_addr::{Dialect, Mode, Reference, ResourceInstance, Subject, Target};
use orogen_syntax::{Attribute, Block, Body, BodySchema, Content, Diagnostic, Diagnostics, Traversal};
use orogen_syntax::{parse_file, parse_json_file};
use orogen_value::Str;

use super::Decoder;
use super::test_mocks::with_overrides;
use crate::{
    Checkable, ConfigFiles, ExpectedFailure, RunModule, RunOptions, Stage, TestFile, TestProvider, TestRun, read_source,
};

pub(super) const STAGES: [(&str, Stage); 2] = [("plan", Stage::Plan), ("apply", Stage::Apply)];

const SKIP_CLEANUP: &str = "skip_cleanup";

/// Reads the test file at `path`. The mock data that it names is looked for from `root_dir`.
pub fn load_test_file(
    path: &str,
    root_dir: &str,
    dialect: Dialect,
    files: &dyn ConfigFiles,
) -> (TestFile, Diagnostics) {
    let mut decoder = Decoder { dialect, ..Decoder::default() };
    let file = decoder.read(path, files).map(|body| decoder.test_file(&body, root_dir, files));
    (TestFile { path: path.to_owned(), ..file.unwrap_or_default() }, decoder.diagnostics.finish())
}

impl Decoder {
    /// `None` is a file that cannot be read or parsed.
    pub(super) fn read(&mut self, path: &str, files: &dyn ConfigFiles) -> Option<Body> {
        let source = self.diagnostics.collect(read_source(files, path))?;
        let (body, diagnostics) = if path.ends_with(".json") { parse_json_file(&source) } else { parse_file(&source) };
        self.diagnostics.collect(diagnostics.into_result(body))
    }

    fn test_file(&mut self, body: &Body, root_dir: &str, files: &dyn ConfigFiles) -> TestFile {
        let schema = ["run", "provider", "mock_provider", "variable"]
            .into_iter()
            .fold(BodySchema::new(), |schema, kind| schema.block(kind, &["name"]));
        let content = self.content(body, &with_overrides(schema.block("variables", &[]).block("test", &[])));
        let settings = self.single(&content, "test");
        let settings =
            settings.map(|block| self.content(&block.body, &BodySchema::new().optionals(&["parallel", SKIP_CLEANUP])));
        settings.iter().for_each(|settings| self.refuse_test_experiments(settings));
        let parallel = settings.and_then(|settings| self.bool_argument(&settings, "parallel")).unwrap_or(false);

        let mut file = TestFile {
            variables: self.assignments(&content),
            overrides: self.overrides(&content),
            ..TestFile::default()
        };
        let mut run_names = BTreeMap::new();
        for block in &content.blocks {
            match block.kind.as_str() {
                "run" => {
                    let run = self.run(block, parallel);
                    // OpenTofu lets runs share a name, but a run's module is installed under it.
                    if self.dialect == Dialect::Terraform || run.module.is_some() {
                        let named = (run.name.clone(), run.header.clone());
                        self.declare(&mut run_names, run.name.clone(), named, |(name, at)| {
                            (format!("run {name:?}"), at)
                        });
                    }
                    file.runs.push(run);
                }
                "variable" => {
                    let variable = self.variable(block, None);
                    self.declare(&mut file.declarations, variable.name.clone(), variable, |variable| {
                        (format!("variable {:?}", variable.name), &variable.header)
                    });
                }
                kind @ ("provider" | "mock_provider") => {
                    let provider = match kind {
                        "provider" => TestProvider { block: self.provider(block), mock: None },
                        _ => self.mock_provider(block, root_dir, files),
                    };
                    let key = (provider.block.name.clone(), provider.block.alias.clone());
                    self.declare(&mut file.providers, key, provider, |provider| {
                        (format!("provider {:?}", provider.block.name), &provider.block.header)
                    });
                }
                _ => {}
            }
        }
        file
    }

    fn refuse_test_experiments(&mut self, content: &Content) {
        let skips = content.expr(SKIP_CLEANUP).map(|expr| (SKIP_CLEANUP, expr.span()));
        for (name, span) in content.blocks_of("backend").map(|block| ("backend", &block.header)).chain(skips) {
            let detail = "It belongs to an experiment of Terraform, which Orogen does not implement.";
            self.error(span, format!("{name} is not supported in tests"), detail);
        }
    }

    fn assignments(&mut self, content: &Content) -> BTreeMap<Str, Attribute> {
        let attributes =
            self.single(content, "variables").map(|block| self.diagnostics.absorb(block.body.just_attributes()));
        attributes.into_iter().flatten().map(|attribute| (attribute.name.clone(), attribute)).collect()
    }

    fn run(&mut self, block: &Block, parallel: bool) -> TestRun {
        let schema = BodySchema::new().optionals(&["command", "providers", "expect_failures", "state_key", "parallel"]);
        let schema = ["plan_options", "assert", "variables", "module"]
            .into_iter()
            .fold(schema, |schema, kind| schema.block(kind, &[]));
        let schema = with_overrides(schema).optional(SKIP_CLEANUP).block("backend", &["type"]);
        let content = self.content(&block.body, &schema);
        self.refuse_test_experiments(&content);
        let command = content.expr("command").and_then(|expr| self.keyword("command", expr, &STAGES));
        let module = self.single(&content, "module").and_then(|block| self.run_module(block));
        let state_key = self.string_argument(&content, "state_key").filter(|key| !key.is_empty());
        TestRun {
            name: self.label(block, 0),
            header: block.header.clone(),
            command: command.unwrap_or(Stage::Apply),
            options: self.single(&content, "plan_options").map(|block| self.run_options(block)).unwrap_or_default(),
            variables: self.assignments(&content),
            providers: content.expr("providers").map(|expr| self.passed_providers(expr)).unwrap_or_default(),
            overrides: self.overrides(&content),
            asserts: self.conditions(&content, "assert"),
            expected_failures: self.addresses(&content, "expect_failures", expected_failure),
            state_key: state_key.or_else(|| Some(module.as_ref()?.source.clone())).unwrap_or_default(),
            parallel: self.bool_argument(&content, "parallel").unwrap_or(parallel),
            module,
        }
    }

    fn run_module(&mut self, block: &Block) -> Option<RunModule> {
        let content = self.content(&block.body, &BodySchema::new().required("source").optional("version"));
        let source = content.expr("source")?;
        Some(RunModule {
            header: block.header.clone(),
            source: self.string("source", source)?,
            source_span: source.span().clone(),
            version: content.expr("version").and_then(|expr| self.lenient_requirement(expr)),
        })
    }

    fn run_options(&mut self, block: &Block) -> RunOptions {
        let content =
            self.content(&block.body, &BodySchema::new().optionals(&["mode", "refresh", "replace", "target"]));
        let modes = [("normal", false), ("refresh-only", true)];
        let options = RunOptions {
            refresh_only: content.expr("mode").and_then(|expr| self.keyword("mode", expr, &modes)).unwrap_or(false),
            skip_refresh: self.bool_argument(&content, "refresh") == Some(false),
            replace: self.addresses(&content, "replace", replaced_instance),
            targets: self.addresses(&content, "target", Target::from_traversal),
        };
        if let Some(refresh) = content.expr("refresh").filter(|_| options.refresh_only && options.skip_refresh) {
            self.error(refresh.span(), "Incompatible plan options", "The refresh-only mode needs refresh to be on.");
        }
        options
    }

    fn addresses<T>(
        &mut self,
        content: &Content,
        name: &str,
        parse: fn(&Traversal) -> Result<T, Diagnostic>,
    ) -> Vec<T> {
        let entries = self.list(content, name).iter();
        entries
            .filter_map(|entry| {
                let traversal = self.traversal(name, entry)?;
                self.diagnostics.collect(parse(&traversal))
            })
            .collect()
    }
}

fn replaced_instance(traversal: &Traversal) -> Result<ResourceInstance, Diagnostic> {
    let instance = ResourceInstance::from_traversal(traversal)?;
    if instance.mode() == Mode::Managed {
        return Ok(instance);
    }
    Err(Diagnostic::error("Invalid replace address", "Only a managed resource can be replaced.").at(&traversal.span))
}

fn expected_failure(traversal: &Traversal) -> Result<ExpectedFailure, Diagnostic> {
    let invalid = || {
        let detail = "Only a variable, output, check block, resource or data source of the module under test can be \
                      expected to fail.";
        Diagnostic::error("Invalid expect_failures entry", detail).at(&traversal.span)
    };
    let name = || traversal.attr(0).cloned().ok_or_else(invalid);
    let object = match traversal.root.as_str() {
        "var" => Checkable::Variable(name()?),
        "output" => Checkable::Output(name()?),
        "check" => Checkable::Check(name()?),
        "run" => return Err(invalid()),
        _ => match Reference::parse(traversal)?.subject {
            Subject::Resource(resource, key) => Checkable::Resource(resource, key),
            _ => return Err(invalid()),
        },
    };
    Ok(ExpectedFailure { object, span: traversal.span.clone() })
}
