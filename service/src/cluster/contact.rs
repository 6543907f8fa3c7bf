//! The addresses that this node gives to others.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use ragfs_core::cluster::Contact;

/// A wildcard stands for the IP by which this machine reaches its peers.
pub(super) struct OwnContact {
    configured: Contact,
    ip: Option<IpAddr>,
}

impl OwnContact {
    pub fn new(configured: Contact) -> Self {
        Self { configured, ip: None }
    }

    /// It still has its wildcards until there has been a peer.
    pub fn get(&self) -> Contact {
        let fill = |address: SocketAddr| match self.ip {
            Some(ip) if address.ip().is_unspecified() => SocketAddr::new(ip, address.port()),
            _ => address,
        };
        Contact { data: fill(self.configured.data), ctrl: fill(self.configured.ctrl) }
    }

    /// `None` if it needs an IP, and there is no route to the peer.
    pub fn for_peer(&mut self, peer: SocketAddr) -> Option<Contact> {
        if self.ip.is_none_or(|ip| ip.is_loopback() && !peer.ip().is_loopback()) {
            self.ip = source_ip(peer).or(self.ip);
        }
        Some(self.get()).filter(|Contact { data, ctrl }| {
            !data.ip().is_unspecified() && !ctrl.ip().is_unspecified()
        })
    }
}

fn source_ip(peer: SocketAddr) -> Option<IpAddr> {
    let any: IpAddr =
        if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    // This sends nothing, but has the kernel choose.
    socket.connect(peer).ok()?;
    Some(socket.local_addr().ok()?.ip())
}
