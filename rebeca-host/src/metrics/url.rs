//! Where a node serves its metrics.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;

use super::http::PATH;
use crate::url::{parse_ip, parse_with};
use crate::{Url, UrlError};

const DEFAULT_PORT: u16 = crate::DEFAULT_PORT + 1;
const ALLOW_ANONYMOUS: &str = "allow_anonymous";

/// `http://HOST:PORT`, with `?allow_anonymous` if that may be beyond loopback. The default is
/// `http://127.0.0.1:7323`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetricsUrl {
    pub(crate) socket: Url,
    pub(crate) allow_anonymous: bool,
}

impl MetricsUrl {
    /// The port.
    pub fn port(&self) -> u16 {
        self.socket.port().unwrap_or_default()
    }
}

impl Default for MetricsUrl {
    fn default() -> Self {
        let address = SocketAddr::from(([127, 0, 0, 1], DEFAULT_PORT));
        Self { socket: address.into(), allow_anonymous: false }
    }
}

impl FromStr for MetricsUrl {
    type Err = UrlError;

    fn from_str(text: &str) -> Result<Self, UrlError> {
        parse_with(text, |text| parse(&text.to_ascii_lowercase()))
    }
}

fn parse(text: &str) -> Result<MetricsUrl, &'static str> {
    const FORM: &str = "write http://HOST:PORT, such as http://127.0.0.1:7323";
    let (address, query) = text.split_once('?').unwrap_or((text, ""));
    let address = address.strip_prefix("http://").ok_or(FORM)?.trim_end_matches('/');
    let address = address.strip_suffix(PATH).unwrap_or(address);
    if address.contains('/') {
        return Err("the path is /metrics, and may be left out");
    }
    let allow_anonymous = match query.split_once('=').unwrap_or((query, "true")) {
        ("", _) | (ALLOW_ANONYMOUS, "false") => false,
        (ALLOW_ANONYMOUS, "true") => true,
        _ => return Err("the only option after ? is allow_anonymous"),
    };
    let socket = Url { place: parse_ip(address, DEFAULT_PORT)?, ..Url::default() };
    Ok(MetricsUrl { socket, allow_anonymous })
}

/// What a scraper asks for.
impl fmt::Display for MetricsUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{PATH}", self.socket.to_string().replacen("tcp", "http", 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<(String, bool), String> {
        let url = text.parse::<MetricsUrl>().map_err(|error| error.to_string())?;
        Ok((url.to_string(), url.allow_anonymous))
    }

    #[test]
    fn only_the_option_allows_anonymous_readers() {
        for (text, shown, allows) in [
            ("http://127.0.0.1", "http://127.0.0.1:7323/metrics", false),
            (" HTTP://Localhost:9/metrics/ ", "http://localhost:9/metrics", false),
            ("http://[::]:1/?allow_anonymous", "http://[::]:1/metrics", true),
            ("http://0.0.0.0:1?allow_anonymous=false", "http://0.0.0.0:1/metrics", false),
        ] {
            assert_eq!(read(text), Ok((shown.to_owned(), allows)));
        }
    }

    #[test]
    fn a_bad_url_is_refused_with_its_cause_and_without_its_secret() {
        for (text, cause) in [
            (":9100", "write http://HOST:PORT"),
            ("https://a:1", "write http://HOST:PORT"),
            ("http://a:1/stats", "the path is /metrics"),
            ("http://a:1?allow_anonymous=no", "the only option"),
            ("http://a:70000", "the port must be"),
            ("http://ann:sesame@a:1", "holds no password"),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains(cause) && !error.contains("sesame"), "{error}");
        }
    }
}
