//! Orders deletes against each other and against puts. A pure function of addresses and dependencies.
//!
//! Every delete is early or late. Deletes follow the stored dependencies, reversed. A delete and a put are ordered
//! when they share an address or either depends on the other: an early delete goes first, a late one last. Lateness
//! spreads to dependencies, so each edge stays in a band (early, put, late) or points forward, and no cycle can form.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use orogen_addr::{ConfigResource, ModuleInstance, ProviderConfig, ResourceInstance};
use orogen_plan::StepId;

use super::draft::{Draft, Strength};

/// A put or a delete.
pub struct Operation<'a> {
    pub addr: &'a ResourceInstance,
    pub provider: &'a ProviderConfig,
    pub step: StepId,
    pub band: Band,
    /// What the object depended on when it was last applied.
    pub stored: Arc<[ConfigResource]>,
    /// The same, under the names from before this plan's moves.
    pub unmoved: Arc<[ConfigResource]>,
    /// What its block depends on now; empty if the instance is no longer configured.
    pub configured: Arc<[ConfigResource]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Band {
    Early,
    Put,
    Late,
}

/// Operations of one resource that are alike, and so can share their edges.
#[derive(Clone)]
struct Cohort {
    /// Indexes into the operations.
    members: Vec<usize>,
    band: Band,
    /// The blocks that it depends on and that have operations.
    needs: Vec<Need>,
}

#[derive(Clone)]
struct Need {
    block: BlockId,
    /// The strength of an edge between two deletes.
    strength: Strength,
    across_providers: bool,
    /// Only the state has it, and under a name that this plan moves.
    is_moved: bool,
}

type BlockId = usize;

/// The cohorts of one block, in one module instance or in all, with the joins made for them so far.
#[derive(Clone, Default)]
struct Block {
    cohorts: Vec<usize>,
    joins: HashMap<(Side, &'static [Band]), Option<StepId>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Start,
    End,
}

/// Adds the edges, given operations sorted by address. Returns each delete that had to become late,
/// with the operation that forced it, and leaves the final bands in `operations`.
pub fn order(
    operations: &mut [Operation<'_>],
    shared: &HashSet<ConfigResource>,
    draft: &mut Draft,
) -> Vec<(usize, usize)> {
    let mut cohorts = cohorts(operations);
    let blocks = link(operations, shared, &mut cohorts);
    // The peers lose a dependency that moves, and so force no create_before_destroy through it. Neither does this,
    // if the dependent can be deleted first without it.
    if cohorts.iter().any(|cohort| cohort.needs.iter().any(|need| need.is_moved)) {
        let mut trial = draft.clone();
        let forced = add_edges(operations, cohorts.clone(), blocks.clone(), |need| !need.is_moved, &mut trial);
        if !trial.has_cycle() {
            *draft = trial;
            return forced;
        }
    }
    add_edges(operations, cohorts, blocks, |_| true, draft)
}

fn add_edges(
    operations: &mut [Operation<'_>],
    mut cohorts: Vec<Cohort>,
    mut blocks: Vec<Block>,
    spreads: fn(&Need) -> bool,
    draft: &mut Draft,
) -> Vec<(usize, usize)> {
    let forced = spread_lateness(&mut cohorts, &blocks, spreads);
    let is_early = |&id: &usize| cohorts[id].band == Band::Early;
    let has_early: Vec<_> = blocks.iter().map(|block| block.cohorts.iter().any(is_early)).collect();
    for cohort in &cohorts {
        cohort.members.iter().for_each(|&member| operations[member].band = cohort.band);
    }
    for same_address in operations.chunk_by(|a, b| a.addr == b.addr) {
        let Some(put) = same_address.iter().find(|operation| operation.band == Band::Put) else { continue };
        for operation in same_address {
            match operation.band {
                Band::Early => draft.edge(operation.step, put.step),
                Band::Late => draft.edge(put.step, operation.step),
                Band::Put => {}
            }
        }
    }

    let join = |draft: &mut Draft, side, steps: &[StepId]| match side {
        Side::Start => draft.before(steps),
        Side::End => draft.after(steps),
    };
    let steps_of = |cohort: &Cohort| cohort.members.iter().map(|&member| operations[member].step).collect::<Vec<_>>();
    for cohort in &cohorts {
        let mut own = [None, None];
        for need in &cohort.needs {
            for &(side, bands) in relations(cohort.band, has_early[need.block]) {
                let block = &mut blocks[need.block];
                let theirs = *block.joins.entry((side, bands)).or_insert_with(|| {
                    let chosen =
                        block.cohorts.iter().map(|&id| &cohorts[id]).filter(|other| bands.contains(&other.band));
                    let steps: Vec<_> = chosen.flat_map(steps_of).collect();
                    (!steps.is_empty()).then(|| join(draft, side, &steps))
                });
                let Some(theirs) = theirs else { continue };
                let between_deletes = cohort.band != Band::Put && !bands.contains(&Band::Put);
                let strength = if between_deletes { need.strength } else { Strength::Hard };
                let strength = if need.across_providers { strength.min(Strength::AcrossProviders) } else { strength };
                let our_side = if side == Side::Start { Side::End } else { Side::Start };
                let ours = *own[our_side as usize].get_or_insert_with(|| join(draft, our_side, &steps_of(cohort)));
                match side {
                    Side::Start => draft.soft_edge(ours, theirs, strength),
                    Side::End => draft.soft_edge(theirs, ours, strength),
                }
            }
        }
    }
    forced
}

/// How an operation stands to those of a block that it depends on: before their start, or after their end.
fn relations(band: Band, they_have_early: bool) -> &'static [(Side, &'static [Band])] {
    match band {
        Band::Early => &[(Side::Start, &[Band::Early, Band::Late]), (Side::Start, &[Band::Put])],
        Band::Put => &[(Side::End, &[Band::Early]), (Side::Start, &[Band::Late])],
        Band::Late if they_have_early => &[(Side::Start, &[Band::Early, Band::Late])],
        Band::Late => &[(Side::End, &[Band::Put]), (Side::Start, &[Band::Late])],
    }
}

fn cohorts(operations: &[Operation<'_>]) -> Vec<Cohort> {
    let same = |a: &Arc<[ConfigResource]>, b: &Arc<[ConfigResource]>| Arc::ptr_eq(a, b) || a == b;
    let mut cohorts: Vec<Cohort> = Vec::new();
    let mut first_of_resource = 0;
    for (index, operation) in operations.iter().enumerate() {
        if index > 0 && operations[index - 1].addr.resource != operation.addr.resource {
            first_of_resource = cohorts.len();
        }
        let alike = cohorts[first_of_resource..].iter_mut().find(|cohort| {
            let other = &operations[cohort.members[0]];
            other.band == operation.band
                && other.provider == operation.provider
                && same(&other.stored, &operation.stored)
                && same(&other.unmoved, &operation.unmoved)
                && same(&other.configured, &operation.configured)
        });
        match alike {
            Some(cohort) => cohort.members.push(index),
            None => cohorts.push(Cohort { members: vec![index], band: operation.band, needs: Vec::new() }),
        }
    }
    cohorts
}

/// A dependency names a block without module keys. Within one module it means the same instance, unless the block is
/// `shared` between its instances; otherwise all.
fn link(operations: &[Operation<'_>], shared: &HashSet<ConfigResource>, cohorts: &mut [Cohort]) -> Vec<Block> {
    struct Scopes<'a> {
        all: BlockId,
        by_instance: HashMap<&'a ModuleInstance, BlockId>,
        provider: &'a ProviderConfig,
    }
    let mut blocks: Vec<Block> = Vec::new();
    let new_block = |blocks: &mut Vec<Block>| {
        blocks.push(Block::default());
        blocks.len() - 1
    };
    let mut scopes: HashMap<ConfigResource, Scopes<'_>> = HashMap::default();
    for (id, cohort) in cohorts.iter().enumerate() {
        let Operation { addr, provider, .. } = &operations[cohort.members[0]];
        let scopes = scopes.entry(addr.config()).or_insert_with(|| Scopes {
            all: new_block(&mut blocks),
            by_instance: HashMap::default(),
            provider,
        });
        let local = *scopes.by_instance.entry(addr.module()).or_insert_with(|| new_block(&mut blocks));
        blocks[local].cohorts.push(id);
        blocks[scopes.all].cohorts.push(id);
    }
    for cohort in cohorts {
        let operation = &operations[cohort.members[0]];
        let own = operation.addr.config();
        let mut strengths: HashMap<&ConfigResource, Strength> = HashMap::default();
        strengths.extend(operation.stored.iter().map(|dependency| (dependency, Strength::Stored)));
        for dependency in operation.configured.iter() {
            strengths.entry(dependency).and_modify(|both| *both = Strength::Hard).or_insert(Strength::Configured);
        }
        let has_moves = !Arc::ptr_eq(&operation.stored, &operation.unmoved);
        let unmoved: HashSet<_> = if has_moves { operation.unmoved.iter().collect() } else { HashSet::default() };
        for (dependency, strength) in strengths {
            let Some(scopes) = scopes.get(dependency).filter(|_| *dependency != own) else { continue };
            let same_module = dependency.module == own.module && !shared.contains(dependency);
            let block = if same_module { scopes.by_instance.get(operation.addr.module()) } else { Some(&scopes.all) };
            let across_providers = scopes.provider != operation.provider;
            let is_moved = has_moves && strength == Strength::Stored && !unmoved.contains(dependency);
            cohort.needs.extend(block.map(|&block| Need { block, strength, across_providers, is_moved }));
        }
        cohort.needs.sort_by_key(|need| need.block);
    }
    blocks
}

fn spread_lateness(cohorts: &mut [Cohort], blocks: &[Block], spreads: fn(&Need) -> bool) -> Vec<(usize, usize)> {
    let mut forced = Vec::new();
    let mut reached = vec![false; blocks.len()];
    let mut late: Vec<usize> = (0..cohorts.len()).filter(|&id| cohorts[id].band == Band::Late).collect();
    while let Some(id) = late.pop() {
        let culprit = cohorts[id].members[0];
        for need in 0..cohorts[id].needs.len() {
            let block = cohorts[id].needs[need].block;
            if !spreads(&cohorts[id].needs[need]) || std::mem::replace(&mut reached[block], true) {
                continue;
            }
            for &other in &blocks[block].cohorts {
                if cohorts[other].band == Band::Early {
                    cohorts[other].band = Band::Late;
                    forced.extend(cohorts[other].members.iter().map(|&member| (member, culprit)));
                    late.push(other);
                }
            }
        }
    }
    forced
}
