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
pub struct Effect<'a> {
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

/// The effects of a plan, and which depend on which.
#[derive(Clone)]
pub struct Bands {
    pub cohorts: Vec<Cohort>,
    pub blocks: Vec<Block>,
    /// Each delete that shares its address with a put: its cohort, its step, and the put's.
    replacements: Vec<(usize, StepId, StepId)>,
}

/// Effects on one resource that are alike, and so can share their edges.
#[derive(Clone)]
pub struct Cohort {
    /// The index of its first effect.
    first: usize,
    pub steps: Vec<StepId>,
    pub band: Band,
    /// The blocks that it depends on and that have effects.
    pub needs: Vec<Need>,
}

#[derive(Clone)]
pub struct Need {
    pub block: BlockId,
    /// The strength of an edge between two deletes.
    strength: Strength,
    across_providers: bool,
    /// Only the state has it, and under a name that this plan moves.
    pub is_moved: bool,
}

type BlockId = usize;

/// The cohorts of one block, in one module instance or in all, with the joins made for them so far.
#[derive(Clone, Default)]
pub struct Block {
    pub cohorts: Vec<usize>,
    joins: HashMap<(Side, &'static [Band]), Option<StepId>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Start,
    End,
}

impl Bands {
    /// `effects` are sorted by address.
    pub fn new(effects: &[Effect<'_>], shared: &HashSet<ConfigResource>) -> Self {
        let (mut cohorts, mut replacements) = (Vec::new(), Vec::new());
        let mut index = 0;
        for same_resource in effects.chunk_by(|a, b| a.addr.resource == b.addr.resource) {
            let first_cohort = cohorts.len();
            for same_address in same_resource.chunk_by(|a, b| a.addr.key == b.addr.key) {
                let put = same_address.iter().find(|effect| effect.band == Band::Put);
                for effect in same_address {
                    let is_alike = |cohort: &Cohort| are_alike(&effects[cohort.first], effect);
                    let alike = cohorts[first_cohort..].iter().position(is_alike);
                    let id = alike.map_or(cohorts.len(), |position| first_cohort + position);
                    if alike.is_none() {
                        cohorts.push(Cohort { first: index, steps: Vec::new(), band: effect.band, needs: Vec::new() });
                    }
                    cohorts[id].steps.push(effect.step);
                    index += 1;
                    if let (Some(put), Band::Early | Band::Late) = (put, effect.band) {
                        replacements.push((id, effect.step, put.step));
                    }
                }
            }
        }
        let blocks = link(effects, shared, &mut cohorts);
        Self { cohorts, blocks, replacements }
    }

    pub fn add_edges(self, draft: &mut Draft) {
        let Self { cohorts, mut blocks, replacements } = self;
        for (cohort, delete, put) in replacements {
            match cohorts[cohort].band {
                Band::Late => draft.edge(put, delete),
                _ => draft.edge(delete, put),
            }
        }
        let is_early = |&id: &usize| cohorts[id].band == Band::Early;
        let has_early: Vec<_> = blocks.iter().map(|block| block.cohorts.iter().any(is_early)).collect();
        let join = |draft: &mut Draft, side, steps: &[StepId]| match side {
            Side::Start => draft.before(steps),
            Side::End => draft.after(steps),
        };
        for cohort in &cohorts {
            let mut own = [None, None];
            for need in &cohort.needs {
                for &(side, bands) in relations(cohort.band, has_early[need.block]) {
                    let block = &mut blocks[need.block];
                    let theirs = *block.joins.entry((side, bands)).or_insert_with(|| {
                        let chosen =
                            block.cohorts.iter().map(|&id| &cohorts[id]).filter(|other| bands.contains(&other.band));
                        let steps: Vec<_> = chosen.flat_map(|other| other.steps.clone()).collect();
                        (!steps.is_empty()).then(|| join(draft, side, &steps))
                    });
                    let Some(theirs) = theirs else { continue };
                    let between_deletes = cohort.band != Band::Put && !bands.contains(&Band::Put);
                    let strength = if between_deletes { need.strength } else { Strength::Hard };
                    let strength =
                        if need.across_providers { strength.min(Strength::AcrossProviders) } else { strength };
                    let our_side = if side == Side::Start { Side::End } else { Side::Start };
                    let ours = *own[our_side as usize].get_or_insert_with(|| join(draft, our_side, &cohort.steps));
                    match side {
                        Side::Start => draft.soft_edge(ours, theirs, strength),
                        Side::End => draft.soft_edge(theirs, ours, strength),
                    }
                }
            }
        }
    }
}

/// How an effect stands to those of a block that it depends on: before their start, or after their end.
fn relations(band: Band, they_have_early: bool) -> &'static [(Side, &'static [Band])] {
    match band {
        Band::Early => &[(Side::Start, &[Band::Early, Band::Late]), (Side::Start, &[Band::Put])],
        Band::Put => &[(Side::End, &[Band::Early]), (Side::Start, &[Band::Late])],
        Band::Late if they_have_early => &[(Side::Start, &[Band::Early, Band::Late])],
        Band::Late => &[(Side::End, &[Band::Put]), (Side::Start, &[Band::Late])],
    }
}

fn are_alike(a: &Effect<'_>, b: &Effect<'_>) -> bool {
    let same = |a: &Arc<[ConfigResource]>, b: &Arc<[ConfigResource]>| Arc::ptr_eq(a, b) || a == b;
    (a.band, a.provider) == (b.band, b.provider)
        && same(&a.stored, &b.stored)
        && same(&a.unmoved, &b.unmoved)
        && same(&a.configured, &b.configured)
}

/// A dependency names a block without module keys. Within one module it means the same instance, unless the block is
/// `shared` between its instances; otherwise all.
fn link(effects: &[Effect<'_>], shared: &HashSet<ConfigResource>, cohorts: &mut [Cohort]) -> Vec<Block> {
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
        let Effect { addr, provider, .. } = &effects[cohort.first];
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
        let effect = &effects[cohort.first];
        let own = effect.addr.config();
        let mut strengths: HashMap<&ConfigResource, Strength> = HashMap::default();
        strengths.extend(effect.stored.iter().map(|dependency| (dependency, Strength::Stored)));
        for dependency in effect.configured.iter() {
            strengths.entry(dependency).and_modify(|both| *both = Strength::Hard).or_insert(Strength::Configured);
        }
        strengths.remove(&own);
        let has_moves = !Arc::ptr_eq(&effect.stored, &effect.unmoved);
        let unmoved: HashSet<_> = if has_moves { effect.unmoved.iter().collect() } else { HashSet::default() };
        for (dependency, strength) in strengths {
            let Some(scopes) = scopes.get(dependency) else { continue };
            let same_module = dependency.module == own.module && !shared.contains(dependency);
            let block = if same_module { scopes.by_instance.get(effect.addr.module()) } else { Some(&scopes.all) };
            let across_providers = scopes.provider != effect.provider;
            let is_moved = has_moves && strength == Strength::Stored && !unmoved.contains(dependency);
            cohort.needs.extend(block.map(|&block| Need { block, strength, across_providers, is_moved }));
        }
        cohort.needs.sort_by_key(|need| need.block);
    }
    blocks
}
