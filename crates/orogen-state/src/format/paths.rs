//! The notation of `sensitive_attributes`.

use orogen_value::{Path, PathStep};
use serde::Deserialize;
use serde_json::Value;

use super::Json;
use crate::Result;

#[derive(Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
enum Step {
    GetAttr(String),
    Index { value: Value },
}

/// A path into a set names its element by value. It is cut there, which marks the whole set.
pub fn read(json: &str) -> serde_json::Result<Vec<Path>> {
    let convert = |step| match step {
        Step::GetAttr(name) => Some(PathStep::Attr(name.into())),
        Step::Index { value: Value::String(key) } => Some(PathStep::Key(key.into())),
        Step::Index { value } => value.as_u64()?.try_into().ok().map(PathStep::Index),
    };
    let paths: Vec<Vec<Step>> = serde_json::from_str(json)?;
    Ok(paths.into_iter().map(|path| path.into_iter().map_while(convert).collect()).collect())
}

pub fn write(json: &mut Json, paths: &[Path]) -> Result<()> {
    json.raw("[");
    for path in paths {
        json.raw("[");
        for step in path {
            match step {
                PathStep::Attr(name) => {
                    json.raw(r#"{"type":"get_attr""#);
                    json.key("value").value(name)?;
                }
                PathStep::Key(key) => write_index(json, key, "string")?,
                PathStep::Index(index) => write_index(json, index, "number")?,
            }
            json.close(b'}');
        }
        json.close(b']');
    }
    json.close(b']');
    Ok(())
}

fn write_index(json: &mut Json, key: &impl serde::Serialize, type_name: &str) -> Result<()> {
    json.raw(r#"{"type":"index","value":{"#);
    json.key("value").value(key)?;
    json.key("type").value(type_name)?;
    json.close(b'}');
    Ok(())
}
