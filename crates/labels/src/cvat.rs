//! "CVAT for images": one XML file for all photos.

use crate::error::Problem;
use crate::object::{Drawn, Object};
use crate::region::Region;
use measure::{Outline, Point, Rect, Similarity};
use roxmltree::{Document, Node};

/// No brush mask is larger: 100 megapixels.
const MAX_MASK_PIXELS: usize = 100_000_000;

pub(crate) fn is_cvat(document: &Document) -> bool {
    document.root_element().children().any(|node| node.has_tag_name("image") && node.has_attribute("name"))
}

pub(crate) fn parse(document: &Document) -> Result<Vec<Drawn>, Problem> {
    document.root_element().children().filter(|node| node.has_tag_name("image")).map(photo).collect()
}

fn photo(image: Node) -> Result<Drawn, Problem> {
    let name = image.attribute("name").unwrap_or_default();
    let mut drawn = Drawn::new(name, number(image, "width"), number(image, "height"));
    for shape in image.children().filter(Node::is_element) {
        let class = shape.attribute("label").unwrap_or_default();
        let object = match shape.tag_name().name() {
            "box" => boxed(shape, class),
            "polygon" => polygon(shape).map(|outline| Object::outlined(class, outline)),
            "ellipse" => ellipse(shape).map(|outline| Object::outlined(class, outline)),
            "mask" => mask(shape).map(|outline| Object::outlined(class, outline)),
            _ => {
                drawn.shapeless.push(class.to_owned());
                continue;
            }
        };
        drawn.objects.push(object.ok_or_else(|| {
            let line = shape.document().text_pos_at(shape.range().start).row;
            Problem::malformed(format!("the <{}> on line {line} is incomplete", shape.tag_name().name()))
        })?);
    }
    Ok(drawn)
}

fn number(node: Node, name: &str) -> Option<f32> {
    node.attribute(name)?.parse().ok()
}

/// Takes a shape from around the origin to its place.
fn placing(shape: Node, center: Point) -> Similarity {
    Similarity::new(1.0, number(shape, "rotation").unwrap_or(0.0).to_radians(), center)
}

fn boxed(shape: Node, class: &str) -> Option<Object> {
    let upright = Rect(number(shape, "xtl")?, number(shape, "ytl")?, number(shape, "xbr")?, number(shape, "ybr")?);
    let [x, y] = [upright.width() / 2.0, upright.height() / 2.0];
    let placed = placing(shape, upright.center());
    Some(Object::boxed(class, Rect::around([[-x, -y], [x, -y], [x, y], [-x, y]].map(|corner| placed.apply(corner)))))
}

fn polygon(shape: Node) -> Option<Outline> {
    let point = |pair: &str| {
        let (x, y) = pair.split_once(',')?;
        Some([x.parse().ok()?, y.parse().ok()?])
    };
    shape.attribute("points")?.split(';').map(point).collect::<Option<_>>().map(Outline)
}

fn ellipse(shape: Node) -> Option<Outline> {
    let placed = placing(shape, [number(shape, "cx")?, number(shape, "cy")?]);
    Some(Outline::ellipse([0.0, 0.0], number(shape, "rx")?, number(shape, "ry")?).map(|point| placed.apply(point)))
}

/// Its runs go along the rows of its own box, so they are COCO's runs of that box with x and y exchanged.
fn mask(shape: Node) -> Option<Outline> {
    let side = |name| shape.attribute(name)?.parse::<u16>().ok().filter(|side| *side > 0);
    let size = [side("width")?, side("height")?].map(u32::from);
    let counts = shape.attribute("rle")?.split(',').map(|count| count.trim().parse().ok());
    let counts: Vec<u32> = counts.collect::<Option<_>>()?;
    let pixels = size[0] as usize * size[1] as usize;
    if pixels > MAX_MASK_PIXELS || counts.iter().map(|&count| u64::from(count)).sum::<u64>() > pixels as u64 {
        return None;
    }
    let [left, top] = [number(shape, "left")?, number(shape, "top")?];
    Some(Region::Runs { size, counts }.outline()?.map(|[y, x]| [left + x, top + y]))
}
