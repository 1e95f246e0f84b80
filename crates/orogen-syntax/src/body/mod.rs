//! Bodies: the attributes and blocks of a file or block, read through a schema.

mod json;
mod merge;
mod native;
mod schema;

use std::sync::Arc;

use orogen_value::Str;

use self::json::JsonBody;
use self::merge::{Merge, MergedBody};
use self::native::NativeBody;
pub use self::schema::{AttributeSchema, BlockSchema, BodySchema, Content};
use crate::{Code, Diagnostic, Diagnostics, Expr, Span};

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Str,
    pub name_span: Span,
    pub expr: Expr,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Str,
    pub labels: Vec<(Str, Span)>,
    pub body: Body,
    /// The type and labels.
    pub header: Span,
}

/// A native body, a JSON body, or two bodies merged. Clones share the content.
#[derive(Clone, Debug)]
pub struct Body(Arc<Form>);

#[derive(Debug)]
enum Form {
    Native(NativeBody),
    Json(JsonBody),
    Merged(MergedBody),
}

/// How one reading of a body treats what the schema does not name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unexpected {
    Report,
    Keep,
}

impl Body {
    pub fn empty(span: Span) -> Self {
        Self::native(Vec::new(), Vec::new(), span)
    }

    /// A body with the given content, as if parsed from the native syntax.
    pub fn native(attributes: Vec<Attribute>, blocks: Vec<Block>, span: Span) -> Self {
        Self(Arc::new(Form::Native(NativeBody { attributes, blocks, span })))
    }

    pub(crate) fn json(value: Expr) -> Self {
        Self(Arc::new(Form::Json(JsonBody::new(value))))
    }

    /// The body's extent, from its opening brace. For a merged body, that of the first.
    pub fn span(&self) -> &Span {
        match &*self.0 {
            Form::Native(body) => &body.span,
            Form::Json(body) => body.span(),
            Form::Merged(body) => body.first.span(),
        }
    }

    /// Everything in the body. What the schema does not name is an error.
    pub fn content(&self, schema: &BodySchema) -> (Content, Diagnostics) {
        let (content, _, diagnostics) = self.read_checked(schema, Unexpected::Report);
        (content, diagnostics)
    }

    /// What the schema names, and a body that holds the rest.
    pub fn partial_content(&self, schema: &BodySchema) -> (Content, Body, Diagnostics) {
        let (content, rest, diagnostics) = self.read_checked(schema, Unexpected::Keep);
        (content, rest.unwrap_or_else(|| self.clone()), diagnostics)
    }

    /// The attributes of a body that may have any attributes but no blocks, in source order.
    pub fn just_attributes(&self) -> (Vec<Attribute>, Diagnostics) {
        let mut diagnostics = Diagnostics::new();
        let attributes = match &*self.0 {
            Form::Native(body) => body.just_attributes(&mut diagnostics),
            Form::Json(body) => body.just_attributes(&mut diagnostics),
            Form::Merged(body) => body.just_attributes(&mut diagnostics),
        };
        (attributes, diagnostics)
    }

    /// This body as an override file changes it: the other's attributes replace those of the same name,
    /// and its blocks replace all blocks of the same type, `dynamic` ones included.
    pub fn overridden_by(&self, other: Body) -> Body {
        self.merged(other, Merge::Override)
    }

    /// The content of both bodies. An attribute that both set is an error.
    pub fn joined_with(&self, other: Body) -> Body {
        self.merged(other, Merge::Join)
    }

    /// The attributes and blocks of an unmerged native body, which needs no schema to tell them apart.
    pub fn as_native(&self) -> Option<(&[Attribute], &[Block])> {
        match &*self.0 {
            Form::Native(body) => Some((&body.attributes, &body.blocks)),
            _ => None,
        }
    }

    /// Visits the expression of each attribute, in nested blocks too, with no schema. In JSON a block is an attribute.
    pub fn for_each_expr(&self, visit: &mut dyn FnMut(&Expr)) {
        match &*self.0 {
            Form::Native(body) => {
                body.attributes.iter().for_each(|attribute| visit(&attribute.expr));
                body.blocks.iter().for_each(|block| block.body.for_each_expr(visit));
            }
            Form::Json(_) => self.just_attributes().0.iter().for_each(|attribute| visit(&attribute.expr)),
            Form::Merged(body) => {
                body.first.for_each_expr(visit);
                body.second.for_each_expr(visit);
            }
        }
    }

    /// The two bodies that a merged body was made of.
    pub fn as_merged(&self) -> Option<(&Body, &Body)> {
        match &*self.0 {
            Form::Merged(body) => Some((&body.first, &body.second)),
            _ => None,
        }
    }

    /// Whether native syntax in this body writes `kind` as a block, or as a `dynamic` block.
    pub fn has_native_block(&self, kind: &str) -> bool {
        match &*self.0 {
            Form::Native(body) => body.blocks.iter().any(|block| block.generated_kind() == kind),
            Form::Json(_) => false,
            Form::Merged(body) => body.first.has_native_block(kind) || body.second.has_native_block(kind),
        }
    }

    fn merged(&self, second: Body, merge: Merge) -> Body {
        Self(Arc::new(Form::Merged(MergedBody { first: self.clone(), second, merge })))
    }

    fn read_checked(&self, schema: &BodySchema, unexpected: Unexpected) -> (Content, Option<Body>, Diagnostics) {
        let mut diagnostics = Diagnostics::new();
        let (content, rest) = self.read(schema, unexpected, &mut diagnostics);
        let missing = schema.attributes.iter().filter(|a| a.required && content.attribute(&a.name).is_none());
        for attribute in missing {
            let detail = format!("The argument {:?} is required here.", attribute.name);
            diagnostics.push(
                Diagnostic::error("Missing required argument", detail)
                    .with_code(Code::MissingArgument)
                    .at(&self.missing_item_span()),
            );
        }
        (content, rest, diagnostics)
    }

    /// The second result is what remains under [`Unexpected::Keep`], or `None` if that is the whole body.
    fn read(
        &self,
        schema: &BodySchema,
        unexpected: Unexpected,
        diagnostics: &mut Diagnostics,
    ) -> (Content, Option<Body>) {
        match &*self.0 {
            Form::Native(body) => body.read(schema, unexpected, diagnostics),
            Form::Json(body) => body.read(schema, unexpected, diagnostics),
            Form::Merged(body) => body.read(schema, unexpected, diagnostics),
        }
    }

    /// Where to report something that the body lacks: its opening brace, or in JSON its closing one.
    pub fn missing_item_span(&self) -> Span {
        let span = self.span();
        match &*self.0 {
            Form::Native(_) => Span::new(&span.file, span.start, span.end.min(span.start + 1)),
            Form::Json(_) => Span::new(&span.file, span.end.saturating_sub(1).max(span.start), span.end),
            Form::Merged(body) => body.first.missing_item_span(),
        }
    }
}

impl Block {
    /// The type of the blocks that this one stands for: its own, or the label of a `dynamic` block.
    pub fn generated_kind(&self) -> &Str {
        match self.labels.first() {
            Some((label, _)) if self.kind == "dynamic" => label,
            _ => &self.kind,
        }
    }

    /// The span of the block's type name.
    pub fn kind_span(&self) -> Span {
        let end = self.header.end.min(self.header.start + self.kind.len() as u32);
        Span::new(&self.header.file, self.header.start, end)
    }
}

pub(crate) fn duplicate_argument(repeat: &Attribute, first: &Attribute) -> Diagnostic {
    let detail = format!("The argument {:?} is already set at {}. Set it only once.", repeat.name, first.name_span);
    Diagnostic::error("Duplicate argument", detail).at(&repeat.name_span).related(&first.name_span, "first set here")
}
