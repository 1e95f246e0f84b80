//! Finds the optional attributes that a value most likely misspells, and that would silently take their defaults.

use std::collections::BTreeSet;

use orogen_syntax::{Diagnostic, Expr, Span};
use orogen_value::{Str, Type, Value};

use crate::Variable;

impl Variable {
    /// `given` is written at `place`. If that is the module argument `written`, loading has warned of what it spells out.
    pub fn misspellings(&self, given: &Value, written: Option<&Expr>, place: Option<&Span>) -> Vec<Diagnostic> {
        let Some(constraint) = self.constraint.as_ref().filter(|constraint| constraint.ty.has_optional()) else {
            return Vec::new();
        };
        let mut found = BTreeSet::new();
        collect(given, &constraint.ty, &mut found);
        let spelt_out = written.map(literal_keys).unwrap_or_default();
        let is_secret = self.is_secret() || !given.deep_marks().is_empty();
        let warning = |(name, meant): (&Str, &str)| {
            let given = if is_secret { String::new() } else { format!(" {name:?}") };
            let detail = format!(
                "The value for var.{} has an attribute{given} that its type lacks, so it is dropped. Did you mean {meant:?}?",
                self.name
            );
            let span = place.map_or_else(|| self.header.clone(), |place| narrowed(place, name));
            let warning = Diagnostic::warning("Object attribute is ignored", detail);
            Diagnostic { hide_source: is_secret, ..warning.at(&span) }
        };
        found.into_iter().filter(|(name, _)| !spelt_out.contains(*name)).map(warning).collect()
    }
}

/// Passing a larger object than the type asks for is common, so only a near miss of an attribute that is left out counts.
fn collect<'a>(value: &'a Value, ty: &'a Type, found: &mut BTreeSet<(&'a Str, &'a str)>) {
    match ty {
        _ if !ty.has_optional() => {}
        Type::Object(object) => {
            for (name, field) in value.fields().unwrap_or_default() {
                if let Some(inner) = object.get(name) {
                    collect(field, inner, found);
                } else if object.iter().any(|(name, _)| object.is_optional(name)) {
                    let names = object.iter().map(|(name, _)| name);
                    let unset = names.filter(|name| object.is_optional(name) && value.get(name).is_none());
                    let edits = unset.map(|meant| (strsim::osa_distance(name, meant), meant.as_str())).min();
                    // Very short names are all close to one another.
                    let is_near = |(edits, meant): &(usize, &str)| *edits <= (name.len().max(meant.len()) + 1) / 4;
                    found.extend(edits.filter(is_near).map(|(_, meant)| (name, meant)));
                }
            }
        }
        Type::Tuple(types) => value.children().zip(types.iter()).for_each(|(item, ty)| collect(item, ty, found)),
        _ => ty.element().into_iter().for_each(|ty| value.children().for_each(|item| collect(item, ty, found))),
    }
}

fn literal_keys(expr: &Expr) -> BTreeSet<Str> {
    let (mut keys, mut open) = (BTreeSet::new(), vec![expr]);
    while let Some(expr) = open.pop() {
        open.extend(expr.as_list().unwrap_or_default());
        for item in expr.as_map().unwrap_or_default() {
            keys.extend(item.key.as_keyword().or_else(|| item.key.as_literal_str().map(Str::from)));
            open.push(&item.value);
        }
    }
    keys
}

/// The name itself, where the place spells it out.
fn narrowed(place: &Span, name: &str) -> Span {
    match place.text().find(name) {
        Some(at) => Span::new(&place.file, place.start + at as u32, place.start + (at + name.len()) as u32),
        None => place.clone(),
    }
}
