//! Addresses of modules, resources, providers and other objects.
