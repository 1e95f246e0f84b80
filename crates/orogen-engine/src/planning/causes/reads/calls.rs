//! The functions that pass on a part of an argument, or read something besides their arguments.

use orogen_expr::{FileAspect, FileQuery};
use orogen_plan::Place;
use orogen_syntax::{Call, Expr};
use orogen_value::{PathStep, Str};

use super::{Reading, Source};
use crate::planning::causes::part::{Part, Pick};

impl Reading<'_, '_> {
    pub(super) fn call(&mut self, call: &Call, part: &[Pick]) {
        let (first, rest) = (part.first(), part.get(1..).unwrap_or_default());
        match (call.name.as_str(), &call.args[..]) {
            (_, args) if call.expand_final => args.iter().for_each(|argument| self.expr(argument, &[])),
            ("element", [list, index]) => {
                let length = self.value(list).and_then(|list| i64::try_from(list.len()?).ok());
                let at = self.value(index).and_then(|index| index.as_i64()?.checked_rem_euclid(length?));
                self.expr(list, &at.map_or(Pick::Each, |at| Pick::One(PathStep::Index(at as usize))).then(part));
                self.expr(index, &[]);
            }
            ("lookup", [map, key, default @ ..]) => {
                self.index(map, key, part);
                default.iter().for_each(|default| self.expr(default, part));
            }
            ("try", args) => {
                let last = args.iter().position(|argument| self.value(argument).is_some()).unwrap_or(args.len());
                args.iter().take(last + 1).for_each(|argument| self.expr(argument, part));
            }
            ("merge", args) => {
                let mut has = |map: &Expr, key: &Str| self.value(map).is_some_and(|map| map.get(key).is_some());
                let giver = first.and_then(Pick::name).and_then(|key| args.iter().rposition(|map| has(map, key)));
                // The maps after it count too: one that lacks the key now may have had it.
                args[giver.unwrap_or(0)..].iter().for_each(|map| self.expr(map, part));
            }
            ("concat", args) => match first.and_then(Pick::index).and_then(|at| self.locate(args, at)) {
                Some((list, at)) => {
                    self.expr(&args[list], &Pick::One(PathStep::Index(at)).then(rest));
                    args[..list].iter().for_each(|earlier| self.expr(earlier, &[Pick::Keys]));
                }
                None => args.iter().for_each(|list| self.expr(list, &any_element(part))),
            },
            ("values", [map]) => self.expr(map, &any_element(part)),
            ("one", [list]) => self.expr(list, &Pick::Each.then(part)),
            ("length" | "keys", [collection]) => self.expr(collection, &[Pick::Keys]),
            ("tomap" | "sensitive" | "nonsensitive" | "coalesce", args) => args.iter().for_each(|e| self.expr(e, part)),
            (name, args) => {
                if is_volatile(name) || name.starts_with("file") || name == "templatefile" {
                    let file = if is_volatile(name) { None } else { self.file_of(call) };
                    self.sources.push(Source::Function(call.name.clone(), Place::from(&call.name_span), file));
                }
                args.iter().for_each(|argument| self.expr(argument, &[]));
            }
        }
    }

    fn file_of(&mut self, call: &Call) -> Option<FileQuery> {
        let (aspect, count) = match call.name.as_str() {
            "fileset" => (FileAspect::Listing, 2),
            "fileexists" => (FileAspect::Existence, 1),
            _ => (FileAspect::Content, 1),
        };
        let naming: Option<Vec<_>> = call.args.iter().take(count).map(|argument| self.value(argument)).collect();
        FileQuery::of_call(aspect, &naming?)
    }

    /// Which of several lists holds an element of them all, and where.
    fn locate(&mut self, lists: &[Expr], mut index: usize) -> Option<(usize, usize)> {
        for (position, list) in lists.iter().enumerate() {
            match index.checked_sub(self.value(list)?.len()?) {
                Some(further) => index = further,
                None => return Some((position, index)),
            }
        }
        None
    }
}

/// Whether a function gives another result in every run.
pub fn is_volatile(function: &str) -> bool {
    matches!(function, "timestamp" | "plantimestamp" | "uuid" | "bcrypt")
}

/// The same part of a collection whose elements have other keys.
fn any_element(part: &[Pick]) -> Part {
    match part.split_first() {
        Some((Pick::One(_), rest)) => Pick::Each.then(rest),
        _ => part.to_vec(),
    }
}
