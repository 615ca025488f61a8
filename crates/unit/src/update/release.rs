//! An update file: an Ed25519 signature, then what it signs: a format line and the packed release.

use crate::config::key_bytes;
use anyhow::{Context, Result, anyhow, ensure};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::{Deserialize, Serialize};

const FORMAT: &[u8] = b"orchardcam update 1\n";
const SIGNATURE_BYTES: usize = 64;
pub const PROGRAMS: [&str; 2] = ["orchardcam", "orchardcam-capture"];
pub const MODEL: &str = "model";

#[derive(Serialize, Deserialize)]
pub struct Release {
    /// When it was signed, in Unix milliseconds. A unit never goes back, so an old update cannot be replayed.
    pub serial: i64,
    /// Both programs, or the files of a model under `model/`, or all of them.
    pub files: Vec<(String, Vec<u8>)>,
}

fn public_key(text: &str) -> Result<UnparsedPublicKey<[u8; 32]>> {
    Ok(UnparsedPublicKey::new(&ED25519, key_bytes(text)?))
}

fn key_pair(secret: &str) -> Result<Ed25519KeyPair> {
    Ed25519KeyPair::from_seed_unchecked(&key_bytes(secret)?).map_err(|error| anyhow!("{error}"))
}

/// A secret key and its public key.
pub fn new_keys() -> Result<(String, String)> {
    let secret = hex::encode(rand::random::<[u8; 32]>());
    let public = hex::encode(key_pair(&secret)?.public_key());
    Ok((secret, public))
}

impl Release {
    pub fn signed(&self, secret: &str) -> Result<Vec<u8>> {
        let pair = key_pair(secret)?;
        let body = [FORMAT, &zstd::bulk::compress(&postcard::to_stdvec(self)?, 12)?].concat();
        Ok([pair.sign(&body).as_ref(), &body].concat())
    }

    /// Nothing is unpacked before the signature has been checked.
    pub fn verified(file: &[u8], key: &str) -> Result<Self> {
        let (signature, body) = file.split_at(SIGNATURE_BYTES.min(file.len()));
        ensure!(public_key(key)?.verify(body, signature).is_ok(), "it is not signed with this unit's hub.update_key");
        let packed = body.strip_prefix(FORMAT).context("its format is newer than this program")?;
        Ok(postcard::from_bytes(&zstd::decode_all(packed)?)?)
    }

    pub fn is_update(file: &[u8]) -> bool {
        file.get(SIGNATURE_BYTES..).is_some_and(|body| body.starts_with(FORMAT))
    }
}
