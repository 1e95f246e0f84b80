//! Rewrites the RE2 syntax that the language documents into that of the `regex` crate. They differ in what
//! `\d`, `\s`, `\w` and `\b` cover, in which punctuation is special, and in which group names are allowed.

use std::fmt::Write;

use orogen_value::Str;

const MAX_REPEAT: u32 = 1000;

pub(super) struct Translation {
    pub pattern: String,
    /// The name of each capture group, in order. The translated pattern names none.
    pub groups: Vec<Option<Str>>,
}

/// Errors quote nothing of the pattern, which may be sensitive.
type Outcome<T> = Result<T, &'static str>;

pub(super) fn translate(pattern: &str) -> Outcome<Translation> {
    let mut translator = Translator {
        rest: pattern,
        out: Translation { pattern: String::new(), groups: Vec::new() },
        last: Last::Nothing,
        heaviest: 1,
        enclosing: Vec::new(),
    };
    while let Some(character) = translator.next() {
        translator.item(character)?;
    }
    if translator.enclosing.is_empty() { Ok(translator.out) } else { Err("a closing parenthesis is missing") }
}

/// What a repetition operator would apply to.
#[derive(Clone, Copy)]
enum Last {
    Nothing,
    /// An item, with the product of the counted repetitions nested in it.
    Item(u32),
    Repetition,
}

struct Translator<'a> {
    rest: &'a str,
    out: Translation,
    last: Last,
    /// The greatest product of nested counts in the current group, and in each group around it.
    heaviest: u32,
    enclosing: Vec<u32>,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_until(&mut self, end: &str) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    fn emit(&mut self, text: &str) {
        self.out.pattern.push_str(text);
    }

    fn literal(&mut self, character: char) {
        let _ = write!(self.out.pattern, "\\x{{{:x}}}", u32::from(character));
    }

    fn item(&mut self, character: char) -> Outcome<()> {
        match character {
            '*' | '+' | '?' => return self.repeat(&character.to_string(), 1),
            '{' if let Some((text, count)) = self.counts()? => return self.repeat(&format!("{{{text}}}"), count),
            '(' => return self.open_group(),
            ')' => {
                let inner = self.heaviest;
                self.heaviest = self.enclosing.pop().ok_or("a closing parenthesis has no opening one")?.max(inner);
                self.emit(")");
                self.last = Last::Item(inner);
                return Ok(());
            }
            '|' | '.' | '^' | '$' => self.out.pattern.push(character),
            '[' => self.class()?,
            '\\' => self.escape()?,
            _ => self.literal(character),
        }
        self.last = if character == '|' { Last::Nothing } else { Last::Item(1) };
        Ok(())
    }

    /// After `{`: the text up to `}` and the greatest count in it, or `None` if the brace is an ordinary character.
    fn counts(&mut self) -> Outcome<Option<(&'a str, u32)>> {
        let length = self.rest.bytes().take_while(|&b| b.is_ascii_digit() || b == b',').count();
        let (text, Some(rest)) = (&self.rest[..length], self.rest[length..].strip_prefix('}')) else { return Ok(None) };
        let count = |digits: &str| {
            let well_formed = digits == "0" || digits.starts_with(|c| c > '0') && !digits.contains(',');
            well_formed.then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let (least, most) = text.split_once(',').unwrap_or((text, ""));
        let (Some(least), Some(most)) = (count(least), count(if most.is_empty() { least } else { most })) else {
            return Ok(None);
        };
        self.rest = rest;
        if least > most { Err("a repetition's minimum is above its maximum") } else { Ok(Some((text, most))) }
    }

    fn repeat(&mut self, operator: &str, count: u32) -> Outcome<()> {
        let weight = match std::mem::replace(&mut self.last, Last::Repetition) {
            Last::Nothing => return Err("a repetition operator has nothing to repeat"),
            Last::Repetition => return Err("one repetition operator follows another"),
            Last::Item(weight) => weight.saturating_mul(count),
        };
        if weight > MAX_REPEAT {
            return Err("a repetition count, multiplied by those around it, is above 1000");
        }
        self.heaviest = self.heaviest.max(weight);
        self.emit(operator);
        if self.eat("?") {
            self.emit("?");
        }
        Ok(())
    }

    fn open_group(&mut self) -> Outcome<()> {
        const UNSUPPORTED: &str = "`(?` must start flags or a named group; lookahead and lookbehind are not supported";
        self.last = Last::Nothing;
        if self.eat("?P<") || self.eat("?<") {
            let is_name =
                |name: &&str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
            let name = self.take_until(">").filter(is_name).ok_or(UNSUPPORTED)?;
            self.out.groups.push(Some(name.into()));
            self.emit("(");
        } else if self.eat("?") {
            let (flags, rest) = self.rest.split_at(self.rest.find([':', ')']).ok_or(UNSUPPORTED)?);
            let (set, cleared) = flags.split_once('-').unwrap_or((flags, ""));
            if flags.ends_with('-') || !set.chars().chain(cleared.chars()).all(|flag| "imsU".contains(flag)) {
                return Err(UNSUPPORTED);
            }
            let scoped = rest.starts_with(':');
            self.rest = &rest[1..];
            self.emit(if scoped { "(?:" } else { "" });
            set.chars().for_each(|flag| self.emit(&format!("(?{flag})")));
            cleared.chars().for_each(|flag| self.emit(&format!("(?-{flag})")));
            if !scoped {
                return Ok(());
            }
        } else {
            self.out.groups.push(None);
            self.emit("(");
        }
        self.enclosing.push(std::mem::replace(&mut self.heaviest, 1));
        Ok(())
    }

    fn escape(&mut self) -> Outcome<()> {
        let assertions = [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")];
        if let Some((_, assertion)) = assertions.into_iter().find(|(letter, _)| self.eat(letter)) {
            self.emit(assertion);
        } else if self.eat("Q") {
            let text = self.take_until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            text.chars().for_each(|character| self.literal(character));
        } else if !self.class_escape()? {
            let character = self.escaped_character()?;
            self.literal(character);
        }
        Ok(())
    }

    /// After a backslash: translates an escape that stands for a set of characters, if there is one.
    fn class_escape(&mut self) -> Outcome<bool> {
        const ASCII_CLASSES: [(&str, &str); 6] = [
            ("d", "[0-9]"),
            ("D", "[^0-9]"),
            ("s", r"[\t\n\f\r ]"),
            ("S", r"[^\t\n\f\r ]"),
            ("w", "[0-9A-Za-z_]"),
            ("W", "[^0-9A-Za-z_]"),
        ];
        if let Some((_, class)) = ASCII_CLASSES.into_iter().find(|(letter, _)| self.eat(letter)) {
            self.emit(class);
            return Ok(true);
        }
        let mut negated = self.eat("P");
        if !negated && !self.eat("p") {
            return Ok(false);
        }
        let name = if self.eat("{") {
            negated ^= self.eat("^");
            self.take_until("}").map(str::to_owned)
        } else {
            self.next().map(String::from)
        };
        let name = name.filter(|name| name.bytes().all(|b| b.is_ascii_alphabetic() || b == b'_'));
        let name = name.ok_or("a Unicode class has no valid name")?;
        self.emit(&format!("\\{}{{{name}}}", if negated { 'P' } else { 'p' }));
        Ok(true)
    }

    /// After a backslash: the one character that the escape stands for.
    fn escaped_character(&mut self) -> Outcome<char> {
        const INVALID: &str = "it holds an invalid escape; note that backreferences are not supported";
        let octal_digits = self.rest.bytes().take(3).take_while(|b| (b'0'..=b'7').contains(b)).count();
        let (digits, radix) = if octal_digits > 1 || self.rest.starts_with('0') {
            (self.take_bytes(octal_digits), 8)
        } else if self.eat("x{") {
            (self.take_until("}"), 16)
        } else if self.eat("x") {
            (self.take_bytes(2), 16)
        } else {
            return match self.next().ok_or("it ends with a backslash")? {
                'a' => Ok('\x07'),
                'f' => Ok('\x0c'),
                'n' => Ok('\n'),
                'r' => Ok('\r'),
                't' => Ok('\t'),
                'v' => Ok('\x0b'),
                other if other.is_ascii() && !other.is_ascii_alphanumeric() => Ok(other),
                _ => Err(INVALID),
            };
        };
        let digits = digits.filter(|digits| !digits.starts_with('+'));
        digits.and_then(|digits| char::from_u32(u32::from_str_radix(digits, radix).ok()?)).ok_or(INVALID)
    }

    fn take_bytes(&mut self, count: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(count)?;
        self.rest = rest;
        Some(taken)
    }

    fn class(&mut self) -> Outcome<()> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.emit(opening);
        // The first item is read before looking for the end, which makes a leading `]` an ordinary character.
        loop {
            self.class_item()?;
            if self.eat("]") {
                self.emit("]");
                return Ok(());
            }
        }
    }

    fn class_item(&mut self) -> Outcome<()> {
        const POSIX_CLASSES: &str =
            "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        if let Some((name, rest)) = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
            if !POSIX_CLASSES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                return Err("a named character class is unknown");
            }
            self.rest = rest;
            self.emit(&format!("[:{name}:]"));
            return Ok(());
        }
        let start = self.rest;
        if self.eat("\\") && self.class_escape()? {
            return Ok(());
        }
        self.rest = start;
        let low = self.class_character()?;
        self.literal(low);
        if !self.rest.starts_with("-]") && self.eat("-") {
            let high = self.class_character()?;
            if high < low {
                return Err("a character range runs backwards");
            }
            self.emit("-");
            self.literal(high);
        }
        Ok(())
    }

    fn class_character(&mut self) -> Outcome<char> {
        if self.eat("\\") { self.escaped_character() } else { self.next().ok_or("a closing bracket is missing") }
    }
}
