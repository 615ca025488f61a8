//! People's entries. None is ever deleted: a mistake is withdrawn by another entry.

use crate::error::require;
use crate::{Error, Result, Store};
use growth::{Note, NoteId};
use measure::Day;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// Above what the hub allows in a person's name.
const MAX_NAME_BYTES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredNote {
    pub id: NoteId,
    /// Unix seconds.
    pub noted_at: i64,
    /// Who entered it on the hub.
    pub by: Option<String>,
    pub note: Note,
}

impl StoredNote {
    pub fn new(note: Note) -> Self {
        Self { id: crate::random_id().into(), noted_at: jiff::Timestamp::now().as_second(), by: None, note }
    }

    pub fn by(self, name: &str) -> Self {
        Self { by: Some(name.to_owned()), ..self }
    }
}

/// A note that is no withdrawal, and what became of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub stored: StoredNote,
    /// Those that stand against it. Two people may each have withdrawn it.
    pub withdrawals: Vec<StoredNote>,
}

impl Entry {
    /// The note that withdraws it.
    pub fn withdrawal(&self) -> Result<Note> {
        require!(self.withdrawals.is_empty(), "that entry is already withdrawn");
        Ok(Note::Withdrawn { id: self.stored.id.clone() })
    }

    /// The notes that bring it back.
    pub fn undoing(&self) -> Result<Vec<Note>> {
        require!(!self.withdrawals.is_empty(), "that entry is not withdrawn");
        Ok(self.withdrawals.iter().map(|withdrawal| Note::Withdrawn { id: withdrawal.id.clone() }).collect())
    }
}

impl From<growth::BadNote> for Error {
    fn from(problem: growth::BadNote) -> Self {
        Self::Refused(problem.to_string())
    }
}

impl Store {
    /// Adding the same note again changes nothing. A move takes effect at the next `catch_up`.
    pub fn add_note(&self, stored: &StoredNote) -> Result<()> {
        stored.note.check()?;
        require!(stored.id.is_well_formed(), "a note's id is malformed");
        require!(stored.by.as_ref().is_none_or(|name| name.len() <= MAX_NAME_BYTES), "a person's name is too long");
        self.atomically(|| {
            let sql = "INSERT OR IGNORE INTO notes (id, noted_at, note, entered_by) VALUES (?, ?, ?, ?)";
            let json = serde_json::to_string(&stored.note)?;
            if self.execute(sql, params![stored.id.as_str(), stored.noted_at, json, stored.by])? == 0 {
                return Ok(());
            }
            if let Note::Moved { date } = self.subject_of(&stored.note)? {
                let day_before = Day::of(date) - 1;
                self.mark_stale(i64::from(day_before.number()) * measure::SECONDS_A_DAY)?;
            }
            self.log(crate::Subject::Note(stored.id.clone()))
        })
    }

    /// The note itself, or the one that it withdraws or brings back.
    fn subject_of(&self, note: &Note) -> Result<Note> {
        let target_of = |note: Note| -> Result<Note> {
            let Note::Withdrawn { id } = &note else { return Ok(note) };
            Ok(self.note(id)?.map_or(note, |stored| stored.note))
        };
        let withdrawn = target_of(note.clone())?;
        target_of(withdrawn)
    }

    pub(crate) fn note(&self, id: &NoteId) -> Result<Option<StoredNote>> {
        Ok(self.notes_where("id = ?", [id.as_str()])?.pop())
    }

    /// The notes that stand, oldest first.
    pub fn notes(&self) -> Result<Vec<StoredNote>> {
        let standing = self.entries()?.into_iter().filter(|entry| entry.withdrawals.is_empty());
        Ok(standing.map(|entry| entry.stored).collect())
    }

    /// Everything that was entered, withdrawn or not, oldest first.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let notes = self.notes_where("1 ORDER BY noted_at, rowid", [])?;
        let by_id: HashMap<&NoteId, &StoredNote> = notes.iter().map(|stored| (&stored.id, stored)).collect();
        let mut against: HashMap<NoteId, Vec<StoredNote>> = HashMap::new();
        for (id, target) in growth::withdrawals(notes.iter().map(|stored| (&stored.id, &stored.note))) {
            against.entry(target.clone()).or_default().push(by_id[id].clone());
        }
        let entered = notes.into_iter().filter(|stored| !matches!(stored.note, Note::Withdrawn { .. }));
        Ok(entered
            .map(|stored| Entry { withdrawals: against.remove(&stored.id).unwrap_or_default(), stored })
            .collect())
    }

    fn notes_where(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<StoredNote>> {
        let sql = format!("SELECT id, noted_at, entered_by, note FROM notes WHERE {condition}");
        let rows = self.rows(&sql, parameters, |row| <(String, i64, Option<String>, String)>::try_from(row))?;
        rows.into_iter()
            .map(|(id, noted_at, by, json)| {
                Ok(StoredNote { id: id.into(), noted_at, by, note: serde_json::from_str(&json)? })
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_keeps_its_author_through_withdrawal_and_undoing() {
        let store = Store::open(":memory:".as_ref()).unwrap();
        let pick = StoredNote::new(Note::Pick { date: jiff::civil::date(2026, 9, 1) }).by("grower");
        let withdrawal = StoredNote::new(Note::Withdrawn { id: pick.id.clone() }).by("consultant");
        store.add_note(&pick).unwrap();
        store.add_note(&withdrawal).unwrap();
        assert_eq!(store.notes().unwrap(), []);
        assert_eq!(store.entries().unwrap(), [Entry { stored: pick.clone(), withdrawals: vec![withdrawal.clone()] }]);

        store.add_note(&StoredNote::new(Note::Withdrawn { id: withdrawal.id })).unwrap();
        assert_eq!(store.notes().unwrap(), [pick]);
    }
}
