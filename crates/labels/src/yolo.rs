//! YOLO: one text file a photo, a line an object, in shares of the photo's size.

use crate::Object;
use anyhow::{Result, bail};
use measure::{Outline, Rect};
use std::path::Path;

/// Text files that YOLO tools keep among the labels.
pub(crate) fn is_side_file(file: &Path) -> bool {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    ["classes", "train", "val", "test", "license"].contains(&stem.as_str()) || stem.starts_with("readme")
}

pub(crate) fn parse(text: &str, (width, height): (u32, u32), file: &Path) -> Result<Vec<Object>> {
    let names = file
        .ancestors()
        .skip(1)
        .take(3)
        .find_map(|folder| std::fs::read_to_string(folder.join("classes.txt")).ok())
        .unwrap_or_default();
    let class = |index: f32| match names.trim_start_matches('\u{feff}').lines().nth(index as usize) {
        Some(name) => name.to_owned(),
        None if index == 0.0 => Object::UNNAMED.to_owned(),
        None => format!("class {index}"),
    };
    let (width, height) = (width as f32, height as f32);
    let mut objects = Vec::new();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let values: Vec<f32> = line.split_whitespace().map(str::parse).collect::<Result<_, _>>().unwrap_or_default();
        let in_shares = values.iter().skip(1).all(|value| (-0.5..=1.5).contains(value));
        objects.push(match values[..] {
            [index, x, y, w, h] | [index, x, y, w, h, _] if in_shares => {
                Object::boxed(&class(index), Rect::centered([x * width, y * height], w * width, h * height))
            }
            [index, ref flat @ ..] if in_shares && flat.len() >= 6 && flat.len() % 2 == 0 => Object::outlined(
                &class(index),
                Outline(flat.as_chunks::<2>().0.iter().map(|p| [p[0] * width, p[1] * height]).collect()),
            ),
            _ => bail!("line {number} is not a class and a box or polygon in shares from 0 to 1: {line:.60}"),
        });
    }
    Ok(objects)
}
