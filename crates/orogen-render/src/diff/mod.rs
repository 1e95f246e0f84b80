//! The difference between two values as a tree, and its layout as text.
//!
//! Comparing decides what changed and knows the schema. Printing decides what to show and knows only the tree.

mod align;
mod blocks;
mod compare;
mod focus;
mod print;
mod print_leaf;

pub(crate) use compare::{Blanks, Comparer, embedded_json};
pub(crate) use focus::Focus;
pub(crate) use print::{Position, Printer};

use orogen_value::{Str, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edit {
    Keep,
    Add,
    Remove,
    Modify,
}

impl Edit {
    /// A container's edit, given those of its contents.
    fn with(self, children: impl IntoIterator<Item = Edit>) -> Edit {
        let agrees = children.into_iter().all(|child| child == Edit::Keep || child == self);
        if agrees { self } else { Edit::Modify }
    }
}

pub(crate) struct Node {
    pub edit: Edit,
    forces_replacement: bool,
    shape: Shape,
}

enum Shape {
    /// A string, number, boolean or null that is added, removed or kept.
    Scalar(Value),
    /// A scalar that becomes another of its type.
    Edited(Value, Value),
    /// The structure of a string that holds JSON.
    Json(Box<Node>),
    Fields(FieldStyle, Vec<(Str, Node)>),
    Items(ItemStyle, Vec<Node>),
    Body(Body),
    /// Known only after apply, with the removal of what was there.
    Unknown(Option<Box<Node>>),
    /// The removal of one kind of value and the addition of another.
    Retyped(Box<[Node; 2]>),
    Sensitive {
        was: bool,
        is: bool,
        inner: Box<Node>,
    },
    WriteOnly,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FieldStyle {
    Object,
    /// An object of nested attributes.
    Record,
    Map,
    /// A map of nested attributes.
    RecordMap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ItemStyle {
    /// Shows the unchanged neighbours of each change.
    InContext,
    /// Shows only the changes, and counts the rest at the end.
    ChangesOnly,
}

struct Body {
    attributes: Vec<(Str, Node)>,
    blocks: Vec<Nested>,
    /// The block has a collection of nested blocks, even if an empty one, and so never collapses to `{}`.
    spacious: bool,
}

struct Nested {
    name: Str,
    label: Option<Str>,
    node: Node,
}

impl Node {
    fn new(edit: Edit, focus: &Focus, shape: Shape) -> Self {
        Self { edit, forces_replacement: focus.forces_replacement(), shape }
    }

    /// Whether nothing changes, except perhaps that the whole starts or stops being sensitive.
    fn keeps_its_value(&self) -> bool {
        match &self.shape {
            Shape::Sensitive { inner, .. } => inner.edit == Edit::Keep,
            _ => self.edit == Edit::Keep,
        }
    }

    /// The names of the attributes and blocks that change in an object.
    pub fn changed_names(&self) -> Vec<Str> {
        let Shape::Body(body) = &self.shape else { return Vec::new() };
        let attributes = body.attributes.iter().map(|(name, node)| (name, node));
        let all = attributes.chain(body.blocks.iter().map(|block| (&block.name, &block.node)));
        let mut names: Vec<Str> =
            all.filter(|(_, node)| node.edit != Edit::Keep).map(|(name, _)| name.clone()).collect();
        names.dedup();
        names
    }
}
