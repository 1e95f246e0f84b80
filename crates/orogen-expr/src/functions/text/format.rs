//! `format` and `formatlist`.

use orogen_value::{Kind, Notation, Type, Value, convert};
use unicode_segmentation::UnicodeSegmentation;

use super::json::json_text;
use crate::eval::unknown_with_prefix;
use crate::functions::{Args, Failure, Function, Kinds, Param, Shape};
use crate::limits::{MAX_STRING_BYTES, check_string};

const VALUES: Param = Param::any("args").nullable().unknown().untyped();

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("format", &[Param::string("format")], Shape::String, format)
        .variadic(VALUES)
        .describe("Builds a string from a specification with verbs such as %s and %d, and values for them."),
    Function::new("formatlist", &[Param::string("format")], Shape::ListOfString, format_list)
        .variadic(VALUES)
        .describe("Formats once for each element of the lists given, repeating the other values."),
];

fn format(args: &Args) -> Result<Value, Failure> {
    let specification = args.str(0);
    if !args.are_wholly_known() {
        return Ok(unknown_with_prefix(specification.split('%').next().unwrap_or_default()));
    }
    render(specification, &args[1..].iter().collect::<Vec<_>>()).map(Value::string)
}

fn format_list(args: &Args) -> Result<Value, Failure> {
    let (mut length, mut length_known) = (None, true);
    for (index, value) in args.iter().enumerate().skip(1) {
        match value.items() {
            Some(_) if matches!(value.kind(), Kind::Set(_)) && !value.is_wholly_known() => {
                length_known = false;
            }
            Some(items) if *length.get_or_insert(items.len()) != items.len() => {
                return Err(Failure::argument(index, "this list's length differs from that of an earlier one"));
            }
            None if !value.is_known() && (value.is_untyped() || Kinds::Sequence.admits(value)) => length_known = false,
            _ => {}
        }
    }
    if !length_known {
        return Ok(Value::unknown(Type::list(Type::String)));
    }
    let mut total_bytes = 0;
    let row = |at: usize| {
        let values: Vec<_> = args[1..].iter().map(|value| value.items().map_or(value, |items| &items[at])).collect();
        if !values.iter().all(|value| value.is_wholly_known()) {
            return Ok(Value::unknown_not_null(Type::String));
        }
        let text = render(args.str(0), &values)?;
        total_bytes += text.len();
        check_string(total_bytes)?;
        Ok(Value::string(text))
    };
    Ok(Value::list(Type::String, (0..length.unwrap_or(1)).map(row).collect::<Result<_, Failure>>()?))
}

fn render(mut specification: &str, values: &[&Value]) -> Result<String, Failure> {
    let mut out = String::new();
    let (mut next, mut used) = (0, 0);
    while let Some((text, mut rest)) = specification.split_once('%') {
        out.push_str(text);
        if let Some(after) = rest.strip_prefix('%') {
            out.push('%');
            specification = after;
            continue;
        }
        let verb = Verb::parse(&mut rest).ok_or_else(|| {
            Failure::argument(0, "a % must start a verb such as %s, %5.2f or %[1]d; for a percent sign, write %%")
        })?;
        let index = verb.index.unwrap_or(next);
        let value = values.get(index).ok_or_else(|| {
            Failure::new(format!("the format needs value {}, but is given {}", index + 1, values.len()))
        })?;
        out.push_str(&verb.apply(value).map_err(|message| Failure::argument(index + 1, message))?);
        check_string(out.len())?;
        (next, used, specification) = (index + 1, used.max(index + 1), rest);
    }
    if used < values.len() {
        return Err(Failure::argument(used + 1, "the format has no verb for this value"));
    }
    Ok(out + specification)
}

/// `%[flags][width][.precision][[index]]letter`
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    index: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    fn parse(rest: &mut &'a str) -> Option<Self> {
        let flags = take_while(rest, |c| "0#-+ ".contains(c));
        let width = take_count(rest)?;
        let precision = if take_prefix(rest, '.') { Some(take_count(rest)?) } else { None };
        let index = if take_prefix(rest, '[') { Some(take_count(rest)?.checked_sub(1)?) } else { None };
        if index.is_some() && !take_prefix(rest, ']') {
            return None;
        }
        let letter = rest.chars().next().filter(|&letter| "vtbdoxXeEfgGsq".contains(letter))?;
        *rest = &rest[1..];
        Some(Verb { flags, width, precision, index, letter })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn apply(&self, value: &Value) -> Result<String, String> {
        let wanted = match self.letter {
            'v' => return self.default_form(value).map(|text| self.pad(&text)),
            _ if value.is_null() => return Err(format!("%{} cannot format null; %v can", self.letter)),
            't' => Type::Bool,
            's' | 'q' => Type::String,
            _ => Type::Number,
        };
        let value = convert(value, &wanted).map_err(|error| format!("%{} cannot format this: {error}", self.letter))?;
        if let Some(text) = value.as_str() {
            let limit = self.precision.filter(|&precision| precision > 0);
            let cut = limit.and_then(|limit| text.grapheme_indices(true).nth(limit));
            let text = cut.map_or(text, |(at, _)| &text[..at]);
            return Ok(if self.letter == 'q' { self.pad(&json_text(&Value::string(text))?) } else { self.pad(text) });
        }
        let Some(number) = value.as_number() else { return json_text(&value) };
        match self.letter {
            'b' => self.integer(number.to_radix(2), "0b"),
            'o' => self.integer(number.to_radix(8), "0"),
            'd' => self.integer(number.to_radix(10), ""),
            'x' => self.integer(number.to_radix(16), "0x"),
            'X' => self.integer(number.to_radix(16).map(|digits| digits.to_uppercase()), "0X"),
            'f' => Ok(self.float(&number.format(Notation::Plain, self.precision.or(Some(6))))),
            'e' | 'E' => Ok(self.float(&number.format(Notation::Scientific, self.precision.or(Some(6))))),
            _ => Ok(self.float(&number.format(Notation::General, self.precision))),
        }
    }

    fn default_form(&self, value: &Value) -> Result<String, String> {
        match (value.as_str(), value.as_number()) {
            (Some(text), _) if !self.has('#') => Ok(text.to_owned()),
            (_, Some(number)) if !self.has('#') => Ok(number.format(Notation::General, None)),
            _ => json_text(value),
        }
    }

    fn pad(&self, text: &str) -> String {
        if self.width == 0 {
            return text.to_owned();
        }
        let filler = if self.has('0') { "0" } else { " " };
        let padding = filler.repeat(self.width.saturating_sub(text.graphemes(true).count()));
        if self.has('-') { [text, &padding].concat() } else { padding + text }
    }

    fn integer(&self, digits: Option<String>, radix_prefix: &str) -> Result<String, String> {
        let digits = digits.ok_or_else(|| format!("%{} needs a whole number", self.letter))?;
        let (sign, digits) = self.split_sign(&digits);
        if self.precision == Some(0) && digits == "0" {
            return Ok(String::new());
        }
        let head = [sign, if self.has('#') { radix_prefix } else { "" }].concat();
        let fills = self.has('0') && !self.has('-');
        let least_digits = self.precision.unwrap_or(if fills { self.width.saturating_sub(head.len()) } else { 0 });
        Ok(self.align(&head, digits, least_digits))
    }

    fn float(&self, text: &str) -> String {
        let text = if self.letter.is_ascii_uppercase() { text.replace('e', "E") } else { text.to_owned() };
        let (sign, digits) = self.split_sign(&text);
        let fills = self.has('0') && !digits.ends_with("Inf");
        self.align(sign, digits, if fills { self.width.saturating_sub(sign.len()) } else { 0 })
    }

    fn split_sign<'t>(&self, number: &'t str) -> (&'t str, &'t str) {
        match number.as_bytes() {
            [b'-' | b'+', ..] => number.split_at(1),
            _ => (["+", " "].into_iter().find(|flag| self.flags.contains(flag)).unwrap_or(""), number),
        }
    }

    /// Puts zeros between `head` and `digits`, and then spaces around both.
    fn align(&self, head: &str, digits: &str, least_digits: usize) -> String {
        let text = [head, &"0".repeat(least_digits.saturating_sub(digits.len())), digits].concat();
        let spaces = " ".repeat(self.width.saturating_sub(text.len()));
        if self.has('-') { text + &spaces } else { spaces + &text }
    }
}

fn take_while<'a>(rest: &mut &'a str, accept: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|c| !accept(c)).unwrap_or(rest.len()));
    taken
}

fn take_prefix(rest: &mut &str, prefix: char) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

/// No digits count as zero. `None` if no string could be that wide.
fn take_count(rest: &mut &str) -> Option<usize> {
    match take_while(rest, |c| c.is_ascii_digit()) {
        "" => Some(0),
        digits => digits.parse().ok().filter(|&count| count <= MAX_STRING_BYTES),
    }
}
