//! `orogen graph`

mod draw;
mod edges;

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use orogen_addr::Dialect;
use orogen_engine::BlockGraph;
use orogen_plan::{Plan, Step};

use crate::command::Run;
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::outcome::{Exit, Outcome, error};

/// Prints which block waits for which, for Graphviz or Mermaid to draw.
///
/// Mermaid graphs, and DOT graphs in the Terraform dialect, hold only the resources unless -type or -plan is given.
#[derive(Args)]
pub struct Graph {
    /// dot or mermaid
    #[arg(long, value_name = "FORMAT", default_value = "dot")]
    format: Format,
    /// plan or plan-refresh-only: every block; plan-destroy: the same, reversed; apply: the operations in -plan
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<Kind>,
    /// Draw a saved plan; implies -type=apply
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Accepted for compatibility: a cycle is always an error that lists its members
    #[arg(long)]
    draw_cycles: bool,
    /// Has no effect in either peer.
    #[arg(long, hide = true)]
    module_depth: Option<i64>,
    #[command(flatten)]
    variables: VariableFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Dot,
    Mermaid,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Plan,
    PlanRefreshOnly,
    PlanDestroy,
    Apply,
}

impl Run for Graph {
    fn run(self, context: &Context) -> Outcome {
        let root = context.open(self.variables.options())?;
        let saved = self.plan.as_ref().map(|path| root.read_plan(path)).transpose()?;
        let kind = self.kind.or(saved.as_ref().map(|_| Kind::Apply));
        let is_brief = kind.is_none() && (self.format == Format::Mermaid || root.dialect() == Dialect::Terraform);
        let mut graph = match (kind, &saved) {
            (Some(Kind::Apply), Some(saved)) => {
                let mut steps = operations(&saved.plan);
                edges::keep_junctions(&mut steps);
                edges::resources_only(&steps)
            }
            (Some(Kind::Apply), None) => {
                return Err(error(
                    "-type=apply needs a saved plan",
                    "Save one with \"plan -out=FILE\", and add -plan=FILE.",
                ));
            }
            _ if is_brief => edges::resources_only(&root.graph(None)?),
            (_, Some(saved)) => root.graph(Some(Arc::new(saved.config()?)))?,
            (_, None) => root.graph(None)?,
        };
        if kind == Some(Kind::PlanDestroy) {
            graph.edges.iter_mut().for_each(|(from, to)| std::mem::swap(from, to));
        }
        edges::drop_implied(&mut graph);
        context.ui.data().put(match self.format {
            Format::Mermaid => draw::mermaid(&graph),
            Format::Dot if is_brief => draw::brief_dot(&graph),
            Format::Dot => draw::full_dot(&graph, kind != Some(Kind::Apply)),
        });
        Ok(Exit::SUCCESS)
    }
}

/// The plan's steps. Those that act on an object count as resources.
fn operations(plan: &Plan) -> BlockGraph {
    let label = |step: &Step| {
        let (change, verb) = match *step {
            Step::Put(change, _) => (change, None),
            Step::Delete(change) => (change, Some("destroy")),
            Step::Forget(change) => (change, Some("forget")),
            _ => return None,
        };
        let change = plan.changes.get(change as usize)?;
        Some(match (verb, change.deposed) {
            (None, _) => change.addr.to_string(),
            (Some(verb), None) => format!("{} ({verb})", change.addr),
            (Some(verb), Some(key)) => format!("{} ({verb} deposed {key})", change.addr),
        })
    };
    BlockGraph {
        nodes: plan
            .steps
            .steps
            .iter()
            .map(|step| label(step).map_or_else(Default::default, |label| (label, true)))
            .collect(),
        edges: plan.steps.edges.iter().map(|&(first, second)| (second as usize, first as usize)).collect(),
    }
}
