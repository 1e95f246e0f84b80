//! The paths in `ignore_changes` and `replace_triggered_by`, against a resource's schema.

use orogen_provider::Block;
use orogen_syntax::{Diagnostic, Diagnostics, suggestion};
use orogen_value::{PathStep, Type, format_path};

use crate::{IgnoreChanges, IgnoredPath, ReplaceTrigger, Selector};

impl IgnoreChanges {
    /// Reports paths that lead nowhere in the schema.
    pub fn check(&self, schema: &Block) -> Diagnostics {
        let IgnoreChanges::Paths(paths) = self else { return Diagnostics::new() };
        let error = |IgnoredPath { path, span }: &IgnoredPath| {
            let problem = path.iter().try_fold(schema.implied_type(), follow).err()?;
            let detail = format!("{} cannot be ignored: {problem}", format_path(path).trim_start_matches('.'));
            Some(Diagnostic::error("Invalid ignore_changes entry", detail).at(span))
        };
        paths.iter().filter_map(error).collect()
    }

    /// Warns, at the resource's `header`, about entries that have no effect because only the provider sets them.
    pub fn check_redundant(&self, schema: &Block, header: &orogen_syntax::Span) -> Diagnostics {
        let IgnoreChanges::Paths(paths) = self else { return Diagnostics::new() };
        let warning = |IgnoredPath { path, span }: &IgnoredPath| {
            schema.attribute_at(path).filter(|attribute| attribute.is_read_only())?;
            let detail = format!("Only the provider sets {}, so there is no configured value to ignore.", span.text());
            Some(Diagnostic::warning("Redundant ignore_changes entry", detail).at(header).related(span, "listed here"))
        };
        paths.iter().filter_map(warning).collect()
    }
}

impl ReplaceTrigger {
    /// Refuses an attribute that leads nowhere in the `schema` of the watched resource, whatever its keys turn out to be.
    pub fn check(&self, schema: &Block) -> Result<(), Diagnostic> {
        let reached = self.attribute.iter().try_fold(schema.implied_type(), |ty, selector| match selector {
            Selector::Attr(name) => follow(ty, &PathStep::Attr(name.clone())),
            Selector::Index(key) => match (key.as_literal_str(), ty) {
                (Some(name), _) => follow(ty, &PathStep::Key(name.into())),
                (None, Type::Object(_) | Type::Tuple(_)) => Ok(&Type::Dynamic),
                (None, _) => follow(ty, &PathStep::Index(0)),
            },
        });
        reached.map(drop).map_err(|problem| {
            let detail = format!("This part of {} cannot be watched: {problem}", self.resource);
            Diagnostic::error("Invalid replace_triggered_by entry", detail).at(self.expr.span())
        })
    }
}

fn follow<'a>(ty: &'a Type, step: &PathStep) -> Result<&'a Type, String> {
    match (ty, step) {
        (Type::Dynamic, _) => Ok(ty),
        (Type::Object(object), PathStep::Attr(name) | PathStep::Key(name)) => object.get(name).ok_or_else(|| {
            let hint = suggestion(name, object.attributes().iter().map(|(name, _)| name));
            format!("there is no argument or block named {name:?}.{hint}")
        }),
        (Type::Map(element), _) | (Type::List(element), PathStep::Index(_)) => Ok(element),
        // The peers take any key for a list of blocks.
        (Type::List(element), PathStep::Key(_)) if matches!(**element, Type::Object(_)) => Ok(element),
        (Type::List(element), PathStep::Key(key)) if key.parse::<usize>().is_ok() => Ok(element),
        (Type::Tuple(elements), PathStep::Index(index)) if *index < elements.len() => Ok(&elements[*index]),
        (Type::List(_), _) => Err("an element of a list is chosen by its index, as in [0].".to_owned()),
        (Type::Set(_), _) => Err("the elements of a set have no keys, so only the whole set can be.".to_owned()),
        _ => Err(format!("{} has no part {}.", ty.with_article(), format_path(std::slice::from_ref(step)))),
    }
}
