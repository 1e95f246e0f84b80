//! The line that a plugin prints to say where and how it can be reached.

use std::net::SocketAddr;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::wire::Protocol;

/// The variable by which a plugin knows that it was not started by hand.
pub const MAGIC_COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");

/// Where a plugin listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Unix(PathBuf),
    Tcp(SocketAddr),
}

impl Address {
    pub(crate) fn parse(network: &str, address: &str) -> Result<Self, String> {
        match network {
            "unix" => Ok(Self::Unix(address.into())),
            "tcp" => address.parse().map(Self::Tcp).map_err(|_| format!("{address:?} is not an IP address and port")),
            _ => Err(format!("the network {network:?} is neither unix nor tcp")),
        }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Handshake {
    pub protocol: Protocol,
    pub address: Address,
    /// The plugin's certificate, in DER.
    pub certificate: Option<Vec<u8>>,
}

impl Handshake {
    /// Parses `1|VERSION|NETWORK|ADDRESS|grpc|CERTIFICATE`.
    pub fn parse(line: &str) -> Result<Self, String> {
        let fields: Vec<_> = line.trim().split('|').collect();
        let ["1", version, network, address, rest @ ..] = &fields[..] else {
            return Err(format!("its first line of output is not a plugin handshake: {:?}", line.trim()));
        };
        let protocol = version.parse().ok().and_then(Protocol::from_number);
        let (Some(protocol), ["grpc", ..]) = (protocol, rest) else {
            return Err(format!(
                "it speaks plugin protocol {version}, and Orogen speaks 5 and 6 over gRPC; choose another version of it"
            ));
        };
        let certificate =
            rest.get(1).filter(|text| !text.is_empty()).map(|text| STANDARD_NO_PAD.decode(text.trim_end_matches('=')));
        let certificate = certificate.transpose().map_err(|_| "the certificate in its handshake is not base64")?;
        Ok(Self { protocol, address: Address::parse(network, address)?, certificate })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_networks_parse() {
        let unix =
            Handshake { protocol: Protocol::V5, address: Address::Unix("s".into()), certificate: Some(b"a".into()) };
        assert_eq!(Handshake::parse("1|5|unix|s|grpc|YQ|true\n"), Ok(unix));
        let address = Address::Tcp(([127, 0, 0, 1], 10000).into());
        let tcp = Handshake { protocol: Protocol::V6, address, certificate: None };
        assert_eq!(Handshake::parse("1|6|tcp|127.0.0.1:10000|grpc|\r\n"), Ok(tcp));
    }

    #[test]
    fn a_bad_line_is_explained() {
        for (line, cause) in [
            ("hello", "not a plugin handshake"),
            ("1|4|unix|s|netrpc", "protocol 4"),
            ("1|5|tcp|nowhere|grpc", "not an IP address"),
            ("1|5|unix|s|grpc|!", "not base64"),
        ] {
            assert!(Handshake::parse(line).unwrap_err().contains(cause), "{line}");
        }
    }
}
