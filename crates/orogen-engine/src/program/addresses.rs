//! The addresses of nodes, and the way back from the addresses in a plan to nodes.

use std::borrow::Cow;

use foldhash::HashMap;
use orogen_addr::{ModuleInstance, ModulePath};
use orogen_plan::{Addresses, BlockName, ModuleIndex, Plan, Step};
use orogen_syntax::Diagnostic;

use super::{Kind, NodeId, Program, format1};

impl Program<'_> {
    /// The node's address, without module keys.
    pub fn name(&self, id: NodeId) -> String {
        self.name_in(id, &self.path_of(id).unkeyed())
    }

    /// The node's address within one instance of its module.
    pub fn name_in(&self, id: NodeId, module: &ModuleInstance) -> String {
        address(module, &self.block_name(id))
    }

    /// The module that holds the node.
    pub fn path_of(&self, id: NodeId) -> &ModulePath {
        &self.config.modules[self.node(id).module].path
    }

    pub fn block_name(&self, id: NodeId) -> BlockName {
        let call = |child| self.config.call(child).map(|(_, call)| call.name.clone()).unwrap_or_default();
        match self.node(id).kind {
            Kind::Variable(variable) => BlockName::Variable(variable.name.clone()),
            Kind::Local(local) => BlockName::Local(local.name.clone()),
            Kind::Output(output) => BlockName::Output(output.name.clone()),
            Kind::Resource(resource) => BlockName::Resource(resource.addr.clone()),
            Kind::Provider(block) => BlockName::Provider { name: block.name.clone(), alias: block.alias.clone() },
            Kind::Check(check) => BlockName::Check(check.name.clone()),
            Kind::Import(import) => BlockName::Import(import.to.span.text().into()),
            Kind::Action(action) => {
                BlockName::Action { type_name: action.type_name.clone(), name: action.name.clone() }
            }
            Kind::Expand { child, .. } => BlockName::Call(call(child)),
            Kind::Close { child } => BlockName::CallContents(call(child)),
            Kind::Export { child, output } => match self.node(output).kind {
                Kind::Output(output) => BlockName::CallOutput { call: call(child), output: output.name.clone() },
                _ => BlockName::Call(call(child)),
            },
        }
    }

    /// Lists every module and node under its own number, so that a new plan can use those numbers as its indexes.
    pub fn addresses(&self) -> Addresses {
        Addresses {
            modules: self.config.modules.iter().map(|module| module.path.clone()).collect(),
            blocks: self.ids().map(|id| (self.node(id).module as ModuleIndex, self.block_name(id))).collect(),
        }
    }

    /// The plan with this program's numbers for its indexes. It fails if it uses an address that is not here.
    pub fn renumber<'p>(&self, plan: &'p Plan) -> Result<Cow<'p, Plan>, Diagnostic> {
        let theirs = match &plan.addresses {
            Some(addresses) => Cow::Borrowed(addresses),
            None => Cow::Owned(format1::addresses(self.config)),
        };
        let ours = self.addresses();
        if *theirs == ours {
            return Ok(Cow::Borrowed(plan));
        }
        let nodes: HashMap<_, _> = self.ids().map(|id| ((self.path_of(id), &ours.blocks[id as usize].1), id)).collect();
        let path = |index: u32| theirs.modules.get(index as usize).ok_or_else(|| undeclared("a module"));
        let node = |index: u32| {
            let (module, name) = theirs.blocks.get(index as usize).ok_or_else(|| undeclared("a block"))?;
            let path = path(*module)?;
            nodes.get(&(path, name)).copied().ok_or_else(|| undeclared(&address(&path.unkeyed(), name)))
        };

        let mut plan = plan.clone();
        for frame in &mut plan.steps.frames {
            let path = path(frame.module)?;
            frame.module = self.config.find(path).ok_or_else(|| undeclared(&path.to_string()))? as ModuleIndex;
        }
        for step in &mut plan.steps.steps {
            if let Step::Evaluate(group) | Step::Put(_, group) | Step::Check(_, group) = step {
                group.node = node(group.node)?;
            }
        }
        for expansion in &mut plan.steps.expansions {
            expansion.group.node = node(expansion.group.node)?;
        }
        for invocation in &mut plan.invocations {
            invocation.group.node = node(invocation.group.node)?;
        }
        for read in &mut plan.files.reads {
            read.node = read.node.map(node).transpose()?;
        }
        plan.addresses = Some(ours);
        Ok(Cow::Owned(plan))
    }
}

fn address(module: &ModuleInstance, name: &BlockName) -> String {
    if module.is_root() { name.to_string() } else { format!("{module}.{name}") }
}

fn undeclared(what: &str) -> Diagnostic {
    misfit(&format!("The plan names {what}, which its configuration does not declare."))
}

/// The error for a plan that was not made from this program, or was damaged since.
pub fn misfit(detail: &str) -> Diagnostic {
    Diagnostic::error("The plan does not fit its configuration", format!("{detail} Nothing was changed. Plan again."))
}
