//! Writes notifications as JSON Lines, in the form that `input` reads back exactly.

use std::fmt;
use std::io::{self, ErrorKind, Write};
use std::time::{Duration, SystemTime};

use base64::Engine;
use rebeca_core::{Attributes, Notification, NotificationId, Text, Timestamp, Value};
use rebeca_host::is_printable;

use crate::json_form::{
    BASE64, MARK, META, Mark, PAYLOAD, Qos, Tagged, is_default, looks_reserved,
};
use crate::message::{Error, Result};

/// Lines are gathered up to this many bytes before they are written.
const BATCH: usize = 64 * 1024;

/// Writes all that a command has to say to stdout.
pub(crate) fn print(lines: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
    let mut output = Output::new(io::stdout().lock());
    lines.into_iter().try_for_each(|line| output.line(line.as_ref()))?;
    output.flush()
}

/// A buffered writer that only ever passes on whole lines. Call [`flush`](Self::flush) before
/// waiting and at the end.
pub(crate) struct Output<W> {
    writer: W,
    lines: Vec<u8>,
    base64: String,
    closed: bool,
}

impl<W: Write> Output<W> {
    pub(crate) fn new(writer: W) -> Self {
        Self { writer, lines: Vec::new(), base64: String::new(), closed: false }
    }

    /// Adds one notification as one line.
    pub(crate) fn notification(&mut self, attributes: Attributes, payload: &[u8]) -> Result<()> {
        self.object(attributes, payload).map_err(Error::new)?;
        self.end_line()
    }

    /// Adds one notification as one line that also has its id, time and quality of service.
    pub(crate) fn with_meta(&mut self, notification: &Notification) -> Result<()> {
        self.recorded(notification, None)
    }

    /// The same, with the time at which it was `received`, in microseconds since 1970.
    pub(crate) fn recorded(
        &mut self,
        notification: &Notification,
        received: Option<i64>,
    ) -> Result<()> {
        self.object(notification.attributes, notification.payload)
            .and_then(|()| self.add_meta(notification, received))
            .map_err(Error::new)?;
        self.end_line()
    }

    /// Adds attributes as one line that also has such a time.
    pub(crate) fn with_time(&mut self, attributes: Attributes, time: i64) -> Result<()> {
        self.object(attributes, &[])
            .and_then(|()| self.open_meta())
            .and_then(|()| write!(self.lines, r#""time":{}}}}}"#, Time(Timestamp::Wall(time))))
            .map_err(Error::new)?;
        self.end_line()
    }

    /// Adds a recording's mark, with such a time.
    pub(crate) fn mark(&mut self, mark: &Mark, time: i64) -> Result<()> {
        let members = serde_json::to_string(mark).map_err(Error::new)?;
        let (members, time) = (&members[..members.len() - 1], Time(Timestamp::Wall(time)));
        self.line(&format!(r#"{{"{MARK}":{members},"time":{time}}}}}"#))
    }

    /// Adds a line of the command's own.
    pub(crate) fn line(&mut self, text: &str) -> Result<()> {
        self.lines.extend_from_slice(text.as_bytes());
        self.end_line()
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let written = self.writer.write_all(&self.lines).and_then(|()| self.writer.flush());
        self.lines.clear();
        match written {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.closed = true,
            Err(error) => return Err(Error::new(format_args!("cannot write the output: {error}"))),
            Ok(()) => {}
        }
        Ok(())
    }

    pub(crate) fn writer(&self) -> &W {
        &self.writer
    }

    pub(crate) fn writer_mut(&mut self) -> &mut W {
        &mut self.writer
    }

    /// Whether the reader has gone, as `head` does. That is no error, but a reason to stop.
    pub(crate) fn is_closed(&self) -> bool {
        self.closed
    }

    fn end_line(&mut self) -> Result<()> {
        self.lines.push(b'\n');
        if self.lines.len() >= BATCH { self.flush() } else { Ok(()) }
    }

    fn object(&mut self, attributes: Attributes, payload: &[u8]) -> io::Result<()> {
        self.lines.push(b'{');
        for attribute in attributes {
            if looks_reserved(attribute.name.as_bytes()) {
                write!(self.lines, "\"${}\"", attribute.name)?;
            } else {
                self.text(attribute.name)?;
            }
            self.after_key(attribute.value)?;
        }
        if !payload.is_empty() {
            self.text(PAYLOAD.into())?;
            self.after_key(Text::from_utf8(payload).map_or(Value::Bytes(payload), Value::Text))?;
        }
        self.lines.pop_if(|last| *last == b',');
        self.lines.push(b'}');
        Ok(())
    }

    /// Reopens the object that was written last.
    fn open_meta(&mut self) -> io::Result<()> {
        self.lines.pop();
        if self.lines.last() != Some(&b'{') {
            self.lines.push(b',');
        }
        write!(self.lines, r#""{META}":{{"#)
    }

    fn add_meta(&mut self, notification: &Notification, received: Option<i64>) -> io::Result<()> {
        let NotificationId { origin, incarnation, lane, sequence, .. } = notification.id;
        self.open_meta()?;
        write!(self.lines, r#""id":"{origin}-{incarnation:08x}-{lane}-{sequence}","#)?;
        write!(self.lines, r#""time":{}"#, Time(notification.time))?;
        if let Some(received) = received {
            write!(self.lines, r#","received":{}"#, Time(Timestamp::Wall(received)))?;
        }
        let qos = Qos::of(notification);
        if !is_default(&qos) {
            self.lines.extend_from_slice(br#","qos":"#);
            serde_json::to_writer(&mut self.lines, &qos)?;
        }
        self.lines.write_all(b"}}")
    }

    fn after_key(&mut self, value: Value) -> io::Result<()> {
        self.lines.push(b':');
        let lines = &mut self.lines;
        match value {
            Value::Boolean(truth) => serde_json::to_writer(lines, &truth)?,
            Value::Integer(integer) => serde_json::to_writer(lines, &integer)?,
            Value::Double(double) if double.is_finite() => serde_json::to_writer(lines, &double)?,
            Value::Double(double) => {
                let infinity = if double > 0.0 { "Infinity" } else { "-Infinity" };
                let word = if double.is_nan() { "NaN" } else { infinity };
                serde_json::to_writer(lines, &Tagged::Double(word.into()))?;
            }
            Value::Text(text) => self.text(text)?,
            Value::Bytes(bytes) => {
                self.base64.clear();
                BASE64.encode_string(bytes, &mut self.base64);
                serde_json::to_writer(lines, &Tagged::Bytes(self.base64.as_str().into()))?;
            }
            _ => serde_json::to_writer(lines, &Tagged::Opaque(true))?,
        }
        self.lines.push(b',');
        Ok(())
    }

    /// Most text needs no escapes, and then no pass to turn it into a `str` either.
    #[inline]
    fn text(&mut self, text: Text) -> io::Result<()> {
        let is_plain = |&byte: &u8| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
        if !text.as_bytes().iter().all(is_plain) {
            let mut json = serde_json::Serializer::with_formatter(&mut self.lines, Printable);
            return Ok(serde::Serialize::serialize(text.as_str(), &mut json)?);
        }
        self.lines.push(b'"');
        self.lines.extend_from_slice(text.as_bytes());
        self.lines.push(b'"');
        Ok(())
    }
}

/// Also escapes what JSON allows in a string, but a terminal would act on.
struct Printable;

impl serde_json::ser::Formatter for Printable {
    fn write_string_fragment<W>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()>
    where
        W: io::Write + ?Sized,
    {
        let mut rest = fragment;
        while let Some((at, character)) = rest.char_indices().find(|it| !is_printable(it.1)) {
            write!(writer, "{}\\u{:04x}", &rest[..at], u32::from(character))?;
            rest = &rest[at + character.len_utf8()..];
        }
        writer.write_all(rest.as_bytes())
    }
}

/// It displays as a JSON value.
struct Time(Timestamp);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const YEAR_10000: i64 = 253_402_300_800_000_000;
        let Timestamp::Wall(micros @ 0..YEAR_10000) = self.0 else { return f.write_str("null") };
        let time = SystemTime::UNIX_EPOCH + Duration::from_micros(micros as u64);
        write!(f, r#""{}""#, humantime::format_rfc3339_micros(time))
    }
}
