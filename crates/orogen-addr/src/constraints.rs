use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crate::version::Syntax;
use crate::{AddrError, Version};

/// Declared in the order in which a lock file lists constraints on the same version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Operator {
    Greater,
    GreaterOrEqual,
    Equal,
    /// `~> 1.2.3`, or with more numbers, of which only the last may grow.
    SameMinor,
    /// `~> 1.2`
    SameMajor,
    /// `~> 1`: the same major version for a provider, any later version otherwise.
    BareMajor,
    LessOrEqual,
    Less,
    NotEqual,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Constraint {
    version: Version,
    operator: Operator,
}

impl Constraint {
    fn parse(text: &str, syntax: Syntax) -> Option<Self> {
        let (symbol, number) = text.split_at(text.find(|c| !"<>=!~".contains(c))?);
        let (version, written) = Version::parse_partial(number.trim_start(), syntax)?;
        let operator = match (symbol, written) {
            ("" | "=", _) => Operator::Equal,
            ("!=", _) => Operator::NotEqual,
            (">", _) => Operator::Greater,
            (">=", _) => Operator::GreaterOrEqual,
            ("<", _) => Operator::Less,
            ("<=", _) => Operator::LessOrEqual,
            ("~>", 1) => Operator::BareMajor,
            ("~>", 2) => Operator::SameMajor,
            ("~>", _) => Operator::SameMinor,
            _ => return None,
        };
        Some(Self { version, operator })
    }

    fn holds(&self, version: &Version) -> bool {
        let order = version.precedence(&self.version);
        let shares = |count: usize| version.numbers().take(count).eq(self.version.numbers().take(count));
        match self.operator {
            Operator::Greater => order.is_gt(),
            Operator::GreaterOrEqual => order.is_ge(),
            Operator::Equal => order.is_eq(),
            Operator::SameMinor => order.is_ge() && shares(2 + self.version.revisions.len()),
            Operator::SameMajor | Operator::BareMajor => order.is_ge() && shares(1),
            Operator::LessOrEqual => order.is_le(),
            Operator::Less => order.is_lt(),
            Operator::NotEqual => order.is_ne(),
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let symbol = match self.operator {
            Operator::SameMajor | Operator::BareMajor => {
                write!(f, "~> {}.{}", self.version.major, self.version.minor)?;
                return self.version.write_suffixes(f);
            }
            Operator::Greater => "> ",
            Operator::GreaterOrEqual => ">= ",
            Operator::Equal => "",
            Operator::SameMinor => "~> ",
            Operator::LessOrEqual => "<= ",
            Operator::Less => "< ",
            Operator::NotEqual => "!= ",
        };
        write!(f, "{symbol}{}", self.version)
    }
}

/// Conditions that a version must all meet, such as `>= 1.2, < 2`. The default has none.
///
/// A pre-release is allowed only where a constraint names it exactly.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VersionConstraints(BTreeSet<Constraint>);

impl VersionConstraints {
    /// Allows `version` alone.
    pub fn exactly(version: Version) -> Self {
        Self([Constraint { version, operator: Operator::Equal }].into())
    }

    /// Parses a module call's constraints, whose versions are read as by [`Version::of_module`].
    pub fn of_module(text: &str) -> Result<Self, AddrError> {
        Self::parse(text, Syntax::Module)
    }

    fn parse(text: &str, syntax: Syntax) -> Result<Self, AddrError> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let parse = |part: &str| {
            Constraint::parse(part, syntax).ok_or_else(|| {
                AddrError::new(format!(
                    "{part:?} is not a version constraint. Write one of =, !=, >, >=, <, <= or ~> and a version, and separate constraints with commas."
                ))
            })
        };
        text.split(',').map(str::trim).map(parse).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names_prerelease(&self) -> bool {
        self.0.iter().any(|constraint| constraint.version.is_prerelease())
    }

    /// Adds the conditions of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    /// Whether a provider may have this version. Only `=` and `!=` tell its builds apart.
    pub fn allows(&self, version: &Version) -> bool {
        self.admits_prerelease(version)
            && self.0.iter().all(|constraint| match constraint.operator {
                Operator::Equal => *version == constraint.version,
                Operator::NotEqual => *version != constraint.version,
                _ => constraint.holds(version),
            })
    }

    /// Whether a module, or the tool under `required_version`, may have this version.
    /// It differs from [`Self::allows`] in that `~> 1` has no upper bound, and that builds are ignored.
    pub fn allows_module(&self, version: &Version) -> bool {
        self.admits_prerelease(version)
            && self.0.iter().all(|constraint| match constraint.operator {
                Operator::BareMajor => version.precedence(&constraint.version).is_ge(),
                _ => constraint.holds(version),
            })
    }

    fn admits_prerelease(&self, version: &Version) -> bool {
        !version.is_prerelease() || self.0.iter().any(|constraint| constraint.operator == Operator::Equal)
    }
}

impl FromStr for VersionConstraints {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        Self::parse(text, Syntax::Semantic)
    }
}

/// Prints the canonical form that lock files hold.
impl fmt::Display for VersionConstraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts: Vec<String> = self.0.iter().map(ToString::to_string).collect();
        parts.dedup();
        f.write_str(&parts.join(", "))
    }
}
