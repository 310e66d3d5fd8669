//! Keywords and unquoted names, on which the parser and the printer must agree.

/// The words that JMS reserves. `MATCHES` is not one, so that it can still name an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keyword {
    And,
    Between,
    Escape,
    False,
    In,
    Is,
    Like,
    Not,
    Null,
    Or,
    True,
}

impl Keyword {
    pub(super) fn find(word: &str) -> Option<Self> {
        use Keyword::*;
        const ALL: &[(&str, Keyword)] = &[
            ("AND", And),
            ("BETWEEN", Between),
            ("ESCAPE", Escape),
            ("FALSE", False),
            ("IN", In),
            ("IS", Is),
            ("LIKE", Like),
            ("NOT", Not),
            ("NULL", Null),
            ("OR", Or),
            ("TRUE", True),
        ];
        ALL.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|&(_, keyword)| keyword)
    }
}

/// Takes in all of Java's identifiers without Unicode's tables, which cost flash and change. What
/// it leaves out beyond ASCII is what word processors put in place of blanks, quotes and operators.
pub(super) fn is_name_character(character: char) -> bool {
    match character {
        '$' | '_' | '¢'..='¥' | 'ª' | 'µ' | 'º' | '‿' | '⁀' | '⁔' => true,
        '\u{200c}' | '\u{200d}' | '\u{ff04}' => true,
        ..='\u{bf}' => character.is_ascii_alphanumeric(),
        '×' | '÷' | '\u{2000}'..='\u{206f}' | '\u{2190}'..='\u{2bff}' => false,
        '\u{3000}'..='\u{3004}' | '\u{3008}'..='\u{3020}' | '\u{feff}' => false,
        '\u{ff01}'..='\u{ff0f}' | '\u{ff1a}'..='\u{ff20}' => false,
        _ => true,
    }
}

/// The keyword or unquoted name that `text` starts with. It is empty if there is none.
pub(super) fn leading_word(text: &str) -> &str {
    let mut rest = text;
    if text.starts_with(|first: char| is_name_character(first) && !first.is_ascii_digit()) {
        loop {
            rest = rest.trim_start_matches(is_name_character);
            match rest.strip_prefix('.') {
                Some(part) if part.starts_with(is_name_character) => rest = part,
                _ => break,
            }
        }
    }
    text.get(..text.len() - rest.len()).unwrap_or_default()
}
