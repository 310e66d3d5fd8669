//! Where a broker listens or connects: `tcp://HOST:PORT` or `unix://PATH`, with options after `?`.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;

use rebeca_core::LinkOptions;

/// The port of a `tcp://` URL that names none.
pub const DEFAULT_PORT: u16 = 7322;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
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
            Place::Tcp { port, .. } => Some(port),
            Place::Unix(_) => None,
        }
    }
}

impl Default for Url {
    fn default() -> Self {
        Self::from(SocketAddr::from(([127, 0, 0, 1], DEFAULT_PORT)))
    }
}

impl From<SocketAddr> for Url {
    fn from(address: SocketAddr) -> Self {
        let place = Place::Tcp { host: address.ip().to_string(), port: address.port() };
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
    const FORMS: &str = "write tcp://HOST:PORT or unix://PATH";
    let (scheme, rest) = text.split_once("://").ok_or(FORMS)?;
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let place = match scheme.to_ascii_lowercase().as_str() {
        "tcp" => parse_tcp(address.strip_suffix('/').unwrap_or(address))?,
        "unix" if address.is_empty() => return Err("the path is missing"),
        "unix" => Place::Unix(address.into()),
        _ => return Err("this version speaks tcp://HOST:PORT and unix://PATH"),
    };
    let mut options = LinkOptions::default();
    for option in query.to_ascii_lowercase().split('&').filter(|option| !option.is_empty()) {
        match option {
            "slow" | "slow=true" => options.slow = true,
            "slow=false" => options.slow = false,
            _ => return Err("the only option after ? is slow=true"),
        }
    }
    Ok(Url { place, options })
}

fn parse_tcp(address: &str) -> Result<Place, &'static str> {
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
    Ok(Place::Tcp { host: host.to_owned(), port })
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Tcp { host, port } if host.contains(':') => write!(f, "tcp://[{host}]:{port}")?,
            Place::Tcp { host, port } => write!(f, "tcp://{host}:{port}")?,
            Place::Unix(path) => write!(f, "unix://{}", path.display())?,
        }
        f.write_str(if self.options.slow { "?slow=true" } else { "" })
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
            ("unix://here.sock", "unix://here.sock"),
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
            ("tcp://a:1?fast", "only option"),
        ] {
            let error = typed.parse::<Url>().unwrap_err().to_string();
            assert!(error.contains(words) && error.contains(typed), "{error}");
        }
    }
}
