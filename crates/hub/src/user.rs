//! A person at work on the hub, and what their role allows.

use crate::ids::UserId;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

/// Each may do all that the one before may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Reads and enters, on their own farms.
    Grower,
    /// Also enrols, moves and sets up units, on their own farms.
    Technician,
    /// Also manages people and farms, and sees every farm.
    Administrator,
}

impl Role {
    pub(crate) const ALL: [Self; 3] = [Self::Grower, Self::Technician, Self::Administrator];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Grower => "grower",
            Self::Technician => "technician",
            Self::Administrator => "administrator",
        }
    }
}

impl std::str::FromStr for Role {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|role| role.name() == name).ok_or("a role is grower, technician or administrator")
    }
}

impl ToSql for Role {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.name().to_sql(column)
    }
}

impl FromSql for Role {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_str()?.parse().map_err(|_| FromSqlError::InvalidType)
    }
}

#[derive(Clone)]
pub(crate) struct User {
    pub id: UserId,
    pub name: String,
    pub role: Role,
    /// How they like to read lengths, if they have said.
    pub units: Option<growth::Units>,
    /// The day that their request asks for, which a switch of units keeps.
    pub day: Option<measure::Day>,
    /// What their last action did, for the next page to say.
    pub notice: Option<String>,
    /// What waits for an administrator.
    pub alarms: Vec<Alarm>,
}

#[derive(Clone)]
pub(crate) struct Alarm {
    pub message: String,
    /// The page on which to mend it.
    pub path: &'static str,
}

impl User {
    /// Whoever can run commands on the hub's folder.
    pub fn shell() -> Self {
        Self {
            id: UserId(0),
            name: "(command line)".into(),
            role: Role::Administrator,
            units: None,
            day: None,
            notice: None,
            alarms: Vec::new(),
        }
    }

    pub fn is_administrator(&self) -> bool {
        self.role == Role::Administrator
    }

    pub fn is_technician(&self) -> bool {
        self.role >= Role::Technician
    }

    /// An SQL condition that holds where `column` is the id of a farm that they may see.
    pub fn sees(&self, column: &str) -> String {
        if self.is_administrator() {
            return "TRUE".into();
        }
        format!("{column} IN (SELECT farm_id FROM access WHERE user_id = {})", self.id)
    }
}
