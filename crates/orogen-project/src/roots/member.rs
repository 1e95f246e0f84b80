//! One root among many, which says who it is whenever it speaks.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use foldhash::HashMap;
use orogen_config::join_path;
use orogen_host::Env;
use orogen_plan::file_from_top;
use orogen_syntax::{Diagnostic, Diagnostics, SourceFile, Span};
use orogen_terragrunt::relative;

use super::manifest::Entry;
use super::schedule::locked;
use crate::error::Fallible;
use crate::frontend::{Frontend, Notice, Question};
use crate::root::{Root, RootOptions, Wrapping};
use crate::run::Findings;
use crate::runtime::Runtime;
use crate::units::{Outline, Units};

pub struct Member {
    pub entry: Entry,
    /// A unit is opened when it is first needed, since that copies files and may download them.
    root: OnceLock<Fallible<Root>>,
    unit: Option<Unopened>,
    voice: Arc<Voice>,
    findings: OnceLock<Fallible<Findings>>,
}

struct Unopened {
    units: Arc<Units>,
    dir: PathBuf,
    options: RootOptions,
}

/// Held by the root that is asking a question.
pub type Turn = Arc<Mutex<()>>;

impl Member {
    pub fn open(
        runtime: &Runtime,
        top: &Env,
        frontend: &Arc<dyn Frontend>,
        turn: &Turn,
        entry: Entry,
        options: RootOptions,
        units: Option<&Arc<Units>>,
    ) -> Fallible<Member> {
        let voice = Arc::new(Voice {
            frontend: Arc::clone(frontend),
            turn: Arc::clone(turn),
            labels: Labels::new(&entry.name, &entry.path),
            is_chosen: AtomicBool::new(true),
        });
        let options = entry.added_to(RootOptions { launch_early: false, name: entry.name.clone(), ..options });
        if let (Some(units), true) = (units, entry.is_unit) {
            let unit = Some(Unopened { units: Arc::clone(units), dir: units.dir_of(&entry.path), options });
            return Ok(Member { entry, root: OnceLock::new(), unit, voice, findings: OnceLock::new() });
        }
        let root = entry.env(top).and_then(|env| Root::open(runtime, env, voice.clone(), options));
        let root = root.map_err(|errors| voice.labels.all(errors))?;
        Ok(Member { entry, root: OnceLock::from(Ok(root)), unit: None, voice, findings: OnceLock::new() })
    }

    pub fn root(&self) -> Fallible<&Root> {
        let open = || {
            let Unopened { units, dir, options } = self.unit.as_ref().ok_or_else(Diagnostics::new)?;
            let frontend: Arc<dyn Frontend> = self.voice.clone();
            let root = units.open(dir, &frontend, options).map_err(|errors| self.label(errors))?;
            root.wrapping.iter().for_each(|wrapping| _ = self.voice.labels.wrapping.set(Arc::clone(wrapping)));
            Ok(root)
        };
        self.root.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    pub fn root_mut(&mut self) -> Fallible<&mut Root> {
        self.root()?;
        self.root.get_mut().and_then(|root| root.as_mut().ok()).ok_or_else(Diagnostics::new)
    }

    /// `None` for a root that is no unit.
    pub fn outline(&self) -> Option<Fallible<Arc<Outline>>> {
        self.unit.as_ref().map(|unit| unit.units.outline(&unit.dir))
    }

    /// Whether it is a unit that is not chosen, of which only the outline is known.
    pub fn is_left_closed(&self) -> bool {
        self.root.get().is_none() && !self.is_chosen()
    }

    /// The directory to edit, from the top, for that of one of its modules.
    pub fn dir_from_top(&self, dir: &str) -> String {
        let staged = self.voice.labels.wrapping.get().map(|wrapping| &wrapping.staged);
        let original = staged.and_then(|it| Some(relative(&it.layout.unit_dir, it.origins(dir.as_ref()).first()?)));
        join_path(&self.entry.path, original.as_deref().unwrap_or(dir))
    }

    pub fn name(&self) -> &str {
        &self.entry.name
    }

    pub fn is_chosen(&self) -> bool {
        self.voice.is_chosen.load(Relaxed)
    }

    /// A root that is not chosen gives no warnings, and asks nothing.
    pub fn choose(&self, is_chosen: bool) {
        self.voice.is_chosen.store(is_chosen, Relaxed);
    }

    /// Its state, and those that it reads. The first call decides whether its own state may be read to find out.
    pub fn findings(&self, may_read_state: bool) -> Result<&Findings, &Diagnostics> {
        static NOT_OPENED: LazyLock<Diagnostics> = LazyLock::new(Diagnostics::new);
        if self.is_left_closed() {
            return Err(&NOT_OPENED);
        }
        self.findings.get_or_init(|| self.root()?.survey(may_read_state)).as_ref()
    }

    pub fn label(&self, diagnostics: Diagnostics) -> Diagnostics {
        self.voice.labels.all(diagnostics)
    }
}

/// Makes a root's diagnostics name it, and name their files from the top.
pub struct Labels {
    name: String,
    path: String,
    /// Set once a unit is open. Its files are copies, and are named by their originals.
    wrapping: OnceLock<Arc<Wrapping>>,
    /// By the file's name.
    renamed: Mutex<HashMap<String, Renamed>>,
}

/// A file, and its copy under the new name.
type Renamed = (Arc<SourceFile>, Arc<SourceFile>);

impl Labels {
    pub fn new(name: &str, path: &str) -> Labels {
        Labels { name: name.to_owned(), path: path.to_owned(), wrapping: OnceLock::new(), renamed: Mutex::default() }
    }

    pub fn all(&self, diagnostics: Diagnostics) -> Diagnostics {
        diagnostics.into_iter().map(|diagnostic| self.one(diagnostic)).collect()
    }

    fn one(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        if diagnostic.root.is_none() {
            let related = diagnostic.related.iter_mut().map(|(span, _)| span);
            diagnostic.span.iter_mut().chain(related).for_each(|span| self.rename(span));
            diagnostic.root = Some(self.name.clone());
        }
        diagnostic
    }

    fn rename(&self, span: &mut Span) {
        let mut renamed = locked(&self.renamed);
        let file = Arc::clone(&span.file);
        span.file = match renamed.get(&file.name) {
            Some((original, copy)) if Arc::ptr_eq(original, &file) => Arc::clone(copy),
            _ => {
                let name = self.wrapping.get().map_or_else(|| file.name.clone(), |it| it.shown(&file.name));
                SourceFile::new(file_from_top(&self.path, &name), file.text.as_str())
            }
        };
        renamed.insert(file.name.clone(), (file, Arc::clone(&span.file)));
    }
}

struct Voice {
    frontend: Arc<dyn Frontend>,
    turn: Turn,
    labels: Labels,
    is_chosen: AtomicBool,
}

impl Voice {
    fn title(&self, title: &str) -> String {
        format!("{} (in the root {})", title, self.labels.name)
    }
}

/// It does not defer the exit: roots end in any order, so whoever runs them does that once for all.
impl Frontend for Voice {
    fn warn(&self, warning: Diagnostic) {
        if self.is_chosen.load(Relaxed) {
            self.frontend.warn(self.labels.one(warning));
        }
    }

    fn notice(&self, notice: Notice<'_>) {
        match notice {
            Notice::WaitingForLock => self.frontend.notice(Notice::WaitingForLock),
            Notice::Backend(text) => self.frontend.notice(Notice::Backend(&format!("[{}] {text}", self.labels.name))),
            Notice::Output(line) => self.frontend.notice(Notice::Output(&format!("[{}] {line}", self.labels.name))),
            Notice::BeforeApply(warnings) => self.frontend.notice(Notice::BeforeApply(self.labels.all(warnings))),
        }
    }

    fn ask(&self, question: Question<'_>) -> Fallible<Option<String>> {
        if !self.is_chosen.load(Relaxed) {
            return Ok(None);
        }
        let _turn = locked(&self.turn);
        self.frontend.ask(Question { title: &self.title(question.title), ..question })
    }

    fn confirm(&self, title: &str, description: &str, alternative: &str) -> Fallible<bool> {
        let _turn = locked(&self.turn);
        self.frontend.confirm(&self.title(title), description, alternative)
    }

    fn program(&self) -> &str {
        self.frontend.program()
    }
}
