//! What Orogen calls itself, and which dialect it reads.

use std::ffi::OsStr;
use std::path::Path;

use orogen_addr::Dialect;
use orogen_host::Env;
use orogen_project::{Fallible, requested_dialect};

/// The name that the process was started under, and any dialect asked for outright.
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity {
    /// The peer whose name the binary was started under, through a link.
    pub link: Option<Dialect>,
    requested: Option<Dialect>,
}

impl Identity {
    pub fn detect(program: &OsStr, env: &Env) -> Fallible<Identity> {
        let link = match Path::new(program).file_stem().and_then(OsStr::to_str) {
            Some("tofu") => Some(Dialect::OpenTofu),
            Some("terraform") => Some(Dialect::Terraform),
            _ => None,
        };
        Ok(Identity { link, requested: requested_dialect(env)? })
    }

    /// Whether it runs under the name of a peer.
    pub fn is_link(self) -> bool {
        self.link.is_some()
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

    /// `OROGEN_DIALECT`, else the link's name.
    pub fn dialect(self) -> Option<Dialect> {
        self.requested.or(self.link)
    }
}
