//! Numbers the blocks of a configuration.

use orogen_addr::ProviderConfig;
use orogen_config::{Config, ModuleId};

use super::{Call, Kind, Names, Node, NodeId};

pub fn declare(config: &Config) -> (Vec<Node<'_>>, Vec<Names<'_>>) {
    let mut nodes = Vec::new();
    let mut modules: Vec<Names<'_>> = config.modules.iter().map(|_| Names::default()).collect();
    // Children come first, so that a call can name the nodes of its child's outputs.
    for id in (0..config.modules.len()).rev() {
        modules[id] = declare_module(config, id, &modules, &mut nodes);
        let calls: Vec<_> = modules[id].calls.values().map(|call| (call.child, call.expand)).collect();
        for (child, expand) in calls {
            modules[child].expand = Some(expand);
        }
    }
    (nodes, modules)
}

fn declare_module<'a>(config: &'a Config, id: ModuleId, modules: &[Names<'a>], nodes: &mut Vec<Node<'a>>) -> Names<'a> {
    let place = &config.modules[id];
    let module = &*place.module;
    let first = nodes.len() as NodeId;
    let mut add = |kind| {
        nodes.push(Node::new(id, kind));
        nodes.len() as NodeId - 1
    };
    let mut names = Names::default();
    names.variables.extend(module.variables.iter().map(|(name, block)| (name.as_str(), add(Kind::Variable(block)))));
    names.locals.extend(module.locals.iter().map(|(name, block)| (name.as_str(), add(Kind::Local(block)))));
    for block in module.providers.values() {
        let addr =
            ProviderConfig { module: place.path.clone(), source: block.source.clone(), alias: block.alias.clone() };
        let node = add(Kind::Provider(block));
        names.providers.entry(addr).or_insert(node);
    }
    for block in &module.imports {
        add(Kind::Import(block));
    }
    names.resources.extend(module.resources.iter().map(|(addr, block)| (addr, add(Kind::Resource(block)))));
    for ((type_name, name), block) in &module.actions {
        names.actions.insert((type_name, name), add(Kind::Action(block)));
    }
    for (name, call) in &module.module_calls {
        let Some(&child) = place.children.get(name) else { continue };
        let (expand, close) = (add(Kind::Expand { call, child }), add(Kind::Close { child }));
        let outputs = config.modules[child].module.outputs.keys().zip(modules[child].outputs.values());
        let exports = outputs.map(|(name, &output)| (name.as_str(), add(Kind::Export { child, output }))).collect();
        names.calls.insert(name, Call { child, expand, close, exports });
    }
    names.outputs.extend(module.outputs.iter().map(|(name, block)| (name.clone(), add(Kind::Output(block)))));
    for block in module.checks.values() {
        add(Kind::Check(block));
    }
    names.nodes = first..nodes.len() as NodeId;
    names
}
