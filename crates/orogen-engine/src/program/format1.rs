//! The numbers by which a saved plan of format 1 names modules and blocks. Such plans exist, so this never changes.

use orogen_config::Config;
use orogen_plan::{Addresses, BlockName, ModuleIndex};

/// Modules have the order of the plan's own snapshot, which `config` keeps. Blocks go from the last module to the first.
pub fn addresses(config: &Config) -> Addresses {
    let mut blocks = Vec::new();
    for (index, place) in config.modules.iter().enumerate().rev() {
        let module = &place.module;
        let mut add = |name| blocks.push((index as ModuleIndex, name));
        module.variables.keys().for_each(|name| add(BlockName::Variable(name.clone())));
        module.locals.keys().for_each(|name| add(BlockName::Local(name.clone())));
        module.providers.keys().cloned().for_each(|(name, alias)| add(BlockName::Provider { name, alias }));
        module.imports.iter().for_each(|import| add(BlockName::Import(import.to.span.text().into())));
        module.resources.keys().for_each(|resource| add(BlockName::Resource(resource.clone())));
        module.actions.keys().cloned().for_each(|(type_name, name)| add(BlockName::Action { type_name, name }));
        for (call, &child) in &place.children {
            add(BlockName::Call(call.clone()));
            add(BlockName::CallContents(call.clone()));
            for output in config.modules[child].module.outputs.keys() {
                add(BlockName::CallOutput { call: call.clone(), output: output.clone() });
            }
        }
        module.outputs.keys().for_each(|name| add(BlockName::Output(name.clone())));
        module.checks.keys().for_each(|name| add(BlockName::Check(name.clone())));
    }
    Addresses { modules: config.modules.iter().map(|module| module.path.clone()).collect(), blocks }
}
