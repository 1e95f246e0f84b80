//! Configuration for objects that have none: those that a plan imports, and those that a query finds.

use std::collections::BTreeMap;

use orogen_config::Config;
use orogen_plan::{Change, Found, Listing, Plan};
use orogen_provider::{Attribute, Block, NestedAttributes, Nesting};
use orogen_syntax::{Diagnostics, SourceFile, Span, is_identifier, quote, to_source};
use orogen_value::{Marks, PathStep, Str, Value};

use crate::diff::embedded_json;
use crate::style::{Style, put};

/// The text of the file `name` for `-generate-config-out`, if any import needs one. Each block is also recorded in the
/// plan, and the errors about it are pointed into the file.
pub fn generate_config(
    plan: &mut Plan,
    config: &Config,
    style: &Style,
    name: &str,
    diagnostics: &mut Diagnostics,
) -> Option<String> {
    let (mut out, mut places) = (file_heading(style), BTreeMap::new());
    for index in 0..plan.changes.len() {
        let text = imported_block(plan, &plan.changes[index], config);
        let Change { addr, importing, .. } = &mut plan.changes[index];
        if let (Some(text), Some(importing)) = (text, importing) {
            let origin = importing.id.as_deref().map(|id| format!(" from {}", quote(id))).unwrap_or_default();
            put!(out, "\n# __generated__ by {}{origin}\n", style.product);
            places.insert(addr.to_string(), out.len()..out.len() + text.len());
            put!(out, "{text}\n");
            importing.generated_text = Some(text);
        }
    }
    let file = SourceFile::new(name, out.as_str());
    for error in diagnostics.iter_mut().filter(|found| found.is_error()) {
        if let Some(place) = error.address.as_ref().and_then(|addr| places.get(addr)) {
            let start = place.start + line_of(&out[place.clone()], error.path.as_deref().unwrap_or_default());
            let length = out[start..].find('\n').unwrap_or(0);
            error.span = Some(Span::new(&file, start as u32, (start + length) as u32));
        }
    }
    (!places.is_empty()).then_some(out)
}

/// The text of the file for a query's `-generate-config-out`, if anything was found.
pub fn generate_listed_config(listings: &[Listing], style: &Style) -> Option<String> {
    let mut blocks = String::new();
    for listing in listings {
        for (resource, import) in listing.found.iter().filter_map(|found| listed_blocks(listing, found)) {
            put!(blocks, "\n# __generated__ by {}\n{resource}\n\n{import}\n", style.product);
        }
    }
    (!blocks.is_empty()).then(|| file_heading(style) + &blocks)
}

/// The `resource` block and the `import` block that adopt what a list has found.
pub(crate) fn listed_blocks(listing: &Listing, found: &Found) -> Option<(String, String)> {
    let (generated, type_name) = (found.generated.as_ref()?, listing.addr.type_name());
    let mut provider = listing.provider.clone();
    let mut import = format!("import {{\nto = {type_name}.{}\n", generated.name);
    // An import block cannot name an instance of a provider. It takes that of its resource.
    match listing.provider_key.to_value() {
        Some(key) => put!(provider, "[{}]", to_source(&key)),
        None => put!(import, "provider = {provider}\n"),
    }
    import.push_str("identity = ");
    entries(&mut import, found.identity.fields().unwrap_or_default(), |out, part| {
        if part.deep_marks().is_empty() { literal(out, part) } else { out.push_str("null # sensitive") }
    });
    import.push_str("\n}");
    let resource =
        resource_block(type_name, &generated.name, Some(provider), &generated.config, &listing.schema.block, &[]);
    Some((resource, formatted(&import)))
}

fn file_heading(style: &Style) -> String {
    format!(
        "# __generated__ by {}\n# Review these blocks, and move them to the files where they belong.\n",
        style.product
    )
}

/// Where the line starts that is nearest to `path` in a generated block, in which each level is indented once more.
fn line_of(block: &str, path: &[PathStep]) -> usize {
    let (mut start, mut indent) = (0, String::from("\n"));
    for (position, step) in path.iter().enumerate() {
        let PathStep::Attr(name) = step else { continue };
        indent.push_str("  ");
        let index = if let Some(PathStep::Index(index)) = path.get(position + 1) { *index } else { 0 };
        let opening = format!("{indent}{name} ");
        let Some((offset, _)) = block[start..].match_indices(&opening).take(index + 1).last() else { break };
        start += offset + indent.len();
    }
    start
}

fn imported_block(plan: &Plan, change: &Change, config: &Config) -> Option<String> {
    let value = change.importing.as_ref()?.generated_config.as_ref()?;
    let resource = &change.addr.resource.resource;
    let mut required = config.root().required_providers.values();
    let declared = required.find(|required| required.source == change.provider.source);
    let provider = declared.map_or(&change.provider.source.name, |required| &required.name);
    let provider = match &change.provider.alias {
        Some(alias) => Some(format!("{provider}.{alias}")),
        None if provider != resource.implied_provider() => Some(provider.to_string()),
        None => None,
    };
    let block = &plan.schema_of(change)?.block;
    let concealed = concealed_arguments(&change.before, block);
    Some(resource_block(&resource.type_name, &resource.name, provider, value, block, &concealed))
}

fn resource_block(
    type_name: &str,
    name: &str,
    provider: Option<String>,
    value: &Value,
    block: &Block,
    concealed: &[&str],
) -> String {
    let mut out = format!("resource {} {} {{\n", quote(type_name), quote(name));
    if let Some(provider) = provider {
        put!(out, "provider = {provider}\n");
    }
    body(&mut out, value, block);
    if !concealed.is_empty() {
        out.push_str("\n# These repeat a part of the sensitive import id. Set them, then remove this block.\n");
        put!(out, "lifecycle {{\nignore_changes = [{}]\n}}\n", concealed.join(", "));
    }
    out.push('}');
    formatted(&out)
}

fn formatted(block: &str) -> String {
    orogen_syntax::format(block).trim_end().to_owned()
}

/// What repeats a sensitive import id is written as null, which must not remove it from the object.
fn concealed_arguments<'v>(imported: &'v Value, block: &Block) -> Vec<&'v str> {
    let is_written = |name: &Str| block.attributes.get(name).is_none_or(|attribute| is_written(name, attribute));
    let fields = imported.fields().unwrap_or_default().iter();
    let concealed = fields.filter(|(name, field)| is_written(name) && field.deep_marks().contains(Marks::CONCEALED));
    concealed.map(|(name, _)| name.as_str()).collect()
}

fn is_written(name: &str, attribute: &Attribute) -> bool {
    // The legacy SDK calls every `id` optional, and refuses a configuration that sets it.
    let is_legacy_id = name == "id" && attribute.computed;
    !(attribute.is_read_only() || is_legacy_id || (attribute.deprecated && !attribute.required))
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
    for (name, attribute) in attributes.iter().filter(|(name, attribute)| is_written(name, attribute)) {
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
