//! Version 1 of the bytes that a `point_id` is the hash of.
//!
//! Ids are stored in users' files, so these bytes must be the same on every platform and with every compiler:
//!
//! | Value | Bytes |
//! |---|---|
//! | an integer | little-endian, at its own width; a `usize` takes 8 |
//! | a float, a boolean | the 8 bytes of its bits; one byte |
//! | text | its UTF-8, and then `0xff` |
//! | a list, an array, a map | its length in 8 bytes, and then its items |
//! | a tuple, a struct | its fields, in the order that its [`Encode`] gives |
//! | an enum, an `Option` | its variant's tag in 8 bytes, and then its fields |
//!
//! Tags are never renumbered. A new key adds bytes only where it is set, so that older experiments keep their ids.
//! Any other change is a new version, which needs a new letter in front of the id.

use super::digest::{self, Digest};
use std::collections::BTreeMap;

/// A value that can be part of a `point_id`.
pub trait Encode {
    fn encode(&self, out: &mut Encoder);
}

/// The bytes so far. They are hashed at once, because BLAKE3 is slow on many tiny writes.
#[derive(Default)]
pub struct Encoder(Vec<u8>);

impl Encoder {
    pub fn put(&mut self, value: &(impl Encode + ?Sized)) -> &mut Self {
        value.encode(self);
        self
    }

    /// Starts an enum's variant.
    pub fn variant(&mut self, tag: u64) -> &mut Self {
        self.put(&tag)
    }

    pub fn digest(&self) -> Digest {
        digest::of_bytes(&self.0)
    }
}

/// The digest of one value's encoding.
pub fn stable_digest(value: &(impl Encode + ?Sized)) -> Digest {
    Encoder::default().put(value).digest()
}

/// Implements [`Encode`] for an enum without fields, from a tag for each variant.
macro_rules! encode_as_tags {
    ($name:ident { $($variant:ident = $tag:literal),* $(,)? }) => {
        impl $crate::support::encoding::Encode for $name {
            fn encode(&self, out: &mut $crate::support::encoding::Encoder) {
                out.variant(match self { $(Self::$variant => $tag),* });
            }
        }
    };
}
pub(crate) use encode_as_tags;

macro_rules! encode_integers {
    ($($integer:ty),*) => {$(
        impl Encode for $integer {
            fn encode(&self, out: &mut Encoder) {
                out.0.extend_from_slice(&self.to_le_bytes());
            }
        }
    )*};
}
encode_integers!(u8, i32, u32, u64, i128, u128);

impl Encode for usize {
    fn encode(&self, out: &mut Encoder) {
        out.put(&(*self as u64));
    }
}

impl Encode for bool {
    fn encode(&self, out: &mut Encoder) {
        out.put(&u8::from(*self));
    }
}

impl Encode for f64 {
    fn encode(&self, out: &mut Encoder) {
        out.put(&self.to_bits());
    }
}

impl Encode for str {
    fn encode(&self, out: &mut Encoder) {
        out.0.extend_from_slice(self.as_bytes());
        out.0.push(0xff);
    }
}

impl Encode for String {
    fn encode(&self, out: &mut Encoder) {
        out.put(self.as_str());
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut Encoder) {
        out.put(&self.len());
        for item in self {
            out.put(item);
        }
    }
}

impl<T: Encode, const N: usize> Encode for [T; N] {
    fn encode(&self, out: &mut Encoder) {
        out.put(self.as_slice());
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, out: &mut Encoder) {
        out.put(self.as_slice());
    }
}

impl<K: Encode, V: Encode> Encode for BTreeMap<K, V> {
    fn encode(&self, out: &mut Encoder) {
        out.put(&self.len());
        for (key, value) in self {
            out.put(key).put(value);
        }
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut Encoder) {
        match self {
            None => out.variant(0),
            Some(value) => out.variant(1).put(value),
        };
    }
}

impl<A: Encode, B: Encode> Encode for (A, B) {
    fn encode(&self, out: &mut Encoder) {
        out.put(&self.0).put(&self.1);
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, out: &mut Encoder) {
        T::encode(self, out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_are_those_of_version_1() {
        let mut out = Encoder::default();
        out.put("é").put(&[true]).put(&Some(-2i32)).put(&None::<u8>).put(&BTreeMap::from([(1u8, 1.0)]));
        let expected = [
            "c3a9ff",
            "010000000000000001",
            "0100000000000000feffffff",
            "0000000000000000",
            "010000000000000001000000000000f03f",
        ];
        assert_eq!(digest::hex(&out.0), expected.concat());
    }
}
