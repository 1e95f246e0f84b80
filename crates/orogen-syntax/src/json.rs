//! The JSON syntax. Unlike a general JSON reader it keeps spans, the order of properties and repeated names.

use std::sync::Arc;

use orogen_value::{Number, Str, Type, Value};

use crate::parser::{check_size, too_deep};
use crate::{Body, Diagnostic, Diagnostics, Expr, ExprKind, JsonString, MAX_NESTING, ObjectItem, SourceFile, Span};

/// Parses a `.tf.json` or `.tfvars.json` file. After an error the body is empty.
pub fn parse_json_file(file: &Arc<SourceFile>) -> (Body, Diagnostics) {
    let diagnostics = match parse_json_expression(file) {
        Ok(root) if root.as_map().is_some() || root.as_list().is_some() => {
            return (Body::json(root), Diagnostics::new());
        }
        Ok(root) => {
            let detail = "The file must hold one JSON object, or an array of objects.";
            Diagnostic::error("Root value must be object", detail).at(root.span()).into()
        }
        Err(diagnostics) => diagnostics,
    };
    (Body::empty(Span::whole(file)), diagnostics)
}

/// Parses a text that is one JSON value.
pub fn parse_json_expression(file: &Arc<SourceFile>) -> Result<Expr, Diagnostics> {
    check_size(file)?;
    let mut parser = Parser { file, at: 0, skipped: None };
    let root = parser
        .value(0)
        .map_err(|error| parser.skipped.take().into_iter().chain([*error]).collect::<Diagnostics>().finish())?;
    match parser.peek() {
        None => Ok(root),
        Some(_) => {
            Err((*parser.error_here("Extraneous data after value", "Nothing may follow the root value.")).into())
        }
    }
}

type Parsed<T> = Result<T, Box<Diagnostic>>;

struct Parser<'a> {
    file: &'a Arc<SourceFile>,
    at: usize,
    /// Goes with a missing separator: where the damaged object or array is taken to end.
    skipped: Option<Diagnostic>,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.file.text.as_bytes()[self.at..]
    }

    fn peek(&mut self) -> Option<u8> {
        self.at += self.rest().iter().take_while(|b| matches!(b, b' ' | b'\t' | b'\r' | b'\n')).count();
        self.rest().first().copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn take_while(&mut self, accept: fn(&u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.rest().iter().take_while(|b| accept(b)).count();
        &self.file.text[start..self.at]
    }

    fn span_from(&self, start: usize) -> Span {
        Span::new(self.file, start as u32, self.at as u32)
    }

    fn error_at(&self, at: usize, summary: &str, detail: &str) -> Box<Diagnostic> {
        let span = Span::new(self.file, at as u32, self.file.text.ceil_char_boundary(at + 1) as u32);
        Box::new(Diagnostic::error(summary, detail).at(&span))
    }

    fn error_here(&self, summary: &str, detail: &str) -> Box<Diagnostic> {
        let detail = match self.rest() {
            [b'#', ..] | [b'/', b'/' | b'*', ..] => {
                "JSON has no comments. In a block, a property named \"//\" is ignored."
            }
            _ => detail,
        };
        self.error_at(self.at, summary, detail)
    }

    fn value(&mut self, depth: usize) -> Parsed<Expr> {
        let first = self.peek();
        let start = self.at;
        let kind = match first {
            Some(b'{' | b'[') if depth >= MAX_NESTING => return Err(too_deep(&self.span_from(start)).into()),
            Some(b'{') => ExprKind::JsonObject(self.sequence(b'}', |parser| parser.property(depth + 1))?),
            Some(b'[') => ExprKind::Tuple(self.sequence(b']', |parser| parser.value(depth + 1))?),
            Some(b'"') => ExprKind::JsonString(Box::new(JsonString::new(self.string()?, self.span_from(start)))),
            Some(b'-' | b'+' | b'.' | b'0'..=b'9') => ExprKind::Literal(self.number()?),
            Some(b'a'..=b'z' | b'A'..=b'Z') => ExprKind::Literal(self.keyword()?),
            _ => return Err(self.error_here("Missing JSON value", "Expected a JSON value here.")),
        };
        Ok(Expr::new(kind, self.span_from(start)))
    }

    fn sequence<T>(&mut self, closer: u8, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let open = self.at;
        self.at += 1;
        let mut items = Vec::new();
        while !self.eat(closer) {
            let comma = self.at;
            if self.peek().is_none() {
                return Err(self.error_at(open, "Unclosed bracket", "The file ends before this is closed."));
            } else if !items.is_empty() && !self.eat(b',') {
                return Err(self.missing_separator(closer));
            } else if self.peek() == Some(closer) {
                return Err(self.error_at(comma, "Trailing comma", "JSON allows no comma after the last item."));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The peers report this mistake only at the token after the damaged value, so that line gets an error too.
    fn missing_separator(&mut self, closer: u8) -> Box<Diagnostic> {
        let error = self.error_here("Missing separator", &format!("Expected `,` or `{}`.", char::from(closer)));
        let line = self.file.line_of(self.at as u32);
        self.skip_past_closer();
        if self.peek().is_some() && self.file.line_of(self.at as u32) > line {
            let detail =
                format!("The value before this is malformed, from line {line} on. The rest of the file was not read.");
            self.skipped = Some(*self.error_at(self.at, "Invalid JSON", &detail));
        }
        error
    }

    fn skip_past_closer(&mut self) {
        let mut depth = 1_usize;
        while depth > 0
            && let Some(byte) = self.peek()
        {
            match byte {
                b'"' if self.string().is_err() => return self.at = self.file.text.len(),
                b'"' => continue,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                _ => {}
            }
            self.at += 1;
        }
    }

    fn property(&mut self, depth: usize) -> Parsed<ObjectItem> {
        if self.peek() != Some(b'"') {
            return Err(self.error_here("Invalid object property name", "Expected a name in double quotes."));
        }
        let key = self.value(depth)?;
        if !self.eat(b':') {
            return Err(self.error_here("Missing property value colon", "Expected `:` after the property's name."));
        }
        Ok(ObjectItem { key, value: self.value(depth)? })
    }

    fn keyword(&mut self) -> Parsed<Value> {
        let start = self.at;
        match self.take_while(|b| b.is_ascii_alphanumeric() || *b == b'_') {
            "true" => Ok(Value::bool(true)),
            "false" => Ok(Value::bool(false)),
            "null" => Ok(Value::null(Type::Dynamic)),
            _ => {
                let detail = "The keywords are true, false and null. Strings need double quotes.";
                Err(self.error_at(start, "Invalid JSON keyword", detail))
            }
        }
    }

    fn number(&mut self) -> Parsed<Value> {
        let start = self.at;
        let text = self.take_while(|b| matches!(b, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'));
        let well_formed = serde_json::from_str::<&serde_json::value::RawValue>(text).is_ok();
        let value = if well_formed { Number::parse(text).ok().map(Value::number) } else { None };
        value
            .ok_or_else(|| self.error_at(start, "Invalid JSON number", "This is malformed, or too large for a number."))
    }

    fn string(&mut self) -> Parsed<Str> {
        const SUMMARY: &str = "Invalid JSON string";
        let start = self.at;
        let mut escaped = false;
        self.at += 1;
        loop {
            self.take_while(|&b| b != b'"' && b != b'\\' && b >= b' ');
            match self.rest() {
                [b'"', ..] => break,
                [b'\\', b' '..=b'~', ..] => (self.at, escaped) = (self.at + 2, true),
                [b'\\', ..] => (self.at, escaped) = (self.at + 1, true),
                [] | [b'\n' | b'\r', ..] => {
                    return Err(self.error_at(start, SUMMARY, "The line ends before the closing quote."));
                }
                _ => return Err(self.error_here(SUMMARY, "A tab or other control character must be escaped.")),
            }
        }
        self.at += 1;
        let quoted = &self.file.text[start..self.at];
        if !escaped {
            return Ok(quoted[1..quoted.len() - 1].into());
        }
        let decoded = serde_json::from_str::<String>(quoted).map(Str::from);
        decoded.map_err(|_| self.error_at(start, SUMMARY, "It holds an invalid escape. For a backslash, write two."))
    }
}
