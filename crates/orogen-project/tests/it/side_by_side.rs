//! Several roots in one process, none of them in its directory.

use std::thread;

use orogen_host::Env;
use orogen_plan::{PlanMode, Silent};
use orogen_project::{ApplyOptions, PlanOptions, Purpose, Runtime};
use orogen_testkit::require_providers;

use crate::support::{configured, env_of, initialized, open};

/// Each root's provisioner ends only once the other's has begun, so the two applies must overlap.
const CONFIG: &str = r#"
variable "name" {}
variable "colour" {}

module "note" { source = "./note" }

data "external" "seen" {
  program = ["sh", "-c", "printf '{\"team\":\"%s\",\"dir\":\"%s\"}' \"$TEAM\" \"$(pwd -P)\""]
}

resource "local_file" "made" {
  filename = "made.txt"
  content  = "${var.name} ${var.colour} ${module.note.text} ${data.external.seen.result.team} ${terraform.workspace}"

  provisioner "local-exec" {
    command = <<-END
      echo "$TEAM" > begun
      for _ in $(seq 6000); do [ -e "$OTHER/begun" ] && exit 0; sleep 0.02; done
      exit 1
    END
  }
}

output "plugin_dir" { value = data.external.seen.result.dir }
output "abspath" { value = abspath(".") }
"#;

const NOTE: &str = r#"output "text" { value = file("${path.module}/note.txt") }"#;

#[test]
fn two_roots_apply_at_once_each_with_its_own_directory_and_variables() {
    if !require_providers(&["local", "external"]) {
        return;
    }
    let (north, south) = (configured(CONFIG), configured(CONFIG));
    north.write("note/main.tf", NOTE).write("note/note.txt", "cold").write("terraform.tfvars", r#"colour = "blue""#);
    south.write("note/main.tf", NOTE).write("note/note.txt", "warm").write("terraform.tfvars", r#"colour = "red""#);
    let north_env = env_of(&north)
        .with_vars([("TF_VAR_name", "north"), ("TEAM", "bears"), ("TF_DATA_DIR", "data")])
        .with_vars([("OTHER", south.dir())]);
    let south_env = env_of(&south)
        .with_vars([("TF_VAR_name", "south"), ("TEAM", "penguins"), ("TF_WORKSPACE", "blue")])
        .with_vars([("OTHER", north.dir())]);
    let own_files = || {
        let entries = Env::from_process().unwrap().dir().read_dir().unwrap();
        entries.map(|entry| entry.unwrap().file_name()).collect::<std::collections::BTreeSet<_>>()
    };
    let before = own_files();

    let runtime = Runtime::default();
    thread::scope(|threads| {
        for env in [&north_env, &south_env] {
            threads.spawn(|| {
                let root = initialized(&runtime, env.clone());
                let mut locked = root.lock(Purpose::Apply(PlanMode::Normal)).unwrap();
                let planned = locked.plan(&PlanOptions::default(), &mut Silent).unwrap();
                locked.apply(&planned, &ApplyOptions::default(), &mut Silent).unwrap();
                for name in ["plugin_dir", "abspath"] {
                    assert_eq!(locked.state().outputs[name].value.as_str(), env.dir().to_str(), "{name}");
                }
                locked.unlock().unwrap();
                assert!(root.paths_read().contains(&env.path("note/note.txt")));
            });
        }
    });

    assert_eq!(north.read("made.txt"), "north blue cold bears default");
    assert_eq!(south.read("made.txt"), "south red warm penguins blue");
    assert_eq!((north.read("begun"), south.read("begun")), ("bears\n".into(), "penguins\n".into()));
    assert!(north.read("terraform.tfstate").contains("north blue"));
    assert!(south.read("terraform.tfstate.d/blue/terraform.tfstate").contains("south red"));
    assert!(north.path("data/providers").is_dir() && !north.path(".terraform").exists());
    assert!(south.path(".terraform/providers").is_dir());
    assert_eq!(own_files(), before);

    for env in [north_env, south_env] {
        let root = open(&runtime, env);
        let locked = root.lock(Purpose::Plan(PlanMode::Normal)).unwrap();
        assert!(!locked.plan(&PlanOptions::default(), &mut Silent).unwrap().plan.has_changes());
    }
}

#[test]
fn two_roots_on_one_state_exclude_each_other() {
    let sandbox = configured(r#"resource "terraform_data" "a" {}"#);
    let runtime = Runtime::default();
    let (first, second) = (open(&runtime, env_of(&sandbox)), open(&runtime, env_of(&sandbox)));
    let purpose = Purpose::Apply(PlanMode::Normal);

    let locked = first.lock(purpose).unwrap();
    // Closing the file after a read must not release the lock.
    second.read_state().unwrap();
    let refusal = second.lock(purpose).err().unwrap().to_string();
    assert!(refusal.contains("state lock"), "{refusal}");
    drop(locked);
    second.lock(purpose).unwrap();
}
