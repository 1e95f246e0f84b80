//! Preconditions, postconditions, validations and assertions.

use orogen_addr::Dialect;
use orogen_config::{Condition, Variable};
use orogen_state::CheckStatus;
use orogen_syntax::{Diagnostic, Diagnostics, Expr, ExprKind, Severity, Span};
use orogen_value::{Type, Value, convert};

use super::{BlockScope, Evaluation, Phase};
use crate::program::{Kind, NodeId};
use crate::walk::Outcome;

/// What a precondition or postcondition that does not hold leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    Error,
    Warn,
    /// Conditions are not checked at all, as in a destroy.
    Skip,
}

enum Verdict {
    Holds,
    Unknown,
    /// With the author's message.
    Fails(String),
}

impl<'r> Evaluation<'r> {
    /// Checks conditions of the object whose address `object` gives, and records their results.
    pub fn conditions(
        &self,
        node: NodeId,
        object: &dyn Fn() -> String,
        conditions: &[Condition],
        scope: &BlockScope<'_, 'r>,
        summary: &str,
    ) -> Outcome {
        let is_check = matches!(self.program.node(node).kind, Kind::Check(_));
        let severity = match self.on_failure {
            OnFailure::Skip => return Ok(()),
            _ if is_check => Severity::Warning,
            OnFailure::Error => Severity::Error,
            OnFailure::Warn => Severity::Warning,
        };
        let mut diagnostics = Diagnostics::new();
        for condition in conditions {
            let span = condition.condition.span();
            match self.judge(node, object, condition, scope, &mut diagnostics) {
                // The peers leave these to the plan, where the message can be worked out.
                Verdict::Fails(_) if self.phase == Phase::Validate => {}
                Verdict::Fails(message) => {
                    let failure = Diagnostic::new(severity, summary, message).at(span).about(object());
                    diagnostics.push(with_values(failure, &condition.condition, scope));
                }
                Verdict::Unknown if self.phase == Phase::Plan && is_check => {
                    let detail =
                        "The condition depends on values that are known only after apply, so it is checked then.";
                    diagnostics.push(Diagnostic::warning("Check block assertion known after apply", detail).at(span));
                }
                _ => {}
            }
        }
        self.run.report(diagnostics)
    }

    /// A failure points at the value that was given, and mentions the rule.
    pub(super) fn validate_variable(
        &self,
        scope: &BlockScope<'_, 'r>,
        node: NodeId,
        variable: &Variable,
        given_at: Option<&Span>,
    ) -> Outcome {
        let mut diagnostics = Diagnostics::new();
        for rule in &variable.validations {
            let object = || self.program.name_in(node, &scope.frame.addr);
            let Verdict::Fails(message) = self.judge(node, &object, rule, scope, &mut diagnostics) else { continue };
            // OpenTofu blames a root variable's declaration, and Terraform the file that sets it.
            let blames_value = scope.frame.parent.is_some() || self.program.config.dialect == Dialect::Terraform;
            let failure = Diagnostic::error("Invalid value for variable", message)
                .at(&variable.header)
                .related(rule.condition.span(), "the rule that it breaks");
            let failure = match given_at {
                Some(span) if blames_value => Diagnostic { hide_source: variable.is_secret(), ..failure.at(span) },
                Some(span) if !variable.is_secret() => failure.related(span, "set here"),
                _ => failure,
            };
            diagnostics.push(with_values(failure, &rule.condition, scope));
        }
        self.run.report(diagnostics)
    }

    fn judge(
        &self,
        node: NodeId,
        object: &dyn Fn() -> String,
        condition: &Condition,
        scope: &BlockScope<'_, 'r>,
        diagnostics: &mut Diagnostics,
    ) -> Verdict {
        let holds = typed(&condition.condition, &Type::Bool, "Invalid condition result", scope);
        // The message is evaluated even when unused, so that a mistake in it shows before it is needed.
        let message = typed(&condition.error_message, &Type::String, "Invalid error message", scope);
        let is_secret = message.as_ref().is_ok_and(|message| !message.marks().is_empty());
        let (status, verdict) = match (diagnostics.collect(holds), diagnostics.collect(message)) {
            (Some(holds), Some(message)) => match holds.as_bool() {
                Some(true) => (CheckStatus::Pass, Verdict::Holds),
                Some(false) => (CheckStatus::Fail, Verdict::Fails(shown_message(&message))),
                None => (CheckStatus::Unknown, Verdict::Unknown),
            },
            _ => (CheckStatus::Error, Verdict::Unknown),
        };
        if self.phase != Phase::Validate {
            let failure = match &verdict {
                Verdict::Fails(_) if is_secret => {
                    let detail = "The message uses a sensitive or ephemeral value, so it is neither shown nor stored.";
                    diagnostics.push(
                        Diagnostic::warning("Error message is hidden", detail).at(condition.error_message.span()),
                    );
                    None
                }
                Verdict::Fails(message) => Some(message.clone()),
                _ => None,
            };
            self.checks.borrow_mut().record(node, object(), status, failure);
        }
        verdict
    }
}

fn typed(expr: &Expr, ty: &Type, summary: &str, scope: &BlockScope<'_, '_>) -> Result<Value, Diagnostics> {
    let value = scope.evaluate(expr)?;
    let invalid =
        |found: &str| Diagnostic::error(summary, format!("A {ty} is required, and this is {found}.")).at(expr.span());
    match convert(&value, ty) {
        Ok(value) if value.is_null() && *ty == Type::Bool => Err(invalid("null").into()),
        Ok(value) => Ok(value),
        Err(_) => Err(invalid(&format!("a {}", value.ty())).into()),
    }
}

fn shown_message(message: &Value) -> String {
    match message.as_str() {
        _ if !message.marks().is_empty() => {
            "The condition does not hold. Its message is hidden, as it uses a secret value.".into()
        }
        Some(text) => text.trim().to_owned(),
        None => "The condition does not hold. Its message is null, or is not known yet.".into(),
    }
}

fn with_values(mut diagnostic: Diagnostic, condition: &Expr, scope: &BlockScope<'_, '_>) -> Diagnostic {
    for traversal in condition.traversals() {
        let (name, span) = (traversal.to_string(), traversal.span.clone());
        if !diagnostic.values.iter().any(|(shown, _)| *shown == name)
            && let Ok(value) = orogen_expr::evaluate(&Expr::new(ExprKind::Traversal(traversal), span), scope)
        {
            diagnostic = diagnostic.with_value(name, format!("is {}", orogen_value::describe(&value)));
        }
    }
    diagnostic
}
