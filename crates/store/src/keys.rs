//! Small JSON values, each under a key that knows its type.

use crate::journal::Subject;
use crate::{Result, Store};
use serde::{Serialize, de::DeserializeOwned};
use std::marker::PhantomData;

/// Names a value of the `state` table. Cards keep these, so a name's type may only gain fields that have defaults.
pub struct Key<T> {
    name: &'static str,
    is_uploaded: bool,
    value: PhantomData<fn() -> T>,
}

impl<T> Key<T> {
    /// For a value that belongs to this file alone.
    pub const fn new(name: &'static str) -> Self {
        Self { name, is_uploaded: false, value: PhantomData }
    }

    pub(crate) const fn uploaded(name: &'static str) -> Self {
        Self { name, is_uploaded: true, value: PhantomData }
    }

    pub const fn name(&self) -> &'static str {
        self.name
    }
}

impl Store {
    pub fn get<T: DeserializeOwned>(&self, key: Key<T>) -> Result<Option<T>> {
        let Some(json) = self.get_json(key.name)? else { return Ok(None) };
        Ok(Some(serde_json::from_str(&json)?))
    }

    pub(crate) fn get_json(&self, name: &str) -> Result<Option<String>> {
        self.value("SELECT value FROM state WHERE key = ?", [name])
    }

    /// Writes nothing if the value is as it was.
    pub fn set<T: Serialize>(&self, key: Key<T>, value: &T) -> Result<()> {
        self.set_json(key, &serde_json::to_string(value)?)
    }

    pub(crate) fn set_json<T>(&self, key: Key<T>, json: &str) -> Result<()> {
        if self.get_json(key.name)?.as_deref() == Some(json) {
            return Ok(());
        }
        self.atomically(|| {
            self.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", [key.name, json])?;
            if key.is_uploaded {
                self.log(Subject::State(key.name.into()))?;
            }
            Ok(())
        })
    }

    pub fn remove<T>(&self, key: Key<T>) -> Result<()> {
        self.execute("DELETE FROM state WHERE key = ?", [key.name])?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::{Health, Key, Store};
    use protocol::Revision;

    #[test]
    fn only_a_change_to_an_uploaded_value_is_journalled() {
        let store = Store::in_memory();
        store.set(Key::new("own"), &1).unwrap();
        assert_eq!(store.get(Key::new("own")).unwrap(), Some(1));
        assert_eq!(store.latest_revision().unwrap(), Revision::START);

        store.set(crate::HEALTH, &Health::default()).unwrap();
        store.set(crate::HEALTH, &Health::default()).unwrap();
        assert_eq!(store.latest_revision().unwrap(), Revision(1));
    }
}
