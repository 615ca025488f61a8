use crate::class;
use crate::region::Region;
use measure::{Outline, Point, Rect};
use std::path::PathBuf;

/// Labels are in the pixels of the photo as it is displayed, whatever its EXIF orientation.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelledPhoto {
    pub path: PathBuf,
    pub objects: Vec<Object>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub class: String,
    pub bounds: Rect,
    /// The part that can be seen.
    pub visible: Option<Region>,
    /// The whole object, where that is known.
    pub whole: Option<Region>,
    /// Neither finding it nor missing it counts.
    pub ignore: bool,
}

impl Object {
    pub(crate) fn boxed(class: &str, bounds: Rect) -> Self {
        Self { class: class::usual_name(class), bounds, visible: None, whole: None, ignore: false }
    }

    pub(crate) fn outlined(class: &str, outline: Outline) -> Self {
        let boxed = Self::boxed(class, outline.bounds());
        Self { visible: Some(Region::Polygons(vec![outline])), ..boxed }
    }

    pub fn is_leaf(&self) -> bool {
        self.class == class::LEAF
    }

    pub fn is_ball(&self) -> bool {
        self.class == class::BALL
    }

    pub fn is_fruit(&self) -> bool {
        class::Kind::of(&self.class) == class::Kind::Fruit
    }

    /// The object in another frame. A mask becomes the outline of its largest part.
    pub(crate) fn map(&self, moved: impl Fn(Point) -> Point) -> Self {
        let region = |region: &Region| {
            let parts = match region {
                Region::Polygons(parts) => parts.clone(),
                Region::Runs { .. } => vec![region.outline()?],
            };
            Some(Region::Polygons(parts.iter().map(|part| part.map(&moved)).collect()))
        };
        let Rect(left, top, right, bottom) = self.bounds;
        Self {
            class: self.class.clone(),
            bounds: Rect::around([[left, top], [right, bottom]].map(&moved)),
            visible: self.visible.as_ref().and_then(region),
            whole: self.whole.as_ref().and_then(region),
            ignore: self.ignore,
        }
    }
}

/// What a label file says of one photo, before that is found on disk.
#[derive(Default)]
pub(crate) struct Drawn {
    /// The photo's name or path where it was labelled.
    pub name: String,
    /// The width and height that the labels were drawn on, if the file says.
    pub size: Option<Point>,
    pub objects: Vec<Object>,
    /// The classes of labels that have no extent, such as points.
    pub shapeless: Vec<String>,
}

impl Drawn {
    pub fn new(name: &str, width: Option<f32>, height: Option<f32>) -> Self {
        let size = width.zip(height).map(Point::from).filter(|size| size.iter().all(|side| *side >= 1.0));
        Self { name: name.to_owned(), size, ..Self::default() }
    }
}
