use std::cmp::Ordering;
use std::str::FromStr;
use std::{fmt, iter};

use orogen_value::Str;
use serde::{Deserialize, Serialize};

use crate::AddrError;

/// A semantic version. Parsing accepts a leading `v` and fills missing numbers with zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    /// The numbers after the third, which only a module's version may have.
    pub revisions: Vec<u64>,
    /// Empty for a release.
    pub prerelease: Str,
    pub build: Str,
}

impl Version {
    pub fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self { major, minor, patch, ..Self::default() }
    }

    /// Parses a module's version, which may have more than three numbers, and needs no `-` before `rc1` or the like.
    pub fn of_module(text: &str) -> Result<Self, AddrError> {
        Self::parse_partial(text, Syntax::Module).map(|(version, _)| version).ok_or_else(|| not_a_version(text))
    }

    pub fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }

    /// Compares as semantic versioning does, which ignores the build.
    pub fn precedence(&self, other: &Self) -> Ordering {
        let count = 3 + self.revisions.len().max(other.revisions.len());
        self.numbers()
            .take(count)
            .cmp(other.numbers().take(count))
            .then(other.is_prerelease().cmp(&self.is_prerelease()))
            .then_with(|| self.identifiers().cmp(other.identifiers()))
    }

    /// Goes on with zeros without end.
    pub(crate) fn numbers(&self) -> impl Iterator<Item = u64> {
        [self.major, self.minor, self.patch].into_iter().chain(self.revisions.iter().copied()).chain(iter::repeat(0))
    }

    /// `Ok` sorts before `Err`, as numeric identifiers do before the others.
    fn identifiers(&self) -> impl Iterator<Item = Result<u64, &str>> {
        self.prerelease.split('.').map(|part| part.parse().map_err(|_| part))
    }

    /// Also returns how many numbers were written.
    pub(crate) fn parse_partial(text: &str, syntax: Syntax) -> Option<(Self, usize)> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (rest, build) = match text.split_once('+') {
            Some((rest, build)) => (rest, identifiers(build)?),
            None => (text, ""),
        };
        let (core, suffix) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
        let prerelease = match suffix.strip_prefix('-') {
            Some(prerelease) => identifiers(prerelease)?,
            None if suffix.is_empty() => "",
            None if syntax == Syntax::Module => identifiers(suffix)?,
            None => return None,
        };
        let mut numbers: Vec<u64> = core.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let written = numbers.len();
        if written > 3 && syntax == Syntax::Semantic {
            return None;
        }
        numbers.resize(written.max(3), 0);
        let (major, minor, patch, revisions) = (numbers[0], numbers[1], numbers[2], numbers[3..].to_vec());
        Some((Self { major, minor, patch, revisions, prerelease: prerelease.into(), build: build.into() }, written))
    }

    /// Writes the pre-release and the build, each after its separator.
    pub(crate) fn write_suffixes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_prerelease() {
            write!(f, "-{}", self.prerelease)?;
        }
        if !self.build.is_empty() {
            write!(f, "+{}", self.build)?;
        }
        Ok(())
    }
}

/// The peers are stricter about a provider's version than about a module's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Semantic,
    Module,
}

/// The text, if it is a valid pre-release or build.
fn identifiers(text: &str) -> Option<&str> {
    let is_identifier = |part: &str| !part.is_empty() && part.bytes().all(|b| b == b'-' || b.is_ascii_alphanumeric());
    text.split('.').all(is_identifier).then_some(text)
}

fn not_a_version(text: &str) -> AddrError {
    AddrError::new(format!("{text:?} is not a version number such as 1.2.3."))
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.precedence(other).then_with(|| {
            (&self.revisions, &self.prerelease, &self.build).cmp(&(&other.revisions, &other.prerelease, &other.build))
        })
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for Version {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        Self::parse_partial(text, Syntax::Semantic).map(|(version, _)| version).ok_or_else(|| not_a_version(text))
    }
}

impl TryFrom<String> for Version {
    type Error = AddrError;

    fn try_from(text: String) -> Result<Self, AddrError> {
        Self::of_module(&text)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)?;
        for revision in &self.revisions {
            write!(f, ".{revision}")?;
        }
        self.write_suffixes(f)
    }
}
