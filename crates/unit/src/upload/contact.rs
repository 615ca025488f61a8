//! What a contact is given, and what its caller decides.

use crate::config::Hub;
use crate::folder::Folder;
use crate::link::Link;
use jiff::Timestamp;
use protocol::Order;
use store::{Result, Store};

pub struct Contact<'a> {
    pub store: &'a Store,
    pub folder: &'a Folder,
    pub link: &'a mut dyn Link,
    /// With the token that `link` uses.
    pub hub: &'a Hub,
    pub now: Timestamp,
    pub with_pictures: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// Nothing more can be sent now.
    Done,
    /// The caller ended the contact early.
    More,
    /// Only health and orders were exchanged.
    OverBudget,
}

pub trait Host {
    /// Told the hub's time with each acknowledgement.
    fn hub_time(&mut self, _time: Timestamp) -> Result<()> {
        Ok(())
    }

    /// Carries out an order, or says why not.
    fn obey(&mut self, order: &Order) -> Result<Option<String>>;

    /// Called between requests; false ends the contact early.
    fn may_go_on(&mut self) -> bool {
        true
    }

    /// The month's budget, if an order may have changed it.
    fn monthly_mb(&self) -> Option<f64> {
        None
    }

    /// A card that has another unit's data sets it aside. Anything else is refused, and left as it is.
    fn is_card(&self) -> bool {
        false
    }

    /// The card has set another unit's data aside, and its database has lost its profile, health and hub's settings.
    fn start_afresh(&mut self, _notice: &str) -> Result<()> {
        Ok(())
    }
}
