//! Thins a graph out, keeping what reaches what.

use orogen_addr::ResourceInstance;
use orogen_engine::BlockGraph;

/// Joins each resource to the resources that it reaches through other kinds of block, and sorts them by address.
pub fn resources_only(graph: &BlockGraph) -> BlockGraph {
    let mut kept: Vec<usize> = (0..graph.nodes.len()).filter(|&node| graph.nodes[node].1).collect();
    kept.sort_by_cached_key(|&node| (graph.nodes[node].0.parse::<ResourceInstance>().ok(), &graph.nodes[node].0));
    let mut positions = vec![None; graph.nodes.len()];
    kept.iter().enumerate().for_each(|(position, &node)| positions[node] = Some(position));

    let (successors, mut seen_from, mut edges) = (successors(graph), vec![None; graph.nodes.len()], Vec::new());
    for (from, &start) in kept.iter().enumerate() {
        let mut pending = successors[start].clone();
        while let Some(node) = pending.pop() {
            match positions[node] {
                _ if seen_from[node].replace(from) == Some(from) => {}
                Some(to) => edges.push((from, to)),
                None => pending.extend(&successors[node]),
            }
        }
    }
    BlockGraph { nodes: kept.iter().map(|&node| graph.nodes[node].clone()).collect(), edges }
}

/// Removes each edge that a longer path implies, and sorts the rest.
pub fn drop_implied(graph: &mut BlockGraph) {
    graph.edges.sort_unstable();
    graph.edges.dedup();
    let (successors, mut reached_from) = (successors(graph), vec![None; graph.nodes.len()]);
    graph.edges.clear();
    for (from, direct) in successors.iter().enumerate() {
        if direct.len() > 1 {
            let mut pending: Vec<usize> = direct.iter().flat_map(|&node| &successors[node]).copied().collect();
            while let Some(node) = pending.pop() {
                if reached_from[node].replace(from) != Some(from) {
                    pending.extend(&successors[node]);
                }
            }
        }
        graph.edges.extend(direct.iter().filter(|&&to| reached_from[to] != Some(from)).map(|&to| (from, to)));
    }
}

fn successors(graph: &BlockGraph) -> Vec<Vec<usize>> {
    let mut successors = vec![Vec::new(); graph.nodes.len()];
    graph.edges.iter().for_each(|&(from, to)| successors[from].push(to));
    successors
}
