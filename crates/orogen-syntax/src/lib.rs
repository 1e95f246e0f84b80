//! HCL and HCL-JSON parsers, spans, diagnostics and the formatter.

mod analysis;
mod ast;
mod body;
mod decode;
mod diagnostic;
mod format;
mod json;
mod lexer;
mod parser;
mod source;
mod write;

pub use ast::{BinaryOp, Call, Expr, ExprKind, For, JsonString, ObjectItem, Step, Traversal, UnaryOp};
pub use body::{Attribute, AttributeSchema, Block, BlockSchema, Body, BodySchema, Content};
pub use decode::{DecodeError, decode_text, with_stray_bytes};
pub use diagnostic::{Code, Diagnostic, Diagnostics, Severity, Suggestions, alternatives, did_you_mean, suggestion};
pub use format::{format, format_file};
pub use json::{parse_json_expression, parse_json_file};
pub use parser::{parse_expression, parse_file, parse_template, parse_traversal};
pub use source::{Pos, SourceFile, Span};
pub use write::{is_identifier, quote, to_source};

/// The largest file that is parsed.
pub const MAX_FILE_BYTES: usize = 256 << 20;

/// How deeply blocks, brackets, templates and JSON values may nest.
pub const MAX_NESTING: usize = 512;

/// How long a chain of operators, conditionals or computed indexes may be, with the chains that enclose it.
pub const MAX_CHAIN: usize = 4096;
