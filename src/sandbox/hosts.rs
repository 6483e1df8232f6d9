//! Which addresses a program with a list of hosts may reach.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex};

use super::refusals::Refusals;
use crate::manifest::{Grant, HostPattern};
use crate::sys::http;
use crate::threads::locked;

pub struct Hosts {
    listed: Vec<HostPattern>,
    /// What we have told the program that each name stands for.
    resolved: Mutex<BTreeSet<(IpAddr, String)>>,
    refusals: Arc<Refusals>,
}

impl Hosts {
    pub fn new(listed: Vec<HostPattern>, refusals: Arc<Refusals>) -> Self {
        Self { listed, resolved: Mutex::default(), refusals }
    }

    pub fn listed(&self) -> &[HostPattern] {
        &self.listed
    }

    pub fn names(&self, name: &str, port: Option<u16>) -> bool {
        self.listed.iter().any(|pattern| pattern.covers(name, port))
    }

    /// Like `names`, and a refusal is logged.
    pub fn check(&self, name: &str, port: Option<u16>) -> bool {
        let is_named = self.names(name, port);
        if !is_named {
            self.refuse(name, port);
        }
        is_named
    }

    /// An address is logged with its port, so that the grant which mends it is no wider than it must be.
    fn refuse(&self, name: &str, port: Option<u16>) {
        let spelt = name
            .parse()
            .ok()
            .zip(port)
            .map_or(name.to_owned(), |address: (IpAddr, _)| SocketAddr::from(address).to_string());
        self.refusals.add(Grant::Host(spelt));
    }

    /// The addresses of `name`, less the internal ones that are not named themselves. `None` if it is refused.
    pub fn resolve(&self, name: &str, port: Option<u16>) -> Option<Vec<IpAddr>> {
        // Even to look a name up tells its owner something.
        self.check(name, port).then_some(())?;
        let found = match name {
            "localhost" => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            _ => (name, 0).to_socket_addrs().into_iter().flatten().map(|address| address.ip().to_canonical()).collect(),
        };
        let is_allowed =
            |address: &IpAddr| !http::is_internal_address(*address) || self.names(&address.to_string(), port);
        let (allowed, internal): (Vec<_>, Vec<_>) = found.into_iter().partition(is_allowed);
        if let ([], [first, ..]) = (&allowed[..], &internal[..]) {
            self.refuse(&first.to_string(), port);
            return None;
        }
        locked(&self.resolved).extend(allowed.iter().map(|address| (*address, name.to_owned())));
        Some(allowed)
    }

    /// Whether the program may connect to `address` by itself.
    #[cfg(target_os = "linux")]
    pub fn allow(&self, address: SocketAddr) -> bool {
        let (ip, port) = (address.ip().to_canonical(), Some(address.port()));
        // An internal address has to be named for this very port.
        let is_resolved = |(known, name): &(IpAddr, String)| *known == ip && self.names(name, port);
        (!http::is_internal_address(ip) && locked(&self.resolved).iter().any(is_resolved))
            || self.check(&ip.to_string(), port)
    }
}
