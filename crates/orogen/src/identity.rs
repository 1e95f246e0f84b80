//! What Orogen calls itself, and which dialect it reads.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use memchr::memmem;
use orogen_addr::Dialect;

use crate::context::variable;
use crate::outcome::{Fallible, error};

/// How much of a state is searched for a registry, so that a large one does not slow every command.
const SEARCHED_BYTES: u64 = 1 << 20;

/// The name that the process was started under, and any dialect asked for outright.
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity {
    /// The peer whose name the binary was started under, through a link.
    pub link: Option<Dialect>,
    requested: Option<Dialect>,
}

impl Identity {
    pub fn detect(program: &OsStr) -> Fallible<Identity> {
        let link = match Path::new(program).file_stem().and_then(OsStr::to_str) {
            Some("tofu") => Some(Dialect::OpenTofu),
            Some("terraform") => Some(Dialect::Terraform),
            _ => None,
        };
        let requested = match variable("OROGEN_DIALECT").as_deref() {
            None => None,
            Some("opentofu") => Some(Dialect::OpenTofu),
            Some("terraform") => Some(Dialect::Terraform),
            Some(other) => {
                let detail = format!("OROGEN_DIALECT is {other:?}, but must be \"opentofu\" or \"terraform\".");
                return Err(error("Unknown dialect", detail));
            }
        };
        Ok(Identity { link, requested })
    }

    /// The product's name in prose.
    pub fn product(self) -> &'static str {
        self.link.map_or("Orogen", |peer| peer.product_name())
    }

    /// The command's name in suggestions.
    pub fn program(self) -> &'static str {
        match self.link {
            None => "orogen",
            Some(Dialect::OpenTofu) => "tofu",
            Some(Dialect::Terraform) => "terraform",
        }
    }

    /// `OROGEN_DIALECT`, else the link's name, else the registry that the lock file or the local state uses.
    pub fn dialect(self, lock_file: &Path, state_file: &Path) -> Dialect {
        let found_in = |path, before| registry_in(&read_start(path).ok()?, before);
        self.requested
            .or(self.link)
            .or_else(|| found_in(lock_file, "provider \""))
            .or_else(|| found_in(state_file, "provider[\\\""))
            .unwrap_or(Dialect::OpenTofu)
    }
}

fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(SEARCHED_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

/// OpenTofu's host wins: its users sometimes name Terraform's registry outright, and the reverse does not happen.
fn registry_in(text: &[u8], before: &str) -> Option<Dialect> {
    [Dialect::OpenTofu, Dialect::Terraform]
        .into_iter()
        .find(|dialect| memmem::find(text, format!("{before}{}/", dialect.default_registry()).as_bytes()).is_some())
}
