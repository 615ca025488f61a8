//! What waits for an administrator. It heads each of their pages.

use crate::error::Result;
use crate::hub::Hub;
use crate::user::Alarm;

/// What to count, what to say of it, and where it is mended.
const ALARMS: [(&str, &str, &str); 4] = [
    ("users WHERE unconfirmed", "People who came back with a backup and await your confirmation", "/admin"),
    (
        "units WHERE unconfirmed",
        "Units that came back with a backup and cannot upload until you confirm them",
        "/units?state=unconfirmed",
    ),
    ("units WHERE full_at IS NOT NULL", "Units that have reached their storage quota", "/units?state=full"),
    (
        "(SELECT DISTINCT farm_id FROM alert_failures WHERE standing)",
        "Farms whose warnings cannot be sent",
        "/admin/farms",
    ),
];

impl Hub {
    pub(crate) fn alarms(&self) -> Result<Vec<Alarm>> {
        let mut alarms = Vec::new();
        for (rows, subject, path) in ALARMS {
            let count: u32 = self.value(&format!("SELECT count(*) FROM {rows}"), [])?;
            if count > 0 {
                alarms.push(Alarm { message: format!("{subject}: {count}."), path });
            }
        }
        Ok(alarms)
    }
}
