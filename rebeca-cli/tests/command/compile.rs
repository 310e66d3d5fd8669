//! `rebeca compile`.

use std::process::Command;

use rebeca_core::Filter;

use crate::process::{File, Process, failure};

fn compile(arguments: &[&str]) -> String {
    Process::start(&[&["compile"], arguments].concat()).stdout().rest()
}

/// The bytes of `code`, as a C program that includes the source sees them.
fn through_c(source: &str) -> Vec<u8> {
    let main = "#include <stdio.h>\nint main(void) { fwrite(code, 1, sizeof code, stdout); }\n";
    let (file, folder) = (File::with(source.to_owned() + main), tempfile::tempdir().unwrap());
    let program = folder.path().join("program");
    let mut cc = Command::new("cc");
    cc.args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-xc", file.path(), "-o"]).arg(&program);
    assert!(cc.status().unwrap().success(), "{source}");
    Command::new(program).output().unwrap().stdout
}

fn code_of(text: &str) -> Vec<u8> {
    Filter::parse(text, &mut [0; 256]).unwrap().code().to_vec()
}

#[test]
fn the_array_is_the_code_whatever_the_comment_has_to_hold() {
    let texts = ["temp > 30", "a = '*/ x /* */*/'", "a = '*\\\n/ ???/\n'", "a = '\u{202e}é\\'", ""];
    for text in texts {
        assert_eq!(through_c(&compile(&["--name", "code", text])), code_of(text));
    }
    assert!(compile(&["temp > 30"]).starts_with("/* temp > 30 */\nstatic const unsigned char "));
}

#[test]
fn parameters_are_bound_as_values() {
    let source = compile(&["--name", "code", "--param", "x' OR '*/", "a = %0"]);
    assert_eq!(through_c(&source), code_of("a = 'x'' OR ''*/'"));
}

#[test]
fn a_bad_filter_or_name_is_refused() {
    assert!(failure(&["compile", "a >"]).contains("bad filter, column 4"));
    for name in ["", "1a", "a[]; int b"] {
        assert!(failure(&["compile", "--name", name, "TRUE"]).contains("a C name"));
    }
}
