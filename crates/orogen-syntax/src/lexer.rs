//! The native syntax as tokens. Every byte but spaces and tabs between tokens belongs to one.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Ident,
    Number,
    Newline,
    /// From `#` or `//` through the line ending, if there is one.
    LineComment,
    BlockComment,
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    OpenParen,
    CloseParen,
    OpenQuote,
    CloseQuote,
    /// `<<MARKER` and its line ending.
    OpenHeredoc,
    /// The closing marker with its indentation, without the line ending.
    CloseHeredoc,
    /// `${` or `${~`.
    OpenInterpolation,
    /// `%{` or `%{~`.
    OpenDirective,
    /// `}` or `~}` after either of those.
    CloseSequence,
    /// Template text between quotes, in which backslashes escape.
    QuotedText,
    /// Any other template text, up to the end of one line.
    RawText,
    /// An empty token that stands for the closing quote that a line lacks.
    MissingQuote,
    Comma,
    Dot,
    Ellipsis,
    Colon,
    DoubleColon,
    Question,
    Assign,
    Arrow,
    Plus,
    Minus,
    Star,
    Slash,
    Percent,
    Bang,
    And,
    Or,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Invalid,
    End,
}

use TokenKind::*;

impl TokenKind {
    /// 1 for a token that opens a bracket or template sequence, -1 for one that closes it.
    pub fn bracket_change(self) -> i32 {
        match self {
            OpenBrace | OpenBracket | OpenParen | OpenInterpolation | OpenDirective => 1,
            CloseBrace | CloseBracket | CloseParen | CloseSequence => -1,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn text(self, source: &str) -> &str {
        &source[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    Code,
    /// Code in a template sequence, with the number of braces open in it.
    Sequence(u32),
    Quoted,
    Heredoc(&'a str),
    /// A template that is the whole input.
    Template,
}

/// The tokens of `source`, ending with [`TokenKind::End`].
pub(crate) fn tokenize<'a>(source: &'a str, mode: Mode<'a>) -> Vec<Token> {
    let mut lexer = Lexer { source, at: 0, mode, outer: Vec::new(), tokens: Vec::with_capacity(source.len() / 6 + 2) };
    while lexer.at < source.len() {
        match lexer.mode {
            Mode::Code | Mode::Sequence(_) => lexer.code(),
            Mode::Quoted => lexer.quoted(),
            Mode::Heredoc(marker) => lexer.heredoc(marker),
            Mode::Template => lexer.raw_text(),
        }
    }
    lexer.emit(End, 0);
    lexer.tokens
}

/// The length in bytes of the identifier that `text` starts with, or 0.
pub(crate) fn identifier_length(text: &str) -> usize {
    if !text.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
        return 0;
    }
    let ascii = text.bytes().take_while(|&b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-').count();
    let rest = &text[ascii..];
    ascii + rest.find(|c| c != '-' && !unicode_ident::is_xid_continue(c)).unwrap_or(rest.len())
}

/// A run of digits, dots and exponents that does not end in a dot. The parser decides whether it is a number.
fn number_length(bytes: &[u8]) -> usize {
    let (mut at, mut length) = (0, 0);
    loop {
        at += match bytes[at..] {
            [b'.', ..] => {
                at += 1;
                continue;
            }
            [b'0'..=b'9', ..] => 1,
            [b'e' | b'E', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
            _ => return length,
        };
        length = at;
    }
}

fn line_length(bytes: &[u8]) -> usize {
    memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1)
}

fn line_ending_length(bytes: &[u8]) -> usize {
    match bytes {
        [b'\n', ..] => 1,
        [b'\r', b'\n', ..] => 2,
        _ => 0,
    }
}

struct Lexer<'a> {
    source: &'a str,
    at: usize,
    mode: Mode<'a>,
    outer: Vec<Mode<'a>>,
    tokens: Vec<Token>,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.at..]
    }

    fn emit(&mut self, kind: TokenKind, length: usize) {
        self.tokens.push(Token { kind, start: self.at as u32, end: (self.at + length) as u32 });
        self.at += length;
    }

    fn enter(&mut self, mode: Mode<'a>, kind: TokenKind, length: usize) {
        self.outer.push(std::mem::replace(&mut self.mode, mode));
        self.emit(kind, length);
    }

    fn leave(&mut self, kind: TokenKind, length: usize) {
        self.mode = self.outer.pop().unwrap_or(Mode::Code);
        self.emit(kind, length);
    }

    fn code(&mut self) {
        self.at += self.rest().iter().take_while(|&&b| b == b' ' || b == b'\t').count();
        let rest = self.rest();
        let (kind, length) = match rest {
            [] => return,
            [b'\n', ..] => (Newline, 1),
            [b'\r', b'\n', ..] => (Newline, 2),
            [b'"', ..] => return self.enter(Mode::Quoted, OpenQuote, 1),
            [b'#', ..] | [b'/', b'/', ..] => (LineComment, line_length(rest)),
            [b'/', b'*', body @ ..] => match memchr::memmem::find(body, b"*/") {
                Some(end) => (BlockComment, end + 4),
                None => (Invalid, rest.len()),
            },
            [b'0'..=b'9', ..] => (Number, number_length(rest)),
            [b'{', ..] => {
                if let Mode::Sequence(braces) = &mut self.mode {
                    *braces += 1;
                }
                (OpenBrace, 1)
            }
            [b'}', ..] => match &mut self.mode {
                Mode::Sequence(0) => return self.leave(CloseSequence, 1),
                Mode::Sequence(braces) => {
                    *braces -= 1;
                    (CloseBrace, 1)
                }
                _ => (CloseBrace, 1),
            },
            [b'~', b'}', ..] if matches!(self.mode, Mode::Sequence(0)) => return self.leave(CloseSequence, 2),
            [b'<', b'<', ..] if self.open_heredoc() => return,
            [b'.', b'.', b'.', ..] => (Ellipsis, 3),
            [b'=', b'=', ..] => (Equal, 2),
            [b'=', b'>', ..] => (Arrow, 2),
            [b'!', b'=', ..] => (NotEqual, 2),
            [b'<', b'=', ..] => (LessOrEqual, 2),
            [b'>', b'=', ..] => (GreaterOrEqual, 2),
            [b'&', b'&', ..] => (And, 2),
            [b'|', b'|', ..] => (Or, 2),
            [b':', b':', ..] => (DoubleColon, 2),
            [b'[', ..] => (OpenBracket, 1),
            [b']', ..] => (CloseBracket, 1),
            [b'(', ..] => (OpenParen, 1),
            [b')', ..] => (CloseParen, 1),
            [b',', ..] => (Comma, 1),
            [b'.', ..] => (Dot, 1),
            [b':', ..] => (Colon, 1),
            [b'?', ..] => (Question, 1),
            [b'=', ..] => (Assign, 1),
            [b'+', ..] => (Plus, 1),
            [b'-', ..] => (Minus, 1),
            [b'*', ..] => (Star, 1),
            [b'/', ..] => (Slash, 1),
            [b'%', ..] => (Percent, 1),
            [b'!', ..] => (Bang, 1),
            [b'<', ..] => (Less, 1),
            [b'>', ..] => (Greater, 1),
            _ => match identifier_length(&self.source[self.at..]) {
                0 => (Invalid, self.source.ceil_char_boundary(self.at + 1) - self.at),
                length => (Ident, length),
            },
        };
        self.emit(kind, length);
    }

    fn open_heredoc(&mut self) -> bool {
        let prefix = if self.rest().starts_with(b"<<-") { 3 } else { 2 };
        let after = &self.source[self.at + prefix..];
        let (marker, after) = after.split_at(identifier_length(after));
        let ending = line_ending_length(after.as_bytes());
        let opens = !marker.is_empty() && ending > 0;
        if opens {
            self.enter(Mode::Heredoc(marker), OpenHeredoc, prefix + marker.len() + ending);
        }
        opens
    }

    fn open_sequence(&mut self) -> bool {
        let (kind, after) = match self.rest() {
            [b'$', b'{', after @ ..] => (OpenInterpolation, after),
            [b'%', b'{', after @ ..] => (OpenDirective, after),
            _ => return false,
        };
        self.enter(Mode::Sequence(0), kind, if after.starts_with(b"~") { 3 } else { 2 });
        true
    }

    fn quoted(&mut self) {
        let rest = self.rest();
        let mut length = 0;
        loop {
            length += match rest[length..] {
                [] | [b'"' | b'\n' | b'\r', ..] | [b'$' | b'%', b'{', ..] => break,
                [b'\\', b'"' | b'\\', ..] => 2,
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
                _ => 1,
            };
        }
        if length > 0 {
            self.emit(QuotedText, length);
        }
        if self.rest().starts_with(b"\"") {
            self.leave(CloseQuote, 1);
        } else if !self.open_sequence() {
            self.leave(MissingQuote, 0);
        }
    }

    fn heredoc(&mut self, marker: &str) {
        if self.source.as_bytes()[self.at - 1] == b'\n' {
            let line = &self.source[self.at..self.at + line_length(self.rest())];
            if let Some(line) = line.strip_suffix('\n')
                && line.trim() == marker
            {
                return self.leave(CloseHeredoc, line.strip_suffix('\r').unwrap_or(line).len());
            }
        }
        self.raw_text();
    }

    fn raw_text(&mut self) {
        if self.open_sequence() {
            return;
        }
        let rest = self.rest();
        let mut length = 0;
        loop {
            length += memchr::memchr3(b'\n', b'$', b'%', &rest[length..]).unwrap_or(rest.len() - length);
            length += match rest[length..] {
                [b'\n', ..] => return self.emit(RawText, length + 1),
                [] | [_, b'{', ..] => return self.emit(RawText, length),
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => 3,
                _ => 1,
            };
        }
    }
}
