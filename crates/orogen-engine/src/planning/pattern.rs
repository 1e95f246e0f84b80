//! Matches addresses against one argument of `-target` or `-exclude`, with or without `*`.

use std::fmt;

use orogen_addr::{ConfigResource, InstanceKey, ModuleInstance, Resource, ResourceInstance, Target};
use orogen_syntax::Diagnostic;

use crate::Selector;

/// Stands for `*` while the pattern is parsed as an address. It is a letter that no keyboard has.
const WILDCARD: char = '\u{1d6d8}';

pub struct Pattern {
    target: Target,
    /// Whether it has a `*`.
    pub is_wild: bool,
}

impl Pattern {
    pub fn new(selector: &Selector) -> Result<Self, Diagnostic> {
        let text = match selector {
            Selector::Address(target) => return Ok(Self { target: target.clone(), is_wild: false }),
            Selector::Pattern(text) => text,
        };
        let mut address = String::new();
        let (mut quoted, mut escaped) = (false, false);
        for character in text.chars() {
            match character {
                '*' if !quoted && address.ends_with('[') => address.extend(['"', WILDCARD, '"']),
                '*' if !quoted => address.push(WILDCARD),
                _ => address.push(character),
            }
            quoted ^= character == '"' && !escaped;
            escaped = character == '\\' && !escaped;
        }
        let invalid = |_| {
            let detail =
                format!("{text} is not the address of a resource or module with * within a name or in place of a key.");
            Diagnostic::error("Invalid pattern", detail)
        };
        Ok(Self { target: address.parse().map_err(invalid)?, is_wild: true })
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The pattern for another address, which may have this one's wildcards.
    pub fn with_target(&self, target: Target) -> Self {
        Self { target, is_wild: self.is_wild }
    }

    /// The address with the keys of `addr`, except where it takes any key.
    pub fn with_keys_of(&self, addr: &ResourceInstance) -> Target {
        let key = |ours: &InstanceKey, theirs| if same_key(ours, theirs) { ours.clone() } else { theirs.clone() };
        let steps = self.target.module().steps().iter().zip(addr.module().steps());
        let module = steps.map(|((name, ours), (_, theirs))| (name.clone(), key(ours, theirs))).collect();
        match &self.target {
            Target::Module(_) => Target::Module(module),
            Target::Resource(ours) => Target::Resource(ours.resource.absolute(&module)),
            Target::Instance(ours) => {
                Target::Instance(ours.resource.resource.absolute(&module).instance(key(&ours.key, &addr.key)))
            }
        }
    }

    /// Whether some instance of the block could match, whatever its keys turn out to be.
    pub fn may_match(&self, block: &ConfigResource) -> bool {
        let (wanted, actual) = (self.target.module().steps(), block.module.steps());
        self.reaches(actual.len(), &block.resource)
            && wanted.iter().zip(actual).all(|((pattern, _), name)| glob(pattern, name))
    }

    /// Whether every instance of the block matches.
    pub fn covers(&self, block: &ConfigResource) -> bool {
        !matches!(self.target, Target::Instance(_)) && !self.target.module().has_keys() && self.may_match(block)
    }

    pub fn matches(&self, addr: &ResourceInstance) -> bool {
        let key_matches = match &self.target {
            Target::Instance(instance) => same_key(&instance.key, &addr.key),
            _ => true,
        };
        key_matches
            && self.reaches(addr.module().steps().len(), &addr.resource.resource)
            && self.agrees_with(addr.module())
    }

    /// Whether `module` is another instance of a module on the way to the target.
    pub fn leaves_out_module(&self, module: &ModuleInstance) -> bool {
        let steps = self.target.module().steps().iter().zip(module.steps());
        let shared = steps.take_while(|((pattern, _), (name, _))| glob(pattern, name)).count();
        !self.agrees_with(&module.steps()[..shared].iter().cloned().collect())
    }

    /// Compares the steps that both have. A module without a key, as the last step, stands for all its instances.
    fn agrees_with(&self, module: &ModuleInstance) -> bool {
        let wanted = self.target.module().steps();
        wanted.iter().zip(module.steps()).enumerate().all(|(index, ((pattern, wanted_key), (name, key)))| {
            let is_whole_call =
                wanted_key.is_none() && index + 1 == wanted.len() && matches!(self.target, Target::Module(_));
            glob(pattern, name) && (is_whole_call || same_key(wanted_key, key))
        })
    }

    fn reaches(&self, depth: usize, resource: &Resource) -> bool {
        let wanted_depth = self.target.module().steps().len();
        self.target.resource().map_or(depth >= wanted_depth, |wanted| {
            let wanted = &wanted.resource;
            depth == wanted_depth
                && wanted.mode == resource.mode
                && glob(&wanted.type_name, &resource.type_name)
                && glob(&wanted.name, &resource.name)
        })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_wild {
            return self.target.fmt(f);
        }
        f.write_str(&self.target.to_string().replace(&format!("[\"{WILDCARD}\"]"), "[*]").replace(WILDCARD, "*"))
    }
}

fn same_key(wanted: &InstanceKey, key: &InstanceKey) -> bool {
    wanted == key || matches!(wanted, InstanceKey::Str(text) if text.chars().eq([WILDCARD]))
}

fn glob(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once(WILDCARD) else { return pattern == name };
    let (middle, last) = rest.rsplit_once(WILDCARD).unwrap_or(("", rest));
    let between = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    between
        .and_then(|name| middle.split(WILDCARD).try_fold(name, |name, part| Some(name.split_once(part)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_match_within_a_name_or_a_whole_key() {
        for (pattern, addr, expected) in [
            ("a.web_*", "a.web_blue[0]", true),
            ("a.web_*", "a.db", false),
            ("a.web_*", "module.m.a.web_blue", false),
            ("*.*", "a.b", true),
            ("*.*", "data.a.b", false),
            ("a.x*y*y", "a.xyy", true),
            ("a.x*y*y", "a.xy", false),
            ("a.b[*]", "a.b[\"k\"]", true),
            ("a.*[\"*\"]", "a.b[\"k\"]", false),
            ("a.*[\"*\"]", "a.b[\"*\"]", true),
            ("module.m[*].a.b", "module.m[3].a.b", true),
            ("module.m*", "module.main[3].module.inner.a.b", true),
            ("module.m*[1]", "module.main[3].a.b", false),
        ] {
            let matcher = Pattern::new(&Selector::Pattern(pattern.into())).unwrap();
            assert_eq!(matcher.matches(&addr.parse().unwrap()), expected, "{pattern} against {addr}");
        }
    }
}
