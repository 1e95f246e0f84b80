//! What one part of an expression really reads: only the branch that is taken, and only the element that is picked.

mod calls;
mod loops;

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use orogen_addr::{InstanceKey, Reference, Subject};
use orogen_config::{BlockGroup, ModuleId, TypedBody};
use orogen_expr::FileQuery;
use orogen_plan::{FrameId, Group, Place};
use orogen_syntax::{Expr, ExprKind, ObjectItem, Step, Traversal};
use orogen_value::{PathStep, Str, Type, Value, convert};

pub use self::calls::is_volatile;
use self::loops::{Bound, Origins};
use super::part::{Part, Pick};
use crate::eval::{BlockScope, Evaluation};
use crate::planning::relevant::path_step;
use crate::program::{Context, Kind};

/// A part that goes deeper stands for all that is below this depth.
const MAX_DEPTH: usize = 8;
/// No name in an expression can be this.
const SPLAT_ITEM: &str = "*";

/// Something that a value may come from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    /// A part of a named value, resource or module call. For a repeated block it starts with the instance.
    Value(Group, Part),
    /// A part of a block's `count`, `for_each` or `enabled`.
    Repetition(Group, Part),
    /// A call of a function whose result does not follow from its arguments, with the file that it reads if that is no secret.
    Function(Str, Place, Option<FileQuery>),
    /// An argument of a resource that is known to be edited.
    Setting(Group, Str, Option<Place>),
    /// The call that brings other code for this module than it did.
    Upgrade(ModuleId),
    /// One of the outputs of other roots that feed a root variable, by its position.
    Feed(Str, usize),
}

/// Identifies an expression of the configuration, which outlives every use.
type ExprId = *const ExprKind;

/// What is kept between readings, so that each instance of a block does not repeat the work of the others.
#[derive(Default)]
pub struct Cache {
    values: HashMap<(FrameId, ExprId), Option<Value>>,
    /// Where each key of a written object is; `None` if one is computed.
    positions: HashMap<ExprId, Option<HashMap<Str, usize>>>,
    origins: HashMap<(FrameId, ExprId), Option<Rc<Origins>>>,
    /// How many more expressions may be visited before named values are followed only as wholes, once each.
    pub allowance: isize,
    /// Whether `each.key` counts as a reading of `for_each`. An instance that already exists has always had its key.
    pub follows_keys: bool,
}

pub struct Reading<'a, 'r> {
    eval: &'a Evaluation<'r>,
    cache: &'a mut Cache,
    scope: BlockScope<'a, 'r>,
    /// The instance that `each` belongs to.
    owner: Option<(Group, InstanceKey)>,
    bound: Vec<Bound>,
    collections_read: HashSet<(ExprId, Part)>,
    pub sources: Vec<Source>,
}

impl<'a, 'r> Reading<'a, 'r> {
    pub fn new(
        eval: &'a Evaluation<'r>,
        cache: &'a mut Cache,
        scope: BlockScope<'a, 'r>,
        owner: Option<(Group, InstanceKey)>,
    ) -> Self {
        Self { eval, cache, scope, owner, bound: Vec::new(), collections_read: HashSet::default(), sources: Vec::new() }
    }

    /// Reads a part of a body's value. False if nothing is written for it.
    pub fn body(&mut self, body: &TypedBody, part: &[Pick]) -> bool {
        let Some(name) = part.first().and_then(Pick::name) else {
            body.arguments().iter().for_each(|argument| self.expr(&argument.expr, &[]));
            body.blocks().iter().for_each(|group| _ = self.blocks(group, &[]));
            return true;
        };
        match body.argument(name) {
            Some(argument) => {
                self.expr(&argument.expr, &part[1..]);
                true
            }
            None => body.block_group(name).is_some_and(|group| self.blocks(group, &part[1..])),
        }
    }

    fn blocks(&mut self, group: &BlockGroup, part: &[Pick]) -> bool {
        let (index, rest) = match part.split_first() {
            None | Some((Pick::One(PathStep::Attr(_)), _)) => (None, part),
            Some((pick, rest)) => (pick.index(), rest),
        };
        let is_static = group.items.iter().all(|item| item.dynamic.is_none());
        let only = if is_static { index.and_then(|index| group.items.get(index..=index)) } else { None };
        let mut is_written = false;
        for item in only.unwrap_or(&group.items) {
            if let Some(dynamic) = &item.dynamic {
                self.bind_iterator(dynamic, if group.items.len() == 1 { index } else { None });
            }
            is_written |= self.body(&item.body, rest);
            if item.dynamic.is_some() {
                self.unbind();
            }
        }
        is_written
    }

    pub fn expr(&mut self, expr: &Expr, part: &[Pick]) {
        self.cache.allowance -= 1;
        let part = &part[..part.len().min(MAX_DEPTH)];
        let (first, rest) = (part.first(), part.get(1..).unwrap_or_default());
        match expr.kind() {
            ExprKind::Traversal(traversal) => self.traversal(traversal, part),
            ExprKind::Access { source, steps } => self.expr(source, &after_steps(steps, part)),
            ExprKind::Index { collection, key, .. } => self.index(collection, key, part),
            ExprKind::Splat { source, .. } if first == Some(&Pick::Keys) => self.expr(source, part),
            ExprKind::Splat { source, each } => {
                let pick = first.filter(|pick| pick.index().is_some()).unwrap_or(&Pick::Each);
                self.bound.push(Bound::new(SPLAT_ITEM.into(), Some(source), pick.clone(), Value::dynamic()));
                self.expr(each, rest);
                self.unbind();
            }
            ExprKind::SplatItem => _ = self.element_of(SPLAT_ITEM, part),
            ExprKind::Conditional { condition, if_true, if_false } => {
                let taken = self.value(condition).and_then(|value| convert(&value, &Type::Bool).ok()?.as_bool());
                let branches = [(if_true, false), (if_false, true)].into_iter();
                branches.filter(|(_, unless)| taken != Some(*unless)).for_each(|(branch, _)| self.expr(branch, part));
                self.expr(condition, &[]);
            }
            ExprKind::Parenthesized(inner) | ExprKind::TemplateWrap(inner) => self.expr(inner, part),
            ExprKind::JsonString(string) => string.template().into_iter().for_each(|inner| self.expr(inner, part)),
            ExprKind::Tuple(items) => match first {
                Some(Pick::Keys) => {}
                Some(Pick::One(PathStep::Index(at))) => items.get(*at).into_iter().for_each(|e| self.expr(e, rest)),
                _ => items.iter().for_each(|item| self.expr(item, if first == Some(&Pick::Each) { rest } else { &[] })),
            },
            ExprKind::Object(items) | ExprKind::JsonObject(items) => self.object(expr, items, part),
            ExprKind::For(clause) => self.comprehension(expr, clause, part),
            ExprKind::Call(call) => self.call(call, part),
            other => other.for_each_child(&mut |child| self.expr(child, &[])),
        }
    }

    pub fn is_null(&mut self, expr: &Expr) -> bool {
        self.value(expr).is_some_and(|value| value.is_null())
    }

    fn traversal(&mut self, traversal: &Traversal, part: &[Pick]) {
        let from_step = |step: usize| after_steps(traversal.steps.get(step..).unwrap_or_default(), part);
        if !self.bound.is_empty() && self.element_of(&traversal.root, &from_step(0)) {
            return;
        }
        let Ok(reference) = Reference::parse(traversal) else { return };
        let (program, frame) = (self.eval.program, &self.scope.frame);
        let is_affordable = self.cache.allowance > 0;
        let if_affordable = |part| if is_affordable { part } else { Part::new() };
        let source = match &reference.subject {
            Subject::Each(name) if name == "value" => self.owner.as_ref().and_then(|(group, key)| {
                Some(Source::Repetition(*group, if_affordable(Pick::of_key(key)?.then(&from_step(1)))))
            }),
            Subject::Each(_) if self.cache.follows_keys => {
                self.owner.as_ref().map(|(group, _)| Source::Repetition(*group, vec![Pick::Keys]))
            }
            Subject::Module { call, .. } => (program.modules[frame.module].calls.get(call.as_str()))
                .map(|call| Source::Value(frame.group(call.expand), from_step(1))),
            subject => program.resolve(frame.module, &reference, Context::default()).ok().flatten().map(|node| {
                let has_key = matches!(subject, Subject::Resource(_, Some(_)));
                let part = from_step(reference.consumed - usize::from(has_key));
                let is_resource = matches!(program.node(node).kind, Kind::Resource(_));
                Source::Value(frame.group(node), if is_resource { part } else { if_affordable(part) })
            }),
        };
        self.sources.extend(source);
    }

    fn index(&mut self, collection: &Expr, key: &Expr, part: &[Pick]) {
        let pick = self.value(key).and_then(|key| Pick::of_key(&InstanceKey::from_value(&key)?));
        self.expr(collection, &pick.unwrap_or(Pick::Each).then(part));
        self.expr(key, &[]);
    }

    fn object(&mut self, expr: &Expr, items: &[ObjectItem], part: &[Pick]) {
        if let Some(name) = part.first().and_then(Pick::name)
            && let Some(positions) = self.cache.positions.entry(expr.kind()).or_insert_with(|| positions(items))
        {
            let item = positions.get(name).map(|&position| &items[position]);
            return item.into_iter().for_each(|item| self.expr(&item.value, &part[1..]));
        }
        for item in items {
            self.expr(&item.key, &[]);
            match part.split_first() {
                Some((Pick::Keys, _)) => {}
                Some((Pick::Each, rest)) => self.expr(&item.value, rest),
                _ => self.expr(&item.value, &[]),
            }
        }
    }

    /// `None` for an expression that fails or is secret: a choice that a secret makes must not show.
    fn value(&mut self, expr: &Expr) -> Option<Value> {
        let id = (self.scope.frame.id, expr.kind() as ExprId);
        if let Some(known) = self.cache.values.get(&id) {
            return known.clone();
        }
        let value = orogen_expr::evaluate(expr, &self.bindings()).ok().filter(|value| value.marks().is_empty());
        if self.is_shared(expr) {
            self.cache.values.insert(id, value.clone());
        }
        value
    }

    /// Whether an expression has one value in the whole module instance.
    fn is_shared(&self, expr: &Expr) -> bool {
        let mut is_shared = true;
        expr.visit_traversals(&mut |Traversal { root, .. }| {
            is_shared &= root != "count" && root != "each" && self.bound.iter().all(|bound| bound.name != *root);
        });
        is_shared
    }
}

fn after_steps(steps: &[Step], part: &[Pick]) -> Part {
    steps.iter().map(|step| path_step(step).map_or(Pick::Each, Pick::One)).chain(part.iter().cloned()).collect()
}

fn positions(items: &[ObjectItem]) -> Option<HashMap<Str, usize>> {
    let name = |key: &Expr| match key.kind() {
        ExprKind::BareKey(_) => key.as_keyword(),
        _ => key.as_literal_str().filter(|text| !text.contains('{')).map(Str::from),
    };
    items.iter().enumerate().map(|(position, item)| Some((name(&item.key)?, position))).collect()
}
