//! A JSON tokenizer. Unlike `serde_json`'s, it hands over every number as the text it was written in.

use std::borrow::Cow;

use crate::PathError;

/// The start of a value. For an array or object, the contents are still to be read.
pub(super) enum Token<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    Array,
    Object,
}

#[derive(Clone)]
pub(super) struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    /// Reads a document, which must hold nothing after the one value.
    pub fn document<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Result<T, PathError>) -> Result<T, PathError> {
        let mut reader = Reader { text, at: 0 };
        let value = read(&mut reader)?;
        if reader.peek().is_some() { Err(reader.expected("the end of the text")) } else { Ok(value) }
    }

    pub fn expected(&self, what: &str) -> PathError {
        let before = &self.text[..self.text.floor_char_boundary(self.at)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        PathError::new(format!("invalid JSON at line {line}, column {column}: expected {what}"))
    }

    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Moves past the bytes that match, and says whether there were any.
    fn skip_while(&mut self, matches: impl Fn(u8) -> bool) -> bool {
        let count = self.text.as_bytes()[self.at..].iter().take_while(|byte| matches(**byte)).count();
        self.at += count;
        count > 0
    }

    fn peek(&mut self) -> Option<u8> {
        self.skip_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'));
        self.byte()
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn punctuation(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.at += usize::from(found);
        found
    }

    pub fn token(&mut self) -> Result<Token<'a>, PathError> {
        match self.peek() {
            Some(b'"') => self.string().map(Token::String),
            Some(b'-' | b'0'..=b'9') => self.number().map(Token::Number),
            _ if self.eat("null") => Ok(Token::Null),
            _ if self.eat("{") => Ok(Token::Object),
            _ if self.eat("[") => Ok(Token::Array),
            _ if self.eat("true") => Ok(Token::Bool(true)),
            _ if self.eat("false") => Ok(Token::Bool(false)),
            _ => Err(self.expected("a value")),
        }
    }

    /// Whether an open array has another element, after the `count` already read.
    pub fn next_element(&mut self, count: usize) -> Result<bool, PathError> {
        self.more(count, b']', "a comma or a closing bracket")
    }

    /// The next key of an open object, after the `count` already read.
    pub fn next_key(&mut self, count: usize) -> Result<Option<Cow<'a, str>>, PathError> {
        if !self.more(count, b'}', "a comma or a closing brace")? {
            return Ok(None);
        }
        let key = self.string()?;
        if self.punctuation(b':') { Ok(Some(key)) } else { Err(self.expected("a colon")) }
    }

    fn more(&mut self, count: usize, close: u8, expected: &str) -> Result<bool, PathError> {
        if self.punctuation(close) {
            Ok(false)
        } else if count == 0 || self.punctuation(b',') {
            Ok(true)
        } else {
            Err(self.expected(expected))
        }
    }

    /// Moves past one value without checking more than that its brackets balance.
    pub fn skip_value(&mut self) -> Result<(), PathError> {
        let mut depth = 0usize;
        loop {
            if depth > 0 && (self.punctuation(b']') || self.punctuation(b'}')) {
                depth -= 1;
            } else if !(depth > 0 && (self.punctuation(b',') || self.punctuation(b':'))) {
                depth += usize::from(matches!(self.token()?, Token::Array | Token::Object));
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    fn number(&mut self) -> Result<&'a str, PathError> {
        let start = self.at;
        let digits = |reader: &mut Self| reader.skip_while(|byte| byte.is_ascii_digit());
        self.eat("-");
        let mut complete = self.eat("0") || digits(self);
        if complete && self.eat(".") {
            complete = digits(self);
        }
        if complete && (self.eat("e") || self.eat("E")) {
            _ = self.eat("+") || self.eat("-");
            complete = digits(self);
        }
        if complete { Ok(&self.text[start..self.at]) } else { Err(self.expected("a digit")) }
    }

    pub fn string(&mut self) -> Result<Cow<'a, str>, PathError> {
        if !self.punctuation(b'"') {
            return Err(self.expected("a string"));
        }
        let mut unescaped = String::new();
        loop {
            let start = self.at;
            self.skip_while(|byte| byte != b'"' && byte != b'\\' && byte >= b' ');
            let plain = &self.text[start..self.at];
            if self.eat("\"") {
                return Ok(if unescaped.is_empty() { Cow::Borrowed(plain) } else { Cow::Owned(unescaped + plain) });
            }
            if self.byte() != Some(b'\\') {
                return Err(self.expected("a closing quote"));
            }
            unescaped.push_str(plain);
            self.escape(&mut unescaped)?;
        }
    }

    fn escape(&mut self, out: &mut String) -> Result<(), PathError> {
        let mut units = Vec::new();
        while self.eat("\\u") {
            let digits = self.text.get(self.at..self.at + 4).filter(|digits| !digits.starts_with('+'));
            let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
            units.push(unit.ok_or_else(|| self.expected("four hexadecimal digits"))?);
            self.at += 4;
        }
        if !units.is_empty() {
            out.push_str(&String::from_utf16_lossy(&units));
            return Ok(());
        }
        self.at += 1;
        out.push(match self.byte() {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(self.expected("an escape sequence")),
        });
        self.at += 1;
        Ok(())
    }
}
