//! Where a broker listens or connects: a scheme, an address, and options after `?`.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;

use rebeca_core::{LinkOptions, Medium};

/// The port of a `tcp://` or `udp://` URL that names none.
pub const DEFAULT_PORT: u16 = 7322;
const DEFAULT_BAUD: u32 = 115_200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// TCP or UDP, as the link's medium says.
    Ip {
        host: String,
        port: u16,
    },
    Unix(PathBuf),
    Serial(PathBuf),
}

/// An address, and the options of the links that are made there. The default is
/// `tcp://127.0.0.1:7322`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url {
    pub(crate) place: Place,
    pub(crate) options: LinkOptions,
}

impl Url {
    /// The port, if this kind of URL has one.
    pub fn port(&self) -> Option<u16> {
        match self.place {
            Place::Ip { port, .. } => Some(port),
            Place::Unix(_) | Place::Serial(_) => None,
        }
    }

    /// Whether it names a serial port, where listening and connecting are the same.
    pub fn is_serial(&self) -> bool {
        matches!(self.place, Place::Serial(_))
    }

    pub(crate) fn is_udp(&self) -> bool {
        self.options.line.medium == Medium::Datagram
    }

    /// The address of somebody who has come to this listener.
    pub(crate) fn of_peer(&self, address: SocketAddr) -> Self {
        let mut url = Self::from(SocketAddr::new(address.ip().to_canonical(), address.port()));
        url.options.line.medium = self.options.line.medium;
        url
    }
}

impl Default for Url {
    fn default() -> Self {
        Self::from(SocketAddr::from(([127, 0, 0, 1], DEFAULT_PORT)))
    }
}

impl From<SocketAddr> for Url {
    fn from(address: SocketAddr) -> Self {
        let place = Place::Ip { host: address.ip().to_string(), port: address.port() };
        Self { place, options: LinkOptions::default() }
    }
}

/// Why text is not a URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UrlError {
    text: String,
    problem: &'static str,
}

impl fmt::Display for UrlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bad URL {:?}: {}", self.text, self.problem)
    }
}

impl std::error::Error for UrlError {}

impl FromStr for Url {
    type Err = UrlError;

    fn from_str(text: &str) -> Result<Self, UrlError> {
        parse(text.trim()).map_err(|problem| UrlError { text: text.to_owned(), problem })
    }
}

fn parse(text: &str) -> Result<Url, &'static str> {
    const FORMS: &str = "write tcp://HOST:PORT, udp://HOST:PORT, unix://PATH or serial://PATH";
    let (scheme, rest) = text.split_once("://").ok_or(FORMS)?;
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut options = LinkOptions::default();
    let place = match scheme.to_ascii_lowercase().as_str() {
        "tcp" => parse_ip(address)?,
        "udp" => {
            options.line.medium = Medium::Datagram;
            parse_ip(address)?
        }
        "unix" | "serial" if address.is_empty() => return Err("the path is missing"),
        "unix" => Place::Unix(address.into()),
        "serial" => {
            (options.line.medium, options.line.bits_per_second) = (Medium::Serial, DEFAULT_BAUD);
            Place::Serial(address.into())
        }
        _ => return Err("this version speaks tcp://, udp://, unix:// and serial://"),
    };
    for option in query.to_ascii_lowercase().split('&').filter(|option| !option.is_empty()) {
        set_option(&mut options, option)?;
    }
    Ok(Url { place, options })
}

fn set_option(options: &mut LinkOptions, option: &str) -> Result<(), &'static str> {
    let (name, value) = option.split_once('=').unwrap_or((option, "true"));
    let number = |least, most| value.parse().ok().filter(|number| (least..=most).contains(number));
    let line = &mut options.line;
    match (name, line.medium) {
        ("slow", _) => options.slow = value.parse().map_err(|_| "slow is true or false")?,
        ("cost", _) => {
            options.cost =
                number(1, u32::MAX).ok_or("cost is a whole number from 1 to 4294967295")?
        }
        ("routing", _) => {
            const NAMES: &str = "routing is flooding, simple, identity, covering, merging, adaptive \
                                 or imperfect-merging:N";
            options.routing = Some(value.parse().map_err(|_| NAMES)?);
        }
        (_, Medium::Stream) => return Err("the options after ? are cost, routing and slow"),
        ("mtu", _) => line.mtu = number(20, 65_507).ok_or("mtu is from 20 to 65507 bytes")?,
        ("latency", _) => {
            let millis = humantime::parse_duration(value).map_or(0, |time| time.as_millis());
            line.latency_millis = (millis.try_into().ok())
                .filter(|millis| (1..=3_600_000).contains(millis))
                .ok_or("latency is a time from 1ms to 1h, with its unit")?;
        }
        ("baud", Medium::Serial) | ("bitrate", Medium::Datagram) => {
            line.bits_per_second = number(1, u32::MAX)
                .ok_or("the speed is a number of bits per second, such as 9600")?;
        }
        (_, Medium::Serial) => {
            return Err("the options after ? are baud, mtu, latency, cost, routing and slow");
        }
        _ => return Err("the options after ? are bitrate, mtu, latency, cost, routing and slow"),
    }
    Ok(())
}

fn parse_ip(address: &str) -> Result<Place, &'static str> {
    let address = address.strip_suffix('/').unwrap_or(address);
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => {
            (host, port.parse().map_err(|_| "the port must be a number up to 65535")?)
        }
        _ => (address, DEFAULT_PORT),
    };
    let is_name = |host: &str| host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
    let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(inner) if inner.parse::<IpAddr>().is_ok() => inner,
        None if host.is_empty() => return Err("the host is missing; 0.0.0.0 listens everywhere"),
        None if is_name(host) => host,
        _ => return Err("the host must be a name, an IPv4 address, or an IPv6 address in []"),
    };
    Ok(Place::Ip { host: host.to_owned(), port })
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.is_udp() { "udp" } else { "tcp" };
        match &self.place {
            Place::Ip { host, port } if host.contains(':') => {
                write!(f, "{scheme}://[{host}]:{port}")?
            }
            Place::Ip { host, port } => write!(f, "{scheme}://{host}:{port}")?,
            Place::Unix(path) => write!(f, "unix://{}", path.display())?,
            Place::Serial(path) => write!(f, "serial://{}", path.display())?,
        }
        let line = self.options.line;
        let speed = if self.is_serial() { "baud" } else { "bitrate" };
        let options = [
            (line.bits_per_second > 0).then(|| format!("{speed}={}", line.bits_per_second)),
            (line.mtu > 0).then(|| format!("mtu={}", line.mtu)),
            (line.latency_millis > 0).then(|| format!("latency={}ms", line.latency_millis)),
            (self.options.cost > 0).then(|| format!("cost={}", self.options.cost)),
            self.options.routing.map(|strategy| format!("routing={strategy}")),
            self.options.slow.then(|| "slow=true".to_owned()),
        ];
        for (position, option) in options.iter().flatten().enumerate() {
            write!(f, "{}{option}", if position == 0 { '?' } else { '&' })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_as_people_type_them_print_in_one_form() {
        for (typed, printed) in [
            (" TCP://Broker.example:80/ ", "tcp://Broker.example:80"),
            ("tcp://localhost", "tcp://localhost:7322"),
            ("tcp://[::1]", "tcp://[::1]:7322"),
            ("tcp://[::1]:9?Slow", "tcp://[::1]:9?slow=true"),
            ("unix:///run/a b.sock?slow=false", "unix:///run/a b.sock"),
            ("tcp://a?Routing=Imperfect-Merging", "tcp://a:7322?routing=imperfect-merging:64"),
            ("tcp://a:1?slow&Cost=05", "tcp://a:1?cost=5&slow=true"),
            ("unix://here.sock", "unix://here.sock"),
            ("UDP://[::1]?latency=1.5s&bitrate=300", "udp://[::1]:7322?bitrate=300&latency=1500ms"),
            ("serial:///dev/ttyUSB0", "serial:///dev/ttyUSB0?baud=115200"),
            ("serial://tty?slow&MTU=51&baud=1200", "serial://tty?baud=1200&mtu=51&slow=true"),
        ] {
            assert_eq!(typed.parse::<Url>().unwrap().to_string(), printed);
        }
    }

    #[test]
    fn a_bad_url_says_what_is_wrong() {
        for (typed, words) in [
            ("localhost:7322", "write tcp://"),
            ("http://a:1", "this version speaks"),
            ("tcp://a:70000", "port"),
            ("tcp://:1", "host is missing"),
            ("tcp://::1:80", "IPv6 address in []"),
            ("unix://", "path is missing"),
            ("tcp://a:1?fast", "options after ?"),
            ("tcp://a:1?mtu=64", "options after ?"),
            ("tcp://a:1?routing=cover", "flooding, simple"),
            ("serial://?baud=9600", "path is missing"),
            ("serial://tty?baud=0", "bits per second"),
            ("serial://tty?bitrate=9600", "baud, mtu"),
            ("udp://a?baud=9600", "bitrate, mtu"),
            ("tcp://a?cost=0", "cost is a whole number"),
            ("tcp://a?cost=1.5", "cost is a whole number"),
            ("udp://a?mtu=19", "from 20"),
            ("udp://a?latency=50", "with its unit"),
        ] {
            let error = typed.parse::<Url>().unwrap_err().to_string();
            assert!(error.contains(words) && error.contains(typed), "{error}");
        }
    }
}
