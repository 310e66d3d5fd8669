//! A hosted broker's metrics for Prometheus.

use core::ffi::c_char;

use rebeca_host::MetricsUrl;

use crate::argument::{self, TextOutput};
use crate::handle::{Level, rebeca_t};
use crate::status::{Failure, REBECA_BAD_URL, call, rebeca_status_t};

/// Makes a hosted broker serve its metrics to Prometheus, at the path /metrics of `url`:
/// "http://HOST:PORT", or NULL for "http://127.0.0.1:7323". Unless `port` is NULL it gets the port, which
/// is of use if the URL asked for port 0. Nobody has to prove who they are there, so beyond loopback it
/// gives `REBECA_EXPOSED`, unless the URL ends in "?allow_anonymous".
///
/// It starts no thread. With `REBECA_OPTION_NO_THREADS`, scrapes are answered wherever the broker does
/// its other I/O.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_serve_metrics(
    broker: *mut rebeca_t,
    url: *const c_char,
    port: *mut u16,
) -> rebeca_status_t {
    call(|| unsafe {
        let node = Level::of(broker)?.hosted()?;
        let url = match url.is_null() {
            true => Ok(MetricsUrl::default()),
            false => argument::string(url, "url")?.parse(),
        };
        let url = url.map_err(|error| Failure::new(REBECA_BAD_URL, error))?;
        argument::offer(port, node.serve_metrics(&url)?.port());
        Ok(())
    })
}

/// The text that `rebeca_serve_metrics` would serve now, for a program with an HTTP server of its own.
/// Unless `needed` is NULL it gets the bytes that the text and its closing zero take.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_metrics_text(
    broker: *mut rebeca_t,
    buffer: *mut c_char,
    capacity: usize,
    needed: *mut usize,
) -> rebeca_status_t {
    call(|| unsafe {
        let mut text = TextOutput::new(argument::space(buffer.cast(), capacity, "buffer")?);
        text.push(Level::of(broker)?.hosted()?.metrics()?.as_bytes());
        text.finish(needed)
    })
}
