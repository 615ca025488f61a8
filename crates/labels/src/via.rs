//! The VGG Image Annotator's exports and project files. Version 1 keys regions by number, version 2 lists them.

use crate::Object;
use anyhow::{Context, Result};
use measure::{Outline, Rect, Similarity};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(tag = "name", rename_all = "lowercase")]
enum Shape {
    #[serde(alias = "polyline")]
    Polygon {
        all_points_x: Vec<f32>,
        all_points_y: Vec<f32>,
    },
    Rect {
        x: f32,
        y: f32,
        width: f32,
        height: f32,
    },
    Circle {
        cx: f32,
        cy: f32,
        r: f32,
    },
    Ellipse {
        cx: f32,
        cy: f32,
        rx: f32,
        ry: f32,
        theta: Option<f32>,
    },
    Point {},
}

pub(crate) fn parse(text: &str) -> Result<Vec<(String, Vec<Object>)>> {
    let file: Value = serde_json::from_str(text)?;
    let entries = members(file.get("_via_img_metadata").unwrap_or(&file));
    entries.into_iter().map(photo).collect()
}

fn photo(entry: &Value) -> Result<(String, Vec<Object>)> {
    let name =
        entry["filename"].as_str().context("it is neither COCO (no \"annotations\") nor VIA (no \"filename\")")?;
    let mut objects = Vec::new();
    for region in members(&entry["regions"]) {
        let attributes = &region["region_attributes"];
        let named = ["class", "label", "name", "type"].iter().find_map(|key| attributes[key].as_str());
        let class = named.filter(|name| !name.is_empty()).unwrap_or(Object::UNNAMED);
        let shape = Shape::deserialize(&region["shape_attributes"]).with_context(|| format!("a region of {name}"))?;
        objects.push(match shape {
            Shape::Polygon { all_points_x: xs, all_points_y: ys } => {
                Object::outlined(class, Outline(xs.into_iter().zip(ys).map(Into::into).collect()))
            }
            Shape::Rect { x, y, width, height } => Object::boxed(class, Rect(x, y, x + width, y + height)),
            Shape::Circle { cx, cy, r } => Object::outlined(class, Outline::ellipse([cx, cy], r, r)),
            Shape::Ellipse { cx, cy, rx, ry, theta } => {
                let placed = Similarity::new(1.0, theta.unwrap_or(0.0), [cx, cy]);
                Object::outlined(class, Outline::ellipse([0.0, 0.0], rx, ry).map(|point| placed.apply(point)))
            }
            Shape::Point {} => continue,
        });
    }
    Ok((name.to_owned(), objects))
}

fn members(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(list) => list.iter().collect(),
        Value::Object(map) => map.values().collect(),
        _ => Vec::new(),
    }
}
