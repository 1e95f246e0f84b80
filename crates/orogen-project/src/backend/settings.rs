//! A backend's type and arguments: from its block, from `-backend-config`, or from a value.

use orogen_config::{Module, TypedBody};
use orogen_expr::Scope;
use orogen_host::Env;
use orogen_plan::BackendSettings;
use orogen_provider::{Attribute, Block};
use orogen_syntax::{Body, Diagnostic, Diagnostics, SourceFile};
use orogen_value::{Marks, Str, Type, Value};

use super::kinds::{CLOUD, LOCAL, conform, schema, set_arguments};
use crate::error::Fallible;
use crate::frontend::{Frontend, Question};
use crate::layout::read_bytes;

#[derive(Clone, PartialEq)]
pub struct Settings {
    pub kind: Str,
    /// An object with every argument of the type's schema, known and unmarked.
    pub config: Value,
}

impl From<Settings> for BackendSettings {
    fn from(Settings { kind, config }: Settings) -> Self {
        Self { kind, config }
    }
}

impl From<BackendSettings> for Settings {
    fn from(BackendSettings { kind, config }: BackendSettings) -> Self {
        Self { kind, config }
    }
}

impl Settings {
    /// Where the state is when no backend is declared.
    pub fn implicit() -> Fallible<Settings> {
        Ok(Settings { kind: LOCAL.into(), config: schema(LOCAL)?.empty_value() })
    }

    /// The `backend` or `cloud` block alone. It may leave required arguments to `-backend-config`.
    pub fn declared(root: &Module, scope: &dyn Scope) -> Fallible<Option<Settings>> {
        let (kind, header, body) = match (&root.cloud, &root.backend) {
            (Some(cloud), _) => (CLOUD, &cloud.header, &cloud.body),
            (None, Some(block)) if block.kind == CLOUD => {
                let detail = "Write a cloud block, with no label, in place of this one.";
                return Err(Diagnostic::error("Unsupported backend type", detail).at(&block.header).into());
            }
            (None, Some(block)) => (block.kind.as_str(), &block.header, &block.body),
            (None, None) => return Ok(None),
        };
        let schema = schema(kind).map_err(|error| error.at(header))?;
        let config = evaluate(body, &schema, scope)?;
        let settings = Settings::partial(kind, &schema, &config).map_err(|error| error.at(header))?;
        Ok(Some(settings))
    }

    /// Adds `-backend-config` arguments, each a file's name or `name=value`, and asks for what is still missing.
    /// An empty one discards those before it.
    pub fn completed(&self, overrides: &[String], scope: &dyn Scope, frontend: &dyn Frontend) -> Fallible<Settings> {
        let env = scope.environment().files.env();
        let schema = schema(&self.kind)?;
        let mut arguments = set_arguments(&schema, &self.config);
        for text in overrides.rsplit(String::is_empty).next().unwrap_or_default() {
            if let Some((name, value)) = text.split_once('=') {
                arguments.insert(name.trim().into(), parse_argument(&schema, name.trim(), value)?);
            } else {
                let in_file = evaluate(&parse_settings_file(env, text)?, &schema, scope)?;
                arguments.extend(set_arguments(&schema, &in_file));
            }
        }
        // A mistyped name is reported before anything is asked.
        let given = Settings::partial(&self.kind, &schema, &Value::object(arguments.clone()))?;
        for name in given.missing(&schema) {
            let description = format!("The {:?} backend needs this argument.", self.kind);
            let Some(answer) = frontend.ask(Question { title: name, description: &description, secret: false })? else {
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

fn parse_settings_file(env: &Env, name: &str) -> Fallible<Body> {
    let file = SourceFile::decode(name, &read_bytes(env, name.as_ref())?)?;
    let (body, diagnostics) =
        if name.ends_with(".json") { orogen_syntax::parse_json_file(&file) } else { orogen_syntax::parse_file(&file) };
    diagnostics.into_result(body).map_err(unquoted)
}

fn unquoted(errors: Diagnostics) -> Diagnostics {
    errors.into_iter().map(Diagnostic::without_source).collect()
}
