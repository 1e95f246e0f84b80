//! The `# why:` and `# hint:` notes, for changes that their own diff does not explain.

use std::cmp::Reverse;
use std::fmt;

use foldhash::HashMap;
use orogen_addr::ResourceInstance;
use orogen_plan::{Action, Cause, Change, Hint, Link, LinkId, LinkKind, Plan};

use super::actions::participle;
use super::pending::shell_word;
use crate::escape::inert;
use crate::style::Style;

const DRIFTED: &str = "was changed outside the configuration";

pub(super) struct Notes<'a> {
    plan: &'a Plan,
    /// For each link followed so far, where it leads.
    origins: HashMap<LinkId, Option<&'a Link>>,
    hints: HashMap<&'a ResourceInstance, &'a Hint>,
}

/// What a link reads of another root in the same run.
pub(crate) struct UpstreamOutput<'a> {
    pub root: &'a str,
    /// `None` if it reads them all.
    pub name: Option<&'a str>,
}

impl<'a> UpstreamOutput<'a> {
    pub fn of(plan: &'a Plan, link: &'a Link) -> Option<Self> {
        let addr = match &link.kind {
            LinkKind::Change(addr) => addr,
            LinkKind::Upstream { root, output } => return Some(Self { root, name: output.as_deref() }),
            _ => return None,
        };
        let root = plan.changes_of(addr).first()?.upstream()?;
        let rest = link.subject.rsplit_once(".outputs").map_or("", |(_, rest)| rest);
        let name = rest.strip_prefix('.').or_else(|| rest.strip_prefix("[\""));
        Some(Self { root, name: name.and_then(|name| name.split(['.', '[', '"']).next()) })
    }
}

impl fmt::Display for UpstreamOutput<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:output.{}", self.root, self.name.unwrap_or("*"))
    }
}

impl<'a> Notes<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let hints = plan.hints.iter().map(|hint| (hint.subject(), hint)).collect();
        Self { plan, origins: HashMap::default(), hints }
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
        let says_drift = main.as_ref().is_some_and(|main| main.ends_with(DRIFTED));
        let undoing =
            (!says_drift && self.undoes_drift(change)).then(|| "this undoes a change made outside".to_owned());
        main.into_iter().chain(undoing).chain(order).reduce(|first, second| format!("{first}; {second}"))
    }

    fn undoes_drift(&self, change: &Change) -> bool {
        self.plan.outside_change_of(change).is_some_and(|outside| !outside.undone.is_empty())
    }

    /// What a view with one line for each change must not leave out.
    pub fn alerts(&self, change: &Change) -> Vec<String> {
        let mut alerts = Vec::new();
        if self.undoes_drift(change) {
            alerts.push("undoes a change made outside".into());
        }
        if change.causes.iter().any(|cause| matches!(cause, Cause::Vanished)) {
            alerts.push("it has vanished".into());
        }
        match self.hints.get(&change.addr) {
            _ if change.deposed.is_some() => {}
            Some(Hint::Rename { to, .. }) => alerts.push(format!("looks like a rename to {to}")),
            Some(Hint::Transfer { to_root, to, .. }) => {
                alerts.push(format!("looks like a move to {}:{to}", inert(to_root)))
            }
            None => {}
        }
        alerts
    }

    fn clause(&mut self, cause: &Cause) -> Option<String> {
        match cause {
            Cause::Argument { name, from, .. } => {
                let origin = self.origin(from)?;
                if let Some(output) = UpstreamOutput::of(self.plan, origin) {
                    return Some(format!("{name} comes from {}, which changes", inert(&output.to_string())));
                }
                match &origin.kind {
                    LinkKind::Change(addr) => Some(format!("{name} comes from {}", self.fate(addr))),
                    LinkKind::Refreshed(addr) => {
                        Some(format!("{name} comes from {addr}, which changed since the last run"))
                    }
                    LinkKind::Volatile => {
                        Some(format!("{name} comes from {}, which is new in every run", origin.subject))
                    }
                    LinkKind::Value | LinkKind::Input { .. } | LinkKind::Upstream { .. } => None,
                }
            }
            Cause::Drift { name, .. } => Some(format!("{name} {DRIFTED}")),
            Cause::Vanished => Some("the object no longer exists".into()),
            Cause::TriggeredBy { addr, .. } => Some(format!("triggered by {}", self.fate(addr))),
            Cause::WaitsFor { addr } => Some(match self.plan.changes_of(addr).first().and_then(Change::upstream) {
                Some(root) => format!("waits for the root {}, whose changing outputs feed it", inert(root)),
                None => format!("waits for {}", self.fate(addr)),
            }),
            Cause::WaitsForRoot { root } => {
                Some(format!("waits for the root {}, in which objects change", inert(root)))
            }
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
        let hint = self.hints.get(&change.addr)?;
        Some(match hint {
            Hint::Rename { to, .. } => {
                format!("looks like a rename to {to}; `{} fix` writes the moved block", style.program)
            }
            Hint::Transfer { to_root, to, .. } => {
                format!(
                    "looks like a move to {}:{to}; `{}` keeps the object",
                    inert(to_root),
                    move_command(hint, style)?
                )
            }
        })
    }
}

/// The command that follows a hint of a move to another root.
pub fn move_command(hint: &Hint, style: &Style) -> Option<String> {
    let Hint::Transfer { from_root, from, to_root, to } = hint else { return None };
    let word = |root: &str, addr| shell_word(&format!("{}:{addr}", inert(root)));
    Some(format!("{} state mv {} {}", style.program, word(from_root, from), word(to_root, to)))
}
