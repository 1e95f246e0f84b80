//! Everything that `cargo xtask setup` installs. To give tests another tool or server, add a line here.

/// Programs from conda-forge. The recordings beside the cases came from these two peers.
pub const CONDA: &[&str] = &["opentofu=1.11.5", "terraform=1.15.5", "terragrunt=1.0.6"];

/// Servers from conda-forge, in an environment of their own.
pub const SERVERS: &[&str] =
    &["consul=1.7.3", "etcd=3.4.16", "kubernetes-server=1.34.3", "minio-server=2025.01.20.14.49.07"];

/// Linters from conda-forge.
pub const LINTERS: &[&str] = &["actionlint=1.7.12", "shellcheck=0.11.0"];

/// A compiler from conda-forge that builds the standard library for any target. It is installed on first use.
pub const CROSS_COMPILER: &[&str] = &["rust=1.95.0", "rust-src=1.95.0"];

/// Tools from PyPI that link, pack and install a release. They are installed on first use.
pub const RELEASE_TOOLS: &[&str] =
    &["cargo-zigbuild==0.24.1", "maturin==1.17.3", "pipx==1.21.8", "uv==0.14.0", "ziglang==0.17.1"];

/// Packages from npm.
pub const NPM: &[&str] = &["azurite@3.35.0"];

/// Packages from PyPI, installed in one virtual environment.
pub const PYPI: &[&str] = &["moto[server]==5.2.7", "tftest==1.8.8", "ruff==0.17.8"];

/// Real providers as publisher, name and version. Tests call each `hashicorp/NAME`, as conda-forge does.
pub const PROVIDERS: &[(&str, &str, &str)] = &[
    ("hashicorp", "archive", "2.8.0"),
    ("hashicorp", "aws", "6.46.0"),
    ("hashicorp", "cloudinit", "2.4.0"),
    ("hashicorp", "external", "2.4.0"),
    ("hashicorp", "http", "3.6.0"),
    ("hashicorp", "local", "2.9.0"),
    ("hashicorp", "null", "3.3.0"),
    ("cyrilgdn", "postgresql", "1.26.0"),
    ("hashicorp", "random", "3.9.0"),
    ("mastercard", "restapi", "3.0.0"),
    ("hashicorp", "time", "0.14.0"),
    ("hashicorp", "tls", "4.3.0"),
];
