//! Expressions that are not evaluated: each is a constant or a list of references.

use orogen_addr::{Reference, Subject};
use orogen_expr::evaluate_constant;
use orogen_provider::{Block, Nesting};
use orogen_syntax::{Body, BodySchema, Content, Expr, Step, Traversal, to_source};
use orogen_value::{Type, Value, convert};

use super::Json;
use crate::style::put;

const DYNAMIC: &str = "dynamic";

/// What can be said of an expression before anything is planned.
pub(super) struct Outline {
    constant: Option<Value>,
    references: Vec<String>,
}

impl Outline {
    pub fn of(expr: &Expr) -> Self {
        let traversals = expr.traversals();
        // In JSON there may be both, since a string with references in it is still constant as text.
        let is_json = expr.span().file.name.ends_with(".json");
        let constant = (is_json || traversals.is_empty()).then(|| evaluate_constant(expr).ok()).flatten();
        Self { constant, references: traversals.iter().flat_map(references).collect() }
    }

    /// The blocks that stand for a list or set of objects, as the legacy SDK allows.
    fn of_blocks(blocks: &[&Body], ty: &Type) -> Self {
        let mut outline = Self { constant: None, references: Vec::new() };
        outline.constant = outline.objects(blocks, ty).and_then(|objects| convert(&objects, ty).ok());
        outline
    }

    /// Gathers the blocks' references, and gives their value if it is constant.
    fn objects(&mut self, blocks: &[&Body], ty: &Type) -> Option<Value> {
        let attributes = ty.element()?.as_object()?;
        let objects = blocks.iter().map(|body| {
            let (arguments, nested) = body.as_native()?;
            let fields = attributes.iter().map(|(name, ty)| {
                let inner = bodies(nested, name);
                let value = match arguments.iter().find(|argument| argument.name == *name) {
                    Some(argument) => {
                        let outline = Self::of(&argument.expr);
                        self.references.extend(outline.references);
                        outline.constant
                    }
                    None if inner.is_empty() => Some(Value::null(ty.clone())),
                    None => self.objects(&inner, ty),
                };
                Some((name.clone(), value?))
            });
            all(fields).map(Value::object)
        });
        all(objects).map(Value::tuple)
    }

    pub fn is_empty(&self) -> bool {
        self.constant.is_none() && self.references.is_empty()
    }
}

/// Every item, if none is missing. Unlike `collect`, it goes on to the end either way.
fn all<T>(items: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    Vec::from_iter(items).into_iter().collect()
}

fn bodies<'a>(blocks: &'a [orogen_syntax::Block], kind: &str) -> Vec<&'a Body> {
    blocks.iter().filter(|block| block.kind == kind).map(|block| &block.body).collect()
}

/// A traversal and each of its prefixes that names something, longest first.
fn references(traversal: &Traversal) -> Vec<String> {
    let Ok(reference) = Reference::parse(traversal) else { return Vec::new() };
    let has_container = matches!(
        reference.subject,
        Subject::Resource(_, Some(_)) | Subject::Module { key: Some(_), .. } | Subject::Module { output: Some(_), .. }
    );
    let shortest = reference.consumed.saturating_sub(usize::from(has_container));
    (shortest..=traversal.steps.len()).rev().map(|steps| prefix(traversal, steps)).collect()
}

/// The address that a `depends_on` entry names.
pub(super) fn subject(traversal: &Traversal) -> String {
    prefix(traversal, Reference::parse(traversal).map_or(traversal.steps.len(), |reference| reference.consumed))
}

fn prefix(traversal: &Traversal, steps: usize) -> String {
    let mut text = traversal.root.to_string();
    for step in traversal.steps.iter().take(steps) {
        match step {
            Step::Attr(name, _) => put!(text, ".{name}"),
            Step::Index(key, _) => put!(text, "[{}]", to_source(key)),
        }
    }
    text
}

impl Json {
    pub(super) fn expression(&mut self, expr: &Expr) {
        self.outline(&Outline::of(expr));
    }

    pub(super) fn outline(&mut self, outline: &Outline) {
        self.object(|json| {
            outline.constant.as_ref().inspect(|constant| json.key("constant_value").value(constant));
            json.list_if_any("references", &outline.references, Self::display);
        });
    }

    /// The `expressions` member for a body. Dynamic blocks have no place in it.
    pub(super) fn body_expressions(&mut self, body: &Body, block: &Block) {
        let content = content(body, block);
        if !content.attributes.is_empty() || !content.blocks.is_empty() {
            self.key("expressions").content(&content, block);
        }
    }

    fn content(&mut self, found: &Content, block: &Block) {
        self.object(|json| {
            found.attributes.iter().for_each(|attribute| json.key(&attribute.name).expression(&attribute.expr));
            for (name, attribute) in &block.attributes {
                let blocks = bodies(&found.blocks, name);
                if !blocks.is_empty() {
                    json.key(name).outline(&Outline::of_blocks(&blocks, &attribute.ty));
                }
            }
            for (kind, nested) in &block.blocks {
                let write = |json: &mut Self, body| json.content(&content(body, &nested.block), &nested.block);
                let blocks = found.blocks_of(kind);
                match nested.nesting {
                    Nesting::List | Nesting::Set => json.list_if_any(kind, blocks.map(|block| &block.body), write),
                    Nesting::Map => {
                        let labelled = blocks.filter_map(|block| Some((&block.labels.first()?.0, &block.body)));
                        json.map_if_any(kind, labelled, write);
                    }
                    Nesting::Single | Nesting::Group => {
                        blocks.take(1).for_each(|block| write(json.key(kind), &block.body))
                    }
                }
            }
        });
    }
}

fn content(body: &Body, block: &Block) -> Content {
    let schema = block.attributes.keys().fold(BodySchema::new(), |schema, name| {
        if body.has_native_block(name) { schema.block(name.clone(), &[]) } else { schema.optional(name.clone()) }
    });
    let schema = block.blocks.iter().fold(schema, |schema, (kind, nested)| {
        schema.block(kind.clone(), if nested.nesting == Nesting::Map { &["key"] } else { &[] })
    });
    if block.attributes.contains_key(DYNAMIC) || block.blocks.contains_key(DYNAMIC) {
        return body.partial_content(&schema).0;
    }
    // In an override, a dynamic block replaces the original blocks of its type.
    let mut content = body.partial_content(&schema.block(DYNAMIC, &["type"])).0;
    content.blocks.retain(|block| block.kind != DYNAMIC);
    content
}
