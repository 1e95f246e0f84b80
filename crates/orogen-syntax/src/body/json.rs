//! Matching a JSON body against a schema, which alone tells its attributes from its blocks.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use orogen_value::Str;

use super::{Attribute, Block, BlockSchema, Body, BodySchema, Content, Unexpected, duplicate_argument};
use crate::{Code, Diagnostic, Diagnostics, Expr, ExprKind, ObjectItem, Span, suggestion};

/// A property with this name is a comment wherever a body is expected.
const COMMENT: &str = "//";

/// An object, or an array of objects whose properties are read as one.
#[derive(Debug)]
pub(super) struct JsonBody(Expr);

impl JsonBody {
    pub fn new(value: Expr) -> Self {
        Self(value)
    }

    pub fn span(&self) -> &Span {
        self.0.span()
    }

    pub fn read(
        &self,
        schema: &BodySchema,
        unexpected: Unexpected,
        diagnostics: &mut Diagnostics,
    ) -> (Content, Option<Body>) {
        let mut content = Content::default();
        let mut rest = Vec::new();
        for item in properties(&self.0, "arguments and blocks", diagnostics) {
            let name = name_of(item);
            if schema.has_attribute(&name) {
                match content.attribute(&name) {
                    Some(first) => diagnostics.push(duplicate_argument(&attribute(item), first)),
                    None => content.attributes.push(attribute(item)),
                }
            } else if let Some(expected) = schema.find_block(&name) {
                unpack_blocks(&item.value, expected, &mut Vec::new(), &mut content.blocks, diagnostics);
            } else if unexpected == Unexpected::Keep {
                rest.push(item.clone());
            } else if name != COMMENT {
                let names = schema.attributes.iter().map(|a| &a.name).chain(schema.blocks.iter().map(|b| &b.kind));
                let detail = format!("There is no argument or block named {name:?} here.{}", suggestion(&name, names));
                diagnostics.push(
                    Diagnostic::error("Extraneous JSON object property", detail)
                        .with_code(Code::UnsupportedName)
                        .at(item.key.span()),
                );
            }
        }
        let rest = (unexpected == Unexpected::Keep)
            .then(|| Body::json(Expr::new(ExprKind::JsonObject(rest), self.span().clone())));
        (content, rest)
    }

    pub fn just_attributes(&self, diagnostics: &mut Diagnostics) -> Vec<Attribute> {
        let Some(items) = self.0.as_map() else {
            diagnostics.push(wrong_type("A JSON object is needed here, with one property per argument.", &self.0));
            return Vec::new();
        };
        let mut attributes: Vec<Attribute> = Vec::with_capacity(items.len());
        let mut positions = HashMap::new();
        for attribute in items.iter().map(attribute).filter(|attribute| attribute.name != COMMENT) {
            match positions.entry(attribute.name.clone()) {
                Entry::Occupied(first) => diagnostics.push(duplicate_argument(&attribute, &attributes[*first.get()])),
                Entry::Vacant(slot) => {
                    slot.insert(attributes.len());
                    attributes.push(attribute);
                }
            }
        }
        attributes
    }
}

/// Each label is one more level of objects; below the labels is one body, or an array of them.
fn unpack_blocks(
    value: &Expr,
    expected: &BlockSchema,
    labels: &mut Vec<(Str, Span)>,
    blocks: &mut Vec<Block>,
    diagnostics: &mut Diagnostics,
) {
    if let Some(label) = expected.labels.get(labels.len()) {
        let role = format!("the {label} of each {} block", expected.kind);
        let reported = diagnostics.len();
        let items = properties(value, &role, diagnostics);
        if items.is_empty() && diagnostics.len() == reported {
            let detail = format!("At least one property is needed here, named for {role}.");
            diagnostics.push(Diagnostic::error("Missing block label", detail).at(&opening(value)));
        }
        for item in items {
            labels.push((name_of(item), item.key.span().clone()));
            unpack_blocks(&item.value, expected, labels, blocks, diagnostics);
            labels.pop();
        }
        return;
    }

    let bodies = match value.kind() {
        ExprKind::JsonObject(_) => std::slice::from_ref(value),
        ExprKind::Tuple(items) => items,
        _ if is_null(value) => return,
        _ => {
            let detail = format!("A {} block is a JSON object, or an array of objects for several.", expected.kind);
            return diagnostics.push(wrong_type(detail, value));
        }
    };
    blocks.extend(bodies.iter().map(|body| Block {
        kind: expected.kind.clone(),
        labels: labels.clone(),
        body: Body::json(body.clone()),
        header: opening(value),
    }));
}

fn properties<'a>(value: &'a Expr, role: &str, diagnostics: &mut Diagnostics) -> Vec<&'a ObjectItem> {
    let objects = match value.as_list() {
        Some(items) => items,
        None if is_null(value) => &[],
        None => std::slice::from_ref(value),
    };
    let mut found = Vec::new();
    for object in objects {
        match object.as_map() {
            Some(items) => found.extend(items),
            None => diagnostics.push(wrong_type(format!("A JSON object is needed here, to give {role}."), object)),
        }
    }
    found
}

fn name_of(item: &ObjectItem) -> Str {
    match item.key.kind() {
        ExprKind::JsonString(key) => key.text.clone(),
        _ => Str::default(),
    }
}

fn attribute(item: &ObjectItem) -> Attribute {
    let name_span = item.key.span().clone();
    Attribute { name: name_of(item), span: name_span.to(item.value.span()), name_span, expr: item.value.clone() }
}

fn is_null(value: &Expr) -> bool {
    matches!(value.kind(), ExprKind::Literal(value) if value.is_null())
}

fn opening(value: &Expr) -> Span {
    let span = value.span();
    Span::new(&span.file, span.start, span.end.min(span.start + 1))
}

fn wrong_type(detail: impl Into<String>, value: &Expr) -> Diagnostic {
    Diagnostic::error("Incorrect JSON value type", detail).at(&opening(value))
}
