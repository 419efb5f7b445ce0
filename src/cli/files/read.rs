//! Inputs, of which one may be standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use profdb::{Input, Source};

use super::{in_file, is_standard};
use crate::cli::{Result, failure};

static STDIN_USED: AtomicBool = AtomicBool::new(false);

pub fn is_stdin_used() -> bool {
    STDIN_USED.load(Ordering::Relaxed)
}

pub fn reader(path: &Path) -> Result<Box<dyn Read>> {
    if !is_standard(path) {
        return Ok(Box::new(File::open(path).map_err(|error| in_file(error, path))?));
    }
    if STDIN_USED.swap(true, Ordering::Relaxed) {
        return Err(failure!("-: standard input can be read only once"));
    }
    Ok(Box::new(io::stdin()))
}

/// A text file as people save it.
pub fn read_text(path: &Path) -> Result<Vec<u8>> {
    read_to_end(profdb::decode_text(reader(path)?), path)
}

pub fn source(path: &Path) -> Result<Source<'static>> {
    if is_standard(path) {
        return Ok(Source::from_bytes(read_to_end(reader(path)?, path)?).named(path));
    }
    Ok(Source::map(path)?)
}

pub fn input(path: &Path) -> Result<Input<'static>> {
    if is_standard(path) {
        return Ok(Input::bytes(path, read_to_end(reader(path)?, path)?));
    }
    Ok(path.into())
}

fn read_to_end(mut reader: impl Read, path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(|error| in_file(error, path))?;
    Ok(bytes)
}
