//! Asks a provider what it would do, and decides the action.

use orogen_config::IgnoreChanges;
use orogen_plan::Action;
use orogen_provider::rules::{check_plan, null_write_only, proposed_new};
use orogen_provider::{PlanRequest, Planned, RemoteObject};
use orogen_value::{Path, Value};

use super::{Calls, ignore_changes, shown_path};

pub struct DiffRequest {
    /// `None` plans a new object.
    pub prior: Option<RemoteObject>,
    pub config: Value,
    /// `config` after `ignore_changes`.
    pub effective: Value,
    pub ignore: IgnoreChanges,
    pub force_replace: bool,
}

pub struct Diff {
    /// A replacement is always [`Action::DeleteThenCreate`] here.
    pub action: Action,
    pub planned: RemoteObject,
    pub replace_paths: Vec<Path>,
}

impl Calls<'_> {
    pub fn diff(&mut self, request: &DiffRequest) -> Option<Diff> {
        let mut diff = self.diff_in_place(request)?;
        if diff.action == Action::DeleteThenCreate || (request.force_replace && request.prior.is_some()) {
            // The new object follows the configuration: `ignore_changes` protects only the one that exists.
            diff.planned = self.plan(None, &request.config)?.object;
            diff.action = Action::DeleteThenCreate;
        }
        Some(diff)
    }

    /// Plans without working out what a replacement would look like.
    pub(super) fn diff_in_place(&mut self, request: &DiffRequest) -> Option<Diff> {
        self.validate(&request.config)?;
        let Planned { object: mut planned, requires_replace, legacy_type_system } =
            self.plan(request.prior.as_ref(), &request.effective)?;
        let Some(prior) = &request.prior else {
            return Some(Diff { action: Action::Create, planned, replace_paths: Vec::new() });
        };
        if legacy_type_system {
            // The old SDK may change a value that the configuration, with its ignored parts, did not.
            planned.state = match request.ignore {
                IgnoreChanges::All => prior.state.clone(),
                _ => ignore_changes(&request.ignore, &self.handle.schema.block, &prior.state, &planned.state),
            };
        }
        let replace_paths = self.changing(requires_replace, &prior.state, &planned.state)?;
        let action = if !replace_paths.is_empty() {
            Action::DeleteThenCreate
        } else if planned.state.known_equality(&prior.state) == Some(true) {
            Action::NoOp
        } else {
            Action::Update
        };
        Some(Diff { action, planned, replace_paths })
    }

    fn plan(&mut self, prior: Option<&RemoteObject>, config: &Value) -> Option<Planned> {
        let block = &self.handle.schema.block;
        let prior_state = prior.map_or_else(|| block.null_value(), |prior| prior.state.clone());
        let proposed = null_write_only(block, &proposed_new(block, &prior_state, config));
        let mut planned = self.ask(prior, &prior_state, &proposed, config)?;
        self.check_type(&planned.object.state)?;
        if planned.object.state.is_null() || !planned.object.state.is_known() {
            return self.blame("Provider produced invalid plan", "the planned object is null or unknown as a whole");
        }
        if !planned.legacy_type_system {
            let mistakes = check_plan(block, &prior_state, config, &planned.object.state);
            self.blame_each("Provider produced invalid plan", mistakes)?;
        }
        planned.object.state = null_write_only(block, &planned.object.state);
        Some(planned)
    }

    fn ask(&mut self, old: Option<&RemoteObject>, prior: &Value, proposed: &Value, config: &Value) -> Option<Planned> {
        let handle = self.handle;
        self.accept(handle.provider.plan_change(&PlanRequest {
            type_name: handle.addr.type_name(),
            prior,
            proposed,
            config,
            private: old.map_or(&[], |old| &old.private),
            identity: old.and_then(|old| old.identity.as_ref()),
            provider_meta: handle.provider_meta.as_ref(),
        }))
    }

    /// Providers may list attributes that need a replacement but do not change.
    fn changing(&mut self, mut paths: Vec<Path>, prior: &Value, planned: &Value) -> Option<Vec<Path>> {
        let block = &self.handle.schema.block;
        let is_present = |object: &Value, path: &Path| object.at(path).is_some() || has_unknown_above(object, path);
        if let Some(path) = paths.iter().find(|path| !is_present(prior, path) && !is_present(planned, path)) {
            let problem = format!("{} is said to force a replacement, but it does not exist", shown_path(path));
            return self.blame("Provider produced invalid plan", problem);
        }
        paths.retain(|path| {
            let changes = match (prior.at(path), planned.at(path)) {
                (Some(old), Some(new)) => old.known_equality(new) != Some(true),
                (Some(only), None) | (None, Some(only)) => !only.is_null() || has_unknown_above(planned, path),
                (None, None) => true,
            };
            changes || block.attribute_at(path).is_some_and(|attribute| attribute.write_only)
        });
        paths.sort();
        paths.dedup();
        Some(paths)
    }

    /// Lets a provider object to a deletion. Gives the private data to delete with.
    pub fn plan_deletion(&mut self, prior: &RemoteObject) -> Option<Vec<u8>> {
        let null = self.handle.schema.block.null_value();
        let planned = self.ask(Some(prior), &prior.state, &null, &null)?;
        if !planned.object.state.is_null() {
            return self.blame("Provider produced invalid plan", "an object is planned where it should be destroyed");
        }
        Some(planned.object.private)
    }
}

/// Whether the part at `path` lies inside an unknown, and so may yet come to exist.
pub fn has_unknown_above(object: &Value, path: &Path) -> bool {
    (0..path.len()).any(|length| object.at(&path[..length]).is_some_and(|value| !value.is_known()))
}
