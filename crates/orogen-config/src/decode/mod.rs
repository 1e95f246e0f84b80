//! Turns parsed files into a [`Module`](crate::Module), reporting what is wrong within one directory.

mod action;
mod address;
mod call;
mod lifecycle;
mod list;
mod module;
mod overrides;
mod provider;
mod provisioner;
mod refactoring;
mod releases;
mod requirements;
mod resource;
mod settings;
mod test_file;
mod test_mocks;
mod values;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use orogen_addr::{AddrError, Dialect, ProviderSource, VersionConstraints};
use orogen_expr::evaluate_constant;
use orogen_syntax::{Block, Body, BodySchema, Content, Diagnostic, Diagnostics, Expr, Span, is_identifier, suggestion};
use orogen_value::{Str, Type, Value, convert};

pub(crate) use self::module::{ParsedFile, decode_module, is_query_file};
pub use self::test_file::load_test_file;
use crate::{RequirementValues, VersionRequirement};

/// The block whose content goes to the provider, provisioner or module even where it is named like a meta-argument.
const ESCAPE: &str = "_";

#[derive(Default)]
struct Decoder {
    dialect: Dialect,
    requirement_values: RequirementValues,
    /// The source of each local provider name met so far.
    provider_sources: foldhash::HashMap<Str, ProviderSource>,
    diagnostics: Diagnostics,
}

impl Decoder {
    fn error(&mut self, span: &Span, summary: impl Into<String>, detail: impl Into<String>) {
        self.diagnostics.push(Diagnostic::error(summary, detail).at(span));
    }

    fn warn(&mut self, span: &Span, summary: impl Into<String>, detail: impl Into<String>) {
        self.diagnostics.push(Diagnostic::warning(summary, detail).at(span));
    }

    fn content(&mut self, body: &Body, schema: &BodySchema) -> Content {
        self.diagnostics.absorb(body.content(schema))
    }

    /// A block's meta-arguments, and the rest of it joined with its escaping block.
    fn meta_arguments(&mut self, block: &Block, schema: &BodySchema) -> (Content, Body) {
        let (content, rest, diagnostics) = block.body.partial_content(schema);
        self.diagnostics.extend(diagnostics);
        let rest = match self.single(&content, ESCAPE) {
            Some(escaped) => rest.joined_with(escaped.body.clone()),
            None => rest,
        };
        (content, rest)
    }

    /// The block of a type that may appear only once.
    fn single<'a>(&mut self, content: &'a Content, kind: &'a str) -> Option<&'a Block> {
        let mut blocks = content.blocks_of(kind);
        let first = blocks.next()?;
        for repeat in blocks {
            self.duplicate(&format!("{kind} block"), &repeat.header, &first.header);
        }
        Some(first)
    }

    fn duplicate(&mut self, what: &str, repeat: &Span, first: &Span) {
        let detail = format!("The {what} is already declared at {first}, and there can be only one.");
        let error = Diagnostic::error(format!("Duplicate {what}"), detail);
        self.diagnostics.push(error.at(repeat).related(first, "first declared here"));
    }

    /// Adds an item under a key that must be new. `describe` gives an item's name for users, and its place.
    fn declare<K: Ord, T>(&mut self, map: &mut BTreeMap<K, T>, key: K, item: T, describe: fn(&T) -> (String, &Span)) {
        match map.entry(key) {
            Entry::Vacant(slot) => drop(slot.insert(item)),
            Entry::Occupied(first) => {
                let (what, span) = describe(&item);
                self.duplicate(&what, span, describe(first.get()).1);
            }
        }
    }

    /// Reports each of `names` that is used, as an argument or as a block.
    fn refuse_reserved(&mut self, owner: &Block, content: &Content, names: &[&str]) {
        let attributes = content.attributes.iter().map(|attribute| (&attribute.name, &attribute.name_span));
        let blocks = content.blocks.iter().map(|block| (&block.kind, &block.header));
        for (name, span) in attributes.chain(blocks).filter(|(name, _)| names.contains(&name.as_str())) {
            let detail = format!("The name {name:?} is reserved in a {} block and cannot be used here.", owner.kind);
            self.error(span, format!("Reserved name in {} block", owner.kind), detail);
        }
    }

    /// A label that the block's schema guarantees, checked to be an identifier.
    fn label(&mut self, block: &Block, position: usize) -> Str {
        let (label, span) = &block.labels[position];
        self.check_identifier(label, span, &block.kind);
        label.clone()
    }

    fn check_identifier(&mut self, name: &str, span: &Span, what: &str) {
        if !is_identifier(name) {
            let detail = format!(
                "{name:?} is not a valid name. A name starts with a letter or an underscore, and holds only letters, \
                 digits, underscores and dashes."
            );
            self.error(span, format!("Invalid {what} name"), detail);
        }
    }

    /// The value of an expression that may use no variables or functions.
    fn constant(&mut self, name: &str, expr: &Expr, ty: &Type) -> Option<Value> {
        let value = self.diagnostics.collect(evaluate_constant(expr))?;
        let converted = convert(&value, ty).ok().filter(|value| !value.is_null());
        if converted.is_none() {
            self.error(
                expr.span(),
                "Unsuitable value",
                format!("The value of {name:?} must be {}.", ty.with_article()),
            );
        }
        converted
    }

    fn string(&mut self, name: &str, expr: &Expr) -> Option<Str> {
        self.constant(name, expr, &Type::String)?.as_str().map(Str::from)
    }

    fn string_argument(&mut self, content: &Content, name: &str) -> Option<Str> {
        self.string(name, content.expr(name)?)
    }

    fn bool_argument(&mut self, content: &Content, name: &str) -> Option<bool> {
        self.constant(name, content.expr(name)?, &Type::Bool)?.as_bool()
    }

    fn version_requirement(&mut self, expr: &Expr) -> Option<VersionRequirement> {
        self.requirement_as(expr, str::parse)
    }

    /// That of a module or of a release, whose versions may have more than three numbers.
    fn lenient_requirement(&mut self, expr: &Expr) -> Option<VersionRequirement> {
        self.requirement_as(expr, VersionConstraints::of_module)
    }

    fn requirement_as(
        &mut self,
        expr: &Expr,
        parse: fn(&str) -> Result<VersionConstraints, AddrError>,
    ) -> Option<VersionRequirement> {
        let text = self.string("version", expr)?;
        self.parse_requirement(text, expr, parse)
    }

    fn parse_requirement(
        &mut self,
        text: Str,
        expr: &Expr,
        parse: fn(&str) -> Result<VersionConstraints, AddrError>,
    ) -> Option<VersionRequirement> {
        match parse(&text) {
            Ok(constraints) => Some(VersionRequirement { constraints, text, span: expr.span().clone() }),
            Err(error) => {
                self.error(expr.span(), "Invalid version constraint", error.to_string());
                None
            }
        }
    }

    /// The meaning of a bare word that must be one of `choices`.
    fn keyword<T: Copy>(&mut self, name: &str, expr: &Expr, choices: &[(&str, T)]) -> Option<T> {
        let word = self.unquoted(expr).as_keyword().unwrap_or_default();
        let found = choices.iter().find(|(choice, _)| *choice == word.as_str());
        if found.is_none() {
            let words: Vec<&str> = choices.iter().map(|(choice, _)| *choice).collect();
            let hint = suggestion(&word, words.iter().copied());
            let detail = format!("{name:?} takes one of these keywords: {}.{hint}", words.join(", "));
            self.error(expr.span(), format!("Invalid {name:?} keyword"), detail);
        }
        found.map(|(_, meaning)| *meaning)
    }

    /// The items of an argument that must be written as a list.
    fn list<'a>(&mut self, content: &'a Content, name: &str) -> &'a [Expr] {
        let Some(expr) = content.expr(name) else { return &[] };
        expr.as_list().unwrap_or_else(|| {
            let detail = format!("{name:?} must be a list written out in brackets. It cannot be computed.");
            self.error(expr.span(), format!("Invalid {name} expression"), detail);
            &[]
        })
    }

    fn provider_source(&mut self, local_name: &Str) -> ProviderSource {
        let implied = || ProviderSource::implied(local_name, self.dialect);
        self.provider_sources.entry(local_name.clone()).or_insert_with(implied).clone()
    }
}
