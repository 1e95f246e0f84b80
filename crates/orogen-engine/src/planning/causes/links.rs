//! Follows sources back through named values and modules, and records the way as links.

use foldhash::{HashMap, HashSet};
use orogen_addr::ResourceInstance;
use orogen_config::ModuleId;
use orogen_plan::{Change, Edit, Link, LinkId, LinkKind, Place};
use orogen_state::State;
use orogen_syntax::Span;
use orogen_value::Value;

use super::reads::{Cache, Source};
use crate::eval::Evaluation;
use crate::fingerprints::{Fact, LastApply, Standing};
use crate::planning::Planned;

/// What the walk found, each sorted by address.
#[derive(Clone, Copy)]
pub struct Findings<'t> {
    pub planned: &'t [Planned],
    pub drift: &'t [Change],
    /// Data sources that gave another result than the one in `stored`.
    pub reread: &'t [ResourceInstance],
    pub stored: &'t State,
}

pub struct Tracer<'t, 'r> {
    pub eval: &'t Evaluation<'r>,
    pub found: Findings<'t>,
    pub last_apply: Option<&'t LastApply<'t, 'r>>,
    pub trail: &'t mut Trail,
    /// The last results of data sources, decoded once.
    pub(super) last_results: HashMap<&'t ResourceInstance, Value>,
}

/// What has been traced so far.
#[derive(Default)]
pub struct Trail {
    pub cache: Cache,
    pub links: Vec<Link>,
    /// Of the outputs behind a variable, only those count that may name an object that does not exist yet.
    pub is_for_waiting: bool,
    strengths: Vec<Strength>,
    /// `None` for a source that is known to be as it was.
    traced: HashMap<Source, Option<LinkId>>,
}

/// How well a link explains a change. Only the strongest of a value's sources are kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// It only may have changed.
    Candidate,
    /// Something in the module has changed, and maybe this.
    Upgrade,
    /// Something in the value has changed, and maybe this part. That rules no candidate out.
    Around,
    Certain,
}

/// A link whose sources are yet to be traced.
pub(super) struct Draft {
    /// `None` for a module call with one source, which needs no link of its own.
    pub link: Option<Link>,
    /// Of the subject itself, whatever its sources.
    pub standing: Standing,
    pub sources: Vec<Source>,
}

impl Draft {
    pub fn new(subject: String, span: Option<&Span>, kind: LinkKind, standing: Standing) -> Self {
        let is_edit = standing == Standing::Edited && matches!(kind, LinkKind::Value | LinkKind::Input { .. });
        let edit = is_edit.then_some(Edit::Changed);
        let link =
            Link { subject, place: span.map(Place::from), kind, from: Vec::new(), edit, name: String::new(), rank: 0 };
        Self { link: Some(link), standing, sources: Vec::new() }
    }

    /// For a link that is certain by itself.
    pub fn edited(subject: String, span: Option<&Span>, edit: Edit) -> Self {
        let name = subject.clone();
        Self::new(subject, span, LinkKind::Value, Standing::Edited)
            .amended(|link| (link.edit, link.name) = (Some(edit), name))
    }

    pub fn amended(mut self, amend: impl FnOnce(&mut Link)) -> Self {
        self.link.as_mut().map(amend);
        self
    }
}

impl<'t, 'r> Tracer<'t, 'r> {
    pub fn new(
        eval: &'t Evaluation<'r>,
        found: Findings<'t>,
        last_apply: Option<&'t LastApply<'t, 'r>>,
        trail: &'t mut Trail,
    ) -> Self {
        Self { eval, found, last_apply, trail, last_results: HashMap::default() }
    }

    pub fn standing(&self, fact: Fact<'_>) -> Standing {
        self.last_apply.map_or(Standing::Unknown, |last| last.standing(fact))
    }

    /// Of links that [`Self::trace`] gave together.
    pub fn strength(&self, links: &[LinkId]) -> Option<Strength> {
        links.first().map(|&link| self.trail.strengths[link as usize])
    }

    /// The links behind some sources. It keeps its own stack, since a chain of locals may be of any length.
    pub fn trace(&mut self, sources: &[Source]) -> Vec<LinkId> {
        let unvisited =
            |sources: &[Source]| sources.iter().rev().map(|source| (source.clone(), None)).collect::<Vec<_>>();
        let mut stack = unvisited(sources);
        while let Some((source, draft)) = stack.pop() {
            if let Some(draft) = draft {
                let link = self.complete(draft);
                self.trail.traced.insert(source, link);
            } else if !self.trail.traced.contains_key(&source) {
                self.trail.traced.insert(source.clone(), None);
                if let Some(draft) = self.draft(&source) {
                    let next = unvisited(&draft.sources);
                    stack.push((source, Some(draft)));
                    stack.extend(next);
                }
            }
        }
        self.strongest(sources)
    }

    fn strongest(&self, sources: &[Source]) -> Vec<LinkId> {
        let Trail { strengths, traced, .. } = &*self.trail;
        let mut links: Vec<_> = sources.iter().filter_map(|source| *traced.get(source)?).collect();
        let best = links.iter().map(|&link| strengths[link as usize]).max();
        links.retain(|&link| {
            let strength = strengths[link as usize];
            Some(strength) == best || (best, strength) == (Some(Strength::Around), Strength::Candidate)
        });
        self.distinct(links)
    }

    /// The likeliest come first. Parts of one value that lead to the same say nothing more than the first.
    pub fn distinct(&self, mut links: Vec<LinkId>) -> Vec<LinkId> {
        let (Trail { links: all, strengths, .. }, mut seen) = (&*self.trail, HashSet::default());
        links.retain(|&id| {
            let Link { kind, place, from, edit, .. } = &all[id as usize];
            let is_part = matches!(kind, LinkKind::Value) && place.is_some() && (edit.is_some() || !from.is_empty());
            seen.insert(if is_part { Ok((place, from, edit.is_some())) } else { Err(id) })
        });
        links.sort_by_key(|&link| (std::cmp::Reverse(strengths[link as usize]), all[link as usize].rank));
        links
    }

    /// `None` if neither the subject nor any of its sources can have changed.
    pub(super) fn complete(&mut self, draft: Draft) -> Option<LinkId> {
        let mut from = self.strongest(&draft.sources);
        let Some(mut link) = draft.link else { return from.first().copied() };
        let behind = self.strength(&from);
        let strength = match draft.standing {
            Standing::Edited if link.edit == Some(Edit::Upgraded) => Strength::Upgrade,
            Standing::Edited if link.edit == Some(Edit::Around) && behind == Some(Strength::Certain) => {
                link.edit = None;
                Strength::Certain
            }
            Standing::Edited if link.edit == Some(Edit::Around) => Strength::Around,
            Standing::Edited => Strength::Certain,
            Standing::Upgraded(module) if behind < Some(Strength::Around) => return self.upgrade(module),
            Standing::Same | Standing::Upgraded(_) => behind?,
            Standing::Unknown => behind.unwrap_or(Strength::Candidate),
        };
        if strength == Strength::Certain && link.edit.is_some() && behind == Some(Strength::Candidate) {
            from.clear();
        }
        link.rank = match from.first() {
            _ if strength != Strength::Candidate => 0,
            Some(&likeliest) => self.trail.links[likeliest as usize].rank,
            None => link.rank,
        };
        self.trail.strengths.push(strength);
        self.trail.links.push(Link { from, ..link });
        Some(self.trail.links.len() as LinkId - 1)
    }

    pub fn upgrade(&mut self, module: ModuleId) -> Option<LinkId> {
        self.trace(&[Source::Upgrade(module)]).pop()
    }
}
