//! The moves that need no block: between no key and `[0]`, when `count` is added or dropped.

use orogen_addr::{Dialect, InstanceKey, ResourceInstance};

use super::tree::{Part, Tree, instance_parts};
use super::{Moves, Statement};
use crate::{ROOT_MODULE, Repetition};

impl Moves<'_> {
    pub(super) fn implied(&self, instances: &[&ResourceInstance]) -> Vec<Statement> {
        // A block that names a resource or call takes over all of its instances.
        let mut named = Tree::default();
        for (index, statement) in self.statements.iter().enumerate() {
            for end in [&statement.from, &statement.to] {
                named.insert(&end[..end.len() - usize::from(matches!(end.last(), Some(Part::Key(_))))], index);
            }
        }
        let (mut statements, mut seen) = (Vec::new(), foldhash::HashSet::default());
        for instance in instances {
            self.visit_key_changes(instance, &mut |depth, key| {
                let mut from = instance_parts(instance);
                from.truncate(2 * depth + 2);
                let block = &from[..from.len() - 1];
                let mut is_named = false;
                named.visit_along(block, &mut |path, found| {
                    is_named |= path.len() == block.len() && !found.items.is_empty()
                });
                if !is_named && seen.insert(from.clone()) {
                    let to = [block, &[Part::Key(key)]].concat();
                    statements.push(Statement { from, to, base: 0 });
                }
            });
        }
        statements
    }

    /// Gives the depth of each call or resource in the address whose key no longer suits its block, and the new key.
    fn visit_key_changes(&self, instance: &ResourceInstance, visit: &mut dyn FnMut(usize, InstanceKey)) {
        let steps = instance.module().steps();
        let mut node = &self.config.modules[ROOT_MODULE];
        for (depth, (name, key)) in steps.iter().enumerate() {
            let (Some(call), Some(&child)) = (node.module.module_calls.get(name), node.children.get(name)) else {
                return;
            };
            // Terraform does this for resources only.
            let applies = self.config.dialect == Dialect::OpenTofu || matches!(call.repetition, Repetition::Enabled(_));
            if let Some(key) = new_key(&call.repetition, key).filter(|_| applies) {
                visit(depth, key);
            }
            node = &self.config.modules[child];
        }
        let resource = node.module.resources.get(&instance.resource.resource);
        if let Some(key) = resource.and_then(|resource| new_key(&resource.repetition, &instance.key)) {
            visit(steps.len(), key);
        }
    }
}

fn new_key(repetition: &Repetition, old: &InstanceKey) -> Option<InstanceKey> {
    match (repetition, old) {
        (Repetition::Count(_), InstanceKey::None) => Some(InstanceKey::Int(0)),
        (Repetition::Single | Repetition::Enabled(_), InstanceKey::Int(0)) => Some(InstanceKey::None),
        _ => None,
    }
}
