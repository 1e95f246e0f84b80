//! Which root comes after which.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use foldhash::HashMap;
use orogen_engine::Adjacency;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::Roots;
use super::member::Member;
use crate::backend::Owners;
use crate::error::{Fallible, error};
use crate::run::Reading;

/// A root in [`Roots::list`].
pub struct Listed<'a> {
    pub name: &'a str,
    pub path: &'a str,
    /// Why it counts as a root.
    pub reason: &'a str,
    /// The roots that it comes after, whether or not they are chosen.
    pub reads: Vec<&'a str>,
    /// Counted from 1. Chosen roots of different groups share no edge.
    pub group: usize,
}

/// For each root, the positions of those that it comes after.
pub type Edges = Vec<BTreeSet<usize>>;

impl Roots {
    /// The chosen roots, each after those that it reads.
    pub fn list(&self) -> Fallible<Vec<Listed<'_>>> {
        let (members, edges) = self.connect()?;
        let all: Vec<_> = self.members.iter().collect();
        let reads: HashMap<_, _> = all.iter().map(|member| member.name()).zip(edges_between(&all)).collect();
        for member in &members {
            warn_of_unknown_reads(member);
        }
        let listed = members.iter().zip(groups(&edges)).map(|(member, group)| Listed {
            name: member.name(),
            path: &member.entry.path,
            reason: &member.entry.reason,
            reads: reads[member.name()].iter().map(|&other| all[other].name()).collect(),
            group,
        });
        Ok(listed.collect())
    }

    /// The chosen roots in order, and the edges between them.
    pub(super) fn connect(&self) -> Fallible<(Vec<&Member>, Edges)> {
        self.refuse_faulty_units()?;
        self.survey(true)?;
        let chosen = self.chosen();
        let errors = chosen.iter().filter_map(|member| Some(member.label(member.findings(true).err()?.clone())));
        errors.flatten().collect::<Diagnostics>().into_result(())?;
        self.refuse_shared_states()?;
        let mut edges = self.edges_through_others();
        if order(&chosen, &edges).is_err() {
            // Leaving a root out is the way out of a cycle.
            edges = edges_between(&chosen);
        }
        let order = order(&chosen, &edges)?;
        let ranks: HashMap<_, _> = order.iter().copied().zip(0..).collect();
        let ranked = order.iter().map(|&at| edges[at].iter().map(|other| ranks[other]).collect()).collect();
        Ok((order.iter().map(|&at| chosen[at]).collect(), ranked))
    }

    /// Between the chosen roots. One also comes after what it reads by way of roots that are left out.
    fn edges_through_others(&self) -> Edges {
        let all: Vec<_> = self.members.iter().collect();
        let (direct, chosen) = (edges_between(&all), Vec::from_iter((0..all.len()).filter(|&at| all[at].is_chosen())));
        let nearest_chosen = |&start: &usize| {
            let (mut found, mut seen, mut unvisited) = (BTreeSet::new(), BTreeSet::new(), vec![start]);
            while let Some(next) = unvisited.pop() {
                for &other in direct[next].iter().filter(|&&other| seen.insert(other)) {
                    match chosen.binary_search(&other) {
                        Ok(position) => drop(found.insert(position)),
                        Err(_) => unvisited.push(other),
                    }
                }
            }
            found
        };
        chosen.iter().map(nearest_chosen).collect()
    }

    /// Gives every root its findings, or its errors. Only a chosen one's state is ever read.
    pub(super) fn survey(&self, may_read_states: bool) -> Fallible<()> {
        let all: Vec<_> = self.members.iter().collect();
        self.each(&all, |_| 0, |member| Ok(_ = member.findings(may_read_states && member.is_chosen()))).map(drop)
    }

    pub(super) fn refuse_shared_states(&self) -> Fallible<()> {
        let (mut owners, mut errors) = (Owners::default(), Diagnostics::new());
        for (position, member) in self.members.iter().enumerate() {
            let Ok(findings) = member.findings(false) else { continue };
            let Some(first) = owners.claim(&findings.state, position).map(|first| &self.members[first]) else {
                continue;
            };
            if first.is_chosen() || member.is_chosen() {
                let detail = format!(
                    "The roots {} and {} both keep theirs at {}, so each would destroy the other's objects. Give each \
                     a state of its own, or exclude one.",
                    first.name(),
                    member.name(),
                    findings.location
                );
                errors.push(Diagnostic::error("Two roots have one state", detail));
            }
        }
        errors.into_result(())
    }
}

/// As far as they were found. A root that reads its own state reads an ordinary one.
pub fn edges_between(members: &[&Member]) -> Edges {
    let positions: HashMap<_, _> = members.iter().enumerate().map(|(at, member)| (member.name(), at)).collect();
    let owners = owners_among(members);
    let edges_of = |(position, member): (usize, &&Member)| {
        let reads = member.findings(false).into_iter().flat_map(|findings| &findings.reads);
        let owners = reads.filter_map(|read| owners.find(read.state.as_ref()?)).filter(|&owner| owner != position);
        let named = member.entry.after.iter().map(|(name, _)| name).chain(&member.entry.units_before);
        owners.chain(named.filter_map(|name| positions.get(name.as_str()).copied())).collect()
    };
    members.iter().enumerate().map(edges_of).collect()
}

fn owners_among(members: &[&Member]) -> Owners {
    let mut owners = Owners::default();
    for (position, member) in members.iter().enumerate() {
        if let Ok(findings) = member.findings(false) {
            owners.claim(&findings.state, position);
        }
    }
    owners
}

/// The positions of those that read a state that none of them has.
pub fn readers_of_other_states(members: &[&Member]) -> Vec<usize> {
    let owners = owners_among(members);
    let is_other = |read: &Reading| read.state.as_ref().is_none_or(|state| owners.find(state).is_none());
    (0..members.len()).filter(|&at| members[at].findings(false).is_ok_and(|it| it.reads.iter().any(is_other))).collect()
}

/// Whether it reads a state that only a plan can name.
pub fn has_unknown_reads(member: &Member) -> bool {
    member.findings(false).is_ok_and(|findings| findings.reads.iter().any(|read| read.state.is_none()))
}

fn warn_of_unknown_reads(member: &Member) {
    let reads = member.findings(false).into_iter().flat_map(|findings| &findings.reads);
    for read in reads.filter(|read| read.state.is_none()) {
        let detail = format!(
            "Which state {} reads is not known before a plan, so the order and the groups here may lack an edge. A plan \
             of all the roots finds it. To list it here too, give the root an \"after\" in orogen.toml.",
            read.addr
        );
        let warning = Diagnostic::warning("A remote state is not known yet", detail).at(&read.span);
        member.root().into_iter().for_each(|root| root.frontend.warn(warning.clone()));
    }
}

/// The positions, each after those that it comes after and otherwise as given.
pub fn order(members: &[&Member], edges: &Edges) -> Fallible<Vec<usize>> {
    let downward = downward(edges);
    let mut awaited: Vec<_> = edges.iter().map(BTreeSet::len).collect();
    let mut ready: BinaryHeap<_> = (0..edges.len()).filter(|&at| awaited[at] == 0).map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(next)) = ready.pop() {
        order.push(next);
        for &dependent in downward.of(next as u32) {
            awaited[dependent as usize] -= 1;
            if awaited[dependent as usize] == 0 {
                ready.push(Reverse(dependent as usize));
            }
        }
    }
    if order.len() == members.len() {
        return Ok(order);
    }
    let describe = |cycle: Vec<u32>| {
        let names: Vec<_> = cycle.iter().map(|&position| members[position as usize].name()).collect();
        let detail = "Each of these is read by the next, and the last by the first, so none can go first. -root chooses \
                      some of them, which then read the stored states of the others.";
        error(format!("Cycle of roots: {}", names.join(", ")), detail)
    };
    Err(downward.cycles(&downward.components()).into_iter().flat_map(describe).collect())
}

/// From each root to those that come after it.
pub fn downward(edges: &Edges) -> Adjacency {
    Adjacency::new(edges.len(), pairs(edges))
}

fn pairs(edges: &Edges) -> impl Iterator<Item = (u32, u32)> + Clone {
    edges.iter().zip(0..).flat_map(|(earlier, later)| earlier.iter().map(move |&earlier| (earlier as u32, later)))
}

fn groups(edges: &Edges) -> Vec<usize> {
    let both_ways = pairs(edges).flat_map(|(a, b)| [(a, b), (b, a)]);
    let mut numbers = HashMap::default();
    let number = |component: u32| {
        let next = numbers.len() + 1;
        *numbers.entry(component).or_insert(next)
    };
    Adjacency::new(edges.len(), both_ways).components().into_iter().map(number).collect()
}
