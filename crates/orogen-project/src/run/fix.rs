//! The `moved` and `removed` blocks that a plan proposes.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use orogen_engine::PlanOptions;
use orogen_plan::{PlanMode, Silent};

use super::locked::Purpose;
use super::past_provisioners;
use crate::error::{Fallible, OrError};
use crate::fix;
use crate::root::Root;
use crate::stack::with_deep_stack;

/// See [`Root::propose_fixes`].
pub struct Proposal {
    /// The blocks, if there are any.
    pub text: Option<String>,
    /// Some blocks could not be planned yet, so another look may find more.
    pub is_partial: bool,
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
        let (plan, config) = (&planned.plan, locked.config());
        let fixes =
            with_deep_stack(|| fix::propose(plan, config, |wanted| past_provisioners::recover(self, config, wanted)));
        locked.unlock()?;
        let proposal = Proposal { text: fixes.text(), is_partial: !plan.deferred.is_empty() };
        self.frontend.warn_of_all(fixes.warnings);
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
