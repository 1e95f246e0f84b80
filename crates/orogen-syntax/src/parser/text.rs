//! The literal text of strings: escapes, and the indentation of `<<-` heredocs.

use std::borrow::Cow;

use orogen_value::Str;

use super::template::Part;
use super::{Parsed, Parser};
use crate::lexer::{Token, TokenKind};

impl<'a> Parser<'a> {
    /// A quoted string without template sequences, as labels and address keys are.
    pub(super) fn plain_string(&mut self) -> Parsed<Str> {
        let open = self.take();
        let text = if self.at(TokenKind::QuotedText) { self.text()? } else { Cow::Borrowed("") };
        match self.peek().kind {
            TokenKind::CloseQuote => {
                self.take();
                Ok(text.as_ref().into())
            }
            TokenKind::OpenInterpolation | TokenKind::OpenDirective => {
                let detail =
                    "This string cannot hold template sequences. For the text `${` or `%{`, write `$${` or `%%{`.";
                Err(self.error(self.peek(), "Invalid string literal", detail))
            }
            _ => Err(self.unterminated(open)),
        }
    }

    /// Takes a text token and decodes its escapes.
    pub(super) fn text(&mut self) -> Parsed<Cow<'a, str>> {
        let token = self.take();
        let raw = token.text(self.source);
        let backslashes = token.kind == TokenKind::QuotedText;
        let mut decoded = String::new();
        let mut copied = 0;
        for at in memchr::memchr2_iter(b'\\', b'{', raw.as_bytes()) {
            if at < copied {
                continue;
            }
            // The lexer ends text at a real sequence, so a `${` or `%{` in it is the end of `$${` or `%%{`.
            if raw[at..].starts_with('{') && raw[copied..at].ends_with(['$', '%']) {
                decoded.push_str(&raw[copied..at - 1]);
                copied = at;
            } else if backslashes && raw[at..].starts_with('\\') {
                let (character, length) = escape(&raw[at + 1..]).map_err(|detail| {
                    let start = token.start + at as u32;
                    self.error(Token { start, end: start + 1, ..token }, "Invalid escape sequence", detail)
                })?;
                decoded.push_str(&raw[copied..at]);
                decoded.push(character);
                copied = at + 1 + length;
            }
        }
        Ok(if copied == 0 { Cow::Borrowed(raw) } else { Cow::Owned(decoded + &raw[copied..]) })
    }

    pub(super) fn unterminated(&self, open: Token) -> Box<crate::Diagnostic> {
        let detail = if open.kind == TokenKind::OpenHeredoc {
            "The heredoc's closing marker was not found. It must be alone on its line, and a line break must follow it."
        } else {
            "The line ends before the closing quote. For several lines, write `\\n` or use a heredoc."
        };
        let error = self.error(self.peek(), "Unterminated string", detail);
        Box::new(error.related(&self.token_span(open), "the string starts here"))
    }
}

/// The character that the text after a backslash stands for, and that text's length.
fn escape(after: &str) -> Result<(char, usize), &'static str> {
    let digits = match after.bytes().next() {
        Some(b'n') => return Ok(('\n', 1)),
        Some(b'r') => return Ok(('\r', 1)),
        Some(b't') => return Ok(('\t', 1)),
        Some(b'"') => return Ok(('"', 1)),
        Some(b'\\') => return Ok(('\\', 1)),
        Some(b'u') => 4,
        Some(b'U') => 8,
        _ => return Err(r#"The escapes are \n, \r, \t, \", \\, \uNNNN and \UNNNNNNNN. For a backslash, write two."#),
    };
    let hex = after.get(1..=digits).filter(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()));
    let hex = hex.ok_or(r"\u takes four hexadecimal digits, and \U takes eight.")?;
    let character = u32::from_str_radix(hex, 16).ok().and_then(char::from_u32);
    Ok((character.ok_or("This number is not that of a Unicode character.")?, digits + 1))
}

/// Replaces text with a part of itself.
pub(super) fn narrow(text: &mut Cow<'_, str>, keep: impl Fn(&str) -> &str) {
    *text = match text {
        Cow::Borrowed(text) => Cow::Borrowed(keep(text)),
        Cow::Owned(text) => Cow::Owned(keep(text).to_owned()),
    };
}

/// Removes the indentation that all lines share. Blank lines neither count nor change.
pub(super) fn dedent(parts: &mut [Part<'_>]) {
    let mut indented = Vec::new();
    let mut common = usize::MAX;
    let mut at_line_start = true;
    for part in parts {
        let Part::Text(text, _) = part else {
            if std::mem::take(&mut at_line_start) {
                return;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        let blank = ends_line && text.trim_start().is_empty();
        if std::mem::replace(&mut at_line_start, ends_line) && !blank {
            common = common.min(text.chars().take_while(|c| c.is_whitespace()).count());
            indented.push(text);
        }
    }
    for text in indented {
        narrow(text, |line| line.char_indices().nth(common).map_or("", |(at, _)| &line[at..]));
    }
}
