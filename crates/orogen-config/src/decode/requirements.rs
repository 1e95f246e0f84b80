//! The `required_providers` block.

use std::collections::BTreeMap;

use orogen_addr::ProviderSource;
use orogen_expr::evaluate_constant;
use orogen_syntax::{Attribute, Block, Expr, ObjectItem, Span, suggestion};
use orogen_value::Str;

use super::Decoder;
use super::address::Address;
use crate::RequiredProvider;

impl Decoder {
    pub(super) fn required_providers(&mut self, block: &Block) -> BTreeMap<Str, RequiredProvider> {
        let mut providers = BTreeMap::new();
        let mut names: BTreeMap<ProviderSource, (Str, Span)> = BTreeMap::new();
        for entry in self.diagnostics.absorb(block.body.just_attributes()) {
            let required = self.required_provider(&entry);
            if required.pending.is_empty()
                && let Some((other, span)) =
                    names.insert(required.source.clone(), (entry.name.clone(), entry.span.clone()))
            {
                let (source, name) = (required.source.for_display(), &entry.name);
                let detail = format!("{source} is required as both {other:?} and {name:?}. Give it one local name.");
                for span in [&span, &required.span] {
                    self.warn(span, "Duplicate required provider", detail.clone());
                }
            }
            providers.insert(entry.name, required);
        }
        providers
    }

    fn required_provider(&mut self, entry: &Attribute) -> RequiredProvider {
        self.check_provider_name(&entry.name, &entry.name_span);
        let mut required = RequiredProvider {
            name: entry.name.clone(),
            source: ProviderSource::implied(&entry.name, self.dialect),
            version: None,
            aliases: Vec::new(),
            pending: Vec::new(),
            span: entry.span.clone(),
        };
        match entry.expr.as_map() {
            Some(items) => items.iter().for_each(|item| self.requirement_item(item, &mut required)),
            // The old form gives the version alone.
            None if is_computed(&entry.expr) => self.computed_argument("version".into(), &entry.expr, &mut required),
            None => required.version = self.version_requirement(&entry.expr),
        }
        required
    }

    fn requirement_item(&mut self, item: &ObjectItem, required: &mut RequiredProvider) {
        let Some(key) = self.string("key", &item.key) else { return };
        match key.as_str() {
            "source" | "version" if is_computed(&item.value) => self.computed_argument(key, &item.value, required),
            "source" => {
                if let Some(text) = self.string("source", &item.value) {
                    self.set_source(&text, &item.value, required);
                }
            }
            "version" if evaluate_constant(&item.value).is_ok_and(|version| version.as_str().is_none()) => {
                self.error(item.value.span(), "Invalid version constraint", "Write the version as a string.");
            }
            "version" => required.version = self.version_requirement(&item.value),
            "configuration_aliases" => required.aliases = self.configuration_aliases(&required.name, &item.value),
            _ => {
                let hint = suggestion(&key, ["source", "version", "configuration_aliases"]);
                let detail =
                    format!("A provider requirement has only source, version and configuration_aliases.{hint}");
                self.error(item.key.span(), "Invalid provider requirement", detail);
            }
        }
    }

    fn computed_argument(&mut self, argument: Str, expr: &Expr, required: &mut RequiredProvider) {
        let value = self.requirement_values.get(&(required.name.clone(), argument.clone())).cloned();
        match (value, argument.as_str()) {
            (None, _) => required.pending.push((argument, expr.clone())),
            (Some(Some(text)), "source") => self.set_source(&text, expr, required),
            (Some(None), "source") => self.error(expr.span(), "Invalid provider source", "The source cannot be null."),
            (Some(text), _) => {
                required.version = text.and_then(|text| self.parse_requirement(text.into(), expr, str::parse))
            }
        }
    }

    fn set_source(&mut self, text: &str, expr: &Expr, required: &mut RequiredProvider) {
        match ProviderSource::parse(text, self.dialect) {
            Ok(source) => required.source = source,
            Err(error) => self.error(expr.span(), "Invalid provider source", error.to_string()),
        }
    }

    fn configuration_aliases(&mut self, name: &Str, list: &Expr) -> Vec<Option<Str>> {
        let alias = |entry: &Expr| {
            let mut address = Address::of(entry)?;
            address.keyword(name).then_some(())?;
            let alias = address.name();
            address.end(alias)
        };
        let mut refuse = |expr: &Expr| {
            let detail = format!("configuration_aliases is a list of this provider's configurations: [{name}.ALIAS].");
            self.error(expr.span(), "Invalid configuration_aliases", detail);
        };
        let Some(entries) = list.as_list() else {
            refuse(list);
            return Vec::new();
        };
        entries.iter().filter_map(|entry| alias(entry).ok_or_else(|| refuse(entry)).ok()).collect()
    }

    pub(super) fn check_provider_name(&mut self, name: &str, span: &Span) {
        let detail = match ProviderSource::parse_part("local name", name) {
            Ok(normal) if normal == name => return,
            Ok(normal) => format!("Write the provider's local name as {normal:?}."),
            Err(error) => error.to_string(),
        };
        self.error(span, "Invalid provider local name", detail);
    }
}

/// In JSON, a string with a reference in it also passes for a constant.
fn is_computed(expr: &Expr) -> bool {
    !expr.traversals().is_empty() || evaluate_constant(expr).is_err()
}
