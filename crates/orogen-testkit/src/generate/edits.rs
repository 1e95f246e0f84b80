//! Draws a first configuration, and the edits of its later revisions.

use rand::rngs::StdRng;
use rand::seq::{IteratorRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use super::files::block;
use super::model::{Block, Id, Kind, Link, Model, Module, Repeat, Via};

const DEEPEST_CALL: usize = 2;
const IGNORED: [&str; 10] = [
    "all",
    "[input]",
    "[input.text]",
    "[input.reads]",
    "[input.tags]",
    "[input.tags[\"a\"]]",
    "[input.tags[\"b\"], input.items[1]]",
    "[input.items[0]]",
    "[triggers_replace]",
    "[triggers_replace.number]",
];

pub struct Editor {
    pub rng: StdRng,
    pub model: Model,
    /// Files cost a provider, so few cases have them.
    pub has_files: bool,
    names_used: usize,
}

impl Editor {
    pub fn new(seed: u64) -> Editor {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut editor = Editor { has_files: rng.gen_bool(0.08), rng, model: Model::default(), names_used: 0 };
        editor.populate(None);
        editor
    }

    fn populate(&mut self, module: Module) {
        let depth = module.and_then(|id| self.model.block(id)).map_or(0, |call| self.model.lineage(call).len());
        let mut kinds = vec![Kind::Resource; if depth == 0 { 3 } else { self.rng.gen_range(1..=2) }];
        let call_chance = if depth == DEEPEST_CALL { 0.0 } else { 0.45 };
        for (kind, chance) in [(Kind::Data, 0.4), (Kind::Local, 0.3), (Kind::Call, call_chance)] {
            if self.rng.gen_bool(chance) {
                kinds.push(kind);
            }
        }
        if depth == 0 {
            kinds.push(Kind::Call);
        }
        if self.has_files {
            kinds.push(Kind::File);
        }
        kinds.shuffle(&mut self.rng);
        kinds.extend([Kind::Output; 2]);
        for kind in kinds {
            self.add(module, kind);
        }
    }

    fn new_name(&mut self) -> String {
        self.names_used += 1;
        format!("b{}", self.names_used)
    }

    /// Adds a block at the end of a module, and gives its position.
    fn add(&mut self, module: Module, kind: Kind) -> usize {
        let (name, at) = (self.new_name(), self.model.blocks.len());
        let (id, is_resource) = (self.names_used, kind == Kind::Resource);
        self.model.blocks.push(Block {
            id,
            name,
            module,
            kind,
            repeat: Repeat::Single,
            links: Vec::new(),
            text: 0,
            tags: self.rng.gen_range(0..5),
            items: 0,
            trigger: self.rng.gen_range(0..2),
            create_before_destroy: is_resource && self.rng.gen_bool(0.15),
            ignore_changes: IGNORED.choose(&mut self.rng).copied().filter(|_| is_resource && self.rng.gen_bool(0.3)),
            is_imported: false,
        });
        if self.model.blocks[at].has_instances() && self.rng.gen_bool(if kind == Kind::Call { 0.7 } else { 0.4 }) {
            self.reshape(at);
        }
        let fewest = usize::from(!self.model.blocks[at].has_instances());
        for _ in 0..self.rng.gen_range(fewest..=2) {
            self.link(at);
        }
        if kind == Kind::Call {
            self.populate(Some(id));
        }
        at
    }

    /// The position of one of the blocks that are `wanted`.
    pub fn choose(&mut self, wanted: impl Fn(&Block) -> bool) -> Option<usize> {
        (0..self.model.blocks.len()).filter(|&at| wanted(&self.model.blocks[at])).choose(&mut self.rng)
    }

    fn choose_module(&mut self) -> Module {
        let calls = self.model.blocks.iter().filter(|block| block.kind == Kind::Call);
        calls.map(|call| Some(call.id)).chain([None]).choose(&mut self.rng).flatten()
    }

    fn choose_earlier(&mut self, at: usize, wanted: impl Fn(&Block) -> bool) -> Option<Id> {
        let module = self.model.blocks[at].module;
        let earlier = self.model.blocks[..at].iter().filter(|block| block.module == module && wanted(block));
        earlier.choose(&mut self.rng).map(|block| block.id)
    }

    fn link(&mut self, at: usize) {
        let earlier = self.choose_earlier(at, |block| block.kind != Kind::Output);
        let block = &mut self.model.blocks[at];
        let target = match block.repeat {
            Repeat::Like(id) if self.rng.gen_bool(0.5) => Some(id),
            _ if block.module.is_some() && block.kind != Kind::Output && self.rng.gen_bool(0.3) => None,
            _ => earlier,
        };
        let via = match self.rng.gen_range(0..10) {
            0..4 => Via::Argument,
            4..6 => Via::OtherArgument,
            6..8 => Via::DependsOn,
            _ => Via::ReplaceTriggeredBy,
        };
        let (instances, attribute) = (self.rng.gen_range(0..120), self.rng.gen_range(0..120));
        block.links.push(Link { target, via, instances, attribute, through_local: self.rng.gen_bool(0.15) });
    }

    fn reshape(&mut self, at: usize) {
        let repeated = self.choose_earlier(at, |block| block.repeat != Repeat::Single);
        self.model.blocks[at].repeat = match (&self.model.blocks[at].repeat, repeated) {
            (Repeat::Single, Some(id)) if self.rng.gen_bool(0.35) => Repeat::Like(id),
            (Repeat::Single, _) if self.rng.gen_bool(0.5) => Repeat::Count(2),
            (Repeat::Single, _) => Repeat::Keys(vec!["a", "b"]),
            (Repeat::Count(_), _) if self.rng.gen_bool(0.5) => Repeat::Keys(vec!["a", "b"]),
            _ => Repeat::Single,
        };
    }

    fn resize(&mut self, at: usize) {
        let size = [0, 1, 1, 2, 2, 3][self.rng.gen_range(0..6)];
        match &mut self.model.blocks[at].repeat {
            Repeat::Count(count) => *count = size,
            Repeat::Keys(keys) => {
                *keys = ["a", "b", "c"].into_iter().choose_multiple(&mut self.rng, size);
                keys.sort();
            }
            Repeat::Single | Repeat::Like(_) => {}
        }
    }

    /// One edit that needs no `moved`, `removed` or `import` block. `None` if nothing suits the one that is drawn.
    pub fn edit(&mut self) -> Option<()> {
        let resource = self.choose(|block| block.kind == Kind::Resource)?;
        let any = self.choose(|_| true)?;
        let repeatable = self.choose(Block::has_instances)?;
        let blocks = &mut self.model.blocks;
        match self.rng.gen_range(0..25) {
            0..3 => blocks[repeatable].text += 1,
            3..6 => blocks[resource].tags += 1,
            6..8 => blocks[resource].items += 1,
            8..11 => blocks[resource].trigger += 1,
            11 => blocks[resource].create_before_destroy ^= true,
            12 => blocks[resource].ignore_changes = IGNORED.choose(&mut self.rng).copied(),
            13 => drop(blocks[any].links.pop()),
            14 => self.link(any),
            15 => self.reshape(repeatable),
            16 => self.model.outside += 1,
            17 => {
                let id = blocks[any].id;
                self.model.remove(id);
            }
            18 => self.model.blocks[any].name = self.new_name(),
            19 | 20 => {
                let module = self.choose_module();
                let at = self.add(module, Kind::Resource);
                let link = Link {
                    target: Some(self.model.blocks[at].id),
                    via: Via::Argument,
                    instances: self.rng.gen_range(0..120),
                    attribute: 0,
                    through_local: false,
                };
                let output = self.add(module, Kind::Output);
                self.model.blocks[output].links = vec![link];
            }
            _ => {
                let at = self.choose(|block| matches!(block.repeat, Repeat::Count(_) | Repeat::Keys(_)))?;
                self.resize(at);
            }
        }
        Some(())
    }

    /// One edit with a `moved`, `removed` or `import` block.
    pub fn refactor(&mut self) -> Option<()> {
        let at = self.choose(|block| block.is_managed() || block.kind == Kind::Call)?;
        let old = self.model.blocks[at].clone();
        let statement = match self.rng.gen_range(0..10) {
            0 | 1 => {
                self.model.blocks[at].name = self.new_name();
                moved(&old.address(), &self.model.blocks[at].address())
            }
            2 | 3 => self.move_instance(at)?,
            4 | 5 => self.move_into_module(at)?,
            6 | 7 => {
                self.model.remove(old.id);
                let lifecycle = block("lifecycle", &[format!("destroy = {}", self.rng.gen_bool(0.3))]);
                block("removed", &[format!("from = {}", old.address()), lifecycle])
            }
            _ => {
                for (address, id) in self.add_imported() {
                    let import = block("import", &[format!("to = {address}"), format!("id = {id:?}")]);
                    self.model.statements.push((None, import));
                }
                return Some(());
            }
        };
        self.model.statements.push((old.module, statement));
        Some(())
    }

    /// Changes a block's repetition, and gives one of its instances a new key.
    fn move_instance(&mut self, at: usize) -> Option<String> {
        let from = self.model.keys(&self.model.blocks[at]).into_iter().choose(&mut self.rng)?;
        self.reshape(at);
        let block = &self.model.blocks[at];
        let to = self.model.keys(block).into_iter().choose(&mut self.rng)?;
        (from != to).then(|| moved(&(block.address() + &from), &(block.address() + &to)))
    }

    /// Moves a block into one instance of a module that its own module calls.
    fn move_into_module(&mut self, at: usize) -> Option<String> {
        let old = self.model.blocks[at].clone();
        let call = self.choose(|block| block.kind == Kind::Call && block.module == old.module && old.is_managed())?;
        let call = &self.model.blocks[call];
        let key = self.model.keys(call).into_iter().choose(&mut self.rng)?;
        let to = format!("{}{key}.{}", call.address(), old.address());
        let (module, repeat) = (Some(call.id), self.model.repeat(&old).clone());
        self.model.blocks[at] = Block { module, repeat, ..old.clone() };
        Some(moved(&old.address(), &to))
    }

    /// Adds a resource, and gives the addresses and ids of some of its instances.
    pub fn add_imported(&mut self) -> Vec<(String, String)> {
        let module = self.choose_module();
        let at = self.add(module, Kind::Resource);
        self.model.blocks[at].is_imported = true;
        let block = &self.model.blocks[at];
        let chosen = self.model.instances(block).into_iter().choose_multiple(&mut self.rng, 2);
        chosen.into_iter().zip(1..).map(|(address, number)| (address, format!("{}-{number}", block.name))).collect()
    }
}

fn moved(from: &str, to: &str) -> String {
    block("moved", &[format!("from = {from}"), format!("to = {to}")])
}
