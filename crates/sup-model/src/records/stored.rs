//! The fields that serde does not know, for a source's last good records.

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sup_io::text::{Packed, Text};

pub fn write_packed<S: Serializer>(texts: &Packed, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(texts.iter())
}

pub fn read_packed<'de, D: Deserializer<'de>>(from: D) -> Result<Packed, D::Error> {
    Vec::<Text>::deserialize(from).map(Packed::from_iter)
}

/// Records are written only to a source's last good ones, which root alone can read.
pub fn write_hash<S: Serializer>(hash: &SecretString, to: S) -> Result<S::Ok, S::Error> {
    hash.expose_secret().serialize(to)
}

pub fn read_as<'de, D: Deserializer<'de>, T: Deserialize<'de> + Into<U>, U>(
    from: D,
) -> Result<U, D::Error> {
    T::deserialize(from).map(Into::into)
}
