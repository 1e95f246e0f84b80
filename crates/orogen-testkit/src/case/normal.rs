//! Reduces a tool's output to what must agree between tools and between runs.

use std::collections::{BTreeSet, HashMap};

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{json, pattern};

/// Differ from run to run, or are written by one tool only.
const VOLATILE_KEYS: &[&str] = &[
    "terraform_version",
    "timestamp",
    "serial",
    "lineage",
    "identity_schema_version",
    "applyable",
    "complete",
    "identity",
    "before_identity",
    "after_identity",
    "orogen",
];
const UNORDERED_KEYS: &[&str] = &[
    "check_results",
    "checks",
    "child_modules",
    "dependencies",
    "depends_on",
    "instances",
    "objects",
    "relevant_attributes",
    "replace_paths",
    "resource_changes",
    "resource_drift",
    "resources",
    "sensitive_attributes",
];
/// What an item of an unordered list is sorted by first.
const IDENTITY_KEYS: &[&str] =
    &["address", "config_addr", "object_addr", "module", "mode", "type", "name", "index_key"];
/// Hold the user's data, which is never reordered or pruned.
const DATA_KEYS: &[&str] = &["attributes", "before", "after", "value", "constant_value", "default"];

/// Without colours, and with Unix line ends.
pub fn plain(text: &str) -> String {
    pattern!(r"\x1b\[[0-9;?]*[A-Za-z]").replace_all(text, "").replace("\r\n", "\n").replace('\r', "\n")
}

/// Drops volatile fields and sorts the lists whose order carries no meaning.
pub fn canonical(value: Value, key: &str) -> Value {
    if DATA_KEYS.contains(&key) || (key == "values" && value.get("root_module").is_none()) {
        return value;
    }
    match value {
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(key, _)| !VOLATILE_KEYS.contains(&key.as_str()));
            kept.map(|(key, value)| (key.clone(), canonical(value, &key))).collect()
        }
        Value::Array(items) => {
            let mut items: Vec<Value> = items.into_iter().map(|item| canonical(item, "")).collect();
            if items.len() > 1 && UNORDERED_KEYS.contains(&key) {
                sort(&mut items);
            }
            items.into()
        }
        scalar => scalar,
    }
}

/// By what names an item, and then by the whole of it, which is costly and seldom needed.
fn sort(items: &mut [Value]) {
    let names: BTreeSet<_> = items.iter().map(|item| sort_key(item, &Value::Null)).collect();
    let names_differ = names.len() == items.len();
    items.sort_by_cached_key(|item| sort_key(item, if names_differ { &Value::Null } else { item }));
}

fn sort_key(item: &Value, rest: &Value) -> String {
    let mut named = Vec::new();
    if let Some(fields) = item.as_object() {
        named.extend(IDENTITY_KEYS.iter().map(|key| item[key].clone()));
        named.push((fields.contains_key("deposed") || fields.contains_key("deposed_key")).into());
    }
    let escape = |found: &Captures| found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
    let text = json::spaced(&json!([named, rest]));
    let text = pattern!(r"[^ -~]").replace_all(&text, escape);
    rewrite_tool_specifics(&replace_random_ids(&text, |_| String::new()))
}

/// UUIDs, and the long decimal ids of `null_resource`.
fn replace_random_ids(text: &str, mut replacement: impl FnMut(&str) -> String) -> String {
    let id = pattern!(r#"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|"([0-9]{14,19})(\\?")"#);
    let replace = |found: &Captures| match found.get(1) {
        Some(digits) => format!("\"{}{}", replacement(digits.as_str()), &found[2]),
        None => replacement(&found[0]),
    };
    id.replace_all(text, replace).into_owned()
}

fn rewrite_tool_specifics(text: &str) -> String {
    let rewrites = [
        (pattern!(r"registry\.(?:terraform\.io|opentofu\.org)"), "<registry>"),
        (pattern!(r"\b(?:OpenTofu|Terraform|Orogen)\b"), "<Tool>"),
        (pattern!(r#"("deposed(?:_key)?": "|deposed object #?)[0-9a-f]{8}"#), "${1}<deposed>"),
    ];
    rewrites.iter().fold(text.to_owned(), |text, (from, to)| from.replace_all(&text, *to).into_owned())
}

/// The legend, the diff and the totals of a rendered plan, and none of its prose.
pub fn plan_text(text: &str) -> Vec<String> {
    // The peers word these two differently from each other.
    let forgotten = pattern!(r"(?m)^ +# (\S+) .*but will not be destroyed\n(?:.+\n)*");
    let peer_wording = pattern!(r"(?m) \(current -> planned\)|^  \. forget$|, \d+ to forget");
    let text = forgotten.replace_all(text, "  # ${1} is forgotten\n");
    let text = peer_wording.replace_all(&text, "");
    let is_compared = |line: &&str| {
        pattern!(r"^(?:[-+~<. ]|Plan:|Changes to Outputs:)").is_match(line)
            && !pattern!(r"^\s*# (?:why|hint):").is_match(line)
    };
    let verdicts = visible_lines(&text).filter(|line| line.starts_with("No changes.")).map(|_| "No changes.");
    visible_lines(&text).filter(is_compared).chain(verdicts).map(str::to_owned).collect()
}

pub fn visible_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty())
}

/// Where the diagnostics of a `-json` stream point. `-` stands for one with no location.
pub fn event_places(events: &[Value], severity: &str) -> BTreeSet<String> {
    let diagnostics = events.iter().map(|event| &event["diagnostic"]).filter(|found| found["severity"] == severity);
    let place = |range: &Value| Some(format!("{}:{}", range["filename"].as_str()?, range["start"]["line"]));
    diagnostics.map(|diagnostic| place(&diagnostic["range"]).unwrap_or_else(|| "-".into())).collect()
}

/// The same for errors, read from the text that a person sees.
pub fn error_places(text: &str) -> BTreeSet<String> {
    let heads: Vec<_> = pattern!(r"(?m)^[│ ]*(?:Error|Warning): ").find_iter(text).collect();
    let ends = heads.iter().skip(1).map(|next| next.start()).chain([text.len()]);
    let place = |block| {
        let found = pattern!(r"\n[│ ]+on (.+?) line (\d+)").captures(block);
        found.map_or_else(|| "-".into(), |found| format!("{}:{}", &found[1], &found[2]))
    };
    let errors = heads.iter().zip(ends).filter(|(head, _)| head.as_str().ends_with("Error: "));
    errors.map(|(head, end)| place(&text[head.end()..end])).collect()
}

/// Numbers random ids by first appearance, so that a kept object and a replaced one still differ.
pub struct Scrubber {
    dir: String,
    masks: Vec<Regex>,
    ids: HashMap<String, usize>,
}

impl Scrubber {
    pub fn new(dir: String) -> Scrubber {
        Scrubber { dir, masks: Vec::new(), ids: HashMap::new() }
    }

    /// A leading `(?<=..)` and a trailing `(?=..)` give context that is matched but not hidden.
    pub fn add_mask(&mut self, mask: &str) -> Result<(), String> {
        let mask = mask.replace("(?<=", "(?<before>").replace("(?=", "(?<after>");
        self.masks.push(Regex::new(&mask).map_err(|cause| cause.to_string())?);
        Ok(())
    }

    pub fn scrub(&mut self, result: &Value) -> Result<Value, String> {
        let text = json::spaced(result).replace(&self.dir, "<work>");
        let text = self
            .masks
            .iter()
            .fold(text, |text, mask| mask.replace_all(&text, "${before}<masked>${after}").into_owned());
        let text = replace_random_ids(&rewrite_tool_specifics(&text), |id| {
            let next = self.ids.len() + 1;
            format!("<id{}>", self.ids.entry(id.to_owned()).or_insert(next))
        });
        json::parse(&text).map_err(|cause| format!("a mask broke the result's JSON: {cause}"))
    }
}
