//! Tells which values and texts may be secrets, so that no fingerprint is kept of them.

use orogen_addr::{Mode, Reference};
use orogen_config::{ROOT_MODULE, TypedBody};
use orogen_provider::{Attribute, Block};
use orogen_syntax::{Body, Expr, ExprKind};

use crate::eval::Evaluation;
use crate::program::{Context, Kind, NodeId, Program};

/// For each named value: it is no secret, and it reaches the state by a way that is none. That leaves out a password
/// that only a provider, a provisioner or a write-only argument gets, although nobody marked it. It also leaves out a
/// collection that is read both ways, since one part of it may be such a password.
pub fn public_values(eval: &Evaluation<'_>) -> Vec<bool> {
    let program = eval.program;
    let (mut public, mut feeds_secret) = (vec![false; program.nodes.len()], vec![false; program.nodes.len()]);
    for &id in program.order.iter().rev() {
        let (node, at) = (program.node(id), id as usize);
        let is_root_output = matches!(node.kind, Kind::Output(_)) && node.module == ROOT_MODULE;
        let is_secret = is_secret(program, id);
        let is_collection = || eval.frames_of(node.module).iter().any(|frame| frame.value(id).len().is_some());
        let may_hold_secret = feeds_secret[at] && is_collection();
        let (reaches_state, hands_on_secret) =
            ((public[at] || is_root_output) && !is_secret, is_secret || feeds_secret[at]);
        public[at] = reaches_state && !may_hold_secret;
        let mut note = |read: NodeId, is_open: bool, is_secret: bool| {
            public[read as usize] |= is_open;
            feeds_secret[read as usize] |= is_secret;
        };
        let mut follow = |module, expr: &Expr, is_open, is_secret| {
            values_read(program, module, expr).into_iter().for_each(|(read, _)| note(read, is_open, is_secret));
        };
        node.repetition().and_then(|it| it.expr()).into_iter().for_each(|expr| follow(node.module, expr, true, false));
        match (node.kind, node.binding.as_deref()) {
            (Kind::Resource(block), Some(binding)) if block.addr.mode != Mode::Ephemeral => {
                let schema = &binding.schema.block;
                each_expr(&binding.body, schema, None, &mut |expr, secret| follow(node.module, expr, !secret, secret));
            }
            (Kind::Export { output, .. }, _) => note(output, reaches_state, hands_on_secret),
            (Kind::Close { child }, _) => {
                program.modules[child]
                    .outputs
                    .values()
                    .for_each(|&output| note(output, reaches_state, hands_on_secret));
            }
            _ => written(program, id)
                .into_iter()
                .for_each(|(module, expr)| follow(module, expr, reaches_state, hands_on_secret)),
        }
        // No schema says which of these arguments are secret. A whole collection there is most often the default tags.
        for body in unseen_bodies(node.kind) {
            body.for_each_expr(&mut |expr| {
                values_read(program, node.module, expr)
                    .into_iter()
                    .for_each(|(read, is_part)| note(read, false, is_part));
            });
        }
    }
    public
}

/// The bodies whose values never reach the state.
fn unseen_bodies(kind: Kind<'_>) -> Vec<&Body> {
    match kind {
        Kind::Provider(block) => vec![&block.body],
        Kind::Resource(block) if block.addr.mode == Mode::Ephemeral => vec![&block.body],
        Kind::Resource(block) => block.provisioner_bodies().collect(),
        _ => Vec::new(),
    }
}

/// For each named value: it is `public`, and so are all the named values that it reads.
pub fn wholly_public(program: &Program<'_>, public: &[bool]) -> Vec<bool> {
    let mut wholly = vec![true; public.len()];
    for &id in program.order.iter().filter(|&&id| program.node(id).resource().is_none()) {
        wholly[id as usize] =
            public[id as usize] && program.node(id).reads.iter().all(|read| wholly[read.node as usize]);
    }
    wholly
}

/// The expression that gives a named value, and the module whose names it uses.
pub fn written<'a>(program: &Program<'a>, id: NodeId) -> Option<(usize, &'a Expr)> {
    let node = program.node(id);
    match node.kind {
        Kind::Local(local) => Some((node.module, &local.expr)),
        Kind::Output(output) => Some((node.module, &output.expr)),
        Kind::Variable(variable) => {
            let (caller, call) = program.config.call(node.module)?;
            Some((caller, &call.arguments.get(&variable.name)?.expr))
        }
        _ => None,
    }
}

/// The variables, locals and modules that an expression names, each with whether it takes only a part.
fn values_read(program: &Program<'_>, module: usize, expr: &Expr) -> Vec<(NodeId, bool)> {
    let mut nodes = Vec::new();
    expr.visit_traversals(&mut |traversal| {
        if matches!(traversal.root.as_str(), "var" | "local" | "module")
            && let Ok(reference) = Reference::parse(traversal)
            && let Ok(node) = program.resolve(module, &reference, Context::default())
        {
            nodes.extend(node.map(|node| (node, traversal.steps.len() > reference.consumed)));
        }
    });
    nodes
}

fn is_secret(program: &Program<'_>, id: NodeId) -> bool {
    let is_declared_so = match program.node(id).kind {
        Kind::Variable(variable) => variable.is_secret(),
        Kind::Output(output) => output.sensitive || output.ephemeral,
        _ => false,
    };
    is_declared_so || written(program, id).is_some_and(|(_, expr)| makes_secret(expr))
}

fn makes_secret(expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(&mut |inner| {
        found |= matches!(inner.kind(), ExprKind::Call(call) if call.name.trim_start_matches("core::") == "sensitive");
    });
    found
}

/// Whether an argument, or the nested blocks of that name, may spell out a secret.
pub fn is_secret_setting(body: &TypedBody, schema: &Block, name: &str) -> bool {
    let mut found = false;
    each_expr(body, schema, Some(name), &mut |_, is_secret| found |= is_secret);
    found
}

/// Visits the expressions of a body, or of one of its settings, and says of each whether it may be a secret.
pub fn each_expr(body: &TypedBody, schema: &Block, only: Option<&str>, visit: &mut dyn FnMut(&Expr, bool)) {
    let is_wanted = |name: &str| only.is_none_or(|only| only == name);
    for argument in body.arguments().iter().filter(|argument| is_wanted(&argument.name)) {
        let is_secret = schema.attributes.get(&argument.name).is_none_or(holds_secret);
        visit(&argument.expr, is_secret || makes_secret(&argument.expr));
    }
    for group in body.blocks().iter().filter(|group| is_wanted(&group.name)) {
        let Some(nested) = group.schema(schema) else { continue };
        let is_secret = schema.attributes.get(&group.name).is_some_and(holds_secret);
        for item in &group.items {
            if let Some(dynamic) = &item.dynamic {
                // Its elements may reach any argument of the block.
                let feeds_secret = nested.block.has_sensitive() || nested.block.has_write_only();
                visit(&dynamic.for_each, is_secret || feeds_secret || makes_secret(&dynamic.for_each));
            }
            each_expr(&item.body, &nested.block, None, &mut |expr, inner| visit(expr, inner || is_secret));
        }
    }
}

fn holds_secret(attribute: &Attribute) -> bool {
    let mut nested = attribute.nested.iter().flat_map(|nested| nested.attributes.values());
    attribute.sensitive || attribute.write_only || nested.any(holds_secret)
}
