//! How text views look: colour, width and the product's name.

use std::fmt::{self, Display};

use anstyle::AnsiColor;

/// Options shared by the text views.
#[derive(Debug, Clone, Copy)]
pub struct Style {
    pub color: bool,
    /// The product's name in prose.
    pub product: &'static str,
    /// The command's name in suggestions.
    pub program: &'static str,
    pub show_sensitive: bool,
    /// Leaves out the lines that only report progress.
    pub concise: bool,
    /// The column at which prose wraps.
    pub width: usize,
}

impl Default for Style {
    fn default() -> Self {
        Self { color: false, product: "Orogen", program: "orogen", show_sensitive: false, concise: false, width: 78 }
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

/// Appends formatted text to a `String`, which cannot fail.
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
    pub(crate) fn paint<T: Display>(&self, ink: Ink, text: T) -> Painted<T> {
        Painted(if self.color { ink } else { PLAIN }, text)
    }

    /// Appends text broken at spaces, and a newline. Indented lines are kept whole: they are usually code.
    pub(crate) fn wrap(&self, out: &mut String, text: &str) {
        for line in text.lines() {
            if line.starts_with([' ', '\t']) {
                out.push_str(line);
            } else {
                let mut column = 0;
                for word in line.split(' ') {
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
    }

    /// Appends a blank line and a wrapped paragraph.
    pub(crate) fn paragraph(&self, out: &mut String, text: &str) {
        out.push('\n');
        self.wrap(out, text);
    }
}

/// A blank line and a horizontal rule.
pub fn rule(style: &Style) -> String {
    format!("\n{}\n", style.paint(DIM, "─".repeat(style.width.saturating_sub(1))))
}

/// A count and its noun, such as `2 blocks`.
pub(crate) fn counted(count: usize, noun: &str) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{count} {noun}{}", if count == 1 { "" } else { "s" }))
}
