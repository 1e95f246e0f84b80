//! Warns of each use of a called module's deprecated output.
//!
//! A use that is not a plain reference, such as `module.a[*].old`, is found by its name: an attribute that is named for
//! the output, in a block that reads the whole call or a local value that does.

use foldhash::{HashMap, HashSet};
use orogen_syntax::{Body, Code, Diagnostic, Diagnostics, Expr, ExprKind, Span, Step};
use orogen_value::Str;

use super::{Kind, NodeId, Program};

/// The names of all deprecated outputs.
pub struct DeprecatedNames(HashSet<Str>);

impl DeprecatedNames {
    pub fn of(program: &Program<'_>) -> Self {
        let outputs = program.config.modules.iter().flat_map(|node| &node.module.outputs);
        Self(outputs.filter(|(_, output)| output.deprecated.is_some()).map(|(name, _)| name.clone()).collect())
    }

    pub fn find_in_body(&self, body: &Body, found: &mut Vec<(Str, Span)>) {
        if !self.0.is_empty() {
            body.just_attributes().0.iter().for_each(|argument| self.find_in_expr(&argument.expr, found));
            body.as_native().unwrap_or_default().1.iter().for_each(|block| self.find_in_body(&block.body, found));
        }
    }

    /// Gathers the attributes that have one of the names.
    pub fn find_in_expr(&self, expr: &Expr, found: &mut Vec<(Str, Span)>) {
        if self.0.is_empty() {
            return;
        }
        let mut iterators = vec!["each"];
        expr.walk(&mut |part| {
            let steps = match part.kind() {
                ExprKind::For(clause) => return iterators.push(&clause.value_name),
                ExprKind::Access { steps, .. } => &steps[..],
                ExprKind::Traversal(path) if path.root == "local" => path.steps.get(1..).unwrap_or_default(),
                ExprKind::Traversal(path) if iterators.contains(&path.root.as_str()) => &path.steps,
                _ => return,
            };
            found.extend(steps.iter().find_map(|step| match step {
                Step::Attr(name, _) if self.0.contains(name) => Some((name.clone(), part.span().clone())),
                _ => None,
            }));
        });
    }
}

pub fn check(program: &Program<'_>) -> Diagnostics {
    let mut diagnostics = Diagnostics::new();
    // The deprecated outputs that each local value may hold.
    let mut holdings: HashMap<NodeId, Vec<NodeId>> = HashMap::default();
    for &id in program.order.iter().filter(|&&id| !program.config.ignores_deprecations(program.node(id).module)) {
        let node = program.node(id);
        let is_local = matches!(node.kind, Kind::Local(_));
        let mut held = Vec::new();
        for read in &node.reads {
            match program.node(read.node).kind {
                Kind::Export { output, .. } => diagnostics.extend(warning(program, output, &read.reference.span)),
                Kind::Close { child } if is_local || !node.deprecated_attributes.is_empty() => {
                    held.extend(program.modules[child].outputs.values().filter(|&&id| notice(program, id).is_some()));
                }
                _ => held.extend(holdings.get(&read.node).into_iter().flatten()),
            }
        }
        for (name, span) in &node.deprecated_attributes {
            let named = held.iter().find(|&&output| notice(program, output).is_some_and(|(own, _)| own == name));
            diagnostics.extend(named.and_then(|&output| warning(program, output, span)));
        }
        if is_local && !held.is_empty() {
            held.sort_unstable();
            held.dedup();
            holdings.insert(id, held);
        }
    }
    diagnostics
}

/// The name and message of an output that is deprecated.
fn notice<'a>(program: &Program<'a>, output: NodeId) -> Option<(&'a Str, &'a str)> {
    let Kind::Output(output) = program.node(output).kind else { return None };
    Some((&output.name, output.deprecated.as_deref()?))
}

fn warning(program: &Program<'_>, output: NodeId, span: &Span) -> Option<Diagnostic> {
    let ((name, message), (_, call)) = (notice(program, output)?, program.config.call(program.node(output).module)?);
    let detail = format!("module.{}.{name} is deprecated: {message}", call.name);
    Some(
        Diagnostic::warning("Value derived from a deprecated source", detail)
            .with_code(Code::ModuleDeprecation)
            .at(span),
    )
}
