//! What the benchmark runs. Each workload turns a size into files, one command, and text that a right answer holds.

use super::slow_api;

const PLAN: &[&str] = &["plan", "-no-color", "-input=false"];
const APPLY: &[&str] = &["apply", "-no-color", "-auto-approve"];

pub struct Workload {
    pub name: &'static str,
    pub size: usize,
    pub build: fn(usize) -> Job,
}

pub struct Job {
    pub files: Vec<(String, String)>,
    pub args: &'static [&'static str],
    pub answer: String,
    /// Every run starts from the state that applying the files leaves.
    pub applied: bool,
    /// Flags that only Orogen has.
    pub own_args: &'static [&'static str],
    /// Every run starts with `init`, and with nothing cached or installed.
    pub cold: bool,
    /// The directories in which a peer runs the command, one to a core. Orogen runs it once, at the top.
    pub roots: Vec<String>,
}

pub const WORKLOADS: &[Workload] = &[
    Workload { name: "startup", size: 1, build: |n| creating(wide(n), n) },
    Workload { name: "wide-plan", size: 6000, build: |n| creating(wide(n), n) },
    Workload { name: "wide-apply", size: 1600, build: |n| job(wide(n), APPLY, format!("Resources: {n} added")) },
    Workload { name: "wide-noop", size: 2000, build: |n| on_state(wide(n), PLAN, "No changes.".into()) },
    Workload {
        name: "wide-destroy",
        size: 1000,
        build: |n| on_state(wide(n), &["destroy", "-no-color", "-auto-approve"], format!("Resources: {n} destroyed")),
    },
    Workload { name: "indexed-plan", size: 500, build: |n| creating(indexed(n), 2 * n) },
    Workload { name: "indexed-noop", size: 600, build: |n| on_state(indexed(n), PLAN, "No changes.".into()) },
    Workload { name: "layered", size: 2000, build: |n| creating(layered(n), n) },
    Workload { name: "modules", size: 640, build: modules },
    Workload { name: "expressions", size: 4000, build: |n| job(expressions(n), PLAN, format!("rules = {}", 4 * n)) },
    Workload {
        name: "grpc-plan",
        size: 2000,
        build: |n| creating(block("null_resource", "a", n, "triggers = { n = count.index }"), n),
    },
    Workload { name: "aws-validate", size: 3, build: |n| job(aws(n), &["validate", "-no-color"], "is valid".into()) },
    Workload { name: "aws-plan", size: 3, build: |n| creating(aws(n), n + 3) },
    Workload { name: "makespan", size: 8, build: |n| job(lanes(n), APPLY, format!("Resources: {} added", 4 * n)) },
    Workload {
        name: "show-json",
        size: 60_000,
        build: |n| on_state(wide(n), &["show", "-json"], format!("\"item-{}\"", n - 1)),
    },
    Workload {
        name: "state-list",
        size: 160_000,
        build: |n| on_state(wide(n), &["state", "list"], format!("a[{}]", n - 1)),
    },
    Workload { name: "fmt-check", size: 1000, build: formatting },
    Workload {
        name: "waiting-refresh-10",
        size: 100,
        build: |n| on_state(slow_api::layers(n), PLAN, "No changes.".into()),
    },
    Workload {
        name: "waiting-refresh-50",
        size: 100,
        build: |n| on_state(slow_api::layers(n), &["plan", "-no-color", "-parallelism=50"], "No changes.".into()),
    },
    Workload {
        name: "waiting-chain",
        size: 90,
        build: |n| job(slow_api::chain(n), APPLY, format!("Resources: {n} added")),
    },
    Workload {
        name: "waiting-lanes",
        size: 8,
        build: |n| Job {
            own_args: &["-by-instance"],
            ..job(slow_api::lanes(n), APPLY, format!("Resources: {} added", 4 * n))
        },
    },
    Workload { name: "cold-aws", size: 3, build: |n| Job { cold: true, ..creating(aws(n), n + 3) } },
    Workload { name: "roots-aws", size: 8, build: roots },
];

fn job(main: String, args: &'static [&'static str], answer: String) -> Job {
    Job {
        files: vec![("main.tf".into(), main)],
        args,
        answer,
        applied: false,
        own_args: &[],
        cold: false,
        roots: Vec::new(),
    }
}

fn creating(main: String, objects: usize) -> Job {
    job(main, PLAN, format!("Plan: {objects} to add, 0 to change, 0 to destroy."))
}

fn on_state(main: String, args: &'static [&'static str], answer: String) -> Job {
    Job { applied: true, ..job(main, args, answer) }
}

fn block(type_name: &str, name: &str, count: usize, body: &str) -> String {
    format!("resource {type_name:?} {name:?} {{\n  count = {count}\n  {body}\n}}\n")
}

fn wide(count: usize) -> String {
    block("terraform_data", "a", count, "input = \"item-${count.index}\"")
}

fn indexed(count: usize) -> String {
    wide(count) + &block("terraform_data", "b", count, "input = terraform_data.a[count.index].output")
}

/// Ten layers of separate blocks, each of which reads two of the layer before.
fn layered(blocks: usize) -> String {
    let width = blocks.div_ceil(10);
    let text = |index: usize| {
        let above = |column: usize| format!("terraform_data.n{}.id", index / width * width - width + column % width);
        let input =
            if index < width { index.to_string() } else { format!("[{}, {}]", above(index), above(7 * index + 1)) };
        format!("resource \"terraform_data\" \"n{index}\" {{\n  input = {input}\n}}\n")
    };
    (0..blocks).map(text).collect()
}

/// An expression for the numbers below `count`, which `range` alone stops short of.
fn numbers(count: usize) -> String {
    format!(
        "slice(flatten([for high in range({}) : [for low in range(200) : high * 200 + low]]), 0, {count})",
        count.div_ceil(200)
    )
}

/// Four calls in a row, each with a quarter of the instances.
fn modules(instances: usize) -> Job {
    let mut main = format!("locals {{\n  keys = toset([for n in {} : \"k${{n}}\"])\n}}\n", numbers(instances / 4));
    for call in 0..4 {
        let previous = if call == 0 { String::new() } else { format!("module.m{}", call - 1) };
        main += &format!(
            "module \"m{call}\" {{\n  source = \"./m\"\n  for_each = local.keys\n  name = each.key\n  depends_on = [{previous}]\n}}\n"
        );
    }
    let mut job = creating(main, instances / 4 * 8);
    job.files.push(("m/main.tf".into(), include_str!("module.tf").into()));
    job
}

fn expressions(services: usize) -> String {
    format!("locals {{\n  numbers = {}\n}}\n{}", numbers(services), include_str!("expressions.tf"))
}

fn aws(subnets: usize) -> String {
    let subnet = "vpc_id = aws_vpc.main.id\n  cidr_block = cidrsubnet(aws_vpc.main.cidr_block, 12, count.index)";
    include_str!("aws.tf").to_owned() + &block("aws_subnet", "private", subnets, subnet)
}

fn roots(count: usize) -> Job {
    let roots: Vec<_> = (0..count).map(|n| format!("root{n}")).collect();
    let files = roots
        .iter()
        .map(|root| (format!("{root}/main.tf"), aws(3) + "terraform {\n  backend \"local\" {}\n}\n"))
        .collect();
    Job { files, roots, own_args: &["-all"], ..job(String::new(), PLAN, "6 to add, 0 to change, 0 to destroy.".into()) }
}

/// Four stages of sleeps, in which a different quarter of the lanes is slow each time.
fn lanes(lanes: usize) -> String {
    let stage = |stage: usize| {
        let previous = if stage == 0 { "0".into() } else { format!("time_sleep.s{}[count.index].id", stage - 1) };
        let body = format!(
            "create_duration = count.index % 4 == {stage} ? \"1500ms\" : \"100ms\"\n  triggers = {{ previous = {previous} }}"
        );
        block("time_sleep", &format!("s{stage}"), lanes, &body)
    };
    (0..4).map(stage).collect()
}

/// Tidy files of about 180 lines, and one that is not.
fn formatting(count: usize) -> Job {
    let mut job = job("locals {\na=1\n}\n".into(), &["fmt", "-write=false", "-recursive"], "main.tf".into());
    job.files.extend((0..count).map(|n| (format!("d{}/f{n}.tf", n / 100), include_str!("expressions.tf").repeat(8))));
    job
}
