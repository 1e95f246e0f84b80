//! What a query does about signals and locks.

use orogen_testkit::{Finished, Sandbox, wait_until};
use rustix::process::{Pid, Signal, kill_process};

use crate::{OROGEN, configured};

const REQUIRED: &str = "terraform {\n  required_providers {\n    fake = { source = \"hashicorp/fake\" }\n  }\n}\n";

fn with_list(config: &str) -> Sandbox {
    let sandbox = configured(REQUIRED);
    sandbox.offer_fake_provider(OROGEN.as_ref());
    sandbox.write(
        "q.tfquery.hcl",
        format!("list \"fake_object\" \"a\" {{\n  provider = fake\n  config {{ {config} }}\n}}\n"),
    );
    sandbox.run(&["init"]).succeeds();
    sandbox
}

#[test]
fn a_running_query_holds_no_lock_and_ends_on_an_interrupt() {
    let sandbox = with_list("fault = \"list:hang\"");
    sandbox.write("log", "");
    let query = sandbox.tool(&["query", "-generate-config-out=found.tf"]).env("FAKE_LOG", "log").spawn().unwrap();
    wait_until("the list has begun", || sandbox.read("log").contains(" ListResource"));
    sandbox.run(&["plan"]).succeeds();

    kill_process(Pid::from_child(&query), Signal::INT).unwrap();
    Finished::wait(query).unwrap().exits(1).says("Interrupted");
    assert!(!sandbox.path("found.tf").exists() && !sandbox.path("terraform.tfstate").exists());
}

#[test]
fn a_provider_that_only_a_query_file_names_is_explained() {
    let sandbox = with_list("");
    sandbox.write("more.tfquery.hcl", "list \"other_thing\" \"a\" {\n  provider = other\n}\n");
    sandbox.run(&["init"]).succeeds();
    sandbox.run(&["query"]).exits(1).says("required_providers");
}
