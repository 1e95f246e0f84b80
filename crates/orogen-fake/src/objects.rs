//! How the fake provider's objects behave when nothing goes wrong.

use orogen_provider::members::{member, with_members};
use orogen_provider::{ApplyRequest, Block, Listed, PlanRequest, Planned, RawState, RemoteObject, rules};
use orogen_syntax::Diagnostic;
use orogen_value::{PathStep, Type, Value};

use crate::World;

pub(crate) fn text<'a>(object: &'a Value, name: &str) -> &'a str {
    member(object, name).as_str().unwrap_or_default()
}

/// An object with its identity, and its id as private data.
pub(crate) fn remote(state: Value) -> RemoteObject {
    let id = member(&state, "id");
    let identity = id.as_str().map(|_| Value::object([("id".into(), id.clone())]));
    RemoteObject { private: text(&state, "id").into(), identity, state }
}

/// Fits an object of any of the fake's resource types to this one.
pub(crate) fn fit(block: &Block, object: &Value) -> Value {
    let members = object.fields().unwrap_or_default().iter().map(|(name, value)| (name.as_str(), value.clone()));
    rules::normalize_legacy(block, &with_members(&block.empty_value(), &members.collect::<Vec<_>>()))
}

pub(crate) fn listed(block: &Block, object: &Value, include_resource: bool) -> Listed {
    Listed {
        display_name: text(object, "name").into(),
        identity: Value::object([("id".into(), member(object, "id").clone())]),
        state: if include_resource { fit(block, object) } else { block.null_value() },
    }
}

pub(crate) fn upgrade(block: &Block, version: u64, state: RawState) -> Result<Value, Diagnostic> {
    if version > 0 {
        return Ok(fit(block, &state.decode(block.implied_type())?));
    }
    let old = state.decode(&Type::object(["id", "name", "content"].map(|name| (name.into(), Type::String))))?;
    Ok(with_members(&fit(block, &old), &[("value", member(&old, "content").clone())]))
}

pub(crate) fn plan(block: &Block, request: &PlanRequest) -> Planned {
    let prior = request.prior;
    let mut planned = rules::null_write_only(block, request.proposed).transform(|_, value| {
        let unset = value.get("mode").is_some_and(Value::is_null);
        if unset { with_members(&value, &[("mode", Value::string("default"))]) } else { value }
    });
    let replaces = !prior.is_null() && !planned.is_null() && member(prior, "trigger") != member(&planned, "trigger");
    if planned != *prior {
        planned = with_members(&planned, &[("revision", Value::unknown(Type::Number))]);
    }
    if prior.is_null() || replaces {
        planned = with_members(&planned, &[("id", Value::unknown(Type::String))]);
    }
    let requires_replace = if replaces { vec![vec![PathStep::Attr("trigger".into())]] } else { Vec::new() };
    Planned { object: remote(planned), requires_replace, legacy_type_system: false }
}

pub(crate) fn apply(world: &World, request: &ApplyRequest, planned: &Value) -> Result<Value, Diagnostic> {
    let prior_id = text(request.prior, "id");
    if planned.is_null() {
        world.remove(prior_id);
        return Ok(planned.clone());
    }
    let id = match world.object(prior_id) {
        _ if request.prior.is_null() => world.new_id(text(planned, "name")),
        Some(_) => prior_id.to_owned(),
        None => return Err(missing(prior_id)),
    };
    let revision = member(request.prior, "revision").as_i64().unwrap_or(0) + 1;
    let revision = member(planned, "revision").as_i64().unwrap_or(revision);
    let object = with_members(planned, &[("id", Value::string(id.as_str())), ("revision", Value::int(revision))]);
    world.put(&id, object.clone());
    Ok(object)
}

fn missing(id: &str) -> Diagnostic {
    Diagnostic::error("No such object", format!("The object {id} does not exist."))
}
