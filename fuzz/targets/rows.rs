//! The command's input. What it reads from JSON or CSV comes back exactly from the JSON that it
//! writes, and a file in UTF-16 gives the same rows. The times of rows, and a recording's marks and `$meta`,
//! are read too.

#![no_main]
// The command has no library, so its modules are compiled in here, and only partly used.
#![allow(dead_code, unused_imports)]

#[path = "../../rebeca-cli/src/input/mod.rs"]
mod input;
#[path = "../../rebeca-cli/src/interrupt.rs"]
mod interrupt;
#[path = "../../rebeca-cli/src/json_form.rs"]
mod json_form;
#[path = "../../rebeca-cli/src/message.rs"]
mod message;
#[path = "../../rebeca-cli/src/output.rs"]
mod output;
#[path = "../../rebeca-cli/src/progress.rs"]
mod progress;
#[path = "../../rebeca-cli/src/row_time.rs"]
mod row_time;
#[path = "../../rebeca-cli/src/typing.rs"]
mod typing;

/// For `row_time`.
mod pattern {
    pub const HEADING: &str = "";
}

use std::sync::LazyLock;
use std::time::Duration;

use clap::Parser;
use input::{InputOptions, Next, Rows};

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    input: InputOptions,
}

#[derive(Parser)]
struct Timing {
    #[command(flatten)]
    time: row_time::TimeOptions,
    #[arg(long)]
    pattern: bool,
}

static TIMING: LazyLock<Timing> = LazyLock::new(|| Timing::parse_from(["rebeca"]));

static OPTIONS: LazyLock<[InputOptions; 5]> = LazyLock::new(|| {
    ["--format=json", "", "--format=csv", "--separator=; --decimal=comma", "--header-line=2"].map(
        |more| {
            let arguments =
                ["rebeca", "--max-size=1024"].into_iter().chain(more.split_whitespace());
            Options::parse_from(arguments).input
        },
    )
});

/// The rows as they are held and as they are written, and whether an error has ended them.
fn read(bytes: &[u8], options: &InputOptions) -> (Vec<String>, Vec<u8>, bool) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut rows =
        Rows::open(file.path(), options, &Default::default(), &Default::default()).unwrap();
    let (mut held, mut written) = (Vec::new(), Vec::new());
    let mut output = output::Output::new(&mut written);
    let has_failed = loop {
        match rows.poll() {
            Ok(Next::Row(row)) => {
                _ = row.meta().map(|meta| meta.qos.offer());
                held.push(format!("{:?} {:?}", row.attributes, row.payload));
                for attribute in row.attributes.iter() {
                    _ = TIMING.time.read(
                        row.attributes,
                        &Default::default(),
                        attribute.name.as_str(),
                    );
                }
                output.notification(row.attributes, row.payload).unwrap();
            }
            Ok(Next::Pending) => rows.wait(Duration::from_secs(60)),
            Ok(Next::End) => break false,
            Err(_) => break true,
        }
    };
    output.flush().unwrap();
    (held, written, has_failed)
}

rebeca_fuzz::fuzz_target!(|input: &[u8]| {
    let options = &OPTIONS[1 + input.len() % 4];
    let (held, written, has_failed) = read(input, options);
    if !held.is_empty() {
        assert_eq!(read(&written, &OPTIONS[0]), (held.clone(), written.clone(), false));
    }
    if let Ok(text) = str::from_utf8(input) {
        _ = (typing::assignment(text), typing::argument(text));
        if !held.is_empty() && !text.starts_with('\u{feff}') {
            let wide = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
            assert_eq!(read(&wide.collect::<Vec<_>>(), options), (held, written, has_failed));
        }
    }
});
