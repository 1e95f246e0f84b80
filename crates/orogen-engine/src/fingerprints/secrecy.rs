//! Tells which values and texts may be secrets, so that no fingerprint is kept of them.

use orogen_addr::{Mode, Reference};
use orogen_config::{ROOT_MODULE, TypedBody};
use orogen_provider::{Attribute, Block};
use orogen_syntax::{Expr, ExprKind};

use crate::program::{Context, Kind, NodeId, Program};

/// For each named value: it is no secret, and it reaches the state by a way that is none. That leaves out a password
/// that only a provider, a provisioner or a write-only argument gets, although nobody marked it.
pub fn public_values(program: &Program<'_>) -> Vec<bool> {
    let mut public = vec![false; program.nodes.len()];
    for &id in program.order.iter().rev() {
        let node = program.node(id);
        let is_root_output = matches!(node.kind, Kind::Output(_)) && node.module == ROOT_MODULE;
        public[id as usize] = (public[id as usize] || is_root_output) && !is_secret(program, id);
        let is_public = public[id as usize];
        let mut reveal = |module, expr: &Expr| {
            for read in values_read(program, module, expr) {
                public[read as usize] = true;
            }
        };
        if let Some(expr) = node.repetition().and_then(|repetition| repetition.expr()) {
            reveal(node.module, expr);
        }
        match (node.kind, node.binding.as_deref()) {
            (Kind::Resource(block), Some(binding)) if block.addr.mode != Mode::Ephemeral => {
                each_expr(&binding.body, &binding.schema.block, None, &mut |expr, is_secret| {
                    if !is_secret {
                        reveal(node.module, expr);
                    }
                });
            }
            _ if !is_public => {}
            (Kind::Export { output, .. }, _) => public[output as usize] = true,
            (Kind::Close { child }, _) => {
                program.modules[child].outputs.values().for_each(|&output| public[output as usize] = true);
            }
            _ => written(program, id).into_iter().for_each(|(module, expr)| reveal(module, expr)),
        }
    }
    public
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

/// The variables, locals and modules that an expression names.
pub fn values_read(program: &Program<'_>, module: usize, expr: &Expr) -> Vec<NodeId> {
    let mut nodes = Vec::new();
    expr.visit_traversals(&mut |traversal| {
        if matches!(traversal.root.as_str(), "var" | "local" | "module")
            && let Ok(reference) = Reference::parse(traversal)
            && let Ok(node) = program.resolve(module, &reference, Context::default())
        {
            nodes.extend(node);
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
