//! `orogen validate`

use std::collections::BTreeSet;

use clap::Args;
use orogen_config::ROOT_MODULE;
use orogen_engine::Engine;
use orogen_syntax::Diagnostics;

use super::Run;
use crate::context::Context;
use crate::flags::{JsonDocumentFlags, VariableFlags};
use crate::install::TestDirectory;
use crate::outcome::{Exit, Fallible, Outcome, error};
use crate::process::keep_until_exit;
use crate::ui::SUCCESS;
use crate::workdir::{DEFAULT_PARALLELISM, Workdir};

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
    #[arg(long, hide = true)]
    query: bool,
    #[command(flatten)]
    format: JsonDocumentFlags,
    #[command(flatten)]
    variables: VariableFlags,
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
        if self.query {
            return Err(error("The -query option is not supported", "Orogen does not read .tfquery.hcl files."));
        }
        let mut workdir = Workdir::open(context, &self.variables)?;
        if let Some(dir) = &self.dir {
            workdir.root_dir.clone_from(dir);
        }
        workdir.variables().check_syntax()?;
        let config = keep_until_exit(workdir.load_config_and_providers()?);
        let host = workdir.host(DEFAULT_PARALLELISM)?;
        let mut diagnostics = Engine::validate(config, &host);
        if self.no_tests {
            return Ok(diagnostics);
        }
        let suite = diagnostics.absorb(self.tests.load(&workdir, &workdir.installed_modules()?));
        diagnostics.extend(suite.iter().flat_map(|file| file.check(config)));
        let mut seen = BTreeSet::from([&workdir.root_dir]);
        for module in suite.iter().flat_map(|file| file.modules.values()) {
            if seen.insert(&module.modules[ROOT_MODULE].dir) {
                workdir.providers()?.adapt_to(module);
                diagnostics.extend(module.check_as_test_subject());
                diagnostics.extend(Engine::validate(module, &host));
            }
        }
        Ok(diagnostics)
    }
}
