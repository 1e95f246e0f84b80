//! A backend's type and arguments: from its block, from `-backend-config`, or from a value.

use orogen_config::{Module, TypedBody};
use orogen_expr::Scope;
use orogen_provider::{Attribute, Block};
use orogen_syntax::{Body, Diagnostic, Diagnostics, SourceFile};
use orogen_value::{Marks, Str, Type, Value};
use serde::{Deserialize, Serialize};

use super::kinds::{HOW_TO_MIGRATE, LOCAL, conform, schema, set_arguments};
use super::record::Record;
use crate::outcome::{Fallible, error};
use crate::ui::{Question, Ui};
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
            let detail =
                format!("Orogen does not run operations in HCP Terraform or keep state there.\n\n{HOW_TO_MIGRATE}");
            return Err(Diagnostic::error("The cloud block is not supported", detail).at(&cloud.header).into());
        }
        let Some(block) = &root.backend else { return Ok(None) };
        let schema = schema(&block.kind).map_err(|error| error.at(&block.header))?;
        let config = workdir.with_early_scope(root, |scope| evaluate(&block.body, &schema, scope))?;
        let settings = Settings::partial(&block.kind, &schema, &config).map_err(|error| error.at(&block.header))?;
        Ok(Some(settings))
    }

    /// Adds `-backend-config` arguments, each a file's name or `name=value`, and asks for what is still missing.
    /// An empty one discards those before it.
    pub(super) fn completed(&self, overrides: &[String], scope: &dyn Scope, ui: &Ui) -> Fallible<Settings> {
        let schema = schema(&self.kind)?;
        let mut arguments = set_arguments(&schema, &self.config);
        for text in overrides.rsplit(String::is_empty).next().unwrap_or_default() {
            match text.split_once('=') {
                Some((name, value)) => {
                    drop(arguments.insert(name.trim().into(), parse_argument(&schema, name.trim(), value)?))
                }
                None => {
                    arguments.extend(set_arguments(&schema, &evaluate(&parse_settings_file(text)?, &schema, scope)?))
                }
            }
        }
        // A mistyped name is reported before anything is asked.
        let given = Settings::partial(&self.kind, &schema, &Value::object(arguments.clone()))?;
        for name in given.missing(&schema) {
            let description = format!("The {:?} backend needs this argument.", self.kind);
            let Some(answer) = ui.ask(Question { title: name, description: &description, secret: false })? else {
                break;
            };
            arguments.insert(name.clone(), Value::string(answer));
        }
        Settings::from_value(&self.kind, &Value::object(arguments))
    }

    /// Checks an object of arguments against the type's schema, and fills in the absent ones.
    pub fn from_value(kind: &str, given: &Value) -> Fallible<Settings> {
        let schema = schema(kind)?;
        let settings = Settings::partial(kind, &schema, given)?;
        match settings.missing(&schema).first() {
            Some(name) => Err(invalid(kind, &format!("needs the argument {name:?}.")).into()),
            None => Ok(settings),
        }
    }

    fn partial(kind: &str, schema: &Block, given: &Value) -> Result<Settings, Diagnostic> {
        Ok(Settings {
            kind: kind.into(),
            config: conform(schema, given, "").map_err(|problem| invalid(kind, &problem))?,
        })
    }

    /// The required arguments that are not set.
    fn missing<'a>(&self, schema: &'a Block) -> Vec<&'a Str> {
        let required = schema.attributes.iter().filter(|(_, attribute)| attribute.required).map(|(name, _)| name);
        required.filter(|name| self.config.get(name).is_none_or(Value::is_null)).collect()
    }
}

fn invalid(kind: &str, problem: &str) -> Diagnostic {
    Diagnostic::error("Invalid backend configuration", format!("The {kind:?} backend {problem}"))
}

pub(super) const CHOICE: &str =
    "Run \"init -migrate-state\" to move the state to its new place, or \"init -reconfigure\" to leave it.";

/// Leaves required arguments and nested objects to be checked later.
/// A faulty line is not shown, since it may hold a credential.
fn evaluate(body: &Body, schema: &Block, scope: &dyn Scope) -> Fallible<Value> {
    let loosened = |(name, attribute): (&Str, &Attribute)| {
        (
            name.clone(),
            Attribute::optional(if attribute.nested.is_some() { Type::Dynamic } else { attribute.ty.clone() }),
        )
    };
    let partial = Block::new(schema.attributes.iter().map(loosened).collect(), schema.blocks.clone());
    let (typed, diagnostics) = TypedBody::resolve(body, &partial);
    let config = diagnostics.into_result(typed).and_then(|typed| typed.evaluate(&partial, scope)).map_err(unquoted)?;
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
            value.map_err(unquoted)
        }
    }
}

fn parse_settings_file(name: &str) -> Fallible<Body> {
    let file = SourceFile::new(name, read_text(name.as_ref())?);
    let (body, diagnostics) =
        if name.ends_with(".json") { orogen_syntax::parse_json_file(&file) } else { orogen_syntax::parse_file(&file) };
    diagnostics.into_result(body).map_err(unquoted)
}

fn unquoted(errors: Diagnostics) -> Diagnostics {
    errors.into_iter().map(Diagnostic::without_source).collect()
}
