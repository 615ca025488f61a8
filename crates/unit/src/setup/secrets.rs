//! What the text in a secret's place means. Only a new valid value ever replaces a secret.

use crate::config::{Error, require, text::editors_mark};

/// No token or PIN is shorter, so anything less is a slip of the hand.
const SHORTEST: usize = 4;
const LONGEST_PIN: usize = 8;
/// This many stars at one end of a password are what is left of the old ones.
const LEFTOVER_STARS: &str = "****";

pub(super) struct Typed<'a> {
    pub section: &'a str,
    pub key: &'a str,
    pub value: &'a str,
    /// An editor changed the quotes around it, and so may have changed what is between them.
    pub in_curly_quotes: bool,
}

impl Typed<'_> {
    pub fn is_stars(&self) -> bool {
        !self.value.is_empty() && self.value.bytes().all(|byte| byte == b'*')
    }

    /// For a value that is not all stars. `earlier` is what it would replace.
    pub fn check_new(&self, earlier: Option<&str>) -> Result<(), Error> {
        let Self { section, key, value, .. } = *self;
        if earlier == Some(value) || (earlier.is_none() && value.is_empty()) {
            return Ok(());
        }
        require!(!value.is_empty(), "{section}.{key} is empty; type it, put stars back, or delete its line");
        require!(
            !self.has_leftover_stars(earlier.is_some()),
            "{section}.{key} has other characters among its stars; leave only stars, or replace them all"
        );
        if let Some(mark) = value.chars().find_map(editors_mark).filter(|_| self.in_curly_quotes) {
            return Err(Error::Invalid(format!(
                "{section}.{key} holds {mark}, which the editor may have made; type it again with smart quotes off"
            )));
        }
        match key {
            "pin" => {
                require!(is_pin(value), "modem.pin must have 4 to 8 digits");
            }
            "token" => {
                require!(earlier.is_none() || value.len() >= SHORTEST, "hub.token is too short to be one");
            }
            _ => {}
        }
        Ok(())
    }

    /// Only a password can have stars of its own.
    fn has_leftover_stars(&self, was_starred: bool) -> bool {
        let stars = self.value.matches('*').count();
        if self.key != "password" {
            return stars > 0;
        }
        let is_mostly_stars = 2 * stars > self.value.chars().count();
        was_starred
            && (is_mostly_stars || self.value.starts_with(LEFTOVER_STARS) || self.value.ends_with(LEFTOVER_STARS))
    }
}

pub fn is_pin(text: &str) -> bool {
    (SHORTEST..=LONGEST_PIN).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}
