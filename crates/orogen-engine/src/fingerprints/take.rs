//! Takes the fingerprints of what a plan has read.

use std::collections::BTreeMap;

use orogen_addr::Mode;
use orogen_config::{ROOT_MODULE, Variable};

use orogen_plan::Fingerprints;

use super::LastApply;
use super::facts::{Fact, Facts};
use super::secrecy::{each_expr, is_secret_setting, public_values, wholly_public, written};
use super::set::DigestSet;
use crate::eval::{Evaluation, FilesSeen, Frame, Part};
use crate::program::{Kind, NodeId};

/// A block that reads more reads them for its instances, with which the fingerprints must not grow.
const MAX_FILES_OF_BLOCK: usize = 32;
/// In elements. A larger local value is known only by its text.
const LARGEST_RESULT: usize = 1000;

struct Taker<'e, 'r> {
    facts: Facts<'e, 'r>,
    public: Vec<bool>,
    /// For each named value: it and all the named values behind it are public.
    wholly_public: Vec<bool>,
    last: Option<LastApply<'e, 'r>>,
    digests: Vec<u64>,
    /// The same, with nothing known of a fact that the last apply did not have.
    unchanged: Vec<u64>,
}

/// `eval` has made a normal plan, and read `files` for it. `last` is what the state holds.
pub fn take(eval: &Evaluation<'_>, files: &FilesSeen, last: &str, is_complete: bool) -> Fingerprints {
    let (program, public, last) = (eval.program, public_values(eval), LastApply::read(eval, last));
    let (wholly_public, facts) = (wholly_public(program, &public), Facts::new(eval));
    let mut taker = Taker { facts, public, wholly_public, last, digests: Vec::new(), unchanged: Vec::new() };
    for module in 0..program.modules.len() {
        taker.add(Fact::Module(module), true);
        if module != ROOT_MODULE {
            taker.keep(Fact::Call(module), true);
        }
    }
    program.ids().for_each(|node| taker.node(node));
    taker.files(files);
    Fingerprints {
        meanwhile: taker.last.is_some().then(|| DigestSet::encode(taker.unchanged)),
        afterwards: is_complete.then(|| DigestSet::encode(taker.digests)),
    }
}

impl Taker<'_, '_> {
    /// The one fingerprint of an installed module stands for all that is written in it.
    fn keep(&mut self, fact: Fact<'_>, is_public: bool) {
        let config = self.facts.eval.program.config;
        if self.facts.home(fact).is_none_or(|module| config.package_of(module).is_none()) {
            self.add(fact, is_public);
        }
    }

    fn add(&mut self, fact: Fact<'_>, is_public: bool) {
        let digest = if is_public { self.facts.digest(fact) } else { self.facts.withheld(fact) };
        self.digests.push(digest);
        if let Some(last) = &self.last {
            self.unchanged.push(if last.digests.contains(digest) { digest } else { self.facts.withheld(fact) });
        }
    }

    /// So that a local value that is rewritten to give the same is no edit, though no apply writes the state for it.
    fn result(&mut self, id: NodeId) {
        let value = self.facts.eval.root().value(id);
        let is_plain = value.is_wholly_known() && value.deep_marks().is_empty() && value.weight() <= LARGEST_RESULT;
        if is_plain && self.wholly_public[id as usize] {
            self.keep(Fact::Result(id), true);
        }
    }

    fn node(&mut self, id: NodeId) {
        let eval = self.facts.eval;
        let node = eval.program.node(id);
        if node.repetition().is_some_and(|repetition| repetition.expr().is_some()) {
            self.keep(Fact::Repetition(id), true);
        }
        match node.kind {
            Kind::Variable(variable) => self.variable(id, variable),
            Kind::Local(_) if node.module == ROOT_MODULE => {
                self.keep(Fact::Text(id), self.public[id as usize]);
                self.result(id);
            }
            Kind::Local(_) | Kind::Output(_) => self.keep(Fact::Text(id), self.public[id as usize]),
            Kind::Resource(block) if block.addr.mode != Mode::Ephemeral => {
                let frames = eval.frames_of(node.module);
                let was_live = || self.last.as_ref().is_some_and(|last| last.held(Fact::Instances(id)));
                // A partial plan does not come to every block.
                let is_live = |frame: &Frame| frame.instances(id).map_or_else(was_live, |it| !it.keys.is_empty());
                if frames.iter().any(|frame| is_live(frame)) || (frames.is_empty() && was_live()) {
                    self.settings(id);
                } else if block.addr.mode == Mode::Managed {
                    self.keep(Fact::Idle(id), true);
                }
            }
            _ => {}
        }
    }

    fn variable(&mut self, id: NodeId, variable: &Variable) {
        let (eval, is_public) = (self.facts.eval, self.public[id as usize]);
        if eval.program.node(id).module == ROOT_MODULE {
            let is_plain = |value: &orogen_value::Value| value.deep_marks().is_empty() && value.is_wholly_known();
            self.keep(
                Fact::Input(id),
                is_public && eval.inputs.get(&variable.name).is_none_or(|it| is_plain(&it.value)),
            );
        } else if written(eval.program, id).is_some() {
            self.keep(Fact::Given(id), true);
            self.keep(Fact::Text(id), is_public);
            if super::has_optionals(variable) {
                self.keep(Fact::Optionals(id, variable), is_public);
            }
        } else {
            self.keep(Fact::Default(id, variable), is_public);
        }
    }

    fn settings(&mut self, id: NodeId) {
        let Some((_, binding)) = self.facts.eval.program.resource(id) else { return };
        let (body, schema) = (&binding.body, &binding.schema.block);
        self.keep(Fact::Instances(id), true);
        for name in body.names() {
            self.keep(Fact::Setting(id, name), !is_secret_setting(body, schema, name));
        }
    }

    fn files(&mut self, files: &FilesSeen) {
        let mut by_block = BTreeMap::<NodeId, Vec<_>>::new();
        for (((node, part), query), seen) in files {
            if let (Some(node), Part::Value | Part::Arguments, true) = (node, part, seen.marks.is_empty()) {
                by_block.entry(*node).or_default().push((query, seen));
            }
        }
        by_block.retain(|&node, files| files.len() <= MAX_FILES_OF_BLOCK && self.reads_public_files(node));
        for (query, seen) in by_block.into_values().flatten() {
            self.keep(Fact::Path(query), true);
            self.keep(Fact::File(query, seen.fingerprint.as_deref()), true);
        }
    }

    /// The log does not say which argument read a file, so no argument that calls a function may be secret.
    fn reads_public_files(&self, id: NodeId) -> bool {
        let program = self.facts.eval.program;
        let Some((block, binding)) = program.resource(id) else {
            return self.public[id as usize] || matches!(program.node(id).kind, Kind::Expand { .. });
        };
        let mut is_public = block.addr.mode != Mode::Ephemeral;
        each_expr(&binding.body, &binding.schema.block, None, &mut |expr, is_secret| {
            is_public &= !is_secret || expr.function_calls().is_empty();
        });
        is_public
    }
}
