//! `orogen modules`

use clap::Args;
use orogen_config::{Config, ModuleId, ModuleNode, ROOT_MODULE};
use orogen_install::ModuleSource;
use serde_json::json;

use super::tree::{self, Branch};
use crate::command::Run;
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::outcome::{Exit, Outcome, error};

/// Lists the modules that the configuration calls, with their sources and installed versions.
#[derive(Args)]
pub struct Modules {
    /// Print JSON instead of a tree
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Modules {
    fn run(self, context: &Context) -> Outcome {
        let config = context.open(self.variables.options())?.config()?;
        if config.root().files.is_empty() {
            return Err(error("No configuration files", "The directory holds no configuration."));
        }
        if self.json {
            let mut modules = Vec::new();
            list(&config, ROOT_MODULE, &mut modules);
            context.ui.data().put(format!(
                "{}\n",
                json!({ "format_version": "1.0", "modules": Some(modules).filter(|modules| !modules.is_empty()) })
            ));
        } else if config.modules.len() == 1 {
            context.ui.line("No modules found in configuration.");
        } else {
            context.ui.line(format_args!(
                "\nModules declared by configuration:\n{}",
                tree::draw(&branches(&config, ROOT_MODULE))
            ));
        }
        Ok(Exit::SUCCESS)
    }
}

fn list(config: &Config, parent: ModuleId, modules: &mut Vec<serde_json::Value>) {
    for (name, &id) in &config.modules[parent].children {
        let node = &config.modules[id];
        let version = node.version.as_ref().map(ToString::to_string).unwrap_or_default();
        modules.push(json!({ "key": name, "source": source(config, node), "version": version }));
        list(config, id, modules);
    }
}

fn branches(config: &Config, parent: ModuleId) -> Vec<Branch> {
    let branch = |name: &str, id: ModuleId| {
        let node = &config.modules[id];
        let version = node.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        let constraint = node
            .version_constraint
            .as_ref()
            .filter(|constraint| *constraint != version.trim())
            .map(|constraint| format!(" ({constraint})"));
        Branch {
            label: format!("{name:?}[{}]{version}{}", source(config, node), constraint.unwrap_or_default()),
            children: branches(config, id),
        }
    };
    config.modules[parent].children.iter().map(|(name, &id)| branch(name, id)).collect()
}

fn source(config: &Config, node: &ModuleNode) -> String {
    ModuleSource::parse(&node.source, config.dialect).map_or(node.source.clone(), |source| source.to_string())
}
