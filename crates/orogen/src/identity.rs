//! What Orogen calls itself, and which dialect it reads.

use std::ffi::OsStr;
use std::path::Path;

use orogen_addr::Dialect;

use crate::context::variable;
use crate::outcome::{Fallible, error};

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

    /// `OROGEN_DIALECT`, else the link's name.
    pub fn dialect(self) -> Option<Dialect> {
        self.requested.or(self.link)
    }
}
