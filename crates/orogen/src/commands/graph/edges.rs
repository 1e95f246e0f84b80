//! Thins a graph out, keeping what reaches what.

use orogen_addr::ResourceInstance;
use orogen_engine::BlockGraph;

/// More steps than this on both sides of another are not joined each to each.
const MOST_FANNED: usize = 16;

/// Draws each step through which many wait for many others, so that there are n + m edges and not n × m.
pub fn keep_junctions(graph: &mut BlockGraph) {
    let (successors, mut waiting) = (successors(graph), vec![0; graph.nodes.len()]);
    graph.edges.iter().for_each(|&(_, to)| waiting[to] += 1);
    let (heights, mut order) = (heights(&successors), Vec::from_iter(0..graph.nodes.len()));
    order.sort_by_key(|&node| heights[node]);
    // How many drawn nodes each leads to. One that is reached in two ways counts twice.
    let (mut awaited, mut junctions) = (vec![1_usize; graph.nodes.len()], 0);
    for node in order {
        if graph.nodes[node].1 {
            continue;
        }
        awaited[node] = successors[node].iter().fold(0, |sum: usize, &next| sum.saturating_add(awaited[next]));
        if awaited[node] > MOST_FANNED && waiting[node] > MOST_FANNED {
            junctions += 1;
            (graph.nodes[node], awaited[node]) = ((format!("junction {junctions}"), true), 1);
        }
    }
}

/// The length of the longest path from each node.
fn heights(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut heights = vec![0; successors.len()];
    let mut is_begun = vec![false; successors.len()];
    let mut stack: Vec<_> = (0..successors.len()).map(|node| (node, false)).collect();
    while let Some((node, is_ready)) = stack.pop() {
        if is_ready {
            heights[node] = successors[node].iter().map(|&next| heights[next] + 1).max().unwrap_or(0);
        } else if !std::mem::replace(&mut is_begun[node], true) {
            stack.push((node, true));
            stack.extend(successors[node].iter().map(|&next| (next, false)));
        }
    }
    heights
}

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
    let heights = heights(&successors);
    graph.edges.clear();
    for (from, direct) in successors.iter().enumerate() {
        let lowest = direct.iter().map(|&node| heights[node]).min().unwrap_or(0);
        let mut pending = direct.clone();
        while let Some(node) = pending.pop() {
            let onward = &successors[node];
            if heights[node] == lowest + 1 && direct.len() < onward.len() {
                // No path goes on from these to a direct successor.
                direct
                    .iter()
                    .filter(|to| onward.binary_search(to).is_ok())
                    .for_each(|&to| reached_from[to] = Some(from));
            } else if heights[node] > lowest {
                pending.extend(onward.iter().filter(|&&next| reached_from[next].replace(from) != Some(from)));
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
