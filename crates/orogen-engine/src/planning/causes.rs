//! Says why each update, replacement and deferred read is planned: which arguments differ, and what feeds them.

use foldhash::{HashMap, HashSet};
use orogen_addr::{InstanceKey, Reference, ResourceInstance, Subject};
use orogen_config::inputs::Origin;
use orogen_plan::{Action, Cause, Change, Group, Link, LinkId, LinkKind, Place};
use orogen_syntax::Traversal;
use orogen_value::{Path, PathStep, Str, Value, format_path};

use super::changes::Changes;
use super::relevant::path_step;
use crate::eval::Evaluation;
use crate::program::{Context, Kind, NodeId, Read};

pub struct Tracer<'t, 'r> {
    eval: &'t Evaluation<'r>,
    changes: &'t Changes,
    drift: HashMap<&'t ResourceInstance, &'t Change>,
    /// By group: an instance that the refresh found changed.
    refreshed: HashMap<Group, &'t ResourceInstance>,
    pub links: Vec<Link>,
    /// `None` where nothing behind a value has changed.
    traced: HashMap<(Group, Option<InstanceKey>, Path), Option<LinkId>>,
}

impl<'t, 'r> Tracer<'t, 'r> {
    pub fn new(eval: &'t Evaluation<'r>, changes: &'t Changes) -> Self {
        let drift: HashMap<_, _> = changes.drift.iter().map(|change| (&change.addr, change)).collect();
        let mut found: Vec<_> = drift.keys().copied().chain(&changes.reread).collect();
        found.sort_by(|a, b| b.cmp(a));
        let group_of = |addr| eval.find_instance(addr).map(|instance| (instance.frame.group(instance.node), addr));
        Self {
            eval,
            changes,
            drift,
            refreshed: found.into_iter().filter_map(group_of).collect(),
            links: Vec::new(),
            traced: HashMap::default(),
        }
    }

    /// The causes that lie in the arguments of a configured instance.
    pub fn causes(&mut self, change: &Change, group: Group) -> Vec<Cause> {
        let Some((_, binding)) = self.eval.program.resource(group.node) else { return Vec::new() };
        let (block, body) = (&binding.schema.block, &binding.body);
        let mut causes = Vec::new();
        let mut by_provider = Vec::new();
        for (name, after) in change.after.fields().unwrap_or_default() {
            let path = [PathStep::Attr(name.clone())];
            let place = body.span_of(&path).map(Place::from);
            let differs = match change.before.get(name) {
                Some(before) => !same(before, after),
                None => place.is_some() && !after.is_wholly_known(),
            };
            let forces_replacement = change.replace_paths.iter().any(|forcing| forcing.starts_with(&path));
            if !differs {
                continue;
            } else if place.is_none() && block.attributes.get(name).is_some_and(|attribute| attribute.computed) {
                by_provider.extend((forces_replacement || change.action == Action::Update).then(|| name.clone()));
            } else if self
                .drift
                .get(&change.addr)
                .and_then(|drift| drift.before.get(name))
                .is_some_and(|last| same(last, after))
            {
                causes.push(Cause::Drift { name: name.clone(), place, forces_replacement });
            } else {
                let from = self.follow_all(group, &change.addr.key, &body.argument_traversals(name));
                causes.push(Cause::Argument { name: name.clone(), place, forces_replacement, from });
            }
        }
        if causes.is_empty() && change.causes.is_empty() {
            causes.push(Cause::Provider { names: by_provider });
        }
        causes
    }

    /// The links behind references that are written in the block of `group`, for its instance `key`.
    pub fn follow_all(&mut self, group: Group, key: &InstanceKey, traversals: &[Traversal]) -> Vec<LinkId> {
        let program = self.eval.program;
        let mut seen = HashSet::default();
        let mut links = Vec::new();
        for traversal in traversals {
            let Ok(reference) = Reference::parse(traversal) else { continue };
            if matches!(&reference.subject, Subject::Each(name) if name == "value") {
                let for_each = program.node(group.node).resource().and_then(|block| block.repetition.expr());
                links.extend(self.follow_all(group, key, &for_each.map(|expr| expr.traversals()).unwrap_or_default()));
            } else if let Ok(Some(node)) =
                program.resolve(program.node(group.node).module, &reference, Context::default())
            {
                links.extend(self.follow(Group { frame: group.frame, node }, Some((&reference, traversal)), Some(key)));
            }
        }
        links.retain(|&link| seen.insert(link));
        links
    }

    /// `own_key` is the key of the instance that asks: blocks that are indexed alike usually pair their instances.
    fn follow(
        &mut self,
        group: Group,
        by: Option<(&Reference, &Traversal)>,
        own_key: Option<&InstanceKey>,
    ) -> Option<LinkId> {
        let (mut key, mut path) = (None, Path::new());
        if let Some((Reference { subject: Subject::Resource(_, literal), consumed, .. }, traversal)) = by {
            key = literal.clone().or(own_key.filter(|key| self.changes.of_instance(group, key).is_some()).cloned());
            path = traversal.steps[*consumed..].iter().map_while(path_step).collect();
        }
        let question = (group, key, path);
        if let Some(&known) = self.traced.get(&question) {
            return known;
        }
        let link = match self.eval.program.node(group.node).kind {
            Kind::Resource(_) => self.resource_link(group, question.1.as_ref(), &question.2),
            _ => self.value_link(group),
        };
        let id = link.map(|link| {
            self.links.push(link);
            self.links.len() as LinkId - 1
        });
        self.traced.insert(question, id);
        id
    }

    fn resource_link(&self, group: Group, key: Option<&InstanceKey>, path: &Path) -> Option<Link> {
        let alters = |change: &&Change| {
            !change.before.at(path).zip(change.after.at(path)).is_some_and(|(old, new)| same(old, new))
        };
        let change = match key {
            Some(key) => self.changes.of_instance(group, key).filter(alters),
            None => self.changes.of_group(group).filter(alters).min_by_key(|change| &change.addr),
        };
        let (addr, kind) = match change {
            Some(change) => (&change.addr, LinkKind::Change(change.addr.clone())),
            None => self.refreshed.get(&group).map(|&addr| (addr, LinkKind::Refreshed(addr.clone())))?,
        };
        Some(Link {
            subject: format!("{addr}{}", format_path(path)),
            place: self.place(group.node),
            kind,
            from: Vec::new(),
        })
    }

    fn value_link(&mut self, group: Group) -> Option<Link> {
        let (eval, frame) = (self.eval, self.eval.frame(group.frame));
        let mut from: Vec<_> = sources(eval, group)
            .into_iter()
            .filter_map(|(source, read)| self.follow(source, read.map(|read| (&read.reference, &read.traversal)), None))
            .collect();
        from.sort_unstable();
        from.dedup();
        let kind = match eval.program.node(group.node).kind {
            Kind::Variable(variable) if frame.parent.is_none() => {
                LinkKind::Input { origin: self.origin(&variable.name) }
            }
            _ if from.is_empty() => return None,
            _ => LinkKind::Value,
        };
        Some(Link { subject: eval.program.name_in(group.node, &frame.addr), place: self.place(group.node), kind, from })
    }

    fn origin(&self, variable: &Str) -> String {
        let Some(input) = self.eval.inputs.get(variable) else { return "its default".into() };
        match (&input.span, input.origin) {
            (Some(span), _) => span.to_string(),
            (None, Origin::Environment) => format!("TF_VAR_{variable}"),
            (None, Origin::CommandLine) => "-var".into(),
            (None, Origin::Prompt) => "the prompt".into(),
            (None, _) => "the caller".into(),
        }
    }

    fn place(&self, node: NodeId) -> Option<Place> {
        self.eval.program.span(node).map(Place::from)
    }
}

fn same(old: &Value, new: &Value) -> bool {
    old.known_equality(new) == Some(true)
}

/// The groups whose values flow straight into `group`, each with the reference that names it.
fn sources<'r>(eval: &Evaluation<'r>, group: Group) -> Vec<(Group, Option<&'r Read>)> {
    let program = eval.program;
    let node = program.node(group.node);
    let inner = |child, nodes: Vec<u32>| {
        eval.children(group.frame, child)
            .flat_map(|frame| nodes.iter().map(move |&node| (Group { frame, node }, None)))
            .collect()
    };
    match node.kind {
        Kind::Export { child, output } => inner(child, vec![output]),
        Kind::Close { child } => inner(child, program.modules[child].outputs.values().copied().collect()),
        _ => {
            let frame = eval.frame(group.frame);
            let source = |read: &'r Read| {
                Some((eval.enclosing(&frame, program.node(read.node).module)?.group(read.node), Some(read)))
            };
            node.reads.iter().filter(|read| read.node != group.node).filter_map(source).collect()
        }
    }
}
