//! The chains of causes that `why` prints, from a change back to what set it off.

use std::io::{self, Write};

use foldhash::HashSet;
use orogen_addr::{ResourceInstance, Target};
use orogen_config::Config;
use orogen_plan::{Action, Cause, Change, Link, LinkId, LinkKind, OutputChange, Place, Plan, Plans, Reason};

use super::actions::participle;
use super::why::UpstreamOutput;
use crate::escape::inert;
use crate::json::{Json, cause_kind};
use crate::style::{BOLD, DIM, Style, put};

/// Deeper branches are not indented further, so the text stays linear in the size of the plan.
const MAX_INDENT: usize = 16;

/// Why a plan changes the instances at an address.
pub struct Explanation {
    address: String,
    /// Each after its parent.
    steps: Vec<Step>,
}

struct Step {
    parent: Option<usize>,
    kind: &'static str,
    subject: String,
    /// What follows the subject.
    remark: String,
    place: Option<Place>,
    /// Nothing shows that it changed, and nothing else explains its parent.
    is_candidate: bool,
    depth: usize,
    has_siblings: bool,
}

/// Something that is yet to become a step.
#[derive(Clone, Copy)]
enum Item<'a> {
    Change(&'a Change),
    Cause(&'a Change, &'a Cause),
    Link(LinkId),
    /// Of the root at this position.
    Output(usize, &'a OutputChange),
}

struct Builder<'a> {
    plans: &'a Plans<'a>,
    configs: &'a [&'a Config],
    /// The position of the root that the item in hand belongs to, and its plan.
    position: usize,
    plan: &'a Plan,
    seen_links: HashSet<(usize, LinkId)>,
    seen_outputs: HashSet<*const OutputChange>,
    seen_causes: HashSet<*const Cause>,
}

impl Explanation {
    /// For an address in the root at `position`. `configs` has the configuration of each root.
    /// `None` if its plan knows nothing at that address.
    pub fn new(plans: &Plans, configs: &[&Config], position: usize, target: &Target) -> Option<Self> {
        let root = plans.roots.get(position)?;
        let (plan, (seen_links, seen_outputs, seen_causes)) = (root.plan, Default::default());
        let mut builder = Builder { plans, configs, position, plan, seen_links, seen_outputs, seen_causes };
        let is_named = |change: &&Change| {
            [&change.addr].into_iter().chain(&change.moved_from).any(|addr| target.contains_instance(addr))
        };
        let changes = plan.changes.iter().filter(is_named).filter(|change| change.action != Action::NoOp);
        let mut stack: Vec<(Item<'_>, usize, Option<usize>, bool)> =
            changes.rev().map(|c| (Item::Change(c), position, None, false)).collect();
        let mut steps: Vec<Step> = Vec::new();
        while let Some((item, position, parent, has_siblings)) = stack.pop() {
            builder.enter(if let Item::Output(upstream, _) = item { upstream } else { position });
            let Some((step, next)) = builder.visit(item) else { continue };
            let below = |parent: &Step| parent.depth + usize::from(parent.has_siblings || parent.parent.is_none());
            let depth = parent.map_or(0, |parent| below(&steps[parent]));
            stack.extend(next.iter().rev().map(|&item| (item, builder.position, Some(steps.len()), next.len() > 1)));
            steps.push(Step { parent, depth, has_siblings, ..step });
        }
        let overlaps = |addr: &orogen_plan::DeferredAddr| {
            addr.target().is_some_and(|other: Target| match (other.resource(), target.resource()) {
                (Some(resource), _) => target.may_touch(&resource.config()),
                (None, Some(resource)) => other.may_touch(&resource.config()),
                (None, None) => other.contains_module(target.module()) || target.contains_module(other.module()),
            })
        };
        for deferred in plan.deferred.iter().filter(|deferred| overlaps(&deferred.addr)) {
            steps.push(step(
                "deferred",
                root.qualify(&deferred.addr),
                format!("is deferred: {}", deferred.reason),
                &deferred.place,
            ));
        }
        let is_known = !steps.is_empty()
            || plan.changes.iter().any(|change| is_named(&change))
            || plan.prior_state.instances().any(|(addr, ..)| target.contains_instance(&addr));
        is_known.then(|| Self { address: root.qualify(target), steps })
    }

    pub fn text(&self, style: &Style) -> String {
        if self.steps.is_empty() {
            return format!("The plan has no change for {}.\n", self.address);
        }
        let mut out = String::new();
        for (index, step) in self.steps.iter().enumerate() {
            let gap = if step.parent.is_none() && index > 0 { "\n" } else { "" };
            let bullet = if step.has_siblings { "- " } else { "" };
            let lead =
                if matches!(step.kind, "value" | "input" | "change" | "refreshed" | "output") { "from " } else { "" };
            put!(out, "{gap}{}{bullet}{lead}", "  ".repeat(step.depth.min(MAX_INDENT)));
            put!(out, "{}", style.paint(BOLD, inert(&step.subject)));
            let space = if step.remark.is_empty() || step.remark.starts_with([',', ':']) { "" } else { " " };
            put!(out, "{space}{}{}", inert(&step.remark), if step.is_candidate { " (?)" } else { "" });
            if let Some(place) = &step.place {
                put!(out, "  {}", style.paint(DIM, inert(&place.to_string())));
            }
            out.push('\n');
        }
        if self.steps.iter().any(|step| step.is_candidate) {
            let note = "(?) marks a possible root. No object behind it changes, and earlier values are not kept: one \
                        of these is new, or an expression on the way to it was edited.";
            style.paragraph(&mut out, note);
        }
        out
    }

    pub fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        Json::document(out, |json, _| {
            json.key("format_version").string("1.0");
            json.key("address").string(&self.address);
            json.key("steps").list(&self.steps, |json, step| {
                json.object(|json| {
                    step.parent.into_iter().for_each(|parent| json.key("parent").raw(parent));
                    json.key("kind").string(step.kind);
                    json.key("subject").string(&step.subject);
                    json.text_if_any("remark", step.remark.trim_start_matches([',', ':', ' ']));
                    json.flag("candidate", step.is_candidate);
                    json.place(step.place.as_ref());
                });
            });
            Ok(())
        })
    }
}

fn step(kind: &'static str, subject: impl ToString, remark: impl Into<String>, place: &Option<Place>) -> Step {
    let (subject, remark, place) = (subject.to_string(), remark.into(), place.clone());
    Step { parent: None, kind, subject, remark, place, is_candidate: false, depth: 0, has_siblings: false }
}

impl<'a> Builder<'a> {
    fn enter(&mut self, position: usize) {
        (self.position, self.plan) = (position, self.plans.roots[position].plan);
    }

    fn qualify(&self, subject: impl std::fmt::Display) -> String {
        self.plans.roots[self.position].qualify(subject)
    }

    /// The step for an item, and what explains it in turn. What has been explained once is not explained again.
    fn visit(&mut self, item: Item<'a>) -> Option<(Step, Vec<Item<'a>>)> {
        let (is_new, (mut step, mut next)) = match item {
            Item::Change(change) => {
                let deposed = change.deposed.map(|key| format!(" (deposed object {key})")).unwrap_or_default();
                let (subject, fate) = (
                    self.qualify(format_args!("{}{deposed}", change.addr)),
                    format!("is {}", participle(change.action)),
                );
                let mut causes: Vec<_> = change.causes.iter().collect();
                causes.sort_by_key(|cause| !cause.decides(change.action));
                let next = causes.into_iter().map(|cause| Item::Cause(change, cause)).collect();
                (true, (step("planned", subject, fate, &self.declaration(&change.addr)), next))
            }
            Item::Cause(change, cause) => (self.seen_causes.insert(cause), self.cause(change, cause)),
            Item::Link(id) => {
                (self.seen_links.insert((self.position, id)), self.link(self.plan.links.get(id as usize)?))
            }
            Item::Output(_, output) => (self.seen_outputs.insert(output), self.output(output)),
        };
        if !is_new && !next.is_empty() {
            step.remark.push_str(", as above");
            next.clear();
        }
        Some((step, next))
    }

    fn cause(&self, change: &'a Change, cause: &'a Cause) -> (Step, Vec<Item<'a>>) {
        let links = |from: &[LinkId]| from.iter().copied().map(Item::Link).collect();
        let forces = if cause.forces_replacement() { ", which forces replacement" } else { "" };
        let block = || self.declaration(&change.addr);
        let (subject, remark, place, next): (String, String, _, Vec<_>) = match cause {
            Cause::Argument { name, place, from, .. } => {
                let verb = match (place, &from[..]) {
                    (None, []) => "is no longer set",
                    (_, []) => "was edited",
                    _ if change.action == Action::Read => "is not known yet",
                    _ => "changes",
                };
                (name.to_string(), format!("{verb}{forces}"), place.clone().or_else(block), links(from))
            }
            Cause::Drift { name, place, .. } => {
                let remark = format!("has drifted: it was changed outside the configuration{forces}");
                (name.to_string(), remark, place.clone().or_else(block), Vec::new())
            }
            Cause::TriggeredBy { addr, place } => {
                let (fate, next) = self.continuation(addr, None);
                ("replace_triggered_by".into(), format!("names {addr}{fate}"), Some(place.clone()), next)
            }
            Cause::WaitsFor { addr } => {
                let (fate, next) = self.continuation(addr, None);
                ("the read".into(), format!("waits for {addr}{fate}"), self.declaration(addr), next)
            }
            Cause::NotConfigured { place, from } => {
                let remark = match change.reason {
                    Some(Reason::DeleteBecauseNoResourceConfig | Reason::DeleteBecauseNoMoveTarget) => {
                        "has no block for it"
                    }
                    Some(Reason::DeleteBecauseNoModule) => "no longer declares its module instance",
                    _ => "no longer declares this instance",
                };
                ("the configuration".into(), remark.into(), place.clone().or_else(block), links(from))
            }
            Cause::ForcedOrder { by, place } => {
                let remark = format!("is forced by {by}, which depends on it");
                ("create_before_destroy".into(), remark, place.clone(), Vec::new())
            }
            Cause::Provider { names } => {
                let names: String = names.iter().map(|name| format!(" {name}")).collect();
                let remark = format!(
                    "plans it, and no argument accounts for that{}{names}",
                    if names.is_empty() { "" } else { ":" }
                );
                ("the provider".into(), remark, None, Vec::new())
            }
            Cause::Upstream { root } => {
                let next = self.outputs(&UpstreamOutput { root, name: None });
                (format!("the root {root}"), "changes its outputs".into(), None, next)
            }
            Cause::Flag(flag) => (flag.to_string(), "asks for it".into(), None, Vec::new()),
            Cause::NotInState => plain("the state", "has no object for it yet"),
            Cause::Vanished => plain("the refresh", "found that the object no longer exists"),
            Cause::Sensitivity => plain("the plan", "changes only which attributes are sensitive"),
            Cause::Tainted => plain("the object", "is tainted"),
            Cause::Deposed => plain("an earlier replacement", "left the object behind"),
            Cause::Check => plain("a check block", "reads it again after the changes"),
        };
        (step(cause_kind(cause), subject, remark, &place), next)
    }

    fn link(&self, link: &'a Link) -> (Step, Vec<Item<'a>>) {
        let sources = || link.from.iter().copied().map(Item::Link).collect();
        let (kind, remark, next) = match &link.kind {
            LinkKind::Value => ("value", String::new(), sources()),
            LinkKind::Input { origin } => ("input", format!(", given by {origin}"), Vec::new()),
            LinkKind::Volatile => ("input", ", which gives a new result in every run".into(), Vec::new()),
            LinkKind::Refreshed(_) => ("refreshed", ", which has changed since the last run".into(), sources()),
            LinkKind::Change(_) if let Some(read) = UpstreamOutput::of(self.plan, link) => {
                ("change", String::new(), self.outputs(&read))
            }
            LinkKind::Change(addr) => {
                let path = link.subject.strip_prefix(&format!("{addr}."));
                let (fate, next) = self.continuation(addr, path.and_then(|path| path.split(['.', '[']).next()));
                ("change", fate.replace(", which", ", whose object"), next)
            }
        };
        let is_candidate = link.from.is_empty() && matches!(link.kind, LinkKind::Value | LinkKind::Input { .. });
        (Step { is_candidate, ..step(kind, self.qualify(&link.subject), remark, &link.place) }, next)
    }

    /// Those of another root that are read, and that change.
    fn outputs(&self, read: &UpstreamOutput) -> Vec<Item<'a>> {
        let Some(position) = self.plans.roots.iter().position(|root| root.name == read.root) else { return Vec::new() };
        let changing = self.plans.roots[position].plan.outputs.iter().filter(|output| output.action != Action::NoOp);
        let taken = changing.filter(|output| read.name.is_none_or(|name| output.name == name));
        taken.map(|output| Item::Output(position, output)).collect()
    }

    fn output(&self, output: &OutputChange) -> (Step, Vec<Item<'a>>) {
        let remark = match (output.action, &output.from[..]) {
            (Action::Create, _) => ", which is new",
            (Action::Delete, _) => ", which is removed",
            (_, []) => ", which was edited",
            _ => "",
        };
        let subject = self.qualify(format_args!("output.{}", output.name));
        (step("output", subject, remark, &output.place), output.from.iter().copied().map(Item::Link).collect())
    }

    /// What happens to another instance, and the causes of that which bear on the attribute that is read.
    fn continuation(&self, addr: &ResourceInstance, attribute: Option<&str>) -> (String, Vec<Item<'a>>) {
        let Some(change) = self.plan.changes_of(addr).iter().find(|change| change.action != Action::NoOp) else {
            return Default::default();
        };
        let sets_it = |cause: &&Cause| matches!(cause, Cause::Argument { name, .. } | Cause::Drift { name, .. } if Some(name.as_str()) == attribute);
        let decides = |cause: &&Cause| cause.decides(change.action) && !matches!(cause, Cause::ForcedOrder { .. });
        let causes = match change.causes.iter().find(sets_it) {
            Some(cause) => vec![cause],
            None => change.causes.iter().filter(decides).collect(),
        };
        let next = causes.into_iter().map(|cause| Item::Cause(change, cause)).collect();
        (format!(", which is {}", participle(change.action)), next)
    }

    fn declaration(&self, addr: &ResourceInstance) -> Option<Place> {
        let block = self.configs.get(self.position)?.resource(&addr.config())?;
        Some(Place::from(&block.header).seen_from_top(self.plans.roots[self.position].path))
    }
}

fn plain<'a>(subject: &str, remark: &str) -> (String, String, Option<Place>, Vec<Item<'a>>) {
    (subject.into(), remark.into(), None, Vec::new())
}
