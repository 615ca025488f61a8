//! Pascal VOC: one XML file a photo.

use crate::Object;
use anyhow::{Context, Result, ensure};
use measure::Rect;
use roxmltree::{Document, Node};
use std::path::Path;

pub(crate) fn parse(text: &str, file: &Path) -> Result<(String, Vec<Object>)> {
    let document = Document::parse(text)?;
    let root = document.root_element();
    ensure!(root.tag_name().name().starts_with("annotation"), "it is not Pascal VOC: there is no <annotation>");
    let own_name = file.with_extension("jpg").file_name().unwrap_or_default().to_string_lossy().into_owned();
    let objects = root.children().filter(|node| node.has_tag_name("object")).map(object).collect::<Result<_>>()?;
    Ok((field(root, "filename").map_or(own_name, str::to_owned), objects))
}

fn object(node: Node) -> Result<Object> {
    let line = || node.document().text_pos_at(node.range().start).row;
    let corners = node.children().find(|child| child.has_tag_name("bndbox") || child.has_tag_name("bbox"));
    let number = |tag| {
        let value = corners.and_then(|corners| field(corners, tag)?.parse().ok());
        value.with_context(|| format!("the object on line {} has no number in <{tag}>", line()))
    };
    let bounds = Rect(number("xmin")?, number("ymin")?, number("xmax")?, number("ymax")?);
    // Some tools put an object's serial number where its class belongs.
    let class = field(node, "name").filter(|name| name.parse::<u64>().is_err()).unwrap_or(Object::UNNAMED);
    Ok(Object { ignore: field(node, "difficult") == Some("1"), ..Object::boxed(class, bounds) })
}

fn field<'a>(node: Node<'a, '_>, tag: &str) -> Option<&'a str> {
    node.children().find(|child| child.has_tag_name(tag))?.text().map(str::trim)
}
