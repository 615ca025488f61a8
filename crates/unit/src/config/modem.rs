use super::error::{Result, require};
use serde::Deserialize;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Modem {
    pub apn: String,
    pub pin: Option<String>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub power_gpio: Option<u32>,
}

impl Modem {
    /// Carriers' instructions say to leave a field empty, which is the same as leaving it out.
    pub(super) fn drop_empty_fields(&mut self) {
        for field in [&mut self.pin, &mut self.user, &mut self.password] {
            field.take_if(|text| text.is_empty());
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        require!(self.apn.is_ascii(), "modem.apn has only plain letters, digits, dots and hyphens");
        // NetworkManager sends a password only with a name.
        require!(self.password.is_none() || self.user.is_some(), "modem.password needs modem.user");
        Ok(())
    }
}
