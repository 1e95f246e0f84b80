//! Recognises the steps where Orogen differs from OpenTofu on purpose, as `docs/compatibility.md` lists them.
//!
//! Each rule takes what it explains out of both results. Whatever differs after that is a failure.

use std::collections::{BTreeSet, HashMap};

use regex::Captures;
use serde_json::Value;

use crate::case::{Mismatch, pattern};

type Rule = fn(&mut Mismatch);

const RULES: [(&str, Rule); 15] = [
    ("OpenTofu finds a cycle", cycle),
    ("OpenTofu refuses a move to a module that loses count", ambiguous_move),
    ("OpenTofu changes what is excluded", ignored_exclusion),
    ("OpenTofu fails on an instance that does not exist yet", missing_instance),
    ("OpenTofu strays into another module instance", other_module_instances),
    ("OpenTofu destroys what an excluded import depends on", excluded_import),
    ("OpenTofu destroys a file without finding it gone", unrefreshed_files),
    ("OpenTofu destroys a module that gains or loses count", implied_module_move),
    ("OpenTofu writes an output that it did not plan", unplanned_outputs),
    ("OpenTofu applies less than it planned", unapplied_changes),
    ("OpenTofu's refresh stores what a plan would change", refresh_before_changes),
    ("OpenTofu's import reads data from the instances that are stored", data_in_import),
    ("OpenTofu's import stores resources without instances", empty_resources),
    ("OpenTofu's destroy stores data as a plan would", data_in_destroy),
    ("OpenTofu's destroy drops old dependencies", old_dependencies),
];

/// The last of the rules that it takes to explain the mismatch.
pub fn explain(mut mismatch: Mismatch) -> Option<&'static str> {
    for (reason, rule) in RULES {
        rule(&mut mismatch);
        if mismatch.is_settled() {
            return Some(reason);
        }
    }
    None
}

fn cycle(step: &mut Mismatch) {
    if only_the_peer_fails(step, &["Error: Cycle"]) {
        step.want = step.got.clone();
    }
}

fn ambiguous_move(step: &mut Mismatch) {
    if only_the_peer_fails(step, &["Error: Ambiguous move statements"]) {
        step.want = step.got.clone();
    }
}

/// Below a module instance, it takes a call without a key for an instance that has none.
fn ignored_exclusion(step: &mut Mismatch) {
    let is_excluded = |change: &Value| {
        let address = change["address"].as_str().unwrap_or_default();
        words(&step.want).any(|word| word.contains("].module.") && address.starts_with(&format!("{word}[")))
    };
    let is_heeded = |result: &Value| result.get("plan").is_some() && !changes(result).iter().any(is_excluded);
    if has_word(&step.want, "-exclude") && changes(&step.want).iter().any(is_excluded) && is_heeded(&step.got) {
        step.want = step.got.clone();
    }
}

fn missing_instance(step: &mut Mismatch) {
    let creates_nothing = has_word(&step.want, "-refresh-only") || has_word(&step.want, "import");
    let leaves_out = is_partial(&step.want) && step.want.get("plan").is_none();
    let errors = [
        "Error: Invalid index",
        "Error: Invalid count argument",
        "Error: Invalid for_each argument",
        "Error: Configuration for import target does not exist",
    ];
    if (creates_nothing || leaves_out) && only_the_peer_fails(step, &errors) {
        step.want = step.got.clone();
    }
}

/// With a target in one module instance it deletes more, and with such an exclusion less.
fn other_module_instances(step: &mut Mismatch) {
    let named: Vec<_> = words(&step.want).filter_map(module_instance).collect();
    let is_target = has_word(&step.want, "-target");
    let (more, fewer) = if is_target { (&step.want, &step.got) } else { (&step.got, &step.want) };
    let Some(deletions) = further_deletions(more, fewer) else { return };
    let is_beside = |change: &Value| {
        let address = change["address"].as_str().unwrap_or_default();
        named.iter().any(|module| !address.starts_with(module) && without_keys(address).starts_with(&call_of(module)))
    };
    let is_explained = |change: &&Value| match (has_word(&step.want, "-destroy"), is_target) {
        // Outside the module too, but whatever holds the id of a destroyed object does depend on it.
        (true, true) => !named.is_empty() && !changes(fewer).iter().any(|gone| holds_id_of(change, gone)),
        (true, false) => is_beside(change),
        (false, _) => is_target && is_beside(change),
    };
    if deletions.iter().all(is_explained) {
        step.want = step.got.clone();
    }
}

/// The `import` command stores no dependencies, and OpenTofu follows only the stored ones.
fn excluded_import(step: &mut Mismatch) {
    let is_kept = |address: &str| !changes(&step.want).iter().any(|change| change["address"] == address);
    let imports = step.earlier.iter().filter(|result| has_word(result, "import"));
    let keeps_import = imports.filter_map(|result| words(result).nth(3)).any(is_kept);
    let excludes = has_word(&step.want, "-destroy") && has_word(&step.want, "-exclude");
    if excludes && keeps_import && further_deletions(&step.want, &step.got).is_some() {
        step.want = step.got.clone();
    }
}

/// A partial destroy refreshes only what an ordinary plan with the same flags would. The states must still agree.
fn unrefreshed_files(step: &mut Mismatch) {
    let Some(deletions) = further_deletions(&step.want, &step.got) else { return };
    let are_files = deletions.iter().all(|change| change["type"] == "local_file");
    if are_files && has_word(&step.want, "-destroy") && is_partial(&step.want) {
        for key in ["plan", "text", "operations", "exit"] {
            step.want[key] = step.got[key].clone();
        }
    }
}

/// Any `moved` block that reaches into the module stops OpenTofu's move between no key and key 0.
fn implied_module_move(step: &mut Mismatch) {
    let is_moved_by_orogen_alone = |change: &Value| {
        let Some(old) = changes(&step.want).iter().find(|old| old["address"] == change["previous_address"]) else {
            return false;
        };
        let (from, to) = (old["module_address"].to_string(), change["module_address"].to_string());
        items(&old["change"]["actions"]) == ["delete"] && from != to && from.replace("[0]", "") == to.replace("[0]", "")
    };
    if changes(&step.got).iter().any(is_moved_by_orogen_alone) {
        step.want = step.got.clone();
    }
}

fn unplanned_outputs(step: &mut Mismatch) {
    if !is_partial(&step.want) || step.want.get("state").is_none() || step.got.get("state").is_none() {
        return;
    }
    if only_the_peer_fails(step, &["Error: Invalid index"]) {
        // The plan was made, and the rest of the result shows whether more than an output is missing.
        step.want["exit"] = step.got["exit"].clone();
        step.want["errors"] = step.got["errors"].clone();
    }
    let planned = step.want["plan"]["output_changes"].clone();
    let before = step.earlier.iter().rev().find_map(state).map_or(&Value::Null, |state| &state["outputs"]);
    let names: BTreeSet<_> = [&step.want, &step.got].into_iter().flat_map(|it| keys(&it["state"]["outputs"])).collect();
    for name in names {
        if planned.get(&name).is_none() && step.got["state"]["outputs"][&name] == before[&name] {
            remove(&mut step.want["state"]["outputs"], &name);
            remove(&mut step.got["state"]["outputs"], &name);
        }
    }
    // Those outputs may have been the first to show a new id.
    let known: String = step.earlier.iter().map(Value::to_string).collect();
    for result in [&mut step.want, &mut step.got] {
        result["state"] = renumber(&result["state"], &known);
    }
}

/// Only the plans can be compared then.
fn unapplied_changes(step: &mut Mismatch) {
    let (fewer, more) = (items(&step.want["operations"]), items(&step.got["operations"]));
    let does_less = fewer.len() < more.len() && fewer.iter().all(|operation| more.contains(operation));
    if is_partial(&step.want) && step.want["exit"] == 0 && does_less && !did_as_planned(&step.want) {
        for key in ["operations", "state"] {
            step.want[key] = step.got[key].clone();
        }
    }
}

/// The steps are `plan`, `refresh` and `state pull`.
fn refresh_before_changes(step: &mut Mismatch) {
    let [.., plan, refresh] = &step.earlier[..] else { return };
    let alters_an_object = |change: &Value| {
        let actions = items(&change["change"]["actions"]);
        actions.len() == 2 || actions.iter().any(|action| action == "update" || action == "delete")
    };
    if !has_word(refresh, "refresh") || !changes(plan).iter().any(alters_an_object) {
        return;
    }
    remove_data_and_outputs(step);
}

/// Orogen reads it from those that are declared, and keeps a stored result that it cannot read again.
fn data_in_import(step: &mut Mismatch) {
    let data = |result: &Value| -> Vec<Value> {
        items(&result["stdout"]["resources"]).iter().filter(|it| it["mode"] == "data").cloned().collect()
    };
    let (want, got) = (data(&step.want), data(&step.got));
    let follows_import = step.earlier.last().is_some_and(|last| has_word(last, "import"));
    if follows_import && want != got && want.len() <= got.len() {
        remove_data_and_outputs(step);
    }
}

fn empty_resources(step: &mut Mismatch) {
    if step.earlier.last().is_some_and(|last| has_word(last, "import"))
        && let Some(resources) = step.want.pointer_mut("/stdout/resources").and_then(Value::as_array_mut)
    {
        resources.retain(|resource| !items(&resource["instances"]).is_empty());
    }
}

fn remove_data_and_outputs(step: &mut Mismatch) {
    for result in [&mut step.want, &mut step.got] {
        remove(&mut result["stdout"], "outputs");
        if let Some(resources) = result["stdout"]["resources"].as_array_mut() {
            resources.retain(|resource| resource["mode"] != "data");
        }
    }
}

/// It starts with an ordinary plan, which rewrites those of unchanged objects. So does its `refresh`.
fn old_dependencies(step: &mut Mismatch) {
    let key = match step.earlier.last() {
        _ if has_word(&step.want, "-destroy") => "state",
        Some(last) if has_word(last, "refresh") => "stdout",
        _ => return,
    };
    for (want, got) in objects(&mut step.want[key]).zip(objects(&mut step.got[key])) {
        if items(&want["dependencies"]).iter().all(|name| items(&got["dependencies"]).contains(name)) {
            remove(want, "dependencies");
            remove(got, "dependencies");
        }
    }
}

/// Its first plan drops the data sources that wait for a change, and reads others with planned values as arguments.
fn data_in_destroy(step: &mut Mismatch) {
    if !has_word(&step.want, "-destroy") || !is_partial(&step.want) {
        return;
    }
    let name = |resource: &Value| (resource["module"].clone(), resource["name"].clone());
    let arguments = |resource: &Value| -> Vec<Value> {
        items(&resource["instances"]).iter().map(|object| object["attributes"]["defaults"].clone()).collect()
    };
    let mut affected = Vec::new();
    for got in items(&step.got["state"]["resources"]).iter().filter(|resource| resource["mode"] == "data") {
        let want = items(&step.want["state"]["resources"]).iter().find(|want| name(want) == name(got));
        if want.is_none_or(|want| arguments(want) != arguments(got)) {
            affected.push(name(got));
        }
    }
    for result in [&mut step.want, &mut step.got] {
        if let Some(resources) = result.pointer_mut("/state/resources").and_then(Value::as_array_mut) {
            resources.retain(|resource| !affected.contains(&name(resource)));
        }
    }
}

/// Gives the ids that are not in `known` new numbers, by first appearance.
fn renumber(state: &Value, known: &str) -> Value {
    let (text, mut numbers) = (state.to_string(), HashMap::new());
    let text = pattern!(r"<id\d+>").replace_all(&text, |id: &Captures| {
        let next = numbers.len();
        if known.contains(&id[0]) {
            id[0].to_owned()
        } else {
            format!("<new{}>", numbers.entry(id[0].to_owned()).or_insert(next))
        }
    });
    serde_json::from_str(&text).expect("only the text of strings has changed")
}

fn only_the_peer_fails(step: &Mismatch, errors: &[&str]) -> bool {
    let said = step.want["said"].as_str().unwrap_or_default();
    let mut reported = said.lines().filter_map(|line| Some(&line[line.find("Error: ")?..])).peekable();
    step.got.get("said").is_none()
        && reported.peek().is_some()
        && reported.all(|line| errors.iter().any(|error| line.starts_with(error)))
}

/// The changes that only the plan of `more` has, if it has all those of `fewer` and the others are deletions.
fn further_deletions<'r>(more: &'r Value, fewer: &Value) -> Option<Vec<&'r Value>> {
    let further: Vec<_> = changes(more).iter().filter(|change| !changes(fewer).contains(change)).collect();
    let has_all = more.get("plan").is_some() && changes(fewer).iter().all(|change| changes(more).contains(change));
    let are_deletions = further.iter().all(|change| items(&change["change"]["actions"]) == ["delete"]);
    let succeeded = fewer.get("said").is_none();
    (has_all && are_deletions && succeeded && !further.is_empty()).then_some(further)
}

fn holds_id_of(change: &Value, other: &Value) -> bool {
    change["change"]["before"].to_string().contains(&other["change"]["before"]["id"].to_string())
}

/// The start of an address, up to the key of its last repeated module.
fn module_instance(address: &str) -> Option<&str> {
    Some(pattern!(r"^(module\.\w+(\[[^\]]*\])?\.)*module\.\w+\[[^\]]*\]").find(address)?.as_str())
}

/// The address of the first call with a key on the way to a module instance.
fn call_of(module: &str) -> String {
    format!("{}.", module.split('[').next().unwrap_or_default())
}

fn without_keys(address: &str) -> String {
    pattern!(r"\[[^\]]*\]").replace_all(address, "").into_owned()
}

fn changes(result: &Value) -> &[Value] {
    items(&result["plan"]["resource_changes"])
}

fn did_as_planned(result: &Value) -> bool {
    let done: BTreeSet<_> = items(&result["operations"]).iter().filter_map(Value::as_str).collect();
    changes(result).iter().all(|change| {
        let address = change["address"].as_str().unwrap_or_default();
        let actions = items(&change["change"]["actions"]).iter().filter_map(Value::as_str);
        let mut operations = actions.filter(|action| !["no-op", "forget"].contains(action));
        operations.all(|action| done.contains(format!("{action} {address}").as_str()))
    })
}

fn words(result: &Value) -> impl Iterator<Item = &str> {
    result["step"].as_str().unwrap_or_default().split(' ').map(|word| word.trim_matches('\''))
}

fn has_word(result: &Value, word: &str) -> bool {
    words(result).any(|other| other == word)
}

fn is_partial(result: &Value) -> bool {
    has_word(result, "-target") || has_word(result, "-exclude")
}

/// The state that an `apply` or a `state pull` shows.
fn state(result: &Value) -> Option<&Value> {
    result.get("state").or(result.get("stdout").filter(|stdout| stdout.is_object()))
}

fn objects(state: &mut Value) -> impl Iterator<Item = &mut Value> {
    let resources = state.get_mut("resources").and_then(Value::as_array_mut).into_iter().flatten();
    resources.filter_map(|resource| resource["instances"].as_array_mut()).flatten()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn keys(object: &Value) -> Vec<String> {
    object.as_object().into_iter().flat_map(|fields| fields.keys().cloned()).collect()
}

fn remove(object: &mut Value, key: &str) {
    if let Some(fields) = object.as_object_mut() {
        fields.remove(key);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_explained(step: &str, mut want: Value, mut got: Value) -> bool {
        (want["step"], got["step"]) = (step.into(), step.into());
        explain(Mismatch { earlier: Vec::new(), want, got, message: String::new() }).is_some()
    }

    fn deleting(addresses: &[&str]) -> Value {
        let change =
            |address| json!({"address": address, "change": {"actions": ["delete"], "before": {"id": address}}});
        json!({"exit": 0, "plan": {"resource_changes": addresses.iter().map(change).collect::<Vec<_>>()}})
    }

    #[test]
    fn only_known_refusals_of_the_peer_are_explained() {
        let failure = |said: &str| json!({"exit": 1, "said": said});
        assert!(is_explained("? apply", failure("Error: Cycle: a, b"), deleting(&[])));
        assert!(!is_explained("? apply", deleting(&[]), failure("Error: Cycle: a, b")));
        assert!(!is_explained("? apply", failure("Error: Invalid index"), deleting(&[])));
    }

    #[test]
    fn a_target_that_deletes_more_than_the_peers_is_never_explained() {
        let step = "? apply -destroy -target 'module.m[0]'";
        let (one, both) = (deleting(&["module.m[0].x.a"]), deleting(&["module.m[0].x.a", "module.m[1].x.a"]));
        assert!(is_explained(step, both.clone(), one.clone()));
        assert!(!is_explained(step, one, both));
    }
}
