//! Passwords, and the tokens that stand for a person: sessions, invitations and API keys.

use crate::error::{Result, bad};
use crate::hub::{Hub, now, timestamp};
use crate::ids::{KeyId, UserId};
use crate::names::checked_name;
use crate::user::User;
use anyhow::anyhow;
use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash};
use jiff::Timestamp;
use measure::{Digest, SECONDS_A_DAY};
use rusqlite::params;

pub(crate) const LEAST_PASSWORD: usize = 10;
/// Far more than one person has programs.
const MAX_KEYS: usize = 100;

#[derive(Clone, Copy)]
pub(crate) enum Pass {
    Session,
    Invitation,
    /// For programs that read the API.
    Key,
}

impl Pass {
    fn name(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Invitation => "invitation",
            Self::Key => "key",
        }
    }

    pub fn lifetime_seconds(self) -> i64 {
        let days = match self {
            Self::Session => 90,
            Self::Invitation => 7,
            Self::Key => 3650,
        };
        days * SECONDS_A_DAY
    }
}

pub(crate) struct Key {
    pub id: KeyId,
    pub name: String,
    pub made_at: Timestamp,
}

fn hash(password: &str) -> Result<String> {
    let hashed = Argon2::default().hash_password(password.as_bytes());
    Ok(hashed.map_err(|error| anyhow!("cannot hash a password: {error}"))?.to_string())
}

fn matches_hash(password: &str, stored: &str) -> bool {
    PasswordHash::new(stored)
        .is_ok_and(|stored| Argon2::default().verify_password(password.as_bytes(), &stored).is_ok())
}

impl Hub {
    /// Ends a person's password, sessions and keys, and returns the path at which they can choose a new password.
    pub fn invite(&self, person: UserId) -> Result<String> {
        self.invite_as(&User::shell(), person)
    }

    pub(crate) fn invite_as(&self, by: &User, person: UserId) -> Result<String> {
        self.transaction(|| {
            let person = self.person(person)?;
            self.execute("UPDATE users SET password = NULL, unconfirmed = 0 WHERE id = ?", [person.id])?;
            self.execute("DELETE FROM passes WHERE user_id = ?", [person.id])?;
            let did = if person.has_password { "Reset the access of" } else { "Invited" };
            self.record(by, None, format!("{did} {}", person.name))?;
            Ok(format!("/invitation/{}", self.issue(person.id, Pass::Invitation, "")?))
        })
    }

    fn issue(&self, user: UserId, pass: Pass, name: &str) -> Result<String> {
        let token = store::random_id();
        self.execute("DELETE FROM passes WHERE user_id = ? AND expires_at < ?", params![user, now()])?;
        self.execute(
            "INSERT INTO passes (token, user_id, kind, expires_at, name) VALUES (?, ?, ?, ?, ?)",
            params![Digest::of(token.as_bytes()), user, pass.name(), now() + pass.lifetime_seconds(), name],
        )?;
        Ok(token)
    }

    pub(crate) fn holder(&self, token: &str, pass: Pass) -> Result<Option<User>> {
        let sql = "SELECT user_id FROM passes WHERE token = ? AND kind = ? AND expires_at > ?";
        let id = self.row(sql, params![Digest::of(token.as_bytes()), pass.name(), now()], |row| row.get(0))?;
        id.map(|id| self.user(id)).transpose()
    }

    pub(crate) fn end_pass(&self, token: &str, pass: Pass) -> Result<()> {
        let sql = "DELETE FROM passes WHERE token = ? AND kind = ?";
        self.execute(sql, params![Digest::of(token.as_bytes()), pass.name()])?;
        Ok(())
    }

    pub(crate) fn invited(&self, token: &str) -> Result<User> {
        self.holder(token, Pass::Invitation)?
            .ok_or_else(|| bad("this invitation has been used or has expired; ask for a new one"))
    }

    /// Sets the password and returns a session.
    pub(crate) fn accept_invitation(&self, token: &str, password: &str) -> Result<String> {
        self.invited(token)?;
        if password.chars().count() < LEAST_PASSWORD {
            return Err(bad(format!("choose a password of at least {LEAST_PASSWORD} characters")));
        }
        let hash = hash(password)?;
        self.transaction(|| {
            // Hashing is slow, and the invitation may have been used or ended meanwhile.
            let user = self.invited(token)?;
            self.end_pass(token, Pass::Invitation)?;
            self.execute("UPDATE users SET password = ? WHERE id = ?", params![hash, user.id])?;
            self.record(&user, None, "Chose a password")?;
            self.issue(user.id, Pass::Session, "")
        })
    }

    /// Returns a session, if the password is right.
    pub(crate) fn sign_in(&self, name: &str, password: &str) -> Result<Option<String>> {
        let sql = "SELECT id, password FROM users WHERE name = ? AND password IS NOT NULL";
        let look_up = || self.row(sql, [name.trim()], |row| <(UserId, String)>::try_from(row));
        let Some((user, stored)) = look_up()? else {
            // An unknown name takes as long as a wrong password.
            hash(password)?;
            return Ok(None);
        };
        if !matches_hash(password, &stored) {
            return Ok(None);
        }
        self.transaction(|| {
            let was_reset_meanwhile = look_up()? != Some((user, stored));
            if was_reset_meanwhile { Ok(None) } else { self.issue(user, Pass::Session, "").map(Some) }
        })
    }

    /// Oldest first.
    pub(crate) fn keys(&self, owner: UserId) -> Result<Vec<Key>> {
        let sql = "SELECT id, name, expires_at FROM passes WHERE user_id = ? AND kind = 'key' ORDER BY id";
        self.rows(sql, [owner], |row| {
            let made_at = timestamp(row.get::<_, i64>(2)? - Pass::Key.lifetime_seconds());
            Ok(Key { id: row.get(0)?, name: row.get(1)?, made_at })
        })
    }

    pub(crate) fn key(&self, owner: UserId, id: KeyId) -> Result<Key> {
        self.keys(owner)?.into_iter().find(|key| key.id == id).ok_or_else(|| bad("that key has been withdrawn"))
    }

    /// Returns its token.
    pub(crate) fn make_key(&self, user: &User, name: &str) -> Result<String> {
        let name = checked_name("key's name", name)?;
        self.transaction(|| {
            let keys = self.keys(user.id)?;
            if keys.iter().any(|key| key.name == name) {
                return Err(bad(format!("you already have a key named {name}")));
            } else if keys.len() >= MAX_KEYS {
                return Err(bad(format!("you have {MAX_KEYS} keys, which is the most; withdraw one first")));
            }
            self.record(user, None, format!("Made the API key {name}"))?;
            self.issue(user.id, Pass::Key, name)
        })
    }

    pub(crate) fn withdraw_key(&self, by: &User, owner: &str, key: &Key) -> Result<()> {
        self.transaction(|| {
            self.execute("DELETE FROM passes WHERE id = ?", [key.id])?;
            self.record(by, None, format!("Withdrew the API key {} of {owner}", key.name))
        })
    }
}
