//! The warnings and errors that a plan keeps for whoever reviews it.

use orogen_syntax::Diagnostic;

use crate::Place;

/// A diagnostic without its source text and its values.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Remark {
    pub is_error: bool,
    pub summary: String,
    pub detail: String,
    pub place: Option<Place>,
    pub address: Option<String>,
    /// It is about many roots, and only kept with this one.
    pub spans_roots: bool,
}

impl From<&Diagnostic> for Remark {
    fn from(diagnostic: &Diagnostic) -> Self {
        Self {
            is_error: diagnostic.is_error(),
            summary: diagnostic.summary.clone(),
            detail: diagnostic.detail.clone(),
            place: diagnostic.span.as_ref().map(Place::from),
            address: diagnostic.address.clone(),
            spans_roots: false,
        }
    }
}
