//! Says why each change is planned: which arguments differ, what feeds them, and which of that was edited.

mod drafts;
mod feeds;
mod links;
mod membership;
mod part;
mod reads;
mod recipes;

use orogen_config::ROOT_MODULE;
use orogen_plan::{Action, Cause, Change, Group, Link, LinkId, OutputChange, Place};
use orogen_value::{PathStep, Str};

use self::drafts::matching;
pub use self::feeds::Feeds;
pub use self::links::Findings;
use self::links::{Strength, Tracer, Trail};
use self::membership::Membership;
use self::part::{differences, leading_path, same};
use self::reads::{Reading, Source};
pub use self::recipes::recipes;
use super::Planned;
use crate::eval::Evaluation;
use crate::fingerprints::{Fact, LastApply, Standing};

/// How many expressions may be visited for a plan, and for each of its changes, which keeps the cost linear.
const BASE_ALLOWANCE: isize = 200_000;
const ALLOWANCE_PER_CHANGE: isize = 256;

/// Completes the causes of the changes, and returns the links that they refer to. `planned` is sorted, and takes the
/// place of the list in `found`.
pub fn explain<'r>(
    eval: &Evaluation<'r>,
    planned: &mut [Planned],
    outputs: &mut [OutputChange],
    found: Findings<'_>,
    last_apply: Option<&LastApply<'_, 'r>>,
) -> Vec<Link> {
    let (mut trail, mut membership) = (Trail::default(), Membership::new(found.stored));
    let mut tracer = Tracer::new(eval, Findings { planned, ..found }, last_apply, &mut trail);
    tracer.trail.cache.allowance = BASE_ALLOWANCE;
    let mut explained = Vec::new();
    for (index, entry) in planned.iter().enumerate() {
        let change = &entry.change;
        let causes = match &change.causes[..] {
            [Cause::NotConfigured { .. }] => membership.departure(&mut tracer, entry).map(|cause| vec![cause]),
            [Cause::NotInState] => membership.arrival(&mut tracer, entry).map(|cause| vec![Cause::NotInState, cause]),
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
        let ignored = &instance.block.lifecycle.ignore_changes;
        let if_kept = change
            .action
            .is_replace()
            .then(|| crate::calls::ignore_changes(ignored, block, &change.before, &change.after));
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
            if change.action.is_replace() && !forces_replacement && before.is_blank() && after.is_blank() {
                continue;
            }
            let is_ignored = if_kept.as_ref().and_then(|kept| kept.get(&name)).is_some_and(|kept| same(kept, &before));
            if is_ignored && !forces_replacement {
                continue;
            }
            let group = instance.frame.group(instance.node);
            let owner = (group, change.addr.key.clone());
            let mut reading =
                Reading::new(self.eval, &mut self.trail.cache, self.eval.instance_scope(&instance), Some(owner));
            let is_left_out =
                is_computed && body.argument(&name).is_some_and(|argument| reading.is_null(&argument.expr));
            let mut parts = if is_left_out { Vec::new() } else { differences(&name, &before, after) };
            let mut sources = Vec::new();
            parts.retain(|difference| {
                let is_written = reading.body(body, &difference.part);
                sources.push(std::mem::take(&mut reading.sources));
                is_written || !(difference.is_unknown || is_computed)
            });
            let Some(first) = parts.first() else {
                if forces_replacement || change.action == Action::Update {
                    by_provider.push(name);
                }
                continue;
            };
            let place = body.span_of(&leading_path(&first.part)).map(Place::from);
            let last = drift.first().and_then(|drift| drift.before.get(&name));
            let from = match last {
                Some(last) if same(last, after) => None,
                _ if change.action == Action::Read => Some(self.trace(&sources.concat())),
                _ => self.setting(group, &name, &place, &sources),
            };
            causes.push(match from {
                Some(from) => Cause::Argument { name, place, forces_replacement, from },
                None if last.is_some_and(|last| !same(last, &before)) => {
                    Cause::Drift { name, place, forces_replacement }
                }
                None => Cause::Unedited { name, place, forces_replacement },
            });
        }
        let is_forced_by_provider =
            change.action.is_replace() && !by_provider.is_empty() && !causes.iter().any(Cause::forces_replacement);
        if change.causes.is_empty() && (causes.is_empty() || is_forced_by_provider) {
            causes.push(Cause::Provider { names: by_provider });
        }
        causes
    }

    /// The links behind an argument that differs; none if only its own text was edited. `None` if nothing was.
    /// Each part that differs has `sources` of its own, so that what explains one does not rule out those of another.
    fn setting(
        &mut self,
        group: Group,
        name: &Str,
        place: &Option<Place>,
        sources: &[Vec<Source>],
    ) -> Option<Vec<LinkId>> {
        let by_part: Vec<_> = sources.iter().map(|sources| self.trace(sources)).collect();
        let is_certain = by_part.iter().any(|links| self.strength(links) >= Some(Strength::Around));
        let mut from = self.distinct(by_part.concat());
        match self.standing(Fact::Setting(group.node, name)) {
            Standing::Edited if is_certain => {
                from.extend(self.trace(&[Source::Setting(group, name.clone(), place.clone())]));
                Some(from)
            }
            Standing::Edited => Some(Vec::new()),
            Standing::Upgraded(module) if !is_certain => Some(Vec::from_iter(self.upgrade(module))),
            Standing::Same if from.is_empty() => None,
            _ => Some(from),
        }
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
        let is_edited = self.standing(Fact::Text(eval.program.modules[ROOT_MODULE].outputs[name])) == Standing::Edited;
        if is_edited && self.strength(&change.from) < Some(Strength::Around) {
            change.from.clear();
        }
    }
}
