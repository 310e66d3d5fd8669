//! Cuts a text to the columns that a screen or a picture has for it.

use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

/// A text in at most so many columns, with an ellipsis if it is cut.
pub(crate) fn shortened(text: &str, width: usize) -> String {
    match width {
        _ if text.width() <= width => text.to_owned(),
        0 => String::new(),
        _ => format!("{}…", text.unicode_truncate(width - 1).0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_cut_between_whole_characters_and_never_past_its_width() {
        assert_eq!(
            [0, 1, 4, 6].map(|width| shortened("温度計", width)),
            ["", "…", "温…", "温度計"]
        );
        // An emoji that a selector widens, and two letters that join into one column.
        for text in ["\u{26a0}\u{fe0f}".repeat(9), "\u{644}\u{627}".repeat(9)] {
            for width in 0..20 {
                assert!(shortened(&text, width).width() <= width, "{text} in {width}");
            }
        }
    }
}
