//! Whether two plans make the same changes.

use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::{DeposedKey, ResourceInstance};
use orogen_value::Value;

use crate::{Action, Change, Invocation, OutputChange, Plan, PlanMode};

/// Digests of what a plan cannot show, by its name: how each unknown or write-only argument is worked out, what each
/// provisioner is given, and the configuration of each provider.
pub type Recipes = BTreeMap<String, u64>;

/// One way in which a new plan departs from an approved one. `None` is for the plan that has no such change.
pub enum Mismatch<'p> {
    Mode,
    Object {
        approved: Option<&'p Change>,
        new: Option<&'p Change>,
    },
    Output {
        approved: Option<&'p OutputChange>,
        new: Option<&'p OutputChange>,
    },
    /// The address of an action.
    Invocation(&'p str),
    /// The name of a recipe, where the changes look the same.
    Recipe(String),
}

/// The two plans of one root, and how they differ.
pub struct Comparison<'p> {
    /// Empty for the root of a command that runs on one.
    pub root: &'p str,
    pub approved: &'p Plan,
    pub new: &'p Plan,
    pub mismatches: Vec<Mismatch<'p>>,
}

impl<'p> Comparison<'p> {
    pub fn new(approved: &'p Plan, new: &'p Plan) -> Self {
        Self { root: "", approved, new, mismatches: mismatches(approved, new) }
    }

    /// For a root that only one of the two runs has.
    pub fn one_sided(root: &'p str, approved: Option<&'p Plan>, new: Option<&'p Plan>) -> Self {
        static EMPTY: std::sync::LazyLock<Plan> = std::sync::LazyLock::new(Plan::default);
        let mut comparison = Self::new(approved.unwrap_or(&EMPTY), new.unwrap_or(&EMPTY));
        comparison.mismatches.retain(|mismatch| !matches!(mismatch, Mismatch::Mode));
        Self { root, ..comparison }
    }
}

fn mismatches<'p>(approved: &'p Plan, new: &'p Plan) -> Vec<Mismatch<'p>> {
    let mut found = Vec::new();
    if approved.mode != new.mode {
        found.push(Mismatch::Mode);
    }
    let objects = unequal(objects(approved), objects(new), is_same_change);
    found.extend(objects.map(|(_, approved, new)| Mismatch::Object { approved, new }));
    let outputs = unequal(outputs(approved), outputs(new), is_same_output);
    found.extend(outputs.map(|(_, approved, new)| Mismatch::Output { approved, new }));
    let runs = unequal(invocations(approved), invocations(new), |a, b| is_same(&a.config, &b.config));
    found.extend(runs.map(|((addr, _), ..)| Mismatch::Invocation(addr)));
    if found.is_empty() {
        let names: BTreeSet<_> = approved.recipes.keys().chain(new.recipes.keys()).collect();
        let edited = names.into_iter().filter(|name| approved.recipes.get(*name) != new.recipes.get(*name));
        found.extend(edited.map(|name| Mismatch::Recipe(name.clone())));
    }
    found
}

fn unequal<'p, K: Ord + Clone, T>(
    first: BTreeMap<K, &'p T>,
    second: BTreeMap<K, &'p T>,
    is_same: impl Fn(&T, &T) -> bool,
) -> impl Iterator<Item = (K, Option<&'p T>, Option<&'p T>)> {
    let keys: BTreeSet<K> = first.keys().chain(second.keys()).cloned().collect();
    keys.into_iter().filter_map(move |key| match (first.get(&key).copied(), second.get(&key).copied()) {
        (Some(first), Some(second)) if is_same(first, second) => None,
        (first, second) => Some((key, first, second)),
    })
}

/// What a refresh-only plan does is to record its drift.
fn objects(plan: &Plan) -> BTreeMap<(&ResourceInstance, Option<DeposedKey>), &Change> {
    let changes = if plan.mode == PlanMode::RefreshOnly { &plan.drift } else { &plan.changes };
    changes.iter().filter(|change| change.is_shown()).map(|change| ((&change.addr, change.deposed), change)).collect()
}

fn outputs(plan: &Plan) -> BTreeMap<&str, &OutputChange> {
    let changing = plan.outputs.iter().filter(|output| output.action != Action::NoOp);
    changing.map(|output| (output.name.as_str(), output)).collect()
}

fn invocations(plan: &Plan) -> BTreeMap<(&str, String), &Invocation> {
    fn key(invocation: &Invocation) -> (&str, String) {
        (&invocation.addr, format!("{:?}", invocation.trigger))
    }
    plan.invocations.iter().map(|invocation| (key(invocation), invocation)).collect()
}

fn is_same_change(a: &Change, b: &Change) -> bool {
    (a.action, &a.moved_from, &a.provider, &a.provider_key) == (b.action, &b.moved_from, &b.provider, &b.provider_key)
        && a.importing.is_some() == b.importing.is_some()
        && is_same(&a.before, &b.before)
        && is_same(&a.after, &b.after)
}

fn is_same_output(a: &OutputChange, b: &OutputChange) -> bool {
    (a.action, a.after_sensitive) == (b.action, b.after_sensitive) && is_same(&a.after, &b.after)
}

/// Two unknowns are the same here. The recipes tell them apart.
fn is_same(a: &Value, b: &Value) -> bool {
    a.unmarked_deep() == b.unmarked_deep()
}
