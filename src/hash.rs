//! SHA-256, in the forms that ids, seeds and seals use. Stored runs depend on these staying the same.

use serde::Serialize;
use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes.as_ref()))
}

/// The hash of a value's compact JSON.
pub fn of_json(value: &impl Serialize) -> String {
    sha256(to_json(value))
}

/// Compact JSON of one of this crate's own types, whose keys are all strings.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string")
}

/// A number that depends on nothing but `value`, for seeds and sampling.
pub fn number(value: &impl Serialize) -> u64 {
    Sha256::digest(to_json(value)).iter().take(8).fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}
