use proptest::prelude::*;

use crate::filter::Filter;
use crate::filter::arbitrary::{compile, config, filter_text};

proptest! {
    #![proptest_config(config(2000))]

    #[test]
    fn the_checker_accepts_what_the_parser_gives(text in filter_text()) {
        let filter = compile(&text);
        prop_assert_eq!(Filter::from_code(filter.code()), Ok(filter));
    }
}
