//! The calls of an apply. The action is already fixed: these only fill in values, and check them against the plan.

use orogen_plan::Action;
use orogen_provider::rules::{Mismatch, check_compatible, null_write_only};
use orogen_provider::{ApplyRequest, RemoteObject};
use orogen_syntax::Diagnostic;
use orogen_value::{Marks, Path, Value, describe};

use super::{Calls, DiffRequest, shown_path};

const INCONSISTENT_PLAN: &str = "Provider produced inconsistent final plan";
const INCONSISTENT_RESULT: &str = "Provider produced inconsistent result after apply";
const INVALID_RESULT: &str = "Provider returned invalid result object after apply";

/// What an apply call left.
pub enum Final {
    /// The provider did nothing, or says nothing of what it did.
    Unchanged,
    Exists(RemoteObject),
    Gone,
    /// The provider died mid-call, or its answer cannot be read.
    Unknown,
}

impl Calls<'_> {
    /// Plans again, now that the configuration is known. `planned` and `shown_config` have their marks.
    pub fn finalize(&mut self, request: &DiffRequest, planned: &Value, shown_config: &Value) -> Option<RemoteObject> {
        let diff = self.diff_in_place(request)?;
        let block = &self.handle.schema.block;
        let secret = shown_config.paths_marked(Marks::HIDDEN);
        let mismatches = check_compatible(block, planned, &diff.planned.state.mark_paths(&secret, Marks::SENSITIVE));
        for mismatch in &mismatches {
            let configured = request.effective.at(&mismatch.path).filter(|value| !value.is_null());
            if configured.is_some_and(|value| *value == mismatch.actual.unmarked_deep()) {
                self.blame_configuration(mismatch);
            } else {
                self.blame::<()>(INCONSISTENT_PLAN, contradiction(mismatch));
            }
        }
        if mismatches.is_empty() && diff.action == Action::DeleteThenCreate {
            let paths: Vec<_> = diff.replace_paths.iter().map(|path| shown_path(path)).collect();
            let problem =
                format!("the plan was an update, and now {} is said to force a replacement", paths.join(", "));
            return self.blame(INCONSISTENT_PLAN, problem);
        }
        mismatches.is_empty().then_some(diff.planned)
    }

    fn blame_configuration(&mut self, mismatch: &Mismatch) {
        let detail = format!(
            "For {}, {}.\n\nThe configuration gives another value than it did in the plan. Most often a file that it \
             reads has changed since. Plan again.",
            self.handle.addr,
            contradiction(mismatch)
        );
        let mut error = Diagnostic::error("Configuration changed since the plan", detail);
        error.path = Some(mismatch.path.clone());
        self.diagnostics.push(error);
    }

    /// Creates or updates. It may give an object along with errors; `secret` marks what errors must not quote.
    pub fn put(&mut self, prior: &Value, planned: &RemoteObject, config: &Value, secret: &[Path]) -> Final {
        let (mut object, legacy) = match self.apply(prior, planned, config) {
            Ok(applied) => applied,
            Err(outcome) => return outcome,
        };
        let failed = self.diagnostics.has_errors();
        if object.state.is_null() || !object.state.is_known() {
            if failed {
                // Only a null says that nothing was created.
                return if prior.is_null() && !object.state.is_known() { Final::Unknown } else { Final::Unchanged };
            }
            self.blame::<()>(INCONSISTENT_RESULT, "the object was planned, and now is absent");
            return if prior.is_null() { Final::Unknown } else { Final::Unchanged };
        }
        if self.check_type(&object.state).is_none() {
            return Final::Unknown;
        }
        if !object.state.is_wholly_known() && !failed {
            let mut first = None;
            object.state.walk(|path, value| {
                if !value.is_known() {
                    first.get_or_insert_with(|| shown_path(path));
                }
                first.is_none()
            });
            let problem = format!("{} is still unknown after apply", first.unwrap_or_default());
            self.blame::<()>(INVALID_RESULT, problem);
        }
        let block = &self.handle.schema.block;
        object.state = null_write_only(block, &object.state.unknown_as_null());
        if !legacy && !self.diagnostics.has_errors() {
            let hide = |value: &Value| value.mark_paths(secret, Marks::SENSITIVE);
            for mismatch in check_compatible(block, &hide(&planned.state), &hide(&object.state)) {
                self.blame::<()>(INCONSISTENT_RESULT, contradiction(&mismatch));
            }
        }
        Final::Exists(object)
    }

    pub fn delete(&mut self, prior: &RemoteObject) -> Final {
        let null = self.handle.schema.block.null_value();
        let planned = RemoteObject { state: null.clone(), ..prior.clone() };
        let object = match self.apply(&prior.state, &planned, &null) {
            Ok((object, _)) => object,
            Err(outcome) => return outcome,
        };
        match (object.state.is_null(), self.diagnostics.has_errors()) {
            (true, false) => Final::Gone,
            (false, true) if self.check_result(&object.state, "failed deletion").is_some() => {
                Final::Exists(RemoteObject {
                    state: null_write_only(&self.handle.schema.block, &object.state),
                    ..object
                })
            }
            (_, true) => Final::Unchanged,
            (false, false) => {
                self.blame::<()>(INVALID_RESULT, "the deletion left an object");
                Final::Unchanged
            }
        }
    }

    /// The object, and whether the provider uses the old SDK.
    fn apply(&mut self, prior: &Value, planned: &RemoteObject, config: &Value) -> Result<(RemoteObject, bool), Final> {
        let handle = self.handle;
        let answer = handle.provider.apply_change(&ApplyRequest {
            type_name: handle.addr.type_name(),
            prior,
            planned: &planned.state,
            config,
            private: &planned.private,
            identity: planned.identity.as_ref(),
            provider_meta: handle.provider_meta.as_ref(),
        });
        self.diagnostics.extend(answer.diagnostics);
        match answer.value {
            None => Err(Final::Unchanged),
            Some(applied) if applied.lost => Err(Final::Unknown),
            Some(applied) => Ok((applied.object, applied.legacy_type_system)),
        }
    }
}

fn contradiction(mismatch: &Mismatch) -> String {
    let (planned, actual) = (describe(&mismatch.planned), describe(&mismatch.actual));
    format!("{} was planned as {planned}, and now is {actual}", shown_path(&mismatch.path))
}
