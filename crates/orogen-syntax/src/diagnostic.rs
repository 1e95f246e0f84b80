//! Errors and warnings with their place in the source.

use std::collections::HashSet;
use std::fmt;
use std::ops::{Deref, DerefMut};

use orogen_value::Path;

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Warning,
    Error,
}

/// What a diagnostic is about, for code that treats some kinds apart. The wording may change; this does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// A use of a module's deprecated variable or output.
    ModuleDeprecation,
    InvalidEncryption,
    InvalidReference,
    MissingArgument,
    MissingTemplateVariable,
    /// An argument, block type or JSON property that the schema does not have.
    UnsupportedName,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Option<Code>,
    pub summary: String,
    pub detail: String,
    pub span: Option<Span>,
    /// Other places that explain this one, each with a note.
    pub related: Vec<(Span, String)>,
    /// Values in play, such as `("var.x", "is 5")`.
    pub values: Vec<(String, String)>,
    /// The address of the object that the diagnostic is about.
    pub address: Option<String>,
    /// The root that it arose in, when a command runs on many.
    pub root: Option<String>,
    /// The attribute that a provider blames.
    pub path: Option<Path>,
    /// The source may hold a secret, so only its file and line are shown.
    pub hide_source: bool,
}

impl Diagnostic {
    pub fn new(severity: Severity, summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            severity,
            code: None,
            summary: summary.into(),
            detail: detail.into(),
            span: None,
            related: Vec::new(),
            values: Vec::new(),
            address: None,
            root: None,
            path: None,
            hide_source: false,
        }
    }

    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(Severity::Error, summary, detail)
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(Severity::Warning, summary, detail)
    }

    pub fn with_code(mut self, code: Code) -> Self {
        self.code = Some(code);
        self
    }

    pub fn at(mut self, span: &Span) -> Self {
        self.span = Some(span.clone());
        self
    }

    /// Sets the span unless there is one already.
    pub fn or_at(self, span: &Span) -> Self {
        if self.span.is_some() { self } else { self.at(span) }
    }

    pub fn related(mut self, span: &Span, note: impl Into<String>) -> Self {
        self.related.push((span.clone(), note.into()));
        self
    }

    pub fn about(mut self, address: impl fmt::Display) -> Self {
        self.address = Some(address.to_string());
        self
    }

    pub fn with_value(mut self, name: impl Into<String>, statement: impl Into<String>) -> Self {
        self.values.push((name.into(), statement.into()));
        self
    }

    pub fn without_source(mut self) -> Self {
        self.hide_source = true;
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = &self.span {
            write!(f, "{span}: ")?;
        }
        f.write_str(&self.summary)?;
        if !self.detail.is_empty() {
            write!(f, "; {}", self.detail)?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }

    /// The value of a result; its diagnostics, if it failed, are added to these.
    pub fn collect<T>(&mut self, result: Result<T, impl Into<Diagnostics>>) -> Option<T> {
        result.map_err(|diagnostics| self.0.extend(diagnostics.into())).ok()
    }

    /// The first of a pair, such as [`crate::Body::content`] returns; the second is added to these.
    pub fn absorb<T>(&mut self, (value, diagnostics): (T, Diagnostics)) -> T {
        self.0.extend(diagnostics);
        value
    }

    /// The value, unless any of these is an error. Warnings are dropped with success.
    pub fn into_result<T>(self, value: T) -> Result<T, Diagnostics> {
        if self.has_errors() { Err(self) } else { Ok(value) }
    }

    /// Drops repeats and sorts for display: warnings before errors, each by place, those without a place first.
    pub fn finish(mut self) -> Self {
        self.0.sort_by(|a, b| {
            (a.severity, &a.root, &a.span, &a.address).cmp(&(b.severity, &b.root, &b.span, &b.address))
        });
        let mut seen = HashSet::new();
        let mut firsts = self
            .0
            .iter()
            .map(|d| {
                let place = d.span.as_ref().map(|span| (span.file.name.as_str(), span.start, span.end));
                seen.insert((d.severity, &d.root, place, &d.address, &d.summary, &d.detail, &d.values))
            })
            .collect::<Vec<_>>()
            .into_iter();
        self.0.retain(|_| firsts.next().unwrap_or(true));
        self
    }
}

impl Deref for Diagnostics {
    type Target = Vec<Diagnostic>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Diagnostics {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl From<Vec<Diagnostic>> for Diagnostics {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self(diagnostics)
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(iter: I) -> Self {
        Self(iter.into_iter().collect())
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Diagnostics {
    type Item = &'a Diagnostic;
    type IntoIter = std::slice::Iter<'a, Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.0.iter().enumerate() {
            let separator = if index == 0 { "" } else { "\n" };
            write!(f, "{separator}{diagnostic}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostics {}

/// The candidate nearest to a misspelled name, if one is within two edits of it.
pub fn did_you_mean<'a, S>(name: &str, candidates: impl IntoIterator<Item = &'a S>) -> Option<&'a str>
where
    S: AsRef<str> + ?Sized + 'a,
{
    const MAX_EDITS: usize = 2;
    candidates
        .into_iter()
        .map(AsRef::as_ref)
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= MAX_EDITS && *candidate != name)
        .map(|candidate| (strsim::osa_distance(name, candidate), candidate))
        .filter(|&(edits, _)| edits <= MAX_EDITS)
        .min()
        .map(|(_, candidate)| candidate)
}

/// Bounds the names that the suggestions of one run are compared with, so that thousands of mistakes cost linear time.
#[derive(Default)]
pub struct Suggestions(std::sync::atomic::AtomicUsize);

impl Suggestions {
    const MOST_COMPARISONS: usize = 200_000;

    /// What `suggest` gives, which looks at so many `names`. Nothing once the allowance is used up.
    pub fn among<T: Default>(&self, names: usize, suggest: impl FnOnce() -> T) -> T {
        let spent = self.0.fetch_add(names, std::sync::atomic::Ordering::Relaxed);
        if spent < Self::MOST_COMPARISONS { suggest() } else { T::default() }
    }
}

/// For a name that something lacks: a suggestion if there is one, and the names that it has. To append to a detail.
pub fn alternatives<'a, S>(name: &str, candidates: impl IntoIterator<Item = &'a S>) -> String
where
    S: AsRef<str> + ?Sized + 'a,
{
    const MAX_LISTED: usize = 40;
    let mut names: Vec<&str> = candidates.into_iter().map(AsRef::as_ref).collect();
    names.sort_unstable();
    let hint = suggestion(name, names.iter().copied());
    let written = |name: &&str| if crate::is_identifier(name) { (*name).to_owned() } else { crate::quote(name) };
    let listed = names.iter().take(MAX_LISTED).map(written).collect::<Vec<_>>().join(", ");
    match names.len() {
        0 => " It has none.".into(),
        count if count <= MAX_LISTED => format!("{hint} It has: {listed}."),
        count => format!("{hint} It has: {listed} and {} more.", count - MAX_LISTED),
    }
}

/// ` Did you mean "x"?` to append to a detail, or nothing.
pub fn suggestion<'a, S>(name: &str, candidates: impl IntoIterator<Item = &'a S>) -> String
where
    S: AsRef<str> + ?Sized + 'a,
{
    did_you_mean(name, candidates).map(|near| format!(" Did you mean {near:?}?")).unwrap_or_default()
}
