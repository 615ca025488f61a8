//! What a photo's path in its folder says.

/// Words that viewers, editors and people add to a copy's name or folder.
const COPY_WORDS: [&str; 19] = [
    "bearbeitet",
    "cache",
    "copia",
    "copie",
    "copy",
    "crop",
    "edit",
    "export",
    "kopie",
    "medium",
    "modif",
    "preview",
    "reduced",
    "resize",
    "retouch",
    "scaled",
    "small",
    "thumb",
    "web",
];
/// A shorter name turns up in others by chance.
const LEAST_STEM: usize = 4;

pub(super) fn folder_and_file(name: &str) -> (&str, &str) {
    name.rsplit_once('/').unwrap_or(("", name))
}

pub(super) fn file_name(name: &str) -> &str {
    folder_and_file(name).1
}

pub(super) fn suggests_copy(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_copy_word = |word: &str| COPY_WORDS.iter().any(|copy| word.starts_with(copy)) && !word.starts_with("webcam");
    name.split(|letter: char| !letter.is_alphabetic()).any(is_copy_word)
}

/// Whether `name` holds the other's file name, as in `small/IMG_1_edit.jpg` for `IMG_1.JPG`, but not `IMG_12.JPG`.
pub(super) fn is_named_after(name: &str, other: &str) -> bool {
    let file = file_name(other).to_lowercase();
    let stem = file.rsplit_once('.').map_or(file.as_str(), |(stem, _)| stem);
    let name = name.to_lowercase();
    let ends_there = |(at, _): (usize, &str)| !name[at + stem.len()..].starts_with(|next: char| next.is_ascii_digit());
    stem.len() >= LEAST_STEM && name.match_indices(stem).any(ends_there)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_told_by_whole_words_and_numbers() {
        assert!(suggests_copy("Thumbnails/1.jpg") && suggests_copy("IMG_1-Edited.jpg"));
        assert!(!suggests_copy("credit/webcam_1.jpg"));
        assert!(
            is_named_after("small/img_1_a.jpg", "100CANON/IMG_1.JPG") && !is_named_after("IMG_12.JPG", "IMG_1.JPG")
        );
    }
}
