//! `orogen validate`

use clap::Args;
use orogen_project::RootOptions;
use orogen_syntax::Diagnostics;

use crate::command::Run;
use crate::context::Context;
use crate::flags::{JsonDocumentFlags, TestDirectory, VariableFlags};
use crate::outcome::{Exit, Fallible, Outcome};
use crate::roots_flags::{RootsFlags, not_for_many, refuse_at_the_top};
use crate::ui::SUCCESS;

/// Checks that the configuration is consistent, whatever the variables and the state may be.
///
/// It needs the modules and providers, which `init -backend=false` installs, and reaches no remote service.
#[derive(Args)]
pub struct Validate {
    /// The directory to check; the current one if omitted
    #[arg(value_name = "DIR")]
    dir: Option<String>,
    /// Do not check test files
    #[arg(long)]
    no_tests: bool,
    #[command(flatten)]
    tests: TestDirectory,
    /// Check the .tfquery.hcl files too
    #[arg(long)]
    query: bool,
    #[command(flatten)]
    format: JsonDocumentFlags,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    roots: RootsFlags,
}

impl Run for Validate {
    fn run(self, context: &Context) -> Outcome {
        let ui = &context.ui;
        ui.allow_input(!self.format.json);
        let diagnostics = ui.with_warnings(self.diagnose(context).unwrap_or_else(|errors| errors));
        let status = if diagnostics.has_errors() { Exit::FAILURE } else { Exit::SUCCESS };
        self.format.write(ui, |out| {
            out.put(orogen_render::validate_json(&diagnostics));
            Ok(())
        })?;
        if !self.format.json {
            let caveat = if diagnostics.is_empty() { "" } else { ", with the warnings above" };
            ui.report(diagnostics);
            if status == Exit::SUCCESS {
                ui.line(format_args!("{} The configuration is valid{caveat}.", ui.paint(SUCCESS, "Success!")));
            }
        }
        Ok(status)
    }
}

impl Validate {
    fn diagnose(&self, context: &Context) -> Fallible<Diagnostics> {
        let test_dir = if self.no_tests { None } else { Some(self.tests.test_directory.as_str()) };
        let options = RootOptions { query_files: self.query, ..self.variables.options() };
        match (&self.dir, self.roots.is_given()) {
            (Some(_), true) => Err(not_for_many("A directory is")),
            (None, true) => Ok(self.roots.open(context, options)?.validate(test_dir)),
            (dir, false) => {
                let module_dir = dir.clone().unwrap_or_else(|| ".".into());
                if module_dir == "." {
                    refuse_at_the_top(context, "validate")?;
                }
                Ok(context.open(RootOptions { module_dir, ..options })?.validate(test_dir))
            }
        }
    }
}
