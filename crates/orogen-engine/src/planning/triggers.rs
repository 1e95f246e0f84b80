//! `replace_triggered_by`.

use orogen_addr::InstanceKey;
use orogen_config::{ReplaceTrigger, Selector};
use orogen_plan::{Action, Cause, Change};
use orogen_syntax::{Diagnostic, Expr};
use orogen_value::{Path, PathStep};

use super::Planner;
use crate::eval::Instance;
use crate::walk::Outcome;

impl<'r> Planner<'_, 'r> {
    /// The first entry that fires, as a cause.
    pub(super) fn replace_trigger(&self, instance: &Instance<'r>) -> Outcome<Option<Cause>> {
        instance
            .block
            .lifecycle
            .replace_triggered_by
            .iter()
            .find_map(|trigger| self.fires(instance, trigger).transpose())
            .transpose()
    }

    fn fires(&self, instance: &Instance<'r>, trigger: &ReplaceTrigger) -> Outcome<Option<Cause>> {
        let frame = &instance.frame;
        let invalid = |detail: String| {
            self.eval
                .run
                .fail(Diagnostic::error("Invalid replace_triggered_by reference", detail).at(trigger.expr.span()))
        };
        let key_of = |expr: &Expr| {
            let value = self.eval.value(expr, &self.eval.instance_scope(instance))?;
            let key = InstanceKey::from_value(&value).filter(|_| !value.marks().restrict_use());
            key.ok_or_else(|| {
                invalid("A key must be a string or a whole number, known while planning and not secret.".into())
            })
        };
        let Some(&node) = self.eval.program.modules[frame.module].resources.get(&trigger.resource) else {
            return Ok(None);
        };
        let key = trigger.key.as_ref().map(key_of).transpose()?;
        let step = |selector: &Selector| match selector {
            Selector::Attr(name) => Ok(PathStep::Attr(name.clone())),
            Selector::Index(expr) => key_of(expr).map(|key| match key {
                InstanceKey::Int(index) => PathStep::Index(index),
                InstanceKey::Str(name) => PathStep::Key(name),
                InstanceKey::None => PathStep::Index(0),
            }),
        };
        let path = trigger.attribute.iter().map(step).collect::<Outcome<Path>>()?;
        let is_firing = |change: &&Change| {
            let (old, new) = (change.before.at(&path), change.after.at(&path));
            let same =
                old.zip(new).map_or(old.is_none() && new.is_none() && change.after.is_wholly_known(), |(old, new)| {
                    old.known_equality(new) == Some(true)
                });
            (change.action == Action::Update || change.action.is_replace()) && (path.is_empty() || !same)
        };
        let mut changes = self.changes.borrow_mut();
        let fired = match &key {
            Some(key) if frame.instances(node).is_some_and(|instances| instances.position(key).is_none()) => {
                return Err(invalid(format!("There is no instance {}{key}.", trigger.resource)));
            }
            Some(key) => {
                changes.of_instance(frame.group(node), key).filter(is_firing).map(|change| change.addr.clone())
            }
            None => changes.first_in_group(frame.group(node), &path, is_firing),
        };
        Ok(fired.map(|addr| Cause::TriggeredBy { addr, place: trigger.expr.span().into() }))
    }
}
