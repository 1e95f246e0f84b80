use std::collections::BTreeMap;

use orogen_syntax::{Attribute, Expr, Span, Traversal};
use orogen_value::Str;

use super::{ProviderRef, Repetition};

/// A `module` block.
#[derive(Clone)]
pub struct ModuleCall {
    pub name: Str,
    pub header: Span,
    /// Evaluated early; the result is in the child's [`ModuleNode`](crate::ModuleNode).
    pub source: Expr,
    pub version: Option<Expr>,
    pub repetition: Repetition,
    pub depends_on: Vec<Traversal>,
    pub providers: Vec<PassedProvider>,
    /// The values for the child's variables.
    pub arguments: BTreeMap<Str, Attribute>,
    /// Where an argument that is lacking is reported.
    pub missing_argument_span: Span,
    /// Silences the warnings about deprecated variables and outputs that are used inside the child.
    pub ignore_nested_deprecations: bool,
}

/// One entry of a call's `providers`: `child = parent`.
#[derive(Clone)]
pub struct PassedProvider {
    pub child: ProviderRef,
    pub parent: ProviderRef,
}
