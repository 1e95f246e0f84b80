//! What follows from the program's graph: its order, its cycles, and what spreads along it.

use std::sync::Arc;

use foldhash::HashSet;
use orogen_addr::{ConfigResource, Mode};
use orogen_config::{ActionEvent, ActionRef, ModuleId, Repetition};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{Kind, NodeId, Program};
use crate::graph::Adjacency;

/// A longer cycle is shown by its first blocks only.
const SHOWN_OF_CYCLE: usize = 12;

/// What a read waits for.
#[derive(Default)]
pub struct Blockers {
    pub resources: Vec<NodeId>,
    /// Those that `depends_on` names. Their objects that have lost their blocks count too.
    pub modules: Vec<ModuleId>,
}

impl Program<'_> {
    /// The graph whose edges lead from a node to what it depends on.
    pub fn upward(&self) -> Adjacency {
        Adjacency::new(self.nodes.len(), self.edges().map(|(first, second)| (second, first)))
    }

    pub fn downward(&self) -> Adjacency {
        Adjacency::new(self.nodes.len(), self.edges())
    }

    /// The resource that is the whole of a block's `for_each`.
    pub fn source_of_each(&self, id: NodeId) -> Option<NodeId> {
        let node = self.node(id);
        let Repetition::ForEach(expr) = node.repetition()? else { return None };
        let read = node.reads.iter().find(|read| read.traversal.span == *expr.span())?;
        let is_whole = matches!(read.reference.subject, orogen_addr::Subject::Resource(_, None))
            && read.traversal.steps.len() == read.reference.consumed;
        (is_whole && matches!(self.node(read.node).repetition(), Some(Repetition::ForEach(_)))).then_some(read.node)
    }

    /// The actions that the node's triggers name, for the events that `counts`.
    pub fn triggered_actions(&self, id: NodeId, counts: fn(ActionEvent) -> bool) -> Vec<NodeId> {
        let node = self.node(id);
        let triggers = node.resource().into_iter().flat_map(|block| &block.lifecycle.action_triggers);
        let counted = triggers.filter(|trigger| trigger.events.iter().copied().any(counts));
        counted.flat_map(|trigger| &trigger.actions).filter_map(|entry| self.find_action(node.module, entry)).collect()
    }

    /// The block that an entry of a trigger in `module` names.
    pub fn find_action(&self, module: usize, entry: &ActionRef) -> Option<NodeId> {
        self.modules[module].actions.get(&(entry.type_name.as_str(), entry.name.as_str())).copied()
    }

    /// The upward and downward graphs, where a resource also depends on its triggered actions. They may have cycles.
    pub fn graphs_with_triggers(&self, counts: fn(ActionEvent) -> bool) -> (Adjacency, Adjacency) {
        let mut edges: Vec<_> = self.edges().collect();
        for id in self.ids() {
            edges.extend(self.triggered_actions(id, counts).into_iter().map(|action| (action, id)));
        }
        let upward = Adjacency::new(self.nodes.len(), edges.iter().map(|&(first, second)| (second, first)));
        (upward, Adjacency::new(self.nodes.len(), edges.into_iter()))
    }

    pub(super) fn sort(&mut self) -> Diagnostics {
        let graph = self.upward();
        let component = graph.components();
        self.order = self.ids().collect();
        self.order.sort_unstable_by_key(|&id| component[id as usize]);
        graph.cycles(&component).iter().map(|cycle| self.describe_cycle(cycle)).collect()
    }

    fn describe_cycle(&self, cycle: &[NodeId]) -> Diagnostic {
        let names: Vec<_> = cycle.iter().take(SHOWN_OF_CYCLE).map(|&id| self.name(id)).collect();
        let more = if cycle.len() > SHOWN_OF_CYCLE { ", ..." } else { "" };
        let detail = "Each of these depends on the next, and the last on the first, so none can be worked out.";
        let mut error = Diagnostic::error(format!("Cycle: {}{more}", names.join(", ")), detail);
        for (&id, &next) in cycle.iter().zip(cycle.iter().cycle().skip(1)).take(SHOWN_OF_CYCLE) {
            let read = self.node(id).reads.iter().find(|read| read.node == next);
            let Some(span) = read.map(|read| &read.reference.span).or(self.span(id)) else { continue };
            error = match error.span {
                None => error.at(span),
                Some(_) => error.related(span, format!("{} depends on {}", self.name(id), self.name(next))),
            };
        }
        error
    }

    /// For each node, the nearest of the `sources` that depends on it. This is how `create_before_destroy` spreads.
    pub fn nearest_dependent(&self, is_source: impl Fn(NodeId) -> bool) -> Vec<Option<NodeId>> {
        let mut nearest = vec![None; self.nodes.len()];
        for &id in self.order.iter().rev() {
            let Some(source) = is_source(id).then_some(id).or(nearest[id as usize]) else { continue };
            for dependency in &self.node(id).dependencies {
                nearest[dependency.node as usize].get_or_insert(source);
            }
        }
        nearest
    }

    /// Every resource that the node depends on, however indirectly, sorted by id. Worked out on first use.
    pub fn upstream_resources(&self, id: NodeId) -> &Arc<[NodeId]> {
        let is_new = |id: &NodeId| self.node(*id).upstream.get().is_none();
        let mut unfinished = vec![id];
        while is_new(&id)
            && let Some(&next) = unfinished.last()
        {
            let before = unfinished.len();
            unfinished.extend(self.node(next).dependencies.iter().map(|dependency| dependency.node).filter(is_new));
            if unfinished.len() == before {
                self.node(next).upstream.get_or_init(|| self.merge_upstream(next));
                unfinished.pop();
            }
        }
        self.node(id).upstream.get_or_init(|| self.merge_upstream(id))
    }

    fn merge_upstream(&self, id: NodeId) -> Arc<[NodeId]> {
        let direct = || self.node(id).dependencies.iter().map(|dependency| dependency.node);
        let mut merged: Vec<NodeId> = direct().filter(|&node| self.node(node).resource().is_some()).collect();
        let mut seen = HashSet::default();
        let lists: Vec<_> = direct()
            .filter_map(|node| self.node(node).upstream.get())
            .filter(|list| !list.is_empty() && seen.insert(list.as_ptr()))
            .collect();
        if let ([only], true) = (&lists[..], merged.is_empty()) {
            return Arc::clone(only);
        }
        merged.extend(lists.iter().flat_map(|list| list.iter()));
        merged.sort();
        merged.dedup();
        merged.into()
    }

    /// The `dependencies` that the state records for the node's objects. All its instances share the list.
    pub fn stored_dependencies(&self, id: NodeId) -> &Arc<[ConfigResource]> {
        self.node(id).stored_dependencies.get_or_init(|| {
            let mut upstream = self.upstream_resources(id).to_vec();
            if upstream.len() > 1 {
                let rank = self.text_rank.get_or_init(|| self.rank_by_text());
                upstream.sort_unstable_by_key(|&node| rank[node as usize]);
            }
            upstream.into_iter().filter_map(|node| self.config_resource(node)).collect()
        })
    }

    /// The resources that other instances of their own module may depend on, because they reach a variable of a call
    /// with `count` or `for_each` that they lie in.
    pub fn shared_between_instances(&self) -> HashSet<ConfigResource> {
        let mut shared = HashSet::default();
        for (module, names) in self.modules.iter().enumerate() {
            let Some((_, call)) = self.config.call(module) else { continue };
            if !matches!(call.repetition, Repetition::Count(_) | Repetition::ForEach(_)) {
                continue;
            }
            let path = &self.config.modules[module].path;
            let is_inside = |&&node: &&NodeId| self.config.modules[self.node(node).module].path.starts_with(path);
            for &variable in names.variables.values() {
                let returning = self.upstream_resources(variable).iter().filter(is_inside);
                shared.extend(returning.filter_map(|&node| self.config_resource(node)));
            }
        }
        shared
    }

    fn rank_by_text(&self) -> Vec<u32> {
        let mut resources: Vec<_> = self.ids().filter(|&id| self.node(id).resource().is_some()).collect();
        resources.sort_by_cached_key(|&id| self.name(id));
        let mut rank = vec![0; self.nodes.len()];
        resources.into_iter().zip(0..).for_each(|(id, position)| rank[id as usize] = position);
        rank
    }

    /// The managed resources whose pending changes put off the reading of a data source or ephemeral resource.
    ///
    /// Only direct references and `depends_on` count: authors add a local on purpose to avoid the deferral.
    /// A module's `depends_on` also counts for everything upstream of what it names.
    /// With conditions, everything upstream counts, since they must not be checked against stale objects.
    pub fn read_blockers(&self, id: NodeId) -> Blockers {
        let (mut found, mut modules) = (Vec::new(), Vec::new());
        let mut seen = HashSet::default();
        let mut readers = vec![id];
        while let Some(reader) = readers.pop() {
            let node = self.node(reader);
            let mut named = node.explicit.clone();
            let direct = node.reads.iter().map(|read| read.node);
            named.extend(direct.filter(|&read| self.node(read).is_resource(Mode::Managed)));
            let mut module = node.module;
            while let Some(expand) = self.modules[module].expand {
                for &other in &self.node(expand).explicit {
                    named.push(other);
                    found.extend(self.upstream_resources(other).iter());
                }
                module = self.node(expand).module;
            }
            for other in named.into_iter().filter(|&other| seen.insert(other)) {
                if let Kind::Close { child } = self.node(other).kind {
                    modules.push(child);
                }
                match self.node(other).kind {
                    Kind::Resource(resource) if resource.addr.mode == Mode::Managed => found.push(other),
                    Kind::Resource(_) => readers.push(other),
                    _ => found.extend(self.upstream_resources(other).iter()),
                }
            }
        }
        let block = self.node(id).resource();
        if block.is_some_and(|block| !block.preconditions.is_empty() || !block.postconditions.is_empty()) {
            found.extend(self.upstream_resources(id).iter());
        }
        found.retain(|&node| self.node(node).is_resource(Mode::Managed));
        Blockers { resources: found, modules }
    }
}
