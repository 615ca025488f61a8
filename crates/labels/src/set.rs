//! The labels that a run uses, and a count of what it leaves out.

use crate::object::{LabelledPhoto, Object};
use std::collections::BTreeMap;
use std::fmt;

/// Shown as one line, which says how many labels of each class are used, and how many are not and why.
#[derive(Debug, Default)]
pub struct Set {
    pub photos: Vec<LabelledPhoto>,
    /// By class and reason.
    left_out: BTreeMap<(String, &'static str), usize>,
    /// How many files or photos each remark is true of.
    remarks: BTreeMap<&'static str, usize>,
}

impl Set {
    /// Leaves out, for this reason, the labels that are not wanted.
    pub fn keep(&mut self, reason: &'static str, is_wanted: impl Fn(&Object) -> bool) {
        for photo in &mut self.photos {
            for object in photo.objects.extract_if(.., |object| !is_wanted(object)) {
                *self.left_out.entry((object.class, reason)).or_default() += 1;
            }
        }
    }

    /// Leaves out leaves and balls, which only scenes are made of.
    pub fn keep_fruit(&mut self) {
        self.keep(NOT_FRUIT, Object::is_fruit);
    }

    pub(crate) fn leave_out(&mut self, class: String, reason: &'static str) {
        *self.left_out.entry((class, reason)).or_default() += 1;
    }

    pub(crate) fn remark(&mut self, remark: &'static str) {
        *self.remarks.entry(remark).or_default() += 1;
    }
}

pub(crate) const NOT_FRUIT: &str = "not fruit";

impl fmt::Display for Set {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut used = BTreeMap::<&str, usize>::new();
        let mut left_out = self.left_out.clone();
        for object in self.photos.iter().flat_map(|photo| &photo.objects) {
            if object.ignore {
                *left_out.entry((object.class.clone(), "marked as a crowd or as difficult")).or_default() += 1;
            } else {
                *used.entry(&object.class).or_default() += 1;
            }
        }
        let listed = |parts: Vec<String>| if parts.is_empty() { "none".to_owned() } else { parts.join(", ") };
        let used = listed(used.iter().map(|(class, count)| format!("{count} {class}")).collect());
        let left_out = left_out.iter().map(|((class, reason), count)| format!("{count} {class} ({reason})"));
        let photos = if self.photos.len() == 1 { "photo" } else { "photos" };
        write!(
            formatter,
            "labels used in {} {photos}: {used}; left out: {}",
            self.photos.len(),
            listed(left_out.collect())
        )?;
        self.remarks.iter().try_for_each(|(remark, count)| write!(formatter, "; {remark}: {count}"))
    }
}
