//! `count`, `for_each` and `enabled`: from an expression to a block's instances.

use std::rc::Rc;

use orogen_addr::InstanceKey;
use orogen_config::{ModuleId, Repetition};
use orogen_syntax::{Diagnostic, Diagnostics, Expr};
use orogen_value::{Kind, Marks, Type, Value, convert};

use super::{Evaluation, Frame, Instances, Shape};
use crate::program::NodeId;
use crate::walk::{Failed, Outcome};

pub const MAX_INSTANCES_PER_BLOCK: usize = 1_000_000;
/// Bounds what nested modules can multiply to.
const MAX_INSTANCES: usize = 2_000_000;

/// Gives `None` for instances that are not known yet. An error continues "The value of count ...".
type Reader = fn(&Value) -> Result<Option<Instances>, String>;

pub enum Expanded<'a> {
    Known(Instances),
    /// The argument's name and its expression.
    Unknown(&'static str, &'a Expr),
}

impl Evaluation<'_> {
    pub fn expand<'a>(&self, frame: &Rc<Frame>, repetition: &'a Repetition) -> Result<Expanded<'a>, Diagnostics> {
        if self.overridden_outputs(frame).is_some() {
            return Ok(Expanded::Known(Instances::new(repetition.into(), Vec::new(), Vec::new())));
        }
        let (argument, expr, read): (_, _, Reader) = match repetition {
            Repetition::Single => return Ok(Expanded::Known(single(true))),
            Repetition::Count(expr) => ("count", expr, count),
            Repetition::ForEach(expr) => ("for_each", expr, for_each),
            Repetition::Enabled(expr) => ("enabled", expr, enabled),
        };
        let value = orogen_expr::evaluate(expr, &self.module_scope(frame))?;
        let invalid = |problem: String| {
            Diagnostic::error(format!("Invalid {argument} argument"), format!("The value of {argument} {problem}."))
                .at(expr.span())
        };
        if value.marks().contains(Marks::EPHEMERAL) {
            return Err(
                invalid("is ephemeral, and the instances that it decides must last from plan to apply".into()).into()
            );
        }
        if value.is_null() {
            return Err(invalid("is null".into()).into());
        }
        let Some(instances) = read(&value).map_err(invalid)? else { return Ok(Expanded::Unknown(argument, expr)) };
        self.instances_made.set(self.instances_made.get() + instances.keys.len());
        if self.instances_made.get() > MAX_INSTANCES {
            self.run.halt();
            return Err(
                invalid(format!("takes the configuration past the limit of {MAX_INSTANCES} instances in all")).into()
            );
        }
        Ok(Expanded::Known(instances))
    }

    /// Expands a block whose instances must be known.
    pub fn expand_known(&self, frame: &Rc<Frame>, repetition: &Repetition) -> Outcome<Instances> {
        match self.run.check(self.expand(frame, repetition))? {
            Expanded::Known(instances) => Ok(instances),
            Expanded::Unknown(argument, expr) => Err(self.refuse_unknown(argument, expr)),
        }
    }

    /// Makes a module instance for each instance of a call.
    pub fn add_frames(&self, frame: &Frame, node: NodeId, child: ModuleId, instances: Instances) {
        instances.keys.iter().for_each(|key| self.add_frame(child, Some(frame.id), key.clone()));
        frame.set_instances(node, instances);
    }

    pub fn refuse_unknown(&self, argument: &str, expr: &Expr) -> Failed {
        let what =
            if argument == "for_each" { "keys of for_each depend" } else { &format!("value of {argument} depends") };
        let detail = format!(
            "The {what} on something that is known only after apply, so the instances cannot be planned.\n\n\
             Use -allow-deferral to apply the rest first and come back to this block, or derive {argument} \
             from values that are known in advance."
        );
        self.run.fail(Diagnostic::error(format!("Invalid {argument} argument"), detail).at(expr.span()))
    }
}

fn single(exists: bool) -> Instances {
    Instances::new(Shape::Single, exists.then_some(InstanceKey::None).into_iter().collect(), Vec::new())
}

fn within_limit(instances: usize) -> Result<(), String> {
    match instances <= MAX_INSTANCES_PER_BLOCK {
        true => Ok(()),
        false => Err(format!("asks for more than the limit of {MAX_INSTANCES_PER_BLOCK} instances of one block")),
    }
}

fn enabled(value: &Value) -> Result<Option<Instances>, String> {
    if value.marks().contains(Marks::SENSITIVE) {
        return Err("is sensitive, and whether the instance exists would give it away".into());
    }
    let value = convert(value, &Type::Bool).map_err(|_| "must be true or false".to_owned())?;
    Ok(value.as_bool().map(single))
}

fn count(value: &Value) -> Result<Option<Instances>, String> {
    let value = convert(value, &Type::Number).map_err(|_| format!("must be a number, not a {}", value.ty()))?;
    if !value.is_known() {
        return Ok(None);
    }
    let whole = format!("must be a whole number from 0 to the limit of {MAX_INSTANCES_PER_BLOCK}");
    let count = value.as_i64().and_then(|count| usize::try_from(count).ok()).ok_or(whole)?;
    within_limit(count)?;
    Ok(Some(Instances::new(Shape::Count, (0..count).map(InstanceKey::Int).collect(), Vec::new())))
}

fn for_each(value: &Value) -> Result<Option<Instances>, String> {
    if value.marks().contains(Marks::SENSITIVE) {
        return Err(
            "is sensitive, and its keys would show in addresses. Keep the secrets in the values of a map".into()
        );
    }
    within_limit(value.len().unwrap_or(0))?;
    let unsuitable = || {
        let hint = if matches!(value.ty(), Type::List(_) | Type::Tuple(_)) {
            "; toset() converts a list of strings"
        } else {
            ""
        };
        Err(format!("must be a map or a set of strings, not a {}{hint}", value.ty()))
    };
    let mut entries: Vec<_> = match value.kind() {
        // The keys of a concealed map have to show in addresses, but its values do not.
        Kind::Map(fields) | Kind::Object(fields) => {
            fields.iter().map(|(key, each)| (key.clone(), each.marked(value.marks()))).collect()
        }
        Kind::Set(_) if !value.is_wholly_known() => return Ok(None),
        Kind::Set(items) if items.iter().any(Value::is_null) => return Err("is a set that holds a null".into()),
        Kind::Set(items) => match items.iter().map(|item| Some((item.as_str()?.into(), item.clone()))).collect() {
            Some(entries) => entries,
            None => return unsuitable(),
        },
        Kind::Unknown(_) if matches!(value.ty(), Type::Dynamic | Type::Map(_) | Type::Set(_) | Type::Object(_)) => {
            return Ok(None);
        }
        _ => return unsuitable(),
    };
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    let (keys, values) = entries.into_iter().map(|(key, value)| (InstanceKey::Str(key), value)).unzip();
    Ok(Some(Instances::new(Shape::ForEach, keys, values)))
}
