//! The configuration as JSON.

use std::cmp::Reverse;
use std::io::Write;

use orogen_addr::{Dialect, Mode};
use orogen_config::{
    Action, Config, ModuleCall, ModuleId, ModuleNode, Output, ROOT_MODULE, Repetition, Resource, Variable,
};
use orogen_plan::SchemaSet;
use orogen_syntax::Traversal;

use super::Json;
use super::expressions::{Outline, subject};
use super::provider_keys::{ProviderEntry, ProviderKeys};
use crate::RenderError;

/// The output of `show -json -config`. A block whose schema is not given is listed without its expressions.
pub fn config_json(out: &mut dyn Write, config: &Config, schemas: &SchemaSet) -> Result<(), RenderError> {
    Json::document(out, |json, _| {
        members(json, config, schemas);
        Ok(())
    })
}

/// The output of `show -json -module`, which has no expressions at all.
pub fn module_json(out: &mut dyn Write, config: &Config) -> Result<(), RenderError> {
    Json::document(out, |json, _| {
        let schemas = &SchemaSet::default();
        write(json, &View { config, schemas, providers: ProviderKeys::of(config), has_expressions: false });
        Ok(())
    })
}

pub(super) fn members(json: &mut Json, config: &Config, schemas: &SchemaSet) {
    write(json, &View { config, schemas, providers: ProviderKeys::of(config), has_expressions: true });
}

fn write(json: &mut Json, view: &View) {
    let own = view.providers.0.iter().filter(|(_, entry)| entry.stands_for.is_none());
    json.map_if_any("provider_config", own, |json, entry| view.provider(json, entry));
    view.module(json.key("root_module"), ROOT_MODULE);
}

struct View<'a> {
    config: &'a Config,
    schemas: &'a SchemaSet,
    providers: ProviderKeys<'a>,
    has_expressions: bool,
}

impl View<'_> {
    fn provider(&self, json: &mut Json, entry: &ProviderEntry) {
        json.object(|json| {
            json.key("name").string(&entry.name);
            json.key("full_name").display(&entry.source);
            json.text_if_any("alias", entry.alias.as_deref());
            json.text_if_any("version_constraint", entry.constraints.to_string().as_str());
            json.text_if_any("module_address", entry.module.path.to_string().as_str());
            if let (Some(body), Some(schema)) = (entry.body, self.schemas.providers.get(&entry.source)) {
                json.body_expressions(body, &schema.block);
            }
        });
    }

    fn module(&self, json: &mut Json, id: ModuleId) {
        let node = &self.config.modules[id];
        let mut resources: Vec<_> = node.module.resources.values().collect();
        if self.config.dialect == Dialect::Terraform {
            resources.retain(|resource| resource.addr.mode != Mode::Ephemeral);
        }
        resources.sort_by_key(|resource| Reverse(resource.addr.mode));
        json.object(|json| {
            json.map_if_any("outputs", &node.module.outputs, |json, value| {
                output(json, value, self.has_expressions, self.config.dialect)
            });
            json.list_if_any("resources", resources, |json, resource| self.resource(json, node, resource));
            json.map_if_any("module_calls", &node.module.module_calls, |json, call| self.call(json, node, call));
            json.map_if_any("variables", &node.module.variables, |json, value| {
                variable(json, value, self.config.dialect)
            });
            json.list_if_any("actions", node.module.actions.values(), |json, action| self.action(json, node, action));
        });
    }

    fn action(&self, json: &mut Json, module: &ModuleNode, action: &Action) {
        json.object(|json| {
            json.key("address").display(format_args!("action.{}.{}", action.type_name, action.name));
            json.key("type").string(&action.type_name);
            json.key("name").string(&action.name);
            json.key("provider_config_key").string(&self.providers.resolve(module, &action.provider_ref));
            if self.has_expressions {
                repetition(json, &action.repetition);
            }
        });
    }

    fn resource(&self, json: &mut Json, module: &ModuleNode, resource: &Resource) {
        let addr = &resource.addr;
        json.object(|json| {
            json.key("address").display(addr);
            json.key("mode").string(addr.mode.as_str());
            json.key("type").string(&addr.type_name);
            json.key("name").string(&addr.name);
            json.key("provider_config_key").string(&self.providers.resolve(module, &resource.provider_ref));
            json.list_if_any("provisioners", &resource.provisioners, |json, provisioner| {
                json.object(|json| {
                    json.key("type").string(&provisioner.kind);
                    if let Some(schema) = self.schemas.provisioners.get(&provisioner.kind) {
                        json.body_expressions(&provisioner.body, &schema.block);
                    }
                });
            });
            if let Some(schema) = self.schemas.resource(&resource.provider, addr.mode, &addr.type_name) {
                json.body_expressions(&resource.body, &schema.block);
                json.key("schema_version").raw(schema.version);
            }
            if self.has_expressions {
                repetition(json, &resource.repetition);
            }
            depends_on(json, &resource.depends_on);
        });
    }

    fn call(&self, json: &mut Json, caller: &ModuleNode, call: &ModuleCall) {
        json.object(|json| {
            let arguments = call.arguments.iter().map(|(name, argument)| (name, &argument.expr));
            if self.has_expressions {
                json.map_if_any("expressions", arguments, Json::expression);
                repetition(json, &call.repetition);
            }
            depends_on(json, &call.depends_on);
            let Some(&id) = caller.children.get(&call.name) else {
                json.text_if_any("source", call.source.as_literal_str());
                return json.text_if_any("version_constraint", call.version.as_ref().and_then(|v| v.as_literal_str()));
            };
            json.key("source").string(&self.config.modules[id].source);
            json.text_if_any("version_constraint", self.config.modules[id].version_constraint.as_deref());
            self.module(json.key("module"), id);
        });
    }
}

fn output(json: &mut Json, output: &Output, has_expression: bool, dialect: Dialect) {
    json.object(|json| {
        json.flag("sensitive", output.sensitive);
        json.flag("ephemeral", output.ephemeral);
        if dialect == Dialect::OpenTofu {
            json.text_if_any("deprecated", output.deprecated.as_deref());
        }
        if has_expression {
            json.key("expression").expression(&output.expr);
        }
        depends_on(json, &output.depends_on);
        json.text_if_any("description", output.description.as_deref());
    });
}

fn variable(json: &mut Json, variable: &Variable, dialect: Dialect) {
    json.object(|json| {
        variable.default.as_ref().inspect(|default| json.key("default").value(default));
        json.text_if_any("description", variable.description.as_deref());
        json.flag("sensitive", variable.sensitive);
        if dialect == Dialect::Terraform {
            return;
        }
        if let Some(constraint) = variable.constraint.as_ref().filter(|constraint| !constraint.ty.is_dynamic()) {
            json.key("type").ty(&constraint.ty);
        }
        json.flag("required", variable.default.is_none());
        json.flag("ephemeral", variable.ephemeral);
        json.text_if_any("deprecated", variable.deprecated.as_deref());
    });
}

fn repetition(json: &mut Json, repetition: &Repetition) {
    let (key, outline) = match repetition {
        Repetition::Count(expr) => ("count_expression", Outline::of(expr)),
        Repetition::ForEach(expr) => ("for_each_expression", Outline::of(expr)),
        Repetition::Single | Repetition::Enabled(_) => return,
    };
    if !outline.is_empty() {
        json.key(key).outline(&outline);
    }
}

fn depends_on(json: &mut Json, dependencies: &[Traversal]) {
    json.list_if_any("depends_on", dependencies.iter().map(subject), Json::display);
}
