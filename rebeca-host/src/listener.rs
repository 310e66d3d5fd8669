//! A listening socket.

use std::fs;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use socket2::{SockAddr, Socket};

use crate::Url;
use crate::strangers::Strangers;
use crate::transport::datagram::{self, SharedSocket};
use crate::transport::stream::{self, socket_for};
use crate::url::Place;

/// The kernel cuts this down to what it allows.
const BACKLOG: i32 = 4096;
/// How long a listener rests when, for example, the process has no descriptor left.
pub(crate) const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(crate) enum Entrance {
    Stream(Socket),
    Datagrams(Arc<SharedSocket>, Box<Strangers>),
}

pub(crate) struct Listener {
    pub(crate) entrance: Entrance,
    /// With the port that was chosen, if 0 was asked for.
    pub(crate) url: Url,
    /// Other machines may reach it.
    pub(crate) is_remote: bool,
    /// When to accept next. `None` if nobody is waiting.
    pub(crate) due: Option<Instant>,
    /// The last attempt to accept failed, and that was reported.
    pub(crate) is_failing: bool,
    /// The socket's file and its inode.
    file: Option<(PathBuf, u64)>,
}

impl Listener {
    /// `None`, with nothing bound, if it would be beyond loopback and may not be.
    pub(crate) fn bind(url: &Url, may_be_remote: bool) -> io::Result<Option<Self>> {
        let (mut url, mut file, mut is_remote) = (url.clone(), None, false);
        let is_udp = url.is_udp();
        let socket = match &mut url.place {
            Place::Ip { host, port } => {
                let address = resolve(host, *port)?;
                is_remote = !address.ip().to_canonical().is_loopback();
                if is_remote && !may_be_remote {
                    return Ok(None);
                }
                let socket = bind_ip(&address.into(), is_udp)?;
                *port = socket.local_addr()?.as_socket().map_or(*port, |bound| bound.port());
                socket
            }
            Place::Unix(path) => {
                let socket = bind_unix(path)?;
                file = Some((path::absolute(&*path)?, fs::metadata(path)?.ino()));
                socket
            }
            Place::Serial(_) => return Err(ErrorKind::Unsupported.into()),
        };
        let entrance = if is_udp {
            Entrance::Datagrams(Arc::new(SharedSocket::new(socket)?), Box::default())
        } else {
            socket.listen(BACKLOG)?;
            Entrance::Stream(socket)
        };
        Ok(Some(Self { entrance, url, is_remote, due: None, is_failing: false, file }))
    }

    /// The next connection to a stream listener, and its address.
    pub(crate) fn accept(&self) -> io::Result<(Socket, Option<SocketAddr>)> {
        let Entrance::Stream(listening) = &self.entrance else {
            return Err(ErrorKind::WouldBlock.into());
        };
        let (socket, address) = listening.accept()?;
        socket.set_nonblocking(true)?;
        Ok((socket, address.as_socket()))
    }

    fn descriptor(&self) -> RawFd {
        match &self.entrance {
            Entrance::Stream(socket) => socket.as_raw_fd(),
            Entrance::Datagrams(socket, _) => socket.as_raw_fd(),
        }
    }

    pub(crate) fn register(&self, registry: &Registry, token: Token) -> io::Result<()> {
        registry.register(&mut SourceFd(&self.descriptor()), token, Interest::READABLE)
    }

    /// Stops listening, also for a forked child. The socket's file is removed, unless it is
    /// somebody else's by now.
    pub(crate) fn end(&self, registry: &Registry) {
        let _ = registry.deregister(&mut SourceFd(&self.descriptor()));
        if let Entrance::Stream(socket) = &self.entrance {
            stream::end(socket);
        }
        if let Some((path, inode)) = &self.file
            && fs::metadata(path).is_ok_and(|file| file.ino() == *inode)
        {
            let _ = fs::remove_file(path);
        }
    }
}

fn resolve(host: &str, port: u16) -> io::Result<SocketAddr> {
    // A name such as `localhost` may have both kinds, and clients default to the IPv4 one.
    let address = (host, port).to_socket_addrs()?.min_by_key(|address| address.is_ipv6());
    Ok(address.ok_or(ErrorKind::AddrNotAvailable)?)
}

fn bind_ip(address: &SockAddr, is_udp: bool) -> io::Result<Socket> {
    let socket = if is_udp { datagram::socket_for(address)? } else { socket_for(address)? };
    // For UDP it would let two brokers share the port.
    socket.set_reuse_address(!is_udp)?;
    socket.bind(address)?;
    Ok(socket)
}

fn bind_unix(path: &Path) -> io::Result<Socket> {
    let address = SockAddr::unix(path)?;
    // A broker that was killed leaves its file behind. Nothing else at that path is touched.
    let is_socket = match fs::symlink_metadata(path) {
        Ok(file) if !file.file_type().is_socket() => {
            let what = "a file that is not a socket is there; choose another path";
            return Err(io::Error::new(ErrorKind::AlreadyExists, what));
        }
        found => found.is_ok(),
    };
    let is_refused = |error: io::Error| error.kind() == ErrorKind::ConnectionRefused;
    if is_socket && socket_for(&address)?.connect(&address).is_err_and(is_refused) {
        fs::remove_file(path)?;
    }
    let socket = socket_for(&address)?;
    socket.bind(&address)?;
    Ok(socket)
}
