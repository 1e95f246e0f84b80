//! `-timings`, its trace, and `graph -plan` of many instances.

use crate::{configured, json};

const SLOW: &str = r#"
resource "terraform_data" "slow" {
  count = 2
  provisioner "local-exec" { command = "sleep 0.1" }
}
resource "terraform_data" "last" {
  input = terraform_data.slow[0].id
  provisioner "local-exec" { command = "sleep 0.1" }
}
"#;

#[test]
fn timings_name_the_calls_the_critical_path_and_the_flag_that_helps() {
    let sandbox = configured(SLOW);
    let done = sandbox.run(&["apply", "-auto-approve", "-json", "-parallelism=1", "-timings", "-timings-trace=t.json"]);
    done.succeeds().stdout.lines().for_each(|line| _ = json(line));
    let trace = json(&sandbox.read("t.json"));
    let spans = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let last: Vec<_> = spans.filter(|span| span["name"].as_str().unwrap().contains("terraform_data.last")).collect();
    assert!(last.iter().any(|span| span["dur"].as_u64().unwrap() >= 100_000), "{trace}");

    let report = configured(SLOW).run(&["apply", "-auto-approve", "-parallelism=1", "-timings"]).succeeds().stderr;
    let (calls, path) = report.split_once("Critical path").unwrap();
    assert!(calls.contains("terraform_data, 3 calls") && calls.contains("terraform_data.slow[1]"), "{report}");
    assert!(path.contains("terraform_data.last") && path.contains("a higher -parallelism would help"), "{report}");
}

#[test]
fn a_limit_for_a_provider_is_checked() {
    let sandbox = configured(SLOW);
    for (limit, complaint) in [("aws", "such as aws=50"), ("aws=0", "above 0"), ("aws.east=2", "aliases")] {
        sandbox.run(&["plan", &format!("-provider-parallelism={limit}")]).exits(1).says(complaint);
    }
    sandbox.write("other/main.tf", "terraform {\n  backend \"local\" {}\n}\n").run(&["init", "-all"]).succeeds();
    for command in [["plan", "-all"], ["plan", "-out=saved"]] {
        sandbox.run(&[command[0], command[1], "-provider-parallelism=awz=2"]).succeeds().says("names \"awz\"");
    }
    let applied = sandbox.run(&["apply", "-provider-parallelism=awz=2", "-timings-trace=no/such", "saved"]);
    applied.succeeds().says("names \"awz\"").says("Cannot write no/such");
}

#[test]
fn the_graph_of_a_plan_does_not_join_each_instance_to_each() {
    let sandbox = configured(
        "resource \"terraform_data\" \"a\" { count = 50 }\n\
         resource \"terraform_data\" \"b\" {\ncount = 50\ninput = terraform_data.a[count.index].id\n}\n",
    );
    let edges = |flags: &[&str]| {
        sandbox.run(&[&["plan", "-out=saved"], flags].concat()).succeeds();
        sandbox.run(&["graph", "-plan=saved"]).succeeds().stdout.matches(" -> ").count()
    };
    assert_eq!([edges(&[]), edges(&["-by-instance"])], [100, 50]);
}
