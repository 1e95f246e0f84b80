//! Plans one configured instance of a managed resource.

use std::sync::Arc;

use orogen_addr::{ConfigResource, ResourceInstance};
use orogen_config::Resource;
use orogen_plan::{Action, Cause, Change, PlanMode, Reason};
use orogen_provider::Block;
use orogen_provider::rules::planned_data_read;
use orogen_syntax::Diagnostic;
use orogen_value::{Marks, Path, Type, Value, convert};

use super::Planner;
use super::refresh::{Existing, Subject};
use crate::calls::{DiffRequest, ignore_changes};
use crate::eval::{BlockScope, Configured, Instance, mark_as_configured};
use crate::walk::Outcome;

impl<'r> Planner<'_, 'r> {
    pub(super) async fn plan_managed(&self, instance: &Instance<'r>) -> Outcome {
        let is_normal = self.options.mode == PlanMode::Normal;
        if !is_normal && self.moved.state.object(&instance.addr, None).is_none() {
            return self.stand_in(instance);
        }
        let provider = &instance.binding.provider.addr;
        let provider_key = self.eval.instance_provider_key(instance)?;
        if self.defer_for_provider(instance, &provider_key)? {
            return Ok(());
        }
        let handle = self.eval.instance_handle(instance, &provider_key).await?;
        let subject = Subject { handle, deposed: None, provider, provider_key, instance: Some(instance) };

        let mut existing = self.load(&subject).await?;
        let was_stored = existing.is_some();
        let import = self.imports.borrow_mut().take(&instance.addr).filter(|_| !was_stored);
        let mut to_refresh = was_stored && !self.options.skip_refresh;
        let refresh_later = is_normal && self.options.minimal_refresh;
        if let Some(import) = &import {
            existing = Some(Box::pin(self.import(&subject, import)).await?);
        } else if let Some(stale) = existing.take_if(|_| to_refresh && !refresh_later) {
            (existing, to_refresh) = (self.refresh(&subject, stale).await?, false);
        }
        if !is_normal {
            return self.without_changes(instance, &subject, existing).await;
        }

        let config = self.eval.configure(instance, self.on_failure())?;
        if import.is_some() {
            let secret = config.marked.paths_marked(Marks::SENSITIVE);
            existing = existing
                .map(|found| found.with_marks(&subject.handle, &secret).concealing(&config.marked.concealed_paths()));
        }
        let mut change = self.change(instance, &subject, existing.as_ref(), &config).await?;
        if let Some(stale) = existing.take_if(|_| to_refresh && change.action != Action::NoOp) {
            existing = self.refresh(&subject, stale).await?;
            change = self.change(instance, &subject, existing.as_ref(), &config).await?;
        } else if to_refresh {
            self.unrefreshed.set(self.unrefreshed.get() + 1);
        }
        if change.action == Action::Create {
            change.causes.push(if was_stored { Cause::Vanished } else { Cause::NotInState });
        }
        change.importing = import.map(|import| Box::new(import.importing));
        self.keep_configured(
            instance,
            &subject,
            existing.as_ref(),
            (change.action == Action::NoOp).then_some(&change.after),
        )?;
        let (after, deletes) = (change.after.clone(), change.action.deletes());
        if change.action.creates() {
            self.note_files_of_creation(instance, &change);
        }
        if let Some(existing) = existing.as_ref().filter(|_| deletes) {
            self.note_files_of_deletion(Some(instance.node), &change, &existing.stored);
        }
        let late = self.creates_before_destroy(instance.node);
        self.changes.borrow_mut().add_configured(instance, change, late);
        if deletes {
            self.check_prevent_destroy(instance.block, &instance.addr, &self.eval.module_scope(&instance.frame))?;
        }
        self.eval.settle(instance, after, self.on_failure())
    }

    /// In a destroy or a refresh, an instance that does not exist will not come to.
    fn stand_in(&self, instance: &Instance<'r>) -> Outcome {
        if self.options.mode == PlanMode::Destroy {
            self.changes.borrow_mut().note_pending(instance.node, &instance.addr);
            // A provider may be configured from its arguments, though nothing else about it will ever be known.
            let config = instance.binding.body.evaluate(instance.schema(), &self.eval.instance_scope(instance));
            if let Ok(config) = config {
                let value = planned_data_read(instance.schema(), &config.unmarked_deep());
                instance.set_value(mark_as_configured(instance.schema(), &value, &config));
            }
            return Ok(());
        }
        self.eval.preconditions(instance, self.on_failure())?;
        self.eval.settle(instance, Value::dynamic(), self.on_failure())
    }

    async fn without_changes(
        &self,
        instance: &Instance<'r>,
        subject: &Subject<'_, 'r>,
        existing: Option<Existing>,
    ) -> Outcome {
        self.keep_configured(instance, subject, existing.as_ref(), None)?;
        let Some(existing) = existing else { return self.stand_in(instance) };
        self.eval.preconditions(instance, self.on_failure())?;
        self.eval.settle(instance, existing.shown(&subject.handle), self.on_failure())?;
        if self.options.mode == PlanMode::Destroy && self.selection.destroys(&instance.addr) {
            self.plan_removal(subject, &existing, Some(instance.node)).await?;
        }
        Ok(())
    }

    /// Apply never visits an unchanged object, so what its block now says is recorded here. An object that will
    /// change has both its old and its new dependencies until it does. `settled` is the value of one that will not.
    fn keep_configured(
        &self,
        instance: &Instance<'r>,
        subject: &Subject<'_, 'r>,
        existing: Option<&Existing>,
        settled: Option<&Value>,
    ) -> Outcome {
        if existing.is_none() && self.moved.state.object(&instance.addr, None).is_none() {
            return Ok(());
        }
        self.keep(subject, existing, |object| {
            let old = Arc::clone(&object.dependencies);
            self.eval.describe_block(instance, object);
            object.create_before_destroy = self.creates_before_destroy(instance.node);
            if let Some(value) = settled {
                object.memo.concealed_paths = value.concealed_paths();
                return;
            }
            // The peers list the name that a dependency has moved from beside its new one.
            let retired = self.moved.retired_dependencies(&instance.addr);
            if old != object.dependencies || !retired.is_empty() {
                object.dependencies = merged(&[&old, &retired, &object.dependencies]);
            }
        })
    }

    async fn change(
        &self,
        instance: &Instance<'r>,
        subject: &Subject<'_, 'r>,
        existing: Option<&Existing>,
        config: &Configured,
    ) -> Outcome<Change> {
        let (block, lifecycle) = (instance.schema(), &instance.block.lifecycle);
        let is_tainted = existing.is_some_and(|existing| existing.stored.tainted);
        let prior = existing.filter(|_| !is_tainted);
        let requested = self.options.replace.contains(&instance.addr);
        let trigger = self.replace_trigger(instance)?;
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
        let before = existing.map_or_else(|| block.null_value(), |existing| existing.shown(&subject.handle));
        let before = before.conceal(&copies_turning_secret(block, &before, &config.marked));
        let answer = self.eval.call(&subject.handle, move |calls| calls.diff(&request)).await;
        let diff = self.eval.answer(answer, &subject.handle, Some(instance), &[&config.marked, &before])?;

        let replaces = is_tainted || diff.action.is_replace();
        let marked = if replaces { &config.marked } else { &effective };
        let after = mark_as_configured(block, &diff.planned.state, marked);
        let after = after.conceal(&lasting_secrets(block, &before, &after, marked));
        let mut change =
            Change { action: diff.action, after, private: diff.planned.private, ..self.blank_change(subject, before) };
        let is_triggered = trigger.is_some();
        if replaces {
            change.action = match self.creates_before_destroy(instance.node) {
                _ if lifecycle.skip_destroy => Action::ForgetThenCreate,
                true => Action::CreateThenDelete,
                false => Action::DeleteThenCreate,
            };
            change.reason = Some(match () {
                _ if is_tainted => Reason::ReplaceBecauseTainted,
                _ if requested => Reason::ReplaceByRequest,
                _ => Reason::ReplaceBecauseCannotUpdate,
            });
            change.causes.extend(is_tainted.then_some(Cause::Tainted));
            change.causes.extend(requested.then(|| Cause::Flag("-replace".into())));
            change.causes.extend(trigger);
            change.replace_paths = diff.replace_paths;
        } else if diff.action == Action::NoOp && marks_differ(&change.before, &change.after) {
            change.action = Action::Update;
            change.causes.push(Cause::Sensitivity);
        }
        // The peers give this reason ahead of any other, and even for an object that is yet to be made.
        change.reason = is_triggered.then_some(Reason::ReplaceByTriggers).or(change.reason);
        Ok(change)
    }

    pub(super) fn check_prevent_destroy(
        &self,
        block: &Resource,
        addr: &ResourceInstance,
        scope: &BlockScope<'_, 'r>,
    ) -> Outcome {
        let Some(expr) = &block.lifecycle.prevent_destroy else { return Ok(()) };
        let value =
            convert(&self.eval.value(expr, scope)?, &Type::Bool).ok().filter(|value| !value.marks().restrict_use());
        let error = match value.and_then(|value| value.as_bool()) {
            Some(false) => return Ok(()),
            Some(true) => {
                let detail = format!(
                    "{addr} sets prevent_destroy, and this plan would destroy it. Remove prevent_destroy, or keep the \
                     object out of the plan with -target or -exclude."
                );
                Diagnostic::error("Instance cannot be destroyed", detail).at(&block.header)
            }
            None => {
                let detail = format!(
                    "To destroy {addr}, prevent_destroy must be false: known while planning, not null and not secret."
                );
                Diagnostic::error("Invalid value for prevent_destroy", detail).at(expr.span())
            }
        };
        Err(self.eval.run.fail(error))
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

fn merged(lists: &[&[ConfigResource]]) -> Arc<[ConfigResource]> {
    let mut all = lists.concat();
    all.sort_by_cached_key(ToString::to_string);
    all.dedup();
    all.into()
}
