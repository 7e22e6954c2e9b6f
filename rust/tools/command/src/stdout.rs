// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Standard output, which a reader such as `head` may close.

use anyhow::{Context, Result};
use std::{fmt, fs::File, io, io::Write, os::fd::AsFd};

/// Whoever read our output has had enough. That ends the command quietly.
#[derive(Debug)]
pub struct Closed;

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard output was closed")
    }
}

impl std::error::Error for Closed {}

/// Returns standard output without the standard library's buffering by lines.
pub fn raw_stdout() -> Result<File> {
    let descriptor = io::stdout().as_fd().try_clone_to_owned();
    Ok(descriptor.context("cannot use standard output")?.into())
}

/// Writes `bytes` to standard output.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    write_out(&raw_stdout()?, bytes.as_ref())
}

/// Writes `bytes` to what [`raw_stdout`] has returned.
pub fn write_out(mut stdout: &File, bytes: &[u8]) -> Result<()> {
    stdout
        .write_all(bytes)
        .map_err(|error| explain(error.into()))
}

/// Makes an error in writing to standard output [`Closed`], if that is what it is.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::BrokenPipe) => Closed.into(),
        _ => error.context("cannot write to standard output"),
    }
}
