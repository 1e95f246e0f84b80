//! `count`, `for_each` and `enabled`: from an expression to a block's instances.

use std::rc::Rc;

use orogen_addr::InstanceKey;
use orogen_config::Repetition;
use orogen_syntax::Expr;
use orogen_value::{Kind, Marks, Type, Value, convert};

use super::{Evaluation, Frame, Instances, Shape};
use crate::walk::{Failed, Outcome};

pub const MAX_INSTANCES_PER_BLOCK: usize = 1_000_000;
/// Bounds what nested modules can multiply to.
const MAX_INSTANCES: usize = 2_000_000;

/// `None` for instances that are not known yet. An error continues "The value of count ...".
type Found = Result<Option<Instances>, String>;

/// The name and the expression of the argument that decides a block's instances.
pub fn repetition_argument(repetition: &Repetition) -> Option<(&'static str, &Expr)> {
    match repetition {
        Repetition::Single => None,
        Repetition::Count(expr) => Some(("count", expr)),
        Repetition::ForEach(expr) => Some(("for_each", expr)),
        Repetition::Enabled(expr) => Some(("enabled", expr)),
    }
}

impl Evaluation<'_> {
    /// The instances that a block declares; `None` if they are not known yet.
    pub fn expand(&self, frame: &Rc<Frame>, repetition: &Repetition) -> Outcome<Option<Instances>> {
        if self.overridden_outputs(frame).is_some() {
            return Ok(Some(Instances::new(repetition.into(), Vec::new(), Vec::new())));
        }
        let Some((argument, expr)) = repetition_argument(repetition) else { return Ok(Some(single(true))) };
        let value = self.value(expr, &self.module_scope(frame))?;
        let invalid = |problem: &str| {
            let detail = format!("The value of {argument} {problem}.");
            self.run.fail_at(expr.span(), &format!("Invalid {argument} argument"), detail)
        };
        if value.marks().contains(Marks::EPHEMERAL) {
            return Err(invalid("is ephemeral, and the instances that it decides must last from plan to apply"));
        }
        let read = match repetition {
            _ if value.is_null() => Err("is null".into()),
            Repetition::Count(_) => count(&value),
            Repetition::ForEach(_) => for_each(&value),
            _ => enabled(&value),
        };
        let Some(instances) = read.map_err(|problem| invalid(&problem))? else { return Ok(None) };
        self.instances_made.set(self.instances_made.get() + instances.keys.len());
        if self.instances_made.get() > MAX_INSTANCES {
            let problem = format!("takes the configuration past the limit of {MAX_INSTANCES} instances in all");
            return Err(self.run.halt(invalid(&problem)));
        }
        Ok(Some(instances))
    }

    /// For a block whose instances must be known, and are not.
    pub fn refuse_unknown(&self, repetition: &Repetition) -> Failed {
        let Some((argument, expr)) = repetition_argument(repetition) else {
            return self.run.internal_error("A single instance is unknown");
        };
        let what =
            if argument == "for_each" { "keys of for_each depend" } else { &format!("value of {argument} depends") };
        let detail = format!(
            "The {what} on something that is known only after apply, so the instances cannot be planned.\n\n\
             Use -allow-deferral to apply the rest first and come back to this block, or derive {argument} \
             from values that are known in advance."
        );
        self.run.fail_at(expr.span(), &format!("Invalid {argument} argument"), detail)
    }
}

fn single(exists: bool) -> Instances {
    Instances::new(Shape::Single, exists.then_some(InstanceKey::None).into_iter().collect(), Vec::new())
}

fn within_limit(instances: usize) -> Result<(), String> {
    if instances > MAX_INSTANCES_PER_BLOCK {
        return Err(format!("asks for more than the limit of {MAX_INSTANCES_PER_BLOCK} instances of one block"));
    }
    Ok(())
}

fn enabled(value: &Value) -> Found {
    if value.marks().contains(Marks::SENSITIVE) {
        return Err("is sensitive, and whether the instance exists would give it away".into());
    }
    let value = convert(value, &Type::Bool).map_err(|_| "must be true or false".to_owned())?;
    Ok(value.as_bool().map(single))
}

fn count(value: &Value) -> Found {
    let value = convert(value, &Type::Number).map_err(|_| format!("must be a number, not a {}", value.ty()))?;
    if !value.is_known() {
        return Ok(None);
    }
    let whole = format!("must be a whole number from 0 to the limit of {MAX_INSTANCES_PER_BLOCK}");
    let count = value.as_i64().and_then(|count| usize::try_from(count).ok()).ok_or(whole)?;
    within_limit(count)?;
    Ok(Some(Instances::new(Shape::Count, (0..count).map(InstanceKey::Int).collect(), Vec::new())))
}

fn for_each(value: &Value) -> Found {
    if value.marks().contains(Marks::SENSITIVE) {
        return Err(
            "is sensitive, and its keys would show in addresses. Keep the secrets in the values of a map".into()
        );
    }
    within_limit(value.len().unwrap_or(0))?;
    let unsuitable = || {
        let is_list = matches!(value.ty(), Type::List(_) | Type::Tuple(_));
        let hint = if is_list { "; toset() converts a list of strings" } else { "" };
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
