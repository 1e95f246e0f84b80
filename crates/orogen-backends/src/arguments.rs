use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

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

    /// The argument, or else the environment variable.
    pub fn flag_or(self, name: &str, variable: &str) -> Result<Option<bool>, String> {
        self.flag(name).map_or_else(|| environment_flag(variable), |flag| Ok(Some(flag)))
    }

    /// The argument, or else the environment variable.
    pub fn number_or<T: TryFrom<i64> + FromStr>(self, name: &str, variable: &str) -> Result<Option<T>, String> {
        let parse = |text: String| text.parse().map_err(|_| format!("{variable} is not a whole number in range"));
        self.number(name)?.map(Ok).or_else(|| environment(&[variable]).map(parse)).transpose()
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

    /// A list of objects or of nested blocks.
    pub fn each(self, name: &str) -> Vec<Arguments<'a>> {
        self.get(name).and_then(Value::items).unwrap_or_default().iter().map(Arguments).collect()
    }

    fn get(self, name: &str) -> Option<&'a Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }
}

/// The first of the environment variables that is set and not empty.
pub(crate) fn environment(variables: &[&str]) -> Option<String> {
    variables.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

pub(crate) fn environment_flag(variable: &str) -> Result<Option<bool>, String> {
    let parse = |text: String| match text.to_ascii_lowercase().as_str() {
        "1" | "t" | "true" => Ok(true),
        "0" | "f" | "false" => Ok(false),
        _ => Err(format!("{variable} must be true or false")),
    };
    environment(&[variable]).map(parse).transpose()
}

pub(crate) fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix("~/").zip(std::env::home_dir()).map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}

/// The text of a file that an argument names.
pub(crate) fn read_file(path: &str) -> Result<String, String> {
    let bytes = std::fs::read(expand_home(path)).map_err(|error| format!("{path} cannot be read ({error})"))?;
    orogen_syntax::decode_text(&bytes).map_err(|error| format!("{path} cannot be read ({error})"))
}
