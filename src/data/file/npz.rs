//! NumPy's `.npz` files: zip archives of `.npy` files.

use super::decoding::{check_unpacked, damaged, refusal};
use super::npy::{self, Elements};
use crate::support::error::{Error, Result};
use crate::support::text::joined;
use std::io::{self, Read, Seek};
use zip::{CompressionMethod, ZipArchive};

const ARRAY_ENDING: &str = ".npy";
/// A model's archive has hundreds of arrays, which would bury the message.
const MOST_LISTED_ARRAYS: usize = 40;

/// The elements of the array called `key`, which an archive of one array does not need.
pub fn read(file: impl Read + Seek, key: Option<&str>) -> Result<Elements> {
    let mut archive = ZipArchive::new(file).map_err(damaged)?;
    let mut arrays = Vec::new();
    for name in archive.file_names() {
        arrays.extend(name.map_err(damaged)?.strip_suffix(ARRAY_ENDING).map(String::from));
    }
    let name = choose(&arrays, key)?;
    read_array(&mut archive, name).map_err(|error| error.context(format_args!("array `{name}`")))
}

fn choose<'a>(arrays: &'a [String], key: Option<&str>) -> Result<&'a str> {
    let fault = match (arrays, key) {
        ([], _) => {
            return Err(refusal("it is a zip archive with no NumPy array in it", "save the data with numpy.save"));
        }
        ([only], None) => return Ok(only),
        (_, None) => format!("it holds {} arrays", arrays.len()),
        (_, Some(key)) => match arrays.iter().find(|name| *name == key) {
            Some(name) => return Ok(name),
            None => format!("it holds no array `{key}`"),
        },
    };
    let listed = joined(arrays.iter().take(MOST_LISTED_ARRAYS), ", ");
    let more = if arrays.len() > MOST_LISTED_ARRAYS { ", …" } else { "" };
    Err(Error::invalid(fault).help(format!("beside `file`, set `key` to one of: {listed}{more}")))
}

fn read_array(archive: &mut ZipArchive<impl Read + Seek>, name: &str) -> Result<Elements> {
    let mut member = archive.by_name(&format!("{name}{ARRAY_ENDING}")).map_err(damaged)?;
    let bytes = member.size();
    let is_stored = member.compression() == CompressionMethod::Stored;
    if !is_stored {
        check_unpacked(bytes)?;
    } else if bytes != member.compressed_size() {
        return Err("its sizes disagree".into());
    }
    let start = if is_stored { member.data_start() } else { None };
    let mut limited = member.by_ref().take(bytes);
    let elements = npy::read(&mut limited, bytes, start)?;
    // The archive's checksum is tested by the read that finds the member's end.
    io::copy(&mut limited, &mut io::sink()).map_err(damaged)?;
    if limited.limit() > 0 || member.read(&mut [0]).map_err(damaged)? > 0 {
        return Err("its length is not what the archive says".into());
    }
    Ok(elements)
}
