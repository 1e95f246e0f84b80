//! Turns the protocol's schemas into Orogen's.

use std::collections::BTreeMap;
use std::error::Error;

use bytes::Bytes;
use orogen_provider::{
    Attribute, Block, Description, Function, IdentitySchema, NestedAttributes, NestedBlock, Nesting, Parameter, Schema,
};
use orogen_value::{Str, Type};
use prost::Message;

use crate::wire::{self, Protocol};

pub(super) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The same limit that prost sets on nested blocks.
const DEEPEST_ATTRIBUTE: usize = 100;

pub(super) fn schema(protocol: Protocol, encoded: &Bytes, identity: Option<&Bytes>) -> Result<Schema> {
    let schema = convert_schema(protocol, wire::Schema::decode(encoded.clone())?)?;
    Ok(Schema { identity: identity.map(identity_schema).transpose()?, ..schema })
}

pub(super) fn action(protocol: Protocol, encoded: &Bytes) -> Result<Schema> {
    convert_schema(protocol, wire::ActionSchema::decode(encoded.clone())?.schema.unwrap_or_default())
}

pub(super) fn function(encoded: &Bytes) -> Result<Function> {
    let function = wire::Function::decode(encoded.clone())?;
    Ok(Function {
        params: function.parameters.into_iter().map(parameter).collect::<Result<_>>()?,
        variadic: function.variadic.map(parameter).transpose()?,
        return_type: parse_type(&function.result.unwrap_or_default().type_json)?,
        summary: function.summary,
        description: Description { text: function.description, markdown: function.markdown },
        deprecation_message: function.deprecation_message,
    })
}

fn parameter(parameter: wire::Parameter) -> Result<Parameter> {
    Ok(Parameter {
        name: parameter.name.into(),
        ty: parse_type(&parameter.type_json)?,
        allow_null: parameter.allow_null,
        allow_unknown: parameter.allow_unknown,
        description: Description { text: parameter.description, markdown: parameter.markdown },
    })
}

fn identity_schema(encoded: &Bytes) -> Result<IdentitySchema> {
    let schema = wire::IdentitySchema::decode(encoded.clone())?;
    let attribute = |sent: wire::IdentityAttribute| {
        let plain = Attribute::new(parse_type(&sent.type_json)?);
        let description = Description { text: sent.description, markdown: false };
        Ok((sent.name.into(), Attribute { required: sent.required, optional: sent.optional, description, ..plain }))
    };
    let attributes = schema.attributes.into_iter().map(attribute).collect::<Result<_>>()?;
    Ok(IdentitySchema { version: schema.version.try_into()?, block: Block::new(attributes, BTreeMap::new()) })
}

fn convert_schema(protocol: Protocol, schema: wire::Schema) -> Result<Schema> {
    Ok(Schema {
        version: schema.version.try_into()?,
        ..Schema::new(block(protocol, schema.block.unwrap_or_default())?)
    })
}

fn block(protocol: Protocol, sent: wire::Block) -> Result<Block> {
    let nested = |nested: wire::NestedBlock| {
        let converted = NestedBlock {
            block: block(protocol, nested.block.unwrap_or_default())?,
            nesting: nesting(nested.nesting)?,
            min_items: nested.min_items.try_into()?,
            max_items: nested.max_items.try_into()?,
        };
        Ok((nested.name.into(), converted))
    };
    let blocks = sent.blocks.into_iter().map(nested).collect::<Result<_>>()?;
    let mut block = Block::new(attributes(protocol, sent.attributes, 0)?, blocks);
    block.description = Description { text: sent.description, markdown: sent.markdown };
    block.deprecated = sent.deprecated;
    block.deprecation_message = sent.deprecation_message;
    Ok(block)
}

fn attributes(protocol: Protocol, encoded: Vec<Bytes>, depth: usize) -> Result<BTreeMap<Str, Attribute>> {
    if depth > DEEPEST_ATTRIBUTE {
        return Err(format!("attributes are nested more than {DEEPEST_ATTRIBUTE} deep").into());
    }
    encoded.into_iter().map(|encoded| attribute(protocol, encoded, depth)).collect()
}

fn attribute(protocol: Protocol, encoded: Bytes, depth: usize) -> Result<(Str, Attribute)> {
    let sent = wire::Attribute::decode(encoded.clone())?;
    let tail = match protocol {
        Protocol::V6 => wire::AttributeTail6::decode(encoded)?,
        Protocol::V5 => {
            let wire::AttributeTail5 { write_only, deprecation_message } = Message::decode(encoded)?;
            wire::AttributeTail6 { nested: None, write_only, deprecation_message }
        }
    };
    let nested = match tail.nested {
        Some(nested) => Some(NestedAttributes {
            attributes: attributes(protocol, nested.attributes, depth + 1)?,
            nesting: nesting(nested.nesting)?,
        }),
        None => None,
    };
    let attribute = Attribute {
        ty: nested.as_ref().map_or_else(|| parse_type(&sent.type_json), |nested| Ok(nested.implied_type()))?,
        nested,
        required: sent.required,
        optional: sent.optional,
        computed: sent.computed,
        sensitive: sent.sensitive,
        write_only: tail.write_only,
        deprecated: sent.deprecated,
        deprecation_message: tail.deprecation_message,
        description: Description { text: sent.description, markdown: sent.markdown },
    };
    Ok((sent.name.into(), attribute))
}

fn nesting(number: i32) -> Result<Nesting> {
    let known = (1..).zip(wire::NESTINGS).find(|(known, _)| *known == number);
    Ok(known.ok_or_else(|| format!("{number} is not a nesting mode"))?.1)
}

fn parse_type(json: &[u8]) -> Result<Type> {
    Ok(serde_json::from_slice(json)?)
}
