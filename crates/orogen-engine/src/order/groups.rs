//! The program's graph, unfolded over module instances: the steps that evaluate groups, and the edges between them.
//!
//! Only groups that something needs get a step, so an unused local cannot fail an apply. A resource's group ends in a
//! join, through which order flows even when none of its instances changes.

use std::rc::Rc;

use super::pairs::{Pairing, pairings};
use foldhash::HashMap;
use orogen_addr::{Dialect, InstanceKey, ProviderConfig};
use orogen_config::ROOT_MODULE;
use orogen_plan::{Group, Step, StepId};

use super::draft::{Draft, Strength};
use crate::eval::Evaluation;
use crate::program::{Kind, NodeId};

pub struct Groups<'g, 'r> {
    eval: &'g Evaluation<'r>,
    /// The steps of each group's instances, sorted by key.
    members: HashMap<Group, Vec<(InstanceKey, StepId)>>,
    /// Groups that must have a step, in a fixed order.
    needed: Vec<Group>,
    /// Steps outside any group that wait for a group's end, or for its start.
    after_end: Vec<(Group, StepId)>,
    after_start: Vec<(Group, StepId, Strength)>,
    /// Each group's first and last step.
    bounds: HashMap<Group, (StepId, StepId)>,
    /// The groups whose first step has no edges from its dependencies yet.
    unlinked: Vec<(Group, StepId)>,
    /// Under `-by-instance`, those of each node.
    pairings: Option<Vec<Rc<[Pairing]>>>,
}

impl<'g, 'r> Groups<'g, 'r> {
    pub fn new(eval: &'g Evaluation<'r>, by_instance: bool) -> Self {
        let pairings =
            by_instance.then(|| eval.program.ids().map(|node| pairings(eval.program, node).into()).collect());
        let (members, needed, after_end, after_start, bounds, unlinked) = Default::default();
        Self { eval, members, needed, after_end, after_start, bounds, unlinked, pairings }
    }

    pub fn add_member(&mut self, group: Group, key: &InstanceKey, step: StepId) {
        let members = self.members.entry(group).or_default();
        if members.is_empty() {
            self.needed.push(group);
        }
        members.push((key.clone(), step));
    }

    pub fn wait_for(&mut self, group: Group, step: StepId) {
        self.after_end.push((group, step));
    }

    pub fn start_with(&mut self, group: Group, step: StepId, strength: Strength) {
        self.after_start.push((group, step, strength));
    }

    pub fn use_provider(&mut self, provider: &ProviderConfig, step: StepId) {
        let Some(node) = self.eval.program.find_provider(provider) else { return };
        if let Some(frame) = self.eval.first_frame_of(self.eval.program.node(node).module) {
            self.wait_for(frame.group(node), step);
        }
    }

    pub fn connect(mut self, draft: &mut Draft, is_planned: &dyn Fn(NodeId) -> bool) {
        let (eval, program) = (self.eval, self.eval.program);
        for node in program.ids().filter(|&node| is_planned(node)) {
            let module = program.node(node).module;
            let is_result = match program.node(node).kind {
                Kind::Output(_) if module == ROOT_MODULE => true,
                // OpenTofu does not check the conditions of an unused output again, so its state has no result.
                Kind::Output(_) if program.config.dialect == Dialect::OpenTofu => {
                    eval.checks.borrow().is_undecided(node)
                }
                _ => eval.checks.borrow().covers(node),
            };
            if is_result {
                self.needed.extend(eval.frames_of(module).iter().map(|frame| frame.group(node)));
            }
        }
        for group in std::mem::take(&mut self.needed) {
            self.bounds_of(group, draft);
        }
        for (group, step) in std::mem::take(&mut self.after_end) {
            let (_, end) = self.bounds_of(group, draft);
            draft.edge(end, step);
        }
        for (group, step, strength) in std::mem::take(&mut self.after_start) {
            let (start, _) = self.bounds_of(group, draft);
            draft.soft_edge(start, step, strength);
        }
        while let Some((group, start)) = self.unlinked.pop() {
            let (frame, pairings) = (eval.frame(group.frame), self.pairings_of(group));
            for dependency in &program.node(group.node).dependencies {
                let node = dependency.node;
                if let (None, Ok(at)) = (&dependency.key, pairings.binary_search_by_key(&node, |it| it.source)) {
                    self.pair(group, &pairings[at], draft);
                    continue;
                }
                let frames = match eval.enclosing(&frame, program.node(node).module) {
                    Some(outer) => outer.id..outer.id + 1,
                    None => eval.children(frame.id, program.node(node).module),
                };
                for source in frames.map(|frame| Group { frame, node }) {
                    let (_, end) = self.bounds_of(source, draft);
                    let instance = dependency.key.as_ref().and_then(|key| self.member(source, key));
                    draft.edge(instance.unwrap_or(end), start);
                }
            }
        }
    }

    /// Empty if the group's instances are not known.
    fn pairings_of(&self, group: Group) -> Rc<[Pairing]> {
        match &self.pairings {
            Some(all) if self.eval.frame(group.frame).instances(group.node).is_some() => {
                Rc::clone(&all[group.node as usize])
            }
            _ => Rc::default(),
        }
    }

    /// Each instance waits for those that it reads. The group's end still waits for all of the source, so what depends
    /// on the whole group comes after both.
    fn pair(&mut self, group: Group, pairing: &Pairing, draft: &mut Draft) {
        let (eval, source) = (self.eval, Group { node: pairing.source, ..group });
        let ((start, end), (source_start, source_end)) = (self.bounds_of(group, draft), self.bounds_of(source, draft));
        draft.edge(source_start, start);
        draft.edge(source_end, end);
        for instance in eval.instances(&eval.frame(group.frame), group.node) {
            let Some(step) = self.member(group, &instance.addr.key) else { continue };
            match pairing.keys_read(eval, &instance) {
                Some(keys) => {
                    keys.iter().filter_map(|key| self.member(source, key)).for_each(|read| draft.edge(read, step))
                }
                None => draft.edge(source_end, step),
            }
        }
    }

    /// Order flows through an instance of a paired group even if it does not change.
    fn fill_members(&mut self, group: Group, draft: &mut Draft) {
        let frame = self.eval.frame(group.frame);
        let keys = frame.instances(group.node).map_or(&[][..], |instances| &instances.keys);
        let step_of =
            |key: &InstanceKey| (key.clone(), self.member(group, key).unwrap_or_else(|| draft.add(Step::Join)));
        let members = keys.iter().map(step_of).collect();
        self.members.insert(group, members);
    }

    fn member(&self, group: Group, key: &InstanceKey) -> Option<StepId> {
        let members = self.members.get(&group)?;
        members.binary_search_by(|(other, _)| other.cmp(key)).ok().map(|index| members[index].1)
    }

    fn bounds_of(&mut self, group: Group, draft: &mut Draft) -> (StepId, StepId) {
        if let Some(&known) = self.bounds.get(&group) {
            return known;
        }
        let (node, is_paired) = (self.eval.program.node(group.node), !self.pairings_of(group).is_empty());
        let has_value = node.is_named_value() || node.repetition().is_some();
        let start = draft.add(if has_value { Step::Evaluate(group) } else { Step::Join });
        self.unlinked.push((group, start));
        if is_paired {
            self.fill_members(group, draft);
        }
        let mut members: Vec<_> = self.members.get(&group).into_iter().flatten().map(|&(_, step)| step).collect();
        members.iter().for_each(|&member| draft.edge(start, member));
        let end = match members.is_empty() {
            // It must be a step of its own, since the sources' ends lead to it.
            _ if is_paired => {
                let end = draft.add(Step::Join);
                members.push(start);
                members.into_iter().for_each(|member| draft.edge(member, end));
                end
            }
            true => start,
            false => draft.after(&members),
        };
        self.bounds.insert(group, (start, end));
        (start, end)
    }
}
