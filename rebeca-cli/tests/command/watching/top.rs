//! `rebeca top`, on a pipe and on a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use rustix::process::Signal;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use super::{ODD_NAME, ODD_NAME_SHOWN, WAIT, broker, expect, has, leaf, run};
use crate::process::{Broker, Process, Socket, command, until};

#[test]
fn one_connection_shows_every_broker_and_what_is_left_out() {
    let hub = broker("hub", "", &[]);
    let edge = broker("edge", "", &[&hub]);
    let _far = leaf(ODD_NAME, &edge, &["n > 1", "text = '\x07'"]);
    let near = leaf("near", &hub, &[]);
    near.publish([rebeca_core::Attribute::new("n", 2)], &[], WAIT).unwrap();
    let tree = ["2 brokers, 2 leaves", "├ near up", "└ edge up", &format!("└ {ODD_NAME_SHOWN} up")];
    let text = expect(&hub, "top --interval 0.1", 0, &tree);
    assert!(has(&text, "edge hub up") && !text.contains(['\x1b', '\u{202e}']), "{text}");
    let own = ["n > 1 in force 0", r"text = '\u{7}' in force", "delivered 1", "subscriptions 2"];
    expect(&hub, "top --interval 0.1 a", 0, &own);
    expect(
        &hub,
        "top --interval 0.1 --limit 1 edge",
        0,
        &["WANTED BY", "and 1 more: raise --limit"],
    );
    expect(&hub, "top Edge", 2, &["no broker in sight is named `Edge`; did you mean `edge`?"]);
}

#[test]
fn a_broker_that_does_not_answer_is_named_and_so_is_one_that_has_gone() {
    let hub = broker("hub", "", &[]);
    let edge = broker("edge", "timeout = '60s'", &[&hub]);
    edge.process.signal(Signal::STOP);
    until(|| has(&run(&hub, "top --interval 0.2 --wait 0.5").1, "└ edge silent"));
    edge.process.signal(Signal::KILL);
    hub.logs("link down: edge");
    expect(&hub, "top --interval 0.1", 0, &["1 link down", "└ edge link down", "hub lost edge"]);
}

#[test]
fn a_role_that_may_not_manage_is_told_so() {
    let hub = broker("hub", "[[role]]\nname = 'anonymous'\nreceive = true", &[]);
    for words in ["top", "graph", "explain n=1"] {
        expect(&hub, words, 2, &["only to a role that may `manage`"]);
    }
}

/// The far end of a terminal.
struct Terminal {
    master: File,
    shown: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    /// Every change of size has the whole screen drawn anew.
    fn resize(&self, ws_col: u16, ws_row: u16) {
        tcsetwinsize(&self.master, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    }

    /// Types, and waits until a screen that is drawn whole has these words.
    fn shows_after(&mut self, keys: &str, words: &str) {
        self.shown.lock().unwrap().clear();
        self.master.write_all(keys.as_bytes()).unwrap();
        let mut widths = (100..200).cycle();
        until(|| {
            self.resize(widths.next().unwrap(), 40);
            let shown = String::from_utf8_lossy(&self.shown.lock().unwrap()).into_owned();
            // The cursor is moved past spaces.
            let pieces = shown.split('\x1b').filter_map(|it| it.split_once(char::is_alphabetic));
            has(&Vec::from_iter(pieces.map(|it| it.1)).join(" "), words)
        });
    }
}

#[test]
fn on_a_terminal_it_follows_keys_sizes_and_a_lost_link_and_leaves_it_as_it_was() {
    let socket = Socket::new();
    let hub = Broker::with("name = 'hub'", &socket.url, &[]);
    let _reader = leaf("reader", &hub, &["n > 1"]);
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
    let path = ptsname(&master, []).unwrap().into_string().unwrap();
    let open = || File::options().read(true).write(true).open(&path).unwrap();
    let mut terminal = Terminal { master: master.into(), shown: Arc::default() };
    let mut top = command(&["top", "--connect", &socket.url, "--interval", "0.1", "--wait", "60"]);
    let mut top = Process::spawn(top.env("TERM", "xterm").stdin(open()).stdout(open()));
    let (mut reader, shown) = (terminal.master.try_clone().unwrap(), terminal.shown.clone());
    std::thread::spawn(move || {
        let buffer = &mut [0; 4096];
        while let Ok(length @ 1..) = reader.read(buffer) {
            shown.lock().unwrap().extend(&buffer[..length]);
        }
    });
    terminal.shows_after("", "└ reader up");
    for (columns, rows) in [(1, 1), (0, 0), (12, 3), (30, 6)] {
        terminal.resize(columns, rows);
        terminal.master.write_all(b"Gg").unwrap();
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    terminal.shows_after("\x1b[B\r", "n > 1 in force");
    terminal.shows_after("\x1b[D\t", "hub reader up");
    drop(hub);
    terminal.shows_after("", "No link, dialing again");
    let _hub = Broker::with("name = 'successor'", &socket.url, &[]);
    terminal.shows_after("\t", "successor up");
    terminal.master.write_all(b"q").unwrap();
    assert_eq!(top.finish(), (0, String::new()));
    assert!(tcgetattr(open()).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO));
}
