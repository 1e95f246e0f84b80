//! Compares two values, guided by their type where the schema gives one.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};
use orogen_addr::ProviderSource;
use orogen_provider::{Attribute, Block, NestedAttributes};
use orogen_value::{Kind, Marks, Str, Type, Value, json};

use super::{Edit, FieldStyle, Focus, ItemStyle, Node, Shape, align};

/// A value before and after. `None` is absence, which differs from a null that a list or map holds.
#[derive(Clone, Copy)]
pub(super) struct Pair<'v> {
    pub before: Option<&'v Value>,
    pub after: Option<&'v Value>,
}

impl<'v> Pair<'v> {
    pub fn new(before: Option<&'v Value>, after: Option<&'v Value>) -> Self {
        Self { before, after }
    }

    pub fn filter(self, keep: impl Fn(&Value) -> bool) -> Self {
        Self::new(self.before.filter(|value| keep(value)), self.after.filter(|value| keep(value)))
    }

    pub fn without_nulls(self) -> Self {
        self.filter(|value| !value.is_null())
    }

    pub fn field(self, name: &str) -> Self {
        Self::new(self.before.and_then(|value| value.get(name)), self.after.and_then(|value| value.get(name)))
    }

    pub fn is_absent(self) -> bool {
        self.before.is_none() && self.after.is_none()
    }

    /// Outside the focus, the value counts as unchanged.
    pub fn within(self, focus: &Focus) -> Self {
        if focus.is_relevant() { self } else { Self::new(self.before, self.before) }
    }

    /// The edit, leaving the contents aside.
    pub fn edit(self) -> Edit {
        match (self.before, self.after) {
            (None, Some(_)) => Edit::Add,
            (Some(_), None) => Edit::Remove,
            (Some(before), Some(after)) if before.is_null() != after.is_null() => Edit::Modify,
            _ => Edit::Keep,
        }
    }

    pub fn items(self) -> [&'v [Value]; 2] {
        [self.before, self.after].map(|side| side.and_then(Value::items).unwrap_or_default())
    }

    pub fn entries(self) -> impl Iterator<Item = (&'v Str, Pair<'v>)> {
        let [before, after] = [self.before, self.after].map(|side| side.and_then(Value::fields).unwrap_or_default());
        align::fields(before, after).map(|(key, before, after)| (key, Pair::new(before, after)))
    }

    pub fn sensitivity(self) -> [bool; 2] {
        [self.before, self.after].map(|side| side.is_some_and(|value| value.marks().contains(Marks::SENSITIVE)))
    }

    pub fn is_concealed(self) -> bool {
        // An unknown gives nothing away, so the value that it replaces is hidden only by its own marks.
        [self.before, self.after]
            .into_iter()
            .flatten()
            .filter(|value| value.is_known())
            .any(|value| value.marks().contains(Marks::CONCEALED))
    }
}

/// What the schema says about a value.
#[derive(Clone, Copy)]
pub(super) enum Guide<'s> {
    /// Nothing: the value reads as its JSON does, so sets are lists and maps are objects.
    Untyped,
    Type(&'s Type),
    Nested(&'s NestedAttributes),
    Record(&'s BTreeMap<Str, Attribute>),
    Block(&'s Block),
}

impl<'s> Guide<'s> {
    fn of(ty: Option<&'s Type>) -> Self {
        ty.filter(|ty| !matches!(ty, Type::Dynamic)).map_or(Self::Untyped, Self::Type)
    }

    pub fn attribute(attribute: &'s Attribute) -> Self {
        attribute.nested.as_ref().map_or_else(|| Self::of(Some(&attribute.ty)), Self::Nested)
    }
}

/// Whether a block's empty strings are values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blanks {
    Shown,
    /// Left out, as the peers do, unless the change is from null or to null.
    ShownWhenChanged,
    /// The legacy SDK stores an unset string as an empty one.
    Hidden,
}

impl Blanks {
    pub fn of(provider: &ProviderSource, block: &Block) -> Self {
        // The legacy SDK gives every resource an `id` that is both optional and computed.
        match block.attributes.get("id") {
            _ if provider.is_builtin() => Self::Shown,
            Some(id) if id.optional && id.computed => Self::Hidden,
            _ => Self::ShownWhenChanged,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Comparer {
    pub blanks: Blanks,
}

impl Comparer {
    /// Compares two objects of a resource; either may be null.
    pub fn objects(self, before: &Value, after: &Value, block: &Block, focus: &Focus) -> Node {
        self.compare(Pair::new(Some(before), Some(after)).without_nulls(), Guide::Block(block), focus)
    }

    /// Compares two values that have no schema; either may be null.
    pub fn values(before: &Value, after: &Value) -> Node {
        let pair = Pair::new(Some(before), Some(after)).without_nulls();
        Self { blanks: Blanks::Shown }.compare(pair, Guide::Untyped, &Focus::default())
    }

    /// A value as it stands, laid out by its own type.
    pub fn unchanged(value: &Value) -> Node {
        let pair = Pair::new(Some(value), Some(value));
        Self { blanks: Blanks::Shown }.compare(pair, Guide::of(Some(&value.ty())), &Focus::default())
    }

    pub(super) fn compare(self, pair: Pair, guide: Guide, focus: &Focus) -> Node {
        let pair = pair.within(focus);
        let contents = |pair: Pair| match pair.after {
            Some(after) if !after.is_known() => self.unknown(pair.without_nulls().before, guide, focus),
            _ => self.known(pair, guide, focus),
        };
        match pair.sensitivity() {
            [false, false] if pair.is_concealed() => self.concealed(pair, guide, focus),
            [false, false] => contents(pair),
            [was, is] => {
                // Marks inside a secret are no part of its value.
                let [before, after] = [pair.before, pair.after].map(|side| side.map(Value::unmarked_deep));
                let inner = contents(Pair::new(before.as_ref(), after.as_ref()));
                let edit = if inner.edit == Edit::Keep && was != is { Edit::Modify } else { inner.edit };
                Node::new(edit, focus, Shape::Sensitive { was, is, inner: Box::new(inner) })
            }
        }
    }

    /// Hides what is known of both sides. Unlike sensitivity, being concealed is never a change.
    fn concealed(self, pair: Pair, guide: Guide, focus: &Focus) -> Node {
        let [before, after] = [pair.before, pair.after].map(|side| side.map(Value::unmarked_deep));
        let plain = Pair::new(before.as_ref(), after.as_ref());
        let mut node = self.compare(plain, guide, focus);
        let hide = |inner: Node| {
            Node::new(inner.edit, focus, Shape::Sensitive { was: true, is: true, inner: Box::new(inner) })
        };
        match node.shape {
            Shape::Unknown(old) => {
                node.shape = Shape::Unknown(old.map(|old| Box::new(Node { forces_replacement: false, ..hide(*old) })));
                node
            }
            _ if plain.without_nulls().is_absent() => node,
            _ => hide(node),
        }
    }

    fn unknown(self, before: Option<&Value>, guide: Guide, focus: &Focus) -> Node {
        let Some(before) = before else { return Node::new(Edit::Add, focus, Shape::Unknown(None)) };
        if !before.is_known() {
            return Node::new(Edit::Keep, focus, Shape::Unknown(None));
        }
        let after = guide
            .record()
            .map(|attributes| Value::object(attributes.keys().map(|name| (name.clone(), Value::dynamic()))));
        let gone = self.known(Pair::new(Some(before), after.as_ref()), guide, focus);
        Node::new(Edit::Modify, focus, Shape::Unknown(Some(Box::new(gone))))
    }

    fn known(self, pair: Pair, guide: Guide, focus: &Focus) -> Node {
        match guide {
            Guide::Untyped => self.untyped(pair, &focus.without_replacement()),
            _ if pair.without_nulls().is_absent() => self.scalar(pair, focus),
            Guide::Type(ty) => self.typed(pair, ty, focus),
            Guide::Nested(nested) => self.nested(pair, nested, focus),
            Guide::Record(attributes) => self.record(pair, attributes, focus),
            Guide::Block(block) => self.block(pair, block, focus),
        }
    }

    fn untyped(self, pair: Pair, focus: &Focus) -> Node {
        match [pair.before, pair.after].map(|side| side.map(Form::of)) {
            [Some(before), Some(after)] if before != after => self.retyped(pair, Guide::Untyped, focus),
            [Some(Form::Items), _] | [_, Some(Form::Items)] => self.list(pair, Guide::Untyped, focus),
            [Some(Form::Fields), _] | [_, Some(Form::Fields)] => {
                self.map(pair, FieldStyle::Object, Guide::Untyped, focus)
            }
            _ => self.scalar(pair, focus),
        }
    }

    fn typed(self, pair: Pair, ty: &Type, focus: &Focus) -> Node {
        match ty {
            Type::List(element) => self.list(pair, Guide::of(Some(element)), focus),
            Type::Set(element) => {
                let items = self.unordered(pair.items(), Guide::of(Some(element)), focus);
                items_node(pair, ItemStyle::ChangesOnly, items, focus)
            }
            Type::Tuple(elements) => {
                let items = self.positional(pair.items(), |index| Guide::of(elements.get(index)), focus);
                items_node(pair, ItemStyle::InContext, items, focus)
            }
            Type::Map(element) => self.map(pair, FieldStyle::Map, Guide::of(Some(element)), focus),
            Type::Object(object) => {
                let fields = pair.entries().filter_map(|(name, field)| {
                    let node = self.unless_absent(field.without_nulls(), Guide::of(object.get(name)), &focus.key(name));
                    Some((name.clone(), node?))
                });
                fields_node(pair, FieldStyle::Object, fields.collect(), focus)
            }
            _ => self.scalar(pair, focus),
        }
    }

    pub(super) fn unless_absent(self, pair: Pair, guide: Guide, focus: &Focus) -> Option<Node> {
        (!pair.within(focus).is_absent()).then(|| self.compare(pair, guide, focus))
    }

    fn retyped(self, pair: Pair, guide: Guide, focus: &Focus) -> Node {
        let sides = [Pair::new(pair.before, None), Pair::new(None, pair.after)];
        let halves = sides.map(|side| self.known(side, guide, &Focus::default()));
        Node::new(Edit::Modify, focus, Shape::Retyped(Box::new(halves)))
    }

    fn scalar(self, pair: Pair, focus: &Focus) -> Node {
        let edit = match (pair.before, pair.after) {
            (Some(before), Some(after)) if !same_scalar(before, after) => Edit::Modify,
            _ => pair.edit(),
        };
        let [before, after] = [pair.before, pair.after].map(|side| side.and_then(embedded_json));
        let shape = match (pair.before, pair.after) {
            _ if edit == Edit::Modify && before.is_some() != after.is_some() => {
                return self.retyped(pair, Guide::Untyped, focus);
            }
            _ if before.is_some() || after.is_some() => {
                let parsed = Pair::new(before.as_ref(), after.as_ref());
                Shape::Json(Box::new(self.untyped(parsed, &Focus::default())))
            }
            (Some(before), Some(after)) if edit == Edit::Modify => Shape::Edited(before.clone(), after.clone()),
            (before, after) => Shape::Scalar(before.or(after).cloned().unwrap_or_else(|| Value::null(Type::Dynamic))),
        };
        Node::new(edit, focus, shape)
    }

    pub(super) fn map(self, pair: Pair, style: FieldStyle, element: Guide, focus: &Focus) -> Node {
        let fields = pair
            .entries()
            .filter_map(|(key, entry)| Some((key.clone(), self.unless_absent(entry, element, &focus.key(key))?)));
        fields_node(pair, style, fields.collect(), focus)
    }

    fn list(self, pair: Pair, element: Guide, focus: &Focus) -> Node {
        let [before, after] = pair.items();
        let inside = focus.wholly_relevant();
        if before.is_empty() || after.is_empty() {
            let items = self.positional([before, after], |_| element, &inside);
            return items_node(pair, ItemStyle::InContext, items, focus);
        }
        let [old, new] = [before, after].map(|items| items.iter().map(|item| align::fingerprint(item, false)));
        let is_object = |value: &Value| match element {
            Guide::Type(ty) => matches!(ty, Type::Object(_)),
            _ => value.fields().is_some(),
        };

        let is_edit = |old: usize, new: usize| {
            let (old, new) = (&before[old], &after[new]);
            (is_object(old) && is_object(new)) || share_a_line(old, new)
        };
        let matches = align::sequences(&old.collect::<Vec<_>>(), &new.collect::<Vec<_>>(), is_edit);
        let items = matches.into_iter().map(|(old, new)| {
            let item = Pair::new(old.map(|at| &before[at]), new.map(|at| &after[at]));
            self.compare(item, element, &inside.index(old.or(new).unwrap_or_default()))
        });
        items_node(pair, ItemStyle::InContext, items.collect(), focus)
    }

    /// Compares the elements that have the same index.
    pub(super) fn positional<'s>(
        self,
        [before, after]: [&[Value]; 2],
        guide: impl Fn(usize) -> Guide<'s>,
        focus: &Focus,
    ) -> Vec<Node> {
        (0..before.len().max(after.len()))
            .filter_map(|at| self.unless_absent(Pair::new(before.get(at), after.get(at)), guide(at), &focus.index(at)))
            .collect()
    }

    /// The old elements, each kept or removed, and then the new ones.
    pub(super) fn unordered(self, [before, after]: [&[Value]; 2], element: Guide, focus: &Focus) -> Vec<Node> {
        // No path can name an element of a set.
        let inside = focus.wholly_relevant().index(usize::MAX);
        let mut candidates: HashMap<u64, VecDeque<usize>> = HashMap::default();
        if !before.is_empty() {
            for (at, item) in after.iter().enumerate().filter(|(_, item)| item.is_wholly_known()) {
                candidates.entry(align::fingerprint(item, true)).or_default().push_back(at);
            }
        }
        let mut joining: Vec<_> = after.iter().map(Some).collect();
        let mut nodes = Vec::with_capacity(before.len().max(after.len()));
        for old in before {
            let kept = candidates.get_mut(&align::fingerprint(old, true)).and_then(|alike| {
                let compared =
                    alike.iter().map(|&at| self.compare(Pair::new(Some(old), after.get(at)), element, &inside));
                let (place, node) = compared.enumerate().find(|(_, node)| node.keeps_its_value())?;
                joining[alike.remove(place)?] = None;
                Some(node)
            });
            nodes.push(kept.unwrap_or_else(|| self.compare(Pair::new(Some(old), None), element, &inside)));
        }
        nodes.extend(
            joining.into_iter().flatten().map(|new| self.compare(Pair::new(None, Some(new)), element, &inside)),
        );
        nodes
    }
}

pub(super) fn items_node(pair: Pair, style: ItemStyle, items: Vec<Node>, focus: &Focus) -> Node {
    Node::new(pair.edit().with(items.iter().map(|item| item.edit)), focus, Shape::Items(style, items))
}

pub(super) fn fields_node(pair: Pair, style: FieldStyle, fields: Vec<(Str, Node)>, focus: &Focus) -> Node {
    Node::new(pair.edit().with(fields.iter().map(|(_, field)| field.edit)), focus, Shape::Fields(style, fields))
}

/// The kinds of value that JSON tells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Null,
    Bool,
    Number,
    String,
    Items,
    Fields,
}

impl Form {
    fn of(value: &Value) -> Self {
        match value.kind() {
            Kind::Null(_) | Kind::Unknown(_) => Self::Null,
            Kind::Bool(_) => Self::Bool,
            Kind::Number(_) => Self::Number,
            Kind::String(_) => Self::String,
            Kind::List(_) | Kind::Set(_) | Kind::Tuple(_) => Self::Items,
            Kind::Map(_) | Kind::Object(_) => Self::Fields,
        }
    }
}

/// Whether two strings, of which one at least has several lines, have a line in common.
fn share_a_line(a: &Value, b: &Value) -> bool {
    let texts = a.as_str().zip(b.as_str()).filter(|(a, b)| a.contains('\n') || b.contains('\n'));
    texts.is_some_and(|(a, b)| {
        let lines: HashSet<&str> = a.split('\n').collect();
        b.split('\n').any(|line| lines.contains(line))
    })
}

fn same_scalar(a: &Value, b: &Value) -> bool {
    (a.is_null() && b.is_null()) || a.unmarked() == b.unmarked()
}

/// The object or array that a string holds as JSON.
pub(crate) fn embedded_json(value: &Value) -> Option<Value> {
    json::decode_implied(value.as_str().filter(|text| text.starts_with(['{', '[']))?).ok()
}
