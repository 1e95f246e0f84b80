//! `replace_triggered_by`.

use orogen_addr::InstanceKey;
use orogen_config::{ReplaceTrigger, Selector};
use orogen_plan::{Action, Cause, Change};
use orogen_syntax::Expr;
use orogen_value::{Path, PathStep};

use crate::calls::has_unknown_above;
use crate::eval::Instance;
use crate::planning::Planner;
use crate::planning::relevant::key_step;
use crate::walk::Outcome;

/// The first entry that fires, as a cause.
pub fn replace_trigger(planner: &Planner<'_, '_>, instance: &Instance<'_>) -> Outcome<Option<Cause>> {
    let mut triggers = instance.block.lifecycle.replace_triggered_by.iter();
    triggers.find_map(|trigger| fires(planner, instance, trigger).transpose()).transpose()
}

fn fires(
    Planner { eval, changes, moved, .. }: &Planner<'_, '_>,
    instance: &Instance<'_>,
    trigger: &ReplaceTrigger,
) -> Outcome<Option<Cause>> {
    let frame = &instance.frame;
    let invalid =
        |detail: &str| eval.run.fail_at(trigger.expr.span(), "Invalid replace_triggered_by reference", detail);
    let key_of = |expr: &Expr| {
        let value = eval.value(expr, &eval.instance_scope(instance))?;
        match InstanceKey::from_value(&value) {
            Some(key) if !value.marks().restrict_use() => Ok(key),
            _ => Err(invalid("A key must be a string or a whole number, known while planning and not secret.")),
        }
    };
    let Some(&node) = eval.program.modules[frame.module].resources.get(&trigger.resource) else {
        return Ok(None);
    };
    let key = trigger.key.as_ref().map(key_of).transpose()?;
    let step = |selector: &Selector| match selector {
        Selector::Attr(name) => Ok(PathStep::Attr(name.clone())),
        Selector::Index(expr) => Ok(key_step(key_of(expr)?).unwrap_or(PathStep::Index(0))),
    };
    let path = trigger.attribute.iter().map(step).collect::<Outcome<Path>>()?;
    let is_firing = |change: &&Change| {
        let same = match (change.before.at(&path), change.after.at(&path)) {
            (Some(old), Some(new)) => old.known_equality(new) == Some(true),
            (None, None) => !has_unknown_above(&change.after, &path),
            _ => false,
        };
        (change.action == Action::Update || change.action.is_replace()) && (path.is_empty() || !same)
    };
    let mut changes = changes.borrow_mut();
    let fired = match &key {
        Some(key) if frame.instances(node).is_some_and(|instances| instances.position(key).is_none()) => {
            // One that this plan destroys triggers nothing.
            if moved.has(&trigger.resource.absolute(&frame.addr).instance(key.clone())) {
                return Ok(None);
            }
            return Err(invalid(&format!("There is no instance {}{key}.", trigger.resource)));
        }
        Some(key) => changes.of_instance(frame.group(node), key).filter(is_firing).map(|change| change.addr.clone()),
        None => changes.first_in_group(frame.group(node), &path, is_firing),
    };
    Ok(fired.map(|addr| Cause::TriggeredBy { addr, place: trigger.expr.span().into() }))
}
