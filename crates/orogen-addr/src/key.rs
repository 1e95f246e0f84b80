use std::fmt::{self, Write};
use std::str::FromStr;

use orogen_value::{Str, Value};

use crate::AddrError;

/// Tells apart the instances of a block that has `count` or `for_each`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstanceKey {
    #[default]
    None,
    Int(usize),
    Str(Str),
}

impl InstanceKey {
    /// The key that a known string or a whole, non-negative number stands for.
    pub fn from_value(value: &Value) -> Option<Self> {
        match value.as_str() {
            Some(text) => Some(Self::Str(text.into())),
            None => usize::try_from(value.as_i64()?).ok().map(Self::Int),
        }
    }

    /// The value of `count.index` or `each.key`.
    pub fn to_value(&self) -> Option<Value> {
        match self {
            Self::None => None,
            Self::Int(index) => i64::try_from(*index).ok().map(Value::int),
            Self::Str(text) => Some(Value::string(text.clone())),
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }
}

/// Prints `[0]`, `["name"]` or nothing.
impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Int(index) => write!(f, "[{index}]"),
            Self::Str(text) => write!(f, "[{}]", Quoted(text)),
        }
    }
}

/// Prints text as a quoted HCL string.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        let mut chars = self.0.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '"' => f.write_str("\\\"")?,
                '\\' => f.write_str("\\\\")?,
                '$' | '%' if chars.peek() == Some(&'{') => write!(f, "{c}{c}")?,
                _ if is_invisible(c) => write!(f, "\\u{:04x}", u32::from(c))?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}

fn is_invisible(c: char) -> bool {
    c.is_control()
        || (c != ' ' && c.is_whitespace())
        || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}')
}

/// Names an object that has been replaced but not yet destroyed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeposedKey(pub u32);

impl DeposedKey {
    pub fn random() -> Self {
        Self(fastrand::u32(..))
    }
}

impl fmt::Display for DeposedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

impl FromStr for DeposedKey {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        u32::from_str_radix(text, 16)
            .ok()
            .filter(|_| text.len() == 8 && !text.starts_with('+'))
            .map(Self)
            .ok_or_else(|| AddrError::new("A deposed key must be eight hexadecimal digits."))
    }
}
