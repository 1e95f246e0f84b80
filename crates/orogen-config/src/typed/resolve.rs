//! Matches a body to a schema.

use std::collections::BTreeMap;

use orogen_provider::{Attribute, Block, NestedBlock, Nesting};
use orogen_syntax::{AttributeSchema, Body, BodySchema, Code, Diagnostic, Diagnostics, Expr, suggestion};
use orogen_value::{Str, Type};

use super::{BlockGroup, BlockItem, Dynamic, TypedBody};

const DYNAMIC: &str = "dynamic";

impl TypedBody {
    /// Reports what the schema does not have, and what it requires but the body lacks.
    pub fn resolve(body: &Body, schema: &Block) -> (TypedBody, Diagnostics) {
        let mut diagnostics = Diagnostics::new();
        (resolve(body, schema, &mut diagnostics), diagnostics)
    }
}

fn resolve(body: &Body, schema: &Block, diagnostics: &mut Diagnostics) -> TypedBody {
    let mut stand_ins = attributes_written_as_blocks(body, schema);
    let mut content = diagnostics.absorb(body.content(&body_schema(schema, &stand_ins)));

    let mut groups: BTreeMap<Str, Vec<BlockItem>> = BTreeMap::new();
    for block in &content.blocks {
        let name = block.generated_kind();
        let item = match stand_ins.get(name).or(schema.blocks.get(name)) {
            None => {
                let hint = suggestion(name, schema.blocks.keys());
                let detail = format!("There is no block type named {name:?} here.{hint}");
                diagnostics.push(
                    Diagnostic::error("Unsupported block type", detail)
                        .with_code(Code::UnsupportedName)
                        .at(&block.header),
                );
                None
            }
            Some(nested) if block.kind == DYNAMIC && !block.labels.is_empty() => {
                dynamic_item(block, nested, diagnostics)
            }
            Some(nested) => Some(BlockItem {
                header: block.header.clone(),
                body: resolve(&block.body, &nested.block, diagnostics),
                label: block.labels.first().map(|(label, _)| label.clone()),
                dynamic: None,
            }),
        };
        if let Some(item) = item {
            groups.entry(name.clone()).or_default().push(item);
        }
    }

    content.attributes.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    let attributes = content.attributes.iter().map(|argument| schema.attributes.get(&argument.name));
    let group = |(name, items)| BlockGroup { stand_in: stand_ins.remove(&name).map(Box::new), name, items };
    TypedBody {
        types: attributes.map(|attribute| attribute.map_or(Type::Dynamic, accepted_type)).collect(),
        arguments: content.attributes,
        blocks: groups.into_iter().map(group).collect(),
        opening: Some(body.missing_item_span()),
    }
}

fn body_schema(schema: &Block, stand_ins: &BTreeMap<Str, NestedBlock>) -> BodySchema {
    let attributes = (schema.attributes.iter().filter(|(name, _)| !stand_ins.contains_key(*name)))
        .map(|(name, attribute)| AttributeSchema { name: name.clone(), required: attribute.required });
    let arguments = BodySchema { attributes: attributes.collect(), blocks: Vec::new() };
    (schema.blocks.iter().chain(stand_ins))
        .fold(arguments, |all, (name, nested)| all.block(name.clone(), labels(nested)))
        .block(Str::from(DYNAMIC), &["type"])
}

fn labels(nested: &NestedBlock) -> &'static [&'static str] {
    if nested.nesting == Nesting::Map { &["key"] } else { &[] }
}

/// The legacy SDK declares some of its blocks as lists or sets of objects, so that `name = []` can clear them.
fn attributes_written_as_blocks(body: &Body, schema: &Block) -> BTreeMap<Str, NestedBlock> {
    let stand_in = |(name, attribute): (&Str, &Attribute)| {
        let (nesting, object) = match &attribute.ty {
            Type::List(element) => (Nesting::List, element.as_object()?),
            Type::Set(element) => (Nesting::Set, element.as_object()?),
            _ => return None,
        };
        (attribute.nested.is_none() && body.has_native_block(name)).then(|| {
            let fields = object.attributes().iter().map(|(name, ty)| (name.clone(), Attribute::optional(ty.clone())));
            let block = Block::new(fields.collect(), BTreeMap::new());
            (name.clone(), NestedBlock { block, nesting, min_items: 0, max_items: 0 })
        })
    };
    schema.attributes.iter().filter_map(stand_in).collect()
}

/// The attribute's type, in which nested attributes that are not required may be left out.
fn accepted_type(attribute: &Attribute) -> Type {
    let Some(nested) = &attribute.nested else { return attribute.ty.clone() };
    let fields = nested.attributes.iter().map(|(name, field)| (name.clone(), accepted_type(field)));
    let optional = nested.attributes.iter().filter(|(_, field)| !field.required).map(|(name, _)| name.clone());
    let object = Type::object_with_optional(fields, optional);
    match nested.nesting {
        Nesting::Single | Nesting::Group => object,
        Nesting::List => Type::list(object),
        Nesting::Set => Type::set(object),
        Nesting::Map => Type::map(object),
    }
}

fn dynamic_item(
    block: &orogen_syntax::Block,
    nested: &NestedBlock,
    diagnostics: &mut Diagnostics,
) -> Option<BlockItem> {
    let schema = BodySchema::new().required("for_each").optional("iterator").block("content", &[]);
    let schema = if labels(nested).is_empty() { schema } else { schema.required("labels") };
    let content = diagnostics.absorb(block.body.content(&schema));
    let invalid = |detail: &str, span| Diagnostic::error("Invalid dynamic block", detail).at(span);

    let iterator = content.expr("iterator").map_or(Ok(block.generated_kind().clone()), |expr| {
        expr.as_keyword().ok_or_else(|| invalid("The iterator is a single name, without quotes.", expr.span()))
    });
    let labels = content.expr("labels").map_or(Ok(Vec::new()), |expr| {
        let written = expr.as_list().filter(|labels| labels.len() == 1).map(<[Expr]>::to_vec);
        written.ok_or_else(|| invalid("labels is a list, written out, of one element: the block's key.", expr.span()))
    });
    let body = match content.blocks.as_slice() {
        [only] => Ok(resolve(&only.body, &nested.block, diagnostics)),
        [] => Err(invalid(
            "A dynamic block needs a content block, which is the body of each block it makes.",
            &block.header,
        )),
        [_, second, ..] => Err(invalid("A dynamic block has only one content block.", &second.header)),
    };
    let (iterator, labels, body) =
        (diagnostics.collect(iterator), diagnostics.collect(labels), diagnostics.collect(body));
    let dynamic = Dynamic { for_each: content.expr("for_each")?.clone(), iterator: iterator?, labels: labels? };
    Some(BlockItem { header: block.header.clone(), body: body?, label: None, dynamic: Some(dynamic) })
}
