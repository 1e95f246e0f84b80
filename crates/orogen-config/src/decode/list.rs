//! `list` blocks.

use orogen_addr::Mode;
use orogen_syntax::{Block, Body, BodySchema, Content};

use super::Decoder;
use crate::{Lifecycle, ListArguments, Resource};

impl Decoder {
    pub(super) fn list_block(&mut self, block: &Block) -> Resource {
        let schema = BodySchema::new()
            .required("provider")
            .optionals(&["count", "for_each", "depends_on", "include_resource", "limit"])
            .block("config", &[]);
        let content = self.content(&block.body, &schema);
        let provider_ref = self.provider_of(block, &content);
        let config = self.single(&content, "config");
        let arguments = ListArguments {
            include_resource: content.expr("include_resource").cloned(),
            limit: content.expr("limit").cloned(),
            has_config: config.is_some(),
        };
        Resource {
            addr: orogen_addr::Resource::new(Mode::List, self.label(block, 0), self.label(block, 1)),
            header: block.header.clone(),
            type_span: block.labels[0].1.clone(),
            body: config.map_or_else(|| Body::empty(block.header.clone()), |config| config.body.clone()),
            repetition: self.repetition(&content, &Content::default()),
            provider: self.provider_source(&provider_ref.name),
            provider_ref,
            depends_on: self.depends_on(&content),
            lifecycle: Lifecycle::default(),
            preconditions: Vec::new(),
            postconditions: Vec::new(),
            connection: None,
            provisioners: Vec::new(),
            check: None,
            list: Some(Box::new(arguments)),
        }
    }
}
