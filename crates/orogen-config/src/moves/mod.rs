//! `moved` and `removed` blocks, applied to addresses alone.

mod apply;
mod arrival;
mod implied;
mod order;
mod removed;
mod tree;
mod validate;

use orogen_addr::{InstanceKey, ModulePath};
use orogen_syntax::{Diagnostic, Diagnostics, Span};

pub use self::apply::{Blocked, MoveOutcome};
pub use self::arrival::Stopped;
pub use self::removed::Removals;
use self::tree::{Part, display, module_parts};
pub use self::validate::Declared;
use crate::{Config, ModuleId, MoveEndpoint, Moved};

/// The `moved` blocks of a configuration, known to have an order.
pub struct Moves<'a> {
    config: &'a Config,
    statements: Vec<Statement>,
    /// For each statement, the module that holds its block and the block's place.
    blocks: Vec<(ModuleId, &'a Span)>,
}

/// One move. Both addresses start with the `base` parts that stand for the module it is written in.
#[derive(Clone)]
struct Statement {
    from: Vec<Part>,
    to: Vec<Part>,
    base: usize,
}

impl<'a> Moves<'a> {
    /// Fails if a block moves something onto itself, or blocks form a cycle.
    pub fn new(config: &'a Config) -> Result<Moves<'a>, Diagnostics> {
        let mut moves = Moves { config, statements: Vec::new(), blocks: Vec::new() };
        let mut diagnostics = Diagnostics::new();
        for (id, node) in config.modules.iter().enumerate() {
            for block in &node.module.moved {
                let statement = Statement::of(block, &node.path);
                if statement.from == statement.to {
                    let detail = format!("This block moves {} to the same address.", display(&statement.from));
                    diagnostics.push(Diagnostic::error("Redundant moved block", detail).at(&block.header));
                }
                moves.statements.push(statement);
                moves.blocks.push((id, &block.header));
            }
        }
        if let Some(cycle) = order::find_cycle(&moves.statements) {
            diagnostics.push(moves.cycle_error(&cycle));
        }
        diagnostics.finish().into_result(moves)
    }

    fn cycle_error(&self, cycle: &[usize]) -> Diagnostic {
        let lines = cycle.iter().map(|&index| {
            let Statement { from, to, .. } = &self.statements[index];
            format!("\n  - {}: {} to {}", self.blocks[index].1, display(from), display(to))
        });
        let detail = format!("These moves lead back to where they started:{}", lines.collect::<String>());
        let span = cycle.iter().map(|&index| self.blocks[index].1).min().cloned();
        Diagnostic { span, ..Diagnostic::error("Cycle of moved blocks", detail) }
    }
}

impl Statement {
    fn of(block: &Moved, module: &ModulePath) -> Statement {
        let base: Vec<Part> = module.steps().iter().flat_map(|call| [Part::Call(call.clone()), Part::AnyKey]).collect();
        let absolute = |end: &MoveEndpoint| {
            let mut parts = [base.clone(), module_parts(&end.module)].concat();
            if let Some((resource, key)) = &end.resource {
                parts.extend([Part::Resource(resource.clone()), Part::Key(key.clone())]);
            }
            parts
        };
        let (mut from, mut to) = (absolute(&block.from), absolute(&block.to));
        // With a key at either end, both ends are single instances. With none, all instances move.
        if [&from, &to].iter().all(|end| end.last() == Some(&Part::Key(InstanceKey::None))) {
            from.pop();
            to.pop();
        }
        Statement { from, to, base: base.len() }
    }

    /// Whether it gives an instance another key, and changes nothing else.
    fn only_changes_keys(&self) -> bool {
        self.from.len() == self.to.len() && self.from.iter().step_by(2).eq(self.to.iter().step_by(2))
    }

    fn moves_modules(&self) -> bool {
        !self.from.iter().any(|part| matches!(part, Part::Resource(_)))
    }
}
