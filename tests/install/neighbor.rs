//! Somebody else's static library, with its own copy of Rust's runtime.

#[unsafe(no_mangle)]
pub extern "C" fn neighbor_catches_its_panic() -> bool {
    std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(String::from("caught"))))
        .is_err()
}
