//! The functions that providers offer.
//!
//! A call blocks the walk. It comes from deep inside the evaluation of an expression, which is plain recursion and
//! cannot be suspended. Calls that are already on workers go on meanwhile.

use std::sync::Arc;

use orogen_config::ModuleId;
use orogen_expr::{ExternalError, ExternalFunction, ExternalParam};
use orogen_provider::Parameter;
use orogen_provider::pool::Process;
use orogen_syntax::{Diagnostic, Span, suggestion};
use orogen_value::{Type, Value};

use super::Evaluation;

struct ProviderFunction {
    name: String,
    process: Arc<Process>,
    params: Vec<ExternalParam>,
    variadic: Option<ExternalParam>,
    return_type: Type,
}

impl Evaluation<'_> {
    /// `None` leaves the call to the evaluator, which has the built-in provider's functions.
    pub(super) fn provider_function(
        &self,
        module: ModuleId,
        provider: &str,
        name: &str,
        span: &Span,
    ) -> Result<Option<Arc<dyn ExternalFunction>>, Diagnostic> {
        let required = &self.program.config.modules[module].module.required_providers;
        // Functions are the same for every configuration of a provider, so an alias makes no difference.
        let provider = provider.split_once('.').map_or(provider, |(name, _)| name);
        let source = match required.get(provider) {
            Some(entry) if !entry.source.is_builtin() => &entry.source,
            None if provider != "terraform" => {
                let hint = suggestion(provider, required.keys());
                let detail =
                    format!("To use its functions, declare {provider:?} in this module's required_providers.{hint}");
                return Err(Diagnostic::error("Unknown function provider", detail).at(span));
            }
            _ => return Ok(None),
        };
        let providers = self.run.engine.providers;
        let schemas = providers
            .schemas(source)
            .map_err(|errors| Diagnostic::error("Provider function unavailable", errors.to_string()).at(span))?;
        let function = schemas.function(name).ok_or_else(|| {
            let hint = suggestion(name, &schemas.function_names());
            let detail = format!("The provider {} has no function {name:?}.{hint}", source.for_display());
            Diagnostic::error("Function not found in provider", detail).at(span)
        })?;
        let param = |param: &Parameter| ExternalParam {
            name: param.name.clone(),
            ty: param.ty.clone(),
            allow_null: param.allow_null,
            allow_unknown: param.allow_unknown,
        };
        Ok(Some(Arc::new(ProviderFunction {
            name: name.to_owned(),
            process: providers.any(source),
            params: function.params.iter().map(param).collect(),
            variadic: function.variadic.as_ref().map(param),
            return_type: function.return_type.clone(),
        })))
    }
}

impl ExternalFunction for ProviderFunction {
    fn params(&self) -> &[ExternalParam] {
        &self.params
    }

    fn variadic(&self) -> Option<&ExternalParam> {
        self.variadic.as_ref()
    }

    fn return_type(&self) -> &Type {
        &self.return_type
    }

    fn call(&self, args: &[Value]) -> Result<Value, ExternalError> {
        let provider =
            self.process.open().map_err(|errors| ExternalError { message: errors.to_string(), argument: None })?;
        provider
            .call_function(&self.name, args)
            .map_err(|error| ExternalError { message: error.message, argument: error.argument })
    }
}
