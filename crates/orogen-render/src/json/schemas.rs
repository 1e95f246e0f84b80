//! Providers' schemas as JSON.

use std::io::{self, Write};
use std::sync::Arc;

use orogen_addr::{Dialect, Mode, ProviderSource};
use orogen_provider::{Attribute, Block, Description, Function, IdentitySchema, Nesting, Parameter, Schema, Schemas};

use super::Json;
use crate::RenderError;

/// The output of `providers schema -json`.
pub fn schemas_json(
    out: &mut dyn Write,
    providers: &[(ProviderSource, Arc<dyn Schemas>)],
    dialect: Dialect,
) -> Result<(), RenderError> {
    Ok(Json::document(out, |json, out| {
        json.key("format_version").string("1.0");
        if providers.is_empty() {
            return Ok(());
        }
        json.key("provider_schemas").object(|json| {
            providers.iter().try_for_each(|(source, schemas)| {
                json.key(&source.to_string()).object(|json| {
                    provider(json, schemas.as_ref(), dialect);
                    if source.is_builtin() {
                        // The evaluator has these, so they are in no schema.
                        json.key("functions").raw(serde_json::json!(orogen_expr::provider_signatures()));
                    }
                });
                json.spill(out)
            })
        })?;
        io::Result::Ok(())
    })?)
}

fn provider(json: &mut Json, schemas: &dyn Schemas, dialect: Dialect) {
    let schema = |json: &mut Json, this| schema(json, this, dialect);
    schema(json.key("provider"), schemas.provider());
    let of_mode = |mode| {
        let names = schemas.type_names(mode).into_iter();
        names.filter_map(move |name| schemas.resource(mode, &name).map(|schema| (name, schema)))
    };
    json.map_if_any("resource_schemas", of_mode(Mode::Managed), schema);
    json.map_if_any("data_source_schemas", of_mode(Mode::Data), schema);
    json.map_if_any("ephemeral_resource_schemas", of_mode(Mode::Ephemeral), schema);
    json.map_if_any("list_resource_schemas", of_mode(Mode::List), schema);
    let identities = of_mode(Mode::Managed).filter_map(|(name, schema)| Some((name, schema.identity.clone()?)));
    json.map_if_any("resource_identity_schemas", identities, identity);
    let actions =
        schemas.action_names().into_iter().filter_map(|name| schemas.action(&name).map(|found| (name, found)));
    json.map_if_any("action_schemas", actions, |json, action| {
        json.object(|json| block(json.key("block"), &action.block, dialect))
    });
    let functions = schemas.function_names().into_iter();
    json.map_if_any(
        "functions",
        functions.filter_map(|name| schemas.function(&name).map(|found| (name, found))),
        function,
    );
}

fn schema(json: &mut Json, schema: Arc<Schema>, dialect: Dialect) {
    json.object(|json| {
        json.key("version").raw(schema.version);
        block(json.key("block"), &schema.block, dialect);
    });
}

fn block(json: &mut Json, this: &Block, dialect: Dialect) {
    json.object(|json| {
        json.map_if_any("attributes", &this.attributes, |json, inner| attribute(json, inner, dialect));
        json.map_if_any("block_types", &this.blocks, |json, nested| {
            json.object(|json| {
                nesting(json, nested.nesting);
                block(json.key("block"), &nested.block, dialect);
                for (key, bound) in [("min_items", nested.min_items), ("max_items", nested.max_items)] {
                    if bound > 0 {
                        json.key(key).raw(bound);
                    }
                }
            });
        });
        description(json, &this.description);
        deprecation(json, this.deprecated, &this.deprecation_message, dialect);
    });
}

fn attribute(json: &mut Json, this: &Attribute, dialect: Dialect) {
    json.object(|json| {
        match &this.nested {
            None => json.key("type").ty(&this.ty),
            Some(nested) => json.key("nested_type").object(|json| {
                json.map_if_any("attributes", &nested.attributes, |json, inner| attribute(json, inner, dialect));
                nesting(json, nested.nesting);
            }),
        }
        description(json, &this.description);
        deprecation(json, this.deprecated, &this.deprecation_message, dialect);
        json.flag("required", this.required);
        json.flag("optional", this.optional);
        json.flag("computed", this.computed);
        json.flag("sensitive", this.sensitive);
        json.flag("write_only", this.write_only);
    });
}

fn identity(json: &mut Json, identity: IdentitySchema) {
    json.object(|json| {
        json.key("version").raw(identity.version);
        json.map_if_any("attributes", &identity.block.attributes, |json, attribute| {
            json.object(|json| {
                json.key("type").ty(&attribute.ty);
                json.text_if_any("description", attribute.description.text.as_str());
                json.flag("required_for_import", attribute.required);
                json.flag("optional_for_import", attribute.optional);
            });
        });
    });
}

fn function(json: &mut Json, function: Arc<Function>) {
    json.object(|json| {
        json.text_if_any("description", function.description.text.as_str());
        json.text_if_any("summary", function.summary.as_str());
        json.text_if_any("deprecation_message", function.deprecation_message.as_str());
        json.key("return_type").ty(&function.return_type);
        json.list_if_any("parameters", &function.params, parameter);
        function.variadic.as_ref().inspect(|rest| parameter(json.key("variadic_parameter"), rest));
    });
}

fn parameter(json: &mut Json, parameter: &Parameter) {
    json.object(|json| {
        json.key("name").string(&parameter.name);
        json.text_if_any("description", parameter.description.text.as_str());
        json.flag("is_nullable", parameter.allow_null);
        json.key("type").ty(&parameter.ty);
    });
}

fn description(json: &mut Json, description: &Description) {
    json.text_if_any("description", description.text.as_str());
    json.key("description_kind").string(if description.markdown { "markdown" } else { "plain" });
}

fn deprecation(json: &mut Json, is_deprecated: bool, message: &str, dialect: Dialect) {
    json.flag("deprecated", is_deprecated);
    if dialect == Dialect::Terraform {
        json.text_if_any("deprecation_message", message);
    }
}

fn nesting(json: &mut Json, nesting: Nesting) {
    json.key("nesting_mode").string(match nesting {
        Nesting::Single => "single",
        Nesting::Group => "group",
        Nesting::List => "list",
        Nesting::Set => "set",
        Nesting::Map => "map",
    });
}
