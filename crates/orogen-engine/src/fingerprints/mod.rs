//! Small digests of what an apply read, by which the next plan knows what was edited since.
//!
//! They only explain a plan. The state holds them as a set with no names in it: a fact is as it was if its digest is there.

mod digest;
mod facts;
mod secrecy;
mod set;
mod take;

use orogen_config::{ModuleId, ROOT_MODULE, Variable};

pub use self::digest::Digest;
pub use self::facts::Fact;
use self::facts::Facts;
pub use self::facts::PackageDigests;
use self::set::DigestSet;
pub use self::take::take;
use crate::eval::Evaluation;

/// What has become of a fact since the last complete apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Same,
    /// Or new.
    Edited,
    /// It is written in a module whose call now brings other code.
    Upgraded(ModuleId),
    Unknown,
}

/// The fingerprints of the last complete apply, beside the configuration as it is now.
pub struct LastApply<'e, 'r> {
    facts: Facts<'e, 'r>,
    digests: DigestSet,
    /// Of each module as a whole.
    modules: Vec<Standing>,
}

impl<'e, 'r> LastApply<'e, 'r> {
    pub fn read(eval: &'e Evaluation<'r>, fingerprints: &str) -> Option<Self> {
        let (digests, facts, config) = (DigestSet::decode(fingerprints)?, Facts::new(eval), eval.program.config);
        let standing = |module| match digests.contains(facts.digest(Fact::Module(module))) {
            true => Standing::Same,
            false if module == ROOT_MODULE => Standing::Unknown,
            false => Standing::Upgraded(config.package_of(module).unwrap_or(module)),
        };
        let modules = (0..config.modules.len()).map(standing).collect();
        Some(Self { facts, digests, modules })
    }

    /// Whether the fact has a fingerprint of its own, and that is among the last apply's.
    pub fn held(&self, fact: Fact<'_>) -> bool {
        self.digests.contains(self.facts.digest(fact))
    }

    pub fn standing(&self, fact: Fact<'_>) -> Standing {
        let program = self.facts.eval.program;
        if let Some(home) = self.facts.home(fact)
            && (self.modules[home] != Standing::Same || program.config.package_of(home).is_some())
        {
            return self.modules[home];
        }
        // What surrounds the fact may have had another name.
        let premise = match fact {
            Fact::Setting(node, _) => Some(Fact::Instances(node)),
            Fact::File(query, _) => Some(Fact::Path(query)),
            Fact::Text(node) if self.facts.home(fact) != Some(program.node(node).module) => {
                Some(Fact::Call(program.node(node).module))
            }
            _ => None,
        };
        let gives_the_same = || match fact {
            Fact::Text(node) if program.node(node).module == ROOT_MODULE => self.held(Fact::Result(node)),
            _ => false,
        };
        if self.held(fact) || gives_the_same() {
            Standing::Same
        } else if premise.is_some_and(|premise| !self.held(premise)) || self.digests.contains(self.facts.withheld(fact))
        {
            Standing::Unknown
        } else {
            Standing::Edited
        }
    }
}

pub fn has_optionals(variable: &Variable) -> bool {
    variable.constraint.as_ref().is_some_and(|constraint| !constraint.defaults().is_empty())
}
