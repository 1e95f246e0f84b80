//! Matching a native body against a schema.

use super::{Attribute, Block, BlockSchema, Body, BodySchema, Content, Unexpected};
use crate::{Code, Diagnostic, Diagnostics, Span, suggestion};

#[derive(Debug)]
pub(super) struct NativeBody {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
    pub span: Span,
}

impl NativeBody {
    pub fn read(
        &self,
        schema: &BodySchema,
        unexpected: Unexpected,
        diagnostics: &mut Diagnostics,
    ) -> (Content, Option<Body>) {
        let is_expected = |attribute: &&Attribute| schema.has_attribute(&attribute.name);
        let mut content =
            Content { attributes: self.attributes.iter().filter(is_expected).cloned().collect(), blocks: Vec::new() };
        let mut matched = content.attributes.len();
        for block in &self.blocks {
            let Some(expected) = schema.find_block(&block.kind) else { continue };
            matched += 1;
            match label_error(block, expected) {
                Some(error) => diagnostics.push(error),
                None => content.blocks.push(block.clone()),
            }
        }

        let other_attributes = self.attributes.iter().filter(|attribute| !is_expected(attribute));
        let other_blocks = self.blocks.iter().filter(|block| schema.find_block(&block.kind).is_none());
        let rest = match unexpected {
            Unexpected::Keep if matched == 0 => None,
            Unexpected::Keep => Some(Body::native(
                other_attributes.cloned().collect(),
                other_blocks.cloned().collect(),
                self.span.clone(),
            )),
            Unexpected::Report => {
                diagnostics.extend(other_attributes.map(|attribute| unsupported_argument(attribute, schema)));
                diagnostics.extend(other_blocks.map(|block| unsupported_block(block, schema)));
                None
            }
        };
        (content, rest)
    }

    pub fn just_attributes(&self, diagnostics: &mut Diagnostics) -> Vec<Attribute> {
        if let Some(block) = self.blocks.first() {
            let detail = format!("Only arguments are allowed here. To set one, write `{} = ...`.", block.kind);
            let error = Diagnostic::error(format!("Unexpected {:?} block", block.kind), detail);
            diagnostics.push(error.at(&block.kind_span()));
        }
        self.attributes.clone()
    }
}

fn label_error(block: &Block, expected: &BlockSchema) -> Option<Diagnostic> {
    let (kind, names) = (&block.kind, expected.labels);
    let (summary, span) = match block.labels.get(names.len()) {
        Some((_, extra)) => (format!("Extraneous label for {kind}"), extra.clone()),
        None => (format!("Missing {} for {kind}", names.get(block.labels.len())?), block.body.missing_item_span()),
    };
    let detail = match names {
        [] => format!("A {kind} block takes no labels."),
        [name] => format!("A {kind} block takes one label: its {name}."),
        _ => format!("A {kind} block takes {} labels: {}.", names.len(), names.join(", ")),
    };
    Some(Diagnostic::error(summary, detail).at(&span))
}

fn unsupported_argument(attribute: &Attribute, schema: &BodySchema) -> Diagnostic {
    let name = &attribute.name;
    let hint = match schema.find_block(name) {
        Some(_) => format!(" It is a block: write `{name} {{ ... }}` without the equals sign."),
        None => suggestion(name, schema.attributes.iter().map(|attribute| &attribute.name)),
    };
    Diagnostic::error("Unsupported argument", format!("There is no argument named {name:?} here.{hint}"))
        .with_code(Code::UnsupportedName)
        .at(&attribute.name_span)
}

fn unsupported_block(block: &Block, schema: &BodySchema) -> Diagnostic {
    let kind = &block.kind;
    let hint = if schema.has_attribute(kind) {
        format!(" It is an argument: write `{kind} = ...` with an equals sign.")
    } else {
        suggestion(kind, schema.blocks.iter().map(|block| &block.kind))
    };
    Diagnostic::error("Unsupported block type", format!("There is no block type named {kind:?} here.{hint}"))
        .with_code(Code::UnsupportedName)
        .at(&block.kind_span())
}
