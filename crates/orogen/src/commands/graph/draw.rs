//! A graph as DOT or Mermaid text.

use std::collections::BTreeMap;
use std::fmt::Write;

use orogen_addr::ResourceInstance;
use orogen_engine::BlockGraph;

/// Resources alone, with a cluster for each module.
pub fn brief_dot(graph: &BlockGraph) -> String {
    let mut modules: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (addr, _) in &graph.nodes {
        let module = addr.parse::<ResourceInstance>().map(|addr| addr.module().to_string()).unwrap_or_default();
        modules.entry(module).or_default().push(addr);
    }
    let mut text =
        String::from("digraph G {\n  rankdir = \"RL\";\n  node [shape = rect, fontname = \"sans-serif\"];\n");
    for (module, members) in &modules {
        if module.is_empty() {
            text.extend(members.iter().map(|addr| format!("  {0} [label={0}];\n", quoted(addr))));
            continue;
        }
        let (cluster, label) = (quoted(&format!("cluster_{module}")), quoted(module));
        let _ = writeln!(text, "  subgraph {cluster} {{\n    label = {label}\n    fontname = \"sans-serif\"");
        text.extend(
            members.iter().map(|addr| format!("    {} [label={}];\n", quoted(addr), quoted(&addr[module.len() + 1..]))),
        );
        text += "  }\n";
    }
    let name = |node: usize| quoted(&graph.nodes[node].0);
    text.extend(graph.edges.iter().map(|&(from, to)| format!("  {} -> {};\n", name(from), name(to))));
    text + "}\n"
}

/// Visualisers parse the names: `[root] ADDRESS (expand)` for a block, and `[root] ADDRESS` for an instance.
pub fn full_dot(graph: &BlockGraph, of_blocks: bool) -> String {
    let mut text = String::from("digraph {\n\tcompound = \"true\"\n\tnewrank = \"true\"\n\tsubgraph \"root\" {\n");
    let mut names = Vec::new();
    for (addr, is_resource) in &graph.nodes {
        let (shape, suffix) = match is_resource {
            true => ("box", if of_blocks { " (expand)" } else { "" }),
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

pub fn mermaid(graph: &BlockGraph) -> String {
    let label = |addr: &str| addr.replace('#', "#35;").replace('"', "#quot;").replace('<', "#lt;");
    let nodes: String =
        graph.nodes.iter().enumerate().map(|(id, (addr, _))| format!("  n{id}[\"{}\"]\n", label(addr))).collect();
    let edges: String = graph.edges.iter().map(|(from, to)| format!("  n{from} --> n{to}\n")).collect();
    format!("flowchart RL\n{nodes}{edges}")
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
