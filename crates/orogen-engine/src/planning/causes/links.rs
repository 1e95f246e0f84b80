//! Follows sources back through named values and modules, and records the way as links.

use foldhash::{HashMap, HashSet};
use orogen_addr::{AbsResource, InstanceKey, ResourceInstance};
use orogen_config::inputs::Origin;
use orogen_config::{ModuleId, Variable};
use orogen_plan::{Action, Change, Group, Link, LinkId, LinkKind, Place};
use orogen_state::State;
use orogen_syntax::{Expr, Span};
use orogen_value::Value;

use super::part::{Pick, differences, differs, same, written};
use super::reads::{Cache, Reading, Source, is_volatile};
use crate::calls;
use crate::eval::{BlockScope, Evaluation, Frame, Shape, repetition_argument};
use crate::planning::Planned;
use crate::program::Kind;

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
    pub trail: &'t mut Trail,
    /// The last results of data sources, decoded once.
    last_results: HashMap<&'t ResourceInstance, Value>,
}

/// What has been traced so far.
#[derive(Default)]
pub struct Trail {
    pub cache: Cache,
    pub links: Vec<Link>,
    /// For each link, whether it leads to something that is known to have changed.
    is_certain: Vec<bool>,
    /// `None` for a source that is known to be as it was.
    traced: HashMap<Source, Option<LinkId>>,
}

/// A link whose sources are yet to be traced.
struct Draft {
    /// `None` for a module call with one source, which needs no link of its own.
    link: Option<Link>,
    is_certain: bool,
    sources: Vec<Source>,
}

impl Draft {
    fn new(subject: String, span: Option<&Span>, kind: LinkKind, sources: Vec<Source>) -> Self {
        let is_certain = matches!(kind, LinkKind::Change(_) | LinkKind::Refreshed(_));
        Self { link: Some(Link { subject, place: span.map(Place::from), kind, from: Vec::new() }), is_certain, sources }
    }
}

impl<'t, 'r> Tracer<'t, 'r> {
    pub fn new(eval: &'t Evaluation<'r>, found: Findings<'t>, trail: &'t mut Trail) -> Self {
        Self { eval, found, trail, last_results: HashMap::default() }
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

    /// A variable or a written value only may have changed, so it is left out beside something that did.
    fn strongest(&self, sources: &[Source]) -> Vec<LinkId> {
        let mut seen = HashSet::default();
        let mut links: Vec<_> = sources.iter().filter_map(|source| *self.trail.traced.get(source)?).collect();
        let has_certain = links.iter().any(|&link| self.trail.is_certain[link as usize]);
        links.retain(|&link| self.trail.is_certain[link as usize] == has_certain && seen.insert(link));
        links
    }

    fn complete(&mut self, draft: Draft) -> Option<LinkId> {
        let from = self.strongest(&draft.sources);
        let Some(link) = draft.link else { return from.first().copied() };
        self.trail
            .is_certain
            .push(draft.is_certain || from.first().is_some_and(|&first| self.trail.is_certain[first as usize]));
        self.trail.links.push(Link { from, ..link });
        Some(self.trail.links.len() as LinkId - 1)
    }

    fn draft(&mut self, source: &Source) -> Option<Draft> {
        let (eval, program) = (self.eval, self.eval.program);
        let (group, part) = match source {
            Source::Value(group, part) | Source::Repetition(group, part) => (*group, &part[..]),
            Source::Function(name, place) => {
                let kind =
                    if is_volatile(name) { LinkKind::Volatile } else { LinkKind::Input { origin: "a file".into() } };
                let link = Link { subject: format!("{name}()"), place: Some(place.clone()), kind, from: Vec::new() };
                return Some(Draft { link: Some(link), is_certain: is_volatile(name), sources: Vec::new() });
            }
        };
        let frame = eval.frame(group.frame);
        let name = |infix: &str| format!("{}{infix}{}", program.name_in(group.node, &frame.addr), written(part));
        let scope = eval.module_scope(&frame);
        match program.node(group.node).kind {
            _ if matches!(source, Source::Repetition(..)) => {
                let (argument, expr) = repetition_argument(program.node(group.node).repetition()?)?;
                Some(self.passed_on(name(&format!(".{argument}")), expr, part, scope, None))
            }
            Kind::Local(local) => Some(self.passed_on(name(""), &local.expr, part, scope, None)),
            Kind::Output(output) => Some(self.passed_on(name(""), &output.expr, part, scope, None)),
            Kind::Variable(variable) => self.variable(name(""), variable, &frame, part),
            Kind::Resource(block) => self.resource(group, &block.addr.absolute(&frame.addr), block, part),
            Kind::Expand { call, child } => {
                let sources = self.outputs(group, child, part)?;
                let draft = Draft::new(name(""), Some(&call.header), LinkKind::Value, sources);
                Some(if draft.sources.len() > 1 { draft } else { Draft { link: None, ..draft } })
            }
            _ => None,
        }
    }

    fn passed_on(
        &mut self,
        subject: String,
        expr: &Expr,
        part: &[Pick],
        scope: BlockScope<'t, 'r>,
        owner: Option<(Group, InstanceKey)>,
    ) -> Draft {
        let mut reading = Reading::new(self.eval, &mut self.trail.cache, scope, owner);
        reading.expr(expr, part);
        Draft::new(subject, Some(expr.span()), LinkKind::Value, reading.sources)
    }

    fn variable(&mut self, subject: String, variable: &Variable, frame: &Frame, part: &[Pick]) -> Option<Draft> {
        let (eval, header) = (self.eval, Some(&variable.header));
        let Some((_, call)) = eval.program.config.call(frame.module) else {
            return Some(Draft::new(subject, header, LinkKind::Input { origin: self.origin(variable) }, Vec::new()));
        };
        let Some(argument) = call.arguments.get(&variable.name) else {
            return Some(Draft::new(subject, header, LinkKind::Value, Vec::new()));
        };
        let call = Group { frame: frame.parent?, node: eval.program.modules[frame.module].expand? };
        Some(self.passed_on(subject, &argument.expr, part, eval.call_scope(frame)?, Some((call, frame.key.clone()))))
    }

    fn origin(&self, variable: &Variable) -> String {
        let Some(input) = self.eval.inputs.get(&variable.name) else { return "its default".into() };
        match (&input.span, input.origin) {
            (Some(span), _) => span.to_string(),
            (None, Origin::Environment) => format!("TF_VAR_{}", variable.name),
            (None, Origin::CommandLine) => "-var".into(),
            (None, Origin::Prompt) => "the prompt".into(),
            (None, _) => "the caller".into(),
        }
    }

    /// The outputs that make up a part of a module call's value.
    fn outputs(&self, call: Group, child: ModuleId, part: &[Pick]) -> Option<Vec<Source>> {
        let frame = self.eval.frame(call.frame);
        let instances = frame.instances(call.node)?;
        let (key, part) = split_instance(instances.shape, part);
        let mut frames = self.eval.children(call.frame, child);
        let position = key.as_ref().map(|key| instances.position(key));
        if position == Some(None) || part.first() == Some(&Pick::Keys) {
            return Some(vec![Source::Repetition(call, key.as_ref().and_then(Pick::of_key).into_iter().collect())]);
        } else if let Some(position) = position.flatten() {
            frames = frames.nth(position).map(|only| only..only + 1)?;
        }
        let outputs = &self.eval.program.modules[child].outputs;
        let (nodes, rest) = match part.first().and_then(Pick::name) {
            Some(name) => (vec![*outputs.get(name)?], &part[1..]),
            None => (outputs.values().copied().collect(), &[][..]),
        };
        let groups = frames.flat_map(|frame| nodes.iter().map(move |&node| Group { frame, node }));
        Some(groups.map(|group| Source::Value(group, rest.to_vec())).collect())
    }

    /// The first instance in which the part changes, or else the first in which it changed since the last run.
    fn resource(
        &mut self,
        group: Group,
        resource: &AbsResource,
        block: &orogen_config::Resource,
        part: &[Pick],
    ) -> Option<Draft> {
        let (key, part) = split_instance(Shape::from(&block.repetition), part);
        let Findings { planned, drift, reread, .. } = self.found;
        let draft = |addr: &ResourceInstance, kind: fn(ResourceInstance) -> LinkKind, sources| {
            Draft::new(format!("{addr}{}", written(part)), Some(&block.header), kind(addr.clone()), sources)
        };
        let alters = |change: &&Change| {
            change.action != Action::NoOp && change.deposed.is_none() && differs(&change.before, &change.after, part)
        };
        let changes = matching(planned, |planned| &planned.change.addr, resource, key.as_ref());
        if let Some(change) = changes.iter().map(|planned| &planned.change).find(alters) {
            return Some(draft(&change.addr, LinkKind::Change, Vec::new()));
        }
        if let Some(change) = matching(drift, |change| &change.addr, resource, key.as_ref()).iter().find(alters) {
            return Some(draft(&change.addr, LinkKind::Refreshed, Vec::new()));
        }
        let mut reread = matching(reread, |addr| addr, resource, key.as_ref()).iter();
        reread.find_map(|addr| Some(draft(addr, LinkKind::Refreshed, self.reread(group, addr, part)?)))
    }

    /// If the part of a data source's result is new: what its arguments that differ from last time read.
    fn reread(&mut self, group: Group, addr: &'t ResourceInstance, part: &[Pick]) -> Option<Vec<Source>> {
        let (instance, stored) = (self.eval.find_instance(addr)?, self.found.stored.object(addr, None)?);
        let new = instance.value();
        let old = self.last_results.entry(addr).or_insert_with(|| calls::decode(stored, &instance.binding.schema));
        if !differs(old, &new, part) {
            return None;
        }
        let (body, scope) = (&instance.binding.body, self.eval.instance_scope(&instance));
        let mut reading = Reading::new(self.eval, &mut self.trail.cache, scope, Some((group, addr.key.clone())));
        let names = body.arguments().iter().map(|argument| &argument.name);
        for name in names.chain(body.blocks().iter().map(|group| &group.name)) {
            if let Some((old, new)) = old.get(name).zip(new.get(name)).filter(|(old, new)| !same(old, new)) {
                differences(name, old, new).iter().for_each(|difference| _ = reading.body(body, &difference.part));
            }
        }
        Some(reading.sources)
    }
}

/// The instance that a part of a block's value lies in, or `None` for all of them, and the part of that instance.
fn split_instance(shape: Shape, part: &[Pick]) -> (Option<InstanceKey>, &[Pick]) {
    let Some((first, rest)) = part.split_first().filter(|(first, _)| **first != Pick::Keys) else {
        return (None, part);
    };
    match shape {
        // A splat makes a list of a single object.
        Shape::Single => (Some(InstanceKey::None), if first.name().is_some() { part } else { rest }),
        Shape::Count => (first.index().or_else(|| first.name()?.parse().ok()).map(InstanceKey::Int), rest),
        Shape::ForEach => (first.name().cloned().map(InstanceKey::Str), rest),
    }
}

/// The entries of a sorted list that belong to a resource, or to one of its instances.
pub fn matching<'a, T>(
    sorted: &'a [T],
    addr: impl Fn(&T) -> &ResourceInstance,
    resource: &AbsResource,
    key: Option<&InstanceKey>,
) -> &'a [T] {
    let order = |entry: &T| {
        let addr = addr(entry);
        addr.resource.cmp(resource).then_with(|| addr.key.cmp(key.unwrap_or(&addr.key)))
    };
    &sorted[sorted.partition_point(|entry| order(entry).is_lt())..sorted.partition_point(|entry| order(entry).is_le())]
}
