//! Digests of what an apply will do that its plan cannot show, so that two plans can be told apart by it.

use std::collections::{BTreeMap, BTreeSet};

use orogen_config::{ROOT_MODULE, Resource};
use orogen_plan::{Action, Change, Plan, Recipes};
use orogen_syntax::{Body, Expr};
use orogen_value::Str;

use super::digest::Digest;
use super::secrecy::{each_expr, values_read, written};
use crate::program::{Kind, NodeId, Program};

/// For each named value, a digest of its text and of all the text and variables behind it.
struct Sources<'p, 'a> {
    program: &'p Program<'a>,
    digests: Vec<u64>,
}

pub fn recipes(program: &Program<'_>, plan: &Plan) -> Recipes {
    let sources = Sources::new(program, plan, true);
    // A provider's credentials are renewed between two plans.
    let public_sources = Sources::new(program, plan, false);
    let (mut recipes, mut by_block) = (Recipes::new(), BTreeMap::<NodeId, Vec<&Change>>::new());
    let mut providers = BTreeSet::new();
    for change in plan.changes.iter().filter(|change| change.is_shown() && change.action != Action::NoOp) {
        providers.extend(program.find_provider(&change.provider));
        if let Some(node) = program.find_resource(&change.addr.config()) {
            by_block.entry(node).or_default().push(change);
        }
    }
    for (node, changes) in by_block {
        recipes.extend(sources.of_resource(node, &changes).map(|digest| (program.name(node), digest)));
    }
    for output in plan.outputs.iter().filter(|output| !output.after.is_wholly_known()) {
        let node = program.modules[ROOT_MODULE].outputs.get(&output.name);
        recipes.extend(node.map(|&node| (program.name(node), sources.digests[node as usize])));
    }
    let actions = plan.invocations.iter().filter(|invocation| !invocation.config.is_wholly_known());
    for node in providers.into_iter().chain(actions.map(|invocation| invocation.group.node)) {
        let (module, mut digest) = (program.node(node).module, Digest::default());
        match program.node(node).kind {
            Kind::Provider(block) => public_sources.body(&mut digest, module, &block.body),
            Kind::Action(block) => sources.body(&mut digest, module, &block.body),
            _ => continue,
        }
        recipes.insert(program.name(node), digest.finish());
    }
    recipes
}

impl<'p, 'a> Sources<'p, 'a> {
    fn new(program: &'p Program<'a>, plan: &Plan, with_secrets: bool) -> Self {
        let mut sources = Self { program, digests: vec![0; program.nodes.len()] };
        for &id in &program.order {
            let (node, mut digest) = (program.node(id), Digest::default());
            match (node.kind, written(program, id)) {
                (Kind::Variable(variable), _) if variable.sensitive && !with_secrets => {}
                (Kind::Variable(variable), given) => {
                    let value = match node.module {
                        ROOT_MODULE => plan.variables.get(&variable.name),
                        _ => variable.default.as_ref(),
                    };
                    value.into_iter().for_each(|value| digest.value(value));
                    given.into_iter().for_each(|(caller, expr)| sources.expr(&mut digest, caller, expr));
                    // The argument may read `each`.
                    if let (Some(_), Some(call)) = (given, program.modules[node.module].expand) {
                        digest.shown(sources.digests[call as usize]);
                    }
                }
                (_, Some((module, expr))) => sources.expr(&mut digest, module, expr),
                (Kind::Expand { .. }, _) => sources.repetition(&mut digest, id),
                (Kind::Export { output, .. }, _) => _ = digest.shown(sources.digests[output as usize]),
                (Kind::Close { child }, _) => {
                    program.modules[child]
                        .outputs
                        .values()
                        .for_each(|&it| _ = digest.shown(sources.digests[it as usize]));
                }
                _ => continue,
            }
            sources.digests[id as usize] = digest.finish();
        }
        sources
    }

    fn expr(&self, digest: &mut Digest, module: usize, expr: &Expr) {
        digest.expr(expr);
        self.behind(digest, module, expr);
    }

    fn behind(&self, digest: &mut Digest, module: usize, expr: &Expr) {
        values_read(self.program, module, expr)
            .into_iter()
            .for_each(|read| _ = digest.shown(self.digests[read as usize]));
    }

    fn body(&self, digest: &mut Digest, module: usize, body: &Body) {
        digest.body(body);
        body.for_each_expr(&mut |expr| self.behind(digest, module, expr));
    }

    fn repetition(&self, digest: &mut Digest, id: NodeId) {
        let node = self.program.node(id);
        if let Some(orogen_config::Repetition::ForEach(expr)) = node.repetition() {
            self.expr(digest, node.module, expr);
        }
    }

    fn of_resource(&self, id: NodeId, changes: &[&Change]) -> Option<u64> {
        let ((block, binding), module) = (self.program.resource(id)?, self.program.node(id).module);
        let (body, schema, mut digest) = (&binding.body, &binding.schema.block, Digest::default());
        let fields = changes.iter().flat_map(|change| change.after.fields().unwrap_or_default());
        let unknown: BTreeSet<&Str> = fields.filter(|(_, it)| !it.is_wholly_known()).map(|(name, _)| name).collect();
        let is_write_only = |name: &str| {
            schema.attributes.get(name).is_some_and(|attribute| attribute.write_only)
                || schema.blocks.get(name).is_some_and(|nested| nested.block.has_write_only())
        };
        let mut reads_each = false;
        let mut note = |expr: &Expr| expr.visit_traversals(&mut |traversal| reads_each |= traversal.root == "each");
        let names = body.arguments().iter().map(|argument| &argument.name);
        for name in names.chain(body.blocks().iter().map(|group| &group.name)) {
            if unknown.contains(name) || is_write_only(name) {
                digest.word(name).setting(body, name);
                each_expr(body, schema, Some(name), &mut |expr, _| {
                    self.behind(&mut digest, module, expr);
                    note(expr);
                });
            }
        }
        for (kind, body) in provisioner_bodies(block) {
            self.body(digest.word(&kind), module, body);
            body.for_each_expr(&mut note);
        }
        if reads_each {
            self.repetition(&mut digest, id);
        }
        Some(digest.finish())
    }
}

fn provisioner_bodies(block: &Resource) -> Vec<(String, &Body)> {
    let connections = block.connection.iter().chain(block.provisioners.iter().flat_map(|it| &it.connection));
    let own = block.provisioners.iter().map(|it| (format!("{} {:?} {:?}", it.kind, it.when, it.on_failure), &it.body));
    own.chain(connections.map(|connection| (String::new(), &connection.body))).collect()
}
