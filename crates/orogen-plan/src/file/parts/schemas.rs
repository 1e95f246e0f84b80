//! The schemas by which the plan is shown.

use std::collections::BTreeMap;

use orogen_provider as live;
use orogen_value::{Str, Type};
use serde::{Deserialize, Serialize};

use super::{Mode, ProviderSource};
use crate::file::convert::{Restored, Stores, stored_enum, stored_struct};

stored_struct! {
    SchemaSet for crate::SchemaSet {
        providers: BTreeMap<ProviderSource, Box<Schema>>,
        resources: BTreeMap<(ProviderSource, Mode, Str), Box<Schema>>,
        provisioners: BTreeMap<Str, Box<Schema>>,
        actions: BTreeMap<(ProviderSource, Str), Box<Schema>>,
    }
}

stored_struct! {
    Schema for live::Schema {
        version: u64,
        block: Block,
        identity: Option<IdentitySchema>,
    }
}

stored_struct! {
    IdentitySchema for live::IdentitySchema {
        version: u64,
        block: Block,
    }
}

#[derive(Serialize, Deserialize)]
pub struct Block {
    attributes: BTreeMap<Str, Attribute>,
    blocks: BTreeMap<Str, NestedBlock>,
    description: Description,
    deprecated: bool,
    deprecation_message: String,
}

impl Stores<live::Block> for Block {
    fn store(block: &live::Block) -> Self {
        Self {
            attributes: Stores::store(&block.attributes),
            blocks: Stores::store(&block.blocks),
            description: Stores::store(&block.description),
            deprecated: block.deprecated,
            deprecation_message: block.deprecation_message.clone(),
        }
    }

    fn restore(self) -> Restored<live::Block> {
        let mut block = live::Block::new(self.attributes.restore()?, self.blocks.restore()?);
        block.description = self.description.restore()?;
        block.deprecated = self.deprecated;
        block.deprecation_message = self.deprecation_message;
        Ok(block)
    }
}

stored_struct! {
    Attribute for live::Attribute {
        ty: Type,
        nested: Option<NestedAttributes>,
        required: bool,
        optional: bool,
        computed: bool,
        sensitive: bool,
        write_only: bool,
        deprecated: bool,
        deprecation_message: String,
        description: Description,
    }
}

stored_struct! {
    NestedAttributes for live::NestedAttributes {
        attributes: BTreeMap<Str, Attribute>,
        nesting: Nesting,
    }
}

stored_struct! {
    NestedBlock for live::NestedBlock {
        block: Block,
        nesting: Nesting,
        min_items: u64,
        max_items: u64,
    }
}

stored_enum! {
    Nesting for live::Nesting {
        Single,
        Group,
        List,
        Set,
        Map,
    }
}

stored_struct! {
    Description for live::Description {
        text: String,
        markdown: bool,
    }
}
