//! The size of a plan's order is linear in the number of instances.

use crate::rig::{Files, Rig};

fn files(instances: usize, revision: u8) -> Files {
    let root = format!(
        r#"
        resource "fake_object" "a" {{
          count   = {instances}
          trigger = {revision}
        }}
        module "m" {{
          source = "./m"
          count  = {instances}
          id     = fake_object.a[count.index].id
        }}
        resource "fake_object" "z" {{
          count   = {instances}
          trigger = module.m[count.index].id
        }}"#
    );
    let module = r#"
        variable "id" {}
        resource "fake_object" "b" { trigger = var.id }
        resource "fake_object" "c" { trigger = fake_object.b.id }
        output "id" { value = fake_object.c.id }"#;
    vec![("main.tf".into(), root), ("m/main.tf".into(), module.into())]
}

#[test]
fn replacing_everything_takes_edges_in_proportion_to_instances() {
    let size = |instances| {
        let mut rig = Rig::default();
        rig.apply(&files(instances, 1));
        let plan = rig.plan(&files(instances, 2));
        assert_eq!(plan.changes.iter().filter(|change| change.action.is_replace()).count(), 4 * instances);
        plan.steps.steps.len() + plan.steps.edges.len() + plan.links.len()
    };
    let (small, large) = (size(10), size(100));
    assert!(large <= 10 * small, "{small} for 10 instances, {large} for 100");
}
