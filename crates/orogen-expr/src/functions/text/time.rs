//! Timestamps in RFC 3339 form, and durations such as `1h30m`.

use std::fmt;

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};
use orogen_value::{Type, Value};

use crate::functions::{Args, Failure, Function, Param, Shape};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("formatdate", &[Param::string("format"), Param::string("time")], Shape::String, format_date)
        .describe("Writes a timestamp in a format such as \"DD MMM YYYY hh:mm\"."),
    Function::new("plantimestamp", &[], Shape::String, |args| {
        Ok(args.environment.plan_timestamp.as_deref().map_or(Value::unknown(Type::String), Value::string))
    })
    .describe("Gives the time at which the plan was made."),
    Function::new("timeadd", &[Param::string("timestamp"), Param::string("duration")], Shape::String, add)
        .describe("Adds a duration such as \"1h30m\" to a timestamp."),
    Function::new("timecmp", &[Param::string("timestamp_a"), Param::string("timestamp_b")], Shape::Number, compare)
        .describe("Gives -1, 0 or 1 as the first timestamp is before, at or after the second."),
    Function::new("timestamp", &[], Shape::String, now).describe("Gives the current time in UTC."),
];

/// A time of day as a clock shows it, and that clock's minutes ahead of UTC.
pub(super) struct Moment {
    pub local: DateTime,
    pub offset: i32,
}

/// Whether `text` is `shape` with a digit for each `0`.
fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}

/// `Z`, or a sign with hours and minutes.
pub(super) fn parse_offset(text: &str) -> Option<i32> {
    if !has_shape(text, "+00:00") && !has_shape(text, "-00:00") {
        return (text == "Z").then_some(0);
    }
    let (hours, minutes): (i32, i32) = (text[1..3].parse().ok()?, text[4..].parse().ok()?);
    (hours < 24 && minutes < 60).then(|| (hours * 60 + minutes) * if text.starts_with('-') { -1 } else { 1 })
}

impl Moment {
    fn argument(args: &Args, index: usize) -> Result<Moment, Failure> {
        Moment::parse(args.str(index)).ok_or_else(|| {
            Failure::argument(index, "this is not a valid RFC 3339 timestamp, such as 2030-01-31T23:59:00Z")
        })
    }

    fn parse(text: &str) -> Option<Moment> {
        const SHAPE: &str = "0000-00-00T00:00:00";
        let (head, rest) = text.split_at_checked(SHAPE.len()).filter(|(head, _)| has_shape(head, SHAPE))?;
        let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
        let nanoseconds = match fraction.strip_prefix('.') {
            None if fraction.is_empty() => 0,
            Some(digits) if !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()) => {
                format!("{digits:0<9.9}").parse().ok()?
            }
            _ => return None,
        };
        let field = |at: usize| head[at..at + 2].parse().ok();
        let year = head[..4].parse().ok()?;
        let local = DateTime::new(year, field(5)?, field(8)?, field(11)?, field(14)?, field(17)?, nanoseconds).ok()?;
        Some(Moment { local, offset: parse_offset(zone)? })
    }

    fn zone(&self, separator: &str) -> String {
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs());
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }

    /// What a run of one letter stands for in `formatdate`.
    fn field(&self, letters: &str) -> Option<String> {
        let directive = match letters {
            "YYYY" => "%Y",
            "YY" => return Some(format!("{:02}", self.local.year() % 100)),
            "MMMM" => "%B",
            "MMM" => "%b",
            "MM" => "%m",
            "M" => "%-m",
            "DD" => "%d",
            "D" => "%-d",
            "EEEE" => "%A",
            "EEE" => "%a",
            "hh" => "%H",
            "h" => "%-H",
            "HH" => "%I",
            "H" => "%-I",
            "AA" => "%p",
            "aa" => "%P",
            "mm" => "%M",
            "m" => "%-M",
            "ss" => "%S",
            "s" => "%-S",
            "Z" if self.offset == 0 => "Z",
            "ZZZ" if self.offset == 0 => "UTC",
            "Z" | "ZZZZZ" => return Some(self.zone(":")),
            "ZZZ" | "ZZZZ" => return Some(self.zone("")),
            _ => return None,
        };
        Some(self.local.strftime(directive).to_string())
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.local.strftime("%Y-%m-%dT%H:%M:%S"), self.field("Z").unwrap_or_default())
    }
}

fn now(args: &Args) -> Result<Value, Failure> {
    if args.environment.pure {
        return Ok(Value::unknown(Type::String));
    }
    Ok(Value::string(format!("{:.0}", Timestamp::now())))
}

fn compare(args: &Args) -> Result<Value, Failure> {
    let (a, b) = (Moment::argument(args, 0)?, Moment::argument(args, 1)?);
    let ahead = SignedDuration::from_mins((a.offset - b.offset).into());
    Ok(Value::int(a.local.duration_since(b.local).cmp(&ahead) as i64))
}

fn add(args: &Args) -> Result<Value, Failure> {
    let Moment { local, offset } = Moment::argument(args, 0)?;
    let nanoseconds = parse_duration(args.str(1)).ok_or_else(|| {
        let units = "its units are ns, us, ms, s, m and h, and it can be at most 292 years";
        Failure::argument(1, format!("this is not a duration such as 1h30m; {units}"))
    })?;
    let local = local.checked_add(SignedDuration::from_nanos(nanoseconds));
    let local = local.map_err(|_| Failure::new("the result is after the year 9999"))?;
    Ok(Value::string(Moment { local, offset }.to_string()))
}

/// In nanoseconds.
fn parse_duration(text: &str) -> Option<i64> {
    const SECOND: i128 = 1_000_000_000;
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut rest = if unsigned == "0" { "0s" } else { unsigned };
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1000,
            "ms" => SECOND / 1000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = &fraction[..fraction.len().min(18)];
        let scaled = [whole, fraction].concat().parse::<i128>().ok()?.checked_mul(unit)?;
        total = (scaled / 10i128.pow(fraction.len() as u32)).checked_add(total)?;
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok();
        }
    }
}

fn format_date(args: &Args) -> Result<Value, Failure> {
    let moment = Moment::argument(args, 1)?;
    let (mut rest, mut out) = (args.str(0), String::new());
    while let Some(first) = rest.chars().next() {
        if let Some(after) = rest.strip_prefix("''") {
            out.push('\'');
            rest = after;
        } else if first == '\'' {
            rest = quoted_text(&rest[1..], &mut out).ok_or_else(|| Failure::argument(0, "a quote is never closed"))?;
        } else if first.is_ascii_alphabetic() {
            let letters;
            (letters, rest) = rest.split_at(rest.find(|c| c != first).unwrap_or(rest.len()));
            out.push_str(&moment.field(letters).ok_or_else(|| {
                Failure::argument(0, "letters that are no date field must be in single quotes").details(letters)
            })?);
        } else {
            out.push(first);
            rest = &rest[first.len_utf8()..];
        }
    }
    Ok(Value::string(out))
}

/// Copies text up to a closing quote, and gives what follows. A doubled quote stands for one.
fn quoted_text<'a>(mut rest: &'a str, out: &mut String) -> Option<&'a str> {
    loop {
        let (text, after) = rest.split_once('\'')?;
        out.push_str(text);
        let Some(more) = after.strip_prefix('\'') else { return Some(after) };
        out.push('\'');
        if more.is_empty() {
            return Some(more);
        }
        rest = more;
    }
}
