//! Finding a photo by what somebody calls it, and by the files that hold it.

use crate::{Photo, Result, Store, Time};
use measure::Digest;
use rusqlite::params;

/// How a replayed photo looks, and what its file said.
#[derive(Clone, Debug, PartialEq)]
pub struct Appearance {
    pub look: Vec<u8>,
    pub is_timed_by_camera: bool,
    pub is_edited: bool,
}

/// A stored photo without its outlines.
pub struct Listed {
    pub digest: Digest,
    pub name: String,
    pub time: Time,
    pub size: [u32; 2],
    pub appearance: Option<Appearance>,
}

fn parts_from_end(path: &str) -> Vec<String> {
    path.rsplit(['/', '\\']).filter(|part| !["", "."].contains(part)).map(str::to_lowercase).collect()
}

/// How well a path names a stored photo; None unless one ends with the other.
fn closeness(path: &str, name: &str) -> Option<(usize, bool, bool)> {
    let asked = parts_from_end(path);
    let stored = parts_from_end(name);
    let shared = asked.len().min(stored.len());
    (shared > 0 && asked[..shared] == stored[..shared]).then_some((shared, asked == stored, path == name))
}

impl Store {
    /// The photos that a path names best: with more folders than are stored or with fewer, either slash and
    /// any letter case. More than one means that it is ambiguous.
    pub fn photos_named(&self, path: &str) -> Result<Vec<Photo>> {
        let load = |condition: &str, value: &str| -> Result<Vec<Photo>> {
            self.photos_where(&format!("{condition} AND flaw IS NOT 'copy' ORDER BY taken_at"), [value])?.collect()
        };
        let mut photos = load("name = ? COLLATE NOCASE", path)?;
        if photos.is_empty() {
            let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
            photos = load("substr(name, -length(?1)) = ?1 COLLATE NOCASE", file)?;
        }
        let best = photos.iter().filter_map(|photo| closeness(path, &photo.name)).max();
        photos.retain(|photo| best.is_some() && closeness(path, &photo.name) == best);
        Ok(photos)
    }

    /// Whether another photo than this has exactly this name.
    pub fn is_name_taken(&self, name: &str, except: Digest) -> Result<bool> {
        let sql =
            "SELECT 1 FROM photos WHERE name = ?1 COLLATE NOCASE AND name = ?1 AND digest != ?2 AND flaw IS NOT 'copy'";
        Ok(self.value::<bool>(sql, params![name, except])?.is_some())
    }

    pub fn rename_photo(&self, photo: Digest, name: &str) -> Result<()> {
        self.execute("UPDATE photos SET name = ? WHERE digest = ?", params![name, photo])?;
        Ok(())
    }

    /// The digest of the stored photo that a file holds, if that is known.
    pub fn photo_in_file(&self, file: Digest) -> Result<Option<Digest>> {
        let sql =
            "SELECT digest FROM photos WHERE digest = ?1 OR id = (SELECT photo_id FROM aliases WHERE digest = ?1)";
        self.value(sql, [file])
    }

    pub fn add_alias(&self, file: Digest, photo: Digest) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO aliases SELECT ?, id FROM photos WHERE digest = ?", [file, photo])?;
        Ok(())
    }

    pub fn set_appearance(&self, photo: Digest, appearance: &Appearance) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO looks SELECT id, ?, ?, ? FROM photos WHERE digest = ?";
        self.execute(sql, params![appearance.look, appearance.is_timed_by_camera, appearance.is_edited, photo])?;
        Ok(())
    }

    /// Every photo but the copies.
    pub fn list_photos(&self) -> Result<Vec<Listed>> {
        let sql = "SELECT digest, name, taken_at, utc_offset, dated, width, height, look, timed_by_camera, edited
                   FROM photos LEFT JOIN looks ON id = photo_id WHERE flaw IS NOT 'copy' ORDER BY taken_at";
        self.rows(sql, [], |row| {
            let appearance = match row.get(7)? {
                Some(look) => Some(Appearance { look, is_timed_by_camera: row.get(8)?, is_edited: row.get(9)? }),
                None => None,
            };
            Ok(Listed {
                digest: row.get(0)?,
                name: row.get(1)?,
                time: Time { unix: row.get(2)?, utc_offset: row.get(3)?, dated: row.get(4)? },
                size: [row.get(5)?, row.get(6)?],
                appearance,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_names_the_photo_with_which_it_shares_most() {
        let best = |path: &str| {
            let names = ["100CANON/IMG_1.JPG", "101CANON/IMG_1.JPG", "IMG_2.JPG", "old/IMG_2.JPG", "a/XIMG_3.JPG"];
            let most = names.iter().filter_map(|name| closeness(path, name)).max();
            names.into_iter().filter(|name| most.is_some() && closeness(path, name) == most).collect::<Vec<_>>()
        };
        assert_eq!(best(r"C:\Photos\101canon\img_1.jpg"), ["101CANON/IMG_1.JPG"]);
        assert_eq!(best("IMG_1.JPG").len(), 2);
        assert_eq!(best("./IMG_2.JPG"), ["IMG_2.JPG"]);
        assert_eq!(best("photos/old/IMG_2.JPG"), ["old/IMG_2.JPG"]);
        assert!(best("102CANON/IMG_1.JPG").is_empty() && best("IMG_3.JPG").is_empty() && best("").is_empty());
    }
}
