//! Configured providers.
//!
//! A configuration is evaluated on first use. Whoever uses it depends on its node, so its inputs are ready.

use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;

use orogen_addr::{InstanceKey, ProviderConfig};
use orogen_config::TypedBody;
use orogen_provider::Provider;
use orogen_provider::pool::Connection;
use orogen_syntax::{Body, Diagnostic, Span};
use orogen_value::Value;

use super::Objects;
use crate::eval::{Part, locate};
use crate::program::Kind;
use crate::walk::Outcome;

pub struct Configuration {
    connection: Arc<Connection>,
    /// With its marks.
    pub value: Value,
    pub body: TypedBody,
    header: Option<Span>,
}

impl Objects<'_, '_> {
    /// A configured provider. `user` names what needs it, for errors.
    pub async fn provider(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
        user: &dyn Display,
    ) -> Outcome<Arc<dyn Provider>> {
        let configuration = self.configuration(addr, key, user)?;
        if let Some(provider) = configuration.connection.ready() {
            return Ok(provider);
        }
        let connection = Arc::clone(&configuration.connection);
        let (provider, diagnostics) = if addr.source.is_builtin() {
            connection.configure()
        } else {
            self.run
                .timed(&addr.source.name, "configure", None, self.run.workers.run(move || connection.configure()))
                .await
        };
        let Configuration { body, header, value, .. } = &*configuration;
        self.run.report(locate(diagnostics, Some(body), header.as_ref(), addr, &[value]))?;
        provider.ok_or_else(|| self.run.already_failed("A provider could not be configured"))
    }

    /// Whether some work has already configured the provider, which has no `for_each`.
    pub fn is_configured(&self, addr: &ProviderConfig) -> bool {
        let configurations = self.configurations.borrow();
        matches!(configurations.get(&(addr.clone(), InstanceKey::None)), Some(Ok(known)) if known.connection.ready().is_some())
    }

    pub fn configuration(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
        user: &dyn Display,
    ) -> Outcome<Rc<Configuration>> {
        let id = (addr.clone(), key.clone());
        if let Some(known) = self.configurations.borrow().get(&id) {
            return known.clone();
        }
        let configuration = self.evaluate_configuration(addr, key, user).map(Rc::new);
        // The failure for a data source may be excused, and must then be reported again for a managed resource.
        if configuration.is_ok() || !self.run.is_excusing() {
            self.configurations.borrow_mut().insert(id, configuration.clone());
        }
        configuration
    }

    fn evaluate_configuration(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
        user: &dyn Display,
    ) -> Outcome<Configuration> {
        let (eval, engine) = (self.eval, self.run.engine);
        let node = eval.program.find_provider(addr);
        let _reading = node.map(|node| eval.files.read_for(node, Part::Arguments));
        let is_implied = node.is_none() && addr.module.is_root() && addr.alias.is_none() && key.is_none();
        let scope = if is_implied { Some(eval.module_scope(&eval.root())) } else { eval.provider_scope(addr, key)? };
        let Some(scope) = scope else {
            let detail = if node.is_some() && key.is_none() {
                format!(
                    "{user} was made by a provider without for_each, and nothing says which instance of {addr} it \
                     belongs to. Change its provider in one apply, and remove it in another."
                )
            } else {
                format!(
                    "{user} belongs to {addr}{key}, which the configuration no longer has. A provider configuration \
                     must outlive its objects: put it back, apply to destroy them, and then remove it."
                )
            };
            return Err(self.run.fail(Diagnostic::error("Provider configuration not present", detail)));
        };
        let schema = &self.run.check(engine.providers.schemas(&addr.source))?.provider().block;
        let supplied = engine.harness.and_then(|test| test.provider_arguments(addr, schema, &scope));
        let (body, value) = match (supplied, node.map(|node| eval.program.node(node).kind)) {
            (Some(supplied), _) => self.run.check(supplied)?,
            (None, Some(Kind::Provider(block))) => eval.body(&block.body, schema, &scope)?,
            (None, _) => {
                let empty = Body::empty(Span::synthetic("provider"));
                let (_, mistakes) = TypedBody::resolve(&empty, schema);
                if mistakes.has_errors() {
                    let needs: Vec<_> = mistakes.iter().map(|mistake| mistake.detail.as_str()).collect();
                    let detail = format!("{} needs a provider block. {}", addr.source.for_display(), needs.join(" "));
                    return Err(self.run.fail(Diagnostic::error("Invalid provider configuration", detail)));
                }
                eval.body(&empty, schema, &scope)?
            }
        };
        let connection = engine.providers.connection(addr, key, value.unmarked_deep());
        Ok(Configuration { connection, value, body, header: node.and_then(|node| eval.program.span(node)).cloned() })
    }
}
