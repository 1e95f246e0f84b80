//! The facts about a configuration that have a fingerprint, and the digest of each.

use foldhash::HashMap;
use orogen_config::{ModuleId, Variable};
use orogen_expr::FileQuery;

use super::digest::Digest;
use super::secrecy::written;
use crate::eval::Evaluation;
use crate::program::{Kind, NodeId};

#[derive(Clone, Copy)]
pub enum Fact<'a> {
    /// A local module is in its directory. An installed one has its text.
    Module(ModuleId),
    /// The `module` block that calls this module exists.
    Call(ModuleId),
    /// That block gives this variable a value.
    Given(NodeId),
    /// The expression of a local value, an output or a module's argument.
    Text(NodeId),
    /// A variable's default.
    Default(NodeId, &'a Variable),
    /// The defaults of a variable's optional attributes.
    Optionals(NodeId, &'a Variable),
    /// The value of a root module's variable.
    Input(NodeId),
    /// The value of a root module's local.
    Result(NodeId),
    /// A block's `count`, `for_each` or `enabled`.
    Repetition(NodeId),
    /// A resource exists, and has no instance.
    Idle(NodeId),
    /// A resource has instances. Only then are its settings facts.
    Instances(NodeId),
    /// One argument of a resource, or its nested blocks of that name.
    Setting(NodeId, &'a str),
    /// A function reads this file.
    Path(&'a FileQuery),
    /// And the file has this fingerprint.
    File(&'a FileQuery, Option<&'a str>),
}

/// The digest of each installed module's text, by its place in memory.
pub type PackageDigests = HashMap<*const orogen_config::Module, u64>;

fn package_digests(config: &orogen_config::Config) -> PackageDigests {
    let mut packages = PackageDigests::default();
    for id in (0..config.modules.len()).filter(|&id| config.package_of(id).is_some()) {
        let module = &*config.modules[id].module;
        packages.entry(std::ptr::from_ref(module)).or_insert_with(|| {
            let mut digest = Digest::default();
            module.files.iter().flat_map(|file| file.text.lines()).for_each(|line| _ = digest.word(line));
            digest.finish()
        });
    }
    packages
}

pub struct Facts<'e, 'r> {
    pub eval: &'e Evaluation<'r>,
    packages: &'e PackageDigests,
}

impl<'e, 'r> Facts<'e, 'r> {
    pub fn new(eval: &'e Evaluation<'r>) -> Self {
        Self { eval, packages: eval.package_digests.get_or_init(|| package_digests(eval.program.config)) }
    }

    /// The module in whose files the fact is written. Files that functions read belong to none.
    pub fn home(&self, fact: Fact<'_>) -> Option<ModuleId> {
        let program = self.eval.program;
        let caller = |module| program.config.call(module).map(|(caller, _)| caller);
        match fact {
            Fact::Module(module) => Some(module),
            Fact::Call(module) => caller(module),
            Fact::Given(node) => caller(program.node(node).module),
            Fact::Text(node) => written(program, node).map(|(module, _)| module),
            Fact::Default(node, _)
            | Fact::Optionals(node, _)
            | Fact::Input(node)
            | Fact::Result(node)
            | Fact::Repetition(node)
            | Fact::Idle(node)
            | Fact::Instances(node)
            | Fact::Setting(node, _) => Some(program.node(node).module),
            Fact::Path(_) | Fact::File(..) => None,
        }
    }

    /// Of the fact's subject alone. It is kept in place of a secret, and says that nothing is known.
    pub fn withheld(&self, fact: Fact<'_>) -> u64 {
        self.subject(fact).word("withheld").finish()
    }

    pub fn digest(&self, fact: Fact<'_>) -> u64 {
        let (program, mut digest) = (self.eval.program, self.subject(fact));
        match fact {
            Fact::Module(module) if program.config.package_of(module).is_some() => {
                return self.packages[&std::sync::Arc::as_ptr(&program.config.modules[module].module)];
            }
            Fact::Text(node) => written(program, node).into_iter().for_each(|(_, expr)| digest.expr(expr)),
            Fact::Default(_, variable) => variable.default.iter().for_each(|value| digest.value(value)),
            Fact::Optionals(_, variable) => {
                let defaults = variable.constraint.iter().flat_map(|constraint| constraint.defaults());
                defaults.for_each(|(name, value)| digest.word(name).value(value));
            }
            // A partial plan may not have evaluated it.
            Fact::Input(node) => {
                if let Kind::Variable(variable) = program.node(node).kind {
                    let given = self.eval.inputs.get(&variable.name).map(|input| &input.value);
                    let value = self.eval.root().known_value(node).cloned().or_else(|| variable.prepare(given).ok());
                    value.iter().for_each(|value| digest.value(value));
                }
            }
            Fact::Result(node) => digest.value(&self.eval.root().value(node)),
            Fact::Repetition(node) => {
                program.node(node).repetition().and_then(|it| it.expr()).into_iter().for_each(|expr| digest.expr(expr));
            }
            Fact::Setting(node, name) => {
                program.node(node).binding.iter().for_each(|it| digest.setting(&it.body, name))
            }
            Fact::File(_, fingerprint) => _ = digest.word(fingerprint.unwrap_or("absent")),
            Fact::Module(_) | Fact::Call(_) | Fact::Given(_) | Fact::Idle(_) | Fact::Instances(_) | Fact::Path(_) => {}
        }
        digest.finish()
    }

    /// A block is named by its directory, so a module that is called many times has its facts once.
    fn subject(&self, fact: Fact<'_>) -> Digest {
        let (program, mut digest) = (self.eval.program, Digest::default());
        let call = |module| program.config.call(module).map_or("", |(_, call)| call.name.as_str());
        digest.word(self.home(fact).map_or("", |module| &program.config.modules[module].dir));
        let (kind, node) = match fact {
            Fact::Module(_) => ("module", None),
            Fact::Call(module) => {
                digest.word(call(module));
                ("call", None)
            }
            Fact::Path(query) | Fact::File(query, _) => {
                // A path from `abspath` or `path.cwd` is another in each checkout.
                let dir = self.eval.environment.files.env().dir().to_str().unwrap_or_default();
                digest.word(query.path.strip_prefix(dir).unwrap_or(&query.path)).word(&query.pattern);
                digest.shown(query.aspect as u8);
                (if matches!(fact, Fact::Path(_)) { "path" } else { "file" }, None)
            }
            Fact::Given(node) => ("given", Some(node)),
            Fact::Text(node) => ("text", Some(node)),
            Fact::Default(node, _) => ("default", Some(node)),
            Fact::Optionals(node, _) => ("optionals", Some(node)),
            Fact::Result(node) => ("result", Some(node)),
            Fact::Input(node) => ("input", Some(node)),
            Fact::Repetition(node) => ("repetition", Some(node)),
            Fact::Idle(node) => ("idle", Some(node)),
            Fact::Instances(node) => ("instances", Some(node)),
            Fact::Setting(node, name) => {
                digest.word(name);
                ("setting", Some(node))
            }
        };
        if let Some(node) = node {
            let is_argument = matches!(program.node(node).kind, Kind::Variable(_)) && matches!(kind, "given" | "text");
            digest.word(if is_argument { call(program.node(node).module) } else { "" }).shown(program.block_name(node));
        }
        digest.word(kind);
        digest
    }
}
