//! Finds what a reference names, or says why it names nothing.

use orogen_addr::{Mode, Reference, Subject};
use orogen_config::{ModuleId, Repetition};
use orogen_syntax::{Diagnostic, suggestion};

use super::{NodeId, Program};

/// Which of `count`, `each`, `self` and `caller` an expression may use.
#[derive(Debug, Clone, Copy, Default)]
pub struct Context {
    pub count: bool,
    pub each: bool,
    pub self_object: bool,
    pub caller: bool,
}

impl Context {
    pub fn of(repetition: &Repetition) -> Self {
        let (count, each) = (matches!(repetition, Repetition::Count(_)), matches!(repetition, Repetition::ForEach(_)));
        Self { count, each, ..Self::default() }
    }

    pub fn with_self(self) -> Self {
        Self { self_object: true, ..self }
    }
}

impl Program<'_> {
    /// The node that holds what `reference` names; `None` for `path`, `count` and the like.
    pub fn resolve(
        &self,
        module: ModuleId,
        reference: &Reference,
        context: Context,
    ) -> Result<Option<NodeId>, Diagnostic> {
        let names = &self.modules[module];
        let declared = &*self.config.modules[module].module;
        let error = |summary: &str, detail: String| Err(Diagnostic::error(summary, detail).at(&reference.span));
        let undeclared = |kind: &str, name: &str, suggest: &dyn Fn() -> String| {
            let hint = self.suggestions.among(names.nodes.len(), suggest);
            error(
                &format!("Reference to undeclared {kind}"),
                format!("This module declares no {kind} named {name:?}.{hint}"),
            )
        };
        let attribute = |object: &str, name: &str, known: &[&str]| {
            if known.contains(&name) {
                return Ok(None);
            }
            let detail = format!("{object} has no attribute {name:?}. It has: {}.", known.join(", "));
            error(&format!("Invalid {object:?} attribute"), detail)
        };
        match &reference.subject {
            Subject::Variable(name) => match names.variables.get(name.as_str()) {
                Some(&node) => Ok(Some(node)),
                None => undeclared("input variable", name, &|| suggestion(name, declared.variables.keys())),
            },
            Subject::Local(name) => match names.locals.get(name.as_str()) {
                Some(&node) => Ok(Some(node)),
                None => undeclared("local value", name, &|| suggestion(name, declared.locals.keys())),
            },
            Subject::Resource(resource, _) => match names.resources.get(resource) {
                Some(&node) => Ok(Some(node)),
                None => {
                    let name = resource.to_string();
                    let other_mode = [Mode::Managed, Mode::Data, Mode::Ephemeral]
                        .map(|mode| orogen_addr::Resource { mode, ..resource.clone() })
                        .into_iter()
                        .find(|other| names.resources.contains_key(other));
                    let hint = || match &other_mode {
                        Some(other) => format!(" Did you mean {other}?"),
                        None => {
                            suggestion(&name, &declared.resources.keys().map(|r| r.to_string()).collect::<Vec<_>>())
                        }
                    };
                    undeclared("resource", &name, &hint)
                }
            },
            Subject::Module { call, output, .. } => match names.calls.get(call.as_str()) {
                // An output that does not exist is the evaluator's to report, since `try` may catch it.
                Some(call) => {
                    Ok(Some(*output.as_ref().and_then(|name| call.exports.get(name.as_str())).unwrap_or(&call.close)))
                }
                None => undeclared("module", call, &|| suggestion(call, declared.module_calls.keys())),
            },
            Subject::Count(_) if !context.count => error(
                "Reference to \"count\" in non-counted context",
                "count.index exists only inside a block that sets count, and not in count itself.".into(),
            ),
            Subject::Each(_) if !context.each => error(
                "Reference to \"each\" in context without for_each",
                "each.key and each.value exist only inside a block that sets for_each, and not in for_each itself."
                    .into(),
            ),
            Subject::SelfObject if !context.self_object => error(
                "Invalid \"self\" reference",
                "self exists only in a resource's provisioners, connection and postconditions.".into(),
            ),
            Subject::Caller if !context.caller => {
                error("Invalid \"caller\" reference", "caller exists only in the config block of an action.".into())
            }
            Subject::SelfObject | Subject::Caller => Ok(None),
            Subject::Count(name) => attribute("count", name, &["index"]),
            Subject::Each(name) => attribute("each", name, &["key", "value"]),
            Subject::Path(name) => attribute("path", name, &["module", "root", "cwd"]),
            Subject::Terraform(name) => attribute("terraform", name, &["workspace", "applying"]),
        }
    }
}
