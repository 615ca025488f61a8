//! Label Studio's own JSON: a list of tasks, with shapes in percent of the photo's size.

use crate::error::Problem;
use crate::object::{Drawn, Object};
use measure::{Outline, Point, Rect, Similarity};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(untagged)]
enum Shape {
    Polygon {
        points: Vec<Point>,
    },
    /// It turns about its top left corner.
    Rectangle {
        x: f32,
        y: f32,
        width: f32,
        height: f32,
        #[serde(default)]
        rotation: f32,
    },
    #[serde(rename_all = "camelCase")]
    Ellipse {
        x: f32,
        y: f32,
        radius_x: f32,
        radius_y: f32,
        #[serde(default)]
        rotation: f32,
    },
}

pub(crate) fn is_label_studio(list: &[Value]) -> bool {
    list.first().is_some_and(|task| task["data"].is_object() && task["annotations"].is_array())
}

/// A task that nobody has labelled says nothing of its photo. Of several people's labels, the last count.
pub(crate) fn parse(tasks: &[Value]) -> Result<Vec<Drawn>, Problem> {
    let mut photos = Vec::new();
    for task in tasks {
        let mut annotations = task["annotations"].as_array().into_iter().flatten();
        if let Some(annotation) = annotations.rfind(|annotation| annotation["was_cancelled"] != true) {
            photos.push(photo(task, annotation["result"].as_array().map_or(&[], Vec::as_slice))?);
        }
    }
    Ok(photos)
}

fn photo(task: &Value, results: &[Value]) -> Result<Drawn, Problem> {
    let mut texts = task["data"].as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
    let address = texts.find(|text| vision::is_photo(text.as_ref()));
    let address = address.ok_or_else(|| Problem::malformed(format!("task {} names no photo", task["id"])))?;
    let side = |key: &str| results.iter().find_map(|result| Some(result[key].as_f64()? as f32));
    // A local file's address is /data/local-files/?d=PATH.
    let name = address.split_once("?d=").map_or(address, |(_, path)| path);
    let mut drawn = Drawn::new(name, side("original_width"), side("original_height"));
    for result in results.iter().filter(|result| result["original_width"].is_number()) {
        let value = &result["value"];
        let class = result["type"].as_str().and_then(|kind| value[kind][0].as_str()).unwrap_or_default();
        match Shape::deserialize(value).ok().zip(drawn.size) {
            Some((shape, size)) => drawn.objects.push(shape.into_object(class, size)),
            None => drawn.shapeless.push(class.to_owned()),
        }
    }
    Ok(drawn)
}

impl Shape {
    fn into_object(self, class: &str, size: Point) -> Object {
        let pixels = |[x, y]: Point| [x * size[0] / 100.0, y * size[1] / 100.0];
        match self {
            Self::Polygon { points } => Object::outlined(class, Outline(points).map(pixels)),
            Self::Rectangle { x, y, width, height, rotation } => {
                let placed = Similarity::new(1.0, rotation.to_radians(), pixels([x, y]));
                let corners = [[0.0, 0.0], [width, 0.0], [width, height], [0.0, height]];
                Object::boxed(class, Rect::around(corners.map(|corner| placed.apply(pixels(corner)))))
            }
            Self::Ellipse { x, y, radius_x, radius_y, rotation } => {
                let placed = Similarity::new(1.0, rotation.to_radians(), pixels([x, y]));
                let [across, down] = pixels([radius_x, radius_y]);
                Object::outlined(class, Outline::ellipse([0.0, 0.0], across, down).map(|point| placed.apply(point)))
            }
        }
    }
}
