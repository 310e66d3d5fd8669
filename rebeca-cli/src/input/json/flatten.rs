//! Turns one JSON object into attributes and a payload.
//!
//! Values are taken as raw text, because serde's numbers do not tell `1e20` from an integer that
//! was too large and got rounded.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use base64::Engine;
use rebeca_core::{MAX_ATTRIBUTES, Value};
use serde::Deserializer as _;
use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;

use crate::input::batch::{self, Batch};
use crate::json_form::{BASE64, MARK, META, Mark, PAYLOAD, Tagged, looks_reserved};
use crate::message::quoted;
use crate::typing;

/// The most levels of objects inside one another.
const MAX_DEPTH: usize = 32;

/// What is wrong with a row, and at which of its bytes.
pub(super) struct Fault {
    pub(super) offset: usize,
    pub(super) what: String,
}

impl Fault {
    pub(super) fn syntax(text: &str, error: &serde_json::Error) -> Self {
        let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = lines.map(str::len).sum::<usize>() + error.column();
        let offset = offset.saturating_sub(1).min(text.len());
        let rest = &text.as_bytes()[offset..];
        let advice = if rest.starts_with(b"NaN") || rest.starts_with(b"Infinity") {
            r#"; JSON has no NaN or Infinity, so write null or, say, {"$double":"NaN"}"#
        } else {
            ""
        };
        Self { offset, what: format!("bad JSON: {}{advice}", cause(error)) }
    }
}

/// Without its place in the part that was parsed.
pub(in crate::input) fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned()
}

/// The buffers that one row after another is flattened with.
#[derive(Default)]
pub(super) struct Flattener {
    max_size: usize,
    /// The dotted name of the value at hand.
    name: String,
    text: String,
    bytes: Vec<u8>,
    /// The names whose value is null, end to end, and where each one ends.
    nulls: (String, Vec<usize>),
}

impl Flattener {
    pub(super) fn new(max_size: usize) -> Self {
        Self { max_size, ..Self::default() }
    }

    /// Pushes what `text` holds to the batch's open row, unless it is a recording's mark.
    pub(super) fn row(&mut self, text: &str, batch: &mut Batch) -> Result<Option<Mark>, Fault> {
        self.name.clear();
        self.nulls.0.clear();
        self.nulls.1.clear();
        let (size_before, meta, mark) = (batch.size(), 0..0, None);
        let mut walk =
            Walk { buffers: self, batch, row: text, size_before, has_payload: false, meta, mark };
        walk.object(text, 1)?;
        let Walk { has_payload, meta, mark, .. } = walk;
        if mark.is_some() && (has_payload || batch.names().len() > 0) {
            let what = format!("{MARK} stands alone in its row; for an attribute, write ${MARK}");
            return Err(Fault { offset: 0, what });
        } else if mark.is_none() {
            batch.set_meta(&text[meta]);
        }
        match self.null_with_a_value(batch) {
            Some(name) => Err(Fault { offset: 0, what: batch::duplicate(name) }),
            None => Ok(mark),
        }
    }

    /// A null leaves no attribute, so encoding would miss that its name occurs twice.
    fn null_with_a_value(&self, batch: &Batch) -> Option<&str> {
        const FEW: usize = 16;
        let (names, ends) = &self.nulls;
        let starts = [0].iter().chain(ends);
        let mut nulls = starts.zip(ends).map(|(&start, &end)| &names[start..end]);
        if ends.len() <= FEW {
            return nulls.find(|null| batch.names().any(|name| name == *null));
        }
        let present: HashSet<_> = batch.names().collect();
        nulls.find(|null| present.contains(null))
    }
}

/// One row's walk. Every `raw` is a part of `row`.
struct Walk<'a> {
    buffers: &'a mut Flattener,
    batch: &'a mut Batch,
    row: &'a str,
    size_before: usize,
    has_payload: bool,
    /// Where in `row` the value of `$meta` stands.
    meta: Range<usize>,
    mark: Option<Mark>,
}

impl Walk<'_> {
    fn object(&mut self, raw: &str, depth: usize) -> Result<(), Fault> {
        if depth > MAX_DEPTH {
            return Err(self.fault(raw, format!("objects may nest at most {MAX_DEPTH} deep")));
        }
        let mut fault = None;
        let members = Members { walk: self, depth, fault: &mut fault };
        let parsed = Deserializer::from_str(raw).deserialize_map(members);
        parsed.map_err(|error| fault.unwrap_or_else(|| self.syntax(raw, &error)))
    }

    fn member(&mut self, raw: &str, depth: usize) -> Result<(), Fault> {
        if depth == 1 && looks_reserved(self.buffers.name.as_bytes()) {
            match self.buffers.name.as_str() {
                META => {
                    self.meta = self.offset(raw)..self.offset(raw) + raw.len();
                    return Ok(());
                }
                MARK => return self.mark(raw),
                PAYLOAD => return self.payload(raw),
                _ => self.buffers.name.remove(0),
            };
        }
        self.value(raw, depth)?;
        // Checked on the way, since a long key is repeated in the name of every value below it.
        let max_size = self.buffers.max_size;
        if (self.batch.size() - self.size_before).max(self.buffers.nulls.0.len()) > max_size {
            return Err(self.fault(self.row, batch::too_large(max_size)));
        }
        if self.batch.names().len() > MAX_ATTRIBUTES {
            return Err(self.fault(self.row, batch::too_many()));
        }
        Ok(())
    }

    fn value(&mut self, raw: &str, depth: usize) -> Result<(), Fault> {
        let Flattener { name, text, nulls, .. } = &mut *self.buffers;
        match raw.as_bytes()[0] {
            b'n' => {
                nulls.0.push_str(name);
                nulls.1.push(nulls.0.len());
            }
            b't' => self.batch.push(name, true.into()),
            b'f' => self.batch.push(name, false.into()),
            b'"' => match unescaped(raw, text) {
                Ok(text) => self.batch.push_text(name, text),
                Err(error) => return Err(self.syntax(raw, &error)),
            },
            b'[' => match compact(raw, text) {
                Ok(()) => self.batch.push_text(name, text),
                Err((string, error)) => return Err(self.syntax(string, &error)),
            },
            b'{' => match tagged(raw) {
                Some(tagged) => self.tagged_value(raw, tagged)?,
                None => {
                    name.push('.');
                    self.object(raw, depth + 1)?;
                }
            },
            _ => match typing::number(raw) {
                Some(number) => self.batch.push(name, number),
                None => return Err(self.out_of_range(raw)),
            },
        }
        Ok(())
    }

    fn tagged_value(&mut self, raw: &str, tagged: Tagged) -> Result<(), Fault> {
        let value = match tagged {
            Tagged::Bytes(base64) => {
                self.decode(raw, &base64)?;
                self.batch.push_bytes(&self.buffers.name, &self.buffers.bytes);
                return Ok(());
            }
            Tagged::Double(word) => Value::Double(match &*word {
                "NaN" => f64::NAN,
                "Infinity" => f64::INFINITY,
                "-Infinity" => f64::NEG_INFINITY,
                _ => {
                    return Err(
                        self.fault(raw, r#"$double takes "NaN", "Infinity" or "-Infinity""#)
                    );
                }
            }),
            Tagged::Opaque(_) => Value::Opaque,
        };
        self.batch.push(&self.buffers.name, value);
        Ok(())
    }

    fn payload(&mut self, raw: &str) -> Result<(), Fault> {
        if std::mem::replace(&mut self.has_payload, true) {
            return Err(self.fault(raw, batch::duplicate(PAYLOAD)));
        }
        if raw.starts_with('"') {
            match unescaped(raw, &mut self.buffers.text) {
                Ok(text) => self.batch.set_payload(text.as_bytes()),
                Err(error) => return Err(self.syntax(raw, &error)),
            }
        } else if let Some(Tagged::Bytes(base64)) = tagged(raw) {
            self.decode(raw, &base64)?;
            self.batch.set_payload(&self.buffers.bytes);
        } else if raw != "null" {
            return Err(self.fault(raw, r#"$payload takes a string or {"$bytes":"BASE64"}"#));
        }
        Ok(())
    }

    fn mark(&mut self, raw: &str) -> Result<(), Fault> {
        let bad = |error| self.fault(raw, format!("bad {MARK}: {}", cause(&error)));
        let mark = serde_json::from_str(raw).map_err(bad)?;
        match self.mark.replace(mark) {
            Some(_) => Err(self.fault(raw, batch::duplicate(MARK))),
            None => Ok(()),
        }
    }

    fn decode(&mut self, raw: &str, base64: &str) -> Result<(), Fault> {
        self.buffers.bytes.clear();
        let decoded = BASE64.decode_vec(base64, &mut self.buffers.bytes);
        decoded.map_err(|error| self.fault(raw, format!("$bytes takes padded base64: {error}")))
    }

    fn out_of_range(&self, raw: &str) -> Fault {
        let (name, number) = (quoted(&self.buffers.name), quoted(raw));
        let (kind, or) = match raw.contains(['.', 'e', 'E']) {
            true => ("a double", ""),
            false => ("a signed 64-bit integer", ", or add .0 to round it to a double"),
        };
        let what =
            format!("{number} in {name} does not fit {kind}; quote it to keep it as text{or}");
        self.fault(raw, what)
    }

    fn syntax(&self, raw: &str, error: &serde_json::Error) -> Fault {
        let Fault { offset, what } = Fault::syntax(raw, error);
        Fault { offset: self.offset(raw) + offset, what }
    }

    fn fault(&self, raw: &str, what: impl Into<String>) -> Fault {
        Fault { offset: self.offset(raw), what: what.into() }
    }

    fn offset(&self, raw: &str) -> usize {
        raw.as_ptr().addr() - self.row.as_ptr().addr()
    }
}

fn tagged(raw: &str) -> Option<Tagged<'_>> {
    let may_be = raw.strip_prefix('{')?.trim_ascii_start().starts_with("\"$");
    may_be.then(|| serde_json::from_str(raw).ok())?
}

/// The text of a JSON string, in `buffer` if it has escapes.
fn unescaped<'a>(raw: &'a str, buffer: &'a mut String) -> serde_json::Result<&'a str> {
    if !raw.contains('\\') {
        return Ok(&raw[1..raw.len() - 1]);
    }
    buffer.clear();
    Append(buffer).deserialize(&mut Deserializer::from_str(raw))?;
    Ok(buffer)
}

/// Writes well-formed JSON without spaces or needless escapes, so that the result does not depend
/// on who wrote the file. Numbers keep their digits. An error comes with the string that has it.
fn compact<'a>(mut raw: &'a str, into: &mut String) -> Result<(), (&'a str, serde_json::Error)> {
    into.clear();
    loop {
        let (plain, rest) = raw.split_at(raw.find('"').unwrap_or(raw.len()));
        into.extend(plain.split_ascii_whitespace());
        let Some(string) = Deserializer::from_str(rest).into_iter::<&RawValue>().next() else {
            return Ok(());
        };
        let failed = |error| (rest, error);
        let string = string.map_err(failed)?.get();
        if string.contains('\\') {
            let text: String = serde_json::from_str(string).map_err(failed)?;
            into.push_str(&serde_json::to_string(&text).map_err(failed)?);
        } else {
            into.push_str(string);
        }
        raw = &rest[string.len()..];
    }
}

/// Visits an object. A [`Fault`] does not fit serde's errors, so it is left in `fault`.
struct Members<'a, 'w> {
    walk: &'a mut Walk<'w>,
    depth: usize,
    fault: &'a mut Option<Fault>,
}

impl<'de> Visitor<'de> for Members<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let prefix = self.walk.buffers.name.len();
        while map.next_key_seed(Append(&mut self.walk.buffers.name))?.is_some() {
            let raw: &RawValue = map.next_value()?;
            if let Err(fault) = self.walk.member(raw.get(), self.depth) {
                *self.fault = Some(fault);
                return Err(de::Error::custom("see the fault"));
            }
            self.walk.buffers.name.truncate(prefix);
        }
        Ok(())
    }
}

/// Reads a string onto the end of another.
struct Append<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Append<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.0.push_str(text);
        Ok(())
    }
}
