//! Many patterns at once. A question costs the same however many plain addresses there are.

use std::collections::{HashMap, HashSet};

use crate::{ConfigResource, InstanceKey, ModuleInstance, ModulePath, Pattern, ResourceInstance, Target};

/// Each method asks what the method of [`Pattern`] with its name does, of any of the patterns.
#[derive(Default)]
pub struct PatternSet {
    all: Vec<Pattern>,
    wild: Vec<Pattern>,
    plain: HashSet<Target>,
    blocks: HashSet<ConfigResource>,
    modules: HashSet<ModulePath>,
    /// For each call on the way to a plain address: the key that they all give it, or `None` if they give several.
    keys: HashMap<ModulePath, Option<InstanceKey>>,
}

impl PatternSet {
    pub fn new(patterns: &[Pattern]) -> Self {
        let mut set = Self { all: patterns.to_vec(), ..Self::default() };
        for pattern in patterns {
            if pattern.is_wild() {
                set.wild.push(pattern.clone());
                continue;
            }
            let (target, mut path) = (pattern.target(), ModulePath::root());
            let steps = target.module().steps();
            for (depth, (name, key)) in steps.iter().enumerate() {
                path = path.child(name.clone());
                let is_whole_call = key.is_none() && depth + 1 == steps.len() && target.resource().is_none();
                if !is_whole_call {
                    set.keys.entry(path.clone()).or_insert(Some(key.clone())).take_if(|only| only != key);
                }
            }
            match target.resource() {
                Some(resource) => set.blocks.insert(resource.config()),
                None => set.modules.insert(path),
            };
            set.plain.insert(target.clone());
        }
        set
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pattern> {
        self.all.iter()
    }

    pub fn matches(&self, addr: &ResourceInstance) -> bool {
        let names_it = || {
            self.plain.contains(&Target::Instance(addr.clone()))
                || self.plain.contains(&Target::Resource(addr.resource.clone()))
                || self.names_module_around(addr.module())
        };
        (!self.plain.is_empty() && names_it()) || self.wild.iter().any(|pattern| pattern.matches(addr))
    }

    pub fn may_match(&self, block: &ConfigResource) -> bool {
        self.blocks.contains(block)
            || std::iter::successors(Some(block.module.clone()), ModulePath::parent)
                .any(|path| self.modules.contains(&path))
            || self.wild.iter().any(|pattern| pattern.may_match(block))
    }

    pub fn covers(&self, block: &ConfigResource) -> bool {
        let module = block.module.unkeyed();
        self.plain.contains(&Target::Resource(block.resource.absolute(&module)))
            || self.names_module_around(&module)
            || self.wild.iter().any(|pattern| pattern.covers(block))
    }

    pub fn leaves_out_module(&self, module: &ModuleInstance) -> bool {
        let mut path = ModulePath::root();
        let mut gives_other_key = |(name, key): &(_, InstanceKey)| {
            path = path.child(Clone::clone(name));
            self.keys.get(&path).is_some_and(|only| only.as_ref() != Some(key))
        };
        module.steps().iter().any(&mut gives_other_key)
            || self.wild.iter().any(|pattern| pattern.leaves_out_module(module))
    }

    fn names_module_around(&self, module: &ModuleInstance) -> bool {
        !self.modules.is_empty()
            && module.prefixes().zip(module.steps()).any(|(caller, (name, key))| {
                let is_named = |key| self.plain.contains(&Target::Module(caller.child(name.clone(), key)));
                is_named(key.clone()) || is_named(InstanceKey::None)
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_answers_as_its_patterns_do() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut address = |may_be_short: bool| {
            let depth = random.usize(0..3);
            let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
            let keys = ["", "[0]", "[1]"];
            let mut parts: Vec<_> =
                (0..depth).map(|_| format!("module.{}{}", pick(&["m", "n"]), pick(&keys))).collect();
            if depth == 0 || !may_be_short || pick(&["", "module"]).is_empty() {
                let names: &[_] = if may_be_short { &["a", "b", "a", "b", "*"] } else { &["a", "b"] };
                parts.push(format!("t.{}{}", pick(names), pick(&keys)));
            }
            parts.join(".")
        };
        for round in 0..5000 {
            let patterns: Vec<Pattern> = (0..round % 4).map(|_| address(true).parse().unwrap()).collect();
            let (set, addr): (_, ResourceInstance) = (PatternSet::new(&patterns), address(false).parse().unwrap());
            let (block, module) = (addr.config(), addr.module());
            let any = |test: &dyn Fn(&Pattern) -> bool| patterns.iter().any(test);
            assert_eq!(
                [set.matches(&addr), set.may_match(&block), set.covers(&block), set.leaves_out_module(module)],
                [
                    any(&|it| it.matches(&addr)),
                    any(&|it| it.may_match(&block)),
                    any(&|it| it.covers(&block)),
                    any(&|it| it.leaves_out_module(module))
                ],
                "{addr} against {patterns:?}"
            );
        }
    }
}
