//! A configuration as the generator sees it. Any model is valid: a link whose target is gone is left out.

/// A block's identity, which outlasts its name.
pub type Id = usize;
/// A module, by the call that makes it. `None` is the root.
pub type Module = Option<Id>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Resource,
    /// A resource that can drift.
    File,
    Data,
    Local,
    Output,
    Call,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Repeat {
    Single,
    Count(usize),
    Keys(Vec<&'static str>),
    /// One instance for each of an earlier block's.
    Like(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Argument,
    /// An argument that forces a replacement, or a module's second variable.
    OtherArgument,
    DependsOn,
    ReplaceTriggeredBy,
}

/// The numbers choose among the forms that the target allows when the link is written.
#[derive(Clone, Debug)]
pub struct Link {
    /// An earlier block of the same module, or else one of its variables.
    pub target: Option<Id>,
    pub via: Via,
    pub instances: usize,
    pub attribute: usize,
    pub through_local: bool,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub id: Id,
    pub name: String,
    pub module: Module,
    pub kind: Kind,
    pub repeat: Repeat,
    pub links: Vec<Link>,
    /// The values of the arguments, each of which an edit can raise.
    pub text: usize,
    pub tags: usize,
    pub items: usize,
    pub trigger: usize,
    pub create_before_destroy: bool,
    pub ignore_changes: Option<&'static str>,
    /// An imported object has nothing but an id until it is updated.
    pub is_imported: bool,
}

#[derive(Default)]
pub struct Model {
    /// Each comes after all that it refers to.
    pub blocks: Vec<Block>,
    /// The `moved`, `removed` and `import` blocks of this revision.
    pub statements: Vec<(Module, String)>,
    /// The output of the state that data sources read.
    pub outside: usize,
}

impl Block {
    pub fn address(&self) -> String {
        let prefix = match self.kind {
            Kind::Resource => "terraform_data",
            Kind::File => "local_file",
            Kind::Data => "data.terraform_remote_state",
            Kind::Local => "local",
            Kind::Output => "output",
            Kind::Call => "module",
        };
        format!("{prefix}.{}", self.name)
    }

    pub fn is_managed(&self) -> bool {
        matches!(self.kind, Kind::Resource | Kind::File)
    }

    pub fn has_instances(&self) -> bool {
        !matches!(self.kind, Kind::Local | Kind::Output)
    }
}

impl Model {
    pub fn block(&self, id: Id) -> Option<&Block> {
        self.blocks.iter().find(|block| block.id == id)
    }

    pub fn blocks_in(&self, module: Module) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.module == module)
    }

    /// The call that makes the block's module.
    pub fn caller(&self, block: &Block) -> Option<&Block> {
        self.block(block.module?)
    }

    /// The calls from the root down to the block, and the block.
    pub fn lineage<'m>(&'m self, block: &'m Block) -> Vec<&'m Block> {
        let mut lineage: Vec<_> = std::iter::successors(Some(block), |block| self.caller(block)).collect();
        lineage.reverse();
        lineage
    }

    /// A block of the same module, which `from` may therefore refer to.
    pub fn sibling(&self, from: &Block, id: Id) -> Option<&Block> {
        self.blocks_in(from.module).take_while(|block| block.id != from.id).find(|block| block.id == id)
    }

    /// The block's repetition, which is never [`Repeat::Like`].
    pub fn repeat<'m>(&'m self, block: &'m Block) -> &'m Repeat {
        match &block.repeat {
            Repeat::Like(id) => self.sibling(block, *id).map_or(&Repeat::Single, |other| self.repeat(other)),
            repeat => repeat,
        }
    }

    /// What follows the block's address in each instance's, such as `[0]`.
    pub fn keys(&self, block: &Block) -> Vec<String> {
        match self.repeat(block) {
            Repeat::Count(count) => (0..*count).map(|index| format!("[{index}]")).collect(),
            Repeat::Keys(keys) => keys.iter().map(|key| format!("[{key:?}]")).collect(),
            Repeat::Single | Repeat::Like(_) => vec![String::new()],
        }
    }

    /// The block's address in each instance of its module.
    pub fn places(&self, block: &Block) -> Vec<String> {
        match self.caller(block) {
            Some(call) => self.instances(call).iter().map(|module| format!("{module}.{}", block.address())).collect(),
            None => vec![block.address()],
        }
    }

    pub fn instances(&self, block: &Block) -> Vec<String> {
        let keys = self.keys(block);
        self.places(block).iter().flat_map(|place| keys.iter().map(move |key| format!("{place}{key}"))).collect()
    }

    /// Removes a block, and all that is in it.
    pub fn remove(&mut self, id: Id) {
        let inside: Vec<_> = self.blocks_in(Some(id)).map(|block| block.id).collect();
        inside.into_iter().for_each(|id| self.remove(id));
        self.blocks.retain(|block| block.id != id);
    }
}
