//! `csvdecode`. It refuses stray quotes, which the usual CSV libraries pass through.

use orogen_value::{Str, Type, Value, normalize};

use super::STR;
use crate::functions::{Args, Failure, Function, Shape};

pub(super) static FUNCTIONS: &[Function] = &[Function::new("csvdecode", &[STR], Shape::Any, decode)
    .may_return_null()
    .describe("Reads CSV text as a list of objects, with attribute names from its first line.")];

fn decode(args: &Args) -> Result<Value, Failure> {
    let text = args.str(0).replace("\r\n", "\n");
    let text = text.strip_suffix('\r').unwrap_or(&text);
    let mut reader = Reader { text, rest: text, has_bare_return: false };

    let names = reader.record()?.ok_or_else(|| Failure::argument(0, "the text has no header line"))?;
    // With such line ends the whole text would be the header of an empty list.
    reader.refuse_bare_return()?;
    let mut sorted: Vec<_> = names.iter().collect();
    sorted.sort();
    if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(Failure::argument(0, "two columns have the same name").details(pair[0]));
    }

    let mut rows = Vec::new();
    while let Some(fields) = reader.record()? {
        if fields.len() != names.len() {
            reader.refuse_bare_return()?;
            return Err(reader.error(&format!("has {} fields, but the header has {}", fields.len(), names.len())));
        }
        rows.push(Value::object(names.iter().cloned().zip(fields.into_iter().map(Value::string))));
    }
    Ok(Value::list(Type::object(names.into_iter().map(|name| (name, Type::String))), rows))
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    /// The last record has a carriage return outside quotes.
    has_bare_return: bool,
}

impl Reader<'_> {
    fn error(&self, problem: &str) -> Failure {
        let line = self.text[..self.text.len() - self.rest.len()].matches('\n').count() + 1;
        Failure::argument(0, format!("line {line} of the CSV text {problem}"))
    }

    fn refuse_bare_return(&self) -> Result<(), Failure> {
        if self.has_bare_return {
            return Err(self.error("ends in a carriage return alone; save it with LF or CRLF line ends"));
        }
        Ok(())
    }

    fn eat(&mut self, prefix: char) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn record(&mut self) -> Result<Option<Vec<Str>>, Failure> {
        self.rest = self.rest.trim_start_matches('\n');
        if self.rest.is_empty() {
            return Ok(None);
        }
        self.has_bare_return = false;
        let mut fields = vec![normalize(self.field()?)];
        while self.eat(',') {
            fields.push(normalize(self.field()?));
        }
        if !self.rest.is_empty() && !self.rest.starts_with('\n') {
            self.has_bare_return |= self.rest.starts_with('\r');
            self.refuse_bare_return()?;
            return Err(self.error("has a stray quote; quote the whole field, and double the quotes inside it"));
        }
        Ok(Some(fields))
    }

    fn field(&mut self) -> Result<Str, Failure> {
        if !self.eat('"') {
            let field;
            (field, self.rest) = self.rest.split_at(self.rest.find([',', '\n', '"']).unwrap_or(self.rest.len()));
            self.has_bare_return |= field.contains('\r');
            return Ok(field.into());
        }
        let mut field = String::new();
        loop {
            let (part, rest) =
                self.rest.split_once('"').ok_or_else(|| self.error("opens a quote that is never closed"))?;
            field.push_str(part);
            self.rest = rest;
            if !self.eat('"') {
                return Ok(field.into());
            }
            field.push('"');
        }
    }
}
