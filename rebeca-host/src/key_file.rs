//! A file of pre-shared keys, with a line `NAME:HEX` for each.

use std::collections::HashMap;
use std::path::{self, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hex::FromHex;
use rebeca_core::{Keyring, MAX_NAME, PskKey};
use rebeca_toml::Secret;

use crate::Notice;
use crate::watched::{Watched, read_lines};

type Keys = HashMap<Vec<u8>, Secret>;

/// The broker asks it in each handshake, and it then looks whether the file has changed.
#[derive(Default)]
pub(crate) struct KeyFile {
    state: Mutex<State>,
    has_news: AtomicBool,
}

#[derive(Default)]
struct State {
    file: Option<(PathBuf, Watched<Keys>)>,
    news: Vec<Notice>,
}

/// A name as URLs and files have it. No key is mistaken for one, because that is longer.
pub(crate) fn is_name(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len())
        && name.chars().all(|c| c.is_alphanumeric() || "-._".contains(c))
}

/// An error shows nothing of a line, any part of which may be a key.
fn read(path: &Path) -> Result<Keys, String> {
    let mut keys = Keys::new();
    for (index, line) in read_lines(path)?.iter().enumerate() {
        let wrong = |what| format!("{}:{}: {what}", path.display(), index + 1);
        let line = line.split('#').next().unwrap_or_default();
        if line.is_empty() {
            continue;
        }
        let (name, hex) = line.split_once(':').ok_or_else(|| wrong("expected NAME:KEY"))?;
        if !is_name(name.trim()) {
            return Err(wrong(
                "a name has 1 to 48 letters, digits, dots, hyphens and underscores, in UTF-8",
            ));
        }
        let key =
            PskKey::from_hex(hex.trim()).ok().filter(|key| key.iter().any(|&byte| byte != key[0]));
        let key = key.ok_or_else(|| {
            wrong("a key has 64 random hexadecimal digits, as from `openssl rand -hex 32`")
        })?;
        if keys.insert(name.trim().into(), Secret::new(&key)).is_some() {
            return Err(wrong("this name has a key above"));
        }
    }
    Ok(keys)
}

impl KeyFile {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// After an error the earlier keys stay.
    pub(crate) fn load(&self, path: &Path) -> Result<(), String> {
        let path = path::absolute(path).map_err(|error| format!("the file of keys: {error}"))?;
        let keys = Watched::new([&path], || read(&path))?;
        self.state().file = Some((path, keys));
        Ok(())
    }

    /// Fails if a link could not have the key of this name or, without a name, any.
    pub(crate) fn check(&self, name: Option<&str>) -> Result<(), String> {
        let is_there = name.is_none_or(|name| self.key(name.as_bytes()).is_some());
        match &self.state().file {
            None => Err("?psk needs a file of keys, as psk_file or --psk-file".to_owned()),
            Some(_) if is_there => Ok(()),
            Some((path, _)) => Err(format!("{} has no key of that name", path.display())),
        }
    }

    #[inline]
    pub(crate) fn take_news(&self) -> Vec<Notice> {
        if !self.has_news.load(Relaxed) {
            return Vec::new();
        }
        self.has_news.store(false, Relaxed);
        std::mem::take(&mut self.state().news)
    }
}

impl Keyring for KeyFile {
    fn key(&self, name: &[u8]) -> Option<PskKey> {
        let State { file, news } = &mut *self.state();
        let (path, keys) = file.as_mut()?;
        news.extend(keys.refresh(|| read(path)));
        self.has_news.store(!news.is_empty(), Relaxed);
        keys.current.get(name)?.expose().try_into().ok()
    }
}
