//! The call cache. It holds replies only, so losing it loses no result.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension};

use super::Reply;
use crate::artifact::replace_file;
use crate::error::{AtPath, Problem, Result, notice, shown};
use crate::hash;

pub(super) type Key = [u8; 32];

/// Opened on first use, so that a run with nothing to do changes nothing.
pub struct Cache {
    path: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl Cache {
    pub fn in_study(study: &Path) -> Self {
        Self { path: study.join(".redteam").join("cache.sqlite"), connection: Mutex::new(None) }
    }

    /// The reply, and the origin that paid for it.
    pub(super) fn get(&self, key: &Key) -> Result<Option<(Reply, String)>> {
        let row: Option<(String, String)> = self.with(|connection| {
            let mut select = connection.prepare_cached("SELECT reply, origin FROM calls WHERE key = ?")?;
            select.query_row([&key[..]], |row| Ok((row.get(0)?, row.get(1)?))).optional()
        })?;
        Ok(row.and_then(|(reply, origin)| Some((serde_json::from_str(&reply).ok()?, origin))))
    }

    pub(super) fn put(&self, key: &Key, reply: &Reply, origin: &str) -> Result<()> {
        let reply = hash::to_json(reply);
        self.with(|connection| {
            let mut insert =
                connection.prepare_cached("INSERT OR REPLACE INTO calls (key, reply, origin) VALUES (?, ?, ?)")?;
            insert.execute((&key[..], &reply, origin)).map(drop)
        })
    }

    fn with<T>(&self, work: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        if slot.is_none() {
            let ignore = self.path.with_file_name(".gitignore");
            // A second run may be writing it at this moment.
            replace_file(&ignore, b"*\n").or_else(|error| if ignore.exists() { Ok(()) } else { Err(error) })?;
        }
        let attempt = |slot: &mut Option<Connection>| match slot {
            Some(connection) => work(connection),
            None => work(slot.insert(open(&self.path)?)),
        };
        let mut result = attempt(&mut slot);
        let code = result.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
        if matches!(code, Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)) {
            *slot = None;
            self.set_aside()?;
            result = attempt(&mut slot);
        }
        result.map_err(|error| {
            let help =
                "free some disk space or make the folder writable, then run the same command; or pass --no-cache";
            Problem::new(format!("the cache cannot be used: {error}")).in_file(&self.path).help(help).into()
        })
    }

    fn set_aside(&self) -> Result<()> {
        let damaged = self.path.with_extension("damaged");
        std::fs::rename(&self.path, &damaged).at_path(&self.path)?;
        for extension in ["sqlite-wal", "sqlite-shm"] {
            let _ = std::fs::remove_file(self.path.with_extension(extension));
        }
        notice!("note: the cache was damaged; it is set aside as {}, and a new one is begun", shown(&damaged));
        Ok(())
    }
}

fn open(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    let set_up = || {
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
             CREATE TABLE IF NOT EXISTS calls (key BLOB NOT NULL UNIQUE, reply TEXT NOT NULL, origin TEXT NOT NULL);",
        )
    };
    // Turning WAL on does not wait for another process that is doing the same.
    for _ in 0..100 {
        match set_up() {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                std::thread::sleep(Duration::from_millis(50))
            }
            other => return other.map(|()| connection),
        }
    }
    set_up().map(|()| connection)
}
