//! The instances of `provider` blocks, and which of them a block uses.

use orogen_addr::{InstanceKey, ProviderConfig};
use orogen_config::{ProviderRef, Repetition};
use orogen_value::{Type, convert};

use super::{BlockScope, Evaluation};
use crate::program::{Binding, Kind};
use crate::walk::Outcome;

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
        let invalid = |detail: String| self.run.fail_at(expr.span(), "Invalid provider instance key", detail);
        let text = convert(&value, &Type::String).ok().filter(|text| !text.marks().restrict_use());
        let Some(key) = text.as_ref().and_then(InstanceKey::from_value) else {
            return Err(invalid("The key must be a string that is known while planning and is not secret.".into()));
        };
        let addr = &binding.provider.addr;
        if self.program.find_provider(addr).is_some() && self.provider_scope(addr, &key)?.is_none() {
            return Err(invalid(format!("The for_each of {addr} has no key {key}.")));
        }
        Ok(key)
    }

    /// The scope of one instance of a provider block; `None` if there is no such block or instance.
    pub fn provider_scope(&self, addr: &ProviderConfig, key: &InstanceKey) -> Outcome<Option<BlockScope<'_, 'r>>> {
        let Some(id) = self.program.find_provider(addr) else { return Ok(None) };
        let node = self.program.node(id);
        // A module with a provider block of its own has one instance.
        let (Kind::Provider(block), Some(frame)) = (node.kind, self.first_frame_of(node.module)) else {
            return Ok(None);
        };
        let Some(for_each) = &block.for_each else { return Ok(key.is_none().then(|| self.module_scope(&frame))) };
        if frame.instances(id).is_none() {
            let repetition = &Repetition::ForEach(for_each.clone());
            frame.set_instances(id, self.expand(&frame, repetition)?.ok_or_else(|| self.refuse_unknown(repetition))?);
        }
        Ok(frame.repeat(id, key).map(|repeat| self.scope(&frame, repeat)))
    }
}
