//! `orogen validate`

use std::path::{Path, PathBuf};

use clap::Args;
use orogen_engine::Engine;
use orogen_syntax::{Diagnostics, SourceFile};

use super::Run;
use crate::context::Context;
use crate::flags::{JsonDocumentFlags, VariableFlags};
use crate::outcome::{Exit, Fallible, Outcome, error};
use crate::process::keep_until_exit;
use crate::ui::SUCCESS;
use crate::workdir::{DEFAULT_PARALLELISM, Workdir, read_text};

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
    /// Where test files are, besides the root module's directory
    #[arg(long, value_name = "DIR", default_value = "tests")]
    test_directory: PathBuf,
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
        let config = keep_until_exit(workdir.load_config_and_providers()?);
        let host = workdir.host(DEFAULT_PARALLELISM)?;
        let mut diagnostics = Engine::validate(config, &host);
        if !self.no_tests {
            let root = Path::new(&workdir.root_dir);
            diagnostics.extend([root, &root.join(&self.test_directory)].into_iter().flat_map(test_syntax_errors));
        }
        Ok(diagnostics)
    }
}

fn test_syntax_errors(dir: &Path) -> Diagnostics {
    let mut diagnostics = Diagnostics::new();
    for path in std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let name = path.strip_prefix(".").unwrap_or(&path).display().to_string();
        if (name.ends_with(".tftest.hcl") || name.ends_with(".tofutest.hcl"))
            && let Some(text) = diagnostics.collect(read_text(&path))
        {
            diagnostics.absorb(orogen_syntax::parse_file(&SourceFile::new(name, text)));
        }
    }
    diagnostics
}
