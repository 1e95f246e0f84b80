//! The results of conditions, as the plan and the state record them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use orogen_state::{CheckKind, CheckObject, CheckResults, CheckStatus};

use crate::program::{Kind, NodeId, Program};

/// The blocks that have conditions.
pub struct Checks(BTreeMap<NodeId, Block>);

struct Block {
    kind: CheckKind,
    addr: String,
    conditions: usize,
    /// `None` until the block's instances are known.
    objects: Option<BTreeMap<String, Tally>>,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    errored: bool,
    failed: bool,
    /// During apply: the plan could not decide it.
    was_open: bool,
    failures: Vec<String>,
}

impl Checks {
    pub fn new(program: &Program<'_>) -> Self {
        let block = |id| {
            let (kind, conditions) = match program.node(id).kind {
                Kind::Resource(block) => (CheckKind::Resource, block.preconditions.len() + block.postconditions.len()),
                Kind::Output(block) => (CheckKind::Output, block.preconditions.len()),
                Kind::Variable(block) => (CheckKind::Variable, block.validations.len()),
                Kind::Check(block) => (CheckKind::Check, block.asserts.len()),
                _ => return None,
            };
            (conditions > 0).then(|| (id, Block { kind, addr: program.name(id), conditions, objects: None }))
        };
        Self(program.ids().filter_map(block).collect())
    }

    pub fn covers(&self, node: NodeId) -> bool {
        self.0.contains_key(&node)
    }

    /// Whether some object of the block has conditions that have not been decided.
    pub fn is_undecided(&self, node: NodeId) -> bool {
        self.0.get(&node).is_some_and(|block| block.results().status == CheckStatus::Unknown)
    }

    /// Whether the plan left the conditions of an object for apply to decide.
    pub fn was_left_open(&self, node: NodeId, object: impl FnOnce() -> String) -> bool {
        self.0
            .get(&node)
            .and_then(|block| block.objects.as_ref())
            .is_some_and(|objects| objects.get(&object()).is_some_and(|tally| tally.was_open))
    }

    /// Says that a block has these objects, among others that may be declared later.
    pub fn declare(&mut self, node: NodeId, objects: impl IntoIterator<Item = String>) {
        if let Some(block) = self.0.get_mut(&node) {
            let known = block.objects.get_or_insert_default();
            objects.into_iter().for_each(|object| _ = known.entry(object).or_default());
        }
    }

    /// Declares the objects that a plan found, with no results yet.
    pub fn expect(&mut self, planned: &[CheckResults]) {
        let by_addr: HashMap<&str, &CheckResults> =
            planned.iter().map(|results| (results.config_addr.as_str(), results)).collect();
        for block in self.0.values_mut() {
            let Some(results) = by_addr.get(block.addr.as_str()) else { continue };
            if !results.objects.is_empty() || results.status == CheckStatus::Pass {
                let tally = |status| Tally { was_open: status == CheckStatus::Unknown, ..Tally::default() };
                block.objects =
                    Some(results.objects.iter().map(|object| (object.addr.clone(), tally(object.status))).collect());
            }
        }
    }

    pub fn record(&mut self, node: NodeId, object: String, status: CheckStatus, failure: Option<String>) {
        let Some(block) = self.0.get_mut(&node) else { return };
        let tally = block.objects.get_or_insert_default().entry(object).or_default();
        tally.passed += usize::from(status == CheckStatus::Pass);
        tally.errored |= status == CheckStatus::Error;
        tally.failed |= status == CheckStatus::Fail;
        tally.failures.extend(failure);
    }

    pub fn results(&self) -> Vec<CheckResults> {
        let mut results: Vec<_> = self.0.values().map(Block::results).collect();
        results.sort_by(|a, b| a.config_addr.cmp(&b.config_addr));
        results
    }
}

impl Block {
    fn results(&self) -> CheckResults {
        let object = |(addr, tally): (&String, &Tally)| {
            let status = match tally {
                Tally { errored: true, .. } => CheckStatus::Error,
                Tally { failed: true, .. } => CheckStatus::Fail,
                _ if tally.passed < self.conditions => CheckStatus::Unknown,
                _ => CheckStatus::Pass,
            };
            CheckObject { addr: addr.clone(), status, failures: tally.failures.clone() }
        };
        let objects: Vec<_> = self.objects.iter().flatten().map(object).collect();
        let worst = [CheckStatus::Error, CheckStatus::Fail, CheckStatus::Unknown]
            .into_iter()
            .find(|&status| objects.iter().any(|object| object.status == status));
        let status = if self.objects.is_none() { CheckStatus::Unknown } else { worst.unwrap_or(CheckStatus::Pass) };
        CheckResults { kind: self.kind, config_addr: self.addr.clone(), status, objects }
    }
}
