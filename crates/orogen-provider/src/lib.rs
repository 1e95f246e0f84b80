//! Provider schemas, the provider trait, the rules for its answers and the built-in provider.
