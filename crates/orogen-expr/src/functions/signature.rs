//! The functions as `metadata functions -json` lists them.

use std::collections::BTreeMap;

use orogen_value::Type;
use serde::Serialize;

use super::{Function, Param, core_functions, tfvars};

/// Serializes as one entry of `function_signatures`.
#[derive(Clone, Debug, Serialize)]
pub struct Signature {
    pub description: &'static str,
    pub return_type: Type,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<ParameterSignature>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variadic_parameter: Option<ParameterSignature>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ParameterSignature {
    pub name: &'static str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_nullable: bool,
    #[serde(rename = "type")]
    pub ty: Type,
}

/// Every built-in function, under its plain name and under its `core::` name.
pub fn signatures() -> BTreeMap<String, Signature> {
    let names = |function: &Function| [function.name.to_owned(), format!("core::{}", function.name)];
    core_functions().flat_map(|function| names(function).map(|name| (name, signature(function)))).collect()
}

/// The functions of the built-in provider, under their names within it.
pub fn provider_signatures() -> BTreeMap<&'static str, Signature> {
    let name = |function: &Function| function.name.trim_start_matches("provider::terraform::");
    tfvars::FUNCTIONS.iter().map(|function| (name(function), signature(function))).collect()
}

fn signature(function: &Function) -> Signature {
    let parameter = |param: &Param| ParameterSignature {
        name: param.name,
        is_nullable: param.allow_null,
        ty: param.shape.ty().clone(),
    };
    Signature {
        description: function.description,
        return_type: function.returns.ty().clone(),
        parameters: function.params.iter().map(parameter).collect(),
        variadic_parameter: function.variadic.as_ref().map(parameter),
    }
}
