//! The order in which statements apply, whatever order they are written in.

use super::Statement;
use super::tree::{Part, Tree};

/// For each statement, those that must come before it. A move waits for any other that delivers its source, that
/// delivers something that contains either of its ends, or that rearranges the inside of its source.
fn prerequisites(statements: &[Statement]) -> Vec<Vec<usize>> {
    let (mut sources, mut destinations) = (Tree::default(), Tree::default());
    for (index, statement) in statements.iter().enumerate() {
        sources.insert(&statement.from, index);
        destinations.insert(&statement.to, index);
    }
    // The statements with an end that is `address` or contains it, and is at most `longest` parts long.
    let around = |ends: &Tree, address: &[Part], longest: usize| {
        let mut found: Vec<usize> = Vec::new();
        ends.visit_along(&address[..longest], &mut |_, branch| found.extend(&branch.items));
        found
    };

    let mut before = vec![Vec::new(); statements.len()];
    for (index, Statement { from, to, .. }) in statements.iter().enumerate() {
        let mut deliverers =
            [around(&destinations, from, from.len()), around(&destinations, to, to.len() - 1)].concat();
        deliverers.sort_unstable();
        for outer in [from, to].into_iter().flat_map(|end| around(&sources, end, end.len() - 1)) {
            // A module that only changes its key is around its own statements both before and after.
            if outer != index && !(statements[outer].only_changes_keys() && deliverers.binary_search(&outer).is_ok()) {
                before[outer].push(index);
            }
        }
        before[index].extend(deliverers.into_iter().filter(|other| *other != index));
    }
    before
}

/// Every statement after its prerequisites, and a cycle if there is one.
fn sort(statements: &[Statement]) -> (Vec<usize>, Option<Vec<usize>>) {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        New,
        Open,
        Done,
    }
    let mut before: Vec<_> = prerequisites(statements).into_iter().map(Vec::into_iter).collect();
    let mut visits = vec![Visit::New; statements.len()];
    let (mut order, mut cycle, mut open) = (Vec::with_capacity(statements.len()), None, Vec::new());
    for start in 0..statements.len() {
        open.extend((visits[start] == Visit::New).then_some(start));
        while let Some(&current) = open.last() {
            visits[current] = Visit::Open;
            match before[current].next().map(|next| (next, visits[next])) {
                Some((next, Visit::New)) => open.push(next),
                Some((next, Visit::Open)) if cycle.is_none() => {
                    cycle = Some(open.iter().copied().skip_while(|index| *index != next).collect());
                }
                Some(_) => {}
                None => {
                    visits[current] = Visit::Done;
                    order.extend(open.pop());
                }
            }
        }
    }
    (order, cycle)
}

pub(super) fn application_order(statements: &[Statement]) -> Vec<usize> {
    sort(statements).0
}

pub(super) fn find_cycle(statements: &[Statement]) -> Option<Vec<usize>> {
    sort(statements).1
}
