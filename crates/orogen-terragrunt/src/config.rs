//! A configuration whose expressions have been evaluated. Any value may still be unknown.

use std::collections::BTreeMap;

use orogen_syntax::{Diagnostic, Span};
use orogen_value::{Marks, Str, Type, Value, convert};

use crate::Result;
use crate::file::{ATTRIBUTES, NESTED_KINDS, arguments_of};

const NOT_KNOWN_YET: &str = "Value is not known early enough";

/// Whether the error would not arise if the outputs of the dependencies were known.
pub fn is_not_known_yet(error: &Diagnostic) -> bool {
    error.summary == NOT_KNOWN_YET
}

#[derive(Clone)]
pub struct Config {
    /// The attributes outside any block.
    pub top: Section,
    pub sections: Vec<Section>,
    pub locals: Value,
    /// Where each input is written, as far as that is known.
    pub input_spans: BTreeMap<Str, Span>,
}

/// A block.
#[derive(Clone)]
pub struct Section {
    pub kind: Str,
    pub label: Str,
    pub header: Span,
    /// A null counts as unset, and is left out.
    pub settings: BTreeMap<Str, Setting>,
}

#[derive(Clone)]
pub struct Setting {
    pub value: Value,
    pub span: Span,
}

impl Config {
    pub fn sections_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Section> {
        self.sections.iter().filter(move |section| section.kind == kind)
    }

    pub fn section<'a>(&'a self, kind: &'a str) -> Option<&'a Section> {
        self.sections_of(kind).next()
    }

    /// As `read_terragrunt_config` and an exposed include give it. `outputs` are by the name of the dependency.
    pub fn to_value(&self, outputs: &BTreeMap<Str, Value>) -> Value {
        let mut fields: BTreeMap<Str, Value> = BTreeMap::new();
        for name in ATTRIBUTES {
            let is_text = !matches!(name, "prevent_destroy" | "iam_assume_role_duration");
            fields.insert(name.into(), if is_text { Value::string("") } else { null() });
        }
        fields.extend([("inputs".into(), null()), ("dependencies".into(), null())]);
        fields.extend(self.top.settings.iter().map(|(name, setting)| (name.clone(), setting.value.clone())));
        fields.insert("locals".into(), self.locals.clone());
        for kind in ["dependencies", "exclude", "remote_state", "terraform"] {
            let Some(section) = self.section(kind) else { continue };
            let mut own = section.fields();
            if kind == "terraform" {
                own.extend(NESTED_KINDS.map(|nested| (nested.into(), self.by_label(nested, outputs))));
            }
            fields.insert(kind.into(), Value::object(own));
        }
        for kind in ["dependency", "feature", "generate"] {
            fields.insert(kind.into(), self.by_label(kind, outputs));
        }
        Value::object(fields)
    }

    fn by_label(&self, kind: &str, outputs: &BTreeMap<Str, Value>) -> Value {
        let entry = |section: &Section| {
            let mut fields = section.fields();
            if kind != "generate" {
                fields.insert("name".into(), Value::string(section.label.clone()));
            }
            if kind == "dependency" {
                let skip = fields.remove("skip_outputs").unwrap_or_else(null);
                let outputs = outputs.get(&section.label).cloned().unwrap_or_else(null);
                fields.extend([("skip".into(), skip), ("inputs".into(), null()), ("outputs".into(), outputs)]);
            }
            (section.label.clone(), Value::object(fields))
        };
        Value::object(self.sections_of(kind).map(entry))
    }
}

fn null() -> Value {
    Value::null(Type::Dynamic)
}

impl Section {
    pub fn value(&self, name: &str) -> Option<&Value> {
        self.settings.get(name).map(|setting| &setting.value)
    }

    pub fn span(&self, name: &str) -> &Span {
        self.settings.get(name).map_or(&self.header, |setting| &setting.span)
    }

    /// A setting that may be secret, and must be known.
    pub fn known(&self, name: &str, ty: &Type) -> Result<Option<Value>> {
        let Some(value) = self.value(name) else { return Ok(None) };
        if !value.is_wholly_known() {
            let detail = format!(
                "{} rests on an output that a dependency does not have yet, and only inputs can wait for an apply. \
                 Apply that dependency first, with -root, or hand the value to the module through inputs.",
                self.describe(name)
            );
            return Err(Diagnostic::error(NOT_KNOWN_YET, detail).at(self.span(name)));
        }
        match convert(value, ty) {
            Ok(converted) => Ok(Some(converted)),
            Err(cause) => Err(self.invalid(name, &format!("has the wrong type: {}", cause.message))),
        }
    }

    /// A setting that ends up in a file or in messages.
    pub fn public(&self, name: &str, ty: &Type) -> Result<Option<Value>> {
        if self.value(name).is_some_and(|value| value.deep_marks().intersects(Marks::HIDDEN)) {
            let detail = format!(
                "{} holds a sensitive value, which could not be kept out of plans and errors from there. Hand it to \
                 the module through inputs.",
                self.describe(name)
            );
            return Err(Diagnostic::error("Sensitive value not allowed", detail).at(self.span(name)).without_source());
        }
        self.known(name, ty)
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        Ok(self.public(name, &Type::String)?.and_then(|value| value.as_str().map(str::to_owned)))
    }

    /// The same where an empty string counts as unset.
    pub fn word(&self, name: &str) -> Result<Option<String>> {
        Ok(self.text(name)?.filter(|text| !text.is_empty()))
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        Ok(self.known(name, &Type::Bool)?.and_then(|value| value.as_bool()))
    }

    pub fn is_on(&self, name: &str) -> Result<bool> {
        Ok(self.flag(name)? == Some(true))
    }

    /// Empty if it is unset.
    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        match self.public(name, &Type::list(Type::String))? {
            Some(list) => self.strings_in(name, &list),
            None => Ok(Vec::new()),
        }
    }

    pub fn strings_in(&self, name: &str, list: &Value) -> Result<Vec<String>> {
        let strings = list.children().map(|item| item.as_str().map(str::to_owned)).collect::<Option<_>>();
        strings.ok_or_else(|| self.invalid(name, "holds a null"))
    }

    /// The entries of a setting that is an object.
    pub fn entries(&self, name: &str) -> Result<BTreeMap<Str, Value>> {
        let Some(value) = self.public(name, &Type::Dynamic)? else { return Ok(BTreeMap::new()) };
        let fields = value.fields().ok_or_else(|| self.invalid(name, "must be an object"))?;
        Ok(fields.iter().cloned().collect())
    }

    pub fn names_command(&self, command: &str) -> Result<bool> {
        Ok(self.texts("commands")?.iter().any(|named| named == command))
    }

    /// `problem` follows the setting's name in a sentence.
    pub fn invalid(&self, name: &str, problem: &str) -> Diagnostic {
        let error = Diagnostic::error("Invalid value", format!("{} {problem}.", self.describe(name)));
        // A backend's settings may hold credentials.
        Diagnostic { hide_source: self.kind == "remote_state", ..error.at(self.span(name)) }
    }

    fn describe(&self, name: &str) -> String {
        match (self.kind.as_str(), self.label.as_str()) {
            ("", _) => format!("The attribute {name}"),
            (kind, "") => format!("The argument {name} of {kind}"),
            (kind, label) => format!("The argument {name} of {kind} {label:?}"),
        }
    }

    /// Every argument that the block may have.
    fn fields(&self) -> BTreeMap<Str, Value> {
        let default = |name: &str| match (self.kind.as_str(), name) {
            (_, "comment_prefix") => Value::string("# "),
            (_, "if_disabled") => Value::string("skip"),
            ("generate", "disable" | "disable_signature")
            | ("remote_state", "disable_init" | "disable_dependency_optimization")
            | ("exclude", _) => Value::bool(false),
            _ => null(),
        };
        let (required, optional) = arguments_of(&self.kind);
        // Terragrunt shows `mutable` only where it is set.
        let names = required.iter().chain(optional).filter(|name| **name != "mutable" || self.value(name).is_some());
        names.map(|&name| (name.into(), self.value(name).cloned().unwrap_or_else(|| default(name)))).collect()
    }
}
