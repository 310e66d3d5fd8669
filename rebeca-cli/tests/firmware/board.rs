//! A board in QEMU. Dropping it cuts the power.

use std::process::{Command, Stdio};

use crate::process::Process;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub struct Board {
    _qemu: Process,
}

impl Board {
    /// Boots an image such as "microbit/device", with each UART at an end of a wire. Why it halts,
    /// if it does, goes to stdout.
    pub fn boot(image: &str, uarts: &[&str]) -> Self {
        Self::boot_with(image, uarts, &[])
    }

    /// With more options for QEMU.
    pub fn boot_with(image: &str, uarts: &[&str], options: &[&str]) -> Self {
        let path = format!("{ROOT}/build/firmware/{image}.elf");
        assert!(std::fs::exists(&path).unwrap(), "there is no {path}: run make test-firmware");
        let mut command = Command::new(format!("{ROOT}/c-examples/firmware/emulate.sh"));
        command.args([image.split_once('/').unwrap().0, &path]);
        command.args(uarts.iter().flat_map(|uart| ["-serial", uart])).args(options);
        Self { _qemu: Process::spawn(command.stdin(Stdio::null())) }
    }
}
