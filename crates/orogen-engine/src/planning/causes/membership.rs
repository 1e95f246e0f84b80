//! Why the configuration has come to declare an instance, or no longer does.

use foldhash::{HashMap, HashSet};
use orogen_addr::{ConfigResource, InstanceKey, ModuleInstance, ModulePath};
use orogen_config::{ModuleId, ROOT_MODULE};
use orogen_plan::{Cause, Edit, FrameId, Group, LinkId};
use orogen_state::State;

use super::links::{Draft, Strength, Tracer};
use super::part::Pick;
use super::reads::Source;
use crate::eval::repetition_argument;
use crate::fingerprints::{Fact, Standing};
use crate::planning::Planned;

/// The answers that many instances share.
pub struct Membership {
    /// The module instances that the state has something in or below.
    stored_modules: HashSet<ModuleInstance>,
    new_frames: HashMap<FrameId, Vec<LinkId>>,
    new_blocks: HashMap<Group, Vec<LinkId>>,
    gone_modules: HashMap<ModulePath, Option<LinkId>>,
}

impl Membership {
    pub fn new(stored: &State) -> Self {
        let mut stored_modules = HashSet::default();
        for (addr, _) in stored.resources.iter().filter(|(_, resource)| !resource.instances.is_empty()) {
            let mut next = Some(addr.module.clone());
            while let Some(module) = next.filter(|module| stored_modules.insert(module.clone())) {
                next = module.parent();
            }
        }
        let (new_frames, new_blocks, gone_modules) = Default::default();
        Self { stored_modules, new_frames, new_blocks, gone_modules }
    }

    /// `None` if nothing is known but that the instance is new, as in a first plan.
    pub fn arrival(&mut self, tracer: &mut Tracer<'_, '_>, planned: &Planned) -> Option<Cause> {
        if self.stored_modules.is_empty() && tracer.last_apply.is_none() {
            return None;
        }
        let (group, addr) = (planned.group?, &planned.change.addr);
        let mut from = self.of_frame(tracer, group.frame);
        if from.is_empty() {
            let has_siblings =
                tracer.found.stored.resources.get(&addr.resource).is_some_and(|it| !it.instances.is_empty());
            from = match has_siblings {
                true => of_key(tracer, group, &addr.key),
                false => self.new_blocks.entry(group).or_insert_with(|| of_block(tracer, group)).clone(),
            };
        }
        (!from.is_empty()).then_some(Cause::Declared { from })
    }

    /// What made a module instance, or one around it, if that is new.
    fn of_frame(&mut self, tracer: &mut Tracer<'_, '_>, id: FrameId) -> Vec<LinkId> {
        let (frame, program) = (tracer.eval.frame(id), tracer.eval.program);
        let (Some(parent), Some(call)) = (frame.parent, program.modules[frame.module].expand) else {
            return Vec::new();
        };
        if self.stored_modules.contains(&frame.addr) {
            return Vec::new();
        }
        if let Some(known) = self.new_frames.get(&id) {
            return known.clone();
        }
        let mut from = self.of_frame(tracer, parent);
        if from.is_empty() {
            from = match tracer.standing(Fact::Call(frame.module)) {
                Standing::Edited => Vec::from_iter(added(tracer, Group { frame: parent, node: call })),
                _ => of_key(tracer, Group { frame: parent, node: call }, &frame.key),
            };
            // The module may have been there with nothing in it.
            if tracer.strength(&from) == Some(Strength::Candidate) {
                from.clear();
            }
        }
        self.new_frames.insert(id, from.clone());
        from
    }

    /// Why an instance, or the module instance around it, has left a `count` or `for_each`, or has lost its block.
    pub fn departure(&mut self, tracer: &mut Tracer<'_, '_>, planned: &Planned) -> Option<Cause> {
        let (eval, addr) = (tracer.eval, &planned.change.addr);
        let (group, key) = match (eval.find_frame(addr.module()), planned.node) {
            (Ok(frame), Some(node)) => (frame.group(node), &addr.key),
            _ => match eval.call_lacking(addr.module()) {
                Some((caller, call, key)) => (caller.group(call), key),
                None => return self.deletion(tracer, planned, &addr.config()),
            },
        };
        let (_, expr) = repetition_argument(eval.program.node(group.node).repetition()?)?;
        Some(Cause::NotConfigured { place: Some(expr.span().into()), from: of_key(tracer, group, key) })
    }

    /// A block may go with the call of its module, or with the module's old code.
    fn deletion(&mut self, tracer: &mut Tracer<'_, '_>, planned: &Planned, block: &ConfigResource) -> Option<Cause> {
        let [Cause::NotConfigured { place, .. }] = &planned.change.causes[..] else { return None };
        let config = tracer.eval.program.config;
        let (mut module, mut path): (ModuleId, _) = (ROOT_MODULE, ModulePath::root());
        let mut is_gone = false;
        for name in block.module.steps() {
            path = path.child(name.clone());
            let Some(&child) = config.modules[module].children.get(name) else {
                is_gone = true;
                break;
            };
            module = child;
        }
        let link = match tracer.standing(Fact::Module(module)) {
            Standing::Upgraded(package) => tracer.upgrade(package),
            _ if is_gone => *self
                .gone_modules
                .entry(path)
                .or_insert_with_key(|path| tracer.complete(Draft::edited(path.to_string(), None, Edit::Removed))),
            _ => None,
        };
        Some(Cause::NotConfigured { place: place.clone(), from: vec![link?] })
    }
}

/// What decides whether a block has this key.
fn of_key(tracer: &mut Tracer<'_, '_>, group: Group, key: &InstanceKey) -> Vec<LinkId> {
    let is_affordable = matches!(key, InstanceKey::Str(_)) && tracer.trail.cache.allowance > 0;
    let part = if is_affordable { Pick::of_key(key) } else { None };
    tracer.trace(&[Source::Repetition(group, part.into_iter().collect())])
}

/// For a block that has no object yet. Only fingerprints tell a new block from one whose `count` was zero.
fn of_block(tracer: &mut Tracer<'_, '_>, group: Group) -> Vec<LinkId> {
    let Some(last) = tracer.last_apply else { return Vec::new() };
    let repeats = tracer.eval.program.node(group.node).repetition().is_some_and(|it| it.expr().is_some());
    match last.standing(Fact::Idle(group.node)) {
        Standing::Upgraded(module) if !repeats => Vec::from_iter(tracer.upgrade(module)),
        Standing::Edited if !last.held(Fact::Instances(group.node)) => Vec::from_iter(added(tracer, group)),
        _ => tracer.trace(&[Source::Repetition(group, vec![Pick::Keys])]),
    }
}

fn added(tracer: &mut Tracer<'_, '_>, group: Group) -> Option<LinkId> {
    let program = tracer.eval.program;
    tracer.complete(Draft::edited(program.name(group.node), program.span(group.node), Edit::Added))
}
