//! The `moved` and `removed` blocks that a plan proposes.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use orogen_engine::PlanOptions;
use orogen_plan::{Plan, PlanMode, Silent};

use super::locked::{Locked, Purpose};
use super::past_provisioners;
use crate::error::{Fallible, OrError};
use crate::fix::{self, Fixes};
use crate::root::Root;
use crate::stack::with_deep_stack;

/// See [`Root::propose_fixes`].
pub struct Proposal {
    /// The blocks, if there are any.
    pub text: Option<String>,
    /// Some blocks could not be planned yet, so another look may find more.
    pub is_partial: bool,
}

impl Locked<'_> {
    /// The frontend gets the warnings.
    pub(crate) fn fixes(&self, plan: &Plan) -> Fixes {
        let (root, config) = (self.held.root, self.config());
        let mut fixes =
            with_deep_stack(|| fix::propose(plan, config, |wanted| past_provisioners::recover(root, config, wanted)));
        root.frontend.warn_of_all(std::mem::take(&mut fixes.warnings));
        fixes
    }
}

impl Root {
    /// Plans, and turns the plan's hints and warnings into blocks. Nothing is written.
    pub fn propose_fixes(&self, skip_refresh: bool) -> Fallible<Proposal> {
        let locked = self.lock(Purpose::Plan(PlanMode::Normal))?;
        // A rename may be the very reason that a count is unknown.
        let options = PlanOptions { skip_refresh, allow_deferral: true, ..PlanOptions::default() };
        let planned = locked.plan(&options, &mut Silent)?;
        if planned.diagnostics.has_errors() {
            return Err(planned.diagnostics);
        }
        let fixes = locked.fixes(&planned.plan);
        locked.unlock()?;
        let proposal = Proposal { text: fixes.text(), is_partial: !planned.plan.deferred.is_empty() };
        self.runtime.discard(planned);
        Ok(proposal)
    }

    /// Writes proposed blocks to a new file in the root module, and returns its name.
    pub fn write_fixes(&self, text: &str) -> Fallible<PathBuf> {
        let dir = self.env().path(&self.options.module_dir);
        // A `.tofu` file of the same name would hide the new one.
        let is_taken = |path: &Path| path.symlink_metadata().is_ok() || path.with_extension("tofu").exists();
        let (mut name, mut number) = (PathBuf::from("fixes.tf"), 1);
        while is_taken(&dir.join(&name)) {
            number += 1;
            name = format!("fixes_{number}.tf").into();
        }
        let written = File::create_new(dir.join(&name)).and_then(|mut file| file.write_all(text.as_bytes()));
        written.or_error(format!("Cannot write {}", name.display()))?;
        Ok(name)
    }
}
