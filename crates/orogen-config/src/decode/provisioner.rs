//! `provisioner` and `connection` blocks.

use std::sync::LazyLock;

use orogen_syntax::{Block, Body, BodySchema, Content};

use super::{Decoder, ESCAPE};
use crate::{Connection, OnFailure, ProvisionWhen, Provisioner, body_traversals};

static PROVISIONER: LazyLock<BodySchema> = LazyLock::new(|| {
    BodySchema::new()
        .optionals(&["when", "on_failure"])
        .block("connection", &[])
        .block("lifecycle", &[])
        .block(ESCAPE, &[])
});

impl Decoder {
    /// The shared connection and the provisioners of a `resource` or `removed` block.
    pub(super) fn provisioning(&mut self, content: &Content) -> (Option<Connection>, Vec<Provisioner>) {
        let shared = self.connection(content);
        let provisioners: Vec<_> = content.blocks_of("provisioner").map(|block| self.provisioner(block)).collect();
        for provisioner in provisioners.iter().filter(|provisioner| provisioner.when == ProvisionWhen::Destroy) {
            self.check_destroy_references(&provisioner.body);
            for connection in provisioner.connection.iter().chain(&shared) {
                self.check_destroy_references(&connection.body);
            }
        }
        (shared, provisioners)
    }

    fn connection(&mut self, content: &Content) -> Option<Connection> {
        self.single(content, "connection")
            .map(|block| Connection { header: block.header.clone(), body: block.body.clone() })
    }

    fn provisioner(&mut self, block: &Block) -> Provisioner {
        let kind = block.labels[0].0.clone();
        if matches!(kind.as_str(), "chef" | "habitat" | "puppet" | "salt-masterless") {
            let detail = "Use the file, local-exec and remote-exec provisioners to run the tool.";
            self.error(&block.header, format!("The {kind} provisioner no longer exists"), detail);
        }
        let (content, body) = self.meta_arguments(block, &PROVISIONER);
        self.refuse_reserved(block, &content, &["lifecycle"]);
        let when = content.expr("when").and_then(|expr| {
            self.keyword("when", expr, &[("create", ProvisionWhen::Create), ("destroy", ProvisionWhen::Destroy)])
        });
        let on_failure = content.expr("on_failure").and_then(|expr| {
            self.keyword("on_failure", expr, &[("fail", OnFailure::Fail), ("continue", OnFailure::Continue)])
        });
        Provisioner {
            kind,
            header: block.header.clone(),
            body,
            when: when.unwrap_or(ProvisionWhen::Create),
            on_failure: on_failure.unwrap_or(OnFailure::Fail),
            connection: self.connection(&content),
        }
    }

    fn check_destroy_references(&mut self, body: &Body) {
        for traversal in body_traversals(body) {
            let attribute = traversal.attr(0).map(|name| name.as_str());
            match (traversal.root.as_str(), attribute) {
                ("self" | "path" | "terraform" | "tofu", _) | ("count", Some("index")) | ("each", Some("key")) => {}
                _ => self.error(
                    &traversal.span,
                    "Invalid reference from a destroy-time provisioner",
                    format!(
                        "{traversal} may be gone by the time this object is destroyed. A destroy-time provisioner \
                         and its connection can use only self, count.index, each.key, path and terraform."
                    ),
                ),
            }
        }
    }
}
