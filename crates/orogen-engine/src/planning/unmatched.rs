//! Names each `-target` and `-exclude` that matches nothing, with the address that was probably meant.

use std::collections::BTreeSet;

use orogen_addr::misspelling::{is_slip, nearest, with_names_of, with_probable_keys};
use orogen_addr::{AbsResource, ConfigResource, InstanceKey, Pattern, ResourceInstance, Target};
use orogen_config::{ROOT_MODULE, Repetition};
use orogen_plan::PlanMode;
use orogen_syntax::Diagnostic;

use super::selection::Selection;
use super::{MovedState, Planned};
use crate::eval::{Evaluation, Frame, Shape};
use crate::program::{NodeId, Program};

/// Each suggestion costs a look at every address, so the rest are named without one.
const MOST_SUGGESTIONS: usize = 100;

/// What the configuration says of an address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Declared,
    /// It has a key of a block whose instances this plan has not worked out.
    Undecided,
    NoSuchKey,
    /// A name is wrong, or a key is missing, in excess or of the wrong type.
    NoSuchBlock,
}

struct Search<'s, 'r> {
    eval: &'s Evaluation<'r>,
    selection: &'s Selection,
    moved: &'s MovedState<'s>,
}

/// A warning, as the object may just be gone. It is an error if the plan destroys what an exclusion meant to keep.
pub fn report(
    eval: &Evaluation<'_>,
    selection: &Selection,
    moved: &MovedState<'_>,
    planned: &[Planned],
    mode: PlanMode,
) {
    if selection.is_partial() {
        Search { eval, selection, moved }.report(planned, mode == PlanMode::Destroy);
    }
}

impl Search<'_, '_> {
    fn report(&self, planned: &[Planned], is_destroy: bool) {
        let instances = self.known_instances(planned);
        let known = self.known_addresses(&instances);
        let is_matched = |pattern: &Pattern, is_exclusion: bool| {
            if pattern.is_wild() {
                return instances.iter().any(|addr| pattern.matches(addr)) || self.may_match_unexpanded(pattern);
            }
            let target = pattern.target();
            match self.verdict(target) {
                _ if known.contains(target) => true,
                Verdict::Declared => true,
                // A destroy expands no block of which it takes nothing.
                Verdict::Undecided => is_exclusion || !is_destroy,
                // Outside a destroy, an exclusion without module keys leaves out its whole block.
                _ => is_exclusion && !is_destroy && self.is_block(target),
            }
        };
        let excludes = self.selection.excludes.iter().map(|pattern| (pattern, true));
        let selectors = excludes.chain(self.selection.targets.iter().map(|pattern| (pattern, false)));
        let unmatched = selectors.filter(|&(pattern, is_exclusion)| !is_matched(pattern, is_exclusion));
        for (index, (pattern, is_exclusion)) in unmatched.enumerate() {
            let summary = format!("-{}={pattern} matches nothing", if is_exclusion { "exclude" } else { "target" });
            let searched = if is_destroy { "the state" } else { "the configuration or the state" };
            let mut detail = format!("Nothing in {searched} has this address.");
            let meant = if index >= MOST_SUGGESTIONS {
                None
            } else if pattern.is_wild() {
                with_probable_keys(pattern, &instances)
            } else {
                self.probably_meant(pattern.target(), &known)
            };
            if let Some(meant) = meant.map(|target| pattern.with_target(target)) {
                detail += &format!("\nDid you mean {meant}?");
                let is_lost =
                    |planned: &&Planned| planned.change.action.deletes() && meant.matches(&planned.change.addr);
                if is_exclusion
                    && is_slip(&pattern.to_string(), &meant.to_string())
                    && let Some(lost) = planned.iter().find(is_lost)
                {
                    detail += &format!("\nThis plan would destroy {}. Correct or drop the address.", lost.change.addr);
                    self.eval.run.fail(Diagnostic::error(summary, detail));
                    continue;
                }
            }
            self.eval.run.warn(Diagnostic::warning(summary, detail));
        }
    }

    /// Those that are stored, before and after moves, or declared, or planned.
    fn known_instances(&self, planned: &[Planned]) -> Vec<ResourceInstance> {
        let mut known: Vec<_> = self.moved.state.instances().map(|(addr, ..)| addr).collect();
        known.extend(self.moved.origins.values().map(|(old, _)| old.clone()));
        known.extend(planned.iter().map(|planned| planned.change.addr.clone()));
        for frame in self.eval.all_frames() {
            for &node in self.eval.program.modules[frame.module].resources.values() {
                known.extend(self.eval.instances(&frame, node).map(|instance| instance.addr));
            }
        }
        known
    }

    /// Every address that selects one of the instances.
    fn known_addresses(&self, instances: &[ResourceInstance]) -> BTreeSet<Target> {
        let mut known = BTreeSet::new();
        for addr in instances {
            known.insert(Target::Instance(addr.clone()));
            if known.insert(Target::Resource(addr.resource.clone())) {
                for (caller, (name, key)) in addr.module().prefixes().zip(addr.module().steps()) {
                    known.insert(Target::Module(caller.child(name.clone(), key.clone())));
                    known.insert(Target::Module(caller.child(name.clone(), InstanceKey::None)));
                }
            }
        }
        known
    }

    fn is_block(&self, target: &Target) -> bool {
        matches!(target, Target::Resource(resource)
            if !resource.module.has_keys() && self.eval.program.find_resource(&resource.config()).is_some())
    }

    /// Whether the pattern may match a block whose instances this plan has not worked out.
    fn may_match_unexpanded(&self, pattern: &Pattern) -> bool {
        let program = self.eval.program;
        let is_unexpanded = |node| {
            let frames = self.eval.frames_of(program.node(node).module);
            frames.is_empty() || frames.iter().any(|frame| frame.instances(node).is_none())
        };
        let may_match = |&node: &NodeId| program.config_resource(node).is_some_and(|block| pattern.may_match(&block));
        program.ids().filter(may_match).any(is_unexpanded)
    }

    fn verdict(&self, target: &Target) -> Verdict {
        let (program, path) = (self.eval.program, target.module());
        let (mut module, mut verdict) = (ROOT_MODULE, Verdict::Declared);
        for (caller, (name, key)) in path.prefixes().zip(path.steps()) {
            let Some(call) = program.modules[module].calls.get(name.as_str()) else { return Verdict::NoSuchBlock };
            let is_last = caller.steps().len() + 1 == path.steps().len();
            let is_whole_call = is_last && key.is_none() && target.resource().is_none();
            if !is_whole_call && let Some((_, block)) = program.config.call(call.child) {
                let frame = self.eval.find_frame(&caller).ok();
                verdict = verdict.max(key_verdict(frame.as_deref(), call.expand, &block.repetition, key));
            }
            module = call.child;
        }
        let Some(resource) = target.resource() else { return verdict };
        let Some(&node) = program.modules[module].resources.get(&resource.resource) else {
            return Verdict::NoSuchBlock;
        };
        if let (Target::Instance(instance), Some(block)) = (target, program.node(node).resource()) {
            let frame = self.eval.find_frame(path).ok();
            verdict = verdict.max(key_verdict(frame.as_deref(), node, &block.repetition, &instance.key));
        }
        verdict
    }

    fn probably_meant(&self, target: &Target, known: &BTreeSet<Target>) -> Option<Target> {
        let configured = respellings(self.eval.program, target);
        let configured = configured.iter().filter(|other| self.verdict(other) <= Verdict::Undecided);
        let candidates: Vec<_> = known.iter().chain(configured).collect();
        if let Some(near) = nearest(target, &candidates) {
            return Some(near.clone());
        }
        if self.verdict(target) != Verdict::NoSuchBlock {
            return None;
        }
        // The name is right, and what is wrong is its module, its keys or `data.`.
        let wanted = target.resource()?;
        let blocks = self.eval.program.ids().filter_map(|node| self.eval.program.config_resource(node));
        let declared = blocks.map(|block| block.resource.absolute(&block.module.unkeyed()));
        let declared = declared.filter(|block| self.verdict(&Target::Resource(block.clone())) <= Verdict::Undecided);
        let is_namesake = |other: &AbsResource| {
            other.resource.type_name == wanted.resource.type_name && other.resource.name == wanted.resource.name
        };
        let namesakes = known.iter().filter_map(Target::resource).cloned().chain(declared).filter(is_namesake);
        namesakes.min_by_key(|other| other.config() != wanted.config()).map(Target::Resource)
    }
}

/// The error for a pattern that can match none of the blocks, whatever their keys.
pub fn refuse_pattern(pattern: &Pattern, blocks: &[ConfigResource]) -> Diagnostic {
    let target = pattern.target();
    let candidates: Vec<_> = blocks.iter().filter_map(|block| with_names_of(block, target)).collect();
    let near = nearest(target, &Vec::from_iter(&candidates));
    let hint = near.map(|near| format!("\nDid you mean {}?", pattern.with_target(near.clone()))).unwrap_or_default();
    let detail = format!("No resource in the configuration or the state matches {pattern}.{hint}");
    Diagnostic::error("Pattern matches nothing", detail)
}

fn key_verdict(frame: Option<&Frame>, node: NodeId, repetition: &Repetition, key: &InstanceKey) -> Verdict {
    match (Shape::from(repetition), key) {
        (Shape::Single, InstanceKey::None) => Verdict::Declared,
        (Shape::Count, InstanceKey::Int(_)) | (Shape::ForEach, InstanceKey::Str(_)) => {
            match frame.and_then(|frame| frame.instances(node)) {
                None => Verdict::Undecided,
                Some(instances) if instances.position(key).is_some() => Verdict::Declared,
                Some(_) => Verdict::NoSuchKey,
            }
        }
        _ => Verdict::NoSuchBlock,
    }
}

/// `target` with the names of each configured block in turn.
fn respellings(program: &Program<'_>, target: &Target) -> BTreeSet<Target> {
    program.ids().filter_map(|node| with_names_of(&program.config_resource(node)?, target)).collect()
}
