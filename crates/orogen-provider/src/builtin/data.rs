//! The resource type `terraform_data`.

use std::sync::{Arc, LazyLock};

use orogen_syntax::Diagnostic;
use orogen_value::{PathStep, Type, Value};

use super::{DATA_TYPE, STORE_BLOCK, store};
use crate::members::{member, with_members};
use crate::{
    ApplyRequest, Attribute, Block, IdentitySchema, ImportKey, MoveRequest, Nesting, PlanRequest, Planned, RawState,
    RemoteObject, Schema,
};

pub(super) static IDENTITY: LazyLock<Block> = LazyLock::new(|| Block::of([("id", Attribute::required(Type::String))]));

pub(super) static PLAIN: LazyLock<Arc<Schema>> = LazyLock::new(|| schema(plain_block()));

pub(super) static WITH_STORE: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let block = plain_block().with_block(STORE_BLOCK, Nesting::Single, store::block());
    schema(block.with_copy(&[STORE_BLOCK, "input"], &[STORE_BLOCK, "output"]))
});

fn schema(block: Block) -> Arc<Schema> {
    Arc::new(Schema { version: 0, block, identity: Some(IdentitySchema { version: 0, block: IDENTITY.clone() }) })
}

fn plain_block() -> Block {
    Block::of([
        ("id", Attribute::computed(Type::String)),
        ("input", Attribute::optional(Type::Dynamic)),
        ("output", Attribute::computed(Type::Dynamic)),
        ("triggers_replace", Attribute::optional(Type::Dynamic)),
    ])
    .with_copy(&["input"], &["output"])
}

pub(super) fn upgrade(block: &Block, state: RawState) -> Result<Value, Diagnostic> {
    // `store` was added without a new schema version, and is dropped where the schema lacks it.
    state.decode(block.implied_type()).or_else(|_| {
        let stored = state.decode(WITH_STORE.block.implied_type())?;
        Ok(Value::object(block.attributes.keys().map(|name| (name.clone(), member(&stored, name).clone()))))
    })
}

pub(super) fn plan(request: &PlanRequest) -> Planned {
    let PlanRequest { prior, proposed, config, .. } = *request;
    let mut requires_replace = Vec::new();
    let mut changes = Vec::new();
    if !proposed.is_null() {
        let changed = |name| !prior.is_null() && member(prior, name) != member(proposed, name);
        if changed("triggers_replace") {
            requires_replace.push(vec![PathStep::Attr("triggers_replace".into())]);
        }
        if !member(config, STORE_BLOCK).is_null() {
            let planned = store::plan(member(prior, STORE_BLOCK), member(config, STORE_BLOCK));
            if planned.replaces && !prior.is_null() {
                requires_replace.push(vec![PathStep::Attr(STORE_BLOCK.into())]);
            }
            changes.push((STORE_BLOCK, planned.value));
        }
        let input = member(proposed, "input");
        if prior.is_null() || !requires_replace.is_empty() {
            changes.push(("id", Value::unknown_not_null(Type::String)));
            let output = if input.is_null() { input.clone() } else { Value::unknown(input.ty()) };
            changes.push(("output", output));
        } else if changed("input") {
            changes.push(("output", Value::unknown(input.ty())));
        }
    }
    Planned { object: RemoteObject::new(with_members(proposed, &changes)), requires_replace, legacy_type_system: false }
}

pub(super) fn apply(request: &ApplyRequest) -> Value {
    let planned = request.planned;
    let mut changes = Vec::new();
    if !member(planned, "id").is_known() {
        changes.push(("id", Value::string(uuid::Uuid::new_v4().to_string())));
    }
    if !member(planned, "output").is_known() {
        changes.push(("output", member(planned, "input").clone()));
    }
    if !member(planned, STORE_BLOCK).is_wholly_known() {
        changes.push((STORE_BLOCK, store::apply(member(planned, STORE_BLOCK), member(request.config, STORE_BLOCK))));
    }
    with_members(planned, &changes)
}

pub(super) fn import(block: &Block, key: ImportKey) -> Value {
    let id = match key {
        ImportKey::Id(id) => Value::string(id),
        ImportKey::Identity(identity) => member(identity, "id").clone(),
    };
    with_members(&block.empty_value(), &[("id", id)])
}

pub(super) fn move_from_null_resource(block: &Block, request: &MoveRequest) -> Result<Value, Diagnostic> {
    let source = request.source_provider;
    if (&*source.namespace, &*source.name, request.source_type) != ("hashicorp", "null", "null_resource") {
        return Err(Diagnostic::error(
            "Unsupported move",
            format!(
                "Only a null_resource of hashicorp/null can move to {DATA_TYPE}; this is a {} of {source}.",
                request.source_type
            ),
        ));
    }
    let null_resource = Type::object([("id".into(), Type::String), ("triggers".into(), Type::map(Type::String))]);
    let old = request.source_state.decode(&null_resource)?;
    // An object, since that is what `triggers_replace = { .. }` evaluates to.
    let triggers = match member(&old, "triggers").fields() {
        Some(fields) => Value::object(fields.iter().cloned()),
        None => Value::null(Type::Dynamic),
    };
    Ok(with_members(&block.empty_value(), &[("id", member(&old, "id").clone()), ("triggers_replace", triggers)]))
}
