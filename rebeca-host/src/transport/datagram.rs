//! UDP sockets. A datagram that cannot be sent counts as lost, and the link sends it again.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::socket::{
    ControlMessage, ControlMessageOwned, MsgFlags, SockaddrStorage, recvmsg, sendmsg, setsockopt,
    sockopt,
};
use socket2::{SockAddr, Socket, Type};

/// How long a peer that was heard may be refused or unreachable before it counts as gone.
const OUTAGE: Duration = Duration::from_secs(2);
/// Room for the windows of many peers. The kernel cuts it down to what it allows.
const LISTENER_BUFFER_BYTES: usize = 4 << 20;

/// A socket that does not block and closes on exec.
pub(crate) fn socket_for(address: &SockAddr) -> io::Result<Socket> {
    let socket = Socket::new(address.domain(), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// A socket that talks to one address.
pub(crate) struct Dialed {
    socket: Socket,
    peer: Standing,
}

enum Standing {
    Unheard,
    Heard,
    Failing { since: Instant },
}

impl Dialed {
    pub(crate) fn connect(address: &SockAddr) -> io::Result<Self> {
        let socket = socket_for(address)?;
        socket.connect(address)?;
        // While nobody listens on a local port, the kernel may choose that very one for this end.
        if socket.local_addr()? == *address {
            return Err(io::Error::from_raw_os_error(libc::ECONNREFUSED));
        }
        Ok(Self { socket, peer: Standing::Unheard })
    }

    pub(super) fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.socket.read(buffer) {
            Ok(length) => {
                self.peer = Standing::Heard;
                Ok(length)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Err(error),
            Err(error) => self.bear(error).and(Err(ErrorKind::Interrupted.into())),
        }
    }

    pub(super) fn send(&mut self, datagram: &[u8]) -> io::Result<()> {
        match self.socket.send(datagram) {
            Err(error) if error.kind() != ErrorKind::WouldBlock => self.bear(error),
            _ => Ok(()),
        }
    }

    /// Gives an error back if it ends the connection. ICMP's come with either of the two calls.
    fn bear(&mut self, error: io::Error) -> io::Result<()> {
        match self.peer {
            Standing::Heard => self.peer = Standing::Failing { since: Instant::now() },
            Standing::Failing { since } if since.elapsed() < OUTAGE => {}
            _ => return Err(error),
        }
        Ok(())
    }
}

impl AsRawFd for Dialed {
    fn as_raw_fd(&self) -> RawFd {
        self.socket.as_raw_fd()
    }
}

/// Tells the peers of all listeners apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    socket: RawFd,
    /// The address that the peer sends to, and the only one that it takes replies from.
    local: IpAddr,
    pub(crate) remote: SocketAddr,
}

/// A listener's socket, which all of its peers use.
pub(crate) struct SharedSocket(Socket);

impl SharedSocket {
    pub(crate) fn new(socket: Socket) -> io::Result<Self> {
        let _ = socket.set_recv_buffer_size(LISTENER_BUFFER_BYTES);
        if socket.local_addr()?.is_ipv6() {
            setsockopt(&socket, sockopt::Ipv6RecvPacketInfo, &true)?;
        } else {
            setsockopt(&socket, sockopt::Ipv4PacketInfo, &true)?;
        }
        Ok(Self(socket))
    }

    pub(crate) fn receive(&self, buffer: &mut [u8]) -> io::Result<(usize, Route)> {
        /// The kernel's headers are read in place.
        #[repr(align(8))]
        struct Control([u8; 64]);
        let (socket, mut control) = (self.as_raw_fd(), Control([0; 64]));
        let mut slices = [IoSliceMut::new(buffer)];
        let message = recvmsg::<SockaddrStorage>(
            socket,
            &mut slices,
            Some(&mut control.0),
            MsgFlags::empty(),
        )?;
        let remote = message.address.and_then(|address| {
            let v4 = address.as_sockaddr_in().map(|&v4| SocketAddr::from(v4));
            v4.or(address.as_sockaddr_in6().map(|&v6| v6.into()))
        });
        let local = message.cmsgs()?.find_map(|control| match control {
            ControlMessageOwned::Ipv4PacketInfo(info) => {
                Some(Ipv4Addr::from(u32::from_be(info.ipi_spec_dst.s_addr)).into())
            }
            ControlMessageOwned::Ipv6PacketInfo(info) => Some(info.ipi6_addr.s6_addr.into()),
            _ => None,
        });
        let (local, remote) = local.zip(remote).ok_or(ErrorKind::InvalidData)?;
        Ok((message.bytes, Route { socket, local, remote }))
    }
}

impl AsRawFd for SharedSocket {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

pub(crate) struct Peer {
    pub(crate) socket: Arc<SharedSocket>,
    pub(crate) route: Route,
}

impl Peer {
    pub(crate) fn send(&self, datagram: &[u8]) {
        let remote = SockaddrStorage::from(self.route.remote);
        let send = |source| {
            let slices = [IoSlice::new(datagram)];
            sendmsg(self.socket.as_raw_fd(), &slices, &[source], MsgFlags::empty(), Some(&remote))
        };
        let _ = match self.route.local {
            IpAddr::V4(local) => {
                let address = libc::in_addr { s_addr: u32::from(local).to_be() };
                let info =
                    libc::in_pktinfo { ipi_ifindex: 0, ipi_spec_dst: address, ipi_addr: address };
                send(ControlMessage::Ipv4PacketInfo(&info))
            }
            IpAddr::V6(local) => {
                let ipi6_addr = libc::in6_addr { s6_addr: local.octets() };
                let info = libc::in6_pktinfo { ipi6_ifindex: 0, ipi6_addr };
                send(ControlMessage::Ipv6PacketInfo(&info))
            }
        };
    }
}
