//! What a YAML scalar means. The rules mix versions 1.1 and 1.2 of YAML as the other tools do.

use std::sync::LazyLock;

use jiff::civil::DateTime;
use libyaml_safer::ScalarStyle;
use orogen_value::{Number, NumberError, Type, Value};
use regex::Regex;

use crate::functions::text::encodings::decode_base64;
use crate::functions::text::time::{Moment, parse_offset};

pub(super) const STANDARD_TAG: &str = "tag:yaml.org,2002:";

pub(super) fn resolve(text: &str, style: ScalarStyle, tag: Option<&str>) -> Result<Value, &'static str> {
    let tag = tag.map(|tag| tag.strip_prefix(STANDARD_TAG).unwrap_or("local"));
    let is_quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
    let value = match tag {
        Some("binary") => return decode_base64(text).map(|_| Value::string(text)).ok_or("this is not valid Base64"),
        Some("merge") if text == "<<" => return Ok(Value::string(text)),
        Some("str") => return Ok(Value::string(text)),
        None | Some("bool" | "int" | "float" | "null" | "timestamp") if is_quoted => return Ok(Value::string(text)),
        Some("null") => return Ok(Value::null(Type::Dynamic)),
        None | Some("bool" | "int" | "float" | "timestamp") => implied(text, style == ScalarStyle::Plain)?,
        Some(_) => return Err("this tag is not supported"),
    };
    match (value, tag) {
        (Some(value), _) => Ok(value),
        (None, None) => Ok(Value::string(text)),
        (None, Some(_)) => Err("the value does not fit its tag"),
    }
}

/// The value of a scalar that is not a plain string.
fn implied(text: &str, is_plain: bool) -> Result<Option<Value>, &'static str> {
    let infinity = |sign| Number::from_f64(f64::INFINITY.copysign(sign)).map(Value::number);
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::null(if is_plain { Type::Dynamic } else { Type::String })),
        _ if !is_plain => None,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(Value::bool(true)),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(Value::bool(false))
        }
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => infinity(1.0),
        "-.inf" | "-.Inf" | "-.INF" => infinity(-1.0),
        ".nan" | ".NaN" | ".NAN" => return Err("a number cannot be NaN"),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            number(text)?.map(Value::number).or_else(|| timestamp(text))
        }
        _ => None,
    })
}

fn number(text: &str) -> Result<Option<Number>, &'static str> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        let digits = text.strip_prefix(prefix).unwrap_or_default();
        if !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix)) {
            let number = u64::from_str_radix(digits, radix).map_err(|_| "this number needs more than 64 bits")?;
            return Ok(Some(number.into()));
        }
    }
    match text.chars().all(|c| c.is_ascii_digit() || "+-.eE".contains(c)).then(|| Number::parse(text)) {
        Some(Err(NumberError::OutOfRange)) => Err("this number is out of range; if it is text, quote it"),
        parsed => Ok(parsed.and_then(Result::ok)),
    }
}

/// Dates and times become RFC 3339 strings, to the second.
fn timestamp(text: &str) -> Option<Value> {
    static FORM: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let time = r"([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,]\d+)?(Z|[+-]\d\d:\d\d)?";
        Regex::new(&format!(r"(?-u)^(\d{{4}})-(\d\d?)-(\d\d?)(?:{time})?$")).ok()
    });
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let parts = FORM.as_ref()?.captures(text)?;
    let part = |group| parts.get(group).map(|found| found.as_str());
    let field = |group| part(group).map_or(Some(0), |digits| digits.parse().ok());
    let offset = match (part(4), part(8)) {
        (Some("T" | "t"), zone) => parse_offset(zone?)?,
        (_, None) => 0,
        (_, Some(_)) => return None,
    };
    let local = DateTime::new(part(1)?.parse().ok()?, field(2)?, field(3)?, field(5)?, field(6)?, field(7)?, 0).ok()?;
    Some(Value::string(Moment { local, offset }.to_string()))
}
