//! Configuration for imported objects that have none.

use std::collections::BTreeMap;

use orogen_config::Config;
use orogen_plan::{Change, Plan};
use orogen_provider::{Attribute, Block, NestedAttributes, Nesting};
use orogen_syntax::{is_identifier, quote, to_source};
use orogen_value::{Marks, Str, Value};

use crate::diff::embedded_json;
use crate::style::{Style, put};

/// The file for `-generate-config-out`, if any import needs one. Each block is also recorded in the plan.
pub fn generate_config(plan: &mut Plan, config: &Config, style: &Style) -> Option<String> {
    let mut blocks = String::new();
    for index in 0..plan.changes.len() {
        let text = resource_block(plan, &plan.changes[index], config);
        if let (Some(text), Some(importing)) = (text, &mut plan.changes[index].importing) {
            let origin = importing.id.as_deref().map(|id| format!(" from {}", quote(id))).unwrap_or_default();
            put!(blocks, "\n# __generated__ by {}{origin}\n{text}\n", style.product);
            importing.generated_text = Some(text);
        }
    }
    let advice = "# Review these blocks, and move them to the files where they belong.";
    (!blocks.is_empty()).then(|| format!("# __generated__ by {}\n{advice}\n{blocks}", style.product))
}

fn resource_block(plan: &Plan, change: &Change, config: &Config) -> Option<String> {
    let value = change.importing.as_ref()?.generated_config.as_ref()?;
    let resource = &change.addr.resource.resource;
    let mut out = format!("resource {} {} {{\n", quote(&resource.type_name), quote(&resource.name));
    let mut required = config.root().required_providers.values();
    let declared = required.find(|required| required.source == change.provider.source);
    let provider = declared.map_or(&change.provider.source.name, |required| &required.name);
    match &change.provider.alias {
        Some(alias) => put!(out, "provider = {provider}.{alias}\n"),
        None if provider != resource.implied_provider() => put!(out, "provider = {provider}\n"),
        None => {}
    }
    body(&mut out, value, &plan.schema_of(change)?.block);
    out.push('}');
    Some(orogen_syntax::format(&out).trim_end().to_owned())
}

fn body(out: &mut String, value: &Value, block: &Block) {
    attributes(out, value, &block.attributes);
    for (name, nested) in &block.blocks {
        let Some(found) = value.get(name).filter(|found| !found.is_null()) else { continue };
        let mut write = |label: String, value: &Value| {
            put!(out, "{name} {label}{{\n");
            body(out, &value.marked(found.marks()), &nested.block);
            out.push_str("}\n");
        };
        match nested.nesting {
            Nesting::Single | Nesting::Group => write(String::new(), found),
            Nesting::List | Nesting::Set => {
                found.items().into_iter().flatten().for_each(|item| write(String::new(), item))
            }
            Nesting::Map => found.fields().into_iter().flatten().for_each(|(key, item)| write(quote(key) + " ", item)),
        }
    }
}

fn attributes(out: &mut String, object: &Value, attributes: &BTreeMap<Str, Attribute>) {
    for (name, attribute) in attributes {
        // The legacy SDK calls every `id` optional, and refuses a configuration that sets it.
        let is_legacy_id = name == "id" && attribute.computed;
        if attribute.is_read_only() || is_legacy_id || (attribute.deprecated && !attribute.required) {
            continue;
        }
        let Some(value) = object.get(name) else { continue };
        let marks = object.marks() | if attribute.nested.is_some() { value.marks() } else { value.deep_marks() };
        put!(out, "{name} = ");
        match &attribute.nested {
            _ if attribute.write_only => out.push_str("null # write-only"),
            _ if attribute.sensitive || marks.contains(Marks::SENSITIVE) => out.push_str("null # sensitive"),
            Some(nested) if !value.is_null() => nested_attributes(out, value, nested),
            _ => match exactly_encoded(value) {
                Some(decoded) => {
                    out.push_str("jsonencode(");
                    literal(out, &decoded);
                    out.push(')');
                }
                None => literal(out, value),
            },
        }
        out.push('\n');
    }
}

/// The value that `jsonencode` turns into this very string. Any other spelling of the JSON would be a change.
fn exactly_encoded(text: &Value) -> Option<Value> {
    let decoded = embedded_json(text)?;
    let encoded = orogen_value::json::encode(&decoded, decoded.type_ref()).ok()?;
    (text.as_str() == Some(&encoded)).then_some(decoded)
}

fn nested_attributes(out: &mut String, value: &Value, nested: &NestedAttributes) {
    let record = |out: &mut String, value: &Value| {
        out.push_str("{\n");
        attributes(out, value, &nested.attributes);
        out.push('}');
    };
    match nested.nesting {
        Nesting::Single | Nesting::Group => record(out, value),
        Nesting::List | Nesting::Set => {
            out.push_str("[\n");
            for item in value.items().unwrap_or_default() {
                record(out, item);
                out.push_str(",\n");
            }
            out.push(']');
        }
        Nesting::Map => entries(out, value.fields().unwrap_or_default(), record),
    }
}

/// A value as an expression, with each field on a line of its own.
fn literal(out: &mut String, value: &Value) {
    if let Some(fields) = value.fields().filter(|fields| !fields.is_empty()) {
        entries(out, fields, literal);
    } else if let Some(items) = value.items() {
        out.push('[');
        for (index, item) in items.iter().enumerate() {
            out.push_str(if index == 0 { "" } else { ", " });
            literal(out, item);
        }
        out.push(']');
    } else {
        out.push_str(&to_source(value));
    }
}

fn entries(out: &mut String, fields: &[(Str, Value)], write: impl Fn(&mut String, &Value)) {
    out.push_str("{\n");
    for (key, field) in fields {
        // A bare `for` would start a for expression.
        put!(out, "{} = ", if is_identifier(key) && key != "for" { key.to_string() } else { quote(key) });
        write(out, field);
        out.push('\n');
    }
    out.push('}');
}
