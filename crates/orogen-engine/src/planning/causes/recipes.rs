//! Digests of what an apply will do that its plan cannot show, so that two plans can be told apart by it.
//!
//! A recipe holds an expression's text, and each part of a value that it reads. Where such a part is not known yet, it
//! holds the text that gives it and what that reads in turn.

use foldhash::{HashMap, HashSet};
use orogen_config::ROOT_MODULE;
use orogen_plan::{Action, Change, Group, Plan, Recipes};
use orogen_syntax::{Body, Expr};
use orogen_value::{Marks, PathStep, Value};

use super::drafts::{outputs, split_instance};
use super::part::{Pick, written};
use super::reads::{Cache, Reading, Source};
use crate::eval::{BlockScope, Evaluation, Instance, Repeat};
use crate::fingerprints::Digest;
use crate::program::Kind;

struct Cook<'e, 'r> {
    eval: &'e Evaluation<'r>,
    cache: Cache,
    /// What is left out of every value. Credentials are renewed between two plans.
    hidden: Marks,
    digests: HashMap<Source, u64>,
}

type Owner = Option<(Group, orogen_addr::InstanceKey)>;

pub fn recipes(eval: &Evaluation<'_>, plan: &Plan) -> Recipes {
    let (mut cook, mut public) = (Cook::new(eval, Marks::EPHEMERAL), Cook::new(eval, Marks::EPHEMERAL | Marks::HIDDEN));
    let (program, mut recipes, mut providers) = (eval.program, Recipes::new(), HashSet::default());
    for change in plan.changes.iter().filter(|change| change.is_shown() && change.action != Action::NoOp) {
        providers.extend(program.find_provider(&change.provider).map(|node| (node, &change.provider_key)));
        let instance = eval.find_instance(&change.addr).filter(|_| change.action.puts());
        instance.iter().for_each(|instance| cook.settings(instance, change, &mut recipes));
        let Some(block) = program.config.resource(&change.addr.config()).filter(|it| !it.provisioners.is_empty())
        else {
            continue;
        };
        let mut digest = Digest::default();
        block
            .provisioners
            .iter()
            .for_each(|it| _ = digest.shown(format_args!("{} {:?} {:?}", it.kind, it.when, it.on_failure)));
        for (position, body) in block.provisioner_bodies().enumerate() {
            digest.body(body);
            if let Some(instance) = &instance {
                let cook = if position < block.provisioners.len() { &mut cook } else { &mut public };
                cook.read_body(&mut digest, body, eval.instance_scope(instance), owner(instance));
            }
        }
        recipes.insert(format!("the provisioners of {}", change.addr), digest.finish());
    }
    for output in plan.outputs.iter().filter(|output| !output.after.is_wholly_known()) {
        if let Some(&node) = program.modules[ROOT_MODULE].outputs.get(&output.name) {
            recipes.insert(program.name(node), cook.of_source(Source::Value(eval.root().group(node), Vec::new())));
        }
    }
    for (node, key) in providers {
        if let (Kind::Provider(block), Some(frame)) =
            (program.node(node).kind, eval.first_frame_of(program.node(node).module))
        {
            let mut digest = Digest::default();
            digest.body(&block.body);
            block.for_each.iter().for_each(|each| public.read_expr(&mut digest, each, eval.module_scope(&frame)));
            public.read_body(&mut digest, &block.body, eval.scope(&frame, Repeat::of(key, None)), None);
            recipes.insert(format!("{}{key}", program.name(node)), digest.finish());
        }
    }
    for invocation in plan.invocations.iter().filter(|invocation| !invocation.config.is_wholly_known()) {
        let (group, frame) = (invocation.group, eval.frame(invocation.group.frame));
        if let (Kind::Action(block), Some(repeat)) =
            (program.node(group.node).kind, frame.repeat(group.node, &invocation.key))
        {
            let mut digest = Digest::default();
            digest.body(&block.body);
            cook.read_body(&mut digest, &block.body, eval.scope(&frame, repeat), Some((group, invocation.key.clone())));
            recipes.insert(invocation.addr.clone(), digest.finish());
        }
    }
    recipes
}

fn owner(instance: &Instance<'_>) -> Owner {
    Some((instance.frame.group(instance.node), instance.addr.key.clone()))
}

impl<'e, 'r> Cook<'e, 'r> {
    fn new(eval: &'e Evaluation<'r>, hidden: Marks) -> Self {
        let mut cache = Cache::default();
        cache.allowance = isize::MAX;
        Self { eval, cache, hidden, digests: HashMap::default() }
    }

    fn settings(&mut self, instance: &Instance<'r>, change: &Change, recipes: &mut Recipes) {
        let (body, schema) = (&instance.binding.body, instance.schema());
        for name in body.names() {
            let is_write_only = schema.attributes.get(name).is_some_and(|attribute| attribute.write_only)
                || schema.blocks.get(name).is_some_and(|nested| nested.block.has_write_only());
            if is_write_only || !change.after.get(name).is_some_and(Value::is_wholly_known) {
                let mut reading =
                    Reading::new(self.eval, &mut self.cache, self.eval.instance_scope(instance), owner(instance));
                reading.body(body, &[Pick::One(PathStep::Attr(name.clone()))]);
                let (sources, mut digest) = (reading.sources, Digest::default());
                digest.setting(body, name);
                self.add(&mut digest, sources);
                recipes.insert(format!("{}.{name}", change.addr), digest.finish());
            }
        }
    }

    fn read_body(&mut self, digest: &mut Digest, body: &Body, scope: BlockScope<'_, 'r>, owner: Owner) {
        let mut reading = Reading::new(self.eval, &mut self.cache, scope, owner);
        body.for_each_expr(&mut |expr| reading.expr(expr, &[]));
        let sources = reading.sources;
        self.add(digest, sources);
    }

    fn read_expr(&mut self, digest: &mut Digest, expr: &Expr, scope: BlockScope<'_, 'r>) {
        let sources = self.passed_on(digest, expr, &[], scope, None);
        self.add(digest, sources);
    }

    fn add(&mut self, digest: &mut Digest, sources: Vec<Source>) {
        sources.into_iter().for_each(|source| _ = digest.shown(self.of_source(source)));
    }

    /// It keeps its own stack, since a chain of locals may be of any length.
    fn of_source(&mut self, start: Source) -> u64 {
        let mut stack = vec![(start.clone(), None::<(Digest, Vec<Source>)>)];
        while let Some((source, begun)) = stack.pop() {
            if let Some((mut digest, sources)) = begun {
                sources.iter().for_each(|source| _ = digest.shown(self.digests[source]));
                self.digests.insert(source, digest.finish());
            } else if !self.digests.contains_key(&source) {
                self.digests.insert(source.clone(), 0);
                let mut digest = Digest::default();
                let sources = self.begin(&mut digest, &source).unwrap_or_default();
                let next: Vec<_> = sources.iter().map(|source| (source.clone(), None)).collect();
                stack.push((source, Some((digest, sources))));
                stack.extend(next);
            }
        }
        self.digests[&start]
    }

    /// Adds what is known of the source, and gives what the rest comes from.
    fn begin(&mut self, digest: &mut Digest, source: &Source) -> Option<Vec<Source>> {
        let (eval, program) = (self.eval, self.eval.program);
        let (group, part) = match source {
            Source::Value(group, part) | Source::Repetition(group, part) => (*group, &part[..]),
            Source::Function(_, _, file) => {
                digest.word(&file.as_ref()?.fingerprint(&eval.environment)?);
                return None;
            }
            Source::Setting(..) | Source::Upgrade(_) | Source::Feed(..) => return None,
        };
        let (frame, node) = (eval.frame(group.frame), program.node(group.node));
        let scope = eval.module_scope(&frame);
        let (expr, scope, owner) = match (source, node.kind) {
            (Source::Repetition(..), _) => {
                let each = part
                    .first()
                    .and_then(Pick::name)
                    .and_then(|key| frame.repeat(group.node, &orogen_addr::InstanceKey::Str(key.clone())));
                if each.and_then(|each| each.value).is_some_and(|value| self.value(digest, &value, &part[1..])) {
                    return None;
                }
                (node.repetition()?.expr()?, scope, None)
            }
            (_, Kind::Resource(_)) => {
                let instances = frame.instances(group.node)?;
                let (key, rest) = split_instance(instances.shape, part);
                digest.word(&program.name_in(group.node, &frame.addr)).word(&written(part));
                match key.and_then(|key| instances.position(&key)) {
                    Some(position) => self.value(digest, &instances.value(position), rest),
                    None => self.value(digest, &instances.whole(), part),
                };
                return None;
            }
            (_, Kind::Expand { child, .. }) => return outputs(eval, group, child, part),
            _ if self.value(digest, &frame.value(group.node), part) => return None,
            (_, Kind::Local(local)) => (&local.expr, scope, None),
            (_, Kind::Output(output)) => (&output.expr, scope, None),
            (_, Kind::Variable(variable)) => {
                let argument = program.config.call(frame.module)?.1.arguments.get(&variable.name)?;
                let caller = Group { frame: frame.parent?, node: program.modules[frame.module].expand? };
                (&argument.expr, eval.call_scope(&frame)?, Some((caller, frame.key.clone())))
            }
            _ => return None,
        };
        Some(self.passed_on(digest, expr, part, scope, owner))
    }

    fn passed_on(
        &mut self,
        digest: &mut Digest,
        expr: &Expr,
        part: &[Pick],
        scope: BlockScope<'_, 'r>,
        owner: Owner,
    ) -> Vec<Source> {
        digest.expr(expr);
        let mut reading = Reading::new(self.eval, &mut self.cache, scope, owner);
        reading.expr(expr, part);
        reading.sources
    }

    /// Adds a part of a value, or the whole where that part cannot be found. True if it is all known.
    fn value(&self, digest: &mut Digest, value: &Value, part: &[Pick]) -> bool {
        if value.marks().intersects(self.hidden) {
            digest.word("hidden");
            return value.is_wholly_known();
        }
        let (first, rest) = (part.first(), part.get(1..).unwrap_or_default());
        let picked = match first {
            Some(Pick::One(PathStep::Index(index))) if !matches!(value.kind(), orogen_value::Kind::Set(_)) => {
                value.items().and_then(|items| items.get(*index))
            }
            _ => first.and_then(Pick::name).and_then(|name| value.get(name)),
        };
        match (picked, value.len()) {
            (Some(picked), _) => self.value(digest, picked, rest),
            (None, None) => {
                digest.value(value);
                value.is_known()
            }
            (None, Some(length)) => {
                digest.shown(length);
                value.fields().unwrap_or_default().iter().for_each(|(key, _)| _ = digest.word(key));
                if first == Some(&Pick::Keys) && value.fields().is_some() {
                    return true;
                }
                let rest = if first == Some(&Pick::Each) { rest } else { &[] };
                value.children().filter(|child| !self.value(digest, child, rest)).count() == 0
            }
        }
    }
}
