//! `test`: what it leaves, its signals and its reports.

use crate::configured;

const STUCK: &str = r#"resource "terraform_data" "stuck" {
  provisioner "local-exec" {
    when    = destroy
    command = "exit 1"
  }
}"#;

#[test]
fn each_state_that_is_left_gets_a_file_of_its_own() {
    let sandbox = configured(STUCK);
    sandbox.write("a.tftest.hcl", r#"run "first" {}"#).write("b.tftest.hcl", r#"run "second" {}"#);
    sandbox.run(&["test"]).says("a.tftest.hcl/first").says("b.tftest.hcl/second").says("errored_test.2.tfstate");
    for file in ["errored_test.tfstate", "errored_test.2.tfstate"] {
        sandbox.run(&["state", "list", &format!("-state={file}")]).succeeds().says("terraform_data.stuck");
    }
}

#[test]
fn a_failed_comparison_says_where_the_sides_differ() {
    let sandbox = configured(r#"output "tags" { value = { a = [1, 2], b = tolist(["x"]) } }"#);
    let test = r#"run "a" {
      assert {
        condition     = output.tags == { a = [1, 3], b = ["x"] }
        error_message = "Wrong."
      }
    }"#;
    sandbox.write("a.tftest.hcl", test);
    let failed = sandbox.run(&["test"]).exits(1);
    failed.says(r#"the left side["a"][1] is 2, and the right is 3"#).says("and the right is a tuple with 1 element");
}

#[test]
fn a_message_stays_text_in_the_junit_report() {
    let sandbox = configured(r#"output "text" { value = "]]></failure><b a=\"&\u0007" }"#);
    let test = "run \"a\" {\n assert {\n condition = output.text == \"\"\n error_message = output.text\n }\n}";
    sandbox.write("a.tftest.hcl", test).run(&["test", "-junit-xml=report.xml"]).exits(1);
    let report = sandbox.read("report.xml");
    assert_eq!(report.matches("</failure>").count(), 1, "{report}");
    assert!(
        report.contains("]]&gt;&lt;/failure&gt;&lt;b a=&quot;&amp;\u{fffd}") && !report.contains('\u{7}'),
        "{report}"
    );
}

#[cfg(unix)]
mod signals {
    use std::process::Child;

    use orogen_testkit::{Finished, Sandbox, wait_until};
    use rustix::process::{Pid, Signal, kill_process};

    use crate::configured;

    /// A test that has made one object and is making another. Destroying the first runs `on_destroy`.
    fn stalled(on_destroy: &str) -> (Sandbox, Child) {
        let sandbox = configured(&format!(
            r#"resource "terraform_data" "made" {{
              provisioner "local-exec" {{
                when    = destroy
                command = "{on_destroy}"
              }}
            }}
            resource "terraform_data" "slow" {{
              depends_on = [terraform_data.made]
              provisioner "local-exec" {{ command = "touch creating; exec sleep 60" }}
            }}"#
        ));
        sandbox.write("a.tftest.hcl", "run \"a\" {}\nrun \"b\" {}").write("b.tftest.hcl", "run \"c\" {}");
        let log = std::fs::File::create(sandbox.path("log")).unwrap();
        let child = sandbox.tool(&["test"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        wait_until("the slow object is being made", || sandbox.path("creating").exists());
        (sandbox, child)
    }

    #[test]
    fn the_first_skips_the_rest_and_cleans_up() {
        let (sandbox, child) = stalled("touch destroyed");
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        Finished::wait(child).unwrap().exits(1);
        let log = sandbox.read("log");
        assert!(log.contains("0 passed, 1 failed, 2 skipped"), "{log}");
        assert!(sandbox.path("destroyed").exists() && !sandbox.path("errored_test.tfstate").exists(), "{log}");
    }

    #[test]
    fn the_second_saves_what_is_left() {
        let (sandbox, child) = stalled("touch destroying; while test -e destroying; do sleep 0.1; done");
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        wait_until("the clean-up has begun", || sandbox.path("destroying").exists());
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        Finished::wait(child).unwrap().exits(1);
        let log = sandbox.read("log");
        assert!(log.contains("- terraform_data.made") && log.contains("errored_test.tfstate"), "{log}");
        let listed = sandbox.run(&["state", "list", "-state=errored_test.tfstate"]).succeeds();
        assert_eq!(listed.stdout, "terraform_data.made\n");
    }
}
