//! Takes the fingerprints of what a plan has read.

use std::collections::BTreeMap;

use orogen_addr::Mode;
use orogen_config::{ROOT_MODULE, Variable};

use super::facts::{Fact, Facts};
use super::secrecy::{each_expr, is_secret_setting, public_values, written};
use super::set::DigestSet;
use crate::eval::{Evaluation, FilesSeen, Part};
use crate::program::{Kind, NodeId};

/// A block that reads more reads them for its instances, with which the fingerprints must not grow.
const MAX_FILES_OF_BLOCK: usize = 32;

struct Taker<'e, 'r> {
    facts: Facts<'e, 'r>,
    public: Vec<bool>,
    digests: Vec<u64>,
}

/// `eval` has planned the whole configuration, and read `files` for it.
pub fn take(eval: &Evaluation<'_>, files: &FilesSeen) -> String {
    let program = eval.program;
    let mut taker = Taker { facts: Facts::new(eval), public: public_values(program), digests: Vec::new() };
    for module in 0..program.modules.len() {
        taker.digests.push(taker.facts.digest(Fact::Module(module)));
        if module != ROOT_MODULE {
            taker.keep(Fact::Call(module), true);
        }
    }
    program.ids().for_each(|node| taker.node(node));
    taker.files(files);
    DigestSet::encode(taker.digests)
}

impl Taker<'_, '_> {
    /// The one fingerprint of an installed module stands for all that is written in it.
    fn keep(&mut self, fact: Fact<'_>, is_public: bool) {
        let config = self.facts.eval.program.config;
        if self.facts.home(fact).is_none_or(|module| config.package_of(module).is_none()) {
            self.digests.push(if is_public { self.facts.digest(fact) } else { self.facts.withheld(fact) });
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
            Kind::Local(_) | Kind::Output(_) => self.keep(Fact::Text(id), self.public[id as usize]),
            Kind::Resource(block) if block.addr.mode != Mode::Ephemeral => {
                let frames = eval.frames_of(node.module);
                if frames.iter().any(|frame| frame.instances(id).is_some_and(|it| !it.keys.is_empty())) {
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
            let value = eval.root().value(id);
            self.keep(Fact::Input(id), is_public && value.deep_marks().is_empty() && value.is_wholly_known());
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
        let names = body.arguments().iter().map(|argument| &argument.name);
        for name in names.chain(body.blocks().iter().map(|group| &group.name)) {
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
