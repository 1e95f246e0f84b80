//! The fewest `moved` blocks that carry out a plan's rename hints.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use orogen_addr::{InstanceKey, Mode, ModuleInstance, ResourceInstance};
use orogen_config::{Config, ModuleId, MoveEndpoint, ROOT_MODULE};
use orogen_plan::Plan;

use super::{Fixes, Rounds};

/// Module instances, each as its module and the keys of the calls that lead to it.
type Modules = HashSet<(ModuleId, Vec<InstanceKey>)>;

/// An address as alternate names and keys, where no key is an empty string. Each prefix is something that can move.
fn pieces(addr: &ResourceInstance) -> Vec<String> {
    let calls = addr.module().steps().iter().flat_map(|(call, key)| [format!(".module.{call}"), key.to_string()]);
    calls.chain([format!(".{}", addr.resource.resource), addr.key.to_string()]).collect()
}

fn text(pieces: &[String]) -> String {
    pieces.concat().split_off(1)
}

/// The ways to write a move, widest first: both addresses without an ending that they share.
fn spellings<'a>(from: &'a [String], to: &'a [String]) -> impl Iterator<Item = (&'a [String], &'a [String])> {
    let shared = from.iter().rev().zip(to.iter().rev()).take_while(|(old, new)| old == new).count();
    let cuts = (0..=shared.min(from.len().min(to.len()) - 1)).rev();
    // With no key at either end, a block moves all instances: that is the next wider spelling.
    let is_distinct = |(from, to): &(&[String], &[String])| [from, to].iter().any(|end| !end[end.len() - 1].is_empty());
    cuts.map(|cut| (&from[..from.len() - cut], &to[..to.len() - cut])).filter(is_distinct)
}

/// The two ends of a `moved` block.
type Spelling<'a> = (&'a [String], &'a [String]);

pub fn propose(rounds: &Rounds<'_>, fixes: &mut Fixes) {
    let config = fixes.config;
    let renames: Vec<_> = rounds.renames.iter().map(|(from, to)| (from, pieces(from), pieces(to))).collect();
    let managed = rounds.first.prior_state.instances().filter(|(addr, ..)| addr.mode() == Mode::Managed);
    let stored: Vec<_> = managed.map(|(addr, ..)| pieces(&addr)).collect();
    let objects = tally(stored.iter().flat_map(|addr| (1..=addr.len()).map(|length| &addr[..length])));
    let support = tally(renames.iter().flat_map(|(_, from, to)| spellings(from, to)));
    let (modules, history) = (declared_modules(rounds.last), History::of(config, ROOT_MODULE));
    let mut chosen = BTreeMap::new();
    for (addr, from, to) in &renames {
        let fits = |spelling: &Spelling| {
            objects.get(spelling.0) == support.get(spelling)
                && !objects.contains_key(spelling.1)
                && !is_declared(addr, spelling.0.len(), config, &modules)
                && history.allows(&text(spelling.0), &text(spelling.1))
        };
        if let Some(spelling) = spellings(from, to).find(fits) {
            chosen.insert(spelling, *addr);
            continue;
        }
        let detail = format!(
            "A block from {} to {} would clash with what the configuration declares or moves already. Use \"state mv\" \
             for it.",
            text(from),
            text(to)
        );
        fixes.warn("A rename cannot be written as a moved block".into(), detail);
        fixes.proposal.destroyed.push(format!("{addr} (renamed, but no block can say so)"));
    }
    for (module, from, to) in placed(config, &chosen) {
        fixes.add(module, format!("moved {{\nfrom = {from}\nto = {to}\n}}\n"));
    }
}

/// Each block once, with its module. A rename inside a local module goes there, so that it holds for every caller,
/// unless two instances of that module disagree on it.
fn placed(config: &Config, chosen: &BTreeMap<Spelling<'_>, &ResourceInstance>) -> BTreeSet<(ModuleId, String, String)> {
    let mut first_with_dir = HashMap::default();
    let mut inside = |(spelling, addr): (&Spelling, &&ResourceInstance)| {
        let (module, from, to) = within_module(config, addr, *spelling)?;
        Some((*first_with_dir.entry(&config.modules[module].dir).or_insert(module), from, to))
    };
    let inner: Vec<_> = chosen.iter().map(&mut inside).collect();
    let distinct: BTreeSet<_> = inner.iter().flatten().collect();
    let ends = tally(distinct.iter().flat_map(|(module, from, to)| [(*module, from), (*module, to)]));
    let mut histories = HashMap::default();
    let mut is_sound = |(module, from, to): &&(ModuleId, String, String)| {
        let history = histories.entry(*module).or_insert_with(|| History::of(config, *module));
        ends[&(*module, from)] == 1 && ends[&(*module, to)] == 1 && history.allows(from, to)
    };
    let place = |((from, to), inner): (&Spelling, &Option<_>)| {
        inner.as_ref().filter(&mut is_sound).cloned().unwrap_or_else(|| (ROOT_MODULE, text(from), text(to)))
    };
    chosen.keys().zip(&inner).map(place).collect()
}

/// The innermost local module around both ends, and the ends from there. Keys differ from caller to caller, so the
/// only one that they may have is the `[0]` of a block that is switched on by its `count`.
fn within_module(
    config: &Config,
    addr: &ResourceInstance,
    (from, to): Spelling<'_>,
) -> Option<(ModuleId, String, String)> {
    let shared = from.iter().zip(to).take_while(|(old, new)| old == new).count();
    let depth = (shared.min(from.len().min(to.len()) - 1) / 2).min(addr.module().steps().len());
    let module = config.find(&addr.module().prefix(depth).path()).filter(|&id| id != ROOT_MODULE)?;
    let (from, to) = (&from[2 * depth..], &to[2 * depth..]);
    let declared = &config.modules[module].module;
    let is_gone = match addr.module().steps().get(depth) {
        Some((call, _)) => !declared.module_calls.contains_key(call),
        None => !declared.resources.contains_key(&addr.resource.resource),
    };
    let has_own_keys = from.iter().chain(to).any(|piece| piece.starts_with('[') && piece != "[0]");
    (is_gone && !has_own_keys && config.package_of(module).is_none()).then(|| (module, text(from), text(to)))
}

fn tally<T: Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::default();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

fn declared_modules(plan: &Plan) -> Modules {
    let mut modules: Vec<(usize, Vec<_>)> = Vec::new();
    for frame in &plan.steps.frames {
        let outer = frame.parent.and_then(|parent| modules.get(parent as usize));
        let keys = outer.map(|(_, keys)| keys.iter().chain([&frame.key]).cloned().collect());
        modules.push((frame.module as usize, keys.unwrap_or_default()));
    }
    modules.into_iter().collect()
}

/// Whether the configuration still has what the first `length` pieces of a removed instance's address name.
fn is_declared(addr: &ResourceInstance, length: usize, config: &Config, modules: &Modules) -> bool {
    let steps = addr.module().steps();
    let Some(around) = steps.get(..length / 2) else { return false };
    let keys = around.iter().map(|(_, key)| key.clone()).collect();
    let module = config.find(&ModuleInstance::from_iter(around.iter().cloned()).path());
    let Some(module) = module.filter(|&module| modules.contains(&(module, keys))) else { return false };
    let module = &config.modules[module].module;
    match steps.get(length / 2) {
        _ if length.is_multiple_of(2) => true,
        Some((call, _)) => module.module_calls.contains_key(call),
        None => module.resources.contains_key(&addr.resource.resource),
    }
}

/// The ends of one module's `moved` blocks.
struct History {
    sources: HashSet<String>,
    destinations: HashSet<String>,
}

impl History {
    fn of(config: &Config, module: ModuleId) -> Self {
        let text = |end: &MoveEndpoint| match &end.resource {
            Some((resource, key)) => resource.absolute(&end.module).instance(key.clone()).to_string(),
            None => end.module.to_string(),
        };
        let (sources, destinations) =
            config.modules[module].module.moved.iter().map(|block| (text(&block.from), text(&block.to))).unzip();
        Self { sources, destinations }
    }

    /// An address has one source and one destination, and what is moved away is not moved to.
    fn allows(&self, from: &str, to: &str) -> bool {
        !self.sources.contains(from) && !self.sources.contains(to) && !self.destinations.contains(to)
    }
}
