//! The core's words for the cases of an enum, as C strings.

pub(crate) const fn with_zero<const N: usize>(text: &str) -> [u8; N] {
    let mut bytes = [0; N];
    bytes.split_at_mut(N - 1).0.copy_from_slice(text.as_bytes());
    bytes
}

/// Gives the `message()` of the case that a constant stands for, or else `$otherwise`. It also checks
/// that each constant is one more than the number of its case.
macro_rules! words_of {
    ($number:ident; $($constant:ident => $case:expr,)* ; $otherwise:literal) => {
        match $number {
            $($constant => {
                const { assert!($constant == $case as u32 + 1) };
                words_of!($case.message())
            })*
            _ => words_of!($otherwise),
        }
    };
    ($text:expr) => {{
        static OWN: [u8; $text.len() + 1] = crate::words::with_zero($text);
        OWN.as_ptr().cast()
    }};
}
