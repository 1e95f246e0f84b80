//! The paths that a configuration names. It is better to find one too many than to miss one.

use std::collections::BTreeSet;
use std::rc::Rc;

use orogen_syntax::{Expr, ExprKind};
use orogen_value::Value;

use crate::eval::{BlockScope, Evaluation, Frame, Repeat};
use crate::program::{Kind, NodeId};

/// `eval` has evaluated every node.
pub fn named(eval: &Evaluation<'_>) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for id in eval.program.ids() {
        let node = eval.program.node(id);
        let is_for_a_plugin = matches!(node.kind, Kind::Resource(_) | Kind::Provider(_) | Kind::Action(_));
        let exprs = expressions(node.kind);
        for scope in eval.frames_of(node.module).iter().flat_map(|frame| scopes(eval, frame, id)) {
            for expr in &exprs {
                expr.walk(&mut |inner| paths.extend(file_argument(inner, &scope)));
                // Evaluating also makes the file functions record what they read.
                if is_for_a_plugin && let Ok(value) = scope.evaluate(expr) {
                    add_words(&value, &mut paths);
                }
            }
        }
    }
    paths
}

fn expressions(kind: Kind<'_>) -> Vec<Expr> {
    let mut exprs = Vec::new();
    let mut add = |expr: &Expr| exprs.push(expr.clone());
    match kind {
        Kind::Local(local) => add(&local.expr),
        Kind::Output(output) => add(&output.expr),
        Kind::Provider(block) => block.body.for_each_expr(&mut add),
        Kind::Action(action) => action.body.for_each_expr(&mut add),
        Kind::Expand { call, .. } => call.arguments.values().for_each(|argument| add(&argument.expr)),
        Kind::Resource(block) => {
            block.body.for_each_expr(&mut add);
            block.provisioners.iter().for_each(|provisioner| provisioner.body.for_each_expr(&mut add));
        }
        _ => {}
    }
    exprs
}

/// One for each instance of the block.
fn scopes<'e, 'r>(eval: &'e Evaluation<'r>, frame: &Rc<Frame>, node: NodeId) -> Vec<BlockScope<'e, 'r>> {
    match (frame.instances(node), eval.program.node(node).repetition()) {
        (Some(instances), _) => (0..instances.keys.len()).map(|at| eval.scope(frame, instances.repeat(at))).collect(),
        (None, Some(repetition)) => vec![eval.scope(frame, Repeat::unknown(repetition))],
        (None, None) => vec![eval.module_scope(frame)],
    }
}

/// What a call of a file function reads: the file, or as much of its directory as is known.
fn file_argument(expr: &Expr, scope: &BlockScope<'_, '_>) -> Option<String> {
    let ExprKind::Call(call) = expr.kind() else { return None };
    if !call.name.starts_with("file") && call.name != "templatefile" {
        return None;
    }
    let text = |expr: &Expr| Some(scope.evaluate(expr).ok()?.as_str()?.to_owned());
    let argument = call.args.first()?;
    if let Some(path) = text(argument) {
        return Some(path);
    }
    let ExprKind::Template(parts) = argument.kind() else { return None };
    let start: String = parts.iter().map_while(text).collect();
    start.rsplit_once('/').map(|(dir, _)| dir.to_owned())
}

/// Each string that could be a path, and the words of a command that could lead out of the module's own directory.
fn add_words(value: &Value, paths: &mut BTreeSet<String>) {
    const LONGEST_PATH: usize = 4096;
    let Some(text) = value.as_str() else { return value.children().for_each(|child| add_words(child, paths)) };
    let words = text.split(|c: char| c.is_whitespace() || "\"'=;".contains(c));
    let leading_out = words.filter(|word| word.contains("../") || std::path::Path::new(word).is_absolute());
    let is_path = |word: &&str| !matches!(*word, "" | "/") && word.len() <= LONGEST_PATH && !word.contains('\n');
    paths.extend(leading_out.chain([text]).filter(is_path).map(str::to_owned));
}
