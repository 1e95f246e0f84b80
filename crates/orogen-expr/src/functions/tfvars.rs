//! The functions of the built-in `terraform` provider, which read and write the native syntax.

use orogen_syntax::{Diagnostics, SourceFile, format, is_identifier, parse_file, quote, to_source};
use orogen_value::{Kind, Str, Type, Value};

use super::{Args, Failure, Function, Kinds, Param, Shape};
use crate::evaluate_constant;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("provider::terraform::decode_tfvars", &[Param::string("src")], Shape::Any, decode_tfvars)
        .describe("Reads the text of a `.tfvars` file into an object."),
    Function::new(
        "provider::terraform::encode_expr",
        &[Param::any("value").nullable().untyped()],
        Shape::String,
        encode_expr,
    )
    .describe("Writes a value as the text of an expression."),
    Function::new(
        "provider::terraform::encode_tfvars",
        &[Param::of_kinds("value", Kinds::MapOrObject).untyped()],
        Shape::String,
        encode_tfvars,
    )
    .describe("Writes an object as the text of a `.tfvars` file."),
];

fn decode_tfvars(args: &Args) -> Result<Value, Failure> {
    let mut diagnostics = Diagnostics::new();
    let body = diagnostics.absorb(parse_file(&SourceFile::new("<tfvars>", args.str(0))));
    let attributes = diagnostics.absorb(body.just_attributes());
    let values = attributes.into_iter().filter_map(|attribute| {
        diagnostics.collect(evaluate_constant(&attribute.expr)).map(|value| (attribute.name, value))
    });
    let object = Value::object(values);
    diagnostics
        .into_result(object)
        .map_err(|errors| Failure::argument(0, "this is not a valid tfvars file").details(errors))
}

fn encode_expr(args: &Args) -> Result<Value, Failure> {
    const LEAD: &str = "value = ";
    if !args.are_wholly_known() {
        return Ok(Value::unknown(Type::String));
    }
    let mut source = String::from(LEAD);
    write_value(&mut source, &args[0])?;
    source.push('\n');
    let formatted = format(&source);
    Ok(Value::string(formatted.strip_prefix(LEAD).unwrap_or(&formatted).trim_end()))
}

fn encode_tfvars(args: &Args) -> Result<Value, Failure> {
    if !args.are_wholly_known() {
        return Ok(Value::unknown(Type::String));
    }
    let mut source = String::new();
    for (name, value) in args.fields(0) {
        if !is_identifier(name) {
            return Err(
                Failure::argument(0, "each key must be a valid variable name, and one is not").details(quote(name))
            );
        }
        write_entry(&mut source, name, value)?;
    }
    Ok(Value::string(format(&source)))
}

fn write_entry(out: &mut String, key: &str, value: &Value) -> Result<(), Failure> {
    out.extend([key, " = "]);
    write_value(out, value)?;
    out.push('\n');
    Ok(())
}

/// Writes objects with an attribute per line, for the formatter to indent and align.
fn write_value(out: &mut String, value: &Value) -> Result<(), Failure> {
    match value.kind() {
        Kind::Number(number) if number.is_infinite() => {
            return Err(Failure::argument(0, "an infinity cannot be written"));
        }
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                write_value(out, item)?;
            }
            out.push(']');
        }
        Kind::Map(fields) | Kind::Object(fields) if !fields.is_empty() => {
            out.push_str("{\n");
            for (index, (key, element)) in fields.iter().enumerate() {
                // A leading bare `for` would start a for expression.
                let is_bare = is_identifier(key) && (index > 0 || key != "for");
                write_entry(out, &if is_bare { key.clone() } else { Str::from(quote(key)) }, element)?;
            }
            out.push('}');
        }
        _ => out.push_str(&to_source(value)),
    }
    Ok(())
}
