//! Blocks that are gone from a module that is still called. As in the peers, their objects wait for
//! what the call does, and whatever waits for the whole module waits for them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use orogen_addr::ConfigResource;
use orogen_config::ROOT_MODULE;

use super::{Call, NodeId, Program};

impl Program<'_> {
    /// For a block that is gone, the call of its module.
    pub fn call_around(&self, block: &ConfigResource) -> Option<&Call<'_>> {
        if self.find_resource(block).is_some() {
            return None;
        }
        let mut call: Option<&Call<'_>> = None;
        for name in block.module.steps() {
            let module = call.map_or(ROOT_MODULE, |call| call.child);
            call = Some(self.modules[module].calls.get(name.as_str())?);
        }
        call
    }

    /// The dependencies to store for each resource that waits for one of the `blocks` that is gone.
    pub fn dependencies_with_departed(
        &self,
        blocks: impl Iterator<Item = ConfigResource>,
    ) -> HashMap<NodeId, Arc<[ConfigResource]>> {
        let mut departed: HashMap<NodeId, HashSet<ConfigResource>> = HashMap::default();
        for block in blocks {
            if let Some(call) = self.call_around(&block) {
                departed.entry(call.close).or_default().insert(block);
            }
        }
        if departed.is_empty() {
            return HashMap::default();
        }
        let downward = self.downward();
        let mut lists: HashMap<NodeId, Vec<ConfigResource>> = HashMap::default();
        for (close, blocks) in departed {
            let (mut unvisited, mut seen) = (vec![close], HashSet::default());
            while let Some(node) = unvisited.pop() {
                unvisited.extend(downward.of(node).iter().filter(|&&next| seen.insert(next)));
                if self.node(node).resource().is_some() {
                    let list = lists.entry(node).or_insert_with(|| self.stored_dependencies(node).to_vec());
                    list.extend(blocks.iter().cloned());
                }
            }
        }
        lists.values_mut().for_each(|list| list.sort_by_cached_key(ToString::to_string));
        lists.into_iter().map(|(node, list)| (node, list.into())).collect()
    }
}
