//! The address that a mistyped one was probably meant to be.

use std::collections::BTreeSet;

use orogen_syntax::did_you_mean;

use crate::{ConfigResource, ModuleInstance, Pattern, ResourceInstance, Target};

/// For a pattern whose names fit, so that a key must be wrong or missing.
pub fn with_probable_keys(pattern: &Pattern, instances: &[ResourceInstance]) -> Option<Target> {
    let fitting = instances.iter().filter(|addr| pattern.may_match(&addr.config()));
    let candidates: BTreeSet<_> = fitting.map(|addr| pattern.with_keys_of(addr)).collect();
    let (target, candidates) = (pattern.target(), Vec::from_iter(&candidates));
    let lacks_keys = |other: &&Target| other.module().has_keys() && !target.module().has_keys();
    nearest(target, &candidates).or_else(|| candidates.iter().copied().find(lacks_keys)).cloned()
}

/// An address with the form and the keys of `target`, and the names of `block`.
pub fn with_names_of(block: &ConfigResource, target: &Target) -> Option<Target> {
    let (names, steps) = (block.module.steps(), target.module().steps());
    let module: ModuleInstance = names.iter().zip(steps).map(|(name, (_, key))| (name.clone(), key.clone())).collect();
    match target {
        Target::Module(_) if names.len() >= steps.len() => Some(Target::Module(module)),
        Target::Resource(_) if names.len() == steps.len() => Some(Target::Resource(block.resource.absolute(&module))),
        Target::Instance(instance) if names.len() == steps.len() => {
            Some(Target::Instance(block.resource.absolute(&module).instance(instance.key.clone())))
        }
        _ => None,
    }
}

pub fn nearest<'t>(target: &Target, candidates: &[&'t Target]) -> Option<&'t Target> {
    let texts: Vec<_> = candidates.iter().map(ToString::to_string).collect();
    let near = did_you_mean(&target.to_string(), &texts)?;
    texts.iter().position(|text| text == near).map(|position| candidates[position])
}

/// `web[3]` is a neighbour of `web[2]`, and `zone["c"]` of `zone["a"]`: hardly a slip for it.
pub fn is_slip(given: &str, meant: &str) -> bool {
    const SHORTEST_MISSPELT: usize = 3;
    let words = |text| str::split(text, |character: char| !character.is_alphanumeric());
    if words(given).count() != words(meant).count() {
        return true;
    }
    let letters = |word: &str| word.chars().filter(|character| !character.is_ascii_digit()).collect::<String>();
    let mut different = words(given).zip(words(meant)).filter(|(ours, theirs)| ours != theirs).peekable();
    different.peek().is_none()
        || different
            .any(|(ours, theirs)| letters(ours) != letters(theirs) && ours.len().max(theirs.len()) >= SHORTEST_MISSPELT)
}
