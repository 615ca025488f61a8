use super::error::{Error, Result, require};
use jiff::SignedDuration;
use serde::Deserialize;
use std::path::PathBuf;
use url::{Host, Url};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hub {
    pub url: Url,
    pub token: String,
    pub ca_file: Option<PathBuf>,
    /// The public key that updates must be signed with. Without one, the unit takes none.
    pub update_key: Option<String>,
    #[serde(default = "Hub::every")]
    pub every: SignedDuration,
    #[serde(default = "Hub::monthly_mb")]
    pub monthly_mb: f64,
    #[serde(default)]
    pub originals: bool,
}

impl Hub {
    pub fn new(url: Url, token: String) -> Self {
        Self {
            url,
            token,
            ca_file: None,
            update_key: None,
            every: Self::every(),
            monthly_mb: Self::monthly_mb(),
            originals: false,
        }
    }

    fn every() -> SignedDuration {
        SignedDuration::from_hours(4)
    }

    fn monthly_mb() -> f64 {
        100.0
    }

    pub(super) fn check(&self) -> Result<()> {
        check_address(&self.url).map_err(|error| Error::Invalid(format!("hub.url: {error}")))?;
        if let Some(key) = &self.update_key {
            key_bytes(key).map_err(|error| Error::Invalid(format!("hub.update_key: {error}")))?;
        }
        require!(
            !self.token.is_empty() && self.token.bytes().all(|byte| byte.is_ascii_graphic()),
            "hub.token is empty, or holds a space or a character that no token has"
        );
        require!((1..=measure::SECONDS_A_DAY).contains(&self.every.as_secs()), "hub.every must be from 1s to 24h");
        require!(self.monthly_mb >= 1.0, "hub.monthly_mb must be 1 or more");
        Ok(())
    }
}

/// Tokens and passwords never cross a network in the clear.
pub fn check_address(url: &Url) -> Result<()> {
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    require!(
        url.scheme() == "https" || (url.scheme() == "http" && is_loopback),
        "it must start with https://; plain HTTP is only for this machine"
    );
    Ok(())
}

/// Either half of the Ed25519 key pair for updates.
pub fn key_bytes(text: &str) -> Result<[u8; 32]> {
    let mut bytes = [0; 32];
    require!(hex::decode_to_slice(text.trim(), &mut bytes).is_ok(), "a key is 64 hexadecimal digits");
    Ok(bytes)
}
