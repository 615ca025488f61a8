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
