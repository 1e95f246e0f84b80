use orogen_addr::{Dialect, ModuleInstance, ResourceInstance};
use orogen_config::moves::{Declared, Moves, Removals};
use orogen_config::{Config, ModuleId};

use crate::{config, config_in, summaries};

/// Turns each line `FROM -> TO` into a `moved` block of four lines.
fn with_blocks(text: &str) -> String {
    let line = |line: &str| match line.split_once(" -> ") {
        Some((from, to)) => format!("moved {{\nfrom = {from}\nto = {to}\n}}\n"),
        None => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

/// The final address of each instance, and then the blocked moves.
fn apply(config: &Config, state: &[&str]) -> Vec<String> {
    let state: Vec<ResourceInstance> = state.iter().map(|addr| addr.parse().unwrap()).collect();
    let outcome = Moves::new(config).unwrap().apply(&state);
    let blocked = outcome.blocked.iter().map(|each| format!("blocked {} {}", each.actual, each.wanted));
    state.iter().map(|old| outcome.moved.get(old).unwrap_or(old).to_string()).chain(blocked).collect()
}

#[track_caller]
fn check(text: &str, state: &[&str], expected: &[&str]) {
    assert_eq!(apply(&config(&with_blocks(text)), state), expected);
}

#[test]
fn resources_keys_and_types() {
    check("x.a -> y.b", &["x.a[0]", "x.a[1]", "x.c"], &["y.b[0]", "y.b[1]", "x.c"]);
    check("x.a -> x.a[\"k\"]", &["x.a", "x.a[1]"], &["x.a[\"k\"]", "x.a[1]"]);
    check("x.b[0] -> x.b[\"k\"]\nx.a -> x.b", &["x.a[0]"], &["x.b[\"k\"]"]);
    check("x.a -> x.b\nx.a[0] -> x.c", &["x.a[0]", "x.a[1]"], &["x.c", "x.b[1]"]);
}

#[test]
fn an_occupied_destination_blocks() {
    check("x.a -> x.b", &["x.a[0]", "x.b[1]"], &["x.a[0]", "x.b[1]", "blocked x.a x.b"]);
    check(
        "module.a -> module.b",
        &["module.a.x.a", "module.a.module.c.x.a", "module.b.x.b"],
        &["module.a.x.a", "module.b.module.c.x.a", "module.b.x.b", "blocked module.a module.b"],
    );
}

#[test]
fn a_module_moves_together_with_its_own_blocks() {
    let child = "module \"new\" {\nsource = \"./m\"\ncount = 2\n}\n-- m/main.tf --\nx.a -> x.b";
    let expected = ["module.new[0].x.b", "module.new[1].x.b"];
    check(&format!("module.old -> module.new\n{child}"), &["module.old[0].x.a", "module.old[1].x.a"], &expected);
    check(&format!("module.new -> module.new[1]\n{child}"), &["module.new.x.a"], &expected[1..]);
    check("module.a -> module.a.module.b", &["module.a.x.a"], &["module.a.module.b.x.a"]);
}

#[test]
fn count_implies_a_move_unless_a_block_names_the_resource() {
    let text = "resource \"x\" \"a\" { count = 2 }\nresource \"x\" \"b\" {}\nresource \"x\" \"c\" { for_each = {} }\n";
    check(text, &["x.a", "x.b[0]", "x.b[1]", "x.c"], &["x.a[0]", "x.b", "x.b[1]", "x.c"]);
    check(&format!("{text}x.z -> x.a[1]"), &["x.a"], &["x.a"]);
}

#[test]
fn only_opentofu_implies_moves_of_modules() {
    let text = "module \"m\" {\nsource = \"./m\"\ncount = 1\n}\n-- m/main.tf --\nresource \"x\" \"a\" {}";
    let state = ["module.m.x.a[0]"];
    assert_eq!(apply(&config_in(Dialect::OpenTofu, text), &state), ["module.m[0].x.a"]);
    assert_eq!(apply(&config_in(Dialect::Terraform, text), &state), ["module.m.x.a"]);
}

#[test]
fn a_chain_is_followed_from_any_point_in_any_order() {
    for seed in 0..50 {
        let mut random = fastrand::Rng::with_seed(seed);
        let length = random.usize(1..20);
        let mut lines: Vec<String> = (0..length).map(|n| format!("x.r{n} -> x.r{}", n + 1)).collect();
        random.shuffle(&mut lines);
        check(&lines.join("\n"), &[&format!("x.r{}", random.usize(0..length))], &[&format!("x.r{length}")]);
    }
}

struct AllSingle<'a>(&'a Config);

impl Declared for AllSingle<'_> {
    fn module_instances(&self, module: ModuleId) -> Vec<ModuleInstance> {
        vec![self.0.modules[module].path.unkeyed()]
    }

    fn has_instance(&self, instance: &ResourceInstance) -> bool {
        instance.key.is_none() && self.0.resource(&instance.config()).is_some()
    }
}

#[test]
fn invalid_moves() {
    let errors = |text| {
        let config = config(&with_blocks(text));
        summaries(&Moves::new(&config).map_or_else(|errors| errors, |moves| moves.validate(&AllSingle(&config))))
    };
    assert_eq!(errors("x.a -> x.a"), ["1 Redundant moved block"]);
    assert_eq!(errors("x.z -> x.a\nx.a -> x.b\nx.b -> x.a"), ["5 Cycle of moved blocks"]);
    assert_eq!(errors("x.a -> x.b\nx.a -> x.c"), ["5 Ambiguous moved blocks"]);
    assert_eq!(errors("x.a -> x.c\nx.b -> x.c"), ["5 Ambiguous moved blocks"]);
    assert_eq!(errors("x.a -> x.b\nresource \"x\" \"a\" {}"), ["1 Moved object still exists"]);
    assert!(errors("x.a[0] -> x.a\nx.a[0] -> x.a\nresource \"x\" \"a\" {}").is_empty());
}

#[test]
fn the_nearest_removed_block_applies_with_the_dialects_default() {
    let text = "removed { from = module.a }\nremoved {\nfrom = module.a.x.kept\nlifecycle { destroy = false }\n}";
    let destroys = |dialect, addr: &str| {
        let config = config_in(dialect, text);
        Removals::new(&config).lookup(&addr.parse().unwrap()).map(|(_, block)| block.destroy)
    };
    assert_eq!(destroys(Dialect::Terraform, "module.a.module.b.x.a"), Some(true));
    assert_eq!(destroys(Dialect::OpenTofu, "module.a.module.b.x.a"), Some(false));
    assert_eq!(destroys(Dialect::Terraform, "module.a.x.kept"), Some(false));
    assert_eq!(destroys(Dialect::Terraform, "x.kept"), None);
}
