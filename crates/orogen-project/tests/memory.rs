//! A root that is dropped leaves nothing behind. This is a program of its own, since it counts every allocation.

#![allow(clippy::unwrap_used)]

mod support;

use std::alloc::System;

use orogen_plan::{PlanMode, Silent};
use orogen_project::{ApplyOptions, PlanOptions, Purpose, Runtime};
use orogen_testkit::{require_providers, wait_until};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use support::{configured, env_of, initialized, open};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const WARM_UP: usize = 10;
const ROUNDS: usize = 200;
/// Room for a pool or a table that grows once. A leak of 100 bytes in each round exceeds it.
const SLACK_BYTES: usize = 16 << 10;

const CONFIG: &str = r#"
variable "size" { default = 3 }

module "part" {
  source = "./part"
  count  = var.size
  text   = templatefile("greeting.tpl", { index = count.index })
}

resource "null_resource" "kept" {
  triggers = { texts = join(",", module.part[*].text) }
}
"#;

const PART: &str = r#"
variable "text" {}
resource "terraform_data" "copy" { input = regex("[a-z]+ [0-9]", var.text) }
output "text" { value = terraform_data.copy.output }
"#;

fn live_bytes() -> usize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated - stats.bytes_deallocated
}

/// Threads and open files, where the system lists them.
fn handles() -> [usize; 2] {
    ["/proc/self/task", "/proc/self/fd"].map(|dir| std::fs::read_dir(dir).map_or(0, Iterator::count))
}

#[test]
fn loading_and_planning_200_times_takes_no_more_memory() {
    if !require_providers(&["null"]) {
        return;
    }
    let sandbox = configured(CONFIG);
    sandbox.write("part/main.tf", PART).write("greeting.tpl", "hello ${index}");
    let (runtime, env) = (Runtime::default(), env_of(&sandbox));
    {
        let root = initialized(&runtime, env.clone());
        let mut locked = root.lock(Purpose::Apply(PlanMode::Normal)).unwrap();
        let planned = locked.plan(&PlanOptions::default(), &mut Silent).unwrap();
        locked.apply(&planned, &ApplyOptions::default(), &mut Silent).unwrap();
    }
    let load_and_plan = || {
        let root = open(&runtime, env.clone().with_vars([("TF_VAR_size", "4")]));
        let locked = root.lock(Purpose::Plan(PlanMode::Normal)).unwrap();
        let planned = locked.plan(&PlanOptions::default(), &mut Silent).unwrap();
        assert!(planned.diagnostics.is_empty() && planned.plan.has_changes());
        locked.unlock().unwrap();
    };

    (0..WARM_UP).for_each(|_| load_and_plan());
    let (bytes, [threads, files]) = (live_bytes(), handles());
    (0..ROUNDS).for_each(|_| load_and_plan());

    // The threads of the last round may still be ending.
    wait_until("the threads and files of the last round are gone", || {
        let [threads_now, files_now] = handles();
        threads_now <= threads && files_now <= files
    });
    let grown = live_bytes().saturating_sub(bytes);
    assert!(grown < SLACK_BYTES, "{grown} more bytes are in use after {ROUNDS} rounds");
}
