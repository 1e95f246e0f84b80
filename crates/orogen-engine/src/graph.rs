//! Directed graphs over dense integer ids.

/// The edges that leave each node, in two flat arrays.
pub struct Adjacency {
    starts: Vec<u32>,
    targets: Vec<u32>,
}

impl Adjacency {
    pub fn new(nodes: usize, edges: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0; nodes + 1];
        for (from, _) in edges.clone() {
            starts[from as usize + 1] += 1;
        }
        for node in 0..nodes {
            starts[node + 1] += starts[node];
        }
        let mut next = starts.clone();
        let mut targets = vec![0; starts[nodes] as usize];
        for (from, to) in edges {
            targets[next[from as usize] as usize] = to;
            next[from as usize] += 1;
        }
        Self { starts, targets }
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn of(&self, node: u32) -> &[u32] {
        &self.targets[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    /// Which nodes the roots lead to, the roots included.
    pub fn reachable(&self, roots: impl IntoIterator<Item = u32>) -> Vec<bool> {
        let mut seen = vec![false; self.len()];
        let mut stack: Vec<u32> = roots.into_iter().collect();
        while let Some(node) = stack.pop() {
            if !std::mem::replace(&mut seen[node as usize], true) {
                stack.extend(self.of(node));
            }
        }
        seen
    }

    /// Numbers the strongly connected components, so that an edge never leads to a higher number.
    pub fn components(&self) -> Vec<u32> {
        const UNSET: u32 = u32::MAX;
        let mut component = vec![UNSET; self.len()];
        let mut visit = vec![UNSET; self.len()];
        let mut lowest = vec![0; self.len()];
        let (mut visits, mut components) = (0, 0);
        let (mut open, mut path) = (Vec::new(), Vec::new());
        for root in 0..self.len() as u32 {
            if visit[root as usize] == UNSET {
                path.push((root, 0));
            }
            while let Some((node, edge)) = path.pop() {
                let at = node as usize;
                if edge == 0 {
                    (visit[at], lowest[at]) = (visits, visits);
                    visits += 1;
                    open.push(node);
                }
                if let Some(&next) = self.of(node).get(edge) {
                    path.push((node, edge + 1));
                    if visit[next as usize] == UNSET {
                        path.push((next, 0));
                    } else if component[next as usize] == UNSET {
                        lowest[at] = lowest[at].min(visit[next as usize]);
                    }
                    continue;
                }
                if let Some(&(parent, _)) = path.last() {
                    lowest[parent as usize] = lowest[parent as usize].min(lowest[at]);
                }
                if lowest[at] == visit[at] {
                    while let Some(member) = open.pop() {
                        component[member as usize] = components;
                        if member == node {
                            break;
                        }
                    }
                    components += 1;
                }
            }
        }
        component
    }

    /// One cycle from each component that has any, as the nodes along it.
    pub fn cycles(&self, component: &[u32]) -> Vec<Vec<u32>> {
        let onward = |node: u32| {
            self.of(node).iter().copied().find(|&next| component[next as usize] == component[node as usize])
        };
        let mut reported = vec![false; self.len()];
        let mut position = vec![None; self.len()];
        let mut cycles = Vec::new();
        for start in 0..self.len() as u32 {
            if std::mem::replace(&mut reported[component[start as usize] as usize], true) {
                continue;
            }
            let (mut path, mut node) = (Vec::new(), start);
            while let Some(next) = onward(node) {
                position[node as usize] = Some(path.len());
                path.push(node);
                if let Some(first) = position[next as usize] {
                    cycles.push(path.split_off(first));
                    break;
                }
                node = next;
            }
        }
        cycles
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_agree_with_mutual_reachability() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let nodes = random.u32(1..10);
            let edges: Vec<_> =
                (0..random.usize(0..16)).map(|_| (random.u32(0..nodes), random.u32(0..nodes))).collect();
            let graph = Adjacency::new(nodes as usize, edges.iter().copied());
            let component = graph.components();
            let reach: Vec<_> = (0..nodes).map(|node| graph.reachable([node])).collect();
            for (a, b) in (0..nodes as usize).flat_map(|a| (0..nodes as usize).map(move |b| (a, b))) {
                assert_eq!(component[a] == component[b], reach[a][b] && reach[b][a], "{edges:?}");
            }
            assert!(edges.iter().all(|&(from, to)| component[from as usize] >= component[to as usize]));
            let cycles = graph.cycles(&component);
            assert_eq!(cycles.is_empty(), edges.iter().all(|&(from, to)| !reach[to as usize][from as usize]));
            for cycle in cycles {
                assert!(cycle.iter().zip(cycle.iter().cycle().skip(1)).all(|(&a, &b)| edges.contains(&(a, b))));
            }
        }
    }
}
