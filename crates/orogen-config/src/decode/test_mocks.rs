//! The blocks of a test file that stand in for providers, resources and modules.

use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::{InstanceKey, Mode, Resource};
use orogen_syntax::{Block, Body, BodySchema, Content, Expr, ExprKind, Span, Step};
use orogen_value::Str;

use super::Decoder;
use super::test_file::STAGES;
use crate::{ConfigFiles, Mock, MockValues, Override, OverrideTarget, Stage, TestProvider, join_path};

/// Each kind of block, and the mode of its target; a module has none.
const OVERRIDES: [(&str, Option<Mode>); 4] = [
    ("override_resource", Some(Mode::Managed)),
    ("override_data", Some(Mode::Data)),
    ("override_ephemeral", Some(Mode::Ephemeral)),
    ("override_module", None),
];

const DEFAULTS: [(&str, Mode); 3] =
    [("mock_resource", Mode::Managed), ("mock_data", Mode::Data), ("mock_ephemeral", Mode::Ephemeral)];

/// Adds the blocks that [`Decoder::overrides`] reads.
pub(super) fn with_overrides(schema: BodySchema) -> BodySchema {
    OVERRIDES.iter().fold(schema, |schema, (kind, _)| schema.block(*kind, &[]))
}

fn mock_data_schema() -> BodySchema {
    let of_resources = OVERRIDES.iter().filter(|(_, mode)| mode.is_some());
    let schema =
        of_resources.fold(BodySchema::new().optional("override_during"), |schema, (kind, _)| schema.block(*kind, &[]));
    DEFAULTS.iter().fold(schema, |schema, (kind, _)| schema.block(*kind, &["type"]))
}

impl Decoder {
    pub(super) fn mock_provider(&mut self, block: &Block, root_dir: &str, files: &dyn ConfigFiles) -> TestProvider {
        let content = self.content(&block.body, &mock_data_schema().optionals(&["alias", "for_each", "source"]));
        let mut mock = Mock { during: self.during(&content), ..Mock::default() };
        self.add_mock_data(&mut mock, &content);
        if let Some((source, expr)) = self.string_argument(&content, "source").zip(content.expr("source")) {
            let shared = self.mock_directory(&join_path(root_dir, &source), expr.span(), files);
            // What the block itself says comes before what its files say.
            let inline: BTreeSet<_> = mock.overrides.iter().map(|inline| inline.target.clone()).collect();
            mock.overrides.extend(shared.overrides.into_iter().filter(|shared| !inline.contains(&shared.target)));
            mock.defaults = shared.defaults.into_iter().chain(mock.defaults).collect();
        }
        let naming = content.attributes.into_iter().filter(|argument| matches!(&*argument.name, "alias" | "for_each"));
        let body = Body::native(naming.collect(), Vec::new(), block.body.span().clone());
        TestProvider { block: self.provider(&Block { body, ..block.clone() }), mock: Some(mock) }
    }

    fn mock_directory(&mut self, dir: &str, named_at: &Span, files: &dyn ConfigFiles) -> Mock {
        let mut names = files.list(dir).unwrap_or_else(|cause| {
            self.error(named_at, "Cannot read mock data", format!("The directory {dir} could not be read: {cause}."));
            Vec::new()
        });
        names.retain(|name| name.ends_with(".tfmock.hcl") || name.ends_with(".tfmock.json"));
        names.sort_unstable();
        let mut mock = Mock::default();
        for name in names {
            let Some(body) = self.read(&join_path(dir, &name), files) else { continue };
            let content = self.content(&body, &mock_data_schema());
            self.add_mock_data(&mut mock, &content);
        }
        mock
    }

    fn add_mock_data(&mut self, mock: &mut Mock, content: &Content) {
        let during = self.during(content);
        for (kind, mode) in DEFAULTS {
            for block in content.blocks_of(kind) {
                let inner = self.content(&block.body, &BodySchema::new().optionals(&["defaults", "override_during"]));
                let mut values = self.mock_values(block, &inner, "defaults");
                values.during = values.during.or(during);
                let key = (mode, block.labels[0].0.clone());
                self.declare(&mut mock.defaults, key, values, |values| ("mock of this type".into(), &values.header));
            }
        }
        for mut found in self.overrides(content) {
            found.values.during = found.values.during.or(during);
            mock.overrides.push(found);
        }
    }

    pub(super) fn overrides(&mut self, content: &Content) -> Vec<Override> {
        let mut by_target = BTreeMap::new();
        for (kind, mode) in OVERRIDES {
            for block in content.blocks_of(kind) {
                let Some(found) = self.override_block(block, mode) else { continue };
                self.declare(&mut by_target, found.target.clone(), found, |found| {
                    (format!("override of {}", found.target_span.text()), &found.values.header)
                });
            }
        }
        by_target.into_values().collect()
    }

    fn override_block(&mut self, block: &Block, mode: Option<Mode>) -> Option<Override> {
        let argument = if mode.is_some() { "values" } else { "outputs" };
        let schema = BodySchema::new().required("target").optionals(&[argument, "override_during"]);
        let content = self.content(&block.body, &schema);
        let written = content.expr("target")?;
        let fits = |target: &OverrideTarget| target.resource.as_ref().map(|(resource, _)| resource.mode) == mode;
        let Some(target) = parse_target(&self.native(written)?).filter(fits) else {
            let example = match mode {
                Some(Mode::Managed | Mode::List) => "a resource, such as aws_instance.web",
                Some(Mode::Data) => "a data source, such as data.aws_ami.base",
                Some(Mode::Ephemeral) => "an ephemeral resource, such as ephemeral.random_password.admin",
                None => "a module call, such as module.network",
            };
            let detail = format!("The target of {} is the address of {example}.", block.kind);
            self.error(written.span(), "Invalid override target", detail);
            return None;
        };
        Some(Override {
            target,
            target_span: written.span().clone(),
            values: self.mock_values(block, &content, argument),
        })
    }

    fn mock_values(&mut self, block: &Block, content: &Content, argument: &str) -> MockValues {
        MockValues { header: block.header.clone(), expr: content.expr(argument).cloned(), during: self.during(content) }
    }

    fn during(&mut self, content: &Content) -> Option<Stage> {
        self.keyword("override_during", content.expr("override_during")?, &STAGES)
    }
}

/// A name in an address, and the key after it.
type Part = (Str, Option<InstanceKey>);

fn parse_target(expr: &Expr) -> Option<OverrideTarget> {
    let mut parts = Vec::new();
    add_parts(expr, &mut parts)?;
    let (mut rest, mut calls) = (parts.as_slice(), Vec::new());
    while let [(word, None), call, after @ ..] = rest
        && word == "module"
    {
        calls.push(call.clone());
        rest = after;
    }
    let resource = |mode, type_name: &Str, (name, key): &Part| (Resource::new(mode, type_name, name), key.clone());
    let resource = match rest {
        [] => None,
        [(word, None), (type_name, None), name] if word == "data" => Some(resource(Mode::Data, type_name, name)),
        [(word, None), (type_name, None), name] if word == "ephemeral" => {
            Some(resource(Mode::Ephemeral, type_name, name))
        }
        [(word, None), (type_name, None), name] if word == "resource" => Some(resource(Mode::Managed, type_name, name)),
        [(type_name, None), name] => Some(resource(Mode::Managed, type_name, name)),
        _ => return None,
    };
    Some(OverrideTarget { calls, resource })
}

fn add_parts(expr: &Expr, parts: &mut Vec<Part>) -> Option<()> {
    let steps = match expr.kind() {
        ExprKind::Traversal(traversal) => {
            parts.push((traversal.root.clone(), None));
            &traversal.steps
        }
        ExprKind::Access { source, steps } => add_parts(source, parts).map(|()| steps)?,
        ExprKind::Splat { source, each } => return add_parts(source, parts).and_then(|()| add_parts(each, parts)),
        ExprKind::SplatItem => return Some(()),
        _ => return None,
    };
    for step in steps {
        match step {
            Step::Attr(name, _) => parts.push((name.clone(), None)),
            Step::Index(key, _) => {
                parts.last_mut().filter(|part| part.1.is_none())?.1 = Some(InstanceKey::from_value(key)?)
            }
        }
    }
    Some(())
}
