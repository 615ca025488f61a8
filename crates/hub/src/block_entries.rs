//! A block's plan and work. They are kept with the block, and given to each unit that stands in it, whenever it comes.

use crate::error::{Result, bad};
use crate::hub::Hub;
use crate::ids::BlockId;
use crate::units::Unit;
use growth::{Note, NoteId};
use measure::Day;
use rusqlite::params;
use std::collections::HashSet;
use store::StoredNote;

/// One entry, or one of the copies that an earlier hub made of it.
struct Kept {
    original: NoteId,
    stored: StoredNote,
}

impl Hub {
    /// Adds a plan or work to a block and all its units, or withdraws one from them.
    pub fn note_for_block(&self, block: BlockId, stored: &StoredNote) -> Result<()> {
        stored.note.check().map_err(bad)?;
        self.transaction(|| {
            self.keep(block, &stored.id, stored)?;
            let Note::Withdrawn { id } = &stored.note else { return Ok(()) };
            for copy in self.other_copies(block, id)? {
                let withdrawal =
                    StoredNote { id: store::random_id().into(), note: Note::Withdrawn { id: copy }, ..stored.clone() };
                self.keep(block, &stored.id, &withdrawal)?;
            }
            Ok(())
        })?;
        self.units_in(block)?.iter().try_for_each(|unit| self.give_block_entries(unit))
    }

    pub(crate) fn is_block_entry(&self, block: BlockId, id: &NoteId) -> Result<bool> {
        self.value(
            "SELECT EXISTS (SELECT 1 FROM block_entries WHERE block_id = ? AND id = ?)",
            params![block, id.as_str()],
        )
    }

    /// Gives a unit those of its block's entries that it lacks.
    pub(crate) fn give_block_entries(&self, unit: &Unit) -> Result<()> {
        let kept = self.kept(unit.block_id)?;
        if kept.is_empty() {
            return Ok(());
        }
        let mut held: HashSet<NoteId> = self.replica(unit)?.note_origins()?.into_iter().map(|it| it.id).collect();
        let is_held = |one: &&Kept| held.contains(&one.stored.id);
        let mut originals: HashSet<&NoteId> = kept.iter().filter(is_held).map(|one| &one.original).collect();
        let mut has_news = false;
        for one in &kept {
            if concerns(unit, &one.stored.note, &held) && originals.insert(&one.original) {
                held.insert(one.stored.id.clone());
                self.store_note(unit, one.stored.clone())?;
                has_news = true;
            }
        }
        if has_news { self.summarise(unit) } else { Ok(()) }
    }

    fn keep(&self, block: BlockId, original: &NoteId, stored: &StoredNote) -> Result<()> {
        let values = params![stored.id.as_str(), block, original.as_str(), serde_json::to_string(stored)?];
        self.execute("INSERT OR IGNORE INTO block_entries VALUES (?, ?, ?, ?)", values)?;
        Ok(())
    }

    /// Oldest first.
    fn kept(&self, block: BlockId) -> Result<Vec<Kept>> {
        let sql = "SELECT original, entry FROM block_entries WHERE block_id = ? ORDER BY rowid";
        let mut kept = Vec::new();
        for (original, json) in self.rows(sql, [block], |row| <(String, String)>::try_from(row))? {
            kept.push(Kept { original: original.into(), stored: serde_json::from_str(&json)? });
        }
        Ok(kept)
    }

    fn other_copies(&self, block: BlockId, id: &NoteId) -> Result<Vec<NoteId>> {
        let sql = "SELECT id FROM block_entries WHERE block_id = ?1 AND id != ?2
                   AND original = (SELECT original FROM block_entries WHERE id = ?2)";
        self.rows(sql, params![block, id.as_str()], |row| row.get::<_, String>(0).map(NoteId::from))
    }
}

/// Work from before a unit came or after it left would count against another tree's season on its card.
fn concerns(unit: &Unit, note: &Note, held: &HashSet<NoteId>) -> bool {
    match (note, note.work()) {
        (Note::Withdrawn { id }, _) => held.contains(id),
        (_, Some((_, date))) => unit.days().contains(&Day::of(date)),
        (_, None) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hub::MIGRATIONS;
    use jiff::civil::date;

    const THINNED: Note = Note::Thinning { date: date(2026, 6, 20) };

    fn enrolled(hub: &Hub, block: &str, name: &str) -> Unit {
        hub.unit(hub.add_unit("Hill", block, name).unwrap().0).unwrap()
    }

    fn standing(hub: &Hub, unit: &Unit) -> Vec<Note> {
        hub.replica(unit).unwrap().notes().unwrap().into_iter().map(|stored| stored.note).collect()
    }

    /// Returns the withdrawal's id.
    fn withdraw(hub: &Hub, block: BlockId, id: &NoteId) -> NoteId {
        let withdrawal = StoredNote::new(Note::Withdrawn { id: id.clone() });
        hub.note_for_block(block, &withdrawal).unwrap();
        withdrawal.id
    }

    #[test]
    fn work_reaches_a_unit_that_is_added_later_and_no_other_block() {
        let (hub, _folder) = Hub::for_test();
        let first = enrolled(&hub, "North", "first");
        let [done, mistaken] = [THINNED, Note::Pick { date: date(2026, 7, 1) }].map(StoredNote::new);
        hub.note_for_block(first.block_id, &done).unwrap();
        hub.note_for_block(first.block_id, &mistaken).unwrap();
        withdraw(&hub, first.block_id, &mistaken.id);

        let later = enrolled(&hub, "North", "later");
        assert_eq!(standing(&hub, &first), [THINNED]);
        assert_eq!(standing(&hub, &later), [THINNED]);
        assert_eq!(standing(&hub, &enrolled(&hub, "South", "elsewhere")), []);
        hub.give_block_entries(&later).unwrap();
        assert_eq!(hub.orders(&later).unwrap().len(), 3);
    }

    #[test]
    fn copies_from_the_first_release_become_one_entry_of_the_block() {
        let folder = tempfile::tempdir().unwrap();
        let old = store::connect(&folder.path().join("hub.db"), &MIGRATIONS[..1]).unwrap();
        old.execute_batch(
            "INSERT INTO farms (name) VALUES ('Hill');
             INSERT INTO units (farm_id, block, name, token) VALUES (1, 'N', 'a', 'a'), (1, 'N', 'b', 'b'), (1, 'N', 'late', 'c')",
        )
        .unwrap();
        let copies = [THINNED, THINNED].map(StoredNote::new);
        for (copy, unit) in copies.iter().zip(1..) {
            let request = serde_json::json!({"note": {"id": copy.id, "noted_at": 0, "note": copy.note}}).to_string();
            old.execute(
                "INSERT INTO orders (id, unit_id, request) VALUES (?, ?, ?)",
                params![copy.id.as_str(), unit, request],
            )
            .unwrap();
        }

        let hub = Hub::open(folder.path()).unwrap();
        let units = hub.units().unwrap();
        for (copy, unit) in copies.iter().zip(&units) {
            hub.whole_replica(unit.id).unwrap().add_note(copy).unwrap();
        }
        hub.refresh_summaries().unwrap();
        let counts = || units.iter().map(|unit| standing(&hub, unit).len()).collect::<Vec<_>>();
        assert_eq!(counts(), [1, 1, 1]);
        let withdrawal = withdraw(&hub, units[0].block_id, &copies[1].id);
        assert_eq!(counts(), [0, 0, 0]);
        withdraw(&hub, units[0].block_id, &withdrawal);
        assert_eq!(counts(), [1, 1, 1]);
    }
}
