//! Text as HTML, for the page and for the parts of the Markdown that are HTML.

use std::fmt::{self, Display};

use anstyle::Effects;

use crate::style::{CYAN, DIM, GREEN, Ink, RED, YELLOW, put};
use crate::styled::StyledText;

/// The classes of `page.css`.
const BOLD_CLASS: &str = "c1";
const COLOR_CLASSES: [(Ink, &str); 5] = [(RED, "c31"), (GREEN, "c32"), (YELLOW, "c33"), (CYAN, "c36"), (DIM, "c90")];

/// Appends styled text, with an element for the weight of each span and one for its colour.
pub(super) fn push_html(out: &mut String, text: &StyledText) {
    for (ink, run) in text.whole().runs() {
        let is_bold = ink.get_effects().contains(Effects::BOLD);
        let color = COLOR_CLASSES.iter().find(|(color, _)| color.get_fg_color() == ink.get_fg_color());
        let classes = [is_bold.then_some(BOLD_CLASS), color.map(|(_, class)| *class)];
        for class in classes.iter().flatten() {
            put!(out, "<i class={class}>");
        }
        put!(out, "{}", html(run));
        for _ in classes.iter().flatten() {
            out.push_str("</i>");
        }
    }
}

/// The same on one line, since an empty line ends a block of HTML in Markdown.
pub(super) fn html_line(text: &str) -> String {
    html(&crate::escape::inert(text).to_string().replace(['\n', '\r'], " ")).to_string()
}

/// Text for an element or a quoted attribute.
pub(super) fn html(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let mut start = 0;
        for (at, found) in text.match_indices(['&', '<', '>', '"']) {
            f.write_str(&text[start..at])?;
            f.write_str(match found {
                "&" => "&amp;",
                "<" => "&lt;",
                ">" => "&gt;",
                _ => "&quot;",
            })?;
            start = at + 1;
        }
        f.write_str(&text[start..])
    })
}
