//! Sorts the top-level blocks of a directory's files into a module.

use std::sync::{Arc, LazyLock};

use orogen_addr::{Dialect, Mode};
use orogen_syntax::{Block, Body, BodySchema, Diagnostics, SourceFile, Span};

use super::Decoder;
use super::overrides::Overrides;
use crate::{Module, RequirementValues, Resource};

pub(crate) struct ParsedFile {
    pub source: Arc<SourceFile>,
    pub body: Body,
    pub is_override: bool,
}

static FILE: LazyLock<BodySchema> = LazyLock::new(|| {
    let kinds: [(&[&str], &'static [&'static str]); 3] = [
        (&["resource", "data", "ephemeral", "action", "list"], &["type", "name"]),
        (&["variable", "output", "module", "provider", "check", "component", "deployment", "symbols"], &["name"]),
        (&["terraform", "language", "locals", "moved", "removed", "import", "required_providers"], &[]),
    ];
    let blocks = kinds.into_iter().flat_map(|(kinds, labels)| kinds.iter().map(move |kind| (*kind, labels)));
    blocks.fold(BodySchema::new(), |schema, (kind, labels)| schema.block(kind, labels))
});

static QUERY_FILE: LazyLock<BodySchema> = LazyLock::new(|| {
    BodySchema::new()
        .block("list", &["type", "name"])
        .block("provider", &["name"])
        .block("variable", &["name"])
        .block("locals", &[])
});

pub(crate) fn is_query_file(name: &str) -> bool {
    name.ends_with(".tfquery.hcl") || name.ends_with(".tfquery.json")
}

/// `files` are in the order of their names.
pub(crate) fn decode_module(
    files: Vec<ParsedFile>,
    dialect: Dialect,
    values: &RequirementValues,
) -> (Module, Diagnostics) {
    let mut decoder = Decoder { dialect, requirement_values: values.clone(), ..Decoder::default() };
    let mut module = Module { requirement_values: values.clone(), ..Module::empty(dialect) };
    let (mut primary, mut overriding) = (Vec::new(), Vec::new());
    for file in files {
        let schema = if is_query_file(&file.source.name) { &QUERY_FILE } else { &FILE };
        let blocks = decoder.content(&file.body, schema).blocks;
        if file.is_override {
            overriding.push(blocks)
        } else {
            primary.extend(blocks)
        }
        module.files.push(file.source);
    }

    // Settings come first, because they say which provider each local name stands for.
    decoder.settings(&mut module, &primary, &overriding);
    let declared = module.required_providers.values().map(|required| (required.name.clone(), required.source.clone()));
    decoder.provider_sources.extend(declared);

    let mut overrides = Overrides::collect(&mut decoder, overriding.into_iter().flatten());
    for block in primary {
        let (block, overridden_at) = overrides.apply(&mut decoder, block);
        decoder.top_level(&mut module, &block, overridden_at.as_ref());
    }
    overrides.finish(&mut decoder, &mut module);
    decoder.link_imports(&mut module);
    (module, decoder.diagnostics)
}

impl Decoder {
    pub(super) fn top_level(&mut self, module: &mut Module, block: &Block, overridden_at: Option<&Span>) {
        match block.kind.as_str() {
            "resource" => self.add_resource(module, block, Mode::Managed),
            "data" => self.add_resource(module, block, Mode::Data),
            "ephemeral" => self.add_resource(module, block, Mode::Ephemeral),
            "variable" => {
                let variable = self.variable(block, overridden_at);
                self.declare(&mut module.variables, variable.name.clone(), variable, |variable| {
                    (format!("variable {:?}", variable.name), &variable.header)
                });
            }
            "locals" => {
                for local in self.locals(block) {
                    self.declare(&mut module.locals, local.name.clone(), local, |local| {
                        (format!("local value {:?}", local.name), &local.span)
                    });
                }
            }
            "output" => {
                let Some(output) = self.output(block) else { return };
                self.declare(&mut module.outputs, output.name.clone(), output, |output| {
                    (format!("output {:?}", output.name), &output.header)
                });
            }
            "module" => {
                let Some(call) = self.module_call(block) else { return };
                self.declare(&mut module.module_calls, call.name.clone(), call, |call| {
                    (format!("module call {:?}", call.name), &call.header)
                });
            }
            "provider" => {
                let provider = self.provider(block);
                let key = (provider.name.clone(), provider.alias.clone());
                self.declare(&mut module.providers, key, provider, |provider| {
                    let alias = provider.alias.as_ref().map(|alias| format!(".{alias}")).unwrap_or_default();
                    (format!("provider configuration {}{alias}", provider.name), &provider.header)
                });
            }
            "check" => {
                let (check, data) = self.check(block);
                data.into_iter().for_each(|data| self.declare_resource(module, data));
                self.declare(&mut module.checks, check.name.clone(), check, |check| {
                    (format!("check {:?}", check.name), &check.header)
                });
            }
            "action" => {
                let action = self.action(block);
                self.declare(&mut module.actions, (action.type_name.clone(), action.name.clone()), action, |action| {
                    (format!("action {}.{}", action.type_name, action.name), &action.header)
                });
            }
            "moved" => module.moved.extend(self.moved(block)),
            "removed" => module.removed.extend(self.removed(block)),
            "import" => module.imports.extend(self.import(block)),
            "required_providers" => self.error(
                &block.header,
                "Misplaced required_providers block",
                "A required_providers block belongs inside a terraform block.",
            ),
            "list" if is_query_file(&block.header.file.name) => {
                let list = self.list_block(block);
                self.declare_resource(module, list);
            }
            "list" => self.error(
                &block.header,
                "Misplaced list block",
                "A list block belongs in a file whose name ends in .tfquery.hcl, which the query command reads.",
            ),
            "component" | "deployment" => self.error(
                &block.header,
                "Stacks are not supported",
                format!("A {} block belongs to Terraform Stacks, which Orogen does not implement.", block.kind),
            ),
            "symbols" => self.error(
                &block.header,
                "Symbol libraries are not supported",
                "A symbols block belongs to an experiment of OpenTofu, which Orogen does not implement.",
            ),
            _settings => {}
        }
    }

    fn add_resource(&mut self, module: &mut Module, block: &Block, mode: Mode) {
        let resource = self.resource(block, mode);
        self.declare_resource(module, resource);
    }

    fn declare_resource(&mut self, module: &mut Module, resource: Resource) {
        self.declare(&mut module.resources, resource.addr.clone(), resource, |resource| {
            (format!("resource {}", resource.addr), &resource.header)
        });
    }
}
