//! What a scraper asks, and what it is answered. Each connection has one request.

use httparse::{EMPTY_HEADER, Request, Status};

pub(super) const PATH: &str = "/metrics";
pub(super) const MAX_REQUEST_BYTES: usize = 8 << 10;
const MAX_HEADERS: usize = 64;

const TOO_LARGE: &str = "431 Request Header Fields Too Large";

pub(super) enum Asked {
    /// The request has not ended.
    Unfinished,
    Metrics {
        wants_body: bool,
    },
    /// This is the whole response.
    Other(Vec<u8>),
}

pub(super) fn read(bytes: &[u8]) -> Asked {
    let mut headers = [EMPTY_HEADER; MAX_HEADERS];
    let mut request = Request::new(&mut headers);
    let parsed = request.parse(&bytes[..bytes.len().min(MAX_REQUEST_BYTES)]);
    let wants_body = request.method != Some("HEAD");
    let status = match parsed {
        Ok(Status::Partial) if bytes.len() < MAX_REQUEST_BYTES => return Asked::Unfinished,
        Ok(Status::Partial) | Err(httparse::Error::TooManyHeaders) => TOO_LARGE,
        Err(_) => "400 Bad Request",
        Ok(_) if request.path.and_then(|it| it.split('?').next()) != Some(PATH) => "404 Not Found",
        Ok(_) if wants_body && request.method != Some("GET") => "405 Method Not Allowed",
        Ok(_) => return Asked::Metrics { wants_body },
    };
    Asked::Other(response(status, &format!("{status}. Ask for GET {PATH}\n"), wants_body))
}

pub(super) fn metrics(text: &str, wants_body: bool) -> Vec<u8> {
    response("200 OK", text, wants_body)
}

fn response(status: &str, body: &str, wants_body: bool) -> Vec<u8> {
    let (length, body) = (body.len(), if wants_body { body } else { "" });
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {length}\r\nX-Content-Type-Options: nosniff\r\nAllow: GET, HEAD\r\n\
         Connection: close\r\n\r\n{body}"
    )
    .into_bytes()
}
