//! Compiles the filters that a command is given, as an argument or in a file.

use std::path::PathBuf;

use rebeca_core::filter::MAX_CODE;
use rebeca_core::{Filter, Value};

use crate::input::Source;
use crate::message::{Error, Result};
use crate::progress::Progress;
use crate::typing;

/// More than the parser takes, so that it is the parser that names the limit.
const MAX_LINE: usize = 1 << 20;

/// The options of every command that takes a FILTER.
#[derive(Default, clap::Args)]
pub(crate) struct FilterOptions {
    /// Read filters from a file, one per line, instead of FILTER; any one of them has to match
    #[arg(long, value_name = "PATH")]
    pub(crate) filters: Option<PathBuf>,
    /// The value of %0; repeat for %1 and so on. Quoted, as in "'42'", it is always text
    #[arg(long = "param", value_name = "VALUE", allow_hyphen_values = true)]
    pub(crate) parameters: Vec<String>,
}

impl FilterOptions {
    /// Compiles the FILTER argument or the file, whichever was given. There is at least one.
    pub(crate) fn load(&self, argument: Option<&str>) -> Result<Filters> {
        self.load_with(argument, false)
    }

    /// The same, with `TRUE` if neither was.
    pub(crate) fn load_or_all(&self, argument: Option<&str>) -> Result<Filters> {
        self.load(argument.or(self.filters.is_none().then_some("TRUE")))
    }

    fn load_with(&self, argument: Option<&str>, may_call: bool) -> Result<Filters> {
        let mut compiler = Compiler {
            may_call,
            parameters: self.parameters.iter().map(|text| typing::argument(text)).collect(),
            buffer: vec![0; MAX_CODE],
            filters: Filters(Vec::new()),
        };
        match (argument, &self.filters) {
            (Some(text), None) => compiler.add(text, || "bad filter".into())?,
            (None, Some(path)) => {
                compiler.add_lines(Source::open(path, MAX_LINE, &Progress::default())?)?;
            }
            _ => return Err(Error::new("give either a FILTER or --filters PATH")),
        }
        Ok(compiler.filters)
    }
}

/// The code of one filter, with `parameters` as for `--param`.
pub(crate) fn compile(text: &str, parameters: &[String]) -> Result<Box<[u8]>> {
    let options = FilterOptions { filters: None, parameters: parameters.to_vec() };
    Ok(options.load_with(Some(text), true)?.0.remove(0))
}

/// Compiled filters, in the order in which they were given.
#[derive(Debug)]
pub(crate) struct Filters(Vec<Box<[u8]>>);

impl Filters {
    /// Checks each one's code anew, so collect them for repeated use.
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = Filter<'_>> {
        self.0.iter().map(|code| Filter::from_code(code).expect("the parser wrote this code"))
    }

    /// The code of one filter that matches what any of them does.
    pub(crate) fn into_one(mut self) -> Result<Box<[u8]>> {
        if self.0.len() == 1 {
            return Ok(self.0.remove(0));
        }
        let texts: Vec<_> = self.iter().map(|filter| format!("({filter})")).collect();
        match Filter::parse(&texts.join(" OR "), &mut vec![0; MAX_CODE]) {
            Ok(filter) => Ok(filter.code().into()),
            Err(error) => Err(Error::new(format_args!(
                "a session has one filter, and these do not make one when joined by OR: {error}"
            ))),
        }
    }
}

struct Compiler<'a> {
    /// The filters are not for this command, which has no functions.
    may_call: bool,
    parameters: Vec<Value<'a>>,
    buffer: Vec<u8>,
    filters: Filters,
}

impl Compiler<'_> {
    fn add(&mut self, text: &str, place: impl Fn() -> String) -> Result<()> {
        let filter =
            Filter::parse_with(text, &self.parameters, &mut self.buffer).map_err(|error| {
                Error::new(format_args!("{}, {error}", place())).pointing_into(text, error.column())
            })?;
        if let Some(call) = filter.calls().next().filter(|_| !self.may_call) {
            return Err(Error::new(format_args!(
                "{}: it calls {call}, and this command has no functions",
                place()
            )));
        }
        self.filters.0.push(filter.code().into());
        Ok(())
    }

    fn add_lines(&mut self, mut source: Source) -> Result<()> {
        while let Some(length) = source.line()? {
            // A blank filter would match everything.
            let text = source.text(0..length)?.trim_end();
            if !text.is_empty() {
                self.add(text, || source.place(0).to_string())?;
            }
            source.consume(length);
        }
        if self.filters.0.is_empty() {
            let what = format_args!("{} has no filters; write one on each line", source.name());
            return Err(Error::new(what));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    fn compile(file: impl Into<Vec<u8>>) -> std::result::Result<Vec<Box<[u8]>>, String> {
        let filters = Filters(Vec::new());
        let mut compiler =
            Compiler { may_call: false, parameters: vec![7.into()], buffer: vec![0; 99], filters };
        let source = Source::new("f.txt".into(), Cursor::new(file.into()), MAX_LINE);
        compiler.add_lines(source).map(|()| compiler.filters.0).map_err(|error| error.to_string())
    }

    #[test]
    fn each_line_that_is_not_blank_is_one_filter() {
        let code = |text| Filter::parse(text, &mut [0; 99]).unwrap().code().into();
        let expected = Ok(vec![code("a = 7"), code("b = 'é'")]);
        assert_eq!(compile("a = %0\nb = 'é'\n"), expected);
        assert_eq!(compile("\u{feff}\r\n a = 7 \r\n \t\r\nb = 'é'"), expected);
        assert_eq!(compile("a = 7\rb = 'é'\r"), expected);
    }

    #[test]
    fn a_bad_filter_is_shown_with_its_line_and_column() {
        let error = compile("a = 1\r\n\r\n b = = 2\r\n").unwrap_err();
        assert!(error.starts_with("f.txt, line 3, column 6: expected"), "{error}");
        assert!(error.ends_with("\n   b = = 2\n       ^"), "{error}");
    }

    #[test]
    fn files_that_hold_no_usable_filters_are_refused() {
        assert!(compile("\n \n").unwrap_err().starts_with("f.txt has no filters"));
        let error = compile(b"a = 1\nb = '\xe9'").unwrap_err();
        assert!(error.starts_with("f.txt, line 2, column 6: the byte 0xe9"), "{error}");
        let error = compile("a".repeat(2 * MAX_LINE)).unwrap_err();
        assert_eq!(error, "f.txt, line 1: a line may have at most 1048576 bytes");
    }
}
