//! People, their farms and their passes.

use crate::error::{bad, not_found};
use crate::{Hub, checked_name, now};
use anyhow::{Result, anyhow};
use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash};
use measure::Digest;
use rusqlite::params;

pub(crate) const LEAST_PASSWORD: usize = 10;

#[derive(Clone)]
pub(crate) struct User {
    pub id: i64,
    pub name: String,
    pub admin: bool,
    pub has_password: bool,
    pub farms: Vec<i64>,
}

pub(crate) struct Farm {
    pub id: i64,
    pub name: String,
    pub email: String,
    pub webhook: String,
}

#[derive(Clone, Copy)]
pub(crate) enum Pass {
    Session,
    Invitation,
    /// For programs that read the API.
    Key,
}

impl Pass {
    fn name(self) -> &'static str {
        ["session", "invitation", "key"][self as usize]
    }

    pub fn seconds(self) -> i64 {
        [90, 7, 3650][self as usize] * 86_400
    }
}

fn hash(password: &str) -> Result<String> {
    Ok(Argon2::default()
        .hash_password(password.as_bytes())
        .map_err(|error| anyhow!("cannot hash a password: {error}"))?
        .to_string())
}

impl Hub {
    pub(crate) fn farm_id(&self, name: &str) -> Result<i64> {
        let sql = "INSERT INTO farms (name) VALUES (?) ON CONFLICT DO UPDATE SET name = name RETURNING id";
        Ok(self.rows(sql, [checked_name("farm", name)?], |row| row.get(0))?[0])
    }

    pub(crate) fn farms(&self) -> Result<Vec<Farm>> {
        self.rows("SELECT id, name, email, webhook FROM farms ORDER BY name", [], |row| {
            Ok(Farm { id: row.get(0)?, name: row.get(1)?, email: row.get(2)?, webhook: row.get(3)? })
        })
    }

    fn users_where(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<User>> {
        let sql = format!(
            "SELECT id, name, admin, password IS NOT NULL, (SELECT json_group_array(farm_id) FROM access
             WHERE user_id = id) FROM users WHERE {condition}"
        );
        let rows = self.rows(&sql, parameters, |row| <(i64, String, bool, bool, String)>::try_from(row))?;
        rows.into_iter()
            .map(|(id, name, admin, has_password, farms)| {
                Ok(User { id, name, admin, has_password, farms: serde_json::from_str(&farms)? })
            })
            .collect()
    }

    pub(crate) fn users(&self) -> Result<Vec<User>> {
        self.users_where("1 ORDER BY name", [])
    }

    pub fn has_administrator(&self) -> Result<bool> {
        Ok(!self.users_where("admin AND password IS NOT NULL", [])?.is_empty())
    }

    /// Adds a person, or adds to what they may see. Returns their id.
    pub fn grant(&self, name: &str, farm: Option<&str>, admin: bool) -> Result<i64> {
        let (name, farm) = (checked_name("name", name)?, farm.map(|farm| self.farm_id(farm)).transpose()?);
        let sql = "INSERT INTO users (name, admin) VALUES (?, ?)
                   ON CONFLICT DO UPDATE SET admin = max(admin, excluded.admin) RETURNING id";
        let user: i64 = self.rows(sql, params![name, admin], |row| row.get(0))?[0];
        if let Some(farm) = farm {
            self.execute("INSERT OR IGNORE INTO access VALUES (?, ?)", [user, farm])?;
        }
        Ok(user)
    }

    /// Ends a person's password, sessions and keys, and returns the path at which they can choose a new password.
    pub fn invite(&self, user: i64) -> Result<String> {
        if self.execute("UPDATE users SET password = NULL WHERE id = ?", [user])? == 0 {
            return Err(not_found());
        }
        self.execute("DELETE FROM passes WHERE user_id = ?", [user])?;
        Ok(format!("/invitation/{}", self.issue(user, Pass::Invitation)?))
    }

    /// A new key replaces the last.
    pub(crate) fn issue(&self, user: i64, pass: Pass) -> Result<String> {
        let token = store::random_id();
        self.execute(
            "DELETE FROM passes WHERE expires_at < ? OR (user_id = ? AND kind = ? AND kind = 'key')",
            params![now(), user, pass.name()],
        )?;
        self.execute(
            "INSERT INTO passes VALUES (?, ?, ?, ?)",
            params![Digest::of(token.as_bytes()), user, pass.name(), now() + pass.seconds()],
        )?;
        Ok(token)
    }

    pub(crate) fn holder(&self, token: &str, pass: Pass) -> Result<Option<User>> {
        let condition = "id = (SELECT user_id FROM passes WHERE token = ? AND kind = ? AND expires_at > ?)";
        Ok(self.users_where(condition, params![Digest::of(token.as_bytes()), pass.name(), now()])?.pop())
    }

    /// Returns whether the pass existed.
    pub(crate) fn revoke(&self, token: &str) -> Result<bool> {
        Ok(self.execute("DELETE FROM passes WHERE token = ?", [Digest::of(token.as_bytes())])? > 0)
    }

    pub(crate) fn invited(&self, token: &str) -> Result<User> {
        self.holder(token, Pass::Invitation)?
            .ok_or_else(|| bad("this invitation has been used or has expired; ask for a new one"))
    }

    /// Sets the password and returns a session.
    pub(crate) fn accept_invitation(&self, token: &str, password: &str) -> Result<String> {
        let user = self.invited(token)?;
        if password.chars().count() < LEAST_PASSWORD {
            return Err(bad(format!("choose a password of at least {LEAST_PASSWORD} characters")));
        }
        let hash = hash(password)?;
        if !self.revoke(token)? {
            return Err(not_found());
        }
        self.execute("UPDATE users SET password = ? WHERE id = ?", params![hash, user.id])?;
        self.issue(user.id, Pass::Session)
    }

    /// Returns a session, if the password is right.
    pub(crate) fn sign_in(&self, name: &str, password: &str) -> Result<Option<String>> {
        let found = self
            .rows("SELECT id, password FROM users WHERE name = ? AND password IS NOT NULL", [name.trim()], |row| {
                <(i64, String)>::try_from(row)
            })?
            .pop();
        let Some((user, stored)) = found else {
            // An unknown name takes as long as a wrong password.
            return hash(password).map(|_| None);
        };
        let right = PasswordHash::new(&stored)
            .is_ok_and(|stored| Argon2::default().verify_password(password.as_bytes(), &stored).is_ok());
        right.then(|| self.issue(user, Pass::Session)).transpose()
    }
}
