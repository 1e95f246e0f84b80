//! Users' text, made safe to print.

use std::fmt::{self, Display, Write};

/// Appends a string in quotes, escaping what cannot be seen in the way that the peers' diffs do.
pub(crate) fn push_quoted(out: &mut String, text: &str) {
    out.push('"');
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\') {
        out.push_str(text);
    } else {
        for c in text.chars() {
            match c {
                '"' | '\\' => out.extend(['\\', c]),
                _ if is_visible(c) => out.push(c),
                _ => drop(write_escape(out, c)),
            }
        }
    }
    out.push('"');
}

pub(crate) fn quoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    push_quoted(&mut out, text);
    out
}

/// Text that cannot drive a terminal: control characters other than tabs and line ends are spelled out.
pub(crate) fn inert(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let mut start = 0;
        for (at, found) in text.match_indices(|c: char| c.is_control() && c != '\t' && c != '\n') {
            let rest = &text[at + found.len()..];
            if found != "\r" || !(rest.is_empty() || rest.starts_with('\n')) {
                f.write_str(&text[start..at])?;
                found.chars().try_for_each(|c| write_escape(f, c))?;
                start = at + found.len();
            }
        }
        f.write_str(&text[start..])
    })
}

fn is_visible(c: char) -> bool {
    // After a first character, `escape_debug` leaves combining marks alone.
    c.is_ascii_graphic() || String::from_iter(['a', c]).escape_debug().count() == 2
}

fn write_escape(out: &mut impl Write, c: char) -> fmt::Result {
    match c {
        '\x07' => out.write_str("\\a"),
        '\x08' => out.write_str("\\b"),
        '\t' => out.write_str("\\t"),
        '\n' => out.write_str("\\n"),
        '\x0b' => out.write_str("\\v"),
        '\x0c' => out.write_str("\\f"),
        '\r' => out.write_str("\\r"),
        '\0'..='\x7f' => write!(out, "\\x{:02x}", c as u32),
        '\u{80}'..='\u{ffff}' => write!(out, "\\u{:04x}", c as u32),
        _ => write!(out, "\\U{:08x}", c as u32),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_escapes_only_the_invisible() {
        let text = "'é\u{20dd} 😀\"\\\u{a0}\u{200b}\x7f\x1b\x07";
        assert_eq!(quoted(text), "\"'é\u{20dd} 😀\\\"\\\\\\u00a0\\u200b\\x7f\\x1b\\a\"");
    }

    #[test]
    fn inert_text_keeps_line_ends_and_loses_its_escapes() {
        assert_eq!(inert("a\tb\r\n\x1b[2Jc\rd\r").to_string(), "a\tb\r\n\\x1b[2Jc\\rd\r");
    }
}
