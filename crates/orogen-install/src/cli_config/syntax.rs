//! The first version of HCL, which CLI configuration files still use.
//!
//! Unlike today's language it has quoted argument names, several arguments on a line and no
//! expressions, and it makes no difference between a block and an object.

use std::sync::Arc;

use orogen_syntax::{Diagnostic, SourceFile, Span};

const MAX_DEPTH: usize = 32;

/// `key = value`. A labelled block `a "b" { ... }` reads as `a = { b = { ... } }`.
pub struct Item {
    pub key: String,
    pub span: Span,
    pub value: Node,
}

pub enum Node {
    /// A string, a number or a boolean.
    Scalar(String),
    List(Vec<Node>),
    Object(Vec<Item>),
}

impl Item {
    pub fn invalid(&self, detail: impl Into<String>) -> Diagnostic {
        invalid(&self.span, detail.into())
    }

    pub fn text(&self) -> Result<&str, Diagnostic> {
        match &self.value {
            Node::Scalar(text) => Ok(text),
            _ => Err(self.invalid(format!("{} must be a string.", self.key))),
        }
    }

    pub fn parsed<T: std::str::FromStr>(&self, expected: &str) -> Result<T, Diagnostic> {
        self.text()
            .ok()
            .and_then(|text| text.parse().ok())
            .ok_or_else(|| self.invalid(format!("{} must be {expected}.", self.key)))
    }

    pub fn texts(&self) -> Result<Vec<String>, Diagnostic> {
        let scalar = |node: &Node| if let Node::Scalar(text) = node { Some(text.clone()) } else { None };
        let texts = if let Node::List(nodes) = &self.value { nodes.iter().map(scalar).collect() } else { None };
        texts.ok_or_else(|| self.invalid(format!("{} must be a list of strings.", self.key)))
    }

    /// The items of a block, which JSON may also write as a list of objects.
    pub fn items(&self) -> Result<Vec<&Item>, Diagnostic> {
        let nodes =
            if let Node::List(nodes) = &self.value { nodes.as_slice() } else { std::slice::from_ref(&self.value) };
        let mut all = Vec::new();
        for node in nodes {
            let Node::Object(items) = node else { return Err(self.invalid(format!("{} must be a block.", self.key))) };
            all.extend(items);
        }
        Ok(all)
    }

    pub fn get(&self, key: &str) -> Result<Option<&Item>, Diagnostic> {
        Ok(self.items()?.into_iter().rfind(|item| item.key == key))
    }

    pub fn get_text(&self, key: &str) -> Result<Option<String>, Diagnostic> {
        self.get(key)?.map(|item| item.text().map(str::to_owned)).transpose()
    }

    pub fn required(&self, key: &str) -> Result<&Item, Diagnostic> {
        self.get(key)?.ok_or_else(|| self.invalid(format!("{} needs the argument {key:?}.", self.key)))
    }
}

/// The file holds tokens, so its lines are never shown.
fn invalid(span: &Span, detail: String) -> Diagnostic {
    Diagnostic::error("Invalid CLI configuration", detail).at(span).without_source()
}

/// Parses a file in the native syntax or in JSON.
pub fn parse(file: &Arc<SourceFile>) -> Result<Vec<Item>, Diagnostic> {
    let mut parser = Parser { file, at: 0 };
    let closer = parser.eat("{").then_some("}");
    let items = parser.items(closer, 0)?;
    if parser.rest().is_empty() { Ok(items) } else { Err(parser.expected("the end of the file")) }
}

struct Parser<'a> {
    file: &'a Arc<SourceFile>,
    at: usize,
}

impl<'a> Parser<'a> {
    /// The text from the next token on.
    fn rest(&mut self) -> &'a str {
        let text = self.file.text.as_str();
        loop {
            let rest = text[self.at..].trim_start();
            self.at = text.len() - rest.len();
            let end = if rest.starts_with('#') || rest.starts_with("//") {
                "\n"
            } else if rest.starts_with("/*") {
                "*/"
            } else {
                return rest;
            };
            self.at += rest.find(end).map_or(rest.len(), |found| found + end.len());
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn span_from(&self, start: usize) -> Span {
        Span::new(self.file, start as u32, self.at as u32)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        invalid(&self.span_from(self.at), format!("Expected {what}."))
    }

    fn items(&mut self, closer: Option<&str>, depth: usize) -> Result<Vec<Item>, Diagnostic> {
        let mut items = Vec::new();
        while !closer.map_or(self.rest().is_empty(), |closer| self.eat(closer)) {
            items.push(self.item(depth)?);
            self.eat(",");
        }
        Ok(items)
    }

    fn item(&mut self, depth: usize) -> Result<Item, Diagnostic> {
        self.check_depth(depth)?;
        self.rest();
        let start = self.at;
        let key = self.scalar("a name or a closing brace")?;
        let span = self.span_from(start);
        let value = if self.eat("=") || self.eat(":") || self.rest().starts_with('{') {
            self.node(depth + 1)?
        } else {
            Node::Object(vec![self.item(depth + 1)?])
        };
        Ok(Item { key, span, value })
    }

    fn node(&mut self, depth: usize) -> Result<Node, Diagnostic> {
        self.check_depth(depth)?;
        if self.eat("{") {
            return self.items(Some("}"), depth).map(Node::Object);
        }
        if !self.eat("[") {
            return self.scalar("a value").map(Node::Scalar);
        }
        let mut nodes = Vec::new();
        while !self.eat("]") {
            nodes.push(self.node(depth + 1)?);
            self.eat(",");
        }
        Ok(Node::List(nodes))
    }

    fn scalar(&mut self, what: &str) -> Result<String, Diagnostic> {
        let rest = self.rest();
        if rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(rest).into_iter();
            let text = strings
                .next()
                .and_then(Result::ok)
                .ok_or_else(|| self.expected("a closed string in which each backslash starts an escape"))?;
            self.at += strings.byte_offset();
            return Ok(text);
        }
        let length = rest.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).unwrap_or(rest.len());
        self.at += length;
        if length == 0 { Err(self.expected(what)) } else { Ok(rest[..length].to_owned()) }
    }

    fn check_depth(&self, depth: usize) -> Result<(), Diagnostic> {
        if depth > MAX_DEPTH { Err(self.expected(&format!("at most {MAX_DEPTH} levels of nesting"))) } else { Ok(()) }
    }
}
