//! For `-by-instance`: the blocks whose instances a block reads only by key.

use orogen_addr::{InstanceKey, Mode, Subject};
use orogen_config::{Repetition, Resource, TypedBody};
use orogen_syntax::{Expr, ExprKind, Span};
use orogen_value::{Marks, Str};

use crate::eval::{Evaluation, Instance};
use crate::program::{NodeId, Program, Read};

/// How one block reads another of its module.
pub struct Pairing {
    pub source: NodeId,
    /// Each `source[KEY]`.
    keys: Vec<Expr>,
    /// `for_each = source`.
    has_own_key: bool,
}

impl Pairing {
    /// The keys that an instance reads. `None` if the plan does not know one.
    pub fn keys_read(&self, eval: &Evaluation<'_>, instance: &Instance<'_>) -> Option<Vec<InstanceKey>> {
        let (scope, is_counted) = (eval.instance_scope(instance), is_counted(eval.program, self.source));
        let key = |expr| {
            let ty = if is_counted { orogen_value::Type::Number } else { orogen_value::Type::String };
            // An ephemeral value may be another at apply.
            let value = scope.evaluate(expr).ok().filter(|value| !value.deep_marks().intersects(Marks::EPHEMERAL))?;
            InstanceKey::from_value(&orogen_value::convert(&value.unmarked_deep(), &ty).ok()?)
        };
        self.keys.iter().map(key).chain(self.has_own_key.then(|| Some(instance.addr.key.clone()))).collect()
    }
}

fn is_counted(program: &Program<'_>, node: NodeId) -> bool {
    matches!(program.node(node).repetition(), Some(Repetition::Count(_)))
}

/// Sorted by source.
pub fn pairings(program: &Program<'_>, id: NodeId) -> Vec<Pairing> {
    let node = program.node(id);
    let Some((block, binding)) = program.resource(id).filter(|(block, _)| may_be_paired(block)) else {
        return Vec::new();
    };
    let indexes = indexes(block, &binding.body);
    let mut reads: Vec<&Read> =
        node.reads.iter().filter(|read| matches!(read.reference.subject, Subject::Resource(_, None))).collect();
    reads.sort_by_key(|read| read.node);
    let pairing = |reads: &[&Read]| {
        let source = reads[0].node;
        let read_block = program.node(source).resource().filter(|it| it.addr.mode != Mode::Ephemeral)?;
        let is_repeated = matches!(read_block.repetition, Repetition::Count(_) | Repetition::ForEach(_));
        if !is_repeated || source == id || node.explicit.contains(&source) {
            return None;
        }
        let mut pairing = Pairing { source, keys: Vec::new(), has_own_key: false };
        for read in reads {
            let span = &read.traversal.span;
            match &block.repetition {
                // The plan has settled the number.
                Repetition::Count(count) if holds(count.span(), span) => {}
                Repetition::ForEach(each) if each.span() == span && program.source_of_each(id).is_some() => {
                    pairing.has_own_key = true
                }
                _ if read.traversal.steps.len() > read.reference.consumed => return None,
                _ => pairing.keys.push(indexes.get(&place(span))?.clone()),
            }
        }
        (pairing.has_own_key || !pairing.keys.is_empty()).then_some(pairing)
    };
    reads.chunk_by(|a, b| a.node == b.node).filter_map(pairing).collect()
}

/// An action, and the conditions of a data source, are evaluated when their whole block starts.
fn may_be_paired(block: &Resource) -> bool {
    let has_conditions = !block.preconditions.is_empty() || !block.postconditions.is_empty() || block.check.is_some();
    match block.addr.mode {
        Mode::Managed => block.lifecycle.action_triggers.is_empty(),
        Mode::Data => !has_conditions,
        _ => false,
    }
}

/// A file's name, and an offset in it.
type Place = (String, u32);

fn place(span: &Span) -> Place {
    (span.file.name.to_string(), span.start)
}

fn holds(outer: &Span, inner: &Span) -> bool {
    outer.file.name == inner.file.name && outer.start <= inner.start && inner.end <= outer.end
}

/// The key of each `NAME[KEY]` in the block, by the place of the name, unless a loop may give a name in the key.
fn indexes(block: &Resource, typed: &TypedBody) -> foldhash::HashMap<Place, Expr> {
    let (mut found, mut bound) = (foldhash::HashMap::<Place, Expr>::default(), foldhash::HashSet::default());
    add_iterators(typed, &mut bound);
    let mut search = |expr: &Expr| {
        expr.walk(&mut |inner| match inner.kind() {
            ExprKind::Index { collection, key, .. } if let ExprKind::Traversal(name) = collection.kind() => {
                found.insert(place(&name.span), key.clone());
            }
            ExprKind::For(clause) => bound.extend(clause.key_name.iter().chain([&clause.value_name]).cloned()),
            _ => {}
        });
    };
    block.provisioner_bodies().chain([&block.body]).for_each(|body| body.for_each_expr(&mut search));
    for condition in block.preconditions.iter().chain(&block.postconditions) {
        [&condition.condition, &condition.error_message].into_iter().for_each(&mut search);
    }
    block.lifecycle.replace_triggered_by.iter().for_each(|trigger| search(&trigger.expr));
    found.retain(|_, key| {
        let mut is_free = true;
        key.visit_traversals(&mut |traversal| is_free &= !bound.contains(&traversal.root));
        is_free
    });
    found
}

fn add_iterators(body: &TypedBody, names: &mut foldhash::HashSet<Str>) {
    for item in body.blocks().iter().flat_map(|group| &group.items) {
        names.extend(item.dynamic.iter().map(|dynamic| dynamic.iterator.clone()));
        add_iterators(&item.body, names);
    }
}
