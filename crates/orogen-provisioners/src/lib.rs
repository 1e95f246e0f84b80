//! The local-exec, remote-exec and file provisioners.
