//! Random configurations: up to six blocks in the root or in a counted module, with any dependencies among them.

use std::fmt::Write;

use fastrand::Rng;
use orogen_addr::InstanceKey;

use crate::rig::Files;

const BLOCKS: usize = 6;
const PAIR: &str = "count = 2";

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Value,
    Trigger,
    DependsOn,
}

#[derive(Clone)]
struct Block {
    repetition: &'static str,
    create_before_destroy: bool,
    value: u8,
    trigger: u8,
    needs: Vec<(usize, Use)>,
    /// The needs of which each instance reads only the instance with the other key.
    keyed: Vec<usize>,
}

pub struct Model {
    blocks: Vec<Option<Block>>,
    module_instances: usize,
}

/// The same block is in the same place in every model, so that two models describe a change.
pub fn is_in_module(block: usize) -> bool {
    block % 3 == 2
}

impl Model {
    pub fn random(random: &mut Rng) -> Self {
        let mut order: Vec<_> = (0..BLOCKS).filter(|_| random.u8(0..6) > 0).collect();
        random.shuffle(&mut order);
        let mut blocks = vec![None; BLOCKS];
        for (position, &index) in order.iter().enumerate() {
            let uses = [Some(Use::Value), Some(Use::Trigger), Some(Use::DependsOn), None, None, None, None];
            let needs = order[..position].iter().filter_map(|&other| Some((other, random.choice(uses)??))).collect();
            let repetitions =
                ["", "", "", "", "count = 0", "count = 1", "count = 2", "for_each = toset([\"a\", \"b\"])"];
            let (repetition, create_before_destroy) = (random.choice(repetitions).unwrap(), random.u8(0..4) == 0);
            blocks[index] = Some(Block {
                repetition,
                create_before_destroy,
                value: random.u8(0..2),
                trigger: random.u8(0..2),
                needs,
                keyed: Vec::new(),
            });
        }
        Self { blocks, module_instances: random.usize(1..3) }
    }

    /// A model in which most blocks have two instances, and most references name one of them.
    pub fn random_keyed(random: &mut Rng) -> Self {
        let mut model = Self::random(random);
        model.blocks.iter_mut().flatten().filter(|_| random.u8(0..5) > 0).for_each(|block| block.repetition = PAIR);
        let is_pair: Vec<_> =
            model.blocks.iter().map(|it| it.as_ref().is_some_and(|it| it.repetition == PAIR)).collect();
        for (index, block) in model.blocks.iter_mut().enumerate() {
            let Some(block) = block.as_mut().filter(|_| is_pair[index]) else { continue };
            for &(other, how) in &block.needs {
                if how != Use::DependsOn && is_pair[other] && is_in_module(other) == is_in_module(index) {
                    block.keyed.push(other);
                }
            }
        }
        model
    }

    /// Whether one instance waits for another with `-by-instance`, however indirectly.
    pub fn waits(&self, (index, key): (usize, &InstanceKey), on: (usize, &InstanceKey)) -> bool {
        let Some(block) = &self.blocks[index] else { return false };
        let other_key = &InstanceKey::Int((*key == InstanceKey::Int(0)).into());
        block.needs.iter().any(|&(other, _)| match block.keyed.contains(&other) {
            true => (other, other_key) == on || self.waits((other, other_key), on),
            false => other == on.0 || self.depends(other, on.0),
        })
    }

    /// Whether one block depends on another, however indirectly.
    pub fn depends(&self, block: usize, on: usize) -> bool {
        self.blocks[block]
            .iter()
            .flat_map(|block| &block.needs)
            .any(|&(other, _)| other == on || self.depends(other, on))
    }

    pub fn files(&self) -> Files {
        let (mut root, mut module, mut arguments) = (String::new(), String::new(), String::new());
        for (index, block) in self.blocks.iter().enumerate() {
            let Some(block) = block else { continue };
            let ids = if block.repetition.is_empty() {
                "[fake_object.n#.id]"
            } else {
                "[for one in fake_object.n# : one.id]"
            };
            let ids = ids.replace('#', &index.to_string());
            if is_in_module(index) {
                writeln!(module, "output \"n{index}\" {{ value = {ids} }}\nlocals {{ n{index} = {ids} }}").unwrap();
                writeln!(root, "locals {{ n{index} = module.m[0].n{index} }}").unwrap();
            } else {
                writeln!(root, "locals {{ n{index} = {ids} }}").unwrap();
                writeln!(arguments, "n{index} = local.n{index}").unwrap();
                writeln!(module, "variable \"n{index}\" {{}}\nlocals {{ n{index} = var.n{index} }}").unwrap();
            }
            *if is_in_module(index) { &mut module } else { &mut root } += &block.text(index);
        }
        writeln!(root, "module \"m\" {{\nsource = \"./m\"\ncount = {}\n{arguments}}}", self.module_instances).unwrap();
        vec![("main.tf".into(), root), ("m/main.tf".into(), module)]
    }
}

impl Block {
    fn text(&self, index: usize) -> String {
        let list = |wanted| {
            self.needs
                .iter()
                .filter(|need| need.1 == wanted)
                .map(|(other, _)| match self.keyed.contains(other) {
                    true => format!("fake_object.n{other}[1 - count.index].id, "),
                    false => format!("local.n{other}, "),
                })
                .collect::<String>()
        };
        let Self { repetition, create_before_destroy, value, trigger, .. } = self;
        let (values, triggers, depends_on) = (list(Use::Value), list(Use::Trigger), list(Use::DependsOn));
        format!(
            "resource \"fake_object\" \"n{index}\" {{\n{repetition}\nname = \"n{index}\"\nvalue = jsonencode([{values}{value}])\n\
             trigger = jsonencode([{triggers}{trigger}])\ndepends_on = [{depends_on}]\n\
             lifecycle {{ create_before_destroy = {create_before_destroy} }}\n}}\n"
        )
    }
}
