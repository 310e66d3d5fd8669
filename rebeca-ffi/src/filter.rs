//! Compiled filters: from text, back to text, and how two of them relate.

#[cfg(any(feature = "parser", feature = "printer"))]
use core::ffi::c_char;

use rebeca_core::Filter;
use rebeca_core::filter::CodeError;

use crate::argument;
use crate::status::*;

/// The most bytes that a filter's code may have.
pub const REBECA_MAX_FILTER_CODE: usize = 61440;
const _: () = assert!(REBECA_MAX_FILTER_CODE == rebeca_core::filter::MAX_CODE);

/// A compiled filter. It borrows its code, which is checked wherever it is passed, and which may be
/// stored for any later version.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct rebeca_filter_t {
    /// The first byte.
    pub code: *const u8,
    /// In bytes.
    pub length: usize,
}

impl rebeca_filter_t {
    pub(crate) fn new(code: &[u8]) -> Self {
        Self { code: code.as_ptr(), length: code.len() }
    }

    pub(crate) unsafe fn read<'a>(self) -> Outcome<Filter<'a>> {
        Filter::from_code(unsafe { argument::items(self.code, self.length, "filter.code") }?)
            .map_err(|error| {
                Failure::new(
                    if matches!(error, CodeError::Unsupported | CodeError::LeftOut(_)) {
                        REBECA_UNSUPPORTED
                    } else {
                        REBECA_BAD_FILTER
                    },
                    error,
                )
            })
    }
}

#[cfg(feature = "parser")]
impl Failure {
    fn of_parsing(what: &'static str, error: rebeca_core::filter::ParseError) -> Self {
        let is_short = error.kind() == rebeca_core::filter::ParseErrorKind::BufferTooSmall;
        Self::new(
            if is_short { REBECA_BUFFER_TOO_SMALL } else { REBECA_BAD_FILTER },
            format_args!("bad {what}: {error}"),
        )
    }
}

/// What is wrong with a filter's text.
#[cfg(feature = "parser")]
#[repr(C)]
pub struct rebeca_filter_error_t {
    /// Where, in characters from 1.
    pub column: usize,
    /// What was expected there. The text is never freed.
    pub message: crate::value::rebeca_text_t,
}

/// Compiles a filter into `buffer`, which `*filter` then borrows, and for which
/// `REBECA_MAX_FILTER_CODE` bytes always suffice. `%0`, `%1` and so on in the text stand for the
/// `parameters`, which are only ever values. Unless `error` is NULL, it is filled when the text
/// cannot be compiled.
#[cfg(feature = "parser")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_filter_compile(
    text: *const c_char,
    parameters: *const crate::value::rebeca_value_t,
    count: usize,
    buffer: *mut core::ffi::c_void,
    capacity: usize,
    filter: *mut rebeca_filter_t,
    error: *mut rebeca_filter_error_t,
) -> rebeca_status_t {
    call(|| {
        let (text, result) =
            unsafe { (argument::string(text, "text")?, argument::output(filter, "filter")?) };
        let parameters = unsafe { argument::items(parameters, count, "parameters") }?;
        if let Some(position) =
            parameters.iter().position(|value| unsafe { value.read() }.is_none())
        {
            return Err(crate::value::unreadable("parameters", position));
        }
        let space = unsafe {
            argument::space(buffer.cast(), capacity.min(REBECA_MAX_FILTER_CODE), "buffer")
        }?;
        let parameter = |number: usize| unsafe { parameters.get(number)?.read() };
        let parsed =
            Filter::parse_bound(text, &parameter, argument::zeroed(space)).inspect_err(|problem| {
                let message = rebeca_core::Text::from(problem.message()).into();
                unsafe {
                    argument::offer(
                        error,
                        rebeca_filter_error_t { column: problem.column(), message },
                    )
                };
            });
        result.write(rebeca_filter_t::new(
            parsed.map_err(|it| Failure::of_parsing("filter", it))?.code(),
        ));
        Ok(())
    })
}

/// Writes a filter as text that compiles to the same filter. Unless `needed` is NULL it gets the
/// bytes that the text and its closing zero take.
#[cfg(feature = "printer")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_filter_print(
    filter: rebeca_filter_t,
    buffer: *mut c_char,
    capacity: usize,
    needed: *mut usize,
) -> rebeca_status_t {
    use core::fmt::Write;
    call(|| unsafe {
        let filter = filter.read()?;
        let mut text =
            argument::TextOutput::new(argument::space(buffer.cast(), capacity, "buffer")?);
        write!(text, "{filter}").map_err(|_| Failure::plain(REBECA_INTERNAL))?;
        text.finish(needed)
    })
}

#[cfg(feature = "covering")]
unsafe fn relate(
    filters: [rebeca_filter_t; 2],
    answer: *mut bool,
    relation: fn(Filter<'_>, Filter<'_>) -> bool,
) -> rebeca_status_t {
    call(|| unsafe {
        argument::output(answer, "answer")?.write(relation(filters[0].read()?, filters[1].read()?));
        Ok(())
    })
}

/// Whether `wide` matches every notification that `narrow` does. When unsure, it answers no.
#[cfg(feature = "covering")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_filter_covers(
    wide: rebeca_filter_t,
    narrow: rebeca_filter_t,
    answer: *mut bool,
) -> rebeca_status_t {
    unsafe { relate([wide, narrow], answer, |wide, narrow| wide.covers(narrow)) }
}

/// Whether two filters match the same notifications. When unsure, it answers no.
#[cfg(feature = "covering")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_filter_identical(
    one: rebeca_filter_t,
    other: rebeca_filter_t,
    answer: *mut bool,
) -> rebeca_status_t {
    unsafe { relate([one, other], answer, |one, other| one.is_identical_to(other)) }
}

/// Whether some notification matches both filters. When unsure, it answers yes.
#[cfg(feature = "covering")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_filter_overlaps(
    one: rebeca_filter_t,
    other: rebeca_filter_t,
    answer: *mut bool,
) -> rebeca_status_t {
    unsafe { relate([one, other], answer, |one, other| one.overlaps(other)) }
}

/// Whether some notification matches a filter. When unsure, it answers yes.
#[cfg(feature = "covering")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_filter_satisfiable(
    filter: rebeca_filter_t,
    answer: *mut bool,
) -> rebeca_status_t {
    unsafe { relate([filter; 2], answer, |filter, _| filter.is_satisfiable()) }
}

/// Shows `body` the filter whose text is the argument `what`.
#[cfg(feature = "parser")]
#[inline(always)]
pub(crate) unsafe fn with_parsed(
    filter: *const core::ffi::c_char,
    what: &'static str,
    body: impl FnOnce(Filter<'_>) -> Outcome,
) -> Outcome {
    let (text, small) = (unsafe { argument::string(filter, what) }?, &mut [0; 256]);
    let parsed = Filter::parse(text, small);
    #[cfg(feature = "host")]
    let mut large;
    #[cfg(feature = "host")]
    let parsed = match parsed {
        Err(error) if error.kind() == rebeca_core::filter::ParseErrorKind::BufferTooSmall => {
            large = vec![0; rebeca_core::filter::MAX_CODE];
            Filter::parse(text, &mut large)
        }
        parsed => parsed,
    };
    body(parsed.map_err(|error| Failure::of_parsing(what, error))?)
}
