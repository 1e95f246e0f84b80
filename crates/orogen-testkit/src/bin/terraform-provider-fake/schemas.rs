//! Turns the fake provider's schemas into the protocol's.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use orogen_plugin::wire::{self, Protocol};
use orogen_provider::{Attribute, Block, Function, Nesting, Schema, SchemaSet};
use orogen_value::{Str, Type, json};
use prost::Message;

pub fn response(set: &SchemaSet, protocol: Protocol, schema_optional: bool) -> wire::SchemaResponse {
    let encoded = |schema: &Arc<Schema>| Bytes::from(convert_schema(schema, protocol).encode_to_vec());
    let action = |schema: &Arc<Schema>| wire::ActionSchema { schema: Some(convert_schema(schema, protocol)) };
    wire::SchemaResponse {
        provider: encoded(&set.provider),
        provider_meta: set.provider_meta.as_ref().map(encoded),
        managed: named(&set.managed, |schema| convert_schema(schema, protocol)),
        data: named(&set.data, |schema| convert_schema(schema, protocol)),
        ephemeral: named(&set.ephemeral, |schema| convert_schema(schema, protocol)),
        lists: named(&set.lists, |schema| convert_schema(schema, protocol)),
        actions: named(&set.actions, action),
        functions: named(&set.functions, |function| convert_function(function)),
        capabilities: Some(wire::ServerCapabilities {
            plan_destroy: set.capabilities.plan_destroy,
            schema_optional,
            move_resource_state: set.capabilities.move_resource_state,
            generate_resource_config: set.capabilities.generate_resource_config,
        }),
        diagnostics: Vec::new(),
    }
}

pub fn large(name: String) -> wire::Named {
    let block = wire::Block { description: "x".repeat(1 << 20), ..wire::Block::default() };
    wire::Named { name, encoded: wire::Schema { version: 0, block: Some(block) }.encode_to_vec().into() }
}

pub fn identities(set: &SchemaSet) -> wire::IdentitySchemasResponse {
    let identity = |schema: &Arc<Schema>| {
        let identity = schema.identity.clone().unwrap_or_default();
        let attributes = identity.block.attributes.iter().map(|(name, attribute)| wire::IdentityAttribute {
            name: name.to_string(),
            type_json: type_json(&attribute.ty),
            required: attribute.required,
            optional: attribute.optional,
            description: String::new(),
        });
        wire::IdentitySchema { version: identity.version as i64, attributes: attributes.collect() }
    };
    wire::IdentitySchemasResponse { identities: named(&set.managed, identity), diagnostics: Vec::new() }
}

fn named<T, M: Message>(entries: &BTreeMap<Str, T>, convert: impl Fn(&T) -> M) -> Vec<wire::Named> {
    let entry = |(name, value): (&Str, &T)| wire::Named {
        name: name.to_string(),
        encoded: convert(value).encode_to_vec().into(),
    };
    entries.iter().map(entry).collect()
}

fn convert_schema(schema: &Schema, protocol: Protocol) -> wire::Schema {
    wire::Schema { version: schema.version as i64, block: Some(convert_block(&schema.block, protocol)) }
}

fn convert_block(block: &Block, protocol: Protocol) -> wire::Block {
    let blocks = block.blocks.iter().map(|(name, nested)| wire::NestedBlock {
        name: name.to_string(),
        block: Some(convert_block(&nested.block, protocol)),
        nesting: nesting_number(nested.nesting),
        min_items: nested.min_items as i64,
        max_items: nested.max_items as i64,
    });
    wire::Block { attributes: attributes(&block.attributes, protocol), blocks: blocks.collect(), ..Default::default() }
}

fn attributes(all: &BTreeMap<Str, Attribute>, protocol: Protocol) -> Vec<Bytes> {
    let encode = |(name, attribute): (&Str, &Attribute)| {
        let Attribute { required, optional, computed, sensitive, write_only, .. } = *attribute;
        let nested =
            attribute.nested.as_ref().filter(|_| protocol == Protocol::V6).map(|nested| wire::NestedAttributes {
                attributes: attributes(&nested.attributes, protocol),
                nesting: nesting_number(nested.nesting),
            });
        let type_json = if nested.is_some() { Bytes::new() } else { type_json(&attribute.ty) };
        let head = wire::Attribute {
            name: name.to_string(),
            type_json,
            required,
            optional,
            computed,
            sensitive,
            ..Default::default()
        };
        let tail = match protocol {
            Protocol::V5 => wire::AttributeTail5 { write_only, ..Default::default() }.encode_to_vec(),
            Protocol::V6 => wire::AttributeTail6 { nested, write_only, ..Default::default() }.encode_to_vec(),
        };
        [head.encode_to_vec(), tail].concat().into()
    };
    all.iter().map(encode).collect()
}

fn convert_function(function: &Function) -> wire::Function {
    let parameters = function.params.iter().map(|param| wire::Parameter {
        name: param.name.to_string(),
        type_json: type_json(&param.ty),
        ..Default::default()
    });
    wire::Function {
        parameters: parameters.collect(),
        result: Some(wire::FunctionResult { type_json: type_json(&function.return_type) }),
        summary: function.summary.clone(),
        ..Default::default()
    }
}

fn nesting_number(nesting: Nesting) -> i32 {
    (1..).zip(wire::NESTINGS).find_map(|(number, known)| (known == nesting).then_some(number)).unwrap_or(0)
}

fn type_json(ty: &Type) -> Bytes {
    let mut text = Vec::new();
    json::write_type(&mut text, ty);
    text.into()
}
