//! Reads a block's arguments, and the environment variables that stand in for them.

use std::collections::BTreeMap;
use std::str::FromStr;

use orogen_addr::Dialect;
use orogen_host::Env;
use orogen_value::Value;

use crate::error::{BackendError, invalid};

/// The known arguments of a block, already converted to its schema, and the environment in which they are read.
/// Null and empty count as absent.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub value: &'a Value,
    pub env: &'a Env,
    pub dialect: Dialect,
}

impl<'a> Arguments<'a> {
    pub fn new(value: &'a Value, env: &'a Env) -> Self {
        Self { value, env, dialect: Dialect::default() }
    }

    pub fn text(self, name: &str) -> Option<String> {
        self.get(name)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    /// For an argument whose empty text has a meaning.
    pub(crate) fn text_even_if_empty(self, name: &str) -> Option<&'a str> {
        self.get(name)?.as_str()
    }

    pub fn required(self, name: &str) -> Result<String, BackendError> {
        self.text(name).ok_or_else(|| invalid(format!("{name} is required")))
    }

    pub fn flag(self, name: &str) -> Option<bool> {
        self.get(name)?.as_bool()
    }

    pub fn number<T: TryFrom<i64>>(self, name: &str) -> Result<Option<T>, BackendError> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let number = value.as_i64().and_then(|whole| T::try_from(whole).ok());
        number.map(Some).ok_or_else(|| not_a_number(name))
    }

    /// A list or set of strings.
    pub fn texts(self, name: &str) -> Vec<String> {
        let items = self.get(name).and_then(Value::items).unwrap_or_default();
        items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// A map or object of strings.
    pub(crate) fn pairs(self, name: &str) -> BTreeMap<String, String> {
        let fields = self.get(name).and_then(Value::fields).unwrap_or_default();
        fields.iter().filter_map(|(key, value)| Some((key.to_string(), value.as_str()?.to_owned()))).collect()
    }

    /// An object or a single nested block.
    pub(crate) fn nested(self, name: &str) -> Option<Arguments<'a>> {
        self.get(name).map(|value| Self { value, ..self })
    }

    /// A list of objects or of nested blocks.
    pub(crate) fn each(self, name: &str) -> Vec<Arguments<'a>> {
        let items = self.get(name).and_then(Value::items).unwrap_or_default();
        items.iter().map(|value| Self { value, ..self }).collect()
    }

    /// The argument, or else the first of the environment variables that is set.
    pub(crate) fn text_or(self, name: &str, variables: &[&str]) -> Option<String> {
        self.text(name).or_else(|| self.variable(variables))
    }

    /// The argument, or else the environment variable.
    pub(crate) fn flag_or(self, name: &str, variable: &str) -> Result<Option<bool>, BackendError> {
        match self.flag(name) {
            Some(flag) => Ok(Some(flag)),
            None => self.variable_flag(variable),
        }
    }

    /// The argument, or else the environment variable.
    pub(crate) fn number_or<T>(self, name: &str, variable: &str) -> Result<Option<T>, BackendError>
    where
        T: TryFrom<i64> + FromStr,
    {
        match (self.number(name)?, self.env.var(variable)) {
            (None, Some(text)) => text.parse().map(Some).map_err(|_| not_a_number(variable)),
            (number, _) => Ok(number),
        }
    }

    /// The first of the environment variables that is set.
    pub(crate) fn variable(self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.env.var(name)).map(str::to_owned)
    }

    pub(crate) fn variable_flag(self, name: &str) -> Result<Option<bool>, BackendError> {
        let Some(text) = self.env.var(name) else { return Ok(None) };
        match text.to_ascii_lowercase().as_str() {
            "1" | "t" | "true" => Ok(Some(true)),
            "0" | "f" | "false" => Ok(Some(false)),
            _ => Err(invalid(format!("{name} must be true or false"))),
        }
    }

    fn get(self, name: &str) -> Option<&'a Value> {
        self.value.get(name).filter(|value| !value.is_null())
    }
}

fn not_a_number(name: &str) -> BackendError {
    invalid(format!("{name} is not a whole number in range"))
}
