//! The log, the stream and the tally.

use std::time::Duration;

use orogen_addr::{DeposedKey, Dialect};
use orogen_plan::{Event, Observer, Operation};
use orogen_render::{Log, Stream, Style, Tally};
use serde_json::{Value, json};

fn replay(observer: &mut dyn Observer) {
    let addr = &"module.m[0].a_b.c[\"k\"]".parse().unwrap();
    let (id, elapsed) = (Some(("id", "i-1")), Duration::from_secs(65));
    for event in [
        Event::ApplyStart { addr, deposed: None, operation: Operation::Create, id: None },
        Event::ProvisionOutput { addr, provisioner: "local-exec", line: "hello" },
        Event::ApplyComplete { addr, deposed: None, operation: Operation::Create, id, elapsed },
        Event::ApplyStart { addr, deposed: Some(DeposedKey(10)), operation: Operation::Delete, id },
        Event::ApplyErrored { addr, deposed: Some(DeposedKey(10)), operation: Operation::Delete, elapsed },
    ] {
        observer.event(event);
    }
}

#[test]
fn the_log_has_the_familiar_lines() {
    let mut out = Vec::new();
    replay(&mut Log::new(&mut out, Style::default()));
    let want = r#"module.m[0].a_b.c["k"]: Creating...
module.m[0].a_b.c["k"] (local-exec): hello
module.m[0].a_b.c["k"]: Creation complete after 1m5s [id=i-1]
module.m[0].a_b.c["k"] (deposed object 0000000a): Destroying... [id=i-1]
"#;
    assert_eq!(String::from_utf8(out).unwrap(), want);
}

#[test]
fn the_stream_has_one_object_a_line() {
    let mut out = Vec::new();
    replay(&mut Stream::new(&mut out, Dialect::OpenTofu, "Orogen"));
    let messages: Vec<Value> = String::from_utf8(out).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    let kinds: Vec<_> = messages.iter().map(|message| &message["type"]).collect();
    assert_eq!(kinds, ["apply_start", "provision_progress", "apply_complete", "apply_start", "apply_errored"]);
    let resource = json!({
        "addr": "module.m[0].a_b.c[\"k\"]", "module": "module.m[0]", "resource": "a_b.c[\"k\"]",
        "implied_provider": "a", "resource_type": "a_b", "resource_name": "c", "resource_key": "k",
    });
    let hook =
        json!({ "resource": resource, "action": "create", "id_key": "id", "id_value": "i-1", "elapsed_seconds": 65 });
    assert_eq!(messages[2]["hook"], hook);
}

#[test]
fn the_tally_counts_only_what_succeeded() {
    let mut tally = Tally::default();
    replay(&mut tally);
    assert_eq!(
        tally.applied_line(false, Dialect::OpenTofu),
        "Apply complete! Resources: 1 added, 0 changed, 0 destroyed."
    );
}
