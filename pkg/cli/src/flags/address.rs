//! Listen addresses in Go's syntax, such as `:8080`.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

const SYNTAX: &str = "expected HOST:PORT, [IPV6]:PORT, :PORT, or 0 for none";

/// Where to listen, if at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BindAddress(pub Option<SocketAddr>);

pub fn parse(text: &str) -> Result<BindAddress, String> {
    if matches!(text, "0" | "") {
        return Ok(BindAddress(None));
    }
    let (host, port) = text.rsplit_once(':').ok_or(SYNTAX)?;
    let port: u16 = port.parse().map_err(|_| SYNTAX)?;
    let address = match (text.parse(), host) {
        (Ok(address), _) => address,
        // IPv6's wildcard takes IPv4 as well, but can't be bound where IPv6 is switched off.
        (_, "") if UdpSocket::bind((Ipv6Addr::LOCALHOST, 0)).is_ok() => (Ipv6Addr::UNSPECIFIED, port).into(),
        (_, "") => (Ipv4Addr::UNSPECIFIED, port).into(),
        (_, "localhost") => (Ipv4Addr::LOCALHOST, port).into(),
        _ if !host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) => return Err(SYNTAX.into()),
        _ => {
            let found = (host, port).to_socket_addrs().map_err(|error| format!("cannot resolve {host}: {error}"))?;
            found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| format!("{host} has no address"))?
        }
    };
    Ok(BindAddress(Some(address)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_in_go() {
        for (text, expected) in
            [("127.0.0.1:80", "127.0.0.1:80"), ("[::1]:80", "[::1]:80"), ("localhost:80", "127.0.0.1:80")]
        {
            assert_eq!(parse(text), Ok(BindAddress(Some(expected.parse().unwrap()))));
        }
        assert!(parse(":80").unwrap().0.is_some_and(|address| address.ip().is_unspecified() && address.port() == 80));
        assert_eq!(parse("0"), Ok(BindAddress(None)));
        for text in ["8080", ":", ":65536", "::1:80", "$(POD_IP):80", "http://localhost:80"] {
            assert_eq!(parse(text), Err(SYNTAX.into()), "{text}");
        }
    }
}
