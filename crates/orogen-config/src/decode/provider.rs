//! `provider` blocks, and references to them.

use std::sync::LazyLock;

use orogen_addr::ProviderSource;
use orogen_syntax::{Block, BodySchema, Content, Expr};

use super::address::Address;
use super::{Decoder, ESCAPE};
use crate::{ProviderBlock, ProviderRef};

static PROVIDER: LazyLock<BodySchema> = LazyLock::new(|| {
    BodySchema::new()
        .optionals(&["alias", "version", "for_each", "count", "depends_on", "source"])
        .block(ESCAPE, &[])
        .block("lifecycle", &[])
        .block("locals", &[])
});

impl Decoder {
    pub(super) fn provider(&mut self, block: &Block) -> ProviderBlock {
        let (name, name_span) = &block.labels[0];
        self.check_provider_name(name, name_span);
        let (content, body) = self.meta_arguments(block, &PROVIDER);
        self.refuse_reserved(block, &content, &["count", "depends_on", "source", "lifecycle", "locals"]);

        let alias = self.string_argument(&content, "alias");
        if let (Some(alias), Some(expr)) = (&alias, content.expr("alias")) {
            self.check_identifier(alias, expr.span(), "provider alias");
        }
        let for_each = content.expr("for_each").cloned();
        if let (Some(for_each), None) = (&for_each, content.expr("alias")) {
            let detail = "A default provider configuration has exactly one instance. Give this one an alias.";
            self.error(for_each.span(), "for_each needs an alias", detail);
        }
        let version = content.expr("version").and_then(|expr| {
            let detail = "Move the constraint to this provider's entry in required_providers.";
            self.warn(expr.span(), "A version in a provider block is deprecated", detail);
            self.version_requirement(expr)
        });
        let is_empty = version.is_none() && for_each.is_none() && body.content(&BodySchema::new()).1.is_empty();
        let (source, header) = (self.provider_source(name), block.header.clone());
        ProviderBlock { name: name.clone(), alias, source, header, body, for_each, version, is_empty }
    }

    /// The `provider` argument of a block whose first label is a type, or else the provider that the type implies.
    pub(super) fn provider_of(&mut self, block: &Block, content: &Content) -> ProviderRef {
        let (type_name, type_span) = &block.labels[0];
        let written = content.expr("provider").and_then(|expr| self.provider_ref(expr));
        written.unwrap_or_else(|| {
            let implied = ProviderRef::implied_by(type_name, type_span);
            if !self.provider_sources.contains_key(&implied.name) {
                self.check_implied_provider(&implied);
            }
            implied
        })
    }

    /// Checks a local name that `required_providers` does not list, on its first use.
    fn check_implied_provider(&mut self, ProviderRef { name, span, .. }: &ProviderRef) {
        if ProviderSource::parse_part("local name", name).is_err() {
            let detail = format!("A type starts with its provider's name, and {name:?} cannot be one.");
            return self.error(span, "Invalid provider local name", detail);
        }
        let source = ProviderSource::implied(name, self.dialect);
        if let Some((other, _)) = self.provider_sources.iter().find(|(_, known)| **known == source) {
            let detail = format!("This module requires the block's provider as {other:?}. Add provider = {other}.");
            self.warn(span, "Duplicate required provider", detail);
        }
    }

    pub(super) fn provider_ref(&mut self, expr: &Expr) -> Option<ProviderRef> {
        let span = expr.span();
        let expr = self.unquoted(expr);
        let parsed = Address::of(&self.native(&expr)?).and_then(|mut address| {
            let (name, alias) = (address.name()?, address.name());
            let key = alias.as_ref().and_then(|_| address.key());
            address.end(ProviderRef { name, alias, key, span: span.clone(), implied: false })
        });
        match &parsed {
            Some(reference) => self.check_provider_name(&reference.name, span),
            None => self.error(
                span,
                "Invalid provider configuration reference",
                "A provider configuration is written NAME, NAME.ALIAS or NAME.ALIAS[KEY]. Only the key can be computed.",
            ),
        }
        parsed
    }
}
