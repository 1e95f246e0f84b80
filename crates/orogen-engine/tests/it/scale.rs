//! The size of a plan, and the work of making it, are linear in the number of instances.

use crate::rig::{Files, Rig, main_tf};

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

/// Counts the bytes that a plan of this size allocates on the evaluating thread.
fn assert_linear_work(files: impl Fn(usize) -> Files) {
    let work = |size| {
        let (rig, files) = (Rig::default(), files(size));
        allocation_counter::measure(|| drop(rig.plan(&files))).bytes_total
    };
    let (small, large) = (work(100), work(1000));
    assert!(large <= 13 * small, "{small} bytes for 100, {large} for 1000: {:?}", files(1));
}

#[test]
fn a_list_of_all_instances_is_built_once_for_a_block() {
    for value in [
        "element(fake_object.a[*].name, count.index)",
        "fake_object.a.*.name[count.index]",
        "concat(fake_object.a[*].name, [\"\"])[count.index]",
        "(local.on ? { for one in fake_object.a : one.name => one.name } : {})[count.index]",
        "(local.on ? local.names : {})[count.index]",
    ] {
        assert_linear_work(|size| {
            main_tf(&format!(
                r#"
                locals {{
                  on    = true
                  names = {{ for n in range({size}) : n => "name-${{n}}" }}
                }}
                resource "fake_object" "a" {{
                  count = {size}
                  name  = count.index
                }}
                resource "fake_object" "b" {{
                  count = {size}
                  value = {value}
                }}"#
            ))
        });
    }
}

#[test]
fn a_map_given_to_every_module_instance_is_converted_once() {
    assert_linear_work(|size| {
        let root = format!(
            r#"
            locals {{ all = {{ for n in range({size}) : n => {{ port = n }} }} }}
            module "m" {{
              source = "./m"
              count  = {size}
              all    = local.all
            }}"#
        );
        let module = r#"variable "all" { type = map(object({ port = string, open = optional(bool, true) })) }"#;
        vec![("main.tf".into(), root), ("m/main.tf".into(), module.into())]
    });
}

#[test]
fn the_saved_plan_of_a_chain_does_not_repeat_its_dependencies() {
    let size = |length: usize| {
        let link = |n: usize| format!("resource \"fake_object\" \"n{}\" {{ value = fake_object.n{n}.id }}\n", n + 1);
        let files = main_tf(&((0..length).map(link).collect::<String>() + "resource \"fake_object\" \"n0\" {}"));
        let mut rig = Rig::default();
        rig.apply(&files);
        let plan = rig.plan(&files);
        let saved = orogen_plan::file::encode(&plan, &Default::default()).unwrap();
        assert_eq!(orogen_plan::file::decode(&saved).unwrap().0.prior_state.resources, plan.prior_state.resources);
        saved.len()
    };
    let (small, large) = (size(30), size(300));
    assert!(large <= 11 * small, "{small} bytes for 30, {large} for 300");
}

#[test]
fn suggestions_for_many_misspelt_names_take_linear_work() {
    let work = |size| {
        let config: String = (0..size).map(|n| format!("locals {{ name_{n} = local.nome_{n} }}\n")).collect();
        let (rig, files) = (Rig::default(), main_tf(&config));
        let plan = || assert!(rig.try_plan(&files).err().unwrap().to_string().contains("name_0"));
        allocation_counter::measure(plan).count_total
    };
    let (small, large) = (work(200), work(2000));
    assert!(large <= 13 * small, "{small} allocations for 200, {large} for 2000");
}

#[test]
fn many_targets_or_excludes_take_linear_work() {
    for is_exclude in [false, true] {
        let work = |size| {
            let files = main_tf(&format!("resource \"fake_object\" \"a\" {{ count = {} }}", 2 * size));
            let patterns = (0..size).map(|n| format!("fake_object.a[{n}]").parse().unwrap()).collect();
            let mut rig = Rig::default();
            *if is_exclude { &mut rig.options.excludes } else { &mut rig.options.targets } = patterns;
            allocation_counter::measure(|| assert_eq!(rig.plan(&files).changes.len(), size)).count_total
        };
        let (small, large) = (work(100), work(1000));
        assert!(large <= 13 * small, "{small} allocations for 100, {large} for 1000");
    }
}
