//! Refuses a destroy action that would be given the values of a replacement's new object.
//!
//! Such an action runs while the old object is there, but a reference gives the planned one.

use foldhash::{HashMap, HashSet};
use orogen_addr::InstanceKey;
use orogen_plan::{Basis, Change, Invocation, RelevantAttribute};
use orogen_syntax::Diagnostic;
use orogen_value::{Value, format_path};

use crate::eval::Evaluation;
use crate::planning::Planned;
use crate::planning::relevant::attributes_feeding;
use crate::walk::Outcome;

pub fn check<'i>(
    eval: &Evaluation<'_>,
    planned: &[Planned],
    invocations: impl Iterator<Item = &'i Invocation>,
) -> Outcome {
    let mut seen = HashSet::default();
    let of_deletes = invocations.filter(|invocation| matches!(invocation.basis, Basis::Delete { .. }));
    let invocations: Vec<_> = of_deletes.filter(|invocation| seen.insert(invocation.group)).collect();
    if invocations.is_empty() {
        return Ok(());
    }
    // By block, in one module instance and in all.
    let mut replaced: HashMap<_, Vec<&Change>> = HashMap::default();
    for Planned { change, .. } in planned.iter().filter(|planned| planned.change.action.is_replace()) {
        for module in [None, Some(change.addr.module().clone())] {
            replaced.entry((change.addr.config(), module)).or_default().push(change);
        }
    }
    for invocation in invocations {
        let Some((caller, _)) = invocation.object() else { continue };
        for read in attributes_feeding(eval.program, caller.module().clone(), invocation.group.node) {
            // A module's key is missing from the address unless it is literal.
            let module = eval.find_frame(read.addr.module()).is_ok().then(|| read.addr.module().clone());
            let mut changes = replaced.get(&(read.addr.config(), module)).into_iter().flatten();
            let Some(change) = changes.find(|change| alters(change, &read)) else { continue };
            let detail = format!(
                "{} runs when {caller} is destroyed, and reads {}{}. This plan replaces that object, so the action \
                 would get the new value while the old object is there. Keep the value in an argument of {caller} \
                 and read it from caller, or first destroy {caller} with -target.",
                invocation.addr,
                change.addr,
                format_path(&read.path)
            );
            let error = Diagnostic::error("Destroy action reads a replaced object", detail);
            return Err(eval.run.fail(Diagnostic { span: eval.program.span(invocation.group.node).cloned(), ..error }));
        }
    }
    Ok(())
}

fn alters(change: &Change, RelevantAttribute { addr, path }: &RelevantAttribute) -> bool {
    if addr.key != InstanceKey::None && addr.key != change.addr.key {
        return false;
    }
    let part = |object: &Value| object.at(path).map(Value::unmarked_deep);
    let before = part(&change.before);
    before.is_none() || before != part(&change.after)
}
