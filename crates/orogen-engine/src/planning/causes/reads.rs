//! What one part of an expression really reads: only the branch that is taken, and only the element that is picked.

use foldhash::{HashMap, HashSet};
use orogen_addr::{InstanceKey, Reference, Subject};
use orogen_config::{BlockGroup, TypedBody};
use orogen_plan::{FrameId, Group, Place};
use orogen_syntax::{Call, Expr, ExprKind, For, ObjectItem, Step, Traversal};
use orogen_value::{PathStep, Str, Type, Value, convert};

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
    /// A call of a function whose result does not follow from its arguments.
    Function(Str, Place),
}

/// Identifies an expression of the configuration, which outlives every use.
type ExprId = *const ExprKind;

/// What is kept between readings, so that each instance of a block does not repeat the work of the others.
#[derive(Default)]
pub struct Cache {
    values: HashMap<(FrameId, ExprId), Option<Value>>,
    /// Where each key of a written object is; `None` if one is computed.
    positions: HashMap<ExprId, Option<HashMap<Str, usize>>>,
    /// How many more expressions may be visited before named values are followed only as wholes, once each.
    pub allowance: isize,
}

/// A name that stands for elements of a collection.
struct Bound {
    name: Str,
    /// `None` for a name that holds the key.
    collection: Option<Expr>,
    pick: Pick,
    /// A dynamic block's iterator has the element under `value`.
    is_iterator: bool,
    is_used: bool,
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
        let only = index.filter(|_| is_static).and_then(|index| group.items.get(index..=index));
        let pick = index.filter(|_| group.items.len() == 1).map_or(Pick::Each, |at| Pick::One(PathStep::Index(at)));
        let mut is_written = false;
        for item in only.unwrap_or(&group.items) {
            if let Some(dynamic) = &item.dynamic {
                self.bind(&dynamic.iterator, Some(&dynamic.for_each), &pick, true);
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
                self.bind(&SPLAT_ITEM.into(), Some(source), pick, false);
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
            ExprKind::For(clause) => self.comprehension(clause, part),
            ExprKind::Call(call) => self.call(call, part),
            other => other.for_each_child(&mut |child| self.expr(child, &[])),
        }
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

    fn comprehension(&mut self, clause: &For, part: &[Pick]) {
        let keeps_place = |pick: &&Pick| match &clause.key {
            None => pick.index().is_some() && clause.condition.is_none(),
            Some(key) => pick.name().is_some() && clause.key_name.is_some() && key.as_keyword() == clause.key_name,
        };
        let pick = part.first().filter(keeps_place).unwrap_or(&Pick::Each);
        self.bind(&clause.value_name, Some(&clause.collection), pick, false);
        clause.key_name.iter().for_each(|name| self.bind(name, None, pick, false));
        if part.first() != Some(&Pick::Keys) {
            self.expr(&clause.value, part.get(1..).filter(|_| !clause.group).unwrap_or_default());
        }
        clause.key.iter().chain(&clause.condition).for_each(|expr| self.expr(expr, &[]));
        clause.key_name.iter().for_each(|_| self.unbind());
        self.unbind();
    }

    fn call(&mut self, call: &Call, part: &[Pick]) {
        let (first, rest) = (part.first(), part.get(1..).unwrap_or_default());
        match (call.name.as_str(), &call.args[..]) {
            (_, args) if call.expand_final => args.iter().for_each(|argument| self.expr(argument, &[])),
            ("element", [list, index]) => {
                let length = self.value(list).and_then(|list| i64::try_from(list.len()?).ok());
                let at = self.value(index).and_then(|index| index.as_i64()?.checked_rem_euclid(length?));
                self.expr(list, &at.map_or(Pick::Each, |at| Pick::One(PathStep::Index(at as usize))).then(part));
                self.expr(index, &[]);
            }
            ("lookup", [map, key, default @ ..]) => {
                self.index(map, key, part);
                default.iter().for_each(|default| self.expr(default, part));
            }
            ("try", args) => {
                let last = args.iter().position(|argument| self.value(argument).is_some()).unwrap_or(args.len());
                args.iter().take(last + 1).for_each(|argument| self.expr(argument, part));
            }
            ("merge", args) => {
                let mut has = |map: &Expr, key: &Str| self.value(map).is_some_and(|map| map.get(key).is_some());
                let giver = first.and_then(Pick::name).and_then(|key| args.iter().rposition(|map| has(map, key)));
                // The maps after it count too: one that lacks the key now may have had it.
                args[giver.unwrap_or(0)..].iter().for_each(|map| self.expr(map, part));
            }
            ("concat", args) => match first.and_then(Pick::index).and_then(|at| self.locate(args, at)) {
                Some((list, at)) => {
                    self.expr(&args[list], &Pick::One(PathStep::Index(at)).then(rest));
                    args[..list].iter().for_each(|earlier| self.expr(earlier, &[Pick::Keys]));
                }
                None => args.iter().for_each(|list| self.expr(list, &any_element(part))),
            },
            ("values", [map]) => self.expr(map, &any_element(part)),
            ("one", [list]) => self.expr(list, &Pick::Each.then(part)),
            ("length" | "keys", [collection]) => self.expr(collection, &[Pick::Keys]),
            ("tomap" | "sensitive" | "nonsensitive" | "coalesce", args) => args.iter().for_each(|e| self.expr(e, part)),
            (name, args) => {
                if is_volatile(name) || name.starts_with("file") || name == "templatefile" {
                    self.sources.push(Source::Function(call.name.clone(), Place::from(&call.name_span)));
                }
                args.iter().for_each(|argument| self.expr(argument, &[]));
            }
        }
    }

    /// Which of several lists holds an element of them all, and where.
    fn locate(&mut self, lists: &[Expr], mut index: usize) -> Option<(usize, usize)> {
        for (position, list) in lists.iter().enumerate() {
            match index.checked_sub(self.value(list)?.len()?) {
                Some(further) => index = further,
                None => return Some((position, index)),
            }
        }
        None
    }

    fn bind(&mut self, name: &Str, collection: Option<&Expr>, pick: &Pick, is_iterator: bool) {
        let (name, collection, pick) = (name.clone(), collection.cloned(), pick.clone());
        self.bound.push(Bound { name, collection, pick, is_iterator, is_used: false });
    }

    /// A collection whose elements were not read still decides how many results there are.
    fn unbind(&mut self) {
        if let Some(Bound { collection: Some(collection), pick, is_used: false, .. }) = self.bound.pop() {
            self.collection(&collection, if pick == Pick::Each { vec![Pick::Keys] } else { pick.then(&[Pick::Keys]) });
        }
    }

    /// Reads a part of what a bound name stands for. False if the name is not bound.
    fn element_of(&mut self, name: &str, part: &[Pick]) -> bool {
        let Some(position) = self.bound.iter().rposition(|bound| bound.name == name) else { return false };
        let mut inner = self.bound.split_off(position);
        let bound = &mut inner[0];
        let part = match part.first().and_then(Pick::name) {
            Some(name) if bound.is_iterator => (name == "value").then(|| &part[1..]),
            _ => Some(part),
        };
        if let Some((collection, part)) = bound.collection.as_ref().zip(part) {
            self.collection(collection, bound.pick.then(part));
            bound.is_used = true;
        }
        self.bound.append(&mut inner);
        true
    }

    fn collection(&mut self, collection: &Expr, part: Part) {
        if self.collections_read.insert((collection.kind(), part.clone())) {
            self.expr(collection, &part);
        }
    }

    /// `None` for an expression that fails, uses a bound name or is secret: a choice that it makes must not show.
    fn value(&mut self, expr: &Expr) -> Option<Value> {
        let id = (self.scope.frame.id, expr.kind() as ExprId);
        if let Some(known) = self.cache.values.get(&id) {
            return known.clone();
        }
        let (mut is_free, mut is_shared) = (true, true);
        expr.visit_traversals(&mut |traversal| {
            is_free &= self.bound.iter().all(|bound| bound.name != traversal.root);
            is_shared &= !matches!(traversal.root.as_str(), "count" | "each");
        });
        let value = is_free.then(|| orogen_expr::evaluate(expr, &self.scope).ok()).flatten();
        let value = value.filter(|value| value.marks().is_empty());
        if is_shared {
            self.cache.values.insert(id, value.clone());
        }
        value
    }
}

/// Whether a function gives another result in every run.
pub fn is_volatile(function: &str) -> bool {
    matches!(function, "timestamp" | "plantimestamp" | "uuid" | "bcrypt")
}

fn after_steps(steps: &[Step], part: &[Pick]) -> Part {
    steps.iter().map(|step| path_step(step).map_or(Pick::Each, Pick::One)).chain(part.iter().cloned()).collect()
}

/// The same part of a collection whose elements have other keys.
fn any_element(part: &[Pick]) -> Part {
    match part.split_first() {
        Some((Pick::One(_), rest)) => Pick::Each.then(rest),
        _ => part.to_vec(),
    }
}

fn positions(items: &[ObjectItem]) -> Option<HashMap<Str, usize>> {
    let name = |key: &Expr| match key.kind() {
        ExprKind::BareKey(_) => key.as_keyword(),
        _ => key.as_literal_str().filter(|text| !text.contains('{')).map(Str::from),
    };
    items.iter().enumerate().map(|(position, item)| Some((name(&item.key)?, position))).collect()
}
