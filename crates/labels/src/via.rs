//! The VGG Image Annotator's exports and project files. Version 1 keys regions by number, version 2 lists them.

use crate::class::Kind;
use crate::error::Problem;
use crate::object::{Drawn, Object};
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

pub(crate) fn parse(file: &Value) -> Result<Vec<Drawn>, Problem> {
    let entries = members(file.get("_via_img_metadata").unwrap_or(file));
    if !entries.iter().any(|entry| entry.get("regions").is_some()) {
        return Err(Problem::UnknownFormat);
    }
    entries.into_iter().map(photo).collect()
}

fn photo(entry: &Value) -> Result<Drawn, Problem> {
    let name = entry["filename"].as_str().ok_or_else(|| Problem::malformed("an entry has no \"filename\""))?;
    let mut drawn = Drawn::new(name, None, None);
    for region in members(&entry["regions"]) {
        let class = class_of(&region["region_attributes"]);
        let shape = Shape::deserialize(&region["shape_attributes"]);
        match shape.map_err(|error| Problem::malformed(format!("a region of {name}: {error}")))?.into_object(class) {
            Some(object) => drawn.objects.push(object),
            None => drawn.shapeless.push(class.to_owned()),
        }
    }
    Ok(drawn)
}

/// People name VIA's attributes themselves. One of another name counts only if it says that this is a leaf.
fn class_of(attributes: &Value) -> &str {
    let named = ["class", "label", "name", "type"].iter().find_map(|key| attributes[key].as_str());
    let mut others = members(attributes).into_iter().filter_map(Value::as_str);
    named.or_else(|| others.find(|value| Kind::of(value) == Kind::Leaf)).unwrap_or_default()
}

impl Shape {
    fn into_object(self, class: &str) -> Option<Object> {
        let outline = match self {
            Self::Point {} => return None,
            Self::Rect { x, y, width, height } => return Some(Object::boxed(class, Rect(x, y, x + width, y + height))),
            Self::Polygon { all_points_x: xs, all_points_y: ys } => {
                Outline(xs.into_iter().zip(ys).map(Into::into).collect())
            }
            Self::Circle { cx, cy, r } => Outline::ellipse([cx, cy], r, r),
            Self::Ellipse { cx, cy, rx, ry, theta } => {
                let placed = Similarity::new(1.0, theta.unwrap_or(0.0), [cx, cy]);
                Outline::ellipse([0.0, 0.0], rx, ry).map(|point| placed.apply(point))
            }
        };
        Some(Object::outlined(class, outline))
    }
}

fn members(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(list) => list.iter().collect(),
        Value::Object(map) => map.values().collect(),
        _ => Vec::new(),
    }
}
