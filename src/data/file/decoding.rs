//! What the decoders share: room for contents that cannot be streamed, and their errors.

use crate::support::error::{Error, Result};
use crate::support::text;

/// What is unpacked is held in memory whole, and a small file can claim any size.
const MOST_UNPACKED_BYTES: u64 = 1 << 30;

/// The one extension under which any bytes are taken as they are.
pub const RAW_EXTENSION: &str = "raw";

/// Fails if a picture or a compressed array of this size is too large to unpack.
pub fn check_unpacked(bytes: u64) -> Result<()> {
    if bytes <= MOST_UNPACKED_BYTES {
        return Ok(());
    }
    let message = format!("it unpacks to {}, past the limit of {}", text::size(bytes), text::size(MOST_UNPACKED_BYTES));
    Err(Error::invalid(message).help("save it with numpy.save, whose files have no limit"))
}

/// Zeros, or an error where `vec!` would end the process.
pub fn zeroed(bytes: u64) -> Result<Vec<u8>> {
    let too_large = || Error::invalid(format!("{} do not fit in memory", text::size(bytes)));
    let length = usize::try_from(bytes).map_err(|_| too_large())?;
    let mut room = Vec::new();
    room.try_reserve_exact(length).map_err(|_| too_large())?;
    room.resize(length, 0);
    Ok(room)
}

/// What a decoder said of a file.
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(cause.to_string().trim())
}

/// An error for a file whose bytes are not its data.
pub fn refusal(what: &str, remedy: &str) -> Error {
    Error::invalid(what).help(format!("{remedy}; or name it .{RAW_EXTENSION} if its bytes are the data"))
}
