//! A backend's type and arguments: from its block, from `-backend-config`, or from a value.

use std::collections::BTreeMap;

use orogen_config::{Module, TypedBody};
use orogen_expr::Scope;
use orogen_provider::{Attribute, Block};
use orogen_syntax::{Body, Diagnostic, Diagnostics, SourceFile, suggestion};
use orogen_value::{Marks, Str, Type, Value, convert};
use serde::{Deserialize, Serialize};

use super::record::Record;
use super::{LOCAL, schema};
use crate::outcome::{Fallible, error};
use crate::workdir::{Workdir, read_text};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub kind: Str,
    /// An object with every argument of the type's schema, known and unmarked.
    pub config: Value,
}

impl Settings {
    /// Where the state is when no backend is declared.
    pub fn implicit() -> Fallible<Settings> {
        Ok(Settings { kind: LOCAL.into(), config: schema(LOCAL)?.empty_value() })
    }

    /// What `init` recorded in this directory, if anything.
    pub fn initialised() -> Fallible<Option<Settings>> {
        Record::read()?.map(|record| record.settings()).transpose()
    }

    /// The recorded settings, provided that the configuration still agrees with them.
    pub fn current(workdir: &Workdir) -> Fallible<Settings> {
        let reason = match (Settings::declared(workdir, &*workdir.root_module()?)?, Record::read()?) {
            (None, None) => return Settings::implicit(),
            (Some(declared), Some(record)) if record.came_from(&declared) => return record.settings(),
            (Some(declared), None) => {
                format!("The {:?} backend has not been set up here. Run \"init\".", declared.kind)
            }
            (None, Some(record)) => format!("The {:?} backend is no longer declared. {CHOICE}", record.kind),
            (Some(_), Some(_)) => format!("The backend block has changed. {CHOICE}"),
        };
        Err(error("Backend initialization required, please run \"init\"", reason))
    }

    /// The `backend` block alone. It may leave required arguments to `-backend-config`.
    pub(super) fn declared(workdir: &Workdir, root: &Module) -> Fallible<Option<Settings>> {
        if let Some(cloud) = &root.cloud {
            let detail = "Orogen does not run operations in HCP Terraform. Keep the state in a backend instead.";
            return Err(Diagnostic::error("The cloud block is not supported", detail).at(&cloud.header).into());
        }
        let Some(block) = &root.backend else { return Ok(None) };
        let schema = schema(&block.kind).map_err(|error| error.at(&block.header))?;
        let config = workdir.with_early_scope(root, |scope| evaluate(&block.body, &schema, scope))?;
        Ok(Some(Settings { kind: block.kind.clone(), config }))
    }

    /// Adds `-backend-config` arguments, each a file's name or `name=value`. An empty one discards those before it.
    pub(super) fn overridden(&self, overrides: &[String], scope: &dyn Scope) -> Fallible<Settings> {
        let schema = schema(&self.kind)?;
        let mut arguments = set_arguments(&self.config);
        for text in overrides.rsplit(String::is_empty).next().unwrap_or_default() {
            match text.split_once('=') {
                Some((name, value)) => {
                    drop(arguments.insert(name.trim().into(), parse_argument(&schema, name.trim(), value)?))
                }
                None => arguments.extend(set_arguments(&evaluate(&parse_settings_file(text)?, &schema, scope)?)),
            }
        }
        Settings::from_value(&self.kind, &Value::object(arguments))
    }

    /// Checks an object of arguments against the type's schema, and fills in the absent ones.
    pub fn from_value(kind: &str, given: &Value) -> Fallible<Settings> {
        let schema = schema(kind)?;
        let invalid = |detail| error("Invalid backend configuration", detail);
        let mut arguments: BTreeMap<Str, Value> =
            schema.empty_value().fields().unwrap_or_default().iter().cloned().collect();
        for (name, value) in set_arguments(given) {
            let Some(slot) = arguments.get_mut(&name) else {
                let hint = suggestion(&name, schema.attributes.keys());
                return Err(invalid(format!("The {kind:?} backend has no argument named {name:?}.{hint}")));
            };
            *slot = convert(&value, &slot.ty())
                .map_err(|cause| invalid(format!("The argument {name:?} is unsuitable: {cause}.")))?;
        }
        match schema.attributes.iter().find(|(name, attribute)| attribute.required && arguments[*name].is_null()) {
            Some((name, _)) => Err(invalid(format!("The {kind:?} backend needs the argument {name:?}."))),
            None => Ok(Settings { kind: kind.into(), config: Value::object(arguments) }),
        }
    }
}

pub(super) const CHOICE: &str =
    "Run \"init -migrate-state\" to move the state to its new place, or \"init -reconfigure\" to leave it.";

fn set_arguments(config: &Value) -> BTreeMap<Str, Value> {
    config.fields().unwrap_or_default().iter().filter(|(_, value)| !value.is_null()).cloned().collect()
}

fn evaluate(body: &Body, schema: &Block, scope: &dyn Scope) -> Fallible<Value> {
    let optional = |(name, attribute): (&Str, &Attribute)| {
        (name.clone(), Attribute { required: false, optional: true, ..attribute.clone() })
    };
    let partial = Block::new(schema.attributes.iter().map(optional).collect(), schema.blocks.clone());
    let (typed, diagnostics) = TypedBody::resolve(body, &partial);
    let config = diagnostics.into_result(typed)?.evaluate(&partial, scope)?;
    if config.is_wholly_known() && config.deep_marks() == Marks::NONE {
        return Ok(config);
    }
    let detail =
        "A backend's arguments are stored in the working directory, so none may be sensitive, ephemeral or unknown.";
    Err(Diagnostic::error("Invalid backend configuration", detail).at(body.span()).without_source().into())
}

/// Text stays text for a primitive argument, and is an expression for any other.
fn parse_argument(schema: &Block, name: &str, text: &str) -> Fallible<Value> {
    match schema.attributes.get(name).map(|attribute| &attribute.ty) {
        None | Some(Type::String | Type::Number | Type::Bool) => Ok(Value::string(text)),
        Some(_) => {
            let source = SourceFile::new(format!("-backend-config={name}"), text);
            let value = orogen_syntax::parse_expression(&source).and_then(|expr| orogen_expr::evaluate_constant(&expr));
            value.map_err(|errors| errors.into_iter().map(Diagnostic::without_source).collect::<Diagnostics>())
        }
    }
}

fn parse_settings_file(name: &str) -> Fallible<Body> {
    let file = SourceFile::new(name, read_text(name.as_ref())?);
    let (body, diagnostics) =
        if name.ends_with(".json") { orogen_syntax::parse_json_file(&file) } else { orogen_syntax::parse_file(&file) };
    diagnostics.into_result(body)
}
