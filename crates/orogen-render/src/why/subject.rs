//! What a user asks about.

use std::collections::BTreeMap;
use std::fmt;

use orogen_addr::{AddrError, ModuleInstance, Pattern, ResourceInstance, Target};
use orogen_plan::{DeferredAddr, Plan};

#[derive(Clone)]
pub enum Subject {
    Objects(Pattern),
    /// Of the root module.
    Output(String),
    /// A resource's name, without its type.
    Name(String),
}

impl std::str::FromStr for Subject {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        match text.strip_prefix("output.") {
            Some(name) if orogen_syntax::is_identifier(name) => Ok(Self::Output(name.into())),
            _ if orogen_syntax::is_identifier(text) => Ok(Self::Name(text.into())),
            _ => text.parse().map(Self::Objects),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Objects(pattern) => pattern.fmt(f),
            Self::Output(name) => write!(f, "output.{name}"),
            Self::Name(name) => f.write_str(name),
        }
    }
}

impl Subject {
    /// Whether the plan knows something at just this address.
    pub fn is_in(&self, plan: &Plan) -> bool {
        match self {
            Self::Objects(pattern) => {
                addresses(plan).any(|addr| pattern.matches(&addr))
                    || plan.deferred.iter().any(|deferred| overlaps(pattern, &deferred.addr))
            }
            Self::Output(name) => plan.outputs.iter().any(|output| output.name == *name),
            Self::Name(_) => false,
        }
    }

    /// The whole addresses that it is the end of.
    pub fn completions(&self, plan: &Plan) -> Vec<Subject> {
        let mut found = Vec::new();
        match self {
            Self::Objects(pattern) => {
                for addr in addresses(plan) {
                    let steps = addr.module().steps();
                    found.extend((1..=steps.len()).filter_map(|depth| {
                        let inner: ModuleInstance = steps[depth..].iter().cloned().collect();
                        let is_match =
                            pattern.matches(&addr.resource.resource.absolute(&inner).instance(addr.key.clone()));
                        is_match.then(|| Self::Objects(inside(pattern, &addr.module().prefix(depth))))
                    }));
                }
            }
            Self::Name(name) => {
                let named = addresses(plan).filter(|addr| addr.name() == name);
                found.extend(named.map(|addr| Self::Objects(Target::Resource(addr.resource).into())));
                found.extend(Some(Self::Output(name.clone())).filter(|output| output.is_in(plan)));
            }
            Self::Output(_) => {}
        }
        found
            .into_iter()
            .map(|subject| (subject.to_string(), subject))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect()
    }
}

fn addresses(plan: &Plan) -> impl Iterator<Item = ResourceInstance> {
    let planned = plan.changes.iter().flat_map(|change| [&change.addr].into_iter().chain(&change.moved_from));
    planned.cloned().chain(plan.prior_state.instances().map(|(addr, ..)| addr))
}

fn inside(pattern: &Pattern, outer: &ModuleInstance) -> Pattern {
    let module = outer.join(pattern.target().module());
    pattern.with_target(match pattern.target() {
        Target::Module(_) => Target::Module(module),
        Target::Resource(addr) => Target::Resource(addr.resource.absolute(&module)),
        Target::Instance(addr) => Target::Instance(addr.resource.resource.absolute(&module).instance(addr.key.clone())),
    })
}

/// Whether a deferred block may hold something that the pattern names.
pub(super) fn overlaps(pattern: &Pattern, deferred: &DeferredAddr) -> bool {
    let target = pattern.target();
    deferred.target().is_some_and(|other: Target| match (other.resource(), target.resource()) {
        (Some(resource), _) => pattern.may_match(&resource.config()),
        (None, Some(resource)) => other.may_touch(&resource.config()),
        (None, None) => other.contains_module(target.module()) || target.contains_module(other.module()),
    })
}
