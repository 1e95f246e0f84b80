//! IP networks in CIDR notation.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use orogen_value::Value;

use super::string_list;
use crate::functions::{Args, Failure, Function, Param, Shape};

const PREFIX: Param = Param::string("prefix");
const NEW_BITS: Param = Param::number("newbits");

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new(
        "cidrcontains",
        &[Param::string("containing_prefix"), Param::string("contained_ip_or_prefix")],
        Shape::Bool,
        contains,
    )
    .may_return_null()
    .describe("Tells whether a network holds an address or another network."),
    Function::new("cidrhost", &[PREFIX, Param::number("hostnum")], Shape::String, host)
        .describe("Gives the address of a host in a network, counting from the end if the number is negative."),
    Function::new("cidrnetmask", &[PREFIX], Shape::String, netmask).describe("Gives the mask of an IPv4 network."),
    Function::new("cidrsubnet", &[PREFIX, NEW_BITS, Param::number("netnum")], Shape::String, subnet)
        .describe("Gives a numbered subnet of a network, with a prefix that is longer by some bits."),
    Function::new("cidrsubnets", &[PREFIX], Shape::ListOfString, subnets)
        .variadic(NEW_BITS)
        .describe("Lays out consecutive subnets of the given sizes in a network."),
];

#[derive(Clone, Copy)]
struct Network {
    first: u128,
    host_bits: u32,
    /// 32 or 128.
    width: u32,
}

/// The number whose lowest `bits` bits are set.
fn ones(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

/// Reads leading zeros as decimal, where the standard library refuses them. IPv4 within IPv6 becomes IPv4.
fn parse_address(text: &str) -> Option<IpAddr> {
    let mut trimmed = String::new();
    for part in text.split_inclusive(['.', ':']) {
        let digits = part.trim_end_matches(['.', ':']).len();
        trimmed.push_str(&part[part.bytes().take(digits.saturating_sub(1)).take_while(|&b| b == b'0').count()..]);
    }
    trimmed.parse().ok().map(|address: IpAddr| address.to_canonical())
}

impl Network {
    fn argument(args: &Args, index: usize) -> Result<Network, Failure> {
        Network::parse(args.str(index)).ok_or_else(|| {
            Failure::argument(index, "this is not a network in CIDR notation, such as 10.0.0.0/16")
                .details(args.str(index))
        })
    }

    fn parse(text: &str) -> Option<Network> {
        let (address, length) = text.split_once('/').filter(|(_, length)| !length.starts_with('+'))?;
        let written_width: u32 = if address.contains(':') { 128 } else { 32 };
        Network::around(parse_address(address)?, written_width.checked_sub(length.parse().ok()?)?)
    }

    fn around(address: IpAddr, host_bits: u32) -> Option<Network> {
        let (bits, width) = match address {
            IpAddr::V4(address) => (address.to_bits().into(), 32),
            IpAddr::V6(address) => (address.to_bits(), 128),
        };
        (host_bits <= width).then(|| Network { first: bits & !ones(host_bits), host_bits, width })
    }

    fn last(self) -> u128 {
        self.first | ones(self.host_bits)
    }

    fn address(self, bits: u128) -> IpAddr {
        if self.width == 32 { Ipv4Addr::from_bits(bits as u32).into() } else { IpAddr::V6(bits.into()) }
    }

    /// The host bits that remain if the prefix grows by the number in argument `index`.
    fn narrowed(self, args: &Args, index: usize) -> Result<u32, Failure> {
        let added = u32::try_from(args.count(index)?).unwrap_or(u32::MAX);
        self.host_bits.checked_sub(added).ok_or_else(|| {
            Failure::argument(index, "the network is too small to extend its prefix by this many bits")
                .details(format_args!("{self} has {} left", self.host_bits))
        })
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address(self.first), self.width - self.host_bits)
    }
}

fn contains(args: &Args) -> Result<Value, Failure> {
    let outer = Network::argument(args, 0)?;
    let single = parse_address(args.str(1)).and_then(|address| Network::around(address, 0));
    let inner = single.or_else(|| Network::parse(args.str(1)));
    let inner = inner.ok_or_else(|| Failure::argument(1, "this is neither an IP address nor a network"))?;
    if inner.width != outer.width {
        return Err(Failure::new("one argument is IPv4 and the other IPv6"));
    }
    Ok(Value::bool(outer.first <= inner.first && inner.last() <= outer.last()))
}

fn host(args: &Args) -> Result<Value, Failure> {
    let (network, number) = (Network::argument(args, 0)?, args.number(1));
    let highest = ones(network.host_bits);
    let from_end = || highest.checked_sub(number.negated().as_u128()? - 1);
    let offset = number.as_u128().or_else(from_end).filter(|&offset| offset <= highest).ok_or_else(|| {
        Failure::argument(1, "the network has no host with this number")
            .details(format_args!("{network} has 0 to {highest}"))
    })?;
    Ok(Value::string(network.address(network.first | offset).to_string()))
}

fn netmask(args: &Args) -> Result<Value, Failure> {
    let network = Network::argument(args, 0)?;
    if network.width != 32 {
        return Err(Failure::argument(0, "only an IPv4 network has a mask"));
    }
    Ok(Value::string(network.address(!ones(network.host_bits)).to_string()))
}

fn subnet(args: &Args) -> Result<Value, Failure> {
    let network = Network::argument(args, 0)?;
    let host_bits = network.narrowed(args, 1)?;
    let highest = ones(network.host_bits - host_bits);
    let number = args.number(2).as_u128().filter(|&number| number <= highest).ok_or_else(|| {
        Failure::argument(2, "there is no subnet with this number")
            .details(format_args!("they run from 0 to {highest}"))
    })?;
    let first = network.first | number.unbounded_shl(host_bits);
    Ok(Value::string(Network { first, host_bits, ..network }.to_string()))
}

fn subnets(args: &Args) -> Result<Value, Failure> {
    let network = Network::argument(args, 0)?;
    let (mut next_free, mut subnets) = (Some(network.first), Vec::new());
    for index in 1..args.len() {
        if args.int(index)? < 1 {
            return Err(Failure::argument(index, "the prefix must grow by at least one bit"));
        }
        let host_bits = network.narrowed(args, index)?;
        let aligned = next_free.and_then(|free| free.checked_next_multiple_of(1 << host_bits));
        let first = aligned.filter(|&first| first <= network.last());
        let first = first.ok_or_else(|| Failure::argument(index, "the network has no room left for this subnet"))?;
        let subnet = Network { first, host_bits, ..network };
        next_free = subnet.last().checked_add(1);
        subnets.push(subnet.to_string());
    }
    Ok(string_list(subnets))
}
