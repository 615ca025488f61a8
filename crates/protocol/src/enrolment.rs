//! What `provision` sends, as JSON. The answer is a list of tokens.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Enrolment {
    pub admin: String,
    pub password: String,
    pub renew: bool,
    pub units: Vec<NewUnit>,
}

#[derive(Serialize, Deserialize)]
pub struct NewUnit {
    pub farm: String,
    pub block: String,
    pub name: String,
}

/// The hub's answer.
#[derive(Default, Serialize, Deserialize)]
pub struct Enrolled {
    /// One for each unit, in order.
    pub tokens: Vec<String>,
    /// The farms that the hub did not have before.
    pub new_farms: Vec<String>,
}
