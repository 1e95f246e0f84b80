//! Finds the references by which each instance of a block reads only the module instance that has its own key.

use foldhash::HashSet;
use orogen_addr::{InstanceKey, Reference, Subject};
use orogen_config::Repetition;
use orogen_syntax::{Body, Expr, ExprKind};

/// Where each such reference starts: `for_each = module.a`, `count = length(module.a)`, and `module.a[each.key]` and
/// the like among the `arguments`. `key` is one of the module's keys, and must be of the block's type.
pub fn reads_by_own_key<'e>(
    repetition: &Repetition,
    arguments: impl IntoIterator<Item = &'e Expr>,
    key: &InstanceKey,
) -> HashSet<u32> {
    let (source, values_are_keys) = match (repetition, key) {
        (Repetition::ForEach(expr), InstanceKey::Str(_)) => (Some(expr), argument_of("toset", expr).is_some()),
        (Repetition::Count(expr), InstanceKey::Int(_)) => (argument_of("length", expr), false),
        _ => return HashSet::default(),
    };
    let is_own_key = |index: &Expr| {
        let ExprKind::Traversal(index) = index.kind() else { return false };
        match Reference::parse(index).map(|reference| reference.subject) {
            Ok(Subject::Each(name)) => index.steps.len() == 1 && (name == "key" || values_are_keys),
            Ok(Subject::Count(_)) => true,
            _ => false,
        }
    };
    let mut starts = HashSet::from_iter(source.and_then(start_of_whole));
    for argument in arguments {
        argument.walk(&mut |expr| {
            if let ExprKind::Index { collection, key: index, .. } = expr.kind()
                && is_own_key(index)
            {
                starts.extend(start_of_whole(collection));
            }
        });
    }
    starts
}

/// The expressions of a body and its nested blocks. A body in JSON has none.
pub fn native_arguments(body: &Body) -> Vec<&Expr> {
    let (arguments, blocks) = body.as_native().unwrap_or_default();
    let nested = blocks.iter().flat_map(|block| native_arguments(&block.body));
    arguments.iter().map(|argument| &argument.expr).chain(nested).collect()
}

fn argument_of<'e>(function: &str, expr: &'e Expr) -> Option<&'e Expr> {
    match expr.kind() {
        ExprKind::Call(call) if call.name == function && !call.expand_final => call.args.first(),
        _ => None,
    }
}

/// For `module.NAME` with nothing after it.
fn start_of_whole(expr: &Expr) -> Option<u32> {
    match expr.kind() {
        ExprKind::Traversal(call) if call.steps.len() == 1 => Some(call.span.start),
        _ => None,
    }
}
