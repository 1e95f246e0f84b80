use orogen_value::json::decode;
use orogen_value::{Type, Value};
use serde_json::{Value as Json, json};

use crate::{Ran, env, run, run_concealing, run_in};

fn local(config: Json) -> Ran {
    run("local-exec", config, &Json::Null)
}

#[test]
fn both_streams_come_in_order_as_lines() {
    let output = local(json!({ "command": "echo a; echo b >&2; printf c" })).succeeds();
    assert_eq!(output, "Executing: [\"/bin/sh\" \"-c\" \"echo a; echo b >&2; printf c\"]\na\nb\nc\n");
}

#[test]
fn every_option_takes_effect() {
    let dir = tempfile::tempdir().unwrap();
    let config = json!({
        "interpreter": ["sh", "-c", "echo \"$0|$SET|${UNSET-unset}\" > seen"],
        "command": "two words",
        "environment": { "SET": "$(text)", "UNSET": null },
        "working_dir": dir.path(),
        "quiet": true,
    });
    assert!(!local(config).succeeds().contains("two words"));
    assert_eq!(std::fs::read_to_string(dir.path().join("seen")).unwrap(), "two words|$(text)|unset\n");
}

#[test]
fn a_command_has_the_directory_and_variables_of_its_root_and_no_others() {
    let dir = tempfile::tempdir().unwrap();
    let root = env().in_dir(&dir).unwrap().with_vars([("OWN", "own")]);
    std::fs::create_dir(root.path("sub")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", root.path("sub/shell")).unwrap();
    let command = r#"echo "$(pwd -P) $OWN ${HOME-unset}""#;
    for (config, dir) in [
        (json!({ "command": command }), root.dir().to_owned()),
        (json!({ "command": command, "working_dir": "sub", "interpreter": ["./shell", "-c"] }), root.path("sub")),
    ] {
        let output = run_in(&root, "local-exec", config, &Json::Null).succeeds();
        assert!(output.ends_with(&format!("\n{} own unset\n", dir.display())), "{output}");
    }
}

#[test]
fn a_failure_names_its_cause() {
    local(json!({ "command": "echo why; exit 3" })).fails_with("'echo why; exit 3': exit status 3. Output: why");
    local(json!({ "command": "" })).fails_with("must not be empty");
    local(json!({ "command": "true", "working_dir": "missing" })).fails_with("not a directory: missing");
    local(json!({ "command": "true", "interpreter": ["./missing"] })).fails_with("could not be started: ./missing");
}

#[test]
fn a_concealed_failure_quotes_nothing() {
    for (config, cause) in [
        (json!({ "command": "echo s3cret; exit 3" }), "exit status 3"),
        (json!({ "command": "true", "working_dir": "s3cret" }), "working_dir"),
        (json!({ "command": "true", "interpreter": ["./s3cret"] }), "could not be started"),
    ] {
        assert!(!run_concealing("local-exec", config, &Json::Null, true).fails_with(cause).contains("s3cret"));
    }
}

#[test]
fn stop_interrupts_a_command() {
    let provisioner = &orogen_provisioners::all(&env())["local-exec"];
    let config = decode(r#"{"command":"echo started; exec sleep 600"}"#, provisioner.schema().implied_type()).unwrap();
    let stop_when_started = |line: &str| {
        if line == "started" {
            provisioner.stop();
        }
    };
    let errors = provisioner.run(&config, &Value::null(Type::Dynamic), &stop_when_started, false);
    assert!(errors.to_string().contains("interrupted"), "{errors}");
}
