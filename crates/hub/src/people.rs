//! People: their roles and farms.

use crate::error::{Error, Result, bad};
use crate::hub::Hub;
use crate::ids::{FarmId, UserId};
use crate::names::checked_name;
use crate::places::Farm;
use crate::user::{Role, User};
use growth::Units;
use rusqlite::{Params, params};

/// Someone as an administrator sees them.
pub(crate) struct Person {
    pub id: UserId,
    pub name: String,
    pub role: Role,
    pub has_password: bool,
    /// They came back with a backup, and cannot sign in until they are invited again.
    pub unconfirmed: bool,
    pub farms: Vec<FarmId>,
}

impl Hub {
    fn people_where(&self, condition: &str, parameters: impl Params) -> Result<Vec<Person>> {
        let sql = format!("SELECT id, name, role, password IS NOT NULL, unconfirmed FROM users WHERE {condition}");
        let mut people = self.rows(&sql, parameters, |row| {
            Ok(Person {
                id: row.get(0)?,
                name: row.get(1)?,
                role: row.get(2)?,
                has_password: row.get(3)?,
                unconfirmed: row.get(4)?,
                farms: Vec::new(),
            })
        })?;
        for person in &mut people {
            person.farms = self.rows("SELECT farm_id FROM access WHERE user_id = ?", [person.id], |row| row.get(0))?;
        }
        Ok(people)
    }

    pub(crate) fn people(&self) -> Result<Vec<Person>> {
        self.people_where("TRUE ORDER BY name", [])
    }

    pub(crate) fn person(&self, id: UserId) -> Result<Person> {
        self.people_where("id = ?", [id])?.pop().ok_or_else(|| bad("that person has been removed"))
    }

    pub(crate) fn user(&self, id: UserId) -> Result<User> {
        let user = self.row("SELECT name, role, units FROM users WHERE id = ?", [id], |row| {
            let units = row.get::<_, Option<String>>(2)?;
            let units = units.map(|name| if name == "inches" { Units::Inches } else { Units::Mm });
            Ok(User { id, name: row.get(0)?, role: row.get(1)?, units, day: None, notice: None, alarms: Vec::new() })
        })?;
        user.ok_or(Error::NotFound)
    }

    /// Remembers how a person likes to read lengths.
    pub(crate) fn set_units(&self, user: &User, units: Units) -> Result<()> {
        let name = if units == Units::Inches { "inches" } else { "mm" };
        self.execute("UPDATE users SET units = ? WHERE id = ?", params![name, user.id])?;
        Ok(())
    }

    /// Whether one can sign in.
    pub fn has_administrator(&self) -> Result<bool> {
        Ok(!self.people_where("role = ? AND password IS NOT NULL", [Role::Administrator])?.is_empty())
    }

    /// Adds a person, or adds to what they may do and see.
    pub fn grant(&self, name: &str, farm: Option<&str>, role: Role) -> Result<UserId> {
        let shell = User::shell();
        self.transaction(|| {
            let farm = farm.map(|farm| self.farm_named_or_new(&shell, farm)).transpose()?;
            Ok(self.grant_as(&shell, name, farm.as_ref(), role)?.id)
        })
    }

    pub(crate) fn grant_as(&self, by: &User, name: &str, farm: Option<&Farm>, role: Role) -> Result<Person> {
        let name = checked_name("name", name)?;
        self.transaction(|| {
            let person = match self.people_where("name = ?", [name])?.pop() {
                Some(known) => known,
                None => self.add_person(by, name, role)?,
            };
            if role > person.role {
                self.set_role(by, &person, role)?;
            }
            if let Some(farm) = farm {
                self.give_farm(by, &person, farm)?;
            }
            self.person(person.id)
        })
    }

    fn add_person(&self, by: &User, name: &str, role: Role) -> Result<Person> {
        let id = self.value("INSERT INTO users (name, role) VALUES (?, ?) RETURNING id", params![name, role])?;
        self.record(by, None, format!("Added {name} as {}", role.name()))?;
        self.person(id)
    }

    pub(crate) fn set_role(&self, by: &User, person: &Person, role: Role) -> Result<()> {
        self.transaction(|| {
            self.execute("UPDATE users SET role = ? WHERE id = ?", params![role, person.id])?;
            self.record(by, None, format!("Changed {} from {} to {}", person.name, person.role.name(), role.name()))
        })
    }

    pub(crate) fn give_farm(&self, by: &User, person: &Person, farm: &Farm) -> Result<()> {
        self.transaction(|| {
            if self.execute("INSERT OR IGNORE INTO access VALUES (?, ?)", params![person.id, farm.id])? == 0 {
                return Ok(());
            }
            self.record(by, Some(farm.id), format!("Gave {} access to {}", person.name, farm.name))
        })
    }

    pub(crate) fn take_farm(&self, by: &User, person: &Person, farm: &Farm) -> Result<()> {
        self.transaction(|| {
            self.execute("DELETE FROM access WHERE user_id = ? AND farm_id = ?", params![person.id, farm.id])?;
            self.record(by, Some(farm.id), format!("Took access to {} from {}", farm.name, person.name))
        })
    }

    pub(crate) fn remove_person(&self, by: &User, person: &Person) -> Result<()> {
        self.transaction(|| {
            self.execute("DELETE FROM users WHERE id = ?", [person.id])?;
            self.record(by, None, format!("Removed {}", person.name))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_persons_id_is_not_used_again() {
        let (hub, _folder) = Hub::for_test();
        let first = hub.grant("first", Some("Hill"), Role::Grower).unwrap();
        hub.remove_person(&User::shell(), &hub.person(first).unwrap()).unwrap();
        assert_ne!(hub.grant("second", Some("Hill"), Role::Grower).unwrap(), first);
        assert!(matches!(hub.person(first), Err(Error::Invalid(_))));
    }

    #[test]
    fn another_farm_never_lowers_a_role() {
        let (hub, _folder) = Hub::for_test();
        hub.grant("fitter", Some("Hill"), Role::Technician).unwrap();
        let person = hub.person(hub.grant("Fitter", Some("Vale"), Role::Grower).unwrap()).unwrap();
        assert_eq!((person.role, person.farms.len()), (Role::Technician, 2));
    }
}
