//! How text views look: colour, width and the product's name.

use std::fmt::{self, Display};

use anstyle::AnsiColor;
use orogen_addr::Dialect;

use crate::phrases;
use crate::styled::StyledText;

/// Options shared by the text views.
#[derive(Debug, Clone, Copy)]
pub struct Style {
    pub color: bool,
    /// The product's name in prose.
    pub product: &'static str,
    /// The command's name in suggestions.
    pub program: &'static str,
    /// Whose form a line takes, where tools parse it and the peers differ.
    pub dialect: Dialect,
    pub show_sensitive: bool,
    /// Leaves out the lines that only report progress.
    pub concise: bool,
    /// The column at which prose wraps.
    pub width: usize,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            color: false,
            product: "Orogen",
            program: "orogen",
            dialect: Dialect::default(),
            show_sensitive: false,
            concise: false,
            width: 78,
        }
    }
}

pub(crate) type Ink = anstyle::Style;

pub(crate) const PLAIN: Ink = Ink::new();
pub(crate) const BOLD: Ink = Ink::new().bold();
pub(crate) const UNDERLINE: Ink = Ink::new().underline();
pub(crate) const DIM: Ink = AnsiColor::BrightBlack.on_default();
pub(crate) const GREEN: Ink = AnsiColor::Green.on_default();
pub(crate) const RED: Ink = AnsiColor::Red.on_default();
pub(crate) const YELLOW: Ink = AnsiColor::Yellow.on_default();
pub(crate) const CYAN: Ink = AnsiColor::Cyan.on_default();

/// Appends formatted text to a `String` or a [`StyledText`], which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        use std::fmt::Write as _;
        let _ = write!($out, $($format)*);
    }};
}
pub(crate) use put;

pub(crate) struct Painted<T>(Ink, T);

impl<T: Display> Display for Painted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(ink, text) = self;
        if ink.is_plain() { text.fmt(f) } else { write!(f, "{ink}{text}{ink:#}") }
    }
}

impl Style {
    /// One span as a terminal takes it. A view that also goes into documents is built as a [`StyledText`].
    pub(crate) fn paint<T: Display>(&self, ink: Ink, text: T) -> Painted<T> {
        Painted(if self.color { ink } else { PLAIN }, text)
    }

    /// Text broken at spaces, and a newline. Indented lines are kept whole: they are usually code.
    pub(crate) fn wrapped(&self, text: &str) -> String {
        let mut out = String::new();
        for line in text.lines() {
            if line.starts_with([' ', '\t']) {
                out.push_str(line);
            } else {
                let mut column = 0;
                for word in phrases::words(line) {
                    let width = word.chars().count();
                    if column > 0 && column + 1 + width >= self.width {
                        out.push('\n');
                        column = 0;
                    } else if column > 0 {
                        out.push(' ');
                        column += 1;
                    }
                    out.push_str(word);
                    column += width;
                }
            }
            out.push('\n');
        }
        out
    }

    /// Appends a blank line and a wrapped paragraph.
    pub(crate) fn paragraph(&self, out: &mut impl fmt::Write, text: &str) {
        let _ = write!(out, "\n{}", self.wrapped(text));
    }
}

/// A blank line and a horizontal rule.
pub fn rule(style: &Style) -> String {
    let mut out = StyledText::new(style);
    push_rule(&mut out, style);
    out.into_terminal_text(style)
}

pub(crate) fn push_rule(out: &mut StyledText, style: &Style) {
    out.heading(DIM, "─".repeat(style.width.saturating_sub(1)));
}

/// A count and its noun, such as `2 blocks`.
pub(crate) fn counted(count: usize, noun: &str) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{count} {noun}{}", if count == 1 { "" } else { "s" }))
}
