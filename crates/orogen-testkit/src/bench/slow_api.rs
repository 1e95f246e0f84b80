//! An API whose every call is slow, and configurations that use it through the real `restapi` provider.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use crate::servers::{Answer, Web};

const CALL: Duration = Duration::from_millis(400);

/// It keeps each object under its `id`, and takes `calls` times as long to create one.
static API: LazyLock<Web> = LazyLock::new(|| {
    let mut objects = HashMap::new();
    Web::start(None, move |call| {
        let Ok(object) = serde_json::from_slice::<serde_json::Value>(&call.body) else {
            let stored = call.uri.path().rsplit('/').next().and_then(|id| objects.get(id));
            return stored.map_or_else(|| Answer::new(404, ""), |object| Answer::json(200, object)).after(CALL);
        };
        let calls = object["calls"].as_f64().unwrap_or(1.0);
        objects.insert(object["id"].as_str().unwrap_or_default().to_owned(), object.clone());
        Answer::json(200, &object).after(CALL.mul_f64(calls))
    })
});

fn configuration(blocks: impl IntoIterator<Item = String>) -> String {
    let head = "terraform {\n  required_providers {\n    restapi = { source = \"hashicorp/restapi\" }\n  }\n}\n";
    let provider = format!("provider \"restapi\" {{\n  uri = {:?}\n  write_returns_object = true\n}}\n", API.url);
    [head.to_owned(), provider].into_iter().chain(blocks).collect()
}

/// Each of its instances reads the one with the key `key` in the block `prefix` that comes before it.
fn stage(prefix: &str, position: usize, count: usize, key: &str, calls: &str) -> String {
    let before = position.checked_sub(1);
    let parent = before.map_or("null".into(), |before| format!("restapi_object.{prefix}{before}[{key}].id"));
    format!(
        "resource \"restapi_object\" \"{prefix}{position}\" {{\n  count = {count}\n  path = \"/objects\"\n  \
         data = jsonencode({{ id = \"{prefix}{position}-${{count.index}}\", parent = {parent}, calls = {calls} }})\n}}\n"
    )
}

/// Ten layers, of which every third is wide.
pub fn layers(objects: usize) -> String {
    let width = |layer: usize| if layer % 3 == 2 { objects * 31 / 100 } else { objects.div_ceil(100) };
    configuration((0..10).map(|layer| stage("layer", layer, width(layer), "0", "1")))
}

/// A tenth of the objects are a chain, and the rest stand alone.
pub fn chain(objects: usize) -> String {
    let others = objects - objects / 10;
    let links = (0..objects / 10).map(|link| stage("link", link, 1, "0", "1"));
    configuration(links.chain([stage("a", 0, others / 2, "0", "1"), stage("z", 0, others - others / 2, "0", "1")]))
}

/// Four stages, in which a different quarter of the lanes is slow each time.
pub fn lanes(lanes: usize) -> String {
    let calls = |position| format!("count.index % 4 == {position} ? 4 : 0.5");
    configuration((0..4).map(|position| stage("stage", position, lanes, "count.index", &calls(position))))
}
