//! Says how one step's result differs from the recorded one.

use std::collections::BTreeSet;

use serde_json::Value;
use similar::TextDiff;

use super::json;
use super::play::tail;

const COMPARED_KEYS: [&str; 7] = ["step", "exit", "plan", "operations", "state", "text", "stdout"];
const MOST_DIFFERENCES: usize = 6;
const MOST_DIFF_LINES: usize = 40;

pub fn differences(want: &Value, got: &Value) -> Vec<String> {
    let mut found = Vec::new();
    if want["exit"] != got["exit"]
        && let Some(said) = want["said"].as_str().or(got["said"].as_str())
    {
        return vec![format!("exit: want {}, got {}\n{}", want["exit"], got["exit"], tail(said))];
    }
    // Diagnostics are worded freely: an error must point where one of the peer's does,
    // and every place that the peer warns about must get a warning.
    let has_errors = |result: &Value| result["errors"].get(0).is_some();
    let located = places(want, "errors");
    if has_errors(want) && !has_errors(got) || !located.is_empty() && located.is_disjoint(&places(got, "errors")) {
        found.push(format!("errors: want one at {}, got {}", want["errors"], got["errors"]));
    }
    let unwarned = &places(want, "warnings") - &places(got, "warnings");
    if !unwarned.is_empty() {
        found.push(format!("warnings: none at {unwarned:?}"));
    }
    for key in COMPARED_KEYS {
        if let (Some(mut wanted), Some(mut seen)) = (json::lines(&want[key]), json::lines(&got[key])) {
            if key == "operations" {
                // The peer may report only one of two overlapping deletes at one address.
                wanted.dedup();
                seen.dedup();
            }
            if wanted != seen {
                found.push(format!("{key}:\n{}", line_diff(&wanted, &seen)));
            }
        } else {
            let limit = found.len() + MOST_DIFFERENCES;
            walk(key, want.get(key), got.get(key), &mut found);
            found.truncate(limit);
        }
    }
    found
}

fn places<'a>(result: &'a Value, kind: &str) -> BTreeSet<&'a str> {
    let all = json::lines(&result[kind]).unwrap_or_default();
    all.into_iter().map(|place| place.trim_start_matches("<work>/")).filter(|place| *place != "-").collect()
}

fn line_diff(want: &[&str], got: &[&str]) -> String {
    let (want, got) = (want.join("\n") + "\n", got.join("\n") + "\n");
    let diff = TextDiff::from_lines(&want, &got).unified_diff().context_radius(2).header("want", "got").to_string();
    diff.lines().take(MOST_DIFF_LINES).collect::<Vec<_>>().join("\n")
}

fn walk(path: &str, want: Option<&Value>, got: Option<&Value>, found: &mut Vec<String>) {
    match (want, got) {
        _ if want == got => {}
        (Some(Value::Object(want)), Some(Value::Object(got))) => {
            for key in want.keys().chain(got.keys()).collect::<BTreeSet<_>>() {
                walk(&format!("{path}.{key}"), want.get(key), got.get(key), found);
            }
        }
        (Some(Value::Array(want)), Some(Value::Array(got))) if want.len() == got.len() => {
            for (index, (want, got)) in want.iter().zip(got).enumerate() {
                let label = label(want).unwrap_or_else(|| index.to_string());
                walk(&format!("{path}[{label}]"), Some(want), Some(got), found);
            }
        }
        (Some(Value::Array(want)), Some(Value::Array(got))) if labels(want) != labels(got) => {
            let (want, got) = (labels(want), labels(got));
            found.push(format!("{path}: lacks {:?}, and also has {:?}", &want - &got, &got - &want));
        }
        _ => {
            let show = |value: Option<&Value>| value.map_or_else(|| "<absent>".into(), json::spaced);
            found.push(format!("{path}: want {:.400}, got {:.400}", show(want), show(got)));
        }
    }
}

/// What a change, a stored resource or one of its instances is called.
fn label(item: &Value) -> Option<String> {
    let parts = ["module", "type", "name"].map(|key| item[key].as_str());
    match (item["address"].as_str(), item.get("index_key")) {
        (Some(address), _) => Some(address.to_owned()),
        (None, Some(key)) => Some(key.to_string()),
        (None, None) => item.get("name").map(|_| parts.into_iter().flatten().collect::<Vec<_>>().join(".")),
    }
}

fn labels(items: &[Value]) -> BTreeSet<String> {
    items.iter().filter_map(label).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differ(want: &str, got: &str) -> bool {
        !differences(&json::parse(want).unwrap(), &json::parse(got).unwrap()).is_empty()
    }

    #[test]
    fn numbers_compare_by_value_at_any_size() {
        assert!(differ(r#"{"stdout": 18446744073709551617}"#, r#"{"stdout": 18446744073709551616}"#));
        assert!(differ(r#"{"stdout": 1}"#, r#"{"stdout": true}"#));
        assert!(!differ(r#"{"stdout": [1, 0.5]}"#, r#"{"stdout": [1.0, 5e-1]}"#));
    }

    #[test]
    fn null_is_not_absence() {
        assert!(differ(r#"{"state": {"a": null}}"#, r#"{"state": {}}"#));
    }

    #[test]
    fn one_shared_error_place_is_enough_and_every_warning_place_is_needed() {
        assert!(!differ(r#"{"errors": ["a:1", "a:2"]}"#, r#"{"errors": ["a:2"]}"#));
        assert!(differ(r#"{"errors": ["a:1"]}"#, r#"{"errors": ["-"]}"#));
        assert!(differ(r#"{"errors": ["-"]}"#, r#"{"errors": []}"#));
        assert!(differ(r#"{"warnings": ["a:1", "a:2"]}"#, r#"{"warnings": ["a:2"]}"#));
    }
}
