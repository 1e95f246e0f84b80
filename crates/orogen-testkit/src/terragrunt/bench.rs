//! Times `orogen plan -all` beside `terragrunt run --all plan` with OpenTofu, on a tree that is applied.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::Sandbox;

const ENVIRONMENTS: usize = 10;
/// In each environment, every unit depends on the one before it.
const LAYERS: usize = 5;
const UNITS: usize = ENVIRONMENTS * LAYERS;

const ROOT: &str = r#"
locals { env = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals }
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite_terragrunt" }
  config   = { path = "${get_parent_terragrunt_dir()}/states/${path_relative_to_include()}/terraform.tfstate" }
}
inputs = { environment = local.env.name }
"#;

const MODULE: &str = r#"
variable "environment" { type = string }
variable "parent" { default = "none" }
resource "terraform_data" "part" {
  count = 10
  input = "${var.environment}-${var.parent}-${count.index}"
}
output "id" { value = terraform_data.part[0].id }
"#;

const UNIT: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "../../../modules//layer" }
"#;

/// A table with the median of `runs` runs of each tool, after one that is not timed.
pub fn compare(tool: &Path, runs: usize) -> Result<String, String> {
    let sandbox = Sandbox::new(tool);
    sandbox.write("root.hcl", ROOT).write("modules/layer/main.tf", MODULE);
    for environment in 0..ENVIRONMENTS {
        sandbox.write(format!("live/env{environment}/env.hcl"), format!("locals {{ name = \"env{environment}\" }}\n"));
        for layer in 0..LAYERS {
            let dependency = layer.checked_sub(1).map(|before| {
                format!(
                    "dependency \"before\" {{\n  config_path = \"../layer{before}\"\n  mock_outputs = {{ id = \"mock\" }}\n}}\n\
                     inputs = {{ parent = dependency.before.outputs.id }}\n"
                )
            });
            let text = UNIT.to_owned() + &dependency.unwrap_or_default();
            sandbox.write(format!("live/env{environment}/layer{layer}/terragrunt.hcl"), text);
        }
    }
    run(&mut sandbox.tool(&["init", "-all"]))?;
    run(&mut sandbox.tool(&["apply", "-all", "-auto-approve"]))?;
    // With a change to plan, either command would fail.
    let ours = median(runs, || sandbox.tool(&["plan", "-all", "-detailed-exitcode"]))?;
    let arguments = ["run", "--all", "--", "plan", "-detailed-exitcode"];
    let theirs = median(runs, || super::command(&sandbox, "tofu".as_ref(), &arguments))?;
    let (ours, theirs) = (ours.as_secs_f64(), theirs.as_secs_f64());
    Ok(format!(
        "| Workload | Orogen | Terragrunt with OpenTofu | Ratio |\n|---|---|---|---|\n\
         | plan {UNITS} units, no changes | {ours:.3} s | {theirs:.3} s | {:.1}x |",
        theirs / ours
    ))
}

fn median(runs: usize, command: impl Fn() -> Command) -> Result<Duration, String> {
    run(&mut command())?;
    let mut times = (0..runs.max(1)).map(|_| run(&mut command())).collect::<Result<Vec<_>, _>>()?;
    times.sort();
    Ok(times[times.len() / 2])
}

fn run(command: &mut Command) -> Result<Duration, String> {
    let start = Instant::now();
    let output = command.output().map_err(|cause| format!("{:?}: {cause}", command.get_program()))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{:?} ended with {}:\n{said}", command.get_program(), output.status));
    }
    Ok(start.elapsed())
}
