//! `resource`, `data` and `ephemeral` blocks.

use std::sync::LazyLock;

use orogen_addr::{Dialect, Mode};
use orogen_syntax::{Block, BodySchema, Content};

use super::{Decoder, ESCAPE};
use crate::{Repetition, Resource};

static READ_ONLY: LazyLock<BodySchema> = LazyLock::new(|| {
    BodySchema::new()
        .optionals(&["count", "for_each", "provider", "depends_on"])
        .block("lifecycle", &[])
        .block("locals", &[])
        .block(ESCAPE, &[])
});

static MANAGED: LazyLock<BodySchema> =
    LazyLock::new(|| READ_ONLY.clone().block("connection", &[]).block("provisioner", &["type"]));

impl Decoder {
    pub(super) fn resource(&mut self, block: &Block, mode: Mode) -> Resource {
        let addr = orogen_addr::Resource::new(mode, self.label(block, 0), self.label(block, 1));
        let (content, body) = self.meta_arguments(block, if mode == Mode::Managed { &MANAGED } else { &READ_ONLY });
        self.refuse_reserved(block, &content, &["locals"]);
        let lifecycle = self.lifecycle_content(&content, mode);
        let provider_ref = self.provider_of(block, &content);
        let (connection, provisioners) = self.provisioning(&content);
        Resource {
            addr,
            header: block.header.clone(),
            type_span: block.labels[0].1.clone(),
            body,
            repetition: self.repetition(&content, &lifecycle),
            provider: self.provider_source(&provider_ref.name),
            provider_ref,
            depends_on: self.depends_on(&content),
            lifecycle: self.lifecycle(&lifecycle),
            preconditions: self.conditions(&lifecycle, "precondition"),
            postconditions: self.conditions(&lifecycle, "postcondition"),
            connection,
            provisioners,
            check: None,
            list: None,
        }
    }

    pub(super) fn repetition(&mut self, content: &Content, lifecycle: &Content) -> Repetition {
        let (count, for_each) = (content.attribute("count"), content.attribute("for_each"));
        let enabled = lifecycle.attribute("enabled");
        let mut written = [count, for_each, enabled].into_iter().flatten();
        if let (Some(first), Some(second)) = (written.next(), written.next()) {
            let blame = match self.dialect {
                Dialect::OpenTofu => (&first.name_span).min(&second.name_span),
                Dialect::Terraform => &second.name_span,
            };
            let summary = format!("Invalid combination of {:?} and {:?}", first.name, second.name);
            self.error(blame, summary, "Each of them sets the number of instances, so a block can have only one.");
        }
        match (count, for_each, enabled) {
            (Some(count), ..) => Repetition::Count(count.expr.clone()),
            (_, Some(for_each), _) => Repetition::ForEach(for_each.expr.clone()),
            (.., Some(enabled)) => Repetition::Enabled(enabled.expr.clone()),
            _ => Repetition::Single,
        }
    }
}
