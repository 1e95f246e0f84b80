//! How large the result of an expression may be.

use orogen_value::{MAX_NESTING, Value};

/// The longest string, and the largest file that a function reads.
pub const MAX_STRING_BYTES: usize = 256 << 20;

/// The most elements in one value, counted at all depths.
pub const MAX_ELEMENTS: usize = 20_000_000;

/// How deeply templates may render templates, unless `TF_TEMPLATE_RECURSION_DEPTH` says otherwise.
pub const DEFAULT_TEMPLATE_DEPTH: usize = 1024;

/// How deeply expressions may nest, counting through the templates that they render.
pub const MAX_EVALUATION_DEPTH: usize = 20_000;

/// A limit that was passed. Neither `try` nor a conditional hides it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Exceeded {
    StringLength,
    Elements,
    Nesting,
    TemplateDepth(usize),
    EvaluationDepth,
}

impl Exceeded {
    pub fn summary(self) -> &'static str {
        match self {
            Exceeded::StringLength => "String too long",
            Exceeded::Elements => "Collection too large",
            Exceeded::Nesting => "Value nested too deeply",
            Exceeded::TemplateDepth(_) => "Template recursion too deep",
            Exceeded::EvaluationDepth => "Expression nested too deeply",
        }
    }

    pub fn detail(self) -> String {
        match self {
            Exceeded::StringLength => format!("The limit for one string is {} MiB.", MAX_STRING_BYTES >> 20),
            Exceeded::Elements => format!("The limit for one value is {MAX_ELEMENTS} elements, counted at all depths."),
            Exceeded::Nesting => format!("The limit for one value is {MAX_NESTING} levels of nesting."),
            Exceeded::TemplateDepth(limit) => format!(
                "Templates render other templates more than {limit} levels deep. Look for one that renders itself \
                 without end, or raise the limit with TF_TEMPLATE_RECURSION_DEPTH."
            ),
            Exceeded::EvaluationDepth => {
                format!("The limit is {MAX_EVALUATION_DEPTH} levels, counting through the templates being rendered.")
            }
        }
    }
}

/// Checks the length of a string, best before building it.
pub(crate) fn check_string(bytes: usize) -> Result<(), Exceeded> {
    if bytes <= MAX_STRING_BYTES { Ok(()) } else { Err(Exceeded::StringLength) }
}

/// Checks the size of a collection, best before building it.
pub(crate) fn check_elements(count: usize) -> Result<(), Exceeded> {
    if count <= MAX_ELEMENTS { Ok(()) } else { Err(Exceeded::Elements) }
}

pub(crate) fn check_value(value: &Value) -> Result<(), Exceeded> {
    if value.nesting() > MAX_NESTING {
        return Err(Exceeded::Nesting);
    }
    check_elements(value.weight())?;
    check_string(value.as_str().map_or(0, str::len))
}
