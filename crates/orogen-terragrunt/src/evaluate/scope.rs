//! The names that an expression can use: `local`, `include`, `dependency`, `feature` and `values`.

use orogen_expr::{CallError, Environment, Scope, evaluate_constant};
use orogen_syntax::{Call, Diagnostic, Step, Traversal, suggestion};
use orogen_value::{Str, Type, Value, convert};

use super::functions::{self, Invocation};
use super::reading::{OWN, Reading};
use crate::Result;
use crate::file::{first_error, parse};

const ROOT_NAMES: [&str; 5] = ["dependency", "feature", "include", "local", "values"];
const VALUES_FILE: &str = "terragrunt.values.hcl";

/// A value, and how many steps of the traversal it stands for.
type Found = (Value, usize);

pub struct FileScope<'a> {
    pub reading: &'a Reading<'a>,
    pub part: usize,
}

impl<'a> FileScope<'a> {
    pub fn new(reading: &'a Reading<'a>, part: usize) -> Self {
        FileScope { reading, part }
    }

    /// `first` is the step that names the local value. One that does not exist is left to `try`.
    fn local(&self, part: usize, traversal: &Traversal, first: usize) -> Result<Found> {
        let file = &self.reading.parts[part].file;
        let Some(name) = key(traversal, first) else { return Ok((self.reading.locals(part)?, first)) };
        match file.local(&name) {
            Some(local) => Ok((self.reading.value(part, local)?, first + 1)),
            None => Ok((placeholders(file.locals.iter().map(|local| local.name.clone())), first)),
        }
    }

    fn include(&self, traversal: &Traversal) -> Result<Found> {
        let parts = self.reading.parts.iter().enumerate();
        let exposed: Vec<_> = parts.filter(|(_, part)| part.is_exposed && self.part == OWN).collect();
        let label = key(traversal, 0);
        let (part, first) = match exposed[..] {
            [] => {
                let detail = "Only the including file sees an included one, and only with expose = true.";
                return Err(Diagnostic::error("No include is exposed", detail));
            }
            [(only, part)] if part.label.is_empty() && self.reading.parts.len() == 2 => (only, 0),
            _ if label.is_none() => {
                let all = exposed.iter().map(|(at, part)| Ok((part.label.clone(), self.reading.exposed(*at)?)));
                return Ok((Value::object(all.collect::<Result<Vec<_>>>()?), 0));
            }
            _ => match exposed.iter().find(|(_, part)| Some(&part.label) == label.as_ref()) {
                Some((position, _)) => (*position, 1),
                None => return Ok((placeholders(exposed.iter().map(|(_, part)| part.label.clone())), 0)),
            },
        };
        // The rest of that file may need a dependency whose path needs its local values.
        if key(traversal, first).is_some_and(|name| name == "locals") {
            return self.local(part, traversal, first + 1);
        }
        Ok((self.reading.exposed(part)?, first))
    }

    fn dependency(&self, traversal: &Traversal) -> Result<Found> {
        let wanted = key(traversal, 2).filter(|_| key(traversal, 1).is_some_and(|name| name == "outputs"));
        let outputs = |label: &Str, wanted| -> Result<Option<Value>> {
            let Some(section) = self.reading.dependency(self.part, label)? else { return Ok(None) };
            let outputs = self.reading.outputs(&section, wanted)?;
            Ok(Some(Value::object(outputs.map(|outputs| ("outputs".into(), outputs)))))
        };
        self.by_label("dependency", traversal, &|label, is_alone| outputs(label, wanted.as_ref().filter(|_| is_alone)))
    }

    fn feature(&self, traversal: &Traversal) -> Result<Found> {
        self.by_label("feature", traversal, &|label, _| {
            let value = self.feature_value(label)?;
            Ok(value
                .map(|value| Value::object([("name".into(), Value::string(label.clone())), ("value".into(), value)])))
        })
    }

    /// An included file sees its own default before that of the unit.
    fn feature_value(&self, label: &str) -> Result<Option<Value>> {
        let section = match self.reading.parts[self.part].file.block("feature", label) {
            Some(block) if self.part != OWN => Some(self.reading.section(self.part, block)?),
            _ => self.reading.merged_section("feature", label, |_| true)?,
        };
        let null = Value::null(Type::Dynamic);
        let default = section.map(|section| section.value("default").cloned().unwrap_or(null));
        let pairs = self.reading.run.env.var("TG_FEATURE").unwrap_or_default().split(',');
        let given = pairs.filter_map(|pair| pair.split_once('=')).rfind(|(name, _)| name.trim() == label);
        let Some((_, text)) = given else { return Ok(default) };
        let ty = default.map(|default| default.ty()).filter(Type::is_primitive).unwrap_or(Type::String);
        let invalid = |_| {
            let detail = format!("TG_FEATURE must set {label} to {}, as its default is.", ty.with_article());
            Diagnostic::error("Invalid feature flag", detail)
        };
        convert(&Value::string(text.trim()), &ty).map(Some).map_err(invalid)
    }

    /// `value` is told whether its block is the only one that the traversal reads.
    fn by_label(
        &self,
        kind: &str,
        traversal: &Traversal,
        value: &dyn Fn(&Str, bool) -> Result<Option<Value>>,
    ) -> Result<Found> {
        if let Some(label) = key(traversal, 0) {
            return Ok(match value(&label, true)? {
                Some(value) => (value, 1),
                None => (placeholders(self.reading.labels(kind).into_iter().filter(|other| *other != label)), 0),
            });
        }
        let mut all = Vec::new();
        for label in self.reading.labels(kind) {
            all.extend(value(&label, false)?.map(|value| (label, value)));
        }
        Ok((Value::object(all), 0))
    }

    /// `None` without the file.
    fn values(&self) -> Result<Option<Value>> {
        let path = self.reading.dir.join(VALUES_FILE);
        if self.reading.run.exists(&path) { constants_in(&path).map(Some) } else { Ok(None) }
    }
}

impl Scope for FileScope<'_> {
    fn lookup(&self, traversal: &Traversal) -> Result<Found> {
        match traversal.root.as_str() {
            "local" => self.local(self.part, traversal, 0),
            "include" => self.include(traversal),
            "dependency" => self.dependency(traversal),
            "feature" => self.feature(traversal),
            "values" => Ok((self.values()?.unwrap_or_else(|| Value::object([])), 0)),
            other => {
                let detail = format!("There is no variable named {other:?}.{}", suggestion(other, ROOT_NAMES));
                Err(Diagnostic::error("Unknown variable", detail))
            }
        }
    }

    fn environment(&self) -> &Environment {
        &self.reading.parts[self.part].environment
    }

    fn has_function(&self, name: &str) -> bool {
        functions::find(name).is_some()
    }

    fn call_function(&self, call: &Call, args: &[Value], is_secret: bool) -> std::result::Result<Value, CallError> {
        functions::call(&Invocation { scope: self, call, args, is_secret })
    }
}

/// The name at a step, however it is written.
fn key(traversal: &Traversal, step: usize) -> Option<Str> {
    match traversal.steps.get(step)? {
        Step::Attr(name, _) => Some(name.clone()),
        Step::Index(key, _) => key.as_string().cloned(),
    }
}

/// An object that lacks the name that is asked for, so that the error lists these.
fn placeholders(names: impl Iterator<Item = Str>) -> Value {
    Value::object(names.map(|name| (name, Value::dynamic())))
}

/// The attributes of a file such as a variable file, whose lines may hold secrets.
pub fn constants_in(path: &std::path::Path) -> Result<Value> {
    let read = || {
        let (attributes, diagnostics) = parse(path)?.just_attributes();
        first_error(diagnostics)?;
        let mut fields = Vec::new();
        for attribute in attributes {
            match evaluate_constant(&attribute.expr) {
                Ok(value) => fields.push((attribute.name, value)),
                Err(errors) => first_error(errors)?,
            }
        }
        Ok(Value::object(fields))
    };
    read().map_err(|error: Diagnostic| match error.span {
        Some(span) => {
            let detail = "The file must hold lines of the form NAME = VALUE, with constant values.";
            Diagnostic::error(error.summary, detail).at(&span).without_source()
        }
        None => error,
    })
}
