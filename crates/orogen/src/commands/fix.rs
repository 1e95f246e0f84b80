//! `orogen fix`

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use orogen_engine::{PlanOptions, fix};

use super::Run;
use crate::context::Context;
use crate::operation::{Operation, QuietFlags};
use crate::outcome::{Exit, Fallible, OrError, Outcome};
use crate::past_provisioners;
use crate::process::keep_until_exit;

/// Writes the moved and removed blocks that a plan's hints and warnings propose, and prints them for review.
///
/// They go into a new file in the root module. No other file changes, and neither does the state.
#[derive(Args)]
pub struct Fix {
    /// Print the blocks without writing them
    #[arg(long)]
    dry_run: bool,
    /// Trust the state instead of reading the real objects
    #[arg(long, default_value_t = true)]
    refresh: bool,
    #[command(flatten)]
    common: QuietFlags,
}

impl Run for Fix {
    fn run(self, context: &Context) -> Outcome {
        let (ui, flags) = (&context.ui, self.common.into_operation_flags());
        let workdir = flags.open(context)?;
        let operation = Operation::start(&workdir, &flags, true, "OperationTypePlan")?;
        // A rename may be the very reason that a count is unknown.
        let options = PlanOptions { skip_refresh: !self.refresh, allow_deferral: true, ..PlanOptions::default() };
        let (plan, diagnostics) = operation.plan_silently(&options);
        let Some(plan) = plan.filter(|_| !diagnostics.has_errors()).map(keep_until_exit) else {
            return Err(diagnostics);
        };
        let fixes = fix::propose(plan, operation.config, |wanted| {
            past_provisioners::recover(&workdir, operation.config, wanted)
        });
        operation.finish()?;

        match fixes.text() {
            None => ui.line("Nothing to fix."),
            Some(text) if self.dry_run => ui.data().put(text),
            Some(text) => {
                let path = write_new_file(Path::new(&workdir.root_dir), &text)?;
                ui.print(format!("{text}\nWrote these blocks to {}. Review them, then plan again.\n", path.display()));
                if !plan.deferred.is_empty() {
                    ui.line("Some blocks could not be planned yet, so another fix may find more.");
                }
            }
        }
        fixes.warnings.into_iter().for_each(|warning| ui.warn(warning));
        Ok(Exit::SUCCESS)
    }
}

/// Takes the first name that is free, also of a `.tofu` file that would hide the new one.
fn write_new_file(dir: &Path, text: &str) -> Fallible<PathBuf> {
    let is_taken = |path: &Path| path.symlink_metadata().is_ok() || path.with_extension("tofu").exists();
    let (mut name, mut number) = (PathBuf::from("fixes.tf"), 1);
    while is_taken(&dir.join(&name)) {
        number += 1;
        name = format!("fixes_{number}.tf").into();
    }
    let written = File::create_new(dir.join(&name)).and_then(|mut file| file.write_all(text.as_bytes()));
    written.or_error(format!("Cannot write {}", name.display())).map(|()| name)
}
