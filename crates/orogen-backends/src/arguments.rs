use std::collections::BTreeMap;

use orogen_value::Value;

/// The known arguments of a block, already converted to its schema. Null and empty count as absent.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(pub &'a Value);

impl<'a> Arguments<'a> {
    pub fn text(self, name: &str) -> Option<String> {
        self.get(name)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    /// The argument, or else the first of the environment variables that is set.
    pub fn text_or(self, name: &str, variables: &[&str]) -> Option<String> {
        self.text(name).or_else(|| environment(variables))
    }

    pub fn required(self, name: &str) -> Result<String, String> {
        self.text(name).ok_or_else(|| format!("{name} is required"))
    }

    pub fn flag(self, name: &str) -> Option<bool> {
        self.get(name)?.as_bool()
    }

    pub fn number<T: TryFrom<i64>>(self, name: &str) -> Result<Option<T>, String> {
        let whole = |value: &Value| T::try_from(value.as_i64()?).ok();
        self.get(name)
            .map(|value| whole(value).ok_or_else(|| format!("{name} is not a whole number in range")))
            .transpose()
    }

    /// A list or set of strings.
    pub fn texts(self, name: &str) -> Vec<String> {
        let items = self.get(name).and_then(Value::items).unwrap_or_default();
        items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// A map or object of strings.
    pub fn pairs(self, name: &str) -> BTreeMap<String, String> {
        let fields = self.get(name).and_then(Value::fields).unwrap_or_default();
        fields.iter().filter_map(|(key, value)| Some((key.to_string(), value.as_str()?.to_owned()))).collect()
    }

    /// An object or a single nested block.
    pub fn nested(self, name: &str) -> Option<Arguments<'a>> {
        self.get(name).map(Arguments)
    }

    fn get(self, name: &str) -> Option<&'a Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }
}

/// The first of the environment variables that is set and not empty.
pub(crate) fn environment(variables: &[&str]) -> Option<String> {
    variables.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}
