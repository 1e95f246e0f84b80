//! `variable`, `locals`, `output` and `check` blocks, and conditions.

use std::sync::LazyLock;

use orogen_addr::Mode;
use orogen_expr::{TypeConstraint, evaluate_constant};
use orogen_syntax::{Block, BodySchema, Content, Expr, SourceFile, Span, parse_expression};
use orogen_value::{Str, Value};

use super::Decoder;
use super::call::is_reserved_argument;
use crate::check::warn_of_dropped_attributes;
use crate::model::describe_mismatch;
use crate::{Check, Condition, Local, Output, Resource, Variable};

static VARIABLE: LazyLock<BodySchema> = LazyLock::new(|| {
    BodySchema::new()
        .optionals(&["type", "default", "description", "nullable", "sensitive", "ephemeral", "deprecated", "const"])
        .block("validation", &[])
});

static OUTPUT: LazyLock<BodySchema> = LazyLock::new(|| {
    BodySchema::new()
        .required("value")
        .optionals(&["type", "description", "sensitive", "ephemeral", "deprecated", "depends_on"])
        .block("precondition", &[])
});

static CONDITION: LazyLock<BodySchema> =
    LazyLock::new(|| BodySchema::new().required("condition").required("error_message"));

impl Decoder {
    pub(super) fn variable(&mut self, block: &Block, overridden_at: Option<&Span>) -> Variable {
        let name = self.label(block, 0);
        if is_reserved_argument(&name) {
            let detail =
                format!("{name:?} has a meaning of its own in a module block, so no variable can be named so.");
            self.error(&block.labels[0].1, "Invalid variable name", detail);
        }
        let content = self.content(&block.body, &VARIABLE);
        let mut variable = Variable {
            name,
            header: block.header.clone(),
            constraint: content.expr("type").and_then(|expr| self.type_constraint(expr)),
            default: None,
            description: self.string_argument(&content, "description"),
            nullable: self.bool_argument(&content, "nullable").unwrap_or(true),
            sensitive: self.bool_argument(&content, "sensitive").unwrap_or(false),
            ephemeral: self.bool_argument(&content, "ephemeral").unwrap_or(false),
            deprecated: self.deprecation(&content, &block.header),
            constant: self.bool_argument(&content, "const"),
            validations: self.conditions(&content, "validation"),
        };
        if let Some(expr) = content.expr("default") {
            variable.default = self.default_value(&variable, expr, overridden_at.unwrap_or(expr.span()));
            if let Some(constraint) = &variable.constraint {
                warn_of_dropped_attributes(expr, &constraint.ty, &mut self.diagnostics);
            }
        }
        for call in content.expr("type").map(Expr::function_calls).unwrap_or_default() {
            if let ("optional", [ty, default]) = (call.name.as_str(), &call.args[..])
                && let Ok(constraint) = orogen_expr::TypeConstraint::parse(ty)
            {
                warn_of_dropped_attributes(default, &constraint.ty, &mut self.diagnostics);
            }
        }
        if variable.constant == Some(true) && variable.is_secret() {
            let detail = "A const variable may end up in a module's source, so it cannot be sensitive or ephemeral.";
            self.error(&block.header, "Invalid const variable", detail);
        }
        for validation in &variable.validations {
            let references = validation.condition.traversals();
            let tests_it = references.iter().any(|found| found.root == "var" && found.attr(0) == Some(&variable.name));
            if !tests_it && !references.is_empty() {
                let detail = format!("The condition must refer to var.{}, the value it tests.", variable.name);
                self.error(validation.condition.span(), "Invalid validation condition", detail);
            }
        }
        variable
    }

    fn default_value(&mut self, variable: &Variable, expr: &Expr, blame: &Span) -> Option<Value> {
        let value = self.diagnostics.collect(evaluate_constant(expr))?;
        let problem = match variable.constraint.as_ref().map_or(Ok(value.clone()), |ty| ty.convert(&value)) {
            Ok(value) if value.is_null() && !variable.nullable => {
                "is null, but the variable is not nullable".to_owned()
            }
            Ok(value) => return Some(value),
            Err(error) => format!("does not fit its type: {}", describe_mismatch(&error)),
        };
        self.error(blame, "Invalid default value", format!("The default of var.{} {problem}.", variable.name));
        None
    }

    fn type_constraint(&mut self, expr: &Expr) -> Option<TypeConstraint> {
        if expr.is_native_string() {
            let detail = "A type is written without quotes, as in string or list(string).";
            self.error(expr.span(), "Invalid quoted type", detail);
            return None;
        }
        let parsed = match expr.as_keyword().as_deref() {
            // These two may stand alone, as they did before collections had element types.
            Some(kind @ ("list" | "map")) => parse_expression(&SourceFile::new("<type>", format!("{kind}(any)")))
                .and_then(|expr| TypeConstraint::parse(&expr)),
            _ => TypeConstraint::parse(expr),
        };
        self.diagnostics.collect(parsed)
    }

    fn deprecation(&mut self, content: &Content, blame: &Span) -> Option<Str> {
        let message = self.string_argument(content, "deprecated")?;
        if message.trim().is_empty() && self.dialect == orogen_addr::Dialect::OpenTofu {
            self.error(blame, "Empty deprecation message", "Say what callers should use instead.");
        }
        Some(message)
    }

    pub(super) fn locals(&mut self, block: &Block) -> Vec<Local> {
        let attributes = self.diagnostics.absorb(block.body.just_attributes()).into_iter();
        attributes
            .map(|attribute| {
                self.check_identifier(&attribute.name, &attribute.name_span, "local value");
                Local { name: attribute.name, expr: attribute.expr, span: attribute.span }
            })
            .collect()
    }

    pub(super) fn output(&mut self, block: &Block) -> Option<Output> {
        let content = self.content(&block.body, &OUTPUT);
        Some(Output {
            name: self.label(block, 0),
            header: block.header.clone(),
            constraint: content.expr("type").and_then(|expr| self.type_constraint(expr)),
            description: self.string_argument(&content, "description"),
            sensitive: self.bool_argument(&content, "sensitive").unwrap_or(false),
            ephemeral: self.bool_argument(&content, "ephemeral").unwrap_or(false),
            deprecated: content.expr("deprecated").and_then(|expr| self.deprecation(&content, expr.span())),
            depends_on: self.depends_on(&content),
            preconditions: self.conditions(&content, "precondition"),
            expr: content.expr("value")?.clone(),
        })
    }

    /// The check, and its scoped data source.
    pub(super) fn check(&mut self, block: &Block) -> (Check, Option<Resource>) {
        let name = self.label(block, 0);
        let content =
            self.content(&block.body, &BodySchema::new().block("data", &["type", "name"]).block("assert", &[]));
        if content.blocks_of("assert").next().is_none() {
            self.error(&block.header, "Check without assertions", "A check block needs at least one assert block.");
        }
        let data = (self.single(&content, "data"))
            .map(|data| Resource { check: Some(name.clone()), ..self.resource(data, Mode::Data) });
        if let Some(expr) = data.as_ref().and_then(|data| data.repetition.expr()) {
            let detail = "A data source in a check block has one instance. It cannot use count, for_each or enabled.";
            self.error(expr.span(), "Repetition in a check block", detail);
        }
        let asserts = self.conditions(&content, "assert");
        (Check { name, header: block.header.clone(), data: data.as_ref().map(|data| data.addr.clone()), asserts }, data)
    }

    pub(super) fn conditions(&mut self, content: &Content, kind: &str) -> Vec<Condition> {
        content.blocks_of(kind).filter_map(|block| self.condition(block)).collect()
    }

    fn condition(&mut self, block: &Block) -> Option<Condition> {
        let content = self.content(&block.body, &CONDITION);
        let condition = content.expr("condition")?.clone();
        if condition.traversals().is_empty() {
            let detail = "This condition refers to nothing, so its result can never change.";
            self.error(condition.span(), format!("Invalid {} condition", block.kind), detail);
        }
        Some(Condition {
            condition,
            error_message: content.expr("error_message")?.clone(),
            header: block.header.clone(),
        })
    }
}
