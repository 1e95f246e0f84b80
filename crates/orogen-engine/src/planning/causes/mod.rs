//! Says why each update, replacement, removal and deferred read is planned: which arguments differ, and what feeds them.

mod feeds;
mod links;
mod part;
mod reads;

use orogen_addr::ResourceInstance;
use orogen_config::ROOT_MODULE;
use orogen_plan::{Action, Cause, Change, Link, LinkId, OutputChange, Place};
use orogen_state::State;
use orogen_value::{Path, PathStep};

pub use self::feeds::Feeds;
use self::links::{Findings, Tracer, Trail, matching};
use self::part::{Pick, differences, is_blank, same};
use self::reads::{Reading, Source};
use super::Planned;
use crate::eval::{Evaluation, repetition_argument};

/// How many expressions may be visited for a plan, and for each of its changes, which keeps the cost linear.
const BASE_ALLOWANCE: isize = 200_000;
const ALLOWANCE_PER_CHANGE: isize = 256;

/// Completes the causes of the changes, and returns the links that they refer to. All three lists are sorted.
pub fn explain(
    eval: &Evaluation<'_>,
    planned: &mut [Planned],
    outputs: &mut [OutputChange],
    drift: &[Change],
    reread: &[ResourceInstance],
    stored: &State,
) -> Vec<Link> {
    let mut trail = Trail::default();
    let mut tracer = Tracer::new(eval, Findings { planned, drift, reread, stored }, &mut trail);
    tracer.trail.cache.allowance = BASE_ALLOWANCE;
    let mut explained = Vec::new();
    for (index, entry) in planned.iter().enumerate() {
        let change = &entry.change;
        let causes = match &change.causes[..] {
            [Cause::NotConfigured { .. }] => tracer.departure(entry).map(|cause| vec![cause]),
            _ if matches!(change.action, Action::NoOp | Action::Create) || !change.action.puts() => continue,
            known => Some([known, &tracer.arguments(change)].concat()),
        };
        explained.extend(causes.map(|causes| (index, causes)));
        tracer.trail.cache.allowance += ALLOWANCE_PER_CHANGE;
    }
    for output in outputs.iter_mut().filter(|output| matches!(output.action, Action::Create | Action::Update)) {
        tracer.output(output);
        tracer.trail.cache.allowance += ALLOWANCE_PER_CHANGE;
    }
    explained.into_iter().for_each(|(index, causes)| planned[index].change.causes = causes);
    trail.links
}

impl Tracer<'_, '_> {
    /// The causes that lie in the arguments of a configured instance.
    fn arguments(&mut self, change: &Change) -> Vec<Cause> {
        let Some(instance) = self.eval.find_instance(&change.addr) else { return Vec::new() };
        let (block, body) = (instance.schema(), &instance.binding.body);
        let drift = matching(self.found.drift, |drift| &drift.addr, &change.addr.resource, Some(&change.addr.key));
        let (mut causes, mut by_provider) = (Vec::new(), Vec::new());
        for (name, after) in change.after.fields().unwrap_or_default() {
            // A deferred read has nothing before it: what sets it off is what is unknown.
            let before = change.before.get(name).cloned().unwrap_or_else(|| after.unknown_as_null());
            if same(&before, after) {
                continue;
            }
            let (name, path) = (name.clone(), [PathStep::Attr(name.clone())]);
            let forces_replacement = change.replace_paths.iter().any(|forcing| forcing.starts_with(&path));
            let is_computed = block.attributes.get(&name).is_some_and(|attribute| attribute.computed);
            // A replacement is planned from nothing, so it has null where the provider later stores an empty value.
            if change.action.is_replace() && !forces_replacement && is_blank(&before) && is_blank(after) {
                continue;
            }
            let owner = (instance.frame.group(instance.node), change.addr.key.clone());
            let mut reading =
                Reading::new(self.eval, &mut self.trail.cache, self.eval.instance_scope(&instance), Some(owner));
            let is_left_out =
                is_computed && body.argument(&name).is_some_and(|argument| reading.is_null(&argument.expr));
            let mut parts = if is_left_out { Vec::new() } else { differences(&name, &before, after) };
            parts.retain(|difference| reading.body(body, &difference.part) || !(difference.is_unknown || is_computed));
            let sources = reading.sources;
            let Some(first) = parts.first() else {
                if forces_replacement || change.action == Action::Update {
                    by_provider.push(name);
                }
                continue;
            };
            let place = body.span_of(&leading_path(&first.part)).map(Place::from);
            if drift.first().and_then(|drift| drift.before.get(&name)).is_some_and(|last| same(last, after)) {
                causes.push(Cause::Drift { name, place, forces_replacement });
            } else {
                causes.push(Cause::Argument { name, place, forces_replacement, from: self.trace(&sources) });
            }
        }
        let is_forced_by_provider =
            change.action.is_replace() && !by_provider.is_empty() && !causes.iter().any(Cause::forces_replacement);
        if change.causes.is_empty() && (causes.is_empty() || is_forced_by_provider) {
            causes.push(Cause::Provider { names: by_provider });
        }
        causes
    }

    /// Notes what the parts of a root output that differ come from.
    fn output(&mut self, change: &mut OutputChange) {
        let (eval, name) = (self.eval, &change.name);
        let Some(output) = eval.program.config.modules[ROOT_MODULE].module.outputs.get(name) else { return };
        let mut reading = Reading::new(eval, &mut self.trail.cache, eval.module_scope(&eval.root()), None);
        if change.before_sensitive || change.after_sensitive {
            reading.expr(&output.expr, &[]);
        } else {
            let parts = differences(name, &change.before, &change.after);
            parts.iter().for_each(|difference| reading.expr(&output.expr, &difference.part[1..]));
        }
        let sources = reading.sources;
        (change.place, change.from) = (Some(output.expr.span().into()), self.trace(&sources));
    }

    /// Why an instance, or the module instance around it, has left a `count` or `for_each`.
    fn departure(&mut self, planned: &Planned) -> Option<Cause> {
        let (program, addr) = (self.eval.program, &planned.change.addr);
        let (group, key) = match self.eval.find_frame(addr.module()) {
            Ok(frame) => (frame.group(planned.node?), &addr.key),
            Err(_) => self.eval.call_lacking(addr.module()).map(|(caller, call, key)| (caller.group(call), key))?,
        };
        let (argument, expr) = repetition_argument(program.node(group.node).repetition()?)?;
        let part = if argument == "for_each" && self.trail.cache.allowance > 0 { Pick::of_key(key) } else { None };
        let from: Vec<LinkId> = self.trace(&[Source::Repetition(group, part.into_iter().collect())]);
        Some(Cause::NotConfigured { place: Some(expr.span().into()), from })
    }
}

fn leading_path(part: &[Pick]) -> Path {
    part.iter().map_while(|pick| if let Pick::One(step) = pick { Some(step.clone()) } else { None }).collect()
}
