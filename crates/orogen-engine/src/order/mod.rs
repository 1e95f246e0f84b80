//! Turns planned changes into steps and edges. Puts follow the program's graph; [`bands`] orders the deletes.

mod actions;
mod bands;
mod draft;
mod groups;
mod lateness;
mod pairs;
mod siblings;

use std::sync::Arc;

use orogen_addr::{ConfigResource, ResourceInstance};
use orogen_plan::{Action, ChangeId, Expansion, Frame, Invocation, Step, StepId, Steps};
use orogen_syntax::Diagnostic;

pub use lateness::Lateness;

use self::actions::Actions;
use self::bands::{Band, Bands, Effect};
use self::draft::Draft;
use self::groups::Groups;
use self::siblings::Siblings;
use crate::eval::Evaluation;
use crate::planning::{MovedState, Planned};
use crate::program::NodeId;

/// `planned` is sorted, and `moved` has the state before the refresh added to its dependencies. `is_planned` says
/// which nodes the plan covers.
pub fn steps(
    eval: &Evaluation<'_>,
    planned: &mut [Planned],
    discarded: &[ResourceInstance],
    invocations: &[Invocation],
    moved: &MovedState<'_>,
    is_planned: &dyn Fn(NodeId) -> bool,
    by_instance: bool,
) -> Steps {
    let (program, stored) = (eval.program, &*moved.state);
    let mut draft = Draft::default();
    let (mut groups, mut siblings) = (Groups::new(eval, by_instance), Siblings::default());
    let has_deletes = !discarded.is_empty() || planned.iter().any(|planned| planned.change.action.deletes());
    let none: Arc<[ConfigResource]> = Arc::new([]);
    let (mut effects, mut before_checks, mut check_reads) = (Vec::new(), Vec::new(), Vec::new());

    let mut actions = Actions::new(invocations, &mut groups, &mut draft);
    for (id, Planned { change, node, group }) in (0..).zip(planned.iter()) {
        let block = node.and_then(|node| program.node(node).resource());
        let is_in_check = block.is_some_and(|block| block.check.is_some());
        let effect = |step, is_put: bool| {
            let unmoved = moved.unmoved_object(&change.addr, change.deposed);
            // A successor that is made first must not wait for the delete of a moved dependency of the old object.
            let is_successor = is_put && change.action == Action::CreateThenDelete;
            let object = if is_successor { unmoved } else { stored.object(&change.addr, change.deposed) };
            Effect {
                addr: &change.addr,
                provider: &change.provider,
                step,
                band: if is_put { Band::Put } else { lateness::band_of_delete(change, object.map(Arc::as_ref)) },
                stored: Arc::clone(object.map_or(&none, |object| &object.dependencies)),
                unmoved: Arc::clone(unmoved.map_or(&none, |object| &object.dependencies)),
                configured: Arc::clone(group.map_or(&none, |group| program.stored_dependencies(group.node))),
            }
        };
        let mut put = None;
        match *group {
            Some(group) if change.action.puts() => {
                let step = *put.insert(draft.add(Step::Put(id, group)));
                groups.add_member(group, &change.addr.key, step);
                siblings.add(eval, group, change, step);
                actions.surround_put(id, change, group, step, &mut groups, &mut draft);
                if is_in_check {
                    check_reads.push(step);
                    continue;
                }
                before_checks.push(step);
                if has_deletes {
                    effects.push(effect(step, true));
                }
            }
            Some(group) if change.action == Action::NoOp && eval.checks.borrow().covers(group.node) => {
                groups.add_member(group, &change.addr.key, draft.add(Step::Check(id, group)));
            }
            _ => {}
        }
        if change.action.deletes() && (group.is_some() || change.importing.is_none()) {
            let step = draft.add(Step::Delete(id));
            groups.use_provider(&change.provider, step);
            effects.push(effect(step, false));
            // Whatever is ordered against the delete is ordered against its actions too.
            let own_actions = actions.surround_delete(id, change, step, &mut draft);
            effects.extend(own_actions.into_iter().map(|action| effect(action, false)));
            before_checks.push(step);
        } else if change.action.forgets() {
            let step = draft.add(Step::Forget(id));
            actions.guard_of(id).into_iter().for_each(|guard| draft.edge(guard, step));
            put.into_iter().for_each(|put| draft.edge(step, put));
        }
    }
    for (index, addr) in (0..).zip(discarded) {
        let step = draft.add(Step::Discard(index));
        let Some(provider) = stored.resources.get(&addr.resource).map(|resource| &resource.provider) else { continue };
        let (stored, unmoved, configured) = (none.clone(), none.clone(), none.clone());
        effects.push(Effect { addr, provider, step, band: Band::Early, stored, unmoved, configured });
    }
    if !check_reads.is_empty() {
        let (done, reading) = (draft.after(&before_checks), draft.before(&check_reads));
        draft.edge(done, reading);
    }
    groups.connect(&mut draft, is_planned);
    siblings.connect(eval, &mut draft);

    if has_deletes {
        let mut bands = Bands::new(&effects, &program.shared_between_instances());
        lateness::follow_state(&mut bands, &draft, planned);
        let first_edge = draft.edge_count();
        bands.add_edges(&mut draft);
        actions.hold_late_deletes(first_edge, &mut draft);
    }
    actions.connect(program, planned, &mut draft);
    if has_deletes || !invocations.is_empty() {
        report_cycles(eval, &mut draft, planned);
    }
    for id in actions.guard_replacements(planned, &mut draft) {
        refuse_unguarded(eval, &planned[id as usize]);
    }

    let expansion = |step: &Step| match *step {
        Step::Evaluate(group) if program.node(group.node).repetition().is_some() => {
            let keys = eval.frame(group.frame).instances(group.node).map(|instances| instances.keys.clone());
            Some(Expansion { group, keys })
        }
        _ => None,
    };
    let frames = eval.all_frames().into_iter();
    Steps {
        frames: frames.map(|it| Frame { module: it.module as u32, parent: it.parent, key: it.key.clone() }).collect(),
        expansions: draft.steps.iter().filter_map(expansion).collect(),
        edges: draft.edges().collect(),
        steps: draft.steps,
    }
}

fn refuse_unguarded(eval: &Evaluation<'_>, Planned { change, node, .. }: &Planned) {
    let detail = format!(
        "A before_create action of {} must run before the old object is destroyed, but it refers to something that \
         can change only after that. Apply that change first with -target, or set create_before_destroy.",
        change.addr
    );
    let span = node.and_then(|node| eval.program.span(node)).cloned();
    eval.run.fail(Diagnostic { span, ..Diagnostic::error("Cannot run an action before the replacement", detail) });
}

fn report_cycles(eval: &Evaluation<'_>, draft: &mut Draft, planned: &[Planned]) {
    let resolution = draft.resolve_cycles();
    let name = |verb: &str, id: ChangeId| format!("{verb} {}", planned[id as usize].change.addr);
    let describe = |cycle: &[StepId]| {
        let named = cycle.iter().filter_map(|&step| match draft.steps[step as usize] {
            Step::Put(id, _) => Some(name("apply", id)),
            Step::Delete(id) => Some(name("destroy", id)),
            _ => None,
        });
        named.take(12).collect::<Vec<_>>().join(", ")
    };
    for cycle in &resolution.cycles {
        let detail = "These steps wait for each other. Make the change in two applies.";
        eval.run.fail(Diagnostic::error(format!("Cycle: {}", describe(cycle)), detail));
    }
    if !resolution.cycles.is_empty() {
        return;
    }
    for cycle in &resolution.stored_cycles {
        let detail = format!(
            "The state says that these depend on each other, so the configuration alone orders them: {}.",
            describe(cycle)
        );
        eval.run.warn(Diagnostic::warning("The state's dependencies form a cycle", detail));
    }
}
