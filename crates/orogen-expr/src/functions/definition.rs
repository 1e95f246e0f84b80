//! How a built-in function is declared.
//!
//! Unless a parameter says otherwise, its argument is converted to the parameter's type, null is refused,
//! an unknown makes the result unknown without running the body, and all marks move to the result.

use std::sync::LazyLock;

use orogen_syntax::Expr;
use orogen_value::{Kind, Type, Value};

use super::{Args, Failure, Template};
use crate::FileAspect;
use crate::eval::Evaluator;

/// The types that signatures use, in a form that a `static` can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Any,
    Bool,
    Number,
    String,
    ListOfAny,
    ListOfBool,
    ListOfNumber,
    ListOfString,
    ListOfLists,
    SetOfAny,
    SetOfString,
    MapOfAny,
    MapOfStringLists,
}

impl Shape {
    pub fn ty(self) -> &'static Type {
        macro_rules! shared {
            ($ty:expr) => {{
                static TYPE: LazyLock<Type> = LazyLock::new(|| $ty);
                &TYPE
            }};
        }
        match self {
            Shape::Any => &Type::Dynamic,
            Shape::Bool => &Type::Bool,
            Shape::Number => &Type::Number,
            Shape::String => &Type::String,
            Shape::ListOfAny => shared!(Type::list(Type::Dynamic)),
            Shape::ListOfBool => shared!(Type::list(Type::Bool)),
            Shape::ListOfNumber => shared!(Type::list(Type::Number)),
            Shape::ListOfString => shared!(Type::list(Type::String)),
            Shape::ListOfLists => shared!(Type::list(Type::list(Type::Dynamic))),
            Shape::SetOfAny => shared!(Type::set(Type::Dynamic)),
            Shape::SetOfString => shared!(Type::set(Type::String)),
            Shape::MapOfAny => shared!(Type::map(Type::Dynamic)),
            Shape::MapOfStringLists => shared!(Type::map(Type::list(Type::String))),
        }
    }
}

/// The kinds of value that a parameter of any type accepts, unconverted.
#[derive(Clone, Copy)]
pub(crate) enum Kinds {
    String,
    ListOrTuple,
    Sequence,
    MapOrObject,
    StringOrContainer,
}

impl Kinds {
    pub fn admits(self, value: &Value) -> bool {
        let keyword = match value.kind() {
            Kind::Tuple(_) => "tuple",
            Kind::Object(_) => "object",
            _ => value.type_ref().keyword(),
        };
        match self {
            Kinds::String => keyword == "string",
            Kinds::ListOrTuple => matches!(keyword, "list" | "tuple"),
            Kinds::Sequence => matches!(keyword, "list" | "set" | "tuple"),
            Kinds::MapOrObject => matches!(keyword, "map" | "object"),
            Kinds::StringOrContainer => !matches!(keyword, "bool" | "number"),
        }
    }

    pub fn require(self, index: usize, value: &Value) -> Result<(), Failure> {
        if self.admits(value) {
            return Ok(());
        }
        let wanted = match self {
            Kinds::String => "a string",
            Kinds::ListOrTuple => "a list or tuple",
            Kinds::Sequence => "a list, set or tuple",
            Kinds::MapOrObject => "a map or object",
            Kinds::StringOrContainer => "a string, collection, tuple or object",
        };
        Err(Failure::argument(index, format!("{wanted} is required, but this is {}", value.type_ref().with_article())))
    }
}

/// Which of an argument's marks are taken off it and put on the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lift {
    All,
    Outer,
    None,
}

#[derive(Clone, Copy)]
pub(crate) struct Param {
    pub name: &'static str,
    pub shape: Shape,
    pub kinds: Option<Kinds>,
    pub allow_null: bool,
    pub allow_unknown: bool,
    pub allow_untyped: bool,
    pub lift: Lift,
}

impl Param {
    pub const fn new(name: &'static str, shape: Shape) -> Param {
        Param {
            name,
            shape,
            kinds: None,
            allow_null: false,
            allow_unknown: false,
            allow_untyped: false,
            lift: Lift::All,
        }
    }

    pub const fn string(name: &'static str) -> Param {
        Param::new(name, Shape::String)
    }

    pub const fn number(name: &'static str) -> Param {
        Param::new(name, Shape::Number)
    }

    pub const fn any(name: &'static str) -> Param {
        Param::new(name, Shape::Any)
    }

    pub const fn of_kinds(name: &'static str, kinds: Kinds) -> Param {
        Param { kinds: Some(kinds), ..Param::any(name) }
    }

    /// A parameter whose argument reaches the body exactly as it is.
    pub const fn verbatim(name: &'static str) -> Param {
        Param::any(name).nullable().unknown().untyped().marked()
    }

    /// Lets null through.
    pub const fn nullable(self) -> Param {
        Param { allow_null: true, ..self }
    }

    /// Lets an unknown through to the body. Unknowns inside a known value always get through.
    pub const fn unknown(self) -> Param {
        Param { allow_unknown: true, ..self }
    }

    /// Stops an unknown of unknown type from making the result's type unknown too.
    pub const fn untyped(self) -> Param {
        Param { allow_untyped: true, ..self }
    }

    /// Moves only the argument's own marks to the result, and leaves its elements theirs.
    pub const fn inner_marks(self) -> Param {
        Param { lift: Lift::Outer, ..self }
    }

    /// Leaves all marks to the body.
    pub const fn marked(self) -> Param {
        Param { lift: Lift::None, ..self }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Body {
    Values(fn(&Args) -> Result<Value, Failure>),
    /// Loads a template, which the evaluator then renders.
    Template(fn(&Args) -> Result<Template, Failure>),
    /// Gets the call and its arguments unevaluated.
    Syntax(fn(&mut Evaluator, &Expr, &[Expr]) -> Value),
}

type TypeRule = fn(&Args) -> Result<Type, Failure>;

#[derive(Clone, Copy)]
pub(crate) struct Function {
    pub name: &'static str,
    pub description: &'static str,
    pub params: &'static [Param],
    pub variadic: Option<Param>,
    pub returns: Shape,
    pub type_rule: Option<TypeRule>,
    pub may_return_null: bool,
    pub reads: Option<FileAspect>,
    pub body: Body,
}

impl Function {
    pub const fn new(
        name: &'static str,
        params: &'static [Param],
        returns: Shape,
        body: fn(&Args) -> Result<Value, Failure>,
    ) -> Function {
        Function::with_body(name, params, returns, Body::Values(body))
    }

    pub const fn with_body(name: &'static str, params: &'static [Param], returns: Shape, body: Body) -> Function {
        Function {
            name,
            description: "",
            params,
            variadic: None,
            returns,
            type_rule: None,
            may_return_null: false,
            reads: None,
            body,
        }
    }

    /// One sentence for `metadata functions`.
    pub const fn describe(self, description: &'static str) -> Function {
        Function { description, ..self }
    }

    /// Accepts any number of further arguments.
    pub const fn variadic(self, param: Param) -> Function {
        Function { variadic: Some(param), ..self }
    }

    /// Works out the result's type when an unknown argument stops the body from running.
    pub const fn typed_by(self, rule: TypeRule) -> Function {
        Function { type_rule: Some(rule), ..self }
    }

    /// Drops the promise that an unknown result is not null.
    pub const fn may_return_null(self) -> Function {
        Function { may_return_null: true, ..self }
    }

    /// Says that the result depends on the file that the first argument names.
    pub const fn reads(self, aspect: FileAspect) -> Function {
        Function { reads: Some(aspect), ..self }
    }

    pub fn param(&self, index: usize) -> Option<&Param> {
        self.params.get(index).or(self.variadic.as_ref())
    }
}
