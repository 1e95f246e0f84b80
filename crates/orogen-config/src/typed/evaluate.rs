//! Evaluates a resolved body to an object of the schema's type.

use orogen_expr::{Bindings, Scope, evaluate};
use orogen_provider::{Block, NestedBlock, Nesting};
use orogen_syntax::{Attribute, Diagnostic, Diagnostics, Span};
use orogen_value::{Kind, Marks, Str, Type, Value, convert};

use super::{BlockGroup, BlockItem, Dynamic, TypedBody};
use crate::model::describe_mismatch;

impl TypedBody {
    /// `schema` is the one that the body was resolved with. Marks are kept.
    pub fn evaluate(&self, schema: &Block, scope: &dyn Scope) -> Result<Value, Diagnostics> {
        self.object(schema, Context { scope, marks: Marks::NONE })
    }

    fn object(&self, schema: &Block, context: Context) -> Result<Value, Diagnostics> {
        let mut diagnostics = Diagnostics::new();
        let mut fields = Vec::with_capacity(schema.attributes.len() + schema.blocks.len());
        // The arguments and the schema's attributes are in the same order.
        let mut arguments = self.arguments.iter().zip(&self.types).peekable();
        for (name, attribute) in &schema.attributes {
            let value = match arguments.next_if(|(argument, _)| argument.name == *name) {
                Some((argument, ty)) => argument_value(argument, ty, attribute.is_read_only(), context),
                None => self.attribute_from_blocks(name, &attribute.ty, context),
            };
            fields.extend(diagnostics.collect(value).map(|value| (name.clone(), value)));
        }
        for (name, nested) in &schema.blocks {
            let items = self.block_group(name).map_or(&[][..], |group| &group.items);
            let value = expand(items, nested, context).and_then(|blocks| self.collection(name, nested, blocks));
            fields.extend(diagnostics.collect(value).map(|value| (name.clone(), value)));
        }
        if diagnostics.has_errors() { Err(diagnostics) } else { Ok(Value::object(fields)) }
    }

    /// An attribute with no argument is null, unless blocks are written in its place.
    fn attribute_from_blocks(&self, name: &Str, ty: &Type, context: Context) -> Result<Value, Diagnostics> {
        if let Some(BlockGroup { items, stand_in: Some(nested), .. }) = self.block_group(name) {
            let blocks = expand(items, nested, context)?;
            if !matches!(&blocks, Expansion::Known(blocks) if blocks.is_empty()) {
                return self.collection(name, nested, blocks);
            }
        }
        Ok(Value::null(ty.clone()))
    }

    fn collection(&self, name: &str, nested: &NestedBlock, blocks: Expansion) -> Result<Value, Diagnostics> {
        let mut blocks = match blocks {
            Expansion::Unknown(marks) => return Ok(Value::unknown(nested.implied_type()).into_marked(marks)),
            Expansion::Known(blocks) => blocks,
        };
        self.check_count(name, nested, &blocks)?;
        if blocks.is_empty() {
            return Ok(nested.empty_value());
        }
        if nested.nesting == Nesting::Map {
            blocks.sort_by(|a, b| a.label.cmp(&b.label));
            if let Some([first, repeat]) = blocks.array_windows().find(|[a, b]| a.label == b.label) {
                let detail = format!("The {name} block at {} has the same label.", first.header);
                return Err(Diagnostic::error(format!("Duplicate {name} block"), detail).at(repeat.header).into());
            }
        }
        let (element, header) = (nested.block.implied_type().clone(), blocks[0].header);
        let entry = |block: Generated| (block.label.unwrap_or_default(), block.value);
        let values = |blocks: Vec<Generated>| blocks.into_iter().map(|block| block.value).collect();
        Ok(match nested.nesting {
            Nesting::Single | Nesting::Group => blocks.swap_remove(0).value,
            Nesting::List if nested.is_dynamic() => Value::tuple(values(blocks)),
            Nesting::Map if nested.is_dynamic() => Value::object(blocks.into_iter().map(entry)),
            Nesting::Set if element.has_dynamic() => convert(&Value::tuple(values(blocks)), &Type::set(element))
                .map_err(|error| Diagnostic::error(format!("Inconsistent {name} blocks"), error.message).at(header))?,
            Nesting::List => Value::list(element, values(blocks)),
            Nesting::Set => Value::set(element, values(blocks)),
            Nesting::Map => Value::map(element, blocks.into_iter().map(entry)),
        })
    }

    fn check_count(&self, name: &str, nested: &NestedBlock, blocks: &[Generated]) -> Result<(), Diagnostic> {
        let (min, max) = (nested.min_items as usize, nested.max_items as usize);
        let max = if matches!(nested.nesting, Nesting::Single | Nesting::Group) { 1 } else { max };
        if let Some(extra) = blocks.get(max).filter(|_| max > 0) {
            let detail = format!("There are {} {name:?} blocks here, and the most allowed is {max}.", blocks.len());
            return Err(Diagnostic::error(format!("Too many {name} blocks"), detail).at(extra.header));
        }
        if blocks.len() < min {
            let detail = format!("There are {} {name:?} blocks here, and the least allowed is {min}.", blocks.len());
            let error = Diagnostic::error(format!("Insufficient {name} blocks"), detail);
            return Err(Diagnostic { span: self.opening.clone(), ..error });
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Context<'a> {
    scope: &'a dyn Scope,
    /// The marks of the `for_each` of enclosing dynamic blocks, which pass to every argument written inside them.
    marks: Marks,
}

fn argument_value(argument: &Attribute, ty: &Type, read_only: bool, context: Context) -> Result<Value, Diagnostics> {
    let (name, expr) = (&argument.name, &argument.expr);
    let value = evaluate(expr, context.scope)?;
    if read_only && value.is_known() && !value.is_null() {
        let detail = format!("The provider decides the value of {name:?}, so it cannot be set.");
        return Err(Diagnostic::error("Value for a read-only attribute", detail).at(expr.span()).into());
    }
    let converted = convert(&value, ty).map_err(|error| {
        // The path may hold the keys of a sensitive map.
        let mismatch = if value.deep_marks().is_empty() { describe_mismatch(&error) } else { error.message };
        let detail = format!("The value of {name:?} does not fit its type: {mismatch}.");
        Diagnostic::error("Incorrect attribute value type", detail).at(expr.span())
    })?;
    Ok(converted.into_marked(context.marks))
}

/// One block, written or made by a dynamic block.
struct Generated<'a> {
    header: &'a Span,
    label: Option<Str>,
    value: Value,
}

enum Expansion<'a> {
    Known(Vec<Generated<'a>>),
    /// A `for_each` is unknown, and with it the number of blocks.
    Unknown(Marks),
}

fn expand<'a>(items: &'a [BlockItem], nested: &NestedBlock, context: Context) -> Result<Expansion<'a>, Diagnostics> {
    let mut diagnostics = Diagnostics::new();
    let (mut blocks, mut unknown) = (Vec::with_capacity(items.len()), None);
    for item in items {
        let Some(dynamic) = &item.dynamic else {
            let value = diagnostics.collect(item.body.object(&nested.block, context));
            blocks.extend(value.map(|value| Generated { header: &item.header, label: item.label.clone(), value }));
            continue;
        };
        match diagnostics.collect(expand_dynamic(item, dynamic, &nested.block, context)) {
            Some(Expansion::Known(generated)) => blocks.extend(generated),
            Some(Expansion::Unknown(marks)) => unknown = Some(unknown.unwrap_or(Marks::NONE) | marks),
            None => {}
        }
    }
    diagnostics.into_result(unknown.map_or(Expansion::Known(blocks), Expansion::Unknown))
}

fn expand_dynamic<'a>(
    item: &'a BlockItem,
    dynamic: &Dynamic,
    schema: &Block,
    context: Context,
) -> Result<Expansion<'a>, Diagnostics> {
    let collection = evaluate(&dynamic.for_each, context.scope)?;
    let marks = collection.marks();
    let refuse = |found: &str| {
        let detail = format!("for_each must be a list, set or map, but it is {found}.");
        Err(Diagnostic::error("Invalid dynamic for_each value", detail).at(dynamic.for_each.span()).into())
    };
    let elements: Vec<(Value, &Value)> = match collection.kind() {
        Kind::List(items) | Kind::Tuple(items) => (0..).map(Value::int).zip(items.iter()).collect(),
        Kind::Set(items) => items.iter().map(|item| (item.clone(), item)).collect(),
        Kind::Map(fields) | Kind::Object(fields) => {
            fields.iter().map(|(key, value)| (Value::string(key.clone()), value)).collect()
        }
        Kind::Unknown(unknown) if !unknown.ty.is_primitive() => return Ok(Expansion::Unknown(marks)),
        Kind::Null(_) => return refuse("null. For no blocks, give it an empty list"),
        _ => return refuse(&collection.ty().with_article()),
    };

    let mut blocks = Vec::with_capacity(elements.len());
    for (key, value) in elements {
        let iterator = Value::object([(KEY, key.into_marked(marks)), (VALUE, value.marked(marks))]);
        let scope = Bindings::new(context.scope).with(dynamic.iterator.clone(), iterator);
        let label = match dynamic.labels.first() {
            None => None,
            Some(expr) => match label(&evaluate(expr, &scope)?, expr.span())? {
                None => return Ok(Expansion::Unknown(marks)),
                known => known,
            },
        };
        let value = item.body.object(schema, Context { scope: &scope, marks: context.marks | marks })?;
        blocks.push(Generated { header: &item.header, label, value });
    }
    Ok(Expansion::Known(blocks))
}

const KEY: Str = arcstr::literal!("key");
const VALUE: Str = arcstr::literal!("value");

/// `None` is a label that is not known yet.
fn label(value: &Value, span: &Span) -> Result<Option<Str>, Diagnostic> {
    let detail = match convert(value, &Type::String) {
        Ok(_) if value.marks().restrict_use() => {
            "A block's label is shown in plans, so it cannot be sensitive or ephemeral."
        }
        Ok(text) if !text.is_null() => return Ok(text.as_string().cloned()),
        _ => "A block's label must be a string.",
    };
    Err(Diagnostic::error("Invalid dynamic block label", detail).at(span))
}
