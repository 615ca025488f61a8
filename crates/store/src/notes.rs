use crate::Result;
use crate::Store;
use crate::error::require;
use growth::{Block, DIAMETER_MM, Note};
use measure::Day;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredNote {
    pub id: String,
    pub noted_at: i64,
    pub note: Note,
}

impl StoredNote {
    pub fn new(note: Note) -> Self {
        Self { id: crate::random_id(), noted_at: jiff::Timestamp::now().as_second(), note }
    }
}

fn check(note: &Note) -> Result<()> {
    let date = match note {
        Note::Caliper { date, diameter_mm, .. } => {
            require!(
                DIAMETER_MM.contains(diameter_mm),
                "a diameter of {diameter_mm} mm is outside {} to {} mm",
                DIAMETER_MM.start(),
                DIAMETER_MM.end()
            );
            date
        }
        Note::Scale { mm_per_px, .. } => {
            require!((1e-3..100.0).contains(mm_per_px), "a scale of {mm_per_px} mm a pixel cannot be right");
            return Ok(());
        }
        Note::Plan { date, target_mm, bloom, harvest } => {
            Block { target_mm: *target_mm, bloom: *bloom, harvest: *harvest, ..Block::default() }
                .check()
                .map_err(crate::Error::Refused)?;
            date
        }
        Note::Thinning { date } | Note::Pick { date } | Note::Moved { date } => date,
        Note::Withdrawn { .. } => return Ok(()),
    };
    require!((1990..2200).contains(&date.year()), "the date {date} cannot be right");
    Ok(())
}

impl Store {
    /// Adding the same note again changes nothing. A move takes effect at the next `catch_up`.
    pub fn add_note(&self, stored: &StoredNote) -> Result<()> {
        check(&stored.note)?;
        require!(crate::is_id(&stored.id), "a note's id is malformed");
        self.atomically(|| {
            let concerned = match &stored.note {
                Note::Withdrawn { id } => self.note(id)?.map(|withdrawn| withdrawn.note),
                note => Some(note.clone()),
            };
            if self.execute(
                "INSERT OR IGNORE INTO notes VALUES (?, ?, ?)",
                params![stored.id, stored.noted_at, serde_json::to_string(&stored.note)?],
            )? == 0
            {
                return Ok(());
            }
            if let Some(Note::Moved { date }) = concerned {
                self.mark_stale(i64::from((Day::of(date) - 1).number()) * measure::SECONDS_A_DAY)?;
            }
            self.log("note", &stored.id)
        })
    }

    pub(crate) fn note(&self, id: &str) -> Result<Option<StoredNote>> {
        Ok(self.notes_where("id = ?", [id])?.pop())
    }

    /// The notes that stand, oldest first.
    pub fn notes(&self) -> Result<Vec<StoredNote>> {
        let mut notes = self.notes_where("1 ORDER BY noted_at, rowid", [])?;
        let withdrawal = |stored: &StoredNote| {
            if let Note::Withdrawn { id } = &stored.note { Some([id.clone(), stored.id.clone()]) } else { None }
        };
        let gone: HashSet<String> = notes.iter().filter_map(withdrawal).flatten().collect();
        notes.retain(|stored| !gone.contains(&stored.id));
        Ok(notes)
    }

    fn notes_where(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<StoredNote>> {
        let rows =
            self.rows(&format!("SELECT id, noted_at, note FROM notes WHERE {condition}"), parameters, |row| {
                <(String, i64, String)>::try_from(row)
            })?;
        rows.into_iter()
            .map(|(id, noted_at, json)| Ok(StoredNote { id, noted_at, note: serde_json::from_str(&json)? }))
            .collect()
    }
}
