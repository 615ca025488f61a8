//! Pascal VOC: one XML file a photo.

use crate::class;
use crate::error::Problem;
use crate::object::{Drawn, Object};
use measure::Rect;
use roxmltree::{Document, Node};

pub(crate) fn parse(document: &Document) -> Result<Drawn, Problem> {
    let root = document.root_element();
    if !root.tag_name().name().starts_with("annotation") {
        return Err(Problem::UnknownFormat);
    }
    let side = |tag| number(child(root, "size")?, tag);
    let mut drawn = Drawn::new(field(root, "filename").unwrap_or_default(), side("width"), side("height"));
    for node in root.children().filter(|node| node.has_tag_name("object")) {
        drawn.objects.push(object(node)?);
    }
    Ok(drawn)
}

fn object(node: Node) -> Result<Object, Problem> {
    let corners = child(node, "bndbox").or_else(|| child(node, "bbox"));
    let side = |tag| {
        corners.and_then(|corners| number(corners, tag)).ok_or_else(|| {
            let line = node.document().text_pos_at(node.range().start).row;
            Problem::malformed(format!("the object on line {line} has no number in <{tag}>"))
        })
    };
    let bounds = Rect(side("xmin")?, side("ymin")?, side("xmax")?, side("ymax")?);
    // Some tools put an object's serial number where its class belongs.
    let class = field(node, "name").filter(|name| name.parse::<u64>().is_err()).unwrap_or(class::UNNAMED);
    Ok(Object { ignore: field(node, "difficult") == Some("1"), ..Object::boxed(class, bounds) })
}

fn child<'a, 'input>(node: Node<'a, 'input>, tag: &str) -> Option<Node<'a, 'input>> {
    node.children().find(|child| child.has_tag_name(tag))
}

fn field<'a>(node: Node<'a, '_>, tag: &str) -> Option<&'a str> {
    child(node, tag)?.text().map(str::trim)
}

fn number(node: Node, tag: &str) -> Option<f32> {
    field(node, tag)?.parse().ok()
}
