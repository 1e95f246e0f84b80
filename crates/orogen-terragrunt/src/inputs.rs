//! Inputs, as a module gets them: Terragrunt writes each into a `TF_VAR_` variable, where it loses its type.

use std::collections::BTreeMap;

use foldhash::HashMap;
use orogen_expr::evaluate_constant;
use orogen_syntax::{SourceFile, Span, parse_expression};
use orogen_value::{Kind, Marks, Str, Type, Value, json};

use crate::unit::{Unit, span_from};

#[derive(Default)]
pub struct Inputs {
    /// Without those that are null, which Terragrunt does not pass.
    pub named: BTreeMap<Str, Input>,
    /// Set if it is not known yet which inputs there are. It stands for any of them.
    pub unnamed: Option<Input>,
}

pub struct Input {
    /// As it was evaluated.
    pub value: Value,
    pub span: Span,
}

impl Unit {
    pub fn inputs(&self) -> Inputs {
        let Some(setting) = self.config.top.settings.get("inputs") else { return Inputs::default() };
        let mut renamed = HashMap::default();
        let mut shown = |span: &Span| {
            let file = renamed.entry(span.file.name.clone()).or_insert_with(|| span_from(self.env.dir(), span).file);
            Span::new(file, span.start, span.end)
        };
        let Some(fields) = setting.value.fields() else {
            let value = Value::dynamic().into_marked(setting.value.marks());
            return Inputs { named: BTreeMap::new(), unnamed: Some(Input { value, span: shown(&setting.span) }) };
        };
        let mut named = BTreeMap::new();
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            let span = shown(self.config.input_spans.get(name).unwrap_or(&setting.span));
            named.insert(name.clone(), Input { value: value.marked(setting.value.marks()), span });
        }
        Inputs { named, unnamed: None }
    }
}

impl Inputs {
    /// The environment variables for those that are known.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        let known = self.named.iter().filter(|(_, input)| input.value.is_wholly_known());
        let all = known.map(|(name, input)| (format!("TF_VAR_{name}"), text_of(&input.value)));
        all.filter(|(name, text)| !name.contains(['=', '\0']) && !text.contains('\0'))
    }

    pub fn hold_secrets(&self) -> bool {
        self.named.values().any(|input| is_secret(&input.value))
    }
}

impl Input {
    /// What a variable with a primitive type, or with none, is given.
    pub fn as_text(&self) -> Value {
        let value = &self.value;
        let text = match value.type_ref() {
            _ if value.is_wholly_known() => Value::string(text_of(value)),
            // A null would leave the variable its default, which may be of any type.
            _ if value.may_be_null() => Value::dynamic(),
            Type::String => value.unmarked(),
            _ => Value::unknown_not_null(Type::String),
        };
        concealed_like(value, text)
    }

    /// What any other variable is given. `None` if the text is no constant expression.
    pub fn as_expression(&self) -> Option<Value> {
        let value = &self.value;
        match value.as_str() {
            Some(text) => Some(concealed_like(value, parse(text)?)),
            None if value.may_be_null() || *value.type_ref() == Type::String => {
                Some(concealed_like(value, Value::dynamic()))
            }
            None => through_json(value),
        }
    }
}

fn is_secret(value: &Value) -> bool {
    value.deep_marks().intersects(Marks::HIDDEN)
}

/// The variable loses the mark that would refuse some uses, and people still do not see it.
fn concealed_like(original: &Value, value: Value) -> Value {
    if is_secret(original) { value.into_marked(Marks::CONCEALED) } else { value }
}

fn parse(text: &str) -> Option<Value> {
    evaluate_constant(&parse_expression(&SourceFile::new("", text)).ok()?).ok()
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| json_of(value), str::to_owned)
}

fn json_of(value: &Value) -> String {
    let escaped = value.unmarked_deep().transform(|_, part| match part.as_str() {
        // Terragrunt takes `$${` as escaped already.
        Some(text) if text.contains("${") => Value::string(text.replace("$${", "${").replace("${", "$${")),
        _ => part,
    });
    let mut bytes = Vec::new();
    json::write_plain(&mut bytes, &escaped);
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The value after it is written as JSON and read as an expression, with its unknown and secret parts in place.
fn through_json(value: &Value) -> Option<Value> {
    let bare = value.unmarked();
    let read = match bare.kind() {
        _ if bare.is_wholly_known() && !is_secret(&bare) => parse(&json_of(&bare))?,
        Kind::Unknown(unknown) if unknown.ty.is_primitive() => bare.clone(),
        Kind::List(items) | Kind::Tuple(items) => Value::tuple(items.iter().map(through_json).collect::<Option<_>>()?),
        Kind::Map(fields) | Kind::Object(fields) => {
            let entry = |(name, field): &(Str, Value)| Some((name.clone(), through_json(field)?));
            Value::object(fields.iter().map(entry).collect::<Option<Vec<_>>>()?)
        }
        Kind::Set(items) if items.len() == 1 => Value::tuple(vec![through_json(&items[0])?]),
        // Neither the order of a set is known, nor the type that a collection will be read with.
        _ => Value::dynamic(),
    };
    Some(if value.marks().intersects(Marks::HIDDEN) { read.into_marked(Marks::CONCEALED) } else { read })
}
