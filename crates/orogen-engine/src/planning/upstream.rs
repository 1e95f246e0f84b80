//! Other roots that are planned in the same run: their planned outputs, and what must wait for their apply.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use orogen_addr::{InstanceKey, Mode, ProviderConfig, ResourceInstance};
use orogen_plan::{Cause, Change};
use orogen_provider::builtin::with_request;
use orogen_state::State;
use orogen_value::{Str, Value};

use super::causes::Feeds;
use crate::calls;
use crate::eval::{Configured, Evaluation, Instance};
use crate::objects::Objects;
use crate::options::PlannedOutputs;
use crate::program::NodeId;
use crate::walk::Outcome;

pub struct Upstreams<'p, 'r> {
    eval: &'p Evaluation<'r>,
    objects: &'p Objects<'p, 'r>,
    stored: &'p State,
    feeds: RefCell<Feeds>,
    /// An instance of each block that reads changing outputs.
    blocks: RefCell<HashMap<NodeId, ResourceInstance>>,
    depended_on: OnceCell<HashSet<NodeId>>,
    awaited_root: Option<Str>,
}

impl<'p, 'r> Upstreams<'p, 'r> {
    pub fn new(
        eval: &'p Evaluation<'r>,
        objects: &'p Objects<'p, 'r>,
        stored: &'p State,
        awaited_root: Option<Str>,
    ) -> Self {
        Self {
            eval,
            objects,
            stored,
            feeds: RefCell::new(Feeds::new(eval.inputs)),
            awaited_root,
            blocks: RefCell::default(),
            depended_on: OnceCell::new(),
        }
    }

    /// Set if the instance reads the state of another root in this run. `config` is wholly known.
    pub fn planned_outputs(
        &self,
        instance: &Instance<'r>,
        config: &Configured,
    ) -> Outcome<Option<Arc<PlannedOutputs>>> {
        let run = &self.eval.run;
        match &run.engine.host.upstream {
            Some(upstream) if self.eval.program.node(instance.node).is_remote_state() => {
                let found = with_request(Some(&instance.addr), &config.plain, |it| upstream.planned_outputs(it));
                run.check(found.map_err(|errors| instance.locate(errors, &[&config.marked])))
            }
            _ => Ok(None),
        }
    }

    /// Whether a `depends_on` names the block, which asks to wait for the other root whatever its outputs do.
    pub fn is_depended_on(&self, node: NodeId) -> bool {
        let named = || self.eval.program.nodes.iter().flat_map(|node| &node.explicit).copied().collect();
        self.depended_on.get_or_init(named).contains(&node)
    }

    /// Notes a read whose new values may name objects that do not exist yet.
    pub fn note_awaited(&self, node: NodeId, change: Change) {
        self.blocks.borrow_mut().entry(node).or_insert_with(|| change.addr.clone());
        self.feeds.borrow_mut().add(change);
    }

    /// Why a data source or an ephemeral resource must wait for another root, if it must.
    pub fn awaited_by(&self, instance: &Instance<'r>) -> Outcome<Option<Cause>> {
        let (eval, node) = (self.eval, self.eval.program.node(instance.node));
        if let Some(root) = &self.awaited_root
            && instance.addr.mode() == Mode::Data
            && !node.is_remote_state()
            && !self.was_read_before(instance)
        {
            return Ok(Some(Cause::WaitsForRoot { root: root.clone() }));
        }
        if self.feeds.borrow().is_empty() || node.is_remote_state() {
            return Ok(None);
        }
        let calls = std::iter::successors(Some(node), |inner| {
            Some(eval.program.node(eval.program.modules[inner.module].expand?))
        });
        if let Some(read) =
            calls.flat_map(|block| &block.explicit).find_map(|named| self.blocks.borrow().get(named).cloned())
        {
            return Ok(Some(Cause::WaitsFor { addr: read }));
        }
        let owner = Some((instance.frame.group(instance.node), instance.addr.key.clone()));
        let read = self.feeds.borrow_mut().behind(eval, &instance.binding.body, eval.instance_scope(instance), owner);
        if read.is_some() && !self.was_read_before(instance) {
            return Ok(read);
        }
        self.awaited_by_provider(
            &instance.binding.provider.addr,
            &eval.instance_provider_key(instance)?,
            &instance.addr,
        )
    }

    /// The same for a provider's configuration. `user` is for errors.
    pub fn awaited_by_provider(
        &self,
        provider: &ProviderConfig,
        key: &InstanceKey,
        user: &ResourceInstance,
    ) -> Outcome<Option<Cause>> {
        if self.feeds.borrow().is_empty() {
            return Ok(None);
        }
        let configuration = self.objects.configuration(provider, key, user)?;
        let (Some(node), Some(scope)) =
            (self.eval.program.find_provider(provider), self.eval.provider_scope(provider, key)?)
        else {
            return Ok(None);
        };
        let owner = Some((scope.frame.group(node), key.clone()));
        Ok(self.feeds.borrow_mut().behind(self.eval, &configuration.body, scope, owner))
    }

    /// Whether the state has a result for the same arguments, as when another key joins its `for_each`.
    fn was_read_before(&self, instance: &Instance<'r>) -> bool {
        let (Mode::Data, Some(object)) = (instance.addr.mode(), self.stored.object(&instance.addr, None)) else {
            return false;
        };
        let result = calls::decode(object, &instance.binding.schema);
        self.eval.arguments(instance).is_ok_and(|config| is_part_of(&config, &result))
    }
}

/// Whether the result has every value that the configuration sets.
fn is_part_of(config: &Value, result: &Value) -> bool {
    if config.is_null() || config.known_equality(result) == Some(true) {
        return true;
    }
    let has_parts = config.len().is_some_and(|length| length > 0) && config.len() == result.len();
    has_parts && config.children().zip(result.children()).all(|(config, result)| is_part_of(config, result))
}
