//! Searching, cutting and joining strings, and changing their case.

use orogen_value::{Kind, Type, Value};
use unicode_segmentation::UnicodeSegmentation;

use super::{STR, string_list};
use crate::functions::{Args, Failure, Function, Param, Shape};
use crate::limits::{check_elements, check_string};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("chomp", &[STR], Shape::String, |args| Ok(Value::string(args.str(0).trim_end_matches(['\r', '\n']))))
        .describe("Removes the line endings at the end of a string."),
    Function::new("endswith", &[STR, Param::string("suffix")], Shape::Bool, |args| {
        Ok(Value::bool(args.str(0).ends_with(args.str(1))))
    })
    .describe("Tells whether a string ends with a suffix."),
    Function::new("indent", &[Param::number("spaces"), STR], Shape::String, indent)
        .describe("Adds spaces to the start of every line but the first."),
    Function::new("join", &[Param::string("separator")], Shape::String, join)
        .variadic(Param::new("lists", Shape::ListOfString))
        .describe("Joins the strings of one or more lists, with a separator between them."),
    Function::new("lower", &[STR], Shape::String, |args| Ok(map_characters(args.str(0), lowercase)))
        .describe("Converts the letters of a string to lower case."),
    Function::new("split", &[Param::string("separator"), STR], Shape::ListOfString, split)
        .describe("Divides a string at each separator."),
    Function::new("startswith", &[STR.unknown(), Param::string("prefix")], Shape::Bool, starts_with)
        .describe("Tells whether a string starts with a prefix."),
    Function::new("strcontains", &[STR, Param::string("substr")], Shape::Bool, |args| {
        Ok(Value::bool(args.str(0).contains(args.str(1))))
    })
    .may_return_null()
    .describe("Tells whether a string holds another."),
    Function::new("strrev", &[STR], Shape::String, |args| {
        Ok(Value::string(args.str(0).graphemes(true).rev().collect::<String>()))
    })
    .describe("Reverses the characters of a string."),
    Function::new("substr", &[STR, Param::number("offset"), Param::number("length")], Shape::String, substr)
        .describe("Takes part of a string by offset and length, counted in characters."),
    Function::new("title", &[STR], Shape::String, title)
        .describe("Converts the first letter of each word to upper case."),
    Function::new("trim", &[STR, Param::string("cutset")], Shape::String, |args| {
        Ok(Value::string(args.str(0).trim_matches(|character| args.str(1).contains(character))))
    })
    .describe("Removes the given characters from both ends of a string."),
    Function::new("trimprefix", &[STR, Param::string("prefix")], Shape::String, |args| {
        Ok(args.str(0).strip_prefix(args.str(1)).map_or_else(|| args[0].clone(), Value::string))
    })
    .describe("Removes a prefix from a string, once."),
    Function::new("trimspace", &[STR], Shape::String, |args| Ok(Value::string(args.str(0).trim())))
        .describe("Removes white space from both ends of a string."),
    Function::new("trimsuffix", &[STR, Param::string("suffix")], Shape::String, |args| {
        Ok(args.str(0).strip_suffix(args.str(1)).map_or_else(|| args[0].clone(), Value::string))
    })
    .describe("Removes a suffix from a string, once."),
    Function::new("upper", &[STR], Shape::String, |args| Ok(map_characters(args.str(0), uppercase)))
        .describe("Converts the letters of a string to upper case."),
];

/// Replaces each `from` with `to`, after checking the length of the result.
pub(super) fn replace_all(text: &str, from: &str, to: &str) -> Result<Value, Failure> {
    let growth = to.len().saturating_sub(from.len());
    check_string(text.matches(from).count().saturating_mul(growth).saturating_add(text.len()))?;
    Ok(Value::string(text.replace(from, to)))
}

fn indent(args: &Args) -> Result<Value, Failure> {
    let spaces = args.count(0)?;
    check_string(spaces)?;
    replace_all(args.str(1), "\n", &("\n".to_owned() + &" ".repeat(spaces)))
}

fn join(args: &Args) -> Result<Value, Failure> {
    if args.len() < 2 {
        return Err(Failure::new("at least one list is required after the separator"));
    }
    if !args.are_wholly_known() {
        return Ok(Value::unknown(Type::String));
    }
    let (mut parts, mut length) = (Vec::new(), 0);
    for list in 1..args.len() {
        for (index, item) in args.items(list).iter().enumerate() {
            let part = item.as_str().ok_or_else(|| Failure::argument(list, format!("element {index} is null")))?;
            length += part.len() + args.str(0).len();
            parts.push(part);
        }
    }
    check_string(length)?;
    Ok(Value::string(parts.join(args.str(0))))
}

fn split(args: &Args) -> Result<Value, Failure> {
    let (separator, text) = (args.str(0), args.str(1));
    let parts = || text.split(separator).filter(|part| !(separator.is_empty() && part.is_empty()));
    check_elements(parts().count())?;
    Ok(string_list(parts()))
}

/// The known prefix of an unknown string decides, if it is long enough.
fn starts_with(args: &Args) -> Result<Value, Failure> {
    let prefix = args.str(1);
    Ok(match args[0].kind() {
        Kind::Unknown(unknown) if unknown.prefix.len() < prefix.len() => Value::unknown(Type::Bool),
        Kind::Unknown(unknown) => Value::bool(unknown.prefix.starts_with(prefix)),
        _ => Value::bool(args.str(0).starts_with(prefix)),
    })
}

fn substr(args: &Args) -> Result<Value, Failure> {
    let (characters, offset, length) = (args.str(0).graphemes(true), args.int(1)?, args.int(2)?);
    let skip = match usize::try_from(offset) {
        Ok(offset) => offset,
        Err(_) => characters.clone().count().saturating_sub(offset.unsigned_abs() as usize),
    };
    // After an offset from the end, the other tools read a length of zero as "the rest" too.
    let take = usize::try_from(length).ok().filter(|&length| length > 0 || offset >= 0).unwrap_or(usize::MAX);
    Ok(Value::string(characters.skip(skip).take(take).collect::<String>()))
}

fn title(args: &Args) -> Result<Value, Failure> {
    let separates = |c: char| c.is_whitespace() || c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_';
    let mut previous = ' ';
    Ok(map_characters(args.str(0), |c| if separates(std::mem::replace(&mut previous, c)) { titlecase(c) } else { c }))
}

fn map_characters(text: &str, map: impl FnMut(char) -> char) -> Value {
    Value::string(text.chars().map(map).collect::<String>())
}

// These are Unicode's simple case mappings, one character to one. The standard library has only the full ones.

fn lowercase(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn uppercase(character: char) -> char {
    let shifted = |by| char::from_u32(u32::from(character) + by);
    let mut full = character.to_uppercase();
    let simple = match character {
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(9),
        _ if full.len() == 1 => full.next(),
        _ => None,
    };
    simple.unwrap_or(character)
}

fn titlecase(character: char) -> char {
    match character {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        'ა'..='ჿ' => character,
        _ => uppercase(character),
    }
}
