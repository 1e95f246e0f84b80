//! `module` blocks.

use std::sync::LazyLock;

use orogen_syntax::{Block, BodySchema, Expr};

use super::{Decoder, ESCAPE};
use crate::{ModuleCall, PassedProvider};

static MODULE: LazyLock<BodySchema> = LazyLock::new(|| {
    BodySchema::new()
        .required("source")
        .optionals(&["version", "count", "for_each", "depends_on", "providers", "ignore_nested_deprecations"])
        .block("lifecycle", &[])
        .block("locals", &[])
        .block("provider", &["type"])
        .block(ESCAPE, &[])
});

/// Whether a name means something in a `module` block other than one of the child's variables.
pub(super) fn is_reserved_argument(name: &str) -> bool {
    MODULE.attributes.iter().any(|attribute| attribute.name == name)
        || MODULE.blocks.iter().any(|block| block.kind == name)
}

impl Decoder {
    pub(super) fn module_call(&mut self, block: &Block) -> Option<ModuleCall> {
        let (content, rest) = self.meta_arguments(block, &MODULE);
        self.refuse_reserved(block, &content, &["locals", "provider"]);
        let lifecycle = self.single(&content, "lifecycle");
        let lifecycle = lifecycle.map(|block| self.content(&block.body, &BodySchema::new().optional("enabled")));
        let arguments = self.diagnostics.absorb(rest.just_attributes());
        Some(ModuleCall {
            name: self.label(block, 0),
            header: block.header.clone(),
            version: content.expr("version").cloned(),
            repetition: self.repetition(&content, &lifecycle.unwrap_or_default()),
            depends_on: self.depends_on(&content),
            providers: content.expr("providers").map(|expr| self.passed_providers(expr)).unwrap_or_default(),
            arguments: arguments.into_iter().map(|argument| (argument.name.clone(), argument)).collect(),
            missing_argument_span: block.body.missing_item_span(),
            ignore_nested_deprecations: self.bool_argument(&content, "ignore_nested_deprecations").unwrap_or(false),
            source: content.expr("source")?.clone(),
        })
    }

    pub(super) fn passed_providers(&mut self, expr: &Expr) -> Vec<PassedProvider> {
        let mut passed: Vec<PassedProvider> = Vec::new();
        let Some(items) = expr.as_map() else {
            let detail = "providers must be a map written out in braces, as in { aws = aws.west }.";
            self.error(expr.span(), "Invalid providers expression", detail);
            return passed;
        };
        for item in items {
            let (Some(child), Some(parent)) = (self.provider_ref(&item.key), self.provider_ref(&item.value)) else {
                continue;
            };
            if child.key.is_some() {
                let detail = "The child module sees a single configuration, so only the right side can have a key.";
                self.error(&child.span, "Invalid provider configuration reference", detail);
            }
            match passed.iter().find(|first| (&first.child.name, &first.child.alias) == (&child.name, &child.alias)) {
                Some(first) => self.duplicate(&format!("providers entry {child}"), &child.span, &first.child.span),
                None => passed.push(PassedProvider { child, parent }),
            }
        }
        passed
    }
}
