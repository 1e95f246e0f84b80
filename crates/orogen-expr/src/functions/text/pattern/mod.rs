//! Regular expressions.

mod translate;

use std::sync::Arc;

use orogen_value::{Str, Type, Value};
use regex::{Captures, Regex, RegexBuilder};

use super::STR;
use super::strings::replace_all;
use crate::functions::{Args, Failure, Function, Param, Shape};
use crate::limits::{check_elements, check_string};

const PATTERN_AND_STRING: &[Param] = &[Param::string("pattern"), Param::string("string")];

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("regex", PATTERN_AND_STRING, Shape::Any, first_match)
        .typed_by(match_type)
        .describe("Gives the first match of a regular expression, or its groups."),
    Function::new("regexall", PATTERN_AND_STRING, Shape::ListOfAny, all_matches)
        .typed_by(|args| match_type(args).map(Type::list))
        .describe("Lists all the matches of a regular expression, or their groups."),
    Function::new("replace", &[STR, Param::string("substr"), Param::string("replace")], Shape::String, replace)
        .describe("Replaces each occurrence of a substring, or of a regular expression written between slashes."),
];

const MAX_COMPILED_BYTES: usize = 128 << 20;

pub(crate) struct Pattern {
    regex: Regex,
    /// The names of the groups after group 0.
    groups: Vec<Option<Str>>,
}

impl Pattern {
    /// Compiles `source`, which is argument `index` or part of it.
    fn get(args: &Args, index: usize, source: &str) -> Result<Arc<Pattern>, Failure> {
        let invalid = |reason: &str| Failure::argument(index, format!("the regular expression is invalid: {reason}"));
        args.environment.caches.regexes.get_or_try_insert(source, || {
            let translation = translate::translate(source).map_err(invalid)?;
            let regex = RegexBuilder::new(&translation.pattern).size_limit(MAX_COMPILED_BYTES).build();
            let regex = regex.map_err(|error| match error {
                regex::Error::CompiledTooBig(_) => invalid("it is too large"),
                _ => invalid("it names an unknown Unicode class, or is nested too deeply"),
            })?;
            Ok(Arc::new(Pattern { regex, groups: translation.groups }))
        })
    }

    fn match_type(&self) -> Result<Type, Failure> {
        let names = self.groups.iter().flatten();
        match names.clone().count() {
            0 if self.groups.is_empty() => Ok(Type::String),
            0 => Ok(Type::tuple(self.groups.iter().map(|_| Type::String))),
            named if named == self.groups.len() => Ok(Type::object(names.map(|name| (name.clone(), Type::String)))),
            _ => Err(Failure::argument(0, "the regular expression must name all of its groups, or none")),
        }
    }

    fn match_value(&self, captures: &Captures) -> Value {
        let group =
            |index| captures.get(index).map_or(Value::null(Type::String), |found| Value::string(found.as_str()));
        let groups = (1..=self.groups.len()).map(group);
        match self.groups.first() {
            None => group(0),
            Some(None) => Value::tuple(groups.collect()),
            Some(Some(_)) => Value::object(self.groups.iter().flatten().cloned().zip(groups)),
        }
    }

    /// Appends `template`, with `$1`, `$name` and `${name}` replaced by groups and `$$` by a dollar sign.
    fn expand(&self, mut template: &str, captures: &Captures, out: &mut String) -> Result<(), Failure> {
        while let Some((text, after)) = template.split_once('$') {
            let (insert, rest) = match group_reference(after) {
                Some((name, rest)) => (self.group(name, captures), rest),
                None => ("$", after.strip_prefix('$').unwrap_or(after)),
            };
            out.extend([text, insert]);
            check_string(out.len())?;
            template = rest;
        }
        out.push_str(template);
        Ok(check_string(out.len())?)
    }

    fn group<'t>(&self, name: &str, captures: &Captures<'t>) -> &'t str {
        let found = match name.parse() {
            Ok(number) if name == "0" || !name.starts_with('0') => captures.get(number),
            _ => {
                let named = self.groups.iter().enumerate().filter(|(_, group)| group.as_deref() == Some(name));
                named.filter_map(|(index, _)| captures.get(index + 1)).next()
            }
        };
        found.map_or("", |found| found.as_str())
    }
}

/// After a dollar sign: the name or number of a group, and the text that follows.
fn group_reference(text: &str) -> Option<(&str, &str)> {
    let braced = text.strip_prefix('{');
    let text = braced.unwrap_or(text);
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    let rest = if braced.is_some() { rest.strip_prefix('}')? } else { rest };
    (!name.is_empty()).then_some((name, rest))
}

fn match_type(args: &Args) -> Result<Type, Failure> {
    args[0].as_str().map_or(Ok(Type::Dynamic), |source| Pattern::get(args, 0, source)?.match_type())
}

fn first_match(args: &Args) -> Result<Value, Failure> {
    let pattern = Pattern::get(args, 0, args.str(0))?;
    pattern.match_type()?;
    let captures = pattern.regex.captures(args.str(1));
    Ok(pattern.match_value(&captures.ok_or_else(|| Failure::new("the pattern matches no part of the string"))?))
}

fn all_matches(args: &Args) -> Result<Value, Failure> {
    let pattern = Pattern::get(args, 0, args.str(0))?;
    let (element_type, mut matches) = (pattern.match_type()?, Vec::new());
    for captures in pattern.regex.captures_iter(args.str(1)) {
        matches.push(pattern.match_value(&captures));
        check_elements(matches.len() * captures.len())?;
    }
    Ok(Value::list(element_type, matches))
}

fn replace(args: &Args) -> Result<Value, Failure> {
    let (text, search, replacement) = (args.str(0), args.str(1), args.str(2));
    let Some(source) = search.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        return replace_all(text, search, replacement);
    };
    let pattern = Pattern::get(args, 1, source)?;
    let (mut out, mut copied) = (String::new(), 0);
    for captures in pattern.regex.captures_iter(text) {
        let found = captures.get_match();
        out.push_str(&text[copied..found.start()]);
        pattern.expand(replacement, &captures, &mut out)?;
        copied = found.end();
    }
    Ok(Value::string(out + &text[copied..]))
}
