//! The rules for `moved` blocks that depend on which instances are declared.

use foldhash::{HashMap, HashSet};
use orogen_addr::{ModuleInstance, ResourceInstance};
use orogen_syntax::{Diagnostic, Diagnostics, Span};

use super::Moves;
use super::tree::{Part, display, module_parts, split_module};
use crate::{Config, ModuleId, ROOT_MODULE};

/// The instances that `count`, `for_each` and `enabled` gave. What was not expanded counts as not declared.
pub trait Declared {
    /// Never asked about the root module.
    fn module_instances(&self, module: ModuleId) -> Vec<ModuleInstance>;

    fn has_instance(&self, instance: &ResourceInstance) -> bool;
}

impl Moves<'_> {
    /// Reports sources that are still declared, and addresses with two destinations or two sources.
    pub fn validate(&self, declared: &dyn Declared) -> Diagnostics {
        let mut diagnostics = Diagnostics::new();
        let mut world = World { config: self.config, declared, modules: HashMap::default() };
        let (mut destinations, mut sources) = (Pairs::default(), Pairs::default());
        for (statement, &(module, header)) in self.statements.iter().zip(&self.blocks) {
            let bases: Vec<Vec<Part>> = world.instances(module).iter().map(module_parts).collect();
            for base in bases {
                let [from, to] = [&statement.from, &statement.to].map(|end| [&base, &end[statement.base..]].concat());
                if world.declares(&from) {
                    let detail = format!(
                        "This block moves {} to {}, but the configuration still declares the old address.",
                        display(&from),
                        display(&to)
                    );
                    diagnostics.push(Diagnostic::error("Moved object still exists", detail).at(header));
                }
                diagnostics.extend(destinations.record(&from, &to, header, "destination"));
                diagnostics.extend(sources.record(&to, &from, header, "source"));
            }
        }
        diagnostics.finish()
    }
}

/// The other end that the first block gave to each address.
#[derive(Default)]
struct Pairs<'a>(HashMap<Vec<Part>, (Vec<Part>, &'a Span)>);

impl<'a> Pairs<'a> {
    fn record(&mut self, end: &[Part], other: &[Part], header: &'a Span, role: &str) -> Option<Diagnostic> {
        let (first, first_header) = self.0.entry(end.to_vec()).or_insert_with(|| (other.to_vec(), header));
        (first != other).then(|| {
            let [end, first, other] = [end, first, other].map(display);
            let detail =
                format!("{end} can have one {role}, but {first_header} gives it {first} and this block {other}.");
            Diagnostic::error("Ambiguous moved blocks", detail).at(header).related(first_header, "the other block")
        })
    }
}

struct World<'a> {
    config: &'a Config,
    declared: &'a dyn Declared,
    modules: HashMap<ModuleId, HashSet<ModuleInstance>>,
}

impl World<'_> {
    fn instances(&mut self, module: ModuleId) -> &HashSet<ModuleInstance> {
        self.modules.entry(module).or_insert_with(|| match module {
            ROOT_MODULE => HashSet::from_iter([ModuleInstance::root()]),
            _ => HashSet::from_iter(self.declared.module_instances(module)),
        })
    }

    fn declares(&mut self, address: &[Part]) -> bool {
        let (instance, rest) = split_module(address);
        let Some(id) = self.config.find(&instance.path()) else { return false };
        let module = &self.config.modules[id].module;
        self.instances(id).contains(&instance)
            && match rest {
                [Part::Call(call)] => module.module_calls.contains_key(call),
                [Part::Resource(resource)] => module.resources.contains_key(resource),
                [Part::Resource(resource), Part::Key(key)] => {
                    self.declared.has_instance(&resource.absolute(&instance).instance(key.clone()))
                }
                _ => true,
            }
    }
}
