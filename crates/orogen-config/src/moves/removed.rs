//! Finds the `removed` block that covers a resource.

use orogen_addr::{ConfigResource, ModulePath};

use crate::{Config, ModuleId, Removed, RemovedTarget};

/// The `removed` blocks of a configuration by the absolute address that each names, with the module that holds it.
pub struct Removals<'a>(foldhash::HashMap<RemovedTarget, (ModuleId, &'a Removed)>);

impl<'a> Removals<'a> {
    pub fn new(config: &'a Config) -> Removals<'a> {
        let mut blocks = foldhash::HashMap::default();
        for (id, node) in config.modules.iter().enumerate() {
            for removed in &node.module.removed {
                let target = match &removed.from {
                    RemovedTarget::Module(path) => RemovedTarget::Module(node.path.join(path)),
                    RemovedTarget::Resource(addr) => {
                        RemovedTarget::Resource(addr.resource.in_module(&node.path.join(&addr.module)))
                    }
                };
                // Where two blocks disagree, the one that destroys nothing wins.
                let chosen = blocks.entry(target).or_insert((id, removed));
                if chosen.1.destroy && !removed.destroy {
                    *chosen = (id, removed);
                }
            }
        }
        Removals(blocks)
    }

    /// The block for the resource itself, or else that for the innermost module around it.
    pub fn lookup(&self, addr: &ConfigResource) -> Option<(ModuleId, &'a Removed)> {
        if self.0.is_empty() {
            return None;
        }
        let modules = std::iter::successors(Some(addr.module.clone()), ModulePath::parent).map(RemovedTarget::Module);
        std::iter::once(RemovedTarget::Resource(addr.clone()))
            .chain(modules)
            .find_map(|target| self.0.get(&target).copied())
    }
}
