//! Says what one source is, whether it was edited, and what it reads in turn.

use orogen_addr::{AbsResource, InstanceKey, ResourceInstance};
use orogen_config::inputs::{Feed, Origin};
use orogen_config::{ModuleId, ROOT_MODULE, Variable};
use orogen_expr::FileQuery;
use orogen_plan::{Action, Change, Edit, Group, LinkKind, Place, UNNAMED_FILE};
use orogen_syntax::Expr;
use orogen_value::Value;

use super::links::{Draft, Findings, Tracer};
use super::part::{Pick, differences, differs, leading_path, overlaps, same, written};
use super::reads::{Reading, Source, is_volatile};
use crate::calls;
use crate::eval::{BlockScope, Evaluation, Frame, Shape, repetition_argument};
use crate::fingerprints::{Fact, Standing, has_optionals};
use crate::program::{Kind, NodeId};

impl<'t, 'r> Tracer<'t, 'r> {
    pub(super) fn draft(&mut self, source: &Source) -> Option<Draft> {
        let (eval, program) = (self.eval, self.eval.program);
        let (group, part) = match source {
            Source::Value(group, part) | Source::Repetition(group, part) => (*group, &part[..]),
            Source::Function(name, place, file) => {
                return Some(self.function(name, file.as_ref()).amended(|link| link.place = Some(place.clone())));
            }
            Source::Setting(group, name, place) => {
                let subject = format!("{}.{name}", program.name_in(group.node, &eval.frame(group.frame).addr));
                let both = (place.clone(), format!("{}.{name}", program.name(group.node)));
                return Some(
                    Draft::edited(subject, None, Edit::Changed).amended(|link| (link.place, link.name) = both),
                );
            }
            Source::Feed(name, position) => {
                let input = eval.inputs.get(name)?;
                let Feed { root, output, .. } = input.feeds.get(*position)?.clone();
                let kind = LinkKind::Upstream { root, output };
                return Some(Draft::new(format!("inputs.{name}"), input.span.as_ref(), kind, Standing::Edited));
            }
            Source::Upgrade(module) => {
                let (subject, (_, call)) =
                    (program.config.modules[*module].path.to_string(), program.config.call(*module)?);
                return Some(Draft::edited(
                    subject,
                    Some(call.version.as_ref().unwrap_or(&call.source).span()),
                    Edit::Upgraded,
                ));
            }
        };
        let (frame, node) = (eval.frame(group.frame), group.node);
        let name = |infix: &str| format!("{}{infix}{}", program.name_in(node, &frame.addr), written(part));
        let scope = eval.module_scope(&frame);
        let mut infix = String::new();
        let draft = match program.node(node).kind {
            _ if matches!(source, Source::Repetition(..)) => {
                let (argument, expr) = repetition_argument(program.node(node).repetition()?)?;
                infix = format!(".{argument}");
                Some(self.passed_on(name(&infix), Fact::Repetition(node), expr, part, scope, None))
            }
            Kind::Local(local) => Some(self.passed_on(name(""), Fact::Text(node), &local.expr, part, scope, None)),
            Kind::Output(output) => Some(self.passed_on(name(""), Fact::Text(node), &output.expr, part, scope, None)),
            Kind::Variable(variable) if frame.module == ROOT_MODULE => Some(self.input(name(""), node, variable, part)),
            Kind::Variable(variable) => self.argument(name(""), node, variable, &frame, part),
            Kind::Resource(block) => self.resource(group, &block.addr.absolute(&frame.addr), block, part),
            Kind::Expand { call, child } => {
                let sources = outputs(eval, group, child, part)?;
                let draft = Draft::new(name(""), Some(&call.header), LinkKind::Value, Standing::Same);
                Some(Draft { link: if sources.len() > 1 { draft.link } else { None }, sources, ..draft })
            }
            _ => None,
        }?;
        if draft.standing == Standing::Same {
            return Some(draft);
        }
        Some(draft.amended(|link| {
            link.name = program.name(node) + &infix;
            if link.edit == Some(Edit::Changed) && !part.is_empty() {
                link.edit = Some(Edit::Around);
            }
        }))
    }

    fn function(&self, name: &str, file: Option<&FileQuery>) -> Draft {
        let subject = format!("{name}()");
        if is_volatile(name) {
            return Draft::new(subject, None, LinkKind::Volatile, Standing::Edited);
        }
        let origin = file.map_or(UNNAMED_FILE, |file| file.path.trim_start_matches("./")).to_owned();
        let standing = match (file, self.last_apply) {
            (Some(file), Some(last)) => {
                match last.standing(Fact::File(file, file.fingerprint(&self.eval.environment).as_deref())) {
                    Standing::Same if name == "templatefile" && self.reads_other_files(file) => Standing::Unknown,
                    standing => standing,
                }
            }
            _ => Standing::Unknown,
        };
        Draft::new(subject, None, LinkKind::Input { origin }, standing)
    }

    fn reads_other_files(&self, template: &FileQuery) -> bool {
        let bytes = self.eval.environment.files.read(template.path.as_str()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        text.split('(')
            .filter_map(|before| before.rsplit(|c: char| !c.is_alphanumeric()).next())
            .any(|function| function.starts_with("file") || function == "templatefile")
    }

    fn passed_on(
        &mut self,
        subject: String,
        fact: Fact<'_>,
        expr: &Expr,
        part: &[Pick],
        scope: BlockScope<'t, 'r>,
        owner: Option<(Group, InstanceKey)>,
    ) -> Draft {
        let rank = self.rank(scope.frame.module, false);
        let draft = Draft::new(subject, Some(expr.span()), LinkKind::Value, self.standing(fact));
        let mut reading = Reading::new(self.eval, &mut self.trail.cache, scope, owner);
        reading.expr(expr, part);
        Draft { sources: reading.sources, ..draft.amended(|link| link.rank = rank) }
    }

    /// People edit what they are given first, then what they wrote, and hardly ever what they installed.
    fn rank(&self, module: ModuleId, is_default: bool) -> u32 {
        let place = match module {
            ROOT_MODULE => 1,
            _ if self.eval.program.config.package_of(module).is_none() => 3,
            _ => 5,
        };
        place + u32::from(is_default)
    }

    fn input(&self, subject: String, node: NodeId, variable: &Variable, part: &[Pick]) -> Draft {
        let (input, standing) = (self.eval.inputs.get(&variable.name), self.standing(Fact::Input(node)));
        let counts = |feed: &Feed| {
            (feed.awaits_objects || !self.trail.is_for_waiting) && feed.paths.iter().any(|path| overlaps(path, part))
        };
        let feeds = input.iter().flat_map(|input| &input.feeds).enumerate().filter(|(_, feed)| counts(feed));
        let sources: Vec<_> = feeds.map(|(position, _)| Source::Feed(variable.name.clone(), position)).collect();
        if !sources.is_empty() && standing != Standing::Same {
            return Draft { sources, ..Draft::new(subject, Some(&variable.header), LinkKind::Value, Standing::Same) };
        }
        let origin = match input.map(|input| (&input.span, input.origin)) {
            None => "its default".into(),
            Some((Some(span), _)) => span.to_string(),
            Some((None, Origin::Environment)) => format!("TF_VAR_{}", variable.name),
            Some((None, Origin::CommandLine)) => "-var".into(),
            Some((None, Origin::Prompt)) => "the prompt".into(),
            Some((None, _)) => "the caller".into(),
        };
        let rank = if input.is_some() { 0 } else { self.rank(ROOT_MODULE, true) };
        Draft::new(subject, Some(&variable.header), LinkKind::Input { origin }, standing)
            .amended(|link| link.rank = rank)
    }

    /// A variable of a child module.
    fn argument(
        &mut self,
        subject: String,
        node: NodeId,
        variable: &Variable,
        frame: &Frame,
        part: &[Pick],
    ) -> Option<Draft> {
        let (eval, header) = (self.eval, Some(&variable.header));
        let (_, call) = eval.program.config.call(frame.module)?;
        let Some(argument) = call.arguments.get(&variable.name) else {
            if self.last_apply.is_some_and(|last| last.held(Fact::Given(node))) {
                return Some(Draft::edited(subject, Some(&call.header), Edit::Removed));
            }
            let standing = match (self.standing(Fact::Default(node, variable)), self.standing(Fact::Call(frame.module)))
            {
                // The caller may have given a value before.
                (Standing::Same, upgraded @ Standing::Upgraded(_)) => upgraded,
                (_, Standing::Edited) => Standing::Unknown,
                (own, _) => own,
            };
            let rank = self.rank(frame.module, true);
            return Some(Draft::new(subject, header, LinkKind::Value, standing).amended(|link| link.rank = rank));
        };
        let caller = Group { frame: frame.parent?, node: eval.program.modules[frame.module].expand? };
        let (scope, owner) = (eval.call_scope(frame)?, Some((caller, frame.key.clone())));
        let draft = self.passed_on(subject.clone(), Fact::Text(node), &argument.expr, part, scope, owner);
        if draft.standing != Standing::Same || !has_optionals(variable) {
            return Some(draft);
        }
        Some(match self.standing(Fact::Optionals(node, variable)) {
            Standing::Same => draft,
            standing => Draft { sources: draft.sources, ..Draft::new(subject, header, LinkKind::Value, standing) },
        })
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
            let subject = format!("{addr}{}", written(part));
            Draft { sources, ..Draft::new(subject, Some(&block.header), kind(addr.clone()), Standing::Edited) }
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
        let differing = body.names().filter_map(|name| Some((name, old.get(name)?, new.get(name)?)));
        let differing: Vec<_> = differing
            .filter(|(_, old, new)| !is_alike(old, new))
            .map(|it| (it.0, differences(it.0, it.1, it.2)))
            .collect();
        let mut sources = Vec::new();
        for (name, parts) in differing {
            let standing = self.standing(Fact::Setting(group.node, name));
            let mut reading =
                Reading::new(self.eval, &mut self.trail.cache, scope.clone(), Some((group, addr.key.clone())));
            parts.iter().for_each(|difference| _ = reading.body(body, &difference.part));
            let place = parts.first().and_then(|first| body.span_of(&leading_path(&first.part))).map(Place::from);
            match standing {
                Standing::Upgraded(module) => sources.push(Source::Upgrade(module)),
                Standing::Edited => sources.push(Source::Setting(group, name.clone(), place)),
                // It differs, and reads nothing.
                Standing::Unknown if reading.sources.is_empty() => {
                    sources.push(Source::Setting(group, name.clone(), place))
                }
                Standing::Same | Standing::Unknown => {}
            }
            sources.append(&mut reading.sources);
        }
        Some(sources)
    }
}

/// The outputs that make up a part of a module call's value.
pub(super) fn outputs(eval: &Evaluation<'_>, call: Group, child: ModuleId, part: &[Pick]) -> Option<Vec<Source>> {
    let frame = eval.frame(call.frame);
    let instances = frame.instances(call.node)?;
    let (key, part) = split_instance(instances.shape, part);
    let mut frames = eval.children(call.frame, child);
    let position = key.as_ref().map(|key| instances.position(key));
    if position == Some(None) || part.first() == Some(&Pick::Keys) {
        return Some(vec![Source::Repetition(call, key.as_ref().and_then(Pick::of_key).into_iter().collect())]);
    } else if let Some(position) = position.flatten() {
        frames = frames.nth(position).map(|only| only..only + 1)?;
    }
    let outputs = &eval.program.modules[child].outputs;
    let (nodes, rest) = match part.first().and_then(Pick::name) {
        Some(name) => (vec![*outputs.get(name)?], &part[1..]),
        None => (outputs.values().copied().collect(), &[][..]),
    };
    let groups = frames.flat_map(|frame| nodes.iter().map(move |&node| Group { frame, node }));
    Some(groups.map(|group| Source::Value(group, rest.to_vec())).collect())
}

/// A provider may give an argument back empty where it was null.
fn is_alike(old: &Value, new: &Value) -> bool {
    same(old, new) || (old.is_blank() && new.is_blank())
}

/// The instance that a part of a block's value lies in, or `None` for all of them, and the part of that instance.
pub(super) fn split_instance(shape: Shape, part: &[Pick]) -> (Option<InstanceKey>, &[Pick]) {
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
