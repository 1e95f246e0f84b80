//! Puts one change, cause or link into words, and says what explains it in turn.

use orogen_addr::ResourceInstance;
use orogen_config::Config;
use orogen_plan::{Action, Cause, Change, Edit, Link, LinkId, LinkKind, OutputChange, Place, Plan, Plans, Reason};

use crate::json::cause_kind;
use crate::plan::{UpstreamOutput, participle, subject};

pub(super) struct Step {
    pub kind: &'static str,
    pub subject: String,
    /// What follows the subject.
    pub remark: String,
    pub place: Option<Place>,
    /// Nothing shows that it changed, and nothing else explains its parent.
    pub is_candidate: bool,
    pub edit: Option<Edit>,
}

impl Step {
    pub fn new(kind: &'static str, subject: impl ToString, remark: impl Into<String>, place: &Option<Place>) -> Step {
        let (subject, remark, place) = (subject.to_string(), remark.into(), place.clone());
        Step { kind, subject, remark, place, is_candidate: false, edit: None }
    }
}

/// Something that can become a step, with the position of its root.
#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Change(usize, &'a Change),
    Cause(usize, &'a Change, &'a Cause),
    Link(usize, LinkId),
    Output(usize, &'a OutputChange),
}

/// The kind of an item, and what tells it from the others of that kind.
pub(super) type ItemId = (u8, usize, usize);

impl Item<'_> {
    pub fn id(self) -> ItemId {
        match self {
            Item::Change(root, change) => (0, root, std::ptr::from_ref(change).addr()),
            Item::Cause(root, _, cause) => (1, root, std::ptr::from_ref(cause).addr()),
            Item::Link(root, id) => (2, root, id as usize),
            Item::Output(root, output) => (3, root, std::ptr::from_ref(output).addr()),
        }
    }
}

type Described<'a> = (Step, Vec<Item<'a>>);

pub(super) struct Steps<'a> {
    pub plans: &'a Plans<'a>,
    /// Of each root. Without them, a step that is about a whole block has no place.
    pub configs: &'a [&'a Config],
}

fn links<'a>(root: usize, from: &[LinkId]) -> Vec<Item<'a>> {
    from.iter().map(|&id| Item::Link(root, id)).collect()
}

/// That an instance is new goes without saying, once something says why.
fn telling_causes(change: &Change) -> &[Cause] {
    match &change.causes[..] {
        [Cause::NotInState, rest @ ..] if !rest.is_empty() => rest,
        all => all,
    }
}

/// The causes without which the change would not be what it is.
pub(super) fn deciding<'a>(root: usize, change: &'a Change) -> Vec<Item<'a>> {
    let decides = |cause: &&Cause| cause.decides(change.action) && !matches!(cause, Cause::ForcedOrder { .. });
    telling_causes(change).iter().filter(decides).map(|cause| Item::Cause(root, change, cause)).collect()
}

impl<'a> Steps<'a> {
    pub fn plan(&self, root: usize) -> &'a Plan {
        self.plans.roots[root].plan
    }

    pub fn describe(&self, item: Item<'a>) -> Option<Described<'a>> {
        Some(match item {
            Item::Change(root, change) => {
                let mut causes: Vec<_> = telling_causes(change).iter().collect();
                causes.sort_by_key(|cause| !cause.decides(change.action));
                let (subject, fate) = (self.plans.roots[root].qualify(subject(change)), participle(change.action));
                let step = Step::new("planned", subject, format!("is {fate}"), &self.declaration(root, &change.addr));
                (step, causes.into_iter().map(|cause| Item::Cause(root, change, cause)).collect())
            }
            Item::Cause(root, change, cause) => self.cause(root, change, cause),
            Item::Link(root, id) => self.link(root, self.plan(root).links.get(id as usize)?),
            Item::Output(root, output) => self.output(root, output),
        })
    }

    fn cause(&self, root: usize, change: &'a Change, cause: &'a Cause) -> Described<'a> {
        let forces = if cause.forces_replacement() { ", which forces replacement" } else { "" };
        let or_block = |place: &Option<Place>| place.clone().or_else(|| self.declaration(root, &change.addr));
        let plain = |subject: &str, remark: &str| (subject.to_owned(), remark.to_owned(), None, Vec::new());
        let (subject, remark, place, next): (String, String, _, Vec<_>) = match cause {
            Cause::Argument { name, place, from, .. } => {
                let verb = match (place, &from[..]) {
                    (None, []) => "is no longer set",
                    (_, []) => "was edited",
                    _ if change.action == Action::Read => "is not known yet",
                    _ => "changes",
                };
                (name.to_string(), format!("{verb}{forces}"), or_block(place), links(root, from))
            }
            Cause::Drift { name, place, .. } => {
                let remark = format!("has drifted: it was changed outside the configuration{forces}");
                (name.to_string(), remark, or_block(place), Vec::new())
            }
            Cause::Unedited { name, place, .. } => {
                let remark = format!("differs from the object{forces}, and no edit accounts for that");
                (name.to_string(), remark, or_block(place), Vec::new())
            }
            Cause::TriggeredBy { addr, place } => {
                let (fate, next) = self.continuation(root, addr, None);
                ("replace_triggered_by".into(), format!("names {addr}{fate}"), Some(place.clone()), next)
            }
            Cause::WaitsFor { addr } => {
                let (fate, next) = self.continuation(root, addr, None);
                ("the read".into(), format!("waits for {addr}{fate}"), self.declaration(root, addr), next)
            }
            Cause::NotConfigured { place, from } => {
                let remark = match change.reason {
                    Some(Reason::DeleteBecauseNoResourceConfig | Reason::DeleteBecauseNoMoveTarget) => {
                        "has no block for it"
                    }
                    Some(Reason::DeleteBecauseNoModule) => "no longer declares its module instance",
                    _ => "no longer declares this instance",
                };
                ("the configuration".into(), remark.into(), or_block(place), links(root, from))
            }
            Cause::Declared { from } => {
                ("the configuration".into(), "now declares this instance".into(), None, links(root, from))
            }
            Cause::ForcedOrder { by, place } => {
                let remark = format!("is forced by {by}, which depends on it");
                ("create_before_destroy".into(), remark, place.clone(), Vec::new())
            }
            Cause::Provider { names } => {
                let names: String = names.iter().map(|name| format!(" {name}")).collect();
                let colon = if names.is_empty() { "" } else { ":" };
                plain("the provider", &format!("plans it, and no argument accounts for that{colon}{names}"))
            }
            Cause::Upstream { root } => {
                let next = self.outputs(&UpstreamOutput { root, name: None });
                (format!("the root {root}"), "changes its outputs".into(), None, next)
            }
            Cause::WaitsForRoot { root } => {
                let next = self.outputs(&UpstreamOutput { root, name: None });
                ("the read".into(), format!("waits for the root {root}, in which objects change"), None, next)
            }
            Cause::Flag(flag) => plain(flag, "asks for it"),
            Cause::NotInState => plain("the state", "has no object for it yet"),
            Cause::Vanished => plain("the refresh", "found that the object no longer exists"),
            Cause::Sensitivity => plain("the plan", "changes only which attributes are sensitive"),
            Cause::Tainted => plain("the object", "is tainted"),
            Cause::Deposed => plain("an earlier replacement", "left the object behind"),
            Cause::Check => plain("a check block", "reads it again after the changes"),
        };
        (Step::new(cause_kind(cause), subject, remark, &place), next)
    }

    fn link(&self, root: usize, link: &'a Link) -> Described<'a> {
        let sources = || links(root, &link.from);
        let edit = match link.edit {
            None => "",
            Some(Edit::Changed) => ", which was edited",
            Some(Edit::Around) => ", in a value that was edited",
            Some(Edit::Added) => ", which is new",
            Some(Edit::Removed) => ", which was removed",
            Some(Edit::Upgraded) => ", whose code has changed",
        };
        let (kind, remark, next) = match &link.kind {
            LinkKind::Value => ("value", edit.to_owned(), sources()),
            LinkKind::Input { origin } if link.edit == Some(Edit::Around) => {
                ("input", format!(", in a value changed by {origin}"), Vec::new())
            }
            LinkKind::Input { origin } if link.edit.is_some() => {
                ("input", format!(", changed by {origin}"), Vec::new())
            }
            LinkKind::Input { origin } => ("input", format!(", given by {origin}"), Vec::new()),
            LinkKind::Volatile => ("input", ", which gives a new result in every run".into(), Vec::new()),
            LinkKind::Refreshed(_) => ("refreshed", ", which has changed since the last run".into(), sources()),
            LinkKind::Change(_) if let Some(read) = UpstreamOutput::of(self.plan(root), link) => {
                ("change", String::new(), self.outputs(&read))
            }
            LinkKind::Upstream { root, output } => {
                ("change", String::new(), self.outputs(&UpstreamOutput { root, name: output.as_deref() }))
            }
            LinkKind::Change(addr) => {
                let path = link.subject.strip_prefix(&format!("{addr}."));
                let (fate, next) = self.continuation(root, addr, path.and_then(|path| path.split(['.', '[']).next()));
                ("change", fate.replace(", which", ", whose object"), next)
            }
        };
        let step = Step::new(kind, self.plans.roots[root].qualify(&link.subject), remark, &link.place);
        (Step { is_candidate: link.is_candidate(), edit: link.edit, ..step }, next)
    }

    /// Those of another root that are read, and that change.
    fn outputs(&self, read: &UpstreamOutput) -> Vec<Item<'a>> {
        let Some(root) = self.plans.roots.iter().position(|root| root.name == read.root) else { return Vec::new() };
        let changing = self.plan(root).outputs.iter().filter(|output| output.action != Action::NoOp);
        let taken = changing.filter(|output| read.name.is_none_or(|name| output.name == name));
        taken.map(|output| Item::Output(root, output)).collect()
    }

    fn output(&self, root: usize, output: &OutputChange) -> Described<'a> {
        let remark = match (output.action, &output.from[..]) {
            (Action::Create, _) => ", which is new",
            (Action::Delete, _) => ", which is removed",
            (_, []) => ", which was edited",
            _ => "",
        };
        let subject = self.plans.roots[root].qualify(format_args!("output.{}", output.name));
        (Step::new("output", subject, remark, &output.place), links(root, &output.from))
    }

    /// What happens to another instance, and the causes of that which bear on the attribute that is read.
    fn continuation(&self, root: usize, addr: &ResourceInstance, attribute: Option<&str>) -> (String, Vec<Item<'a>>) {
        let Some(change) = self.plan(root).changes_of(addr).iter().find(|change| change.action != Action::NoOp) else {
            return Default::default();
        };
        let sets_it = |cause: &&Cause| cause.argument().is_some_and(|(name, _)| Some(name.as_str()) == attribute);
        let next = match change.causes.iter().find(sets_it) {
            Some(cause) => vec![Item::Cause(root, change, cause)],
            None => deciding(root, change),
        };
        (format!(", which is {}", participle(change.action)), next)
    }

    fn declaration(&self, root: usize, addr: &ResourceInstance) -> Option<Place> {
        let block = self.configs.get(root)?.resource(&addr.config())?;
        Some(Place::from(&block.header).seen_from_top(self.plans.roots[root].path, &self.plan(root).originals))
    }
}
