//! A body matched to a provider's schema once, and then evaluated for each instance.

mod evaluate;
mod lifecycle;
mod references;
mod resolve;

use orogen_provider::NestedBlock;
use orogen_syntax::{Attribute, Expr, Span};
use orogen_value::{PathStep, Str, Type};

pub use self::references::body_traversals;

/// The arguments and nested blocks that a body writes, each known to be in the schema.
#[derive(Clone, Default)]
pub struct TypedBody {
    /// Sorted by name.
    arguments: Vec<Attribute>,
    /// What each argument is converted to.
    types: Vec<Type>,
    /// Sorted by name.
    blocks: Vec<BlockGroup>,
    /// Where a lack of blocks is reported.
    opening: Option<Span>,
}

/// The blocks of one type, in source order.
#[derive(Clone)]
pub struct BlockGroup {
    pub name: Str,
    pub items: Vec<BlockItem>,
    /// The schema of an attribute that is written as blocks.
    stand_in: Option<Box<NestedBlock>>,
}

/// One nested block, or a `dynamic` block that stands for any number.
#[derive(Clone)]
pub struct BlockItem {
    pub header: Span,
    /// For a dynamic block, its `content`.
    pub body: TypedBody,
    /// The key of a block in a map of blocks.
    pub label: Option<Str>,
    pub dynamic: Option<Dynamic>,
}

#[derive(Clone)]
pub struct Dynamic {
    pub for_each: Expr,
    pub iterator: Str,
    pub labels: Vec<Expr>,
}

impl BlockGroup {
    /// The schema of these blocks, given that of the body that holds them.
    pub fn schema<'a>(&'a self, parent: &'a orogen_provider::Block) -> Option<&'a NestedBlock> {
        self.stand_in.as_deref().or_else(|| parent.blocks.get(&self.name))
    }
}

impl TypedBody {
    /// The arguments that are written, sorted by name.
    pub fn arguments(&self) -> &[Attribute] {
        &self.arguments
    }

    pub fn argument(&self, name: &str) -> Option<&Attribute> {
        let position = self.arguments.binary_search_by(|argument| argument.name.as_str().cmp(name)).ok()?;
        self.arguments.get(position)
    }

    /// The types of nested block that are written, sorted by name.
    pub fn blocks(&self) -> &[BlockGroup] {
        &self.blocks
    }

    /// Those of its arguments, and then of its nested blocks.
    pub fn names(&self) -> impl Iterator<Item = &Str> {
        self.arguments.iter().map(|argument| &argument.name).chain(self.blocks.iter().map(|group| &group.name))
    }

    pub fn block_group(&self, name: &str) -> Option<&BlockGroup> {
        self.blocks.iter().find(|group| group.name == name)
    }

    /// The nearest thing in the source to a path in the body's value; `None` if nothing on the path is written.
    pub fn span_of(&self, path: &[PathStep]) -> Option<&Span> {
        let (PathStep::Attr(name) | PathStep::Key(name), rest) = path.split_first()? else { return None };
        if let Some(argument) = self.argument(name) {
            return Some(rest.first().and_then(|step| element(&argument.expr, step)).unwrap_or(&argument.expr).span());
        }
        let items = &self.block_group(name)?.items;
        let (chosen, rest) = match rest.split_first() {
            // Where a dynamic block comes first, the position of the others is not known.
            Some((PathStep::Index(index), rest)) => {
                (items.iter().take(*index).find(|item| item.dynamic.is_some()).or(items.get(*index)), rest)
            }
            Some((PathStep::Key(key), rest)) => (items.iter().find(|item| item.label.as_ref() == Some(key)), rest),
            _ => (None, rest),
        };
        let item = chosen.or(items.first())?;
        item.body.span_of(rest).or(Some(&item.header))
    }
}

/// An element of a list or map that is written out.
fn element<'a>(expr: &'a Expr, step: &PathStep) -> Option<&'a Expr> {
    match step {
        PathStep::Index(index) => expr.as_list()?.get(*index),
        PathStep::Key(key) => {
            let is_key =
                |written: &Expr| written.as_literal_str() == Some(key) || written.as_keyword().as_ref() == Some(key);
            expr.as_map()?.iter().find(|item| is_key(&item.key)).map(|item| &item.value)
        }
        PathStep::Attr(_) => None,
    }
}
