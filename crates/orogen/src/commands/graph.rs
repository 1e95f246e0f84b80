//! `orogen graph`

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use orogen_addr::Dialect;
use orogen_engine::BlockGraph;
use orogen_plan::PlanMode;

use super::Run;
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::operation::{self, SavedPlan};
use crate::outcome::{Exit, Outcome};
use crate::workdir::{DEFAULT_PARALLELISM, Workdir};

/// Prints which block waits for which, for Graphviz or Mermaid to draw.
///
/// Mermaid graphs, and DOT graphs in the Terraform dialect, hold only the resources unless -type or -plan is given.
#[derive(Args)]
pub struct Graph {
    /// dot or mermaid
    #[arg(long, value_name = "FORMAT", default_value = "dot")]
    format: Format,
    /// plan, plan-refresh-only, apply, or plan-destroy, which reverses the edges
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<Kind>,
    /// Draw the configuration in a saved plan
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
        let workdir = Workdir::open(context, &self.variables)?;
        let (config, destroys) = match &self.plan {
            Some(path) => {
                let saved = SavedPlan::read(&workdir, path)?;
                (saved.config()?, saved.plan.mode == PlanMode::Destroy)
            }
            None => (workdir.load_config_and_providers()?, self.kind == Some(Kind::PlanDestroy)),
        };
        let (_, engine) = operation::compile(&workdir, config, DEFAULT_PARALLELISM)?;
        let mut graph = engine.graph();
        let prefers_resources = self.format == Format::Mermaid || workdir.dialect == Dialect::Terraform;
        let is_brief = prefers_resources && self.kind.is_none() && self.plan.is_none();
        if is_brief {
            graph = resources_only(&graph);
        }
        if destroys {
            graph.edges.iter_mut().for_each(|(from, to)| std::mem::swap(from, to));
        }
        graph.edges.sort_unstable();
        graph.edges.dedup();
        context.ui.data().put(match self.format {
            Format::Mermaid => mermaid(&graph),
            Format::Dot if is_brief => brief_dot(&graph),
            Format::Dot => full_dot(&graph),
        });
        Ok(Exit::SUCCESS)
    }
}

/// Joins each resource to the resources that it reaches through other kinds of block.
fn resources_only(graph: &BlockGraph) -> BlockGraph {
    let mut successors = vec![Vec::new(); graph.nodes.len()];
    graph.edges.iter().for_each(|&(from, to)| successors[from].push(to));
    let kept: Vec<usize> = (0..graph.nodes.len()).filter(|&node| graph.nodes[node].1).collect();
    let mut edges = Vec::new();
    for (from, &start) in kept.iter().enumerate() {
        let (mut seen, mut pending) = (BTreeSet::new(), successors[start].clone());
        while let Some(node) = pending.pop() {
            match kept.binary_search(&node) {
                _ if !seen.insert(node) => {}
                Ok(to) => edges.push((from, to)),
                Err(_) => pending.extend(&successors[node]),
            }
        }
    }
    BlockGraph { nodes: kept.iter().map(|&node| graph.nodes[node].clone()).collect(), edges }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn brief_dot(graph: &BlockGraph) -> String {
    let names: Vec<_> = graph.nodes.iter().map(|(addr, _)| quoted(addr)).collect();
    let nodes: String = names.iter().map(|name| format!("  {name} [label={name}];\n")).collect();
    let edges: String =
        graph.edges.iter().map(|&(from, to)| format!("  {} -> {};\n", names[from], names[to])).collect();
    format!("digraph G {{\n  rankdir = \"RL\";\n  node [shape = rect, fontname = \"sans-serif\"];\n{nodes}{edges}}}\n")
}

/// Visualisers parse the `[root] ADDRESS (expand)` form of the names.
fn full_dot(graph: &BlockGraph) -> String {
    let mut text = String::from("digraph {\n\tcompound = \"true\"\n\tnewrank = \"true\"\n\tsubgraph \"root\" {\n");
    let mut names = Vec::new();
    for (addr, is_resource) in &graph.nodes {
        let (shape, suffix) = match is_resource {
            true => ("box", " (expand)"),
            false if addr.contains("provider[") => ("diamond", ""),
            false if addr.starts_with("var.") => ("note", ""),
            false => ("note", " (expand)"),
        };
        let name = quoted(&format!("[root] {addr}{suffix}"));
        let _ = writeln!(text, "\t\t{name} [label = {}, shape = \"{shape}\"]", quoted(addr));
        names.push(name);
    }
    text.extend(graph.edges.iter().map(|&(from, to)| format!("\t\t{} -> {}\n", names[from], names[to])));
    text + "\t}\n}\n"
}

fn mermaid(graph: &BlockGraph) -> String {
    let label = |addr: &str| addr.replace('#', "#35;").replace('"', "#quot;").replace('<', "#lt;");
    let nodes: String =
        graph.nodes.iter().enumerate().map(|(id, (addr, _))| format!("  n{id}[\"{}\"]\n", label(addr))).collect();
    let edges: String = graph.edges.iter().map(|(from, to)| format!("  n{from} --> n{to}\n")).collect();
    format!("flowchart RL\n{nodes}{edges}")
}
