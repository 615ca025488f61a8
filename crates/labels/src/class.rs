//! What a class's name says of its labels.

/// The class of labels that name none.
pub(crate) const UNNAMED: &str = "fruit";
pub(crate) const LEAF: &str = "leaf";
pub(crate) const BALL: &str = "ball";

const LEAVES: [&str; 8] = ["leaf", "leaves", "foliage", "foglia", "foglie", "hoja", "blatt", "feuille"];
/// What else people outline in an orchard. Any other name is taken for a fruit's.
const NOT_FRUIT: [&str; 26] = [
    "background",
    "branch",
    "branches",
    "bud",
    "blossom",
    "calyx",
    "canopy",
    "flower",
    "grass",
    "ground",
    "hand",
    "net",
    "peduncle",
    "person",
    "pole",
    "post",
    "shoot",
    "sky",
    "stalk",
    "stem",
    "tag",
    "tape",
    "tree",
    "trunk",
    "twig",
    "wire",
];
/// A name with one of these, such as "leaf-occluded" or "apple on branch", is a fruit's all the same.
const OF_FRUIT: [&str; 10] = ["fruit", "occluded", "hidden", "covered", "behind", "by", "on", "in", "under", "with"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Fruit,
    Leaf,
    Ball,
    Other,
}

impl Kind {
    pub fn of(class: &str) -> Self {
        let class = class.to_lowercase();
        let words: Vec<&str> = class.split(|letter: char| !letter.is_alphabetic()).collect();
        let is = |word: &str, name: &str| matches!(word.strip_prefix(name), Some("" | "s"));
        let has = |names: &[&str]| words.iter().any(|word| names.iter().any(|name| is(word, name)));
        if has(&OF_FRUIT) {
            Self::Fruit
        } else if has(&LEAVES) {
            Self::Leaf
        } else if has(&[BALL]) {
            Self::Ball
        } else if has(&NOT_FRUIT) {
            Self::Other
        } else {
            Self::Fruit
        }
    }
}

/// The name by which a class is known here, so that no reader of labels need know all the words for a leaf.
pub(crate) fn usual_name(class: &str) -> String {
    match Kind::of(class) {
        Kind::Leaf => LEAF.to_owned(),
        Kind::Ball => BALL.to_owned(),
        Kind::Fruit if class.trim().is_empty() => UNNAMED.to_owned(),
        Kind::Fruit | Kind::Other => class.trim().to_lowercase(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_fruit_from_the_rest() {
        assert_eq!(["Leaf", "leaves", "apple_leaf", "Leaf 2"].map(Kind::of), [Kind::Leaf; 4]);
        assert_eq!(["Branches", "apple-flower", "__background__"].map(Kind::of), [Kind::Other; 3]);
        assert_eq!(["apple", "Red Delicious", "leaf-occluded", "apple on tree"].map(Kind::of), [Kind::Fruit; 4]);
    }
}
