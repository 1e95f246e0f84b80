//! The `# why:` and `# hint:` notes, for changes that their own diff does not explain.

use std::cmp::Reverse;

use foldhash::HashMap;
use orogen_addr::ResourceInstance;
use orogen_plan::{Action, Cause, Change, Hint, Link, LinkId, LinkKind, Plan};

use super::actions::participle;
use crate::style::Style;

pub(super) struct Notes<'a> {
    plan: &'a Plan,
    /// For each link followed so far, where it leads.
    origins: HashMap<LinkId, Option<&'a Link>>,
    renames: HashMap<&'a ResourceInstance, &'a ResourceInstance>,
}

impl<'a> Notes<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let renames = plan.hints.iter().map(|Hint::Rename { from, to }| (from, to)).collect();
        Self { plan, origins: HashMap::default(), renames }
    }

    /// One line on why a change is planned, if the reason lies elsewhere.
    pub fn why(&mut self, change: &Change) -> Option<String> {
        let mut causes: Vec<&Cause> = change.causes.iter().filter(|cause| cause.decides(change.action)).collect();
        causes.sort_by_key(|cause| Reverse(matches!(cause, Cause::Argument { .. })));
        let main = causes.iter().find_map(|cause| self.clause(cause));
        let order = causes.iter().find_map(|cause| match cause {
            Cause::ForcedOrder { by, .. } => {
                Some(format!("create_before_destroy is forced by {by}, which depends on it"))
            }
            _ => None,
        });
        main.into_iter().chain(order).reduce(|main, order| format!("{main}; {order}"))
    }

    fn clause(&mut self, cause: &Cause) -> Option<String> {
        match cause {
            Cause::Argument { name, from, .. } => {
                let origin = self.origin(from)?;
                match &origin.kind {
                    LinkKind::Change(addr) => Some(format!("{name} comes from {}", self.fate(addr))),
                    LinkKind::Refreshed(addr) => {
                        Some(format!("{name} comes from {addr}, which changed since the last run"))
                    }
                    LinkKind::Volatile => {
                        Some(format!("{name} comes from {}, which is new in every run", origin.subject))
                    }
                    LinkKind::Value | LinkKind::Input { .. } => None,
                }
            }
            Cause::Drift { name, .. } => Some(format!("{name} was changed outside the configuration")),
            Cause::Vanished => Some("the object no longer exists".into()),
            Cause::TriggeredBy { addr, .. } => Some(format!("triggered by {}", self.fate(addr))),
            Cause::WaitsFor { addr } => Some(format!("waits for {}", self.fate(addr))),
            _ => None,
        }
    }

    /// An address, and what the plan does to it.
    fn fate(&self, addr: &ResourceInstance) -> String {
        match self.plan.changes_of(addr).iter().find(|change| change.action != Action::NoOp) {
            Some(change) => format!("{addr}, which is {}", participle(change.action)),
            None => addr.to_string(),
        }
    }

    /// The link at which values that are only passed on begin. Another object is preferred to a variable.
    pub fn origin(&mut self, links: &[LinkId]) -> Option<&'a Link> {
        let origins = links.iter().filter_map(|&id| self.follow(id));
        origins.min_by_key(|origin| matches!(origin.kind, LinkKind::Input { .. }))
    }

    fn follow(&mut self, id: LinkId) -> Option<&'a Link> {
        let link = self.plan.links.get(id as usize)?;
        if !matches!(link.kind, LinkKind::Value) {
            return Some(link);
        }
        if let Some(known) = self.origins.get(&id) {
            return *known;
        }
        let origin = self.origin(&link.from);
        self.origins.insert(id, origin);
        origin
    }

    pub fn hint(&self, change: &Change, style: &Style) -> Option<String> {
        if change.deposed.is_some() {
            return None;
        }
        let to = self.renames.get(&change.addr)?;
        Some(format!("looks like a rename to {to}; `{} fix` writes the moved block", style.program))
    }
}
