//! Compares the parts of a value that a schema declares: blocks and nested attributes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use orogen_provider::{Attribute, Block, NestedAttributes, NestedBlock, Nesting};
use orogen_value::{Marks, Str, Value};

use super::compare::{Guide, Pair, fields_node, items_node};
use super::{Blanks, Body, Comparer, Edit, FieldStyle, Focus, ItemStyle, Nested, Node, Shape};

impl<'s> Guide<'s> {
    /// The attributes of a single nested object.
    pub fn record(self) -> Option<&'s BTreeMap<Str, Attribute>> {
        match self {
            Self::Record(attributes) => Some(attributes),
            Self::Nested(NestedAttributes { attributes, nesting: Nesting::Single | Nesting::Group }) => {
                Some(attributes)
            }
            _ => None,
        }
    }
}

impl Comparer {
    pub(super) fn nested(self, pair: Pair, nested: &NestedAttributes, focus: &Focus) -> Node {
        let element = Guide::Record(&nested.attributes);
        let items = |items| items_node(pair, ItemStyle::ChangesOnly, items, focus);
        let noted_on_elements = |node| Node { forces_replacement: false, ..node };
        match nested.nesting {
            Nesting::Single | Nesting::Group => self.record(pair, &nested.attributes, focus),
            Nesting::List => items(self.positional(pair.items(), |_| element, focus)),
            Nesting::Set => noted_on_elements(items(self.unordered(pair.items(), element, &focus.handed_down()))),
            Nesting::Map => noted_on_elements(self.map(pair, FieldStyle::RecordMap, element, &focus.handed_down())),
        }
    }

    pub(super) fn record(self, pair: Pair, attributes: &BTreeMap<Str, Attribute>, focus: &Focus) -> Node {
        let fields = Self { blanks: Blanks::Shown }.attributes(pair, attributes, focus);
        fields_node(pair, FieldStyle::Record, fields, focus)
    }

    pub(super) fn block(self, pair: Pair, block: &Block, focus: &Focus) -> Node {
        let attributes = self.attributes(pair, &block.attributes, focus);
        let mut body = Body { attributes, blocks: Vec::new(), spacious: false };
        for (name, nested) in &block.blocks {
            let focus = focus.key(name);
            let value = pair.field(name).without_nulls().within(&focus);
            if !value.is_absent() {
                body.spacious = true;
                self.nested_blocks(&mut body.blocks, name, value, nested, &focus);
            }
        }
        let contents = body.attributes.iter().map(|(_, node)| node).chain(body.blocks.iter().map(|block| &block.node));
        Node::new(pair.edit().with(contents.map(|node| node.edit)), focus, Shape::Body(body))
    }

    fn attributes(self, pair: Pair, attributes: &BTreeMap<Str, Attribute>, focus: &Focus) -> Vec<(Str, Node)> {
        let mut nodes = Vec::with_capacity(attributes.len());
        for (name, attribute) in attributes {
            let node = if attribute.write_only {
                Some(Node::new(Edit::Keep, &focus.key(name), Shape::WriteOnly))
            } else {
                self.attribute(pair.field(name), attribute, &focus.key(name))
            };
            nodes.extend(node.map(|node| (name.clone(), node)));
        }
        // A write-only value is in neither object, and is sent again whenever its neighbours change.
        let edit = pair.edit().with(nodes.iter().map(|(_, node)| node.edit));
        for (_, node) in nodes.iter_mut().filter(|(_, node)| matches!(node.shape, Shape::WriteOnly)) {
            node.edit = edit;
        }
        nodes
    }

    fn attribute(self, pair: Pair, attribute: &Attribute, focus: &Focus) -> Option<Node> {
        let mut set = self.set_values(pair);
        // The mark on a side where the attribute is unset still hides the other side.
        let hidden = match set.before.xor(set.after) {
            Some(only) if set.sensitivity() != pair.sensitivity() => Some(only.marked(Marks::SENSITIVE)),
            Some(only) if pair.is_concealed() => Some(only.marked(Marks::CONCEALED)),
            _ => None,
        };
        if let Some(hidden) = &hidden {
            set = Pair::new(set.before.and(Some(hidden)), set.after.and(Some(hidden)));
        }
        self.unless_absent(set, Guide::attribute(attribute), focus)
    }

    /// The sides on which an attribute counts as set.
    fn set_values(self, pair: Pair<'_>) -> Pair<'_> {
        let toggled = pair.edit() == Edit::Modify && pair.after.is_some_and(Value::is_known);
        if self.blanks == Blanks::Shown || (self.blanks == Blanks::ShownWhenChanged && toggled) {
            pair.without_nulls()
        } else {
            pair.filter(|value| !value.is_null() && value.as_str() != Some(""))
        }
    }

    fn nested_blocks(self, out: &mut Vec<Nested>, name: &Str, pair: Pair, nested: &NestedBlock, focus: &Focus) {
        let mut push = |label: Option<&Str>, node| out.push(Nested { name: name.clone(), label: label.cloned(), node });
        let mut pair = pair;
        if pair.after.is_some_and(|after| !after.is_known()) {
            let had_none = pair.before.is_none_or(|before| before.len() == Some(0));
            push(None, Node::new(if had_none { Edit::Add } else { Edit::Modify }, focus, Shape::Unknown(None)));
            pair.after = None;
        }
        let (guide, inside) = (Guide::Block(&nested.block), focus.handed_down());
        // A collection of blocks has no line of its own, so each block shows that the whole is sensitive.
        let [before, after] = [pair.before, pair.after].map(|side| side.map(lower_marks));
        let lowered = Pair::new(before.as_deref(), after.as_deref());
        let nodes = match nested.nesting {
            Nesting::Single | Nesting::Group => self.unless_absent(pair, guide, focus).into_iter().collect(),
            Nesting::List => self.positional(lowered.items(), |_| guide, &inside),
            Nesting::Set => self.unordered(lowered.items(), guide, &inside),
            Nesting::Map => {
                for (key, entry) in lowered.entries() {
                    if let Some(node) = self.unless_absent(entry, guide, &inside.key(key)) {
                        push(Some(key), node);
                    }
                }
                return;
            }
        };
        nodes.into_iter().for_each(|node| push(None, node));
    }
}

/// A hidden collection as a tuple or object of hidden elements.
fn lower_marks(collection: &Value) -> Cow<'_, Value> {
    let mark = |element: &Value| element.marked(collection.marks());
    match (collection.items(), collection.fields()) {
        _ if !collection.marks().intersects(Marks::HIDDEN) => Cow::Borrowed(collection),
        (Some(items), _) => Cow::Owned(Value::tuple(items.iter().map(mark).collect())),
        (_, Some(fields)) => Cow::Owned(Value::object(fields.iter().map(|(key, field)| (key.clone(), mark(field))))),
        _ => Cow::Borrowed(collection),
    }
}
