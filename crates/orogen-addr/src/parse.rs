//! Reads absolute addresses from traversals and from text.

use std::str::FromStr;

use orogen_syntax::{Diagnostic, SourceFile, Span, Step, Traversal};
use orogen_value::{Str, Value};

use crate::{
    AbsResource, ConfigResource, Dialect, InstanceKey, Mode, ModuleInstance, ModulePath, ProviderConfig,
    ProviderSource, Resource, ResourceInstance, Target,
};

/// Why some text is not an address, as a full sentence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct AddrError(String);

impl AddrError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// The error as a diagnostic about the address at `span`.
    pub fn at(self, span: &Span) -> Diagnostic {
        Diagnostic::error("Invalid address", self.0).at(span)
    }
}

/// Walks a traversal, treating its root as the first name.
struct Cursor<'a> {
    root: Option<&'a Str>,
    steps: &'a [Step],
}

impl<'a> Cursor<'a> {
    fn new(traversal: &'a Traversal) -> Self {
        Self { root: Some(&traversal.root), steps: &traversal.steps }
    }

    fn is_done(&self) -> bool {
        self.root.is_none() && self.steps.is_empty()
    }

    fn peek_name(&self) -> Option<&'a Str> {
        self.root.or(match self.steps.first() {
            Some(Step::Attr(name, _)) => Some(name),
            _ => None,
        })
    }

    fn name(&mut self) -> Option<&'a Str> {
        let name = self.peek_name()?;
        if self.root.take().is_none() {
            self.steps = &self.steps[1..];
        }
        Some(name)
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.peek_name().is_some_and(|name| name == word) && self.name().is_some()
    }

    fn index(&mut self) -> Option<&'a Value> {
        let (Step::Index(value, _), rest) = self.steps.split_first()? else { return None };
        self.steps = rest;
        Some(value)
    }

    fn key(&mut self) -> Result<InstanceKey, AddrError> {
        let Some(value) = self.index() else { return Ok(InstanceKey::None) };
        InstanceKey::from_value(value)
            .ok_or_else(|| AddrError::new("An instance key must be a quoted string or a whole number."))
    }

    fn module(&mut self) -> Result<ModuleInstance, AddrError> {
        let mut steps = Vec::new();
        while self.keyword("module") {
            let call = self
                .name()
                .ok_or_else(|| AddrError::new("The prefix \"module.\" must be followed by a module name."))?;
            steps.push((call.clone(), self.key()?));
        }
        Ok(steps.into_iter().collect())
    }

    fn resource(&mut self) -> Result<Resource, AddrError> {
        let mode = [Mode::Data, Mode::Ephemeral, Mode::Managed]
            .into_iter()
            .find(|mode| self.keyword(mode.keyword()))
            .unwrap_or(Mode::Managed);
        match (self.name(), self.name()) {
            (Some(type_name), Some(name)) => Ok(Resource::new(mode, type_name.clone(), name.clone())),
            _ => Err(AddrError::new("A resource address needs both a type and a name, as in aws_instance.web.")),
        }
    }

    fn target(mut self) -> Result<Target, AddrError> {
        let module = self.module()?;
        if self.is_done() {
            return Ok(Target::Module(module));
        }
        let resource = AbsResource { module, resource: self.resource()? };
        let key = self.key()?;
        self.end()?;
        Ok(match key {
            InstanceKey::None => Target::Resource(resource),
            key => Target::Instance(ResourceInstance { resource, key }),
        })
    }

    fn provider(mut self) -> Result<(ProviderConfig, InstanceKey), AddrError> {
        let malformed = || AddrError::new("A provider configuration has the form provider[\"host/namespace/name\"].");
        let module = without_keys(&self.module()?)?;
        if !self.keyword("provider") {
            return Err(malformed());
        }
        let source = match self.index() {
            Some(source) => ProviderSource::parse(source.as_str().ok_or_else(malformed)?, Dialect::Terraform)?,
            None => ProviderSource::legacy(self.name().ok_or_else(malformed)?, Dialect::Terraform),
        };
        let alias = self.name().cloned();
        let key = self.key()?;
        self.end()?;
        Ok((ProviderConfig { module, source, alias }, key))
    }

    fn end(&self) -> Result<(), AddrError> {
        if self.is_done() { Ok(()) } else { Err(AddrError::new("The address has extra parts at its end.")) }
    }
}

fn traversal(text: &str) -> Result<Traversal, AddrError> {
    orogen_syntax::parse_traversal(&SourceFile::new("<address>", text)).map_err(|_| {
        AddrError::new(
            "An address consists of names joined by dots, with keys in brackets, as in module.a[\"x\"].aws_instance.web[0]. A shell may have removed the quotes around a key.",
        )
    })
}

fn without_keys(module: &ModuleInstance) -> Result<ModulePath, AddrError> {
    if module.has_keys() {
        return Err(AddrError::new("A module instance key is not allowed in this address."));
    }
    Ok(module.path())
}

impl TryFrom<Target> for ModuleInstance {
    type Error = AddrError;

    fn try_from(target: Target) -> Result<Self, AddrError> {
        match target {
            Target::Module(module) => Ok(module),
            _ => Err(AddrError::new("A module address is required here.")),
        }
    }
}

impl TryFrom<Target> for ModulePath {
    type Error = AddrError;

    fn try_from(target: Target) -> Result<Self, AddrError> {
        without_keys(&target.try_into()?)
    }
}

impl TryFrom<Target> for ResourceInstance {
    type Error = AddrError;

    fn try_from(target: Target) -> Result<Self, AddrError> {
        match target {
            Target::Instance(instance) => Ok(instance),
            Target::Resource(resource) => Ok(Self { resource, key: InstanceKey::None }),
            Target::Module(_) => Err(AddrError::new("A resource address is required here, not a module's.")),
        }
    }
}

impl TryFrom<Target> for AbsResource {
    type Error = AddrError;

    fn try_from(target: Target) -> Result<Self, AddrError> {
        match ResourceInstance::try_from(target)? {
            ResourceInstance { resource, key: InstanceKey::None } => Ok(resource),
            _ => Err(AddrError::new("A resource instance key is not allowed in this address.")),
        }
    }
}

impl TryFrom<Target> for ConfigResource {
    type Error = AddrError;

    fn try_from(target: Target) -> Result<Self, AddrError> {
        let AbsResource { module, resource } = target.try_into()?;
        Ok(Self { module: without_keys(&module)?, resource })
    }
}

impl Target {
    pub fn from_traversal(traversal: &Traversal) -> Result<Self, Diagnostic> {
        Cursor::new(traversal).target().map_err(|error| error.at(&traversal.span))
    }
}

impl FromStr for Target {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        Cursor::new(&traversal(text)?).target()
    }
}

macro_rules! parse_through_target {
    ($($address:ty),*) => {$(
        impl $address {
            pub fn from_traversal(traversal: &Traversal) -> Result<Self, Diagnostic> {
                Self::try_from(Target::from_traversal(traversal)?).map_err(|error| error.at(&traversal.span))
            }
        }

        impl FromStr for $address {
            type Err = AddrError;

            fn from_str(text: &str) -> Result<Self, AddrError> {
                match text {
                    "" => Target::Module(ModuleInstance::root()).try_into(),
                    _ => text.parse::<Target>()?.try_into(),
                }
            }
        }
    )*};
}

parse_through_target!(ModuleInstance, ModulePath, ResourceInstance, AbsResource, ConfigResource);

impl ProviderConfig {
    /// Reads a configuration's address, which may end in the key of one of its instances.
    pub fn parse_with_key(text: &str) -> Result<(Self, InstanceKey), AddrError> {
        Cursor::new(&traversal(text)?).provider()
    }
}

impl FromStr for ProviderConfig {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        match Self::parse_with_key(text)? {
            (config, InstanceKey::None) => Ok(config),
            _ => Err(AddrError::new("A provider instance key is not allowed in this address.")),
        }
    }
}
