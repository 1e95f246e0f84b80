//! All the changes of a plan, grouped by what set them off.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::rc::Rc;

use foldhash::HashMap;
use orogen_addr::ResourceInstance;
use orogen_plan::{Action, Cause, Change, Edit, Link, LinkKind, Place, Plans};

use super::chain::CANDIDATE_NOTE;
use super::steps::{Item, ItemId, Steps, deciding};
use crate::escape::inert;
use crate::json::Json;
use crate::plan::{Impact, subject};
use crate::style::{BOLD, DIM, Style, counted, put};

/// A change is counted under this many causes at most, which keeps the cost linear.
const MAX_CAUSES: usize = 16;
/// How many candidates, and how many blocks, a line names.
const MAX_NAMED: usize = 3;

/// The most destructive first.
pub struct RootCauses(Vec<Group>);

/// Where a chain ends.
#[derive(Clone)]
struct Origin {
    name: String,
    /// Its place, or what happened to it.
    note: String,
    /// Set if it only may have changed.
    rank: Option<u32>,
    /// A fingerprint shows it.
    is_edit: bool,
}

/// One cause, or the candidates for one, with its effects.
#[derive(Default)]
struct Group {
    origins: Vec<Origin>,
    changes: BTreeMap<Impact, Vec<String>>,
    blocks: BTreeMap<(Impact, String), usize>,
    outputs: Vec<String>,
}

/// Indexes into [`Finder::origins`].
type OriginIds = Rc<[usize]>;

struct Finder<'a> {
    steps: Steps<'a>,
    origins: Vec<Origin>,
    ids: HashMap<(String, String), usize>,
    found: HashMap<ItemId, OriginIds>,
    /// By root and either address of a likely rename: both.
    renames: HashMap<(usize, &'a ResourceInstance), (&'a ResourceInstance, &'a ResourceInstance)>,
}

impl RootCauses {
    pub fn of(plans: &Plans) -> Self {
        let (origins, ids, found, renames) = Default::default();
        let mut finder = Finder { steps: Steps { plans, configs: &[] }, origins, ids, found, renames };
        for (root, plan) in plans.all().enumerate() {
            finder.renames.extend(plan.renames().flat_map(|pair| [((root, pair.0), pair), ((root, pair.1), pair)]));
        }
        let mut groups = BTreeMap::<Vec<usize>, Group>::new();
        for (position, root) in plans.roots.iter().enumerate() {
            for change in root.plan.changes.iter().filter(|change| change.is_shown()) {
                let deciding = finder.groups_of(Item::Change(position, change));
                let along =
                    finder.edits_along(position, change, &deciding).into_iter().map(|id| (vec![id], Impact::Update));
                for (key, impact) in deciding.into_iter().map(|key| (key, Impact::of(change))).chain(along) {
                    let group = groups.entry(key).or_default();
                    group.changes.entry(impact).or_default().push(root.qualify(subject(change)));
                    *group.blocks.entry((impact, root.qualify(change.addr.config()))).or_default() += 1;
                }
            }
            for output in root.plan.outputs.iter().filter(|output| output.action != Action::NoOp) {
                for key in finder.groups_of(Item::Output(position, output)) {
                    groups.entry(key).or_default().outputs.push(root.qualify(format_args!("output.{}", output.name)));
                }
            }
        }
        let named = groups
            .into_iter()
            .map(|(key, group)| Group { origins: key.iter().map(|&id| finder.origins[id].clone()).collect(), ..group });
        let mut groups: Vec<_> = named.collect();
        groups.sort_by_key(|group| {
            let worst = group.changes.first_key_value();
            (worst.is_none(), worst.map(|(impact, all)| (*impact, std::cmp::Reverse(all.len()))))
        });
        Self(groups)
    }

    /// Each cause in words, and its effects.
    pub(crate) fn lines(&self) -> impl ExactSizeIterator<Item = (String, String)> {
        self.0.iter().map(|group| (group.cause(), group.effects()))
    }

    pub fn text(&self, style: &Style) -> String {
        if self.0.is_empty() {
            return "The plan has no changes.\n".into();
        }
        let mut out = String::new();
        for group in &self.0 {
            put!(out, "{} {}\n", style.paint(BOLD, inert(&group.cause())), group.effects());
            put!(out, "  {}\n", style.paint(DIM, inert(&group.examples())));
        }
        if self.0.iter().any(Group::is_unsure) {
            style.paragraph(&mut out, CANDIDATE_NOTE);
        }
        out
    }

    pub fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        Json::document(out, |json, _| {
            json.key("format_version").string("1.0");
            json.key("causes").list(&self.0, |json, group| {
                json.object(|json| {
                    json.key("roots").list(&group.origins, |json, origin| {
                        json.object(|json| {
                            json.key("subject").string(&origin.name);
                            json.text_if_any("remark", origin.note.as_str());
                        });
                    });
                    json.flag("candidate", group.is_unsure());
                    group.changes.iter().for_each(|(impact, all)| json.key(impact.name()).list(all, Json::display));
                    json.list_if_any("outputs", &group.outputs, Json::display);
                });
            });
            Ok(())
        })
    }
}

impl Group {
    fn is_unsure(&self) -> bool {
        self.origins.iter().any(|origin| origin.rank.is_some())
    }

    fn cause(&self) -> String {
        let word = |Origin { name, note, .. }: &Origin| {
            if note.is_empty() { name.clone() } else { format!("{name} ({note})") }
        };
        let mut words: Vec<_> = self.origins.iter().take(MAX_NAMED).map(word).collect();
        if self.origins.len() > MAX_NAMED {
            words.push("another".into());
        }
        words.join(" or ") + if self.is_unsure() { " (?)" } else { "" }
    }

    fn effects(&self) -> String {
        let mut effects: Vec<_> =
            self.changes.iter().map(|(impact, all)| format!("{}s {}", impact.name(), all.len())).collect();
        if effects.is_empty() {
            effects.push(format!("changes {}", counted(self.outputs.len(), "output")));
        }
        effects.join(", ")
    }

    fn examples(&self) -> String {
        let blocks = self
            .blocks
            .iter()
            .map(|((_, block), count)| if *count == 1 { block.clone() } else { format!("{block} ×{count}") });
        let all: Vec<_> = if self.blocks.is_empty() { self.outputs.clone() } else { blocks.collect() };
        let named = all[..all.len().min(MAX_NAMED)].join(", ");
        if all.len() > MAX_NAMED { format!("{named} and {} more", all.len() - MAX_NAMED) } else { named }
    }
}

impl<'a> Finder<'a> {
    /// Each certain cause is a group, and all candidates are one.
    fn groups_of(&mut self, item: Item<'a>) -> Vec<Vec<usize>> {
        let origins = self.origins_of(item);
        let (unsure, certain): (Vec<_>, Vec<_>) = origins.iter().partition(|&&id| self.origins[id].rank.is_some());
        let mut groups: Vec<_> = certain.into_iter().map(|id| vec![id]).collect();
        if !unsure.is_empty() {
            groups.push(unsure);
        }
        groups
    }

    /// The other edits that reach an object which is replaced anyway. They would have updated it.
    fn edits_along(&mut self, root: usize, change: &'a Change, deciding: &[Vec<usize>]) -> Vec<usize> {
        let mut ids: Vec<usize> = Vec::new();
        for cause in change.causes.iter().filter(|cause| !cause.decides(change.action)) {
            ids.extend(self.origins_of(Item::Cause(root, change, cause)).iter());
        }
        ids.sort_unstable();
        ids.dedup();
        ids.retain(|id| self.origins[*id].is_edit && !deciding.iter().any(|key| key.contains(id)));
        ids
    }

    /// It keeps its own stack, since a chain may be of any length.
    fn origins_of(&mut self, start: Item<'a>) -> OriginIds {
        let mut stack = vec![(start, None::<Vec<Item<'a>>>)];
        while let Some((item, next)) = stack.pop() {
            if let Some(next) = next {
                let mut ids = Vec::from_iter(self.origin(item, next.is_empty()).map(|origin| self.intern(origin)));
                ids.extend(next.iter().flat_map(|item| self.found[&item.id()].iter()));
                ids.sort_by_key(|&id| (self.origins[id].rank, id));
                ids.dedup();
                ids.truncate(MAX_CAUSES);
                self.found.insert(item.id(), ids.into());
            } else if let std::collections::hash_map::Entry::Vacant(entry) = self.found.entry(item.id()) {
                entry.insert(Rc::new([]));
                let next = match item {
                    Item::Change(root, change) => deciding(root, change),
                    Item::Cause(root, change, _) if self.renames.contains_key(&(root, &change.addr)) => Vec::new(),
                    _ => self.steps.describe(item).map(|(_, next)| next).unwrap_or_default(),
                };
                stack.push((item, Some(next.clone())));
                stack.extend(next.into_iter().rev().map(|item| (item, None)));
            }
        }
        Rc::clone(&self.found[&start.id()])
    }

    /// One edit in a module reaches each of its callers, and is then named without them.
    fn intern(&mut self, origin: Origin) -> usize {
        let has_place = origin.note.contains(':');
        let own_name = if has_place { without_callers(&origin.name) } else { &origin.name }.to_owned();
        let id = *self.ids.entry((own_name.clone(), origin.note.clone())).or_insert(self.origins.len());
        match self.origins.get_mut(id) {
            Some(known) if known.name != origin.name => known.name = own_name,
            Some(_) => {}
            None => self.origins.push(origin),
        }
        id
    }

    /// What the item is as the end of a chain, if it is one.
    fn origin(&self, item: Item<'a>, is_last: bool) -> Option<Origin> {
        let (root, (name, note), rank) = match item {
            Item::Link(root, id) => {
                let link =
                    self.steps.plan(root).links.get(id as usize).filter(|link| is_last || link.edit.is_some())?;
                (root, of_link(link), link.is_candidate().then_some(link.rank))
            }
            _ if !is_last => return None,
            Item::Change(_, change) => {
                return Some(general(match change.action {
                    Action::NoOp if change.importing.is_some() => "an import block",
                    Action::NoOp => "a change of address",
                    _ => "the provider",
                }));
            }
            Item::Cause(_, _, Cause::Flag(flag)) => return Some(general(flag)),
            Item::Cause(root, _, Cause::NotInState) if !self.steps.plan(root).prior_state.has_managed_objects() => {
                return Some(general("the first apply"));
            }
            Item::Cause(root, change, cause) => match self.renames.get(&(root, &change.addr)) {
                Some((from, to)) => (root, renamed(from, to), None),
                None => (root, of_cause(change, cause), None),
            },
            Item::Output(root, output)
                if !self.steps.plan(root).prior_state.has_managed_objects() && output.action == Action::Create =>
            {
                return Some(general("the first apply"));
            }
            Item::Output(root, output) => {
                let note = if output.action == Action::Delete { "removed".into() } else { written(&output.place) };
                (root, (format!("output.{}", output.name), note), None)
            }
        };
        let is_edit = matches!(item, Item::Link(_, id) if self.steps.plan(root).links[id as usize].edit.is_some());
        Some(Origin { name: self.steps.plans.roots[root].qualify(name), note, rank, is_edit })
    }
}

fn general(name: &str) -> Origin {
    Origin { name: name.into(), note: String::new(), rank: None, is_edit: false }
}

fn written(place: &Option<Place>) -> String {
    place.as_ref().map(Place::to_string).unwrap_or_default()
}

fn without_callers(name: &str) -> &str {
    let mut rest = name.rsplit_once(':').map_or(name, |(_, address)| address);
    while let Some((_, inner)) = rest.strip_prefix("module.").and_then(|rest| rest.split_once('.')) {
        rest = inner;
    }
    rest
}

/// All that moves with a module is one rename.
fn renamed(from: &ResourceInstance, to: &ResourceInstance) -> (String, String) {
    let (old, new) = (from.config(), to.config());
    if old == new {
        (old.to_string(), "its keys look changed".into())
    } else if old.resource == new.resource && !old.module.is_root() && !new.module.is_root() {
        (old.module.to_string(), format!("looks renamed to {}", new.module))
    } else {
        (old.to_string(), format!("looks renamed to {new}"))
    }
}

fn of_link(link: &Link) -> (String, String) {
    let (name, place) = (if link.name.is_empty() { &link.subject } else { &link.name }, written(&link.place));
    let note = match (&link.kind, link.edit) {
        (LinkKind::Input { origin }, _) if origin != "its default" => origin.clone(),
        (LinkKind::Refreshed(_), _) => "changed outside".into(),
        (_, Some(Edit::Added)) => format!("new, {place}"),
        (_, Some(Edit::Removed)) if place.is_empty() => "removed".into(),
        (_, Some(Edit::Removed)) => format!("removed, {place}"),
        (_, Some(Edit::Upgraded)) => format!("other code, {place}"),
        _ => place,
    };
    (name.clone(), note)
}

fn of_cause(change: &Change, cause: &Cause) -> (String, String) {
    let block = change.addr.config();
    let name = cause.argument().map_or_else(|| block.to_string(), |(name, _)| format!("{block}.{name}"));
    let note = match cause {
        Cause::Argument { place: None, .. } => "no longer set",
        Cause::NotConfigured { place: None, .. } => "removed",
        Cause::Argument { place, .. } | Cause::NotConfigured { place, .. } => return (name, written(place)),
        Cause::Drift { .. } => "changed outside",
        Cause::Unedited { .. } => "differs with no edit",
        Cause::NotInState | Cause::Declared { .. } => "new",
        Cause::Vanished => "vanished",
        Cause::Provider { .. } => "its provider",
        Cause::Sensitivity => "its sensitive attributes",
        Cause::Tainted => "tainted",
        Cause::Deposed => "left by an earlier replacement",
        Cause::Check => "in a check block",
        Cause::TriggeredBy { .. } | Cause::WaitsFor { .. } | Cause::WaitsForRoot { .. } | Cause::Upstream { .. } => {
            "what it depends on"
        }
        Cause::Flag(_) | Cause::ForcedOrder { .. } => "",
    };
    (name, note.into())
}
