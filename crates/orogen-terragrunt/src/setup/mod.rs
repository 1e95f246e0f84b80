//! All that must be known before a unit's module can be read: its source, its files, its backend and its options.

mod arguments;
mod backend;
mod generate;
mod layout;

use orogen_addr::{Dialect, Version, VersionConstraints};
use orogen_syntax::Diagnostic;
use orogen_value::Type;

pub use self::arguments::Argument;
pub use self::backend::Backend;
pub use self::generate::{Effect, Generated, is_signed};
pub use self::layout::{Layout, Source, hashed};
use crate::config::Section;
use crate::unit::{Unit, span_from};
use crate::world::World;
use crate::{RELEASE, Result, not_built};

#[derive(PartialEq)]
pub struct Setup {
    pub layout: Layout,
    pub(crate) include_in_copy: Vec<String>,
    pub(crate) exclude_from_copy: Vec<String>,
    pub(crate) generated: Vec<Generated>,
    pub(crate) has_hooks: bool,
    /// The lock file is copied back to the unit's directory.
    pub keeps_lock_file: bool,
    pub backend: Option<Backend>,
    /// From `extra_arguments`: those for the command, and the backend settings for `init`.
    pub arguments: Vec<Argument>,
    pub variables: Vec<(String, String)>,
    /// As `terraform_binary` names it.
    pub dialect: Option<Dialect>,
}

/// An AWS role that the unit runs in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Role {
    pub arn: String,
    pub session_name: Option<String>,
    pub seconds: Option<String>,
    /// A token, or the path of a file that holds one.
    pub web_identity: Option<String>,
}

impl Unit {
    pub fn setup(&self, world: &dyn World) -> Result<Setup> {
        let mut setup = self.reported(|| self.read_setup(world))?;
        let spans = setup.generated.iter_mut().map(|file| &mut file.span);
        for span in spans.chain(setup.backend.as_mut().map(|backend| &mut backend.span)).chain(&mut setup.layout.span) {
            *span = span_from(self.env.dir(), span);
        }
        Ok(setup)
    }

    pub fn layout(&self, world: &dyn World) -> Result<Layout> {
        self.reported(|| {
            Layout::of(self.env.dir(), &self.config.top, self.config.section("terraform"), &self.env, world)
        })
    }

    /// Terragrunt's environment variables win over the attributes.
    pub fn role(&self) -> Result<Option<Role>> {
        let setting = |variable: &str, name: &str| -> Result<Option<String>> {
            let written = self.reported(|| self.config.top.known(name, &Type::String))?;
            let text = self.env.var(variable).or(written.as_ref().and_then(|value| value.as_str()));
            Ok(text.filter(|text| !text.is_empty()).map(str::to_owned))
        };
        let Some(arn) = setting("TG_IAM_ASSUME_ROLE", "iam_role")? else { return Ok(None) };
        Ok(Some(Role {
            arn,
            session_name: setting("TG_IAM_ASSUME_ROLE_SESSION_NAME", "iam_assume_role_session_name")?,
            seconds: setting("TG_IAM_ASSUME_ROLE_DURATION", "iam_assume_role_duration")?,
            web_identity: setting("TG_IAM_ASSUME_ROLE_WEB_IDENTITY_TOKEN", "iam_web_identity_token")?,
        }))
    }

    fn read_setup(&self, world: &dyn World) -> Result<Setup> {
        let (config, terraform) = (&self.config, self.config.section("terraform"));
        check_versions(&config.top)?;
        let texts = |name| terraform.map_or(Ok(Vec::new()), |section| section.texts(name));
        let mut generated = config.sections_of("generate").map(Generated::of).collect::<Result<Vec<_>>>()?;
        let mut backend = None;
        if let Some(section) = config.section("remote_state") {
            let (settings, file) = Backend::of(section)?;
            generated.extend(file);
            backend = Some(settings);
        }
        let (arguments, variables) = arguments::read(config, &self.command, self.env.dir())?;
        let copies_lock_file = terraform.map_or(Ok(None), |section| section.flag("copy_terraform_lock_file"))?;
        Ok(Setup {
            layout: Layout::of(self.env.dir(), &config.top, terraform, &self.env, world)?,
            include_in_copy: texts("include_in_copy")?,
            exclude_from_copy: texts("exclude_from_copy")?,
            generated,
            has_hooks: self.has_hooks(),
            keeps_lock_file: copies_lock_file != Some(false),
            backend,
            arguments,
            variables,
            dialect: dialect(&config.top)?,
        })
    }
}

fn dialect(top: &Section) -> Result<Option<Dialect>> {
    let Some(binary) = top.word("terraform_binary")? else { return Ok(None) };
    match std::path::Path::new(&binary).file_stem().and_then(|name| name.to_str()) {
        Some("terraform") => Ok(Some(Dialect::Terraform)),
        Some("tofu") => Ok(Some(Dialect::OpenTofu)),
        Some("orogen") => Ok(None),
        _ => {
            let error = not_built("A terraform_binary other than terraform, tofu or orogen", "It would not be run.");
            Err(error.at(top.span("terraform_binary")))
        }
    }
}

fn check_versions(top: &Section) -> Result<()> {
    let peers = [Dialect::OpenTofu, Dialect::Terraform].into_iter().flat_map(Dialect::supported_releases).collect();
    let own = Vec::from_iter(Version::of_module(RELEASE));
    let checks: [(&str, Vec<Version>, String); 2] = [
        ("terragrunt_version_constraint", own, format!("Terragrunt {RELEASE}, whose behaviour Orogen has")),
        (
            "terraform_version_constraint",
            peers,
            "any release of OpenTofu or Terraform that Orogen stands in for".into(),
        ),
    ];
    for (name, releases, described) in checks {
        let Some(text) = top.word(name)? else { continue };
        let constraints = VersionConstraints::of_module(&text).map_err(|_| top.invalid(name, "is no constraint"))?;
        if !releases.iter().any(|release| constraints.allows(release)) {
            let detail = format!("The {name} {text:?} does not allow {described}.");
            return Err(Diagnostic::error("Unsupported version", detail).at(top.span(name)));
        }
    }
    Ok(())
}
