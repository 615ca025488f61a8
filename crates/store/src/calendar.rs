//! Reads what the calendar is made from.

use crate::{Result, Store};
use growth::Note;
use growth::calendar::{Calendar, Span};

impl Store {
    pub fn calendar(&self) -> Result<Calendar> {
        let sql = "SELECT season, min(day), max(day) FROM photos WHERE season IS NOT NULL AND flaw IS NULL
                   GROUP BY season ORDER BY season";
        let seasons = self.rows(sql, [], |row| Ok(Span { id: row.get(0)?, first: row.get(1)?, last: row.get(2)? }))?;
        let sql = "SELECT DISTINCT day FROM photos WHERE flaw = 'fruitless' ORDER BY day";
        let bare_days = self.rows(sql, [], |row| row.get(0))?;
        let notes: Vec<Note> = self.notes()?.into_iter().map(|stored| stored.note).collect();
        Ok(Calendar::new(seasons, bare_days, self.profile()?.block, &notes))
    }
}
