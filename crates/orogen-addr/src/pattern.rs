//! Matches addresses against one argument of `-target` or `-exclude`, with or without `*`.

use std::fmt;
use std::str::FromStr;

use crate::{AddrError, ConfigResource, InstanceKey, ModuleInstance, Resource, ResourceInstance, Target};

/// An address of a module, a resource or an instance, which may have `*` within a name or in place of a key.
#[derive(Clone, Debug)]
pub struct Pattern {
    target: Target,
    /// The letter that stands for `*` in `target`. The text of the pattern did not have it.
    wildcard: Option<char>,
}

impl From<Target> for Pattern {
    fn from(target: Target) -> Self {
        Self { target, wildcard: None }
    }
}

impl FromStr for Pattern {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        match text.parse::<Target>() {
            Ok(target) => return Ok(target.into()),
            Err(cause) if !text.contains('*') => return Err(cause),
            Err(_) => {}
        }
        let invalid = || {
            AddrError::new("It is not the address of a resource or module with * within a name or in place of a key.")
        };
        // Ideographs are letters, so the result parses as an address.
        let wildcard = ('\u{20000}'..'\u{20100}').find(|letter| !text.contains(*letter)).ok_or_else(invalid)?;
        let mut address = String::new();
        let (mut quoted, mut escaped) = (false, false);
        for character in text.chars() {
            match character {
                '*' if !quoted && address.ends_with('[') => address.extend(['"', wildcard, '"']),
                '*' if !quoted => address.push(wildcard),
                _ => address.push(character),
            }
            quoted ^= character == '"' && !escaped;
            escaped = character == '\\' && !escaped;
        }
        Ok(Self { target: address.parse().map_err(|_| invalid())?, wildcard: Some(wildcard) })
    }
}

impl Pattern {
    /// Whether it has a `*`.
    pub fn is_wild(&self) -> bool {
        self.wildcard.is_some()
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The pattern for another address, which may have this one's wildcards.
    pub fn with_target(&self, target: Target) -> Self {
        Self { target, wildcard: self.wildcard }
    }

    /// The address with the keys of `addr`, except where it takes any key.
    pub fn with_keys_of(&self, addr: &ResourceInstance) -> Target {
        let key = |ours: &InstanceKey, theirs| if self.same_key(ours, theirs) { ours.clone() } else { theirs.clone() };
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
            && wanted.iter().zip(actual).all(|((pattern, _), name)| self.glob(pattern, name))
    }

    /// Whether every instance of the block matches.
    pub fn covers(&self, block: &ConfigResource) -> bool {
        !matches!(self.target, Target::Instance(_)) && !self.target.module().has_keys() && self.may_match(block)
    }

    pub fn matches(&self, addr: &ResourceInstance) -> bool {
        let key_matches = match &self.target {
            Target::Instance(instance) => self.same_key(&instance.key, &addr.key),
            _ => true,
        };
        key_matches
            && self.reaches(addr.module().steps().len(), &addr.resource.resource)
            && self.agrees_with(addr.module())
    }

    /// Whether `module` is another instance of a module on the way to the target.
    pub fn leaves_out_module(&self, module: &ModuleInstance) -> bool {
        let steps = self.target.module().steps().iter().zip(module.steps());
        let shared = steps.take_while(|((pattern, _), (name, _))| self.glob(pattern, name)).count();
        !self.agrees_with(&module.steps()[..shared].iter().cloned().collect())
    }

    /// Compares the steps that both have. A module without a key, as the last step, stands for all its instances.
    fn agrees_with(&self, module: &ModuleInstance) -> bool {
        let wanted = self.target.module().steps();
        wanted.iter().zip(module.steps()).enumerate().all(|(index, ((pattern, wanted_key), (name, key)))| {
            let is_whole_call =
                wanted_key.is_none() && index + 1 == wanted.len() && matches!(self.target, Target::Module(_));
            self.glob(pattern, name) && (is_whole_call || self.same_key(wanted_key, key))
        })
    }

    fn reaches(&self, depth: usize, resource: &Resource) -> bool {
        let wanted_depth = self.target.module().steps().len();
        self.target.resource().map_or(depth >= wanted_depth, |wanted| {
            let wanted = &wanted.resource;
            depth == wanted_depth
                && wanted.mode == resource.mode
                && self.glob(&wanted.type_name, &resource.type_name)
                && self.glob(&wanted.name, &resource.name)
        })
    }

    fn same_key(&self, wanted: &InstanceKey, key: &InstanceKey) -> bool {
        let is_any = matches!((wanted, self.wildcard), (InstanceKey::Str(text), Some(star)) if text.chars().eq([star]));
        is_any || wanted == key
    }

    fn glob(&self, pattern: &str, name: &str) -> bool {
        let Some(star) = self.wildcard else { return pattern == name };
        let Some((first, rest)) = pattern.split_once(star) else { return pattern == name };
        let (middle, last) = rest.rsplit_once(star).unwrap_or(("", rest));
        let Some(between) = name.strip_prefix(first).and_then(|name| name.strip_suffix(last)) else { return false };
        middle.split(star).try_fold(between, |name, part| Some(name.split_once(part)?.1)).is_some()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(star) = self.wildcard else { return self.target.fmt(f) };
        f.write_str(&self.target.to_string().replace(&format!("[\"{star}\"]"), "[*]").replace(star, "*"))
    }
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
            ("a.\u{20000}", "a.b", false),
            ("a.b[\"\u{20000}\"]", "a.b[\"k\"]", false),
            ("a.x*\u{20000}", "a.xy", false),
            ("a.x*\u{20000}", "a.xy\u{20000}", true),
            ("module.m*[1]", "module.main[3].a.b", false),
        ] {
            let matcher = pattern.parse::<Pattern>().unwrap();
            assert_eq!(matcher.matches(&addr.parse().unwrap()), expected, "{pattern} against {addr}");
            assert_eq!(matcher.to_string(), pattern);
        }
    }
}
