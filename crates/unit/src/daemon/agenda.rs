//! When each task is due. All times are uptimes, which never jump.

use jiff::SignedDuration;
use measure::Uptime;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A photo whose analysis has failed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Trouble {
    pub failures: u32,
    pub retry: Uptime,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Agenda {
    pub next_shot: Option<Uptime>,
    pub last_shot: Option<Uptime>,
    pub next_contact: Uptime,
    pub last_contact: Option<Uptime>,
    pub failed_contacts: u32,
    /// The last contact failed without a word from the hub.
    pub modem_is_suspect: bool,
    pub last_ntp_wait: Option<Uptime>,
    pub next_backup: Uptime,
    /// By file name.
    pub troubled: BTreeMap<String, Trouble>,
}

impl Agenda {
    /// The same moments, as the uptimes of a boot that began `later`.
    pub fn for_boot(mut self, later: SignedDuration) -> Self {
        let optional = [&mut self.next_shot, &mut self.last_shot, &mut self.last_contact, &mut self.last_ntp_wait];
        let retries = self.troubled.values_mut().map(|trouble| &mut trouble.retry);
        for time in optional.into_iter().flatten().chain([&mut self.next_contact, &mut self.next_backup]).chain(retries)
        {
            *time = *time + -later;
        }
        self
    }

    pub fn contact_by(&mut self, latest: Uptime) {
        self.next_contact = self.next_contact.min(latest);
    }
}
