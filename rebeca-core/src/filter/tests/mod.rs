//! Tests that go through text, code and evaluation together.

mod checking;
mod errors;
mod limits;
mod meaning;
mod parsing;
mod printing;

use super::{Filter, MAX_CODE, ParseError};
use crate::encoding::Writer;
use crate::notification::Value;

fn parse_with(text: &str, parameters: &[Value<'_>]) -> Result<Vec<u8>, ParseError> {
    let mut buffer = vec![0; MAX_CODE];
    let filter = Filter::parse_with(text, parameters, &mut buffer)?;
    assert_eq!(Filter::from_code(filter.code()), Ok(filter), "{text}");
    Ok(filter.code().to_vec())
}

fn parse(text: &str) -> Result<Vec<u8>, ParseError> {
    parse_with(text, &[])
}

fn print(code: &[u8]) -> String {
    Filter::from_code(code).unwrap().to_string()
}

fn node(opcode: u8, content: &[u8]) -> Vec<u8> {
    let mut buffer = vec![0; content.len() + 4];
    let mut writer = Writer::new(&mut buffer);
    writer.byte(opcode);
    writer.prefixed(content);
    writer.finish().unwrap().to_vec()
}
