//! The types of backend, and the arguments of each.

use std::collections::BTreeMap;

use orogen_backends::remote::hcp::Flavor;
use orogen_backends::remote::{self, KINDS};
use orogen_provider::{Attribute, Block, Nesting};
use orogen_syntax::{Diagnostic, suggestion};
use orogen_value::{Str, Type, Value, convert};

pub const LOCAL: &str = "local";
/// The type under which the `cloud` block is recorded.
pub const CLOUD: &str = "cloud";

/// Types that a peer has and Orogen does not.
const UNSUPPORTED: [&str; 4] = ["cos", "inmem", "oss", "oci"];

const HOW_TO_MIGRATE: &str = "To move the state, run \"state pull > moved.tfstate\" in each workspace with OpenTofu or \
    Terraform. Then declare another backend, and run \"init -reconfigure\" and \"state push moved.tfstate\".";

pub fn remote(kind: &str) -> Result<&'static remote::Kind, Diagnostic> {
    KINDS.iter().find(|known| known.name == kind).ok_or_else(|| {
        let names: Vec<_> = KINDS.iter().map(|known| known.name).chain(["remote", LOCAL]).collect();
        let advice =
            if UNSUPPORTED.contains(&kind) { format!("\n\n{HOW_TO_MIGRATE}") } else { suggestion(kind, &names) };
        let detail = format!("Orogen has no backend named {kind:?}. It has {}.{advice}", names.join(", "));
        Diagnostic::error("Unsupported backend type", detail)
    })
}

/// How the names of the environment variables that a backend reads begin, apart from `TF_`.
pub fn variable_prefixes(kind: &str) -> &'static [&'static str] {
    match kind {
        "s3" => &["AWS_"],
        "azurerm" => &["ARM_", "AZURE"],
        "gcs" => &["GOOGLE_", "STORAGE_EMULATOR_HOST"],
        "pg" => &["PG"],
        "consul" => &["CONSUL_"],
        "kubernetes" => &["KUBE"],
        _ => &[],
    }
}

pub fn schema(kind: &str) -> Result<Block, Diagnostic> {
    if let Some(flavor) = Flavor::named(kind) {
        return Ok(flavor.schema());
    }
    match kind {
        LOCAL => Ok(Block::of(["path", "workspace_dir"].map(|name| (name, Attribute::optional(Type::String))))),
        _ => remote(kind).map(|kind| (kind.schema)()),
    }
}

/// The fields of an object that say something.
pub fn set_arguments(schema: &Block, config: &Value) -> BTreeMap<Str, Value> {
    let is_set = |(name, value): &&(Str, Value)| {
        !(value.is_null() || schema.blocks.contains_key(name) && value.len() == Some(0))
    };
    config.fields().unwrap_or_default().iter().filter(is_set).cloned().collect()
}

/// Converts an object to the schema's type, filling in what is absent and refusing what is unknown.
///
/// An error completes "The backend ...". `outer` is empty, or the path of a nested object and a dot.
pub fn conform(schema: &Block, given: &Value, outer: &str) -> Result<Value, String> {
    let mut arguments: BTreeMap<Str, Value> =
        schema.empty_value().fields().unwrap_or_default().iter().cloned().collect();
    for (name, value) in set_arguments(schema, given) {
        let path = format!("{outer}{name}");
        let object = |schema: &Block, value: &Value| match value.fields() {
            Some(_) => conform(schema, value, &format!("{path}.")),
            None => Err(format!("needs an object for the argument {path:?}.")),
        };
        let conformed = match (schema.attributes.get(&name), schema.blocks.get(&name)) {
            (Some(Attribute { nested: Some(nested), .. }), _) => {
                object(&Block::new(nested.attributes.clone(), BTreeMap::new()), &value)?
            }
            (Some(attribute), _) => {
                convert(&value, &attribute.ty).map_err(|cause| format!("cannot use the argument {path:?}: {cause}."))?
            }
            (None, Some(nested)) if nested.nesting == Nesting::Single => object(&nested.block, &value)?,
            (None, Some(nested)) => {
                let blocks = value.items().unwrap_or(std::slice::from_ref(&value)).iter();
                let blocks = blocks.map(|block| object(&nested.block, block)).collect::<Result<_, _>>()?;
                Value::list(nested.block.implied_type().clone(), blocks)
            }
            (None, None) => {
                return Err(format!("has no argument named {path:?}.{}", suggestion(&name, arguments.keys())));
            }
        };
        arguments.insert(name, conformed);
    }
    Ok(Value::object(arguments))
}

pub fn is_known_backend(kind: &str) -> bool {
    schema(kind).is_ok()
}

/// The error for a type that no peer has either.
pub fn unknown_backend(kind: &str) -> Option<Diagnostic> {
    schema(kind).err().filter(|_| !UNSUPPORTED.contains(&kind))
}
