//! Relates paths in a value to the attributes of its schema.

use std::collections::BTreeMap;

use orogen_value::{Marks, Path, PathStep, Str, Value};

use super::{Attribute, Block, Nesting};

/// AWS's and Google's providers repeat an argument, with their defaults added, and do not say so in their schemas.
const USUAL_COPIES: [(&str, &str); 3] =
    [("tags", "tags_all"), ("labels", "effective_labels"), ("labels", "terraform_labels")];

impl Block {
    /// Where `value` holds an attribute that the schema calls sensitive, null or not.
    /// A set that holds one is named whole, as its elements have no paths.
    pub fn sensitive_paths(&self, value: &Value) -> Vec<Path> {
        let mut search = SensitiveSearch::default();
        search.block(self, value);
        search.found.dedup();
        search.found
    }

    /// Where an object repeats the hidden parts of the arguments in `value`.
    pub fn copied_secrets(&self, value: &Value) -> Vec<Path> {
        if !value.deep_marks().intersects(Marks::HIDDEN) {
            return Vec::new();
        }
        self.copies_of(&value.paths_marked(Marks::HIDDEN))
    }

    /// Where an object repeats these parts of its arguments.
    pub fn copies_of(&self, paths: &[Path]) -> Vec<Path> {
        let mut found = Vec::new();
        for (source, copy) in self.all_copies() {
            let inside = paths.iter().filter_map(|path| path.strip_prefix(source.as_slice()));
            found.extend(inside.map(|rest| [copy.as_slice(), rest].concat()));
        }
        found
    }

    /// Whether `path` leads to a copy of an argument, or into one.
    pub fn is_copy(&self, path: &[PathStep]) -> bool {
        self.all_copies().any(|(_, copy)| path.starts_with(&copy))
    }

    fn all_copies(&self) -> impl Iterator<Item = (Path, Path)> {
        let has_both = |(source, copy): &(&str, &str)| {
            self.attributes.contains_key(*source) && self.attributes.get(*copy).is_some_and(|it| it.computed)
        };
        let path = |name: &str| vec![PathStep::Attr(name.into())];
        let by_name = USUAL_COPIES.into_iter().filter(has_both).map(move |(source, copy)| (path(source), path(copy)));
        self.copies.iter().cloned().chain(by_name)
    }

    /// The innermost attribute that `path` reaches or goes into. The key of a nested collection may be left out.
    pub fn attribute_at(&self, path: &[PathStep]) -> Option<&Attribute> {
        let (name, rest) = split_name(path)?;
        match self.blocks.get(name) {
            Some(nested) => nested.block.attribute_at(skip_key(nested.nesting, rest)),
            None => attribute_in(&self.attributes, path),
        }
    }
}

fn attribute_in<'a>(attributes: &'a BTreeMap<Str, Attribute>, path: &[PathStep]) -> Option<&'a Attribute> {
    let (name, rest) = split_name(path)?;
    let attribute = attributes.get(name)?;
    let inner = attribute.nested.as_ref().and_then(|n| attribute_in(&n.attributes, skip_key(n.nesting, rest)));
    Some(inner.unwrap_or(attribute))
}

fn split_name(path: &[PathStep]) -> Option<(&str, &[PathStep])> {
    match path {
        [PathStep::Attr(name) | PathStep::Key(name), rest @ ..] => Some((name, rest)),
        _ => None,
    }
}

fn skip_key(nesting: Nesting, path: &[PathStep]) -> &[PathStep] {
    match (nesting, path) {
        (Nesting::Map, [_, rest @ ..]) | (Nesting::List | Nesting::Set, [PathStep::Index(_), rest @ ..]) => rest,
        _ => path,
    }
}

#[derive(Default)]
struct SensitiveSearch {
    path: Path,
    found: Vec<Path>,
}

impl SensitiveSearch {
    fn block(&mut self, block: &Block, value: &Value) {
        if !block.has_sensitive() || value.fields().is_none() {
            return;
        }
        self.attributes(&block.attributes, value);
        for (name, nested) in &block.blocks {
            if nested.block.has_sensitive()
                && let Some(value) = value.get(name)
            {
                self.path.push(PathStep::Attr(name.clone()));
                self.objects(nested.nesting, value, &|search, object| search.block(&nested.block, object));
                self.path.pop();
            }
        }
    }

    fn attributes(&mut self, attributes: &BTreeMap<Str, Attribute>, object: &Value) {
        for (name, attribute) in attributes {
            if !attribute.any(|attribute| attribute.sensitive) {
                continue;
            }
            let Some(value) = object.get(name) else { continue };
            self.path.push(PathStep::Attr(name.clone()));
            if attribute.sensitive {
                self.found.push(self.path.clone());
            }
            // The peers also record what is sensitive inside a sensitive attribute.
            if let Some(nested) = &attribute.nested {
                self.objects(nested.nesting, value, &|search, object| search.attributes(&nested.attributes, object));
            }
            self.path.pop();
        }
    }

    fn objects(&mut self, nesting: Nesting, value: &Value, visit: &dyn Fn(&mut Self, &Value)) {
        match nesting {
            Nesting::Single | Nesting::Group => visit(self, value),
            Nesting::List => {
                for (index, object) in value.items().unwrap_or_default().iter().enumerate() {
                    self.path.push(PathStep::Index(index));
                    visit(self, object);
                    self.path.pop();
                }
            }
            Nesting::Map => {
                for (key, object) in value.fields().unwrap_or_default() {
                    self.path.push(PathStep::Key(key.clone()));
                    visit(self, object);
                    self.path.pop();
                }
            }
            Nesting::Set => {
                let before = self.found.len();
                value.items().unwrap_or_default().iter().for_each(|object| visit(self, object));
                if self.found.len() > before {
                    self.found.truncate(before);
                    self.found.push(self.path.clone());
                }
            }
        }
    }
}
