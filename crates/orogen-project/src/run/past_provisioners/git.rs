//! Looks for deleted blocks in the commits of the repository that holds their module.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use orogen_addr::{ConfigResource, Dialect};
use orogen_config::{Config, ConfigFiles, Module, ModuleId, ROOT_MODULE, join_path, load_module};
use orogen_host::Env;
use orogen_value::Str;

use crate::fix::{Recovered, provisioner_text};
use crate::git::git;

/// How many of the commits that changed a module are searched.
const MAX_COMMITS: usize = 100;

const CONFIGURATION_FILES: [&str; 4] = [":(glob)*.tf", ":(glob)*.tf.json", ":(glob)*.tofu", ":(glob)*.tofu.json"];

/// The newest committed provisioners of each block. Without git or a repository there are none.
pub fn search(env: &Env, config: &Config, wanted: &[&ConfigResource]) -> BTreeMap<ConfigResource, Recovered> {
    let mut by_module: BTreeMap<ModuleId, Vec<&ConfigResource>> = BTreeMap::new();
    for addr in wanted {
        let calls = addr.module.steps();
        let nearest = (0..=calls.len()).rev().find_map(|depth| config.descendant(ROOT_MODULE, &calls[..depth]));
        by_module.entry(nearest.unwrap_or(ROOT_MODULE)).or_default().push(addr);
    }
    // Git obeys the settings of the repository that it runs in, and those of a downloaded module are a stranger's.
    by_module.retain(|&id, _| {
        let mut sources =
            std::iter::successors(Some(&config.modules[id]), |node| Some(&config.modules[node.parent.as_ref()?.0]));
        sources.all(|node| node.parent.is_none() || is_local(&node.source))
    });

    let mut found = BTreeMap::new();
    for (id, mut missing) in by_module {
        let node = &config.modules[id];
        for name in revisions(env, &node.dir) {
            let mut revision =
                Revision { env, dir: &node.dir, name, dialect: config.dialect, modules: BTreeMap::new() };
            missing.retain(|addr| {
                let Some(recovered) = revision.provisioners(&addr.module.steps()[node.path.steps().len()..], addr)
                else {
                    return true;
                };
                found.insert((*addr).clone(), recovered);
                false
            });
            if missing.is_empty() {
                break;
            }
        }
    }
    found
}

fn is_local(source: &str) -> bool {
    source.starts_with("./") || source.starts_with("../")
}

/// The last commit, then the one before each change to the module in `dir`, newest first.
fn revisions(env: &Env, dir: &str) -> Vec<String> {
    let limit = format!("--max-count={MAX_COMMITS}");
    let Ok(listed) = git(env, dir, &[&["rev-list", &limit, "HEAD", "--"], &CONFIGURATION_FILES[..]].concat()) else {
        return Vec::new();
    };
    let listed = String::from_utf8_lossy(&listed);
    std::iter::once("HEAD".to_owned()).chain(listed.lines().map(|commit| format!("{commit}^"))).collect()
}

/// The files of one commit, by their paths from `dir`.
struct Revision<'a> {
    env: &'a Env,
    dir: &'a str,
    name: String,
    dialect: Dialect,
    modules: BTreeMap<String, Arc<Module>>,
}

impl Revision<'_> {
    /// `calls` lead from the module in `dir` to the one that held the block.
    fn provisioners(&mut self, calls: &[Str], addr: &ConfigResource) -> Option<Recovered> {
        let mut relative = String::from(".");
        for call in calls {
            let module = self.module(&relative);
            let source = orogen_expr::evaluate_constant(&module.module_calls.get(call)?.source).ok()?;
            relative = join_path(&relative, source.as_str().filter(|source| is_local(source))?);
        }
        let text =
            provisioner_text(self.module(&relative).resources.get(&addr.resource)?, &join_path(self.dir, &relative))?;
        let commit = git(self.env, self.dir, &["rev-parse", "--short", &self.name]).ok()?;
        Some(Recovered { text, origin: format!("commit {}", String::from_utf8_lossy(&commit).trim()) })
    }

    fn module(&mut self, relative: &str) -> Arc<Module> {
        if let Some(module) = self.modules.get(relative) {
            return Arc::clone(module);
        }
        // A commit whose files do not parse declares nothing, and the search goes on.
        let (module, _) = load_module(relative, self.dialect, self);
        self.modules.insert(relative.to_owned(), Arc::clone(&module));
        module
    }
}

impl ConfigFiles for Revision<'_> {
    fn list(&self, dir: &str) -> io::Result<Vec<String>> {
        let listed = git(self.env, self.dir, &["ls-tree", "-z", &self.name, "--", &format!("./{dir}/")])?;
        let name_of_file = |entry: &str| {
            let (about, path) = entry.split_once('\t')?;
            // The modes of regular files begin so.
            about.starts_with("100").then(|| path.rsplit('/').next().unwrap_or(path).to_owned())
        };
        Ok(String::from_utf8_lossy(&listed).split('\0').filter_map(name_of_file).collect())
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        git(self.env, self.dir, &["cat-file", "blob", &format!("{}:./{path}", self.name)])
    }
}
