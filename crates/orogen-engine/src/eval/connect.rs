//! Provider configurations: which one an instance uses, and a provider configured with it.
//!
//! A configuration is evaluated on first use. Whoever uses it depends on its node, so its inputs are ready.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use orogen_addr::{InstanceKey, ProviderConfig};
use orogen_config::{ProviderBlock, ProviderRef, Repetition, TypedBody};
use orogen_provider::Provider;
use orogen_syntax::{Body, Diagnostic, Span};
use orogen_value::{Type, Value, convert};

use super::{BlockScope, Evaluation, Frame, Repeat, locate};
use crate::program::{Binding, Kind, NodeId};
use crate::providers::Connection;
use crate::walk::{Failed, Outcome};

pub type Connections = HashMap<(ProviderConfig, InstanceKey), Outcome<Rc<Configuration>>>;

pub struct Configuration {
    connection: Arc<Connection>,
    /// With its marks.
    pub value: Value,
    body: TypedBody,
    header: Option<Span>,
}

struct Declared<'r> {
    node: NodeId,
    block: &'r ProviderBlock,
    frame: Rc<Frame>,
}

impl<'r> Evaluation<'r> {
    /// Which instance of a provider with `for_each` a block picks; `scope` is the block's.
    pub fn provider_key(
        &self,
        reference: &ProviderRef,
        binding: &Binding<'_>,
        scope: &BlockScope<'_, 'r>,
    ) -> Outcome<InstanceKey> {
        let (expr, value) = match (&reference.key, &binding.provider.key_from) {
            (Some(expr), _) => (expr, self.value(expr, scope)?),
            (None, Some((child, expr))) => {
                let call = self.enclosing(&scope.frame, *child).and_then(|child| self.call_scope(&child));
                (expr, self.value(expr, call.as_ref().unwrap_or(scope))?)
            }
            (None, None) => return Ok(InstanceKey::None),
        };
        let invalid =
            |detail: String| self.run.fail(Diagnostic::error("Invalid provider instance key", detail).at(expr.span()));
        let text = convert(&value, &Type::String).ok().filter(|text| !text.marks().restrict_use());
        let Some(key) = text.as_ref().and_then(InstanceKey::from_value) else {
            return Err(invalid("The key must be a string that is known while planning and is not secret.".into()));
        };
        match self.provider_block(&binding.provider.addr) {
            Some(declared) if self.provider_repeat(&declared, &key)?.is_none() => {
                Err(invalid(format!("The for_each of {} has no key {key}.", binding.provider.addr)))
            }
            _ => Ok(key),
        }
    }

    /// A configured provider. `user` names what needs it, for errors.
    pub async fn provider(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
        user: &dyn std::fmt::Display,
    ) -> Outcome<Arc<dyn Provider>> {
        let configuration = self.provider_configuration(addr, key, user)?;
        if let Some(provider) = configuration.connection.ready() {
            return Ok(provider);
        }
        let connection = Arc::clone(&configuration.connection);
        let (provider, diagnostics) = match addr.source.is_builtin() {
            true => connection.configure(),
            false => self.run.workers.run(move || connection.configure()).await,
        };
        let Configuration { body, header, value, .. } = &*configuration;
        self.run.report(locate(diagnostics, Some(body), header.as_ref(), addr, &[value]))?;
        provider.ok_or(Failed)
    }

    pub fn provider_configuration(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
        user: &dyn std::fmt::Display,
    ) -> Outcome<Rc<Configuration>> {
        let id = (addr.clone(), key.clone());
        if let Some(known) = self.connections.borrow().get(&id) {
            return known.clone();
        }
        let configuration = self.configuration(addr, key, user).map(Rc::new);
        self.connections.borrow_mut().insert(id, configuration.clone());
        configuration
    }

    fn configuration(
        &self,
        addr: &ProviderConfig,
        key: &InstanceKey,
        user: &dyn std::fmt::Display,
    ) -> Outcome<Configuration> {
        let providers = self.run.engine.providers;
        let block = self.provider_block(addr);
        let _reading = block.as_ref().map(|declared| self.files.read_for(declared.node, super::Part::Arguments));
        let scope = match &block {
            Some(declared) => self.provider_repeat(declared, key)?.map(|repeat| self.scope(&declared.frame, repeat)),
            None => (addr.module.is_root() && addr.alias.is_none() && key.is_none())
                .then(|| self.module_scope(&self.root())),
        };
        let Some(scope) = scope else {
            let detail = format!(
                "{user} belongs to {addr}{key}, which the configuration no longer has. A provider configuration \
                 must outlive its objects: put it back, apply to destroy them, and then remove it."
            );
            return Err(self.run.fail(Diagnostic::error("Provider configuration not present", detail)));
        };
        let schema = self.run.check(providers.schemas(&addr.source))?.provider();
        let header = block.as_ref().map(|declared| declared.block.header.clone());
        if let Some(supplied) =
            self.run.engine.harness.and_then(|test| test.provider_arguments(addr, &schema.block, &scope))
        {
            let (body, value) = self.run.check(supplied)?;
            return Ok(Configuration {
                connection: providers.connection(addr, key, value.unmarked_deep()),
                value,
                body,
                header,
            });
        }
        let body =
            block.map_or_else(|| Body::empty(Span::synthetic("provider")), |declared| declared.block.body.clone());
        let (body, mistakes) = TypedBody::resolve(&body, &schema.block);
        if header.is_none() && mistakes.has_errors() {
            let needs: Vec<_> = mistakes.iter().map(|mistake| mistake.detail.as_str()).collect();
            let detail = format!("{} needs a provider block. {}", addr.source.for_display(), needs.join(" "));
            return Err(self.run.fail(Diagnostic::error("Invalid provider configuration", detail)));
        }
        self.run.report(mistakes)?;
        let value = self.run.check(body.evaluate(&schema.block, &scope))?;
        Ok(Configuration { connection: providers.connection(addr, key, value.unmarked_deep()), value, body, header })
    }

    /// A module with a provider block of its own has one instance.
    fn provider_block(&self, addr: &ProviderConfig) -> Option<Declared<'r>> {
        let node = self.program.find_provider(addr)?;
        let Kind::Provider(block) = self.program.node(node).kind else { return None };
        Some(Declared { node, block, frame: self.first_frame_of(self.program.node(node).module)? })
    }

    /// The `each` of one instance of a provider block; `None` if it has no such instance.
    fn provider_repeat(
        &self,
        &Declared { node, block, ref frame }: &Declared<'_>,
        key: &InstanceKey,
    ) -> Outcome<Option<Repeat>> {
        let Some(for_each) = &block.for_each else { return Ok(key.is_none().then(Repeat::default)) };
        if frame.instances(node).is_none() {
            frame.set_instances(node, self.expand_known(frame, &Repetition::ForEach(for_each.clone()))?);
        }
        Ok(frame.instances(node).and_then(|instances| Some(instances.repeat(instances.position(key)?))))
    }
}
