//! `templatefile` and `templatestring`, which load a template for the evaluator to render.

use orogen_syntax::{decode_text, is_identifier};
use orogen_value::{Marks, Str, Value, quote};

use super::{Args, Body, Failure, Function, Kinds, Param, Shape};
use crate::FileAspect;

const VARS: Param = Param::of_kinds("vars", Kinds::MapOrObject).marked();

pub(super) static FUNCTIONS: &[Function] = &[
    Function::with_body("templatefile", &[Param::string("path").marked(), VARS], Shape::Any, Body::Template(from_file))
        .may_return_null()
        .reads(FileAspect::Content)
        .describe("Renders the template in a file with a map of variables."),
    Function::with_body(
        "templatestring",
        &[Param::string("data").marked(), VARS],
        Shape::Any,
        Body::Template(from_string),
    )
    .may_return_null()
    .describe("Renders the template in a string with a map of variables."),
];

/// A template's source and the variables to render it with.
pub(crate) struct Template {
    pub name: Str,
    pub text: Str,
    pub is_file: bool,
    pub variables: Value,
    /// The marks that the result takes.
    pub marks: Marks,
    pub has_secret_source: bool,
    pub has_secret_variables: bool,
}

fn from_file(args: &Args) -> Result<Template, Failure> {
    let text = decode_text(&args.read_file(0)?).map_err(|error| Failure::argument(0, error.to_string()))?;
    template(args, args.str(0).into(), text.into(), true)
}

fn from_string(args: &Args) -> Result<Template, Failure> {
    template(args, arcstr::literal!("<template>"), args[0].as_string().cloned().unwrap_or_default(), false)
}

fn template(args: &Args, name: Str, text: Str, is_file: bool) -> Result<Template, Failure> {
    if let Some((name, _)) = args.fields(1).iter().find(|(name, _)| !is_identifier(name)) {
        return Err(Failure::argument(1, "each key must be a valid variable name, and one is not").details(quote(name)));
    }
    // Any marked variable marks all of a file's result. In a string, it marks only what is made from it.
    let (variables, lifted) =
        if is_file { (args[1].unmarked_deep(), args[1].deep_marks()) } else { (args[1].unmarked(), args[1].marks()) };
    Ok(Template {
        name,
        text,
        is_file,
        variables,
        marks: args[0].marks() | lifted,
        has_secret_source: !args[0].marks().is_empty(),
        has_secret_variables: !lifted.is_empty(),
    })
}
