//! The expression tree, shared by the native and JSON syntaxes.

use std::fmt;
use std::sync::{Arc, OnceLock};

use orogen_value::{Str, Value};

use crate::{Diagnostics, Span};

/// An expression. Clones share the tree.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    kind: ExprKind,
    span: Span,
    height: usize,
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        let mut height = 0;
        if !matches!(kind, ExprKind::JsonString(_)) {
            kind.for_each_child(&mut |child| height = height.max(child.height() + 1));
        }
        Self(Arc::new(Node { kind, span, height }))
    }

    /// The number of levels below this node, which bounds the recursion of whatever walks it.
    pub(crate) fn height(&self) -> usize {
        self.0.height
    }

    pub fn literal(value: Value, span: Span) -> Self {
        Self::new(ExprKind::Literal(value), span)
    }

    pub fn kind(&self) -> &ExprKind {
        &self.0.kind
    }

    pub fn span(&self) -> &Span {
        &self.0.span
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}

#[derive(Debug)]
pub enum ExprKind {
    /// A number, `true`, `false`, `null`, or a string with no template sequences.
    /// An expression that failed to parse is an unknown value.
    Literal(Value),
    /// A name followed by attributes and literal keys: `var.a["b"].0`.
    Traversal(Traversal),
    /// Attributes and literal keys after any other expression: `f().a[0]`.
    Access {
        source: Expr,
        steps: Vec<Step>,
    },
    /// An index whose key is not a literal. `brackets` spans `[key]`.
    Index {
        collection: Expr,
        key: Expr,
        brackets: Span,
    },
    /// `source[*]...` or `source.*...`: `each` is evaluated per element, with [`ExprKind::SplatItem`] as that element.
    Splat {
        source: Expr,
        each: Expr,
    },
    /// The current element of the innermost splat whose `each` holds this.
    SplatItem,
    Call(Call),
    Unary {
        op: UnaryOp,
        operand: Expr,
    },
    Binary {
        op: BinaryOp,
        left: Expr,
        right: Expr,
    },
    Conditional {
        condition: Expr,
        if_true: Expr,
        if_false: Expr,
    },
    Parenthesized(Expr),
    Tuple(Vec<Expr>),
    /// A native object constructor, in which a later key replaces an earlier one.
    Object(Vec<ObjectItem>),
    /// An object key that is a traversal without parentheses or quotes.
    /// With no steps it is the string `root`; with steps it is ambiguous, and an error to evaluate.
    BareKey(Traversal),
    For(Box<For>),
    /// Parts that are each converted to a string and joined. `%{ if }` is a conditional between two templates.
    Template(Vec<Expr>),
    /// `"${inner}"`: the inner value, unconverted.
    TemplateWrap(Expr),
    /// `%{ for }`: joins the strings of the tuple that the inner `for` expression gives.
    TemplateJoin(Expr),
    /// A JSON string: a template where variables are allowed, and plain text where only constants are.
    JsonString(Box<JsonString>),
    /// A JSON object, whose keys are [`ExprKind::JsonString`]. A repeated key is an error.
    JsonObject(Vec<ObjectItem>),
}

/// A name followed by attributes and literal keys.
#[derive(Clone, Debug)]
pub struct Traversal {
    pub root: Str,
    pub steps: Vec<Step>,
    pub span: Span,
}

impl Traversal {
    /// The span of the root name and the first `steps` steps.
    pub fn prefix_span(&self, steps: usize) -> Span {
        let root_end = (self.span.start + self.root.len() as u32).min(self.span.end);
        let last = self.steps.iter().take(steps).next_back();
        Span::new(&self.span.file, self.span.start, last.map_or(root_end, |step| step.span().end))
    }

    /// The name at a step, if that step is an attribute.
    pub fn attr(&self, step: usize) -> Option<&Str> {
        match self.steps.get(step)? {
            Step::Attr(name, _) => Some(name),
            Step::Index(..) => None,
        }
    }
}

impl fmt::Display for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root)?;
        self.steps.iter().try_for_each(|step| step.fmt(f))
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    Attr(Str, Span),
    Index(Value, Span),
}

impl Step {
    pub fn span(&self) -> &Span {
        match self {
            Step::Attr(_, span) | Step::Index(_, span) => span,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Attr(name, _) => write!(f, ".{name}"),
            Step::Index(key, _) => write!(f, "[{}]", crate::to_source(key)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    /// The whole name, such as `upper` or `provider::aws::arn_parse`.
    pub name: Str,
    pub name_span: Span,
    pub args: Vec<Expr>,
    /// The last argument is followed by `...`.
    pub expand_final: bool,
}

impl Call {
    /// For `provider::NAME::FUNCTION` and `provider::NAME::ALIAS::FUNCTION`: the name, the alias and the function.
    pub fn provider_function(&self) -> Option<(&str, Option<&str>, &str)> {
        let (provider, function) = self.name.strip_prefix("provider::")?.split_once("::")?;
        Some(match function.split_once("::") {
            Some((alias, function)) => (provider, Some(alias), function),
            None => (provider, None, function),
        })
    }
}

#[derive(Clone, Debug)]
pub struct ObjectItem {
    pub key: Expr,
    pub value: Expr,
}

/// `[for k, v in collection : value if condition]`, or with a `key` the object form.
#[derive(Debug)]
pub struct For {
    pub key_name: Option<Str>,
    pub value_name: Str,
    pub collection: Expr,
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    /// The value is followed by `...`.
    pub group: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

#[derive(Debug)]
pub struct JsonString {
    /// The string with its escapes decoded.
    pub text: Str,
    span: Span,
    template: OnceLock<Result<Expr, Diagnostics>>,
}

impl JsonString {
    pub(crate) fn new(text: Str, span: Span) -> Self {
        Self { text, span, template: OnceLock::new() }
    }

    /// The string read as a template. It is parsed on first use.
    pub fn template(&self) -> Result<&Expr, Diagnostics> {
        let parsed = self.template.get_or_init(|| crate::parser::embedded_template(&self.text, &self.span));
        parsed.as_ref().map_err(Clone::clone)
    }

    /// The string read as a native expression, as references and types are written in JSON.
    pub fn expression(&self) -> Result<Expr, Diagnostics> {
        crate::parser::embedded_expression(&self.text, &self.span)
    }
}
