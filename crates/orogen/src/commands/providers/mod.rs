//! `orogen providers` and its subcommands.

mod fetch;
mod schema;

use clap::Args;
use orogen_addr::{ProviderSource, VersionConstraints};
use orogen_config::{Config, ModuleId, ROOT_MODULE};
use orogen_project::{Suite, providers_of};

pub use fetch::{Lock, Mirror};
pub use schema::Schema;

use super::tree::{self, Branch};
use crate::command::Run;
use crate::context::Context;
use crate::flags::{TestDirectory, VariableFlags};
use crate::outcome::{Exit, Outcome, error};

/// Shows which providers each module requires, and which the state does.
#[derive(Args)]
pub struct Providers {
    #[command(flatten)]
    tests: TestDirectory,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Providers {
    fn run(self, context: &Context) -> Outcome {
        let root = context.open(self.variables.options())?;
        let Suite { config, tests } = root.suite(&self.tests.test_directory)?;
        if config.root().files.is_empty() {
            return Err(error("No configuration files", "The directory holds no configuration."));
        }
        let in_state = root.providers_in_state()?;
        let mut branches = required_by(&config, ROOT_MODULE);
        branches.extend(tests.iter().map(|file| test_branch(file, &config)));
        branches.extend(called_by(&config, ROOT_MODULE));
        context.ui.line(format_args!("\nProviders required by configuration:\n{}", tree::draw(&branches)));
        if !in_state.is_empty() {
            context.ui.line("Providers required by state:\n");
            in_state.iter().for_each(|source| context.ui.line(format_args!("    provider[{source}]\n")));
        }
        Ok(Exit::SUCCESS)
    }
}

fn provider_branch(source: &ProviderSource, constraints: &VersionConstraints) -> Branch {
    Branch { label: format!("provider[{source}] {constraints}").trim_end().to_owned(), children: Vec::new() }
}

fn required_by(config: &Config, id: ModuleId) -> Vec<Branch> {
    let branches = config.modules[id].module.provider_requirements().into_iter().map(|(source, requirements)| {
        let mut constraints = VersionConstraints::default();
        requirements.iter().for_each(|requirement| constraints.merge(&requirement.constraints));
        provider_branch(&source, &constraints)
    });
    branches.collect()
}

fn called_by(config: &Config, id: ModuleId) -> Vec<Branch> {
    config.modules[id]
        .children
        .iter()
        .map(|(name, &child)| module_branch(format!("module.{name}"), config, child))
        .collect()
}

fn module_branch(label: String, config: &Config, id: ModuleId) -> Branch {
    Branch { label, children: required_by(config, id).into_iter().chain(called_by(config, id)).collect() }
}

fn test_branch(file: &orogen_test::SuiteFile, root: &Config) -> Branch {
    let providers = providers_of(file, root.root());
    let providers = providers.iter().map(|(source, constraints)| provider_branch(source, constraints));
    let runs = file.modules.iter().map(|(name, config)| module_branch(format!("run.{name}"), config, ROOT_MODULE));
    Branch { label: file.key.clone(), children: providers.chain(runs).collect() }
}
