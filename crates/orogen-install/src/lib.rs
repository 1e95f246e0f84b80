//! Installs providers and modules from registries, mirrors and other sources.
