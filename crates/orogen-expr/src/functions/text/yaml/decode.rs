//! Builds a value from the events of a YAML parser.

use std::collections::BTreeMap;

use foldhash::HashMap;
use libyaml_safer::{Event, EventData, Mark, Parser, ScalarStyle, Scanner, TokenData};
use orogen_value::{MAX_NESTING, Str, Type, Value, convert};

use super::scalar::{STANDARD_TAG, resolve};
use crate::functions::Failure;
use crate::limits::{Exceeded, check_value};

pub(super) fn decode(text: &str) -> Result<Value, Failure> {
    with_decoder(text, |decoder| decoder.only_document())
}

/// Null if the text holds no document.
pub(super) fn decode_first(text: &str) -> Result<Value, Failure> {
    with_decoder(text, |decoder| Ok(decoder.first_document()?.unwrap_or_else(|| Value::null(Type::Dynamic))))
}

fn with_decoder(text: &str, read: fn(&mut Decoder<'_>) -> Result<Value, Failure>) -> Result<Value, Failure> {
    // The parser cannot end a block scalar without a line break, so one is lent to it.
    let text = text.trim_start_matches('\u{feff}');
    let (ended_lines, last_line) = text.split_at(text.rfind('\n').map_or(0, |at| at + 1));
    let lends_break = !last_line.trim_start_matches([' ', '\t']).is_empty();
    let input = if lends_break { format!("{text}\n") } else { ended_lines.to_owned() };
    refuse_tag_before_comma(&input)?;
    let mut parser = Parser::new();
    parser.set_input(input.as_bytes());
    let lent_break_end = lends_break.then_some(input.len() as u64);
    read(&mut Decoder { parser, lent_break_end, anchors: HashMap::default() })
}

/// The parser panics on `[!tag, ...]`. Scanning a copy with a space before each such comma finds those safely.
fn refuse_tag_before_comma(input: &str) -> Result<(), Failure> {
    let mut spaced = String::new();
    for piece in input.split_inclusive('!') {
        let word = &piece[..piece.find(char::is_whitespace).unwrap_or(piece.len())];
        let verbatim_end = if word.starts_with('<') { word.find('>').unwrap_or(word.len()) } else { 0 };
        match word[verbatim_end..].find(',').filter(|_| !spaced.is_empty()) {
            Some(comma) => spaced.extend([&piece[..verbatim_end + comma], " ", &piece[verbatim_end + comma..]]),
            None => spaced.push_str(piece),
        }
    }
    if spaced.len() == input.len() {
        return Ok(());
    }
    let mut scanner = Scanner::new();
    scanner.set_input(spaced.as_bytes());
    for token in scanner {
        let token = token.map_err(syntax_error)?;
        let rest = spaced.get(token.end_mark.index as usize..).unwrap_or_default();
        if matches!(token.data, TokenData::Tag { .. }) && rest.starts_with(" ,") {
            return Err(invalid("the tag has no value", token.start_mark));
        }
    }
    Ok(())
}

fn syntax_error(error: libyaml_safer::Error) -> Failure {
    invalid(error.problem(), error.problem_mark().unwrap_or_default())
}

struct Decoder<'a> {
    parser: Parser<&'a [u8]>,
    lent_break_end: Option<u64>,
    anchors: HashMap<String, Value>,
}

fn invalid(problem: &str, at: Mark) -> Failure {
    Failure::argument(0, format!("the YAML is invalid at line {}, column {}: {problem}", at.line + 1, at.column + 1))
}

impl Decoder<'_> {
    fn next(&mut self) -> Result<Event, Failure> {
        self.parser.parse().map_err(syntax_error)
    }

    fn first_document(&mut self) -> Result<Option<Value>, Failure> {
        self.next()?;
        if self.next()?.data == EventData::StreamEnd {
            return Ok(None);
        }
        let first = self.next()?;
        let value = self.node(first, 0)?;
        self.next()?;
        Ok(Some(value))
    }

    fn only_document(&mut self) -> Result<Value, Failure> {
        let value = self.first_document()?.ok_or_else(|| Failure::argument(0, "the text holds no YAML document"))?;
        match self.next()? {
            Event { data: EventData::StreamEnd, .. } => Ok(value),
            extra => Err(invalid("a second document starts, and only one can be read", extra.start_mark)),
        }
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Value, Failure> {
        if depth > MAX_NESTING {
            return Err(Exceeded::Nesting.into());
        }
        let at = event.start_mark;
        let fits =
            |tag: &Option<String>, name| tag.as_ref().is_none_or(|tag| tag.strip_prefix(STANDARD_TAG) == Some(name));
        let (anchor, value) = match event.data {
            EventData::Alias { anchor } => {
                return self
                    .anchors
                    .get(&anchor)
                    .cloned()
                    .ok_or_else(|| invalid("the alias has no finished anchor", at));
            }
            EventData::Scalar { anchor, tag, value, style, .. } => {
                let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
                let holds_lent_break = is_block && Some(event.end_mark.index) == self.lent_break_end;
                let text = value.strip_suffix('\n').filter(|_| holds_lent_break).unwrap_or(&value);
                (anchor, resolve(text, style, tag.as_deref()).map_err(|problem| invalid(problem, at))?)
            }
            EventData::SequenceStart { anchor, tag, .. } if fits(&tag, "seq") => (anchor, self.sequence(depth + 1)?),
            EventData::MappingStart { anchor, tag, .. } if fits(&tag, "map") => (anchor, self.mapping(depth + 1)?),
            _ => return Err(invalid("this tag is not supported", at)),
        };
        check_value(&value)?;
        self.anchors.extend(anchor.map(|anchor| (anchor, value.clone())));
        Ok(value)
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, Failure> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event { data: EventData::SequenceEnd, .. } => return Ok(Value::tuple(items)),
                event => items.push(self.node(event, depth)?),
            }
        }
    }

    /// Later entries replace earlier ones, those that `<<` merges in included.
    fn mapping(&mut self, depth: usize) -> Result<Value, Failure> {
        let mut fields = BTreeMap::<Str, Value>::new();
        loop {
            let event = self.next()?;
            if event.data == EventData::MappingEnd {
                return Ok(Value::object(fields));
            }
            let at = event.start_mark;
            let is_tagged_text = matches!(&event.data, EventData::Scalar { tag: Some(tag), .. } if tag.strip_prefix(STANDARD_TAG) == Some("str"));
            let key = convert(&self.node(event, depth)?, &Type::String).ok().and_then(|key| key.as_string().cloned());
            let key = key.ok_or_else(|| invalid("a key must be a string, a number or a bool", at))?;
            let event = self.next()?;
            let value = self.node(event, depth)?;
            if key == "<<" && !is_tagged_text {
                // Within a list, an earlier mapping wins.
                for mapping in value.items().unwrap_or(std::slice::from_ref(&value)).iter().rev() {
                    let entries =
                        mapping.fields().ok_or_else(|| invalid("`<<` needs a mapping, or a list of them", at))?;
                    fields.extend(entries.iter().cloned());
                }
            } else {
                fields.insert(key, value);
            }
        }
    }
}
