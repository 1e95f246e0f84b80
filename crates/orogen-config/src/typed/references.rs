//! What a body refers to. The iterators of its dynamic blocks are left out.

use orogen_syntax::{Block, Body, Call, Expr, Traversal};
use orogen_value::Str;

use super::{BlockGroup, TypedBody};

/// Receives an expression and the names of the iterators that it can see.
type Visitor<'a, 'v> = &'v mut dyn FnMut(&'a Expr, &[Str]);

impl TypedBody {
    pub fn traversals(&self) -> Vec<Traversal> {
        let mut found = Vec::new();
        self.visit(&mut Vec::new(), &mut |expr, iterators| add_free(expr, iterators, &mut found));
        found
    }

    /// The references of one argument, or of all nested blocks of that name.
    pub fn argument_traversals(&self, name: &str) -> Vec<Traversal> {
        let mut found = self.argument(name).map(|argument| argument.expr.traversals()).unwrap_or_default();
        if let Some(group) = self.block_group(name) {
            group.visit(&mut Vec::new(), &mut |expr, iterators| add_free(expr, iterators, &mut found));
        }
        found
    }

    pub fn function_calls(&self) -> Vec<&Call> {
        let mut calls = Vec::new();
        self.visit(&mut Vec::new(), &mut |expr, _| calls.extend(expr.function_calls()));
        calls
    }

    fn visit<'a>(&'a self, iterators: &mut Vec<Str>, visit: Visitor<'a, '_>) {
        self.arguments.iter().for_each(|argument| visit(&argument.expr, iterators));
        self.blocks.iter().for_each(|group| group.visit(iterators, visit));
    }
}

impl BlockGroup {
    fn visit<'a>(&'a self, iterators: &mut Vec<Str>, visit: Visitor<'a, '_>) {
        for item in &self.items {
            let outer = iterators.len();
            if let Some(dynamic) = &item.dynamic {
                visit(&dynamic.for_each, iterators);
                iterators.push(dynamic.iterator.clone());
                dynamic.labels.iter().for_each(|label| visit(label, iterators));
            }
            item.body.visit(iterators, visit);
            iterators.truncate(outer);
        }
    }
}

fn add_free(expr: &Expr, iterators: &[Str], found: &mut Vec<Traversal>) {
    expr.visit_traversals(&mut |traversal| {
        if !iterators.contains(&traversal.root) {
            found.push(traversal.clone());
        }
    });
}

/// The references of a body whose schema is not at hand. In JSON, where only a schema can tell a dynamic block from
/// an argument, references to iterators are included.
pub fn body_traversals(body: &Body) -> Vec<Traversal> {
    let mut found = Vec::new();
    add_body(body, &mut Vec::new(), &mut found);
    found
}

fn add_body(body: &Body, iterators: &mut Vec<Str>, found: &mut Vec<Traversal>) {
    body.just_attributes().0.iter().for_each(|argument| add_free(&argument.expr, iterators, found));
    for block in native_blocks(body) {
        let (arguments, contents) = block.body.as_native().unwrap_or_default();
        if block.kind != "dynamic" {
            add_body(&block.body, iterators, found);
            continue;
        }
        let argument = |name: &str| arguments.iter().find(|argument| argument.name == name).map(|found| &found.expr);
        argument("for_each").into_iter().for_each(|expr| add_free(expr, iterators, found));
        iterators
            .push(argument("iterator").and_then(Expr::as_keyword).unwrap_or_else(|| block.generated_kind().clone()));
        argument("labels").into_iter().for_each(|expr| add_free(expr, iterators, found));
        contents.iter().for_each(|content| add_body(&content.body, iterators, found));
        iterators.pop();
    }
}

fn native_blocks(body: &Body) -> Vec<&Block> {
    match body.as_merged() {
        Some((first, second)) => [native_blocks(first), native_blocks(second)].concat(),
        None => body.as_native().unwrap_or_default().1.iter().collect(),
    }
}
