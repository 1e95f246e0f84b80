//! What a body is expected to hold, and what it turned out to hold.

use orogen_value::Str;

use crate::{Attribute, Block};

#[derive(Clone, Debug, Default)]
pub struct BodySchema {
    pub attributes: Vec<AttributeSchema>,
    pub blocks: Vec<BlockSchema>,
}

#[derive(Clone, Debug)]
pub struct AttributeSchema {
    pub name: Str,
    pub required: bool,
}

#[derive(Clone, Debug)]
pub struct BlockSchema {
    pub kind: Str,
    /// What each label means, for error messages.
    pub labels: &'static [&'static str],
}

impl BodySchema {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn required(mut self, name: impl Into<Str>) -> Self {
        self.attributes.push(AttributeSchema { name: name.into(), required: true });
        self
    }

    pub fn optional(mut self, name: impl Into<Str>) -> Self {
        self.attributes.push(AttributeSchema { name: name.into(), required: false });
        self
    }

    pub fn optionals(self, names: &[&str]) -> Self {
        names.iter().fold(self, |schema, &name| schema.optional(name))
    }

    pub fn block(mut self, kind: impl Into<Str>, labels: &'static [&'static str]) -> Self {
        self.blocks.push(BlockSchema { kind: kind.into(), labels });
        self
    }

    pub(super) fn has_attribute(&self, name: &str) -> bool {
        self.attributes.iter().any(|attribute| attribute.name == name)
    }

    pub(super) fn find_block(&self, kind: &str) -> Option<&BlockSchema> {
        self.blocks.iter().find(|block| block.kind == kind)
    }
}

/// The attributes and blocks that matched a schema, in source order.
#[derive(Clone, Debug, Default)]
pub struct Content {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

impl Content {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// The expression of an attribute.
    pub fn expr(&self, name: &str) -> Option<&crate::Expr> {
        self.attribute(name).map(|attribute| &attribute.expr)
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }
}
