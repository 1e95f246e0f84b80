//! Rendering a template that a function has loaded, in a scope of its own.

use orogen_syntax::{Code, Diagnostic, Diagnostics, Expr, ExprKind, SourceFile, parse_template, suggestion};
use orogen_value::Value;

use super::Evaluator;
use crate::Environment;
use crate::functions::Template;
use crate::limits::Exceeded;

impl Evaluator<'_> {
    pub(super) fn render(&mut self, call: &Expr, template: &Template, environment: &Environment) -> Value {
        if self.template_depth >= environment.template_depth {
            return self.abandon(Exceeded::TemplateDepth(environment.template_depth), call.span());
        }
        let (failures, shown, fatal) = (self.failures, self.errors.len(), self.fatal.len());
        let has_secret_source = template.has_secret_source || self.concealing && !template.is_file;
        let value = match parse(template, environment) {
            Ok(parsed) => self.eval_isolated(&parsed, template),
            Err(diagnostics) => self.fail_with(diagnostics),
        };
        for error in self.errors.iter_mut().skip(shown).chain(&mut self.fatal[fatal..]) {
            if has_secret_source {
                let detail = "The template is sensitive, so the details are not shown.";
                *error =
                    Diagnostic { code: error.code, ..Diagnostic::error(error.summary.clone(), detail).at(call.span()) };
            } else if self.template_depth == 0 {
                blame_call(error, call);
            }
        }
        if self.failures > failures { Value::dynamic() } else { value }
    }

    fn eval_isolated(&mut self, parsed: &Expr, template: &Template) -> Value {
        let outer_locals = std::mem::take(&mut self.locals);
        let outer_variables = self.template_variables.replace(template.variables.clone());
        let was_concealing = self.concealing;
        self.concealing |= template.has_secret_variables;
        self.template_depth += 1;
        let value = self.eval(parsed);
        self.template_depth -= 1;
        (self.locals, self.template_variables, self.concealing) = (outer_locals, outer_variables, was_concealing);
        value
    }
}

/// Parses the template and checks that every name in it is given, even those in a branch not taken.
fn parse(template: &Template, environment: &Environment) -> Result<Expr, Diagnostics> {
    let parsed =
        environment.caches.templates.get_or_try_insert(&[&template.name, "\0", &template.text].concat(), || {
            parse_template(&SourceFile::new(template.name.as_str(), template.text.as_str()))
        })?;
    let mut missing = None;
    parsed.visit_traversals(&mut |traversal| {
        if template.variables.get(&traversal.root).is_none() {
            missing = missing.or(Some(traversal));
        }
    });
    let Some(traversal) = missing else { return Ok(parsed) };
    let given = template.variables.fields().filter(|_| !template.has_secret_variables).unwrap_or_default();
    let near = suggestion(&traversal.root, given.iter().map(|(name, _)| name));
    let detail = format!("The template refers to {:?}, which is not among the variables given.{near}", traversal.root);
    Err(Diagnostic::error("Missing template variable", detail)
        .with_code(Code::MissingTemplateVariable)
        .at(&traversal.prefix_span(0))
        .into())
}

/// Moves an error from inside a template to the call that rendered it, keeping the inner place as a note.
fn blame_call(error: &mut Diagnostic, call: &Expr) {
    let blamed = match call.kind() {
        ExprKind::Call(parts) if error.code == Some(Code::MissingTemplateVariable) => parts.args.get(1).unwrap_or(call),
        _ => call,
    };
    if let Some(inner) = error.span.replace(blamed.span().clone()) {
        error.detail = format!("{inner}: {}", error.detail);
        error.related.push((inner, "in this template".to_owned()));
    }
}
