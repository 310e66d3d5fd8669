//! Where a broker listens or connects: a scheme, an address, and options after `?`.
//!
//! Paths and the names of keys stand as they are typed, whereas the crate `url` would
//! percent-encode them, and bring IDNA's tables into every program.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;

use rebeca_core::{LinkOptions, MAX_NAME, Medium};

use crate::key_file;

/// The port of a `tcp://`, `tls://` or `udp://` URL that names none.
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
    pub(crate) protection: Protection,
}

/// What keeps others from reading and changing a link's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Protection {
    None,
    /// With the name that the listener has to prove, if that is not the host's.
    Tls {
        server_name: Option<String>,
    },
    /// With the key's name, unless the other end is to name one.
    Psk {
        name: Option<String>,
    },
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

    pub(crate) fn is_tls(&self) -> bool {
        matches!(self.protection, Protection::Tls { .. })
    }

    /// Whether others on a network could read what is sent there.
    pub(crate) fn is_open_to_view(&self) -> bool {
        let Place::Ip { host, .. } = &self.place else { return false };
        let is_loopback = host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback());
        self.protection == Protection::None
            && !is_loopback
            && !host.eq_ignore_ascii_case("localhost")
    }

    /// For `tls://`: the name that the listener's certificate must have.
    pub(crate) fn server_name(&self) -> Option<&str> {
        match (&self.protection, &self.place) {
            (Protection::Tls { server_name }, Place::Ip { host, .. }) => {
                Some(server_name.as_ref().unwrap_or(host))
            }
            _ => None,
        }
    }

    /// The address of somebody who has come to this listener.
    pub(crate) fn of_peer(&self, address: SocketAddr) -> Self {
        let mut url = Self::from(SocketAddr::new(address.ip().to_canonical(), address.port()));
        url.options.line.medium = self.options.line.medium;
        if self.is_tls() {
            url.protection = Protection::Tls { server_name: None };
        }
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
        Self { place, options: LinkOptions::default(), protection: Protection::None }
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
        parse_with(text, parse)
    }
}

pub(crate) fn parse_with<T>(
    text: &str,
    parse: fn(&str) -> Result<T, &'static str>,
) -> Result<T, UrlError> {
    if let Some(start) = secret_in(text) {
        let problem = "a URL holds no password, token or key; they come from files";
        return Err(UrlError { text: format!("{}...", &text[..start]), problem });
    }
    parse(text.trim()).map_err(|problem| UrlError { text: text.to_owned(), problem })
}

/// Where something starts that looks like a secret, which an error must not show.
fn secret_in(text: &str) -> Option<usize> {
    let (address, query) = text.split_once('?').unwrap_or((text, ""));
    let start = address.find("://").map_or(0, |scheme| scheme + 3);
    let is_path = ["unix://", "serial://"].contains(&&*text[..start].trim().to_ascii_lowercase());
    let is_secret = |option: &str| {
        let name = option.split('=').next().unwrap_or_default().to_ascii_lowercase();
        let is_key = name == "psk" && option.len() > "psk=".len() + MAX_NAME;
        is_key || ["token", "pass", "secret", "key"].iter().any(|word| name.contains(word))
    };
    let in_query = query.split('&').any(is_secret).then_some(address.len() + 1);
    (!is_path && text.contains('@')).then_some(start).or(in_query)
}

fn parse(text: &str) -> Result<Url, &'static str> {
    const FORMS: &str =
        "write tcp://HOST:PORT, tls://HOST:PORT, udp://HOST:PORT, unix://PATH or serial://PATH";
    let (scheme, rest) = text.split_once("://").ok_or(FORMS)?;
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (mut options, mut protection) = (LinkOptions::default(), Protection::None);
    let place = match scheme.to_ascii_lowercase().as_str() {
        "tcp" => parse_ip(address, DEFAULT_PORT)?,
        "tls" => {
            protection = Protection::Tls { server_name: None };
            parse_ip(address, DEFAULT_PORT)?
        }
        "udp" => {
            options.line.medium = Medium::Datagram;
            parse_ip(address, DEFAULT_PORT)?
        }
        "unix" | "serial" if address.is_empty() => return Err("the path is missing"),
        "unix" => Place::Unix(address.into()),
        "serial" => {
            (options.line.medium, options.line.bits_per_second) = (Medium::Serial, DEFAULT_BAUD);
            Place::Serial(address.into())
        }
        _ => return Err("this version speaks tcp://, tls://, udp://, unix:// and serial://"),
    };
    for option in query.split('&').filter(|option| !option.is_empty()) {
        let lower = option.to_ascii_lowercase();
        match (lower.split_once('=').unwrap_or((&lower, "")), &mut protection) {
            (("server_name", name), Protection::Tls { server_name }) => {
                if name.is_empty() || !(is_name(name) || name.parse::<IpAddr>().is_ok()) {
                    return Err("server_name is a host's name or address");
                }
                *server_name = Some(name.to_owned());
            }
            (("psk", _), _) if options.line.medium == Medium::Stream => {
                return Err("psk is for serial:// and udp://; a stream has tls://");
            }
            (("psk", _), protection) => {
                let name = option.split_once('=').map(|(_, name)| name.to_owned());
                if name.as_ref().is_some_and(|name| !key_file::is_name(name)) {
                    return Err("psk is the name of a key, or stands alone for any");
                }
                *protection = Protection::Psk { name };
            }
            _ => set_option(&mut options, &lower)?,
        }
    }
    Ok(Url { place, options, protection })
}

fn set_option(options: &mut LinkOptions, option: &str) -> Result<(), &'static str> {
    let (name, value) = option.split_once('=').unwrap_or((option, "true"));
    let number = |least, most| value.parse().ok().filter(|number| (least..=most).contains(number));
    let line = &mut options.line;
    match (name, line.medium) {
        ("slow", _) => options.is_slow = value.parse().map_err(|_| "slow is true or false")?,
        ("cost", _) => {
            options.cost =
                number(1, u32::MAX).ok_or("cost is a whole number from 1 to 4294967295")?
        }
        ("routing", _) => {
            const NAMES: &str = "routing is flooding, simple, identity, covering, merging, adaptive \
                                 or imperfect-merging:N";
            options.routing = Some(value.parse().map_err(|_| NAMES)?);
        }
        (_, Medium::Stream) => {
            return Err("the options after ? are cost, routing, slow and, for tls://, server_name");
        }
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
            return Err("the options after ? are baud, mtu, latency, cost, routing, slow and psk");
        }
        _ => {
            return Err(
                "the options after ? are bitrate, mtu, latency, cost, routing, slow and psk",
            );
        }
    }
    Ok(())
}

fn is_name(host: &str) -> bool {
    host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c))
}

pub(crate) fn parse_ip(address: &str, default_port: u16) -> Result<Place, &'static str> {
    let address = address.strip_suffix('/').unwrap_or(address);
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => {
            (host, port.parse().map_err(|_| "the port must be a number up to 65535")?)
        }
        _ => (address, default_port),
    };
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
        let (scheme, protection) = match &self.protection {
            Protection::Tls { server_name } => {
                ("tls", server_name.as_ref().map(|name| format!("server_name={name}")))
            }
            Protection::Psk { name } => {
                ("udp", Some(name.as_ref().map_or("psk".to_owned(), |name| format!("psk={name}"))))
            }
            Protection::None => (if self.is_udp() { "udp" } else { "tcp" }, None),
        };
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
            self.options.is_slow.then(|| "slow=true".to_owned()),
            protection,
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
            ("TLS://10.0.0.1?Server_Name=Hall", "tls://10.0.0.1:7322?server_name=hall"),
            ("udp://a:1?PSK=Pump-7&slow", "udp://a:1?slow=true&psk=Pump-7"),
            ("serial://tty?psk", "serial://tty?baud=115200&psk"),
            ("unix://a@b", "unix://a@b"),
            ("unix://here.sock", "unix://here.sock"),
            ("UDP://[::1]?latency=1.5s&bitrate=300", "udp://[::1]:7322?bitrate=300&latency=1500ms"),
            ("serial:///dev/ttyUSB0", "serial:///dev/ttyUSB0?baud=115200"),
            ("serial://tty?slow&MTU=51&baud=1200", "serial://tty?baud=1200&mtu=51&slow=true"),
        ] {
            assert_eq!(typed.parse::<Url>().unwrap().to_string(), printed);
        }
    }

    #[test]
    fn a_secret_in_a_url_is_refused_and_not_shown() {
        for typed in ["tls://me:hush@a", "hush@a", "tcp://me:hush?@a", "unix://a?slow&Token=hush"] {
            let error = typed.parse::<Url>().unwrap_err().to_string();
            assert!(error.contains("they come from files") && !error.contains("hush"), "{error}");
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
            ("tcp://a?server_name=b", "for tls://"),
            ("tcp://a?psk", "a stream has tls://"),
            ("udp://a?psk=", "the name of a key"),
            ("tls://a?server_name", "a host's name"),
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
