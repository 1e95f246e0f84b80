//! Blocks whose instances or provider are not known yet. With `-allow-deferral` they wait for a later round,
//! along with all that depends on them, and their stored objects are left alone.

use foldhash::HashMap;
use orogen_addr::InstanceKey;
use orogen_plan::{Deferred, Place, PlanMode};
use orogen_syntax::Expr;

use super::Planner;
use crate::eval::{Frame, Instance};
use crate::program::{Kind, NodeId};
use crate::walk::Outcome;

#[derive(Default)]
pub struct Deferrals {
    pub listed: Vec<Deferred>,
    /// Each node that is held back, and the block that it goes back to.
    held: HashMap<NodeId, NodeId>,
}

impl Deferrals {
    pub fn holds(&self, node: NodeId) -> bool {
        self.held.contains_key(&node)
    }
}

impl<'r> Planner<'_, 'r> {
    /// Whether the node is held back by something that it depends on.
    pub(super) fn inherit_deferral(&self, id: NodeId) -> bool {
        let program = self.eval.program;
        let mut deferrals = self.deferrals.borrow_mut();
        let node = program.node(id);
        let upstream = node.dependencies.iter().filter(|_| !deferrals.listed.is_empty());
        let Some(origin) = upstream.filter_map(|dependency| deferrals.held.get(&dependency.node).copied()).min() else {
            return false;
        };
        deferrals.held.insert(id, origin);
        if matches!(node.kind, Kind::Resource(_)) {
            let reason = format!("it depends on {}, which is deferred", program.name(origin));
            deferrals.listed.push(Deferred {
                addr: program.name(id),
                reason,
                place: program.span(id).map(Place::from),
            });
        }
        true
    }

    /// A block's instances are unknown: an error, unless the plan has no need of them or may defer them.
    pub(super) fn put_off_unknown(&self, frame: &Frame, node: NodeId, argument: &str, expr: &Expr) -> Outcome {
        if self.options.mode != PlanMode::Normal || self.selection.passes_by(&frame.addr) {
            self.deferrals.borrow_mut().held.insert(node, node);
        } else if self.options.allow_deferral {
            self.defer(
                node,
                self.eval.program.name_in(node, &frame.addr),
                format!("its {argument} is not known yet"),
                Some(expr.span().into()),
            );
        } else {
            return Err(self.eval.refuse_unknown(argument, expr));
        }
        Ok(())
    }

    /// Without the flag a provider is configured with unknown values, as the peers do, and copes as best it can.
    pub(super) fn defer_for_provider(&self, instance: &Instance<'r>, key: &InstanceKey) -> Outcome<bool> {
        let provider = &instance.binding.provider;
        if !self.options.allow_deferral
            || self.options.mode != PlanMode::Normal
            || self.eval.provider_configuration(&provider.addr, key, &instance.addr)?.value.is_wholly_known()
        {
            return Ok(false);
        }
        let place = provider.block.map(|block| Place::from(&block.header));
        self.defer(
            instance.node,
            instance.addr.to_string(),
            "the configuration of its provider is not known yet".into(),
            place,
        );
        Ok(true)
    }

    fn defer(&self, node: NodeId, addr: String, reason: String, place: Option<Place>) {
        let mut deferrals = self.deferrals.borrow_mut();
        deferrals.held.insert(node, node);
        deferrals.listed.push(Deferred { addr, reason, place });
    }
}
