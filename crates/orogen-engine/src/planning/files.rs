//! Chooses, among the files that planning read, those that its apply depends on.

use std::path::Path;

use foldhash::HashSet;
use orogen_addr::Mode;
use orogen_config::{ProvisionWhen, ROOT_MODULE};
use orogen_plan::{Expected, FileRead, FilesRead, Plan, Step};
use orogen_value::Marks;

use crate::eval::{Evaluation, FilesSeen, Part, Provisioners, Reader};
use crate::program::{Kind, NodeId, Program};

/// All that the plan rests on. `validated` is what the validation before it read.
pub fn files_seen(eval: &Evaluation<'_>, validated: FilesSeen) -> FilesSeen {
    let mut seen = eval.files.take();
    for ((reader, query), mut found) in validated {
        match reader {
            (Some(node), Part::Value) if eval.constants.borrow().contains_key(&node) => {}
            // The plan passes over some of these, and a data source may have written their files since.
            (Some(_), part) if is_of_provisioner(part) => {
                found.fingerprint = query.fingerprint(&eval.environment);
            }
            _ => continue,
        }
        seen.insert((reader, query), found);
    }
    seen
}

pub fn files_read(eval: &Evaluation<'_>, plan: &Plan, seen: FilesSeen) -> FilesRead {
    if seen.is_empty() {
        return FilesRead::default();
    }
    let uses = Uses::of(eval.program, plan);
    let has_ephemeral_values = eval.program.ids().any(|node| is_ephemeral(eval.program, node));
    let mut reads = Vec::new();
    for ((reader, query), found) in seen {
        // A plan stores nothing ephemeral, not even a path.
        if has_ephemeral_values && found.marks.contains(Marks::EPHEMERAL) {
            continue;
        }
        let expected = match (uses.need(reader), found.fingerprint) {
            (Need::Same, Some(fingerprint)) => Expected::Fingerprint(fingerprint),
            // Nothing in the plan rests on it, and it may yet be put there.
            (_, None) if is_of_provisioner(reader.1) => continue,
            (Need::Same, None) => Expected::Absent,
            (Need::Present, Some(_)) => Expected::Present,
            (Need::Present, None) | (Need::Nothing, _) => continue,
        };
        reads.push(FileRead { query, expected, node: reader.0, is_secret: !found.marks.is_empty() });
    }
    reads.sort_by(|a, b| (&a.query, &a.expected, b.is_secret).cmp(&(&b.query, &b.expected, a.is_secret)));
    reads.dedup_by(|a, b| a.query == b.query && a.expected == b.expected);
    let env = eval.environment.files.env();
    FilesRead {
        reads,
        working_dir: env.dir().to_str().map(String::from),
        home_dir: env.home().and_then(Path::to_str).map(String::from),
        own_file: None,
    }
}

/// Evaluates the provisioners that a change will run, only so that the files that they read are noted.
/// A failure means nothing yet: the apply may write the file that is missing.
pub fn note_provisioners<'r>(
    eval: &Evaluation<'r>,
    node: Option<NodeId>,
    provisioners: &Provisioners<'_, 'r>,
    when: ProvisionWhen,
) {
    let _reading = node.map(|node| eval.files.read_for(node, Part::Value));
    for block in provisioners.blocks.iter().filter(|block| block.when == when) {
        eval.run.quietly(|| eval.provision(block, provisioners.connection, &provisioners.scope));
    }
}

fn is_of_provisioner(part: Part) -> bool {
    matches!(part, Part::CreateProvisioner | Part::DestroyProvisioner | Part::Connection)
}

enum Need {
    Nothing,
    Present,
    Same,
}

/// What apply does with each block.
struct Uses<'a> {
    program: &'a Program<'a>,
    evaluated: HashSet<NodeId>,
    /// Resources with an instance to put or check, and the providers that are called.
    configured: HashSet<NodeId>,
    created: HashSet<NodeId>,
    deleted: HashSet<NodeId>,
    /// The blocks whose values reach an object or an output other than through a provider or an ephemeral resource.
    shaping: HashSet<NodeId>,
}

impl<'a> Uses<'a> {
    fn of(program: &'a Program<'a>, plan: &Plan) -> Self {
        let [mut evaluated, mut configured, mut created, mut deleted] = std::array::from_fn(|_| HashSet::default());
        for step in &plan.steps.steps {
            match *step {
                Step::Evaluate(group) => _ = evaluated.insert(group.node),
                Step::Check(_, group) => _ = configured.insert(group.node),
                Step::Put(id, group) => {
                    let change = &plan.changes[id as usize];
                    configured.insert(group.node);
                    configured.extend(program.find_provider(&change.provider));
                    if change.action.creates() {
                        created.insert(group.node);
                    }
                }
                Step::Delete(id) => {
                    let change = &plan.changes[id as usize];
                    configured.extend(program.find_provider(&change.provider));
                    deleted.extend(program.find_resource(&change.addr.config()));
                }
                _ => {}
            }
        }
        let shaping = shaping(program, &evaluated);
        Uses { program, evaluated, configured, created, deleted, shaping }
    }

    fn need(&self, reader: Reader) -> Need {
        let (node, part) = match reader {
            (Some(node), part) => (node, part),
            (None, Part::Connection) => return Need::Present,
            (None, _) => return Need::Same,
        };
        let (is_used, must_be_same) = match part {
            Part::Arguments if !is_ephemeral(self.program, node) => {
                (self.configured.contains(&node), self.shaping.contains(&node))
            }
            Part::Value | Part::Arguments => (self.evaluated.contains(&node), self.shaping.contains(&node)),
            Part::CreateProvisioner => (self.created.contains(&node), true),
            Part::DestroyProvisioner => (self.deleted.contains(&node), true),
            Part::Connection => (self.created.contains(&node) || self.deleted.contains(&node), false),
        };
        match (is_used, must_be_same) {
            (false, _) => Need::Nothing,
            (true, false) => Need::Present,
            (true, true) => Need::Same,
        }
    }
}

fn shaping(program: &Program<'_>, evaluated: &HashSet<NodeId>) -> HashSet<NodeId> {
    let (mut shaping, mut needed) = (HashSet::default(), HashSet::default());
    for &id in program.order.iter().rev() {
        let node = program.node(id);
        let shapes = match node.kind {
            _ if is_ephemeral(program, id) => false,
            Kind::Provider(_) => false,
            Kind::Output(_) if node.module == ROOT_MODULE => evaluated.contains(&id),
            Kind::Resource(_) | Kind::Expand { .. } | Kind::Action(_) | Kind::Check(_) => evaluated.contains(&id),
            _ => needed.contains(&id),
        };
        if shapes {
            shaping.insert(id);
            needed.extend(node.dependencies.iter().map(|dependency| dependency.node));
        }
    }
    shaping
}

fn is_ephemeral(program: &Program<'_>, node: NodeId) -> bool {
    match program.node(node).kind {
        Kind::Variable(variable) => variable.ephemeral,
        _ => program.node(node).is_resource(Mode::Ephemeral),
    }
}
