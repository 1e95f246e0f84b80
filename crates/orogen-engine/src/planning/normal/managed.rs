//! Plans one configured instance of a managed resource.

use orogen_config::ProvisionWhen;
use orogen_plan::{Action, Cause, Change, Reason};
use orogen_provider::Block;
use orogen_value::{Marks, Path, Value};

use super::Normal;
use super::imports::importing;
use super::triggers::replace_trigger;
use crate::calls::{DiffRequest, Handle, ignore_changes};
use crate::eval::{Configured, Instance, mark_as_configured};
use crate::objects::Existing;
use crate::planning::Planner;
use crate::planning::files::note_provisioners;
use crate::planning::orphans::check_prevent_destroy;
use crate::walk::Outcome;

impl<'r> Normal<'_, 'r> {
    pub(super) async fn plan_managed(&self, instance: &Instance<'r>) -> Outcome {
        let Planner { eval, objects, options, prior, .. } = self.planner;
        let provider_key = eval.instance_provider_key(instance)?;
        if self.planner.deferrals.defer_instance(instance, &provider_key)? {
            return Ok(());
        }
        let handle = &objects.instance_handle(instance, provider_key).await?;
        let mut existing = prior.load(handle, Some(instance), false).await?;
        let was_stored = existing.is_some();
        let import = self.imports.take(&instance.addr, was_stored);
        if let Some(order) = &import {
            existing = Some(Box::pin(objects.import(handle, Some(instance), order)).await?);
        } else if !options.skip_refresh
            && !options.minimal_refresh
            && let Some(stale) = existing
        {
            existing = prior.refresh(handle, Some(instance), stale).await?;
        }
        let config = eval.configure(instance)?;
        if import.is_some() {
            let secret = config.marked.paths_marked(Marks::SENSITIVE);
            existing =
                existing.map(|found| found.with_marks(handle, &secret).concealing(&config.marked.concealed_paths()));
        }
        let mut change = self.change(instance, handle, existing.as_ref(), &config).await?;
        if was_stored && options.minimal_refresh && !options.skip_refresh {
            if change.action == Action::NoOp {
                self.unrefreshed.set(self.unrefreshed.get() + 1);
            } else if let Some(stale) = existing {
                existing = prior.refresh(handle, Some(instance), stale).await?;
                change = self.change(instance, handle, existing.as_ref(), &config).await?;
            }
        }
        if change.action == Action::Create {
            change.causes.push(if was_stored { Cause::Vanished } else { Cause::NotInState });
        }
        change.importing = import.map(|order| Box::new(importing(order)));
        let settled = (change.action == Action::NoOp).then_some(&change.after);
        let creates_first = self.planner.lateness.creates_first(instance.node);
        prior.keep_configured(handle, instance, existing.as_ref(), creates_first, settled)?;
        self.note_files(instance, &change, existing.as_ref());
        let (after, deletes) = (change.after.clone(), change.action.deletes());
        self.planner.changes.borrow_mut().add_configured(instance, change);
        if deletes && !options.ignore_prevent_destroy {
            check_prevent_destroy(eval, instance.block, &instance.addr, &instance.frame)?;
        }
        eval.settle(instance, after)
    }

    fn note_files(&self, instance: &Instance<'r>, change: &Change, existing: Option<&Existing>) {
        let (eval, node) = (self.planner.eval, instance.node);
        if instance.block.provisioners.is_empty() {
            return;
        }
        // Its siblings are not planned yet, and a resource's whole value is built only once.
        if change.action.creates() && eval.program.node(node).siblings.is_empty() {
            note_provisioners(
                eval,
                Some(node),
                &eval.provisioners(instance, change.after.clone()),
                ProvisionWhen::Create,
            );
        }
        if change.action.deletes()
            && let Some(provisioners) = existing.and_then(|old| eval.destroy_provisioners(change, &old.stored, None))
        {
            note_provisioners(eval, Some(node), &provisioners, ProvisionWhen::Destroy);
        }
    }

    async fn change(
        &self,
        instance: &Instance<'r>,
        handle: &Handle,
        existing: Option<&Existing>,
        config: &Configured,
    ) -> Outcome<Change> {
        let planner = self.planner;
        let (block, lifecycle) = (instance.schema(), &instance.block.lifecycle);
        let is_tainted = existing.is_some_and(|existing| existing.stored.tainted);
        let prior = if is_tainted { None } else { existing };
        let requested = planner.options.replace.binary_search(&instance.addr).is_ok();
        let trigger = replace_trigger(planner, instance)?;
        let effective = match prior {
            Some(prior) => ignore_changes(&lifecycle.ignore_changes, block, &prior.marked(), &config.marked),
            None => config.marked.clone(),
        };
        let request = DiffRequest {
            prior: prior.map(|prior| prior.remote.clone()),
            config: config.plain.clone(),
            effective: effective.unmarked_deep(),
            ignore: lifecycle.ignore_changes.clone(),
            force_replace: requested || trigger.is_some(),
        };
        let before = existing.map_or_else(|| block.null_value(), |existing| existing.shown(handle));
        let before = before.conceal(&copies_turning_secret(block, &before, &config.marked));
        let answer = planner.objects.call(handle, "plan", move |calls| calls.diff(&request)).await;
        let diff = planner.objects.answer(answer, handle, Some(instance), &[&config.marked, &before])?;

        let replaces = is_tainted || diff.action.is_replace();
        let marked = if replaces { &config.marked } else { &effective };
        let after = mark_as_configured(block, &diff.planned.state, marked);
        let after = after.conceal(&lasting_secrets(block, &before, &after, marked));
        let blank = planner.prior.blank_change(handle, before);
        let mut change = Change { action: diff.action, after, private: diff.planned.private, ..blank };
        change.planned_identity = diff.planned.identity;
        let is_triggered = trigger.is_some();
        if replaces {
            change.action = if lifecycle.skip_destroy { Action::ForgetThenCreate } else { Action::DeleteThenCreate };
            change.reason = Some(if requested { Reason::ReplaceByRequest } else { Reason::ReplaceBecauseCannotUpdate });
            if is_tainted {
                change.reason = Some(Reason::ReplaceBecauseTainted);
                change.causes.push(Cause::Tainted);
            }
            if requested {
                change.causes.push(Cause::Flag("-replace".into()));
            }
            change.causes.extend(trigger);
            change.replace_paths = diff.replace_paths;
        } else if diff.action == Action::NoOp && marks_differ(&change.before, &change.after) {
            change.action = Action::Update;
            change.causes.push(Cause::Sensitivity);
        }
        // The peers give this reason ahead of any other, and even for an object that is yet to be made.
        if is_triggered {
            change.reason = Some(Reason::ReplaceByTriggers);
        }
        Ok(change)
    }
}

/// Where the old object repeats an argument that is hidden from now on, and keeps its value.
fn copies_turning_secret(block: &Block, before: &Value, config: &Value) -> Vec<Path> {
    if !config.deep_marks().intersects(Marks::HIDDEN) {
        return Vec::new();
    }
    let mut paths = config.paths_marked(Marks::HIDDEN);
    paths.retain(|path| is_same_at(before, config, path));
    block.copies_of(&paths)
}

/// The concealed attributes that no argument sets and that keep their values, such as the id of an import.
fn lasting_secrets(block: &Block, before: &Value, after: &Value, config: &Value) -> Vec<Path> {
    let mut paths = before.concealed_paths();
    paths.retain(|path| {
        is_same_at(before, after, path) && !block.is_copy(path) && config.at(path).is_some_and(Value::is_null)
    });
    paths
}

fn is_same_at(old: &Value, new: &Value, path: &Path) -> bool {
    old.at(path).zip(new.at(path)).is_some_and(|(old, new)| old.known_equality(new) == Some(true))
}

fn marks_differ(before: &Value, after: &Value) -> bool {
    (!before.deep_marks().is_empty() || !after.deep_marks().is_empty())
        && before.paths_marked(Marks::SENSITIVE) != after.paths_marked(Marks::SENSITIVE)
}
