//! What became of each change, for the end of an apply that failed or was interrupted.

use std::collections::BTreeMap;

use foldhash::HashSet;
use orogen_addr::ResourceInstance;
use orogen_plan::{Action, Event, Observer, Plan, Step, StepId};
use serde_json::json;

use crate::plan::subject;
use crate::style::{BOLD, RED, Style, put};

/// Of the changes that are done or were not started, so many are named.
const MAX_NAMED: usize = 20;

/// The most pressing first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    NotReplaced,
    Failed,
    OldRemains,
    NotStarted,
    Done,
}

impl Fate {
    /// For people, and for programs.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::NotReplaced => ("Destroyed, and not replaced", "destroyed_not_replaced"),
            Self::Failed => ("Failed", "failed"),
            Self::OldRemains => ("Replaced, but the old object remains", "old_object_remains"),
            Self::NotStarted => ("Not started", "not_started"),
            Self::Done => ("Done", "done"),
        }
    }
}

/// Follows the apply of one plan.
pub struct Account<'p> {
    plan: &'p Plan,
    /// For each step that has ended, whether it succeeded.
    ends: Vec<Option<bool>>,
    /// The instances whose operations are under way, or have failed.
    begun: HashSet<ResourceInstance>,
    is_stopping: bool,
}

impl<'p> Account<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        Self { plan, ends: vec![None; plan.steps.steps.len()], begun: HashSet::default(), is_stopping: false }
    }

    fn ended(&mut self, id: StepId, failed: bool) {
        // A step that an interrupt stops before its call has done nothing.
        if let (true, true, Some(Step::Put(change, _) | Step::Delete(change))) =
            (failed, self.is_stopping, self.plan.steps.steps.get(id as usize))
            && self.plan.changes.get(*change as usize).is_some_and(|change| !self.begun.contains(&change.addr))
        {
            return;
        }
        if let Some(end) = self.ends.get_mut(id as usize) {
            *end = Some(!failed);
        }
    }

    pub fn fates(&self) -> Fates {
        if self.ends.iter().all(|end| *end == Some(true)) {
            return Fates::default();
        }
        // For each change: how its put ended, and how its removal did. One that it lacks stays absent.
        let mut halves = BTreeMap::<usize, [Option<Option<bool>>; 2]>::new();
        let mut fates = BTreeMap::<Fate, Vec<String>>::new();
        for (step, end) in self.plan.steps.steps.iter().zip(&self.ends) {
            match *step {
                Step::Put(id, _) => halves.entry(id as usize).or_default()[0] = Some(*end),
                Step::Delete(id) | Step::Forget(id) => halves.entry(id as usize).or_default()[1] = Some(*end),
                Step::Invoke(index) => {
                    let addr = self.plan.invocations.get(index as usize).map(|invocation| invocation.addr.clone());
                    fates.entry(fate_of(&[*end])).or_default().extend(addr);
                }
                _ => {}
            }
        }
        for (id, [put, removal]) in halves {
            let Some(change) = self.plan.changes.get(id).filter(|change| change.is_shown()) else { continue };
            let (fate, note) = match (change.action, put.flatten(), removal.flatten()) {
                (Action::DeleteThenCreate, None, Some(true)) => (Fate::NotReplaced, ""),
                (Action::DeleteThenCreate, Some(false), Some(true)) => (Fate::NotReplaced, " (its creation failed)"),
                (Action::CreateThenDelete, Some(true), None | Some(false)) => (Fate::OldRemains, ""),
                _ => (fate_of(&Vec::from_iter(put.into_iter().chain(removal))), ""),
            };
            fates.entry(fate).or_default().push(format!("{}{note}", subject(change)));
        }
        Fates(fates)
    }
}

/// The addresses of the changes, by what became of them. Empty if every step of the apply succeeded.
#[derive(Default)]
pub struct Fates(BTreeMap<Fate, Vec<String>>);

impl Fates {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn text(&self, root: &str, style: &Style) -> String {
        let place = if root.is_empty() { String::new() } else { format!(" in {}", crate::escape::inert(root)) };
        let mut out = format!("\n{}\n", style.paint(BOLD, format_args!("The apply{place} did not complete.")));
        for (&fate, addresses) in &self.0 {
            let ink = if fate <= Fate::Failed { RED.bold() } else { BOLD };
            put!(out, "\n{}\n", style.paint(ink, format_args!("{}: {}", fate.names().0, addresses.len())));
            let named = if fate < Fate::NotStarted { addresses.len() } else { addresses.len().min(MAX_NAMED) };
            addresses[..named].iter().for_each(|address| put!(out, "  {address}\n"));
            if named < addresses.len() {
                put!(out, "  and {} more\n", addresses.len() - named);
            }
        }
        out
    }

    /// The members of a message in the JSON stream.
    pub fn json(&self) -> serde_json::Value {
        let address = |text: &String| text.trim_end_matches(" (its creation failed)").to_owned();
        let lists = self.0.iter().map(|(fate, all)| (fate.names().1, all.iter().map(address).collect()));
        json!({ "account": lists.collect::<BTreeMap<_, Vec<_>>>() })
    }
}

fn fate_of(ends: &[Option<bool>]) -> Fate {
    if ends.contains(&Some(false)) {
        Fate::Failed
    } else if ends.contains(&None) {
        Fate::NotStarted
    } else {
        Fate::Done
    }
}

impl Observer for Account<'_> {
    fn event(&mut self, event: Event<'_>) {
        match event {
            Event::ApplyStart { addr, .. } => _ = self.begun.insert(addr.clone()),
            Event::ApplyComplete { addr, .. } => _ = self.begun.remove(addr),
            Event::StepEnd { step, failed } => self.ended(step, failed),
            Event::Stopping => self.is_stopping = true,
            _ => {}
        }
    }
}
