//! Addresses as sequences of parts, and a prefix tree over them.

use std::collections::BTreeMap;

use orogen_addr::{InstanceKey, ModuleInstance, Resource, ResourceInstance};
use orogen_value::Str;

/// Names and keys alternate. An address that ends in a name stands for all instances of that call or resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Part {
    Resource(Resource),
    Call(Str),
    Key(InstanceKey),
    /// Each instance of a module that holds a statement.
    AnyKey,
}

pub(super) fn module_parts(module: &ModuleInstance) -> Vec<Part> {
    module.steps().iter().flat_map(|(call, key)| [Part::Call(call.clone()), Part::Key(key.clone())]).collect()
}

pub(super) fn instance_parts(instance: &ResourceInstance) -> Vec<Part> {
    let mut parts = module_parts(instance.module());
    parts.extend([Part::Resource(instance.resource.resource.clone()), Part::Key(instance.key.clone())]);
    parts
}

/// The module instance that an address starts with, and the parts after it.
pub(super) fn split_module(mut parts: &[Part]) -> (ModuleInstance, &[Part]) {
    let mut steps = Vec::new();
    while let [Part::Call(call), Part::Key(key), rest @ ..] = parts {
        steps.push((call.clone(), key.clone()));
        parts = rest;
    }
    (steps.into_iter().collect(), parts)
}

pub(super) fn display(parts: &[Part]) -> String {
    let text = parts.iter().map(|part| match part {
        Part::Resource(resource) => format!(".{resource}"),
        Part::Call(call) => format!(".module.{call}"),
        Part::Key(key) => key.to_string(),
        Part::AnyKey => "[*]".to_owned(),
    });
    text.collect::<String>().trim_start_matches('.').to_owned()
}

/// Numbered items by address. It has no empty branches.
#[derive(Default)]
pub(super) struct Tree {
    pub children: BTreeMap<Part, Tree>,
    pub items: Vec<usize>,
}

impl Tree {
    pub fn insert(&mut self, path: &[Part], item: usize) {
        self.branch(path).items.push(item);
    }

    /// The branch at `path`, which the caller must not leave empty.
    pub fn branch(&mut self, path: &[Part]) -> &mut Tree {
        path.iter().fold(self, |tree, part| tree.children.entry(part.clone()).or_default())
    }

    pub fn get(&self, path: &[Part]) -> Option<&Tree> {
        path.iter().try_fold(self, |tree, part| tree.children.get(part))
    }

    /// Cuts off the branch at `path`.
    pub fn take(&mut self, path: &[Part]) -> Option<Tree> {
        let (first, rest) = path.split_first()?;
        if rest.is_empty() {
            return self.children.remove(first);
        }
        let child = self.children.get_mut(first)?;
        let taken = child.take(rest);
        if child.children.is_empty() && child.items.is_empty() {
            self.children.remove(first);
        }
        taken
    }

    /// Visits each branch whose address matches a leading part of `pattern`, with that address.
    pub fn visit_along(&self, pattern: &[Part], visit: &mut dyn FnMut(&[Part], &Tree)) {
        self.visit_from(pattern, &mut Vec::new(), visit);
    }

    fn visit_from(&self, pattern: &[Part], path: &mut Vec<Part>, visit: &mut dyn FnMut(&[Part], &Tree)) {
        visit(path, self);
        let Some((first, rest)) = pattern.split_first() else { return };
        let mut descend = |(part, child): (&Part, &Tree)| {
            path.push(part.clone());
            child.visit_from(rest, path, visit);
            path.pop();
        };
        match first {
            Part::AnyKey => self.children.iter().for_each(descend),
            part => [part, &Part::AnyKey]
                .into_iter()
                .filter_map(|part| self.children.get_key_value(part))
                .for_each(&mut descend),
        }
    }

    /// Visits every item with its address.
    pub fn visit_items(&self, path: &mut Vec<Part>, visit: &mut dyn FnMut(&[Part], usize)) {
        self.items.iter().for_each(|item| visit(path, *item));
        for (part, child) in &self.children {
            path.push(part.clone());
            child.visit_items(path, visit);
            path.pop();
        }
    }
}
